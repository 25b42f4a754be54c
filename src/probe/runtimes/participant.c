#include "probe/runtimes/participant.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/text.h"
#include "model/catalog.h"
#include "probe/proc.h"
#include "probe/python/python.h"

#include <limits.h>
#include <string.h>

enum { DEFAULT_RAS_PORT = 28028, VERSION_SEARCH_LIMIT = 16 << 20 };

/* A forked worker has its parent's sockets and pipes, and none of the threads that serve them. */
static bool is_inherited(const struct snapshot *snapshot, const struct process *process,
                         const struct descriptor *file) {
    const struct process *parent = snapshot_process(snapshot, process->parent);
    return parent && process_has_inode(parent, file->inode);
}

static const struct socket *own_listener(const struct snapshot *snapshot,
                                         const struct process *process,
                                         const struct descriptor *file) {
    const struct socket *socket = file_socket(snapshot, file);
    bool listens = socket && socket->tcp && socket->state == SOCKET_LISTENING;
    return listens && !is_inherited(snapshot, process, file) ? socket : NULL;
}

static bool is_own_fifo(const struct snapshot *snapshot, const struct process *process,
                        const struct descriptor *file) {
    return file->kind == FILE_FIFO && file->reads && !is_inherited(snapshot, process, file);
}

/* 0 if it has none. */
static uint64_t hash_entrances(const struct snapshot *snapshot, const struct process *process) {
    uint64_t hash = 0;
    FOR_EACH (file, process->files)
        if (own_listener(snapshot, process, file) || is_own_fifo(snapshot, process, file))
            hash = hash_number(hash, file->inode);
    return hash;
}

bool participant_qualifies(const struct snapshot *snapshot, const struct process *process) {
    const struct process *parent = snapshot_process(snapshot, process->parent);
    bool helper = parent && parent->in_group;
    return process->state != 'Z' && process->threads.len &&
           (hash_entrances(snapshot, process) ||
            (!helper && (process->in_group || process->claims.len)));
}

void participant_follow(struct participant *participant, const struct process *process, double now,
                        bool afresh) {
    const struct thread *thread = process->threads.at;
    uint64_t place = thread_frames(thread)->len ? 1 : participant->place;
    FOR_EACH (frame, *thread_frames(thread)) {
        if (!frame->user)
            continue;
        place = hash_number(hash_text(place, frame->function), (uint64_t)frame->line);
        place = hash_number(place, frame->module ? frame->state : 0);
        FOR_EACH (counter, frame->counters)
            if (!counter->shared || catalog_mentions(WORDS_STEP, counter->name))
                place = hash_number(place, (uint64_t)counter->value);
    }
    if (afresh || place != participant->place || !participant->since)
        participant->since = now;
    participant->place = place;
}

/* Training scripts often set these variables themselves, which /proc does not show. */
static string_list read_environment(struct arena *arena, const struct process *process,
                                    const mapping_list *mappings) {
    string_list live = {0};
    struct py_reader *reader = NULL;
    struct py_identity identity;
    struct py_state state;
    if (process->python && py_open(process->pid, mappings, &identity, &reader) == 0 &&
        py_begin(reader, &state) == 0)
        live = py_environment(reader, arena);
    py_close(&reader);
    return live.len ? live : proc_environment(arena, process->pid);
}

static const struct mapping *find_library(const mapping_list *mappings, const char *name) {
    FOR_EACH (mapping, *mappings)
        if (text_starts(text_basename(mapping->path), name))
            return mapping;
    return NULL;
}

static int parse_version(char *text) {
    long version = 0;
    for (int part = 0; part < 3; part++, text++) {
        long number = strtol(text, &text, 10);
        if (number < 0 || number > 99 || (part < 2 && *text != '.'))
            return 0;
        version = 100 * version + number;
    }
    return (int)version;
}

/* The file is called libnccl.so.2, but its banner lies ahead of the kernels that fill it. */
static int read_nccl_version(int pid, const struct mapping *library) {
    static const char banner[] = "NCCL version ";
    enum { CHUNK = 256 << 10, OVERLAP = 64 };
    SCOPED_FD int fd = library ? memory_open_mapped(pid, library) : -1;
    SCOPED_FREE char *bytes = must_alloc(CHUNK + 1);
    for (off_t offset = 0; fd >= 0 && offset < VERSION_SEARCH_LIMIT; offset += CHUNK - OVERLAP) {
        ssize_t got = pread(fd, bytes, CHUNK, offset);
        if (got <= 0)
            break;
        char *at = bytes, *end = bytes + got - (got == CHUNK ? OVERLAP / 2 : 0);
        bytes[got] = '\0';
        while ((at = memmem(at, (size_t)(end - at), banner, strlen(banner)))) {
            int version = parse_version(at += strlen(banner));
            if (version)
                return version;
        }
    }
    return 0;
}

static int read_ras_port(const string_list *environment) {
    const char *address = proc_getenv(environment, "NCCL_RAS_ADDR");
    const char *colon = address ? strrchr(address, ':') : NULL;
    int64_t port;
    if (!address)
        return DEFAULT_RAS_PORT;
    return colon && text_to_int(colon + 1, &port) == 0 && port > 0 && port <= UINT16_MAX ? (int)port
                                                                                         : 0;
}

