/* What the unwinder remembers of a process's mappings: where its code is, and where stacks can be.
 */
#pragma once

#include "probe/memory.h"

struct code_range {
    struct mapping mapping;
    struct module *module; /* NULL until its file has been opened. */
    uint64_t opened_in;    /* The last capture that tried to. */
};

struct data_range {
    uint64_t start, end;
};

typedef LIST(struct data_range) data_range_list;

struct address_space {
    struct address_space *next;
    pid_t pid;
    pid_t living; /* The pid, or another thread if the main one has ended. */
    double read_at, used_at;
    bool outdated; /* A stack was found outside `data`. */
    struct arena arena;
    LIST(struct code_range) code;
    data_range_list data;
};

/* Finds a process in a list, or adds it with nothing read yet. */
struct address_space *space_find(struct address_space **list, pid_t pid);
/* Frees those that were last used before `time`. */
void space_expire(struct address_space **list, double time);
/* Reads the mappings anew, through `tid` if need be. Unchanged ones keep their modules. */
int space_read(struct address_space *space, pid_t tid);
/* NULL if the address is not executable. Valid until the next space_read. */
struct code_range *space_code(const struct address_space *space, uint64_t address);
/* NULL if the address is not writable. */
const struct data_range *space_data(const data_range_list *data, uint64_t address);
