/* Reads a running CPython (3.8 to 3.14) from outside: threads, frames and variables.
 *
 * The target keeps running, so any read may be torn or garbage. Every walk is bounded, every
 * pointer is checked, and what does not hold together is an error or is left out. Strings are
 * UTF-8 and raw: clean them before showing them. A reader belongs to one thread at a time.
 *
 * Reads happen in rounds. py_begin starts one; memory is cached within it, and every string, frame
 * and value that it gave is valid until the next py_begin or py_end. */
#pragma once

#include "probe/memory.h"

struct py_reader;

/* What kind of interpreter some mappings hold, judged by their names where memory is closed. */
struct py_identity {
    bool present;   /* Some Python is mapped. */
    bool supported; /* It is one that this reader knows. */
    char name[32];  /* "CPython 3.12", "CPython 3.14t", "CPython 3.7", "PyPy". */
};

/* Fills `ret_identity` even on failure. -ENOEXEC: not Python. -ENOTSUP: a kind or version that
 * cannot be read. -EPERM: no permission. -EAGAIN: not initialised yet, so try again later. */
int py_open(pid_t pid, const mapping_list *mappings, struct py_identity *ret_identity,
            struct py_reader **ret);
/* Accepts a pointer to NULL. */
void py_close(struct py_reader **reader);

struct py_frame {
    const char *file, *function;
    int line;        /* 0 if unknown. */
    int instruction; /* The byte offset in the code. */
    bool generator;  /* A generator or coroutine. */
    uint64_t address, code;
};

typedef LIST(struct py_frame) py_frame_list;

struct py_thread {
    pid_t tid;      /* In the target's own PID namespace; 0 if unknown. See py_begin on fork. */
    uint64_t ident; /* threading.get_ident() */
    bool holds_gil; /* Never in a free-threaded build. */
    bool cut;       /* Frames are missing: a torn read, or the middle of a very deep stack. */
    py_frame_list frames; /* Innermost first; at most PY_MAX_FRAMES, from both ends. */
};

enum { PY_MAX_FRAMES = 256 };

struct py_state {
    LIST(struct py_thread) threads;
    bool finalizing; /* Py_Finalize has passed the point where other threads may run. */
};

/* Starts a round and reads every thread's stack. In a forked child, the thread that forked has the
 * child's tid, whatever the interpreter recorded. -ESTALE: the process has exec'ed another
 * program, so open it anew. -ESRCH: it is gone. The newest thread comes first, and one that has
 * entered a sub-interpreter comes once for each. */
int py_begin(struct py_reader *reader, struct py_state *ret);
/* Ends the round and frees its cache, so that an idle reader holds little memory. Call it before
 * turning to the next process, whose round then reuses that memory. */
void py_end(struct py_reader *reader);

enum py_kind {
    PY_OTHER,
    PY_NONE,
    PY_BOOL,     /* `integer` */
    PY_INT,      /* `integer`; one that does not fit is PY_OTHER. NumPy integer scalars too. */
    PY_FLOAT,    /* `real` */
    PY_STR,      /* `integer` is the length. */
    PY_BYTES,    /* `integer` is the length. */
    PY_SEQUENCE, /* A list or tuple; `integer` is the length. */
    PY_DICT,     /* `integer` is the length. Subclasses too. */
    PY_INSTANCE, /* An object of a class written in Python, or a SimpleNamespace. */
    PY_MODULE,
    PY_GENERATOR,
    PY_ITERATOR, /* A built-in iterator that counts: `integer` grows by one with each item. */
    PY_LOCK,     /* _thread.lock or RLock; `integer` is the owner's ident, or 0 if none is kept. */
    PY_CODE,     /* A function, method, class or code object. */
};

struct py_value {
    enum py_kind kind;
    uint64_t address;
    const char *type; /* The type's name; never NULL. */
    int64_t integer;
    double real;
};

