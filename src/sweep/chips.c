#include "sweep/chips.h"

#include "base/file.h"
#include "base/text.h"
#include "model/catalog.h"
#include "probe/hardware/holders.h"
#include "probe/locks.h"

#include <string.h>

static bool is_exclusive(const char *path) {
    int64_t number;
    FOR_EACH_ROW (row, "exclusive-node", 1)
        FOR_EACH (prefix, row->cells)
            if (text_starts(path, *prefix) && text_to_int(path + strlen(*prefix), &number) == 0)
                return true;
    return false;
}

static void add_claims(struct arena *arena, struct chips *chips, int pid) {
    SCOPED_ARENA struct arena scratch = {0};
    int_list fds = {0};
    (void)proc_numbers(&scratch, proc_path(pid, "fd").text, &fds);
    FOR_EACH (fd, fds) {
        char path[64];
        if (file_read_link(AT_FDCWD, proc_path(pid, "fd/%d", *fd).text, path, sizeof path) < 0 ||
            path[0] != '/' || string_list_has(&chips->claims, path))
            continue;
        if (text_equal(path, TPU_LOCK_PATH) ? locks_held_through(pid, *fd) : is_exclusive(path))
            *LIST_PUSH(arena, chips->claims) = text_clean_name(arena, path);
    }
}

/* Each claim as an accelerator, with whoever holds it. */
static struct hardware find_holders(struct arena *arena, const struct chips *chips) {
    SCOPED(holders_release) struct holders holders = {0};
    struct snapshot snapshot = {0};
    FOR_EACH (claim, chips->claims)
        LIST_PUSH(arena, snapshot.hardware.accelerators)->node = *claim;
    if (chips->claims.len)
        holders_read(&holders, arena, "", 0, &snapshot);
    return snapshot.hardware;
}

struct chips chips_held(struct arena *arena, const relative_list *members) {
    SCOPED_ARENA struct arena scratch = {0};
    struct chips chips = {0};
    FOR_EACH (member, *members)
        add_claims(arena, &chips, member->pid);
    struct hardware hardware = find_holders(&scratch, &chips);
    FOR_EACH (device, hardware.accelerators)
        int_list_merge(arena, &chips.sharers, &device->holders);
    return chips;
}

const char *chips_obstacle(struct arena *arena, const struct chips *chips) {
    SCOPED_ARENA struct arena scratch = {0};
    struct hardware hardware = find_holders(&scratch, chips);
    FOR_EACH (device, hardware.accelerators) {
        FOR_EACH (pid, device->holders) {
            const struct device_holder *holder = hardware_outsider(&hardware, *pid);
            if (holder && !int_list_has(&chips->sharers, *pid))
                return arena_printf(arena, "%s is held by pid %d, which is not of this job: %s",
                                    device->node, *pid, holder->command);
        }
    }
    return NULL;
}
