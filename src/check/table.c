#include "check/show.h"

#include "base/text.h"
#include "check/judge/norm.h"
#include "model/lookup.h"

#include <string.h>

enum { COLUMNS = 80, MARGIN = 4, GAP = 2, MOST_ROWS = 8, NARROWEST = 12 };
enum { CELL_HOSTS, CELL_CHIPS, CELL_NETWORK, CELL_SOFTWARE, CELLS };

struct row {
    const char *cells[CELLS];
    int gravest; /* A grade, or -1. */
    int_list hosts;
};

typedef LIST(struct row) row_list;

const char *check_mark(enum grade grade, bool colour) {
    static const char *const marks[][2] = {[GRADE_NOTE] = {"-", "-"},
                                           [GRADE_WARNING] = {"!", "\033[1;33m!\033[0m"},
                                           [GRADE_ERROR] = {"x", "\033[1;31mx\033[0m"}};
    return marks[grade][colour];
}

static const char *chips_cell(struct arena *arena, const struct facts *facts) {
    int count = facts_count_gpus(facts) + facts_count_chips(facts, ACCELERATOR_TPU);
    if (!count)
        return facts->chips.known ? "none" : "?";
    const struct accelerator *chip = facts->chips.hardware.accelerators.at;
    const char *model = chip->model ? chip->model : chip->kind == ACCELERATOR_TPU ? "TPU" : "GPU";
    return arena_printf(arena, "%d %s", count,
                        model + (text_starts(model, "NVIDIA ") ? strlen("NVIDIA ") : 0));
}

static const char *network_cell(struct arena *arena, const struct survey *survey, int host) {
    const struct interface *interface = judge_main_interface(survey, host);
    int ports = facts_count_active_ports(&survey->hosts.at[host].facts);
    return arena_printf(
        arena, "%s%s",
        interface ? arena_printf(arena, "%s mtu %d", interface->name, interface->mtu) : "?",
        ports ? arena_printf(arena, ", %d RDMA", ports) : "");
}

static const char *software_cell(struct arena *arena, const struct program_facts *program) {
    const char *text = "";
    FOR_EACH (release, program->releases)
        if (release->version &&
            text_equal(lookup_label("framework-part", release->name), release->name))
            text = arena_printf(arena, "%s%s %s, ", text, release->name, release->version);
    return program->python_version
               ? arena_printf(arena, "%sPython %s", text, program->python_version)
               : "-";
}

static struct row *describe_hosts(struct arena *arena, const struct survey *survey,
                                  const struct judgement *judgement) {
    struct row *rows = ARENA_ARRAY(arena, struct row, survey->hosts.len);
    for (int host = 0; (size_t)host < survey->hosts.len; host++) {
        const struct surveyed *surveyed = &survey->hosts.at[host];
        const char **cells = rows[host].cells;
        rows[host].gravest = -1;
        if (surveyed->state != HOST_SEEN)
            continue;
        cells[CELL_CHIPS] = chips_cell(arena, &surveyed->facts);
        cells[CELL_NETWORK] = network_cell(arena, survey, host);
        cells[CELL_SOFTWARE] = software_cell(arena, &surveyed->facts.program);
    }
    FOR_EACH (flaw, judgement->flaws)
        FOR_EACH (host, flaw->hosts)
            if (flaw->grade != GRADE_NOTE)
                rows[*host].gravest = MAX(rows[*host].gravest, (int)flaw->grade);
    return rows;
}

/* Only on a host that has a finding: many a difference is meant. */
static void star_odd_cells(struct arena *arena, struct row *rows, size_t count) {
    for (size_t cell = CELL_CHIPS; cell < CELLS; cell++) {
        struct norm norm = norm_open(arena, count);
        for (size_t i = 0; i < count; i++)
            if (rows[i].cells[cell])
                norm.values[i] = norm_value(rows[i].cells[cell]);
        norm_close(&norm, TIE_FIRST_HOST);
        for (size_t i = 0; i < count; i++)
            if (rows[i].gravest >= 0 && norm_is_odd(&norm, (int)i))
                rows[i].cells[cell] = arena_printf(arena, "*%s", rows[i].cells[cell]);
    }
}

static bool rows_agree(const struct row *a, const struct row *b) {
    for (size_t cell = CELL_CHIPS; cell < CELLS; cell++)
        if (!text_equal(a->cells[cell], b->cells[cell]))
            return false;
    return a->gravest == b->gravest;
}

