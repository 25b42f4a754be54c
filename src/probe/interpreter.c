#include "probe/interpreter.h"

#include "base/chars.h"
#include "base/clock.h"
#include "base/hash.h"
#include "base/text.h"
#include "model/catalog.h"
#include "model/mask.h"
#include "probe/cells.h"
#include "probe/claims.h"

#include <math.h>
#include <string.h>

enum {
    MAX_VARIABLES = 200,
    MAX_COUNTERS = 24,  /* For each frame; as many again if they are named like steps. */
    INNER_FRAMES = 5,   /* Variables are read from this many of the innermost user frames... */
    OUTER_FRAMES = 4,   /* ...and of the outermost, where the training loop is. */
    MAX_MEMBERS = 1024, /* Of a process group, or of a process's threads. */
};

static const char torch_groups[] = "torch.distributed.distributed_c10d";

/* A variable that holds the time changes without any work being done. */
static bool tells_time(const struct py_variable *variable, double value) {
    enum { NEAR = 3600 };
    return fabs(value - clock_wall()) < NEAR ||
           (variable->value.kind == PY_FLOAT && (catalog_mentions(WORDS_CLOCK, variable->name) ||
                                                 catalog_mentions(WORDS_NOT_STEP, variable->name)));
}

/* A length or a float that a `while` tests, as in `while len(buffer) < size`, counts its rounds. */
static bool is_tested(const struct frame *frame, const struct py_variable *variable) {
    enum py_kind kind = variable->value.kind;
    return (kind == PY_FLOAT || kind == PY_SEQUENCE || kind == PY_DICT || kind == PY_BYTES) &&
           text_starts(frame->loop.header, "while") &&
           text_has(frame->loop.header, variable->name) && frame->counters.len < 2 * MAX_COUNTERS;
}

static void read_variables(struct interpreter *in, const struct py_frame *from,
                           struct frame *frame) {
    if (in->stacks_only)
        return;
    py_variable_list variables = {0};
    (void)py_variables(in->reader, from, frame->user ? 2 : 3, MAX_VARIABLES, &variables);
    FOR_EACH (variable, variables) {
        const struct py_value *value = &variable->value;
        bool counts = value->kind == PY_INT || value->kind == PY_ITERATOR;
        if ((counts || value->kind == PY_FLOAT) &&
            tells_time(variable, counts ? (double)value->integer : value->real))
            continue;
        if (counts && !catalog_mentions(WORDS_SECRET, variable->name) &&
            (frame->counters.len < MAX_COUNTERS ||
             (frame->counters.len < 2 * MAX_COUNTERS &&
              catalog_mentions(WORDS_STEP, variable->name)))) {
            *LIST_PUSH(in->arena, frame->counters) = (struct counter){
                text_clean_name(in->arena, variable->name), value->integer, variable->shared};
        } else if (is_tested(frame, variable)) {
            int64_t measure = value->integer;
            if (value->kind == PY_FLOAT)
                measure = (int64_t)hash_bytes(0, &value->real, sizeof value->real);
            *LIST_PUSH(in->arena, frame->counters) = (struct counter){
                arena_printf(in->arena, "<tested>.%s", text_clean_name(in->arena, variable->name)),
                measure, variable->shared};
        } else if (value->kind == PY_FLOAT) {
            frame->state = hash_bytes(frame->state, &value->real, sizeof value->real);
        } else {
            frame->state =
                hash_number(hash_number(frame->state, value->address), (uint64_t)value->integer);
        }
    }
}

static bool lookup(struct interpreter *in, const struct py_frame *from, const char *name,
                   struct py_value *ret) {
    return name && py_lookup(in->reader, from, name, ret) == 0 && ret->kind != PY_NONE;
}

/* A variable that holds a rank or a count of ranks, or -1. */
static int lookup_rank(struct interpreter *in, const struct py_frame *from, const char *name) {
    struct py_value value;
    return lookup(in, from, name, &value) && value.kind == PY_INT ? claims_number(value.integer)
                                                                  : -1;
}

/* The lock that an object is, or wraps as a Condition does. Those of multiprocessing count too. */
static bool lookup_lock(struct interpreter *in, const struct py_frame *from, const char *name,
                        struct py_value *ret) {
    struct py_value inner;
    if (!lookup(in, from, name, ret))
        return false;
    if (text_equal(ret->type, "Condition") && py_get(in->reader, ret, "_lock", &inner) == 0)
        *ret = inner;
    return ret->kind == PY_LOCK || py_get(in->reader, ret, "_semlock", &inner) == 0;
}

static void target_lock(struct interpreter *in, const struct py_frame *from, const char *name,
                        struct target *target) {
    struct py_value lock;
    if (!lookup_lock(in, from, name, &lock))
        return;
    target->lock = lock.address;
    target->name = text_clean_name(in->arena, name);
    target->thread = lock.kind == PY_LOCK ? (uint64_t)lock.integer : 0;
}

static void target_path(struct interpreter *in, const char *path, struct target *target) {
    if (!path || !*path || strchr(path, '\n'))
        return;
    struct statx status;
    if (sources_stat(in->sources, in->process->pid, path, &status) == 0)
        target->inode = status.stx_ino;
    target->path = mask_path(in->arena, path);
}

