/* Rounds, and the walk from the runtime through interpreters and threads to frames. */
#include "probe/python/reader.h"

#include "base/hash.h"

#include <string.h>

enum {
    MAX_INTERPRETERS = 256,
    MAX_THREADS = 16384,
    MAX_STEPS = 1 << 20, /* Frames passed in one round, over all threads. */
    MAX_RETRIES = 8,     /* Likewise. */
    RETRIES_PER_WALK = 4,
    LARGEST_TID = 1 << 22,
    FIRST_SHIM_OWNER = 3, /* Frames that only mark an entry from C. */
    MEMO_BYTES = 160 << 10,
    /* A fingerprint can be fooled, rarely, when all its addresses are reused. This ends that. */
    MEMO_ROUNDS = 256,
};

struct walk {
    struct py_reader *reader;
    struct py_state state;
    uint64_t gil_holder;
    size_t steps, retries;
};

/* Whether to read again what did not hold together, having failed `attempts` times. */
static bool retry(struct walk *walk, int attempts) {
    if (attempts > RETRIES_PER_WALK || walk->retries == MAX_RETRIES || walk->reader->remote.error)
        return false;
    walk->retries++;
    remote_refresh(&walk->reader->remote);
    return true;
}

static bool list_frames(struct walk *walk, uint64_t thread, struct py_ends *ret) {
    struct py_reader *reader = walk->reader;
    const struct py_layout *layout = &reader->layout;
    uint64_t frame = py_word(reader, thread + layout->thread_frame);
    if (layout->minor == 11 || layout->minor == 12)
        frame = py_word(reader, frame + layout->cframe_frame);

    struct py_lap lap = {0};
    ret->count = 0;
    while (frame) {
        if (frame % WORD || py_lapped(&lap, frame) || ++walk->steps > MAX_STEPS)
            return false;
        if (!layout->frame_owner ||
            remote_u8(&reader->remote, frame + layout->frame_owner) < FIRST_SHIM_OWNER)
            py_ends_add(ret, frame);
        if (!remote_read(&reader->remote, frame + layout->frame_caller, &frame, WORD))
            return false;
    }
    return true;
}

/* From 3.13 a specialised call of a class puts a frame of its own below __init__'s. */
static bool is_trampoline(const struct py_code *code) {
    return strcmp(code->file, "__init__") == 0 && strcmp(code->name, "__init__") == 0;
}

/* False if it was torn. */
static bool read_stack(struct walk *walk, uint64_t address, struct py_thread *thread) {
    struct py_reader *reader = walk->reader;
    struct py_ends ends;
    bool whole = list_frames(walk, address, &ends);
    size_t count = MIN(ends.count, PY_MAX_FRAMES);
    thread->frames =
        (py_frame_list){.at = ARENA_ARRAY(&reader->round, struct py_frame, count), .cap = count};
    for (size_t i = 0; i < count; i++) {
        struct py_activation now;
        if (!py_activation_at(reader, py_ends_at(&ends, i), &now)) {
            whole = false;
        } else if (!is_trampoline(now.code)) {
            struct py_frame *frame = &thread->frames.at[thread->frames.len++];
            *frame = py_code_frame(reader, now.code, now.instruction);
            frame->address = now.address;
        }
    }
    thread->cut = !whole || ends.count > count;
    return whole;
}

/* A frame that has just yielded or returned leads nowhere, so a torn walk can look like a whole,
 * short stack. One that ends somewhere new is believed once the next walk ends there too. */
static bool is_rooted(struct py_reader *reader, const struct py_thread *thread, uint64_t *last) {
    const struct py_frame *root =
        thread->frames.len ? &thread->frames.at[thread->frames.len - 1] : NULL;
    const struct py_code *code = root ? py_code_at(reader, root->code) : NULL;
    if (!code || code->flags & CODE_IS_RESUMABLE)
        return false;
    uint64_t hash = hash_number(root->address, root->code), before = *last;
    *last = hash;
    for (size_t i = 0; i < COUNT_OF(reader->roots); i++)
        if (reader->roots[i] == hash)
            return true;
    if (hash != before)
        return false;
    memmove(reader->roots + 1, reader->roots, sizeof reader->roots - sizeof *reader->roots);
    reader->roots[0] = hash;
    return true;
}

static void read_steady_stack(struct walk *walk, uint64_t address, bool runs,
                              struct py_thread *thread) {
    uint64_t root = 0;
    for (int attempts = 1;; attempts++) {
        bool whole = read_stack(walk, address, thread);
        if ((whole && (!runs || is_rooted(walk->reader, thread, &root))) || !retry(walk, attempts))
            return;
    }
}

static pid_t plausible_tid(int32_t tid) {
    return tid > 0 && tid <= LARGEST_TID ? tid : 0;
}