static int by_gravity_then_size(const void *a, const void *b) {
    const struct row *first = a, *second = b;
    int order = ORDER(second->gravest, first->gravest);
    order = order ? order : ORDER(second->hosts.len, first->hosts.len);
    return order ? order : ORDER(first->hosts.at[0], second->hosts.at[0]);
}

/* The largest group comes first, as what the others are to be compared with. */
static row_list fold_rows(struct arena *arena, const struct row *hosts, size_t count) {
    row_list rows = {0};
    for (size_t i = 0; i < count; i++) {
        struct row *same = NULL;
        FOR_EACH (row, rows)
            same = !same && rows_agree(row, &hosts[i]) ? row : same;
        if (!same)
            *(same = LIST_PUSH(arena, rows)) = hosts[i];
        *LIST_PUSH(arena, same->hosts) = (int)i;
    }
    LIST_SORT(rows, by_gravity_then_size);
    size_t largest = 0;
    for (size_t i = 0; i < rows.len; i++)
        largest = rows.at[i].hosts.len >= rows.at[largest].hosts.len ? i : largest;
    for (; largest > 0; largest--) {
        struct row above = rows.at[largest - 1];
        rows.at[largest - 1] = rows.at[largest];
        rows.at[largest] = above;
    }
    return rows;
}

/* The widest column gives way, until all fit. */
static void fit_widths(const row_list *rows, size_t widths[CELLS]) {
    for (size_t cell = 0; cell < CELLS; cell++)
        FOR_EACH (row, *rows)
            widths[cell] = MAX(widths[cell], row->cells[cell] ? text_columns(row->cells[cell]) : 0);
    for (;;) {
        size_t total = MARGIN + GAP * (CELLS - 1), widest = 0;
        for (size_t cell = 0; cell < CELLS; cell++) {
            total += widths[cell];
            widest = widths[cell] >= widths[widest] ? cell : widest;
        }
        if (total <= COLUMNS || widths[widest] <= NARROWEST)
            return;
        widths[widest]--;
    }
}

static void put_cell(struct buf *out, const char *text, size_t columns, bool last) {
    size_t size = strlen(text);
    bool cut = text_columns(text) > columns;
    while (cut && (text_width(text, size) + strlen("...") > columns || (text[size] & 0xc0) == 0x80))
        size--;
    size_t used = text_width(text, size) + (cut ? strlen("...") : 0);
    buf_printf(out, "%.*s%s%*s", (int)size, text, cut ? "..." : "",
               last ? 0 : (int)(columns - used + GAP), "");
}

static void put_row(struct buf *out, const struct row *row, const size_t widths[CELLS],
                    bool colour) {
    buf_printf(out, "  %s ", row->gravest < 0 ? " " : check_mark((enum grade)row->gravest, colour));
    put_cell(out, row->cells[CELL_HOSTS], widths[CELL_HOSTS], false);
    for (size_t cell = CELL_CHIPS; cell < CELLS && row->cells[cell]; cell++)
        put_cell(out, row->cells[cell], widths[cell], cell + 1 == CELLS);
    buf_puts(out, row->cells[CELL_CHIPS] ? "\n" : "not reached\n");
}

/* A list that is too long gives way to a count. */
static const char *hosts_cell(struct arena *arena, const struct survey *survey,
                              const int_list *hosts) {
    enum { WIDEST = 26 };
    const char *names = survey_name_hosts(arena, survey, hosts);
    return text_columns(names) <= WIDEST || hosts->len == 1
               ? names
               : arena_printf(arena, "%zu hosts", hosts->len);
}

void check_show_table(struct buf *out, const struct survey *survey,
                      const struct judgement *judgement, bool colour) {
    SCOPED_ARENA struct arena arena = {0};
    struct row *hosts = describe_hosts(&arena, survey, judgement);
    star_odd_cells(&arena, hosts, survey->hosts.len);
    row_list rows = fold_rows(&arena, hosts, survey->hosts.len), shown = {0};
    *LIST_PUSH(&arena, shown) =
        (struct row){{"HOSTS", "CHIPS", "NETWORK", "SOFTWARE"}, .gravest = -1};
    size_t left = survey->hosts.len;
    FOR_EACH (row, rows) {
        if (shown.len > MOST_ROWS)
            break;
        row->cells[CELL_HOSTS] = hosts_cell(&arena, survey, &row->hosts);
        *LIST_PUSH(&arena, shown) = *row;
        left -= row->hosts.len;
    }
    size_t widths[CELLS] = {0};
    fit_widths(&shown, widths);
    FOR_EACH (row, shown)
        put_row(out, row, widths, colour);
    if (left)
        buf_printf(out, "    ... and %zu more\n", left);
}
