#include "probe/traits.h"

#include "base/file.h"
#include "base/text.h"
#include "model/catalog.h"
#include "model/lookup.h"
#include "model/mask.h"
#include "probe/proc.h"

#include <math.h>
#include <sched.h>
#include <string.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>

enum { MAX_TRAITS = 128, NAME_LIMIT = 64, VALUE_LIMIT = 1000, MAX_PROCESSORS = 4096 };

static void add(struct arena *arena, struct process *process, enum trait_kind kind,
                const char *name, const char *value) {
    if (process->traits.len < MAX_TRAITS)
        traits_add(arena, &process->traits, (struct trait){kind, name, value});
}

static const char *processors_allowed(struct arena *arena, int pid) {
    cpu_set_t sets[MAX_PROCESSORS / CPU_SETSIZE];
    return sched_getaffinity(pid, sizeof sets, sets) < 0
               ? NULL
               : arena_printf(arena, "%d", CPU_COUNT_S(sizeof sets, sets));
}

static const char *processor_model(struct arena *arena) {
    char text[1024];
    const char *line = file_read_small(AT_FDCWD, "/proc/cpuinfo", text, sizeof text) > 0
                           ? strstr(text, "model name\t: ")
                           : NULL;
    if (!line)
        return NULL;
    line = strchr(line, ':') + 2;
    return text_clean(arena, line, strcspn(line, "\n"), NAME_LIMIT);
}

/* To two digits, since the kernel keeps a little more or less of it on hosts that are alike. */
static const char *host_memory(struct arena *arena) {
    struct sysinfo info;
    if (sysinfo(&info) < 0 || !info.totalram)
        return NULL;
    double gibibytes = (double)info.totalram * info.mem_unit / (1 << 30);
    double unit = pow(10, floor(log10(gibibytes)) - 1);
    return arena_printf(arena, "%g GiB", round(gibibytes / unit) * unit);
}

static void read_machine(struct arena *arena, struct process *process) {
    struct utsname system;
    if (uname(&system) == 0)
        add(arena, process, TRAIT_VERSION, "kernel", text_clean_name(arena, system.release));
    add(arena, process, TRAIT_MACHINE, "processors", processors_allowed(arena, process->pid));
    add(arena, process, TRAIT_MACHINE, "processor", processor_model(arena));
    add(arena, process, TRAIT_MACHINE, "memory", host_memory(arena));
}

static void read_releases(struct arena *arena, struct py_reader *python, struct process *process) {
    enum { NAME, MODULE, ATTRIBUTE, CELLS };
    FOR_EACH_ROW (row, "recorded-release", CELLS) {
        struct py_value value;
        const char *text =
            py_global(python, row->cells.at[MODULE], row->cells.at[ATTRIBUTE], &value) == 0
                ? py_text(python, &value)
                : NULL;
        if (text && *text)
            add(arena, process, TRAIT_VERSION, row->cells.at[NAME],
                text_clean(arena, text, strcspn(text, " "), NAME_LIMIT));
    }
}

static const char *count_devices(struct arena *arena, const char *list) {
    int count = *list && *list != '-' && !text_equal(list, "NoDevFiles");
    for (const char *at = list; count && (at = strchr(at, ',')) && *++at;)
        count++;
    return arena_printf(arena, "%d device%s", count, count == 1 ? "" : "s");
}

static void read_settings(struct arena *arena, struct py_reader *python, struct process *process) {
    SCOPED_ARENA struct arena scratch = {0};
    /* os.environ has what the program itself has set, too. */
    string_list environment = python ? py_environment(python, &scratch) : (string_list){0};
    if (!environment.len)
        environment = proc_environment(&scratch, process->pid);
    FOR_EACH (entry, environment) {
        const char *value = strchr(*entry, '=');
        if (!value)
            continue;
        const char *name = text_clean(&scratch, *entry, (size_t)(value++ - *entry), NAME_LIMIT);
        if (lookup_fits("counted-variable", name))
            add(arena, process, TRAIT_SETTING, arena_strdup(arena, name),
                count_devices(arena, value));
        else if (lookup_fits("recorded-variable", name) &&
                 !lookup_fits("unrecorded-variable", name))
            add(arena, process, TRAIT_SETTING, arena_strdup(arena, name),
                mask_secrets(arena, value, strlen(value), VALUE_LIMIT));
    }
}

void traits_read(struct arena *arena, struct py_reader *python, struct process *process) {
    read_machine(arena, process);
    if (python)
        read_releases(arena, python, process);
    read_settings(arena, python, process);
}