/* After a fork, the one thread left is the oldest and may still have its parent's tid on record.
 * The C library's descriptor, which the ident points to, is always right. */
static pid_t read_tid(struct py_reader *reader, uint64_t thread, uint64_t ident, bool oldest) {
    uint32_t recorded = reader->layout.thread_tid;
    pid_t tid = 0;
    if (reader->descriptor_tid && (oldest || !recorded))
        tid = plausible_tid(py_int32(reader, ident + reader->descriptor_tid));
    return tid || !recorded ? tid : plausible_tid(py_int32(reader, thread + recorded));
}

static bool runs_python(const struct walk *walk, uint64_t thread) {
    const struct py_layout *layout = &walk->reader->layout;
    if (!layout->thread_status)
        return thread == walk->gil_holder;
    uint32_t status = remote_u32(&walk->reader->remote, thread + layout->thread_status);
    return status >> layout->thread_active_bit & 1;
}

static bool read_threads(struct walk *walk, uint64_t interpreter) {
    struct py_reader *reader = walk->reader;
    const struct py_layout *layout = &reader->layout;
    struct py_lap lap = {0};
    uint64_t address = py_word(reader, interpreter + layout->interpreter_threads);
    while (address && walk->state.threads.len < MAX_THREADS) {
        if (py_lapped(&lap, address) ||
            py_word(reader, address + layout->thread_interpreter) != interpreter)
            return false;
        uint64_t next = py_word(reader, address + layout->thread_next);
        struct py_thread *thread = LIST_PUSH(&reader->round, walk->state.threads);
        thread->ident = py_word(reader, address + layout->thread_ident);
        thread->tid = read_tid(reader, address, thread->ident, !next);
        bool runs = runs_python(walk, address);
        thread->holds_gil = runs && !layout->free_threaded;
        read_steady_stack(walk, address, runs, thread);
        address = next;
    }
    return true;
}

static bool read_interpreters(struct walk *walk) {
    struct py_reader *reader = walk->reader;
    const struct py_layout *layout = &reader->layout;
    uint64_t runtime = reader->runtime;
    walk->state =
        (struct py_state){.finalizing = py_word(reader, runtime + layout->runtime_finalizing) != 0};
    walk->gil_holder = 0;
    if (layout->runtime_gil_holder && py_int32(reader, runtime + layout->runtime_gil_locked) > 0)
        walk->gil_holder = py_word(reader, runtime + layout->runtime_gil_holder);

    bool whole = true;
    struct py_lap lap = {0};
    uint64_t address = py_word(reader, runtime + layout->runtime_interpreters);
    reader->interpreter = 0;
    while (address && lap.steps < MAX_INTERPRETERS && !py_lapped(&lap, address)) {
        whole &= read_threads(walk, address);
        reader->interpreter = address; /* The main one is the last. */
        address = py_word(reader, address + layout->interpreter_next);
    }
    return whole;
}

/* The state of a thread that is being started has no ident yet, or that of its creator, who is
 * older and so comes later. */
static void drop_unborn(struct py_state *state) {
    size_t kept = 0;
    FOR_EACH (thread, state->threads) {
        bool unborn = !thread->ident;
        const struct py_thread *end = state->threads.at + state->threads.len;
        for (const struct py_thread *older = thread + 1; !thread->frames.len && older < end;
             older++)
            unborn |= older->ident == thread->ident;
        if (!unborn)
            state->threads.at[kept++] = *thread;
    }
    state->threads.len = kept;
}

int py_begin(struct py_reader *reader, struct py_state *ret) {
    py_end(reader);
    reader->round_number++;
    py_reach_pass(reader, PASS_STACKS);
    if (py_word(reader, reader->exec_mark_address) != reader->exec_mark)
        return reader->remote.error ? reader->remote.error : -ESTALE;

    struct walk walk = {.reader = reader};
    for (int attempts = 1; !read_interpreters(&walk) && retry(&walk, attempts);)
        attempts++;
    if (reader->remote.error)
        return reader->remote.error;
    drop_unborn(&walk.state);
    *ret = walk.state;
    return 0;
}

void py_reach_pass(struct py_reader *reader, enum py_pass pass) {
    if (reader->remote.plan && reader->remote.plan >= &reader->plans[pass])
        return;
    /* Frames too are read again, because the objects that they pointed to may be gone by now. */
    reader->remote.steady = pass == PASS_STACKS;
    remote_start(&reader->remote, &reader->plans[pass]);
}

void py_end(struct py_reader *reader) {
    remote_stop(&reader->remote);
    arena_release(&reader->round);
    if (reader->memo.bytes > MEMO_BYTES ||
        reader->round_number - reader->memo_round >= MEMO_ROUNDS) {
        memo_release(&reader->memo);
        reader->memo_round = reader->round_number;
    }
}