static const char *lookup_text(struct interpreter *in, const struct py_frame *from,
                               const char *name) {
    struct py_value value;
    return lookup(in, from, name, &value) ? py_text(in->reader, &value) : NULL;
}

/* torch keeps a table from each group to its members. The default group is left as "everyone". */
static void target_group(struct interpreter *in, const struct py_value *group,
                         struct target *target) {
    struct py_value module, table, everyone;
    py_item_list groups = {0}, members = {0};
    if (py_module(in->reader, torch_groups, &module) < 0 ||
        (py_get(in->reader, &module, "_world._default_pg", &everyone) == 0 &&
         everyone.address == group->address) ||
        py_get(in->reader, &module, "_pg_group_ranks", &table) < 0 ||
        py_items(in->reader, &table, MAX_MEMBERS, &groups) < 0)
        return;
    FOR_EACH (entry, groups)
        if (entry->key.address == group->address && entry->value.integer <= MAX_MEMBERS)
            (void)py_items(in->reader, &entry->value, MAX_MEMBERS, &members);
    FOR_EACH (member, members)
        if (member->key.kind == PY_INT && claims_number(member->key.integer) >= 0)
            int_list_add(in->arena, &target->ranks, (int)member->key.integer);
}

/* Reads the variables that the frame's catalog row names. */
static void read_row(struct interpreter *in, const struct py_frame *from, struct frame *frame) {
    const struct catalog_row *row = frame->row;
    struct py_value value, ident;
    int peer = lookup_rank(in, from, row->peer);
    if (peer >= 0)
        int_list_add(in->arena, &frame->target.ranks, peer);
    if (lookup(in, from, row->group, &value))
        target_group(in, &value, &frame->target);
    if (lookup(in, from, row->thread, &value) &&
        py_get(in->reader, &value, "_ident", &ident) == 0 && ident.kind == PY_INT)
        frame->target.thread = (uint64_t)ident.integer;
    if (lookup(in, from, row->feeders, &value) && value.kind == PY_SEQUENCE)
        *LIST_PUSH(in->arena, frame->counters) = (struct counter){FEEDERS, value.integer, false};
    target_lock(in, from, row->lock, &frame->target);
    target_path(in, lookup_text(in, from, row->path), &frame->target);
    claims_add(in->arena, &in->process->claims,
               row->activity == ACT_SPAWNED ? RANK_FROM_SPAWN : RANK_FROM_CALL,
               lookup_rank(in, from, row->rank), lookup_rank(in, from, row->world));
}

/* A trainer's frame reaches thousands of variables, so the one that its row names saves much. */
static void read_trainer(struct interpreter *in, const struct py_frame *from, struct frame *frame) {
    const struct catalog_row *row = frame->row;
    struct py_value value;
    if (lookup(in, from, row->step, &value) && value.kind == PY_INT)
        *LIST_PUSH(in->arena, frame->counters) = (struct counter){
            text_clean_name(in->arena, row->label ? row->label : row->step), value.integer, false};
    else
        read_variables(in, from, frame);
}

static void read_site(struct interpreter *in, const struct py_frame *from, struct frame *frame) {
    struct cell cell = {0};
    if (cells_get(in->sources, in->reader, from->file, &cell) == 0 && cell.name)
        frame->file = arena_strdup(in->arena, cell.name);
    struct source *source = cell.source;
    if (!source && sources_get(in->sources, in->process->pid, in->process->age, from->file,
                               &source) == -ESTALE)
        in->process->edited = frame->file;
    const struct source_site *site = source ? source_site(source, from->line) : NULL;
    if (!site)
        return;
    frame->text = arena_strdup(in->arena, site->text);
    frame->loop = site->loop;
    frame->loop.header = arena_strdup(in->arena, site->loop.header);
    frame->in_branch = site->in_branch;
    if (!in->thorough)
        return;
    struct py_value lock;
    FOR_EACH (name, site->held)
        if (lookup_lock(in, from, *name, &lock))
            *LIST_PUSH(in->arena, frame->holds) = lock.address;
    target_lock(in, from, site->awaited, &frame->target);
    if (site->loop.open_ended)
        target_path(in, site->path ? site->path : lookup_text(in, from, site->path_name),
                    &frame->target);
}

static frame_list copy_frames(struct interpreter *in, const py_frame_list *from) {
    frame_list frames = {ARENA_ARRAY(in->arena, struct frame, from->len), 0, from->len};
    FOR_EACH (source, *from) {
        const char *file = source->file;
        if (in->directory && file[0] != '/' && file[0] != '<')
            file = arena_printf(in->arena, "%s/%s", in->directory,
                                file + (text_starts(file, "./") ? 2 : 0));
        *LIST_PUSH(in->arena, frames) = (struct frame){
            .file = text_clean_name(in->arena, file),
            .function = text_clean_name(in->arena, source->function),
            .line = source->line,
            .instruction = source->instruction,
        };
    }
    catalog_label(&frames);
    return frames;
}