/* Resolves a dotted name such as "self.state.step" as the frame's code would: locals and cells,
 * then globals, then py_get for the rest. Every name from py_variables will do, unless a key has a
 * dot in it. -ENOENT if there is no such thing, or if the frame has returned since py_begin. */
int py_lookup(struct py_reader *reader, const struct py_frame *frame, const char *name,
              struct py_value *ret);
/* An imported module, by its name in sys.modules. Cheap to repeat, whether found or not. */
int py_module(struct py_reader *reader, const char *name, struct py_value *ret);
/* Follows a dotted path of stored attributes (instance dictionaries, __slots__, module globals),
 * string keys of dictionaries, indexes of sequences, a generator's locals, and `__closure__` and
 * `cell_contents`. Runs no code, so properties are not seen; nor are a class's defaults, through an
 * instance. */
int py_get(struct py_reader *reader, const struct py_value *from, const char *path,
           struct py_value *ret);
/* py_get from the module of that name. */
int py_global(struct py_reader *reader, const char *module, const char *path, struct py_value *ret);
/* The text of a str, bytes or pathlib path, cut at 4,096 bytes; NULL for anything else. */
const char *py_text(struct py_reader *reader, const struct py_value *value);

struct py_item {
    struct py_value key, value;
};

typedef LIST(struct py_item) py_item_list;

/* The first `limit` entries of a dictionary or its proxy, or of a sequence (the keys are then
 * indexes). */
int py_items(struct py_reader *reader, const struct py_value *from, size_t limit,
             py_item_list *ret);

enum { PY_MAX_DIMENSIONS = 8 };

struct py_array {
    int dimensions;
    int64_t shape[PY_MAX_DIMENSIONS];
    int64_t elements;
    bool spread; /* A JAX array whose shape is that of a whole which other processes may share. */
    /* Where the elements are, in bytes. `data` is 0 if they are not in the process's memory. */
    uint64_t data;
    int64_t strides[PY_MAX_DIMENSIONS], width;
};

/* Describes an array of NumPy, PyTorch or JAX. -ENOENT for anything else. */
int py_array(struct py_reader *reader, const struct py_value *value, struct py_array *ret);
/* A hash of its shape and of up to 8 KiB of its elements, taken from all over it. -ENOENT if they
 * cannot be read. */
int py_array_hash(struct py_reader *reader, const struct py_array *array, uint64_t *ret);

struct py_variable {
    const char *name; /* "step", "self.state.global_step", "stats.seen", "<for>._num_yielded". */
    struct py_value value;
    bool shared; /* False for a plain local, a loop's iterator and that iterator's own members. */
};

typedef LIST(struct py_variable) py_variable_list;

/* A frame's variables, breadth first: the iterators of the `for` loops that it is in (named
 * "<for>", "<for2>" and so on from the outermost; of a zip, map, filter or chain, its source),
 * locals, cells and the globals that its code names; then, to `depth` levels, what they hold:
 * attributes, string-keyed entries of dictionaries of up to 32, items of sequences of up to 4, and
 * the locals and loops of generators. An object is opened under the first name that reaches it.
 * Modules, code and dunder names are left out. Past `limit`, numbers, shallow names and each
 * object's first members are preferred. -ENOENT if the frame has returned since py_begin. */
int py_variables(struct py_reader *reader, const struct py_frame *frame, int depth, size_t limit,
                 py_variable_list *ret);

/* os.environ, which shows what the program set after it began, as "NAME=value", raw. Empty if it
 * cannot be read. */
string_list py_environment(struct py_reader *reader, struct arena *arena);
/* Those of them that have one of these names, at a fraction of the cost. */
string_list py_environment_among(struct py_reader *reader, struct arena *arena,
                                 const string_list *names);

struct py_exception {
    const char *type;
    py_frame_list frames; /* Its traceback, innermost first. Variables cannot be read from these. */
};

/* The uncaught exception that is ending the program (sys.last_value), or -ENOENT. */
int py_last_exception(struct py_reader *reader, struct py_exception *ret);