/* Its name is STEM<rank>.pipe, and it serves even after someone has removed that. */
static void find_pipe(struct participant *participant, const struct snapshot *snapshot,
                      const struct process *process, const char *stem) {
    FOR_EACH (file, process->files) {
        char path[PATH_MAX], *end;
        if (!stem || !*stem || !is_own_fifo(snapshot, process, file) ||
            file_read_link(AT_FDCWD, proc_path(process->pid, "fd/%d", file->fd).text, path,
                           sizeof path) < 0 ||
            !text_starts(text_basename(path), text_basename(stem)))
            continue;
        const char *digits = text_basename(path) + strlen(text_basename(stem));
        long rank = strtol(digits, &end, 10);
        if (end > digits && rank >= 0 && rank <= INT_MAX && text_starts(end, ".pipe")) {
            participant->pipe = file->fd;
            participant->rank = (int)rank;
        }
    }
}

static int claimed_rank(const struct process *process) {
    const struct claim *best = NULL;
    FOR_EACH (claim, process->claims)
        if (claim->source <= RANK_FROM_SLURM && (!best || claim->source < best->source))
            best = claim;
    return best ? best->rank : -1;
}

static void add_dump_path(struct participant *participant, const char *start, const char *rest) {
    *LIST_PUSH(&participant->memory, participant->dump_paths) =
        arena_printf(&participant->memory, "%s%s%d", start, rest, participant->rank);
}

/* The default has moved from one release to the next. */
static void find_dump_paths(struct participant *participant, const string_list *environment) {
    const char *prefix = proc_getenv(environment, "TORCH_FR_DUMP_TEMP_FILE"),
               *home = proc_getenv(environment, "HOME"),
               *cache = proc_getenv(environment, "XDG_CACHE_HOME");
    prefix = prefix ? prefix : proc_getenv(environment, "TORCH_NCCL_DEBUG_INFO_TEMP_FILE");
    participant->dump_path_is_default = !prefix;
    if (prefix) {
        add_dump_path(participant, prefix, "");
    } else if (participant->pipe >= 0) {
        add_dump_path(participant, "/tmp", "/nccl_trace_rank_");
        add_dump_path(participant, home ? home : "/tmp", "/.cache/torch/nccl_trace_rank_");
        add_dump_path(participant, home ? home : "/tmp", "/.cache/torch/comm_lib_trace_rank_");
        if (cache)
            add_dump_path(participant, cache, "/torch/comm_lib_trace_rank_");
    }
}

void participant_learn(struct participant *participant, const struct snapshot *snapshot,
                       const struct process *process) {
    uint64_t entrances = hash_entrances(snapshot, process),
             state = hash_number(entrances, process->in_group) | 1;
    if (participant->learned == state || process->unresponsive)
        return;
    arena_release(&participant->memory);
    participant->dump_paths = (string_list){0};
    participant->learned = state;
    int inner_pid = proc_inner_id(process->pid);
    participant->inner_pid = inner_pid ? inner_pid : process->pid;
    participant->rank = claimed_rank(process);
    participant->pipe = -1;
    participant->dump_imports = true;
    participant->ras_port = 0;

    SCOPED_ARENA struct arena scratch = {0};
    mapping_list mappings = {0};
    if ((!entrances && !process->in_group) ||
        memory_mappings(&scratch, process->pid, &mappings) < 0)
        return;
    string_list environment = read_environment(&scratch, process, &mappings);
    participant->ras_port = read_ras_port(&environment);
    if (!participant->nccl_version && !snapshot->files_hang &&
        participant_ras_socket(participant, snapshot))
        participant->nccl_version =
            read_nccl_version(process->pid, find_library(&mappings, "libnccl.so"));
    find_pipe(participant, snapshot, process,
              proc_getenv(&environment, "TORCH_NCCL_DEBUG_INFO_PIPE_FILE"));
    if (participant->pipe >= 0 ||
        (participant->rank >= 0 && process->in_group && find_library(&mappings, "libc10.so")))
        find_dump_paths(participant, &environment);
}

/* To name a dump's frames PyTorch looks up torch._inductor, which it imports on first use. */
void participant_check_imports(struct participant *participant, const struct process *process) {
    SCOPED_ARENA struct arena scratch = {0};
    mapping_list mappings = {0};
    struct py_reader *reader = NULL;
    struct py_identity identity;
    struct py_state state;
    struct py_value torch, other;
    participant->dump_imports = true;
    if (process->unresponsive || memory_mappings(&scratch, process->pid, &mappings) < 0)
        return;
    if (!find_library(&mappings, "libtorch_python.so"))
        participant->dump_imports = false;
    else if (py_open(process->pid, &mappings, &identity, &reader) == 0 &&
             py_begin(reader, &state) == 0 && py_module(reader, "torch", &torch) == 0)
        /* A module becomes its parent's attribute only when its import is over. */
        participant->dump_imports = py_get(reader, &torch, "_inductor", &other) < 0;
    py_close(&reader);
}

const struct socket *participant_ras_socket(const struct participant *participant,
                                            const struct snapshot *snapshot) {
    const struct process *process = snapshot_process(snapshot, participant->pid);
    if (!participant->ras_port || participant->ras_port == process->coordinator_port)
        return NULL;
    FOR_EACH (file, process->files) {
        const struct socket *socket = own_listener(snapshot, process, file);
        if (socket && socket->local_port == participant->ras_port)
            return socket;
    }
    return NULL;
}
