#include "probe/hardware/backend.h"

#include "base/text.h"
#include "model/catalog.h"
#include "model/lookup.h"
#include "model/mask.h"
#include "probe/proc.h"

#include <string.h>

enum { ERROR_LIMIT = 200, MAX_DEVICES = 64 };

static const char bridge[] = "jax._src.xla_bridge";

struct inquiry {
    struct interpreter *in;
    struct arena *scratch;
    string_list environment; /* os.environ, once it is needed. */
};

static bool find(const struct inquiry *q, const char *module, const char *path,
                 struct py_value *ret) {
    return py_global(q->in->reader, module, path, ret) == 0 && ret->kind != PY_NONE;
}

static bool exists(const struct inquiry *q, const char *module, const char *path) {
    struct py_value value;
    return find(q, module, path, &value);
}

static bool is_true(const struct inquiry *q, const char *module, const char *path) {
    struct py_value value;
    return find(q, module, path, &value) && value.integer;
}

static const char *find_text(const struct inquiry *q, const char *module, const char *path) {
    struct py_value value;
    return find(q, module, path, &value) ? py_text(q->in->reader, &value) : NULL;
}

static const string_list *environment(struct inquiry *q) {
    if (!q->environment.len)
        q->environment = py_environment(q->in->reader, q->scratch);
    return &q->environment;
}

static const char *jax_error(const struct inquiry *q, const char *platform) {
    const char *text =
        find_text(q, bridge, arena_printf(q->scratch, "_backend_errors.%s", platform));
    return text ? mask_secrets(q->in->arena, text, strcspn(text, "\n"), ERROR_LIMIT) : NULL;
}

static struct backend read_jax(struct inquiry *q) {
    struct backend backend = {.framework = FRAMEWORK_JAX};
    struct py_value backends;
    if (!find(q, bridge, "_backends", &backends) || !backends.integer)
        return backend;
    backend.platform = exists(q, bridge, "_backends.tpu")                            ? "tpu"
                       : exists(q, bridge, "_backends.cuda")                         ? "cuda"
                       : exists(q, bridge, "_backends.rocm")                         ? "rocm"
                       : exists(q, bridge, "_backends.cpu") && backends.integer == 1 ? "cpu"
                                                                                     : "gpu";
    if (!text_equal(backend.platform, "cpu"))
        return backend;
    backend.for_gpu = exists(q, bridge, "_backend_factories.cuda") ||
                      exists(q, bridge, "_backend_factories.rocm");
    backend.for_tpu = exists(q, "libtpu", "__name__");
    backend.tpu_error = jax_error(q, "tpu");
    backend.gpu_error = jax_error(q, "cuda");
    if (!backend.gpu_error && exists(q, bridge, "_backend_factories.rocm"))
        backend.gpu_error = jax_error(q, "rocm");
    /* jax_platforms is kept in native memory. But left to itself JAX tries the TPU on any host, and
     * keeps the error, so that a TPU never tried shows the setting. */
    backend.chosen = (exists(q, bridge, "_backend_factories.tpu") && !backend.tpu_error) ||
                     text_equal(find_text(q, bridge, "_PLATFORM_NAME.value"), "cpu");
    return backend;
}

static struct backend read_torch_xla(struct inquiry *q) {
    struct backend backend = {.framework = FRAMEWORK_XLA};
    const char *device =
        exists(q, "torch_xla", "__name__") ? proc_getenv(environment(q), "PJRT_DEVICE") : NULL;
    backend.platform = text_starts(device, "TPU")    ? "tpu"
                       : text_starts(device, "CUDA") ? "cuda"
                       : text_starts(device, "CPU")  ? "cpu"
                                                     : NULL;
    if (!text_equal(backend.platform, "cpu"))
        return backend;
    /* It sets the variable itself where it finds no libtpu. */
    string_list first = proc_environment(q->scratch, q->in->process->pid);
    backend.for_tpu = is_true(q, "torch_xla", "_found_libtpu");
    backend.chosen = backend.for_tpu || proc_getenv(&first, "PJRT_DEVICE");
    return backend;
}

static struct backend read_torch(struct inquiry *q) {
    struct backend backend = {.framework = FRAMEWORK_TORCH};
    if (!exists(q, "torch.cuda", "_initialized"))
        return backend;
    bool hip = exists(q, "torch.version", "hip");
    backend.for_gpu = hip || exists(q, "torch.version", "cuda");
    backend.platform = !is_true(q, "torch.cuda", "_initialized") ? "cpu" : hip ? "rocm" : "cuda";
    return backend;
}