static bool is_daemon(struct interpreter *in, uint64_t ident) {
    struct py_value active, daemon;
    if (!in->threads.len && py_global(in->reader, "threading", "_active", &active) == 0)
        (void)py_items(in->reader, &active, MAX_MEMBERS, &in->threads);
    FOR_EACH (entry, in->threads)
        if ((uint64_t)entry->key.integer == ident)
            return py_get(in->reader, &entry->value, "_daemonic", &daemon) == 0 && daemon.integer;
    return false;
}

static void claim_from_variables(struct interpreter *in, const struct py_frame *from) {
    FOR_EACH (name, catalog_get()->words[WORDS_RANK]) {
        int rank = lookup_rank(in, from, *name);
        if (rank >= 0) {
            claims_add(in->arena, &in->process->claims, RANK_FROM_VARIABLE, rank, 0);
            return;
        }
    }
}

void interpreter_read_thread(struct interpreter *in, const struct py_thread *from,
                             struct thread *thread) {
    thread->ident = from->ident;
    thread->python = copy_frames(in, &from->frames);
    size_t users = 0, seen = 0;
    FOR_EACH (frame, thread->python)
        users += frame->user;
    FOR_EACH (frame, thread->python) {
        const struct py_frame *raw = &from->frames.at[frame - thread->python.at];
        seen += frame->user;
        bool outer = frame->user && users - seen < OUTER_FRAMES;
        if (outer || (frame->user && seen <= INNER_FRAMES)) {
            read_site(in, raw, frame);
            read_variables(in, raw, frame);
        } else if (frame->row && frame->row->activity == ACT_TRAINER) {
            read_trainer(in, raw, frame);
        } else if (frame->row && in->thorough) {
            read_row(in, raw, frame);
        }
        if (outer && in->thorough && thread->tid == in->process->pid)
            claim_from_variables(in, raw);
    }
    if (in->thorough && thread->tid != in->process->pid)
        thread->daemon = is_daemon(in, from->ident);
}

static bool module_value(struct interpreter *in, const char *name, const char *path,
                         enum py_kind kind, struct py_value *ret) {
    return py_global(in->reader, name, path, ret) == 0 && ret->kind == kind;
}

/* init_process_group keeps its rank in C++, but leaves a hook that puts "[rank3]" before
 * tracebacks. Programs that work their rank out, as Lightning does on several hosts, show it
 * nowhere else. */
static int rank_in_excepthook(struct interpreter *in) {
    static const char prefix[] = "[rank";
    struct py_value value;
    const char *text =
        module_value(in, "sys", "excepthook.__closure__.0.cell_contents", PY_STR, &value)
            ? py_text(in->reader, &value)
            : NULL;
    if (!text || !text_starts(text, prefix) || !is_digit(text[strlen(prefix)]))
        return -1;
    return claims_number(strtoll(text + strlen(prefix), NULL, 10));
}

static void read_frameworks(struct interpreter *in) {
    static const char jax[] = "jax._src.distributed";
    struct process *process = in->process;
    struct py_value value, world;
    if (module_value(in, jax, "global_state.coordinator_address", PY_STR, &value)) {
        const char *address = py_text(in->reader, &value),
                   *colon = address ? strrchr(address, ':') : NULL;
        process->coordinator_port = colon ? (int)strtol(colon + 1, NULL, 10) : 0;
        process->in_group = true;
        if (module_value(in, jax, "global_state.process_id", PY_INT, &value))
            claims_add(in->arena, &process->claims, RANK_FROM_JAX, claims_number(value.integer),
                       module_value(in, jax, "global_state.num_processes", PY_INT, &world)
                           ? claims_number(world.integer)
                           : 0);
    }

    if (module_value(in, "multiprocessing.process", "_current_process._identity.0", PY_INT,
                     &value) &&
        value.integer > 0)
        claims_add(in->arena, &process->claims, RANK_FROM_BIRTH_ORDER,
                   claims_number(value.integer - 1), 0);
    py_item_list groups = {0};
    if (module_value(in, torch_groups, "_pg_group_ranks", PY_DICT, &value) &&
        py_items(in->reader, &value, 1, &groups) == 0 && groups.len) {
        process->in_group = true;
        claims_add(in->arena, &process->claims, RANK_FROM_CALL, rank_in_excepthook(in), 0);
        FOR_EACH (claim, process->claims) /* The first group is everyone. */
            claim->world =
                claim->world ? claim->world : MAX(claims_number(groups.at[0].value.integer), 0);
    }
}

void interpreter_read_process(struct interpreter *in) {
    struct py_exception uncaught;
    if (!in->stacks_only && py_last_exception(in->reader, &uncaught) == 0)
        in->process->uncaught = (struct exception){text_clean_name(in->arena, uncaught.type),
                                                   copy_frames(in, &uncaught.frames)};
    SCOPED_ARENA struct arena scratch = {0};
    string_list names = claims_variables(&scratch);
    string_list environment = py_environment_among(in->reader, &scratch, &names);
    if (environment.len)
        claims_from_environment(in->arena, &environment, in->process);
    read_frameworks(in);
}