static struct backend read_tensorflow(struct inquiry *q) {
    struct backend backend = {.framework = FRAMEWORK_TF};
    struct py_value names;
    py_item_list devices = {0};
    static const char context[] = "tensorflow.python.eager.context";
    if (!find(q, context, "_context._context_devices", &names) ||
        py_items(q->in->reader, &names, MAX_DEVICES, &devices) < 0)
        return backend;
    backend.platform = "cpu";
    FOR_EACH (device, devices) {
        const char *name = py_text(q->in->reader, &device->value);
        backend.platform = text_has(name, "GPU:")   ? "gpu"
                           : text_has(name, "TPU:") ? "tpu"
                                                    : backend.platform;
    }
    static const char build[] = "tensorflow.python.platform.build_info";
    backend.for_gpu = is_true(q, build, "build_info.is_cuda_build") ||
                      is_true(q, build, "build_info.is_rocm_build");
    /* It has found a GPU, and set_visible_devices has hidden it. */
    backend.chosen = exists(q, context, "_context._physical_devices.1");
    return backend;
}

static bool any_fits(const char *table, const string_list *texts) {
    FOR_EACH (text, *texts)
        if (lookup_fits(table, *text))
            return true;
    return false;
}

static bool scheduler_gave_no_gpu(const string_list *variables) {
    FOR_EACH_ROW (row, "gpu-grant", 2) {
        bool granted = false;
        for (size_t i = 1; i < row->cells.len; i++)
            granted |= proc_getenv(variables, row->cells.at[i]) != NULL;
        if (proc_getenv(variables, row->cells.at[0]) && !granted)
            return true;
    }
    return false;
}

static bool arguments_ask_for_cpu(const struct inquiry *q) {
    string_list arguments = proc_arguments(q->scratch, q->in->process->pid);
    for (size_t i = 1; i < arguments.len; i++) {
        char *paired = text_lower(
            q->scratch, arena_printf(q->scratch, "%s=%s", arguments.at[i - 1], arguments.at[i]));
        if (lookup_fits("cpu-argument", paired) ||
            lookup_fits("cpu-argument", paired + strlen(arguments.at[i - 1]) + 1))
            return true;
    }
    return false;
}

/* A script that names the CPU as a device, and no accelerator anywhere, was written for it. */
static bool script_asks_for_cpu(const struct inquiry *q) {
    const struct process *process = q->in->process;
    const struct frame *outermost = NULL;
    struct source *source;
    FOR_EACH (frame, process->threads.at[0].python)
        outermost = frame->user ? frame : outermost;
    if (!outermost ||
        sources_get(q->in->sources, process->pid, process->age, outermost->file, &source) < 0)
        return false;
    bool cpu = false, accelerator = false;
    FOR_EACH_ROW (row, "device-name", 2)
        for (size_t i = 1; i < row->cells.len; i++)
            *(text_equal(row->cells.at[0], "cpu") ? &cpu : &accelerator) |=
                source_mentions(source, row->cells.at[i]);
    return cpu && !accelerator;
}

/* Empty if any is a UUID, which only NVML could place. */
static int_list read_visible_gpus(struct inquiry *q) {
    const char *setting = proc_getenv(environment(q), "CUDA_VISIBLE_DEVICES");
    char *rest = setting ? arena_strdup(q->scratch, setting) : NULL;
    int_list numbers = {0};
    for (const char *word; (word = strsep(&rest, ","));) {
        int64_t number;
        if (text_to_int(word, &number) < 0 || number < 0 || number >= MAX_DEVICES)
            return (int_list){0};
        int_list_add(q->in->arena, &numbers, (int)number);
    }
    return numbers;
}

void backend_read(struct interpreter *in, const struct py_state *state) {
    static struct backend (*const readers[])(struct inquiry *) = {read_jax, read_torch_xla,
                                                                  read_tensorflow, read_torch};
    SCOPED_ARENA struct arena scratch = {0};
    struct inquiry q = {.in = in, .scratch = &scratch};
    struct backend *backend = &in->process->backend;
    if (state->finalizing || !in->process->threads.len)
        return;
    /* One framework often only feeds another, so any that has an accelerator has the word. */
    for (size_t i = 0; i < COUNT_OF(readers); i++) {
        struct backend found = readers[i](&q);
        if (found.platform && !text_equal(found.platform, "cpu")) {
            *backend = found;
            break;
        }
        if (found.platform && !backend->platform)
            *backend = found;
    }
    backend->visible_gpus = read_visible_gpus(&q);
    if (!text_equal(backend->platform, "cpu") || backend->chosen)
        return;
    backend->chosen = any_fits("cpu-variable", environment(&q)) || arguments_ask_for_cpu(&q) ||
                      script_asks_for_cpu(&q);
    backend->gpus_hidden =
        any_fits("no-gpu-variable", environment(&q)) || scheduler_gave_no_gpu(environment(&q));
}
