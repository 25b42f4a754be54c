/* A job that computes on the CPU beside accelerators that it was meant to use. */
#include "analysis/rules/device.h"
#include "analysis/rules/versions.h"

/* For this long a program on the CPU is watched for signs of training, before it is let go. */
static const double DOUBT_SECONDS = 8;

static const char *const framework_names[] = {[FRAMEWORK_NONE] = "the framework",
                                              [FRAMEWORK_JAX] = "JAX",
                                              [FRAMEWORK_TORCH] = "PyTorch",
                                              [FRAMEWORK_XLA] = "PyTorch/XLA",
                                              [FRAMEWORK_TF] = "TensorFlow"};

struct fallback {
    const struct cpu_track *track;
    const struct accelerator *device; /* The first that it could have had... */
    int count;                        /* ...of this many. */
    const char *reason, *fix;
    bool of_software; /* The installed releases may say more. */
};

static bool could_use(const struct backend *backend, const struct accelerator *device) {
    if (device->access == ACCESS_WITHHELD)
        return false;
    if (device->kind == ACCELERATOR_TPU)
        return backend->framework == FRAMEWORK_JAX || backend->framework == FRAMEWORK_XLA;
    return backend->framework != FRAMEWORK_XLA && !backend->gpus_hidden &&
           (!device->display || (backend->for_gpu && device->kind == ACCELERATOR_NVIDIA));
}

static const char *install_fix(enum framework framework, enum accelerator_kind kind) {
    if (kind == ACCELERATOR_AMD)
        return "install the framework's ROCm build in the job's environment.";
    switch (framework) {
    case FRAMEWORK_JAX:
        return kind == ACCELERATOR_TPU
                   ? "`pip install -U 'jax[tpu]'`; JAX_PLATFORMS=tpu then makes this an error."
                   : "`pip install -U 'jax[cuda12]'`; JAX_PLATFORMS=cuda then makes this an error.";
    case FRAMEWORK_XLA:
        return "`pip install 'torch_xla[tpu]'`, and set PJRT_DEVICE=TPU.";
    case FRAMEWORK_TF:
        return "`pip install 'tensorflow[and-cuda]'` in the job's environment.";
    default:
        return "install a CUDA build of torch; `torch.version.cuda` is None in this one.";
    }
}

static const char *inquiry_fix(const struct scene *scene, enum framework framework,
                               enum accelerator_kind kind) {
    if (framework == FRAMEWORK_JAX)
        return say(scene, "run with JAX_PLATFORMS=%s, and JAX stops with the whole error.",
                   platform_names[kind]);
    return "read the framework's first warnings, and check that the driver is new enough for it.";
}

/* The framework's own words, or NULL. */
static const char *own_account(const struct scene *scene, const struct fallback *fallback) {
    const struct backend *backend = &fallback->track->backend;
    const char *error =
        fallback->device->kind == ACCELERATOR_TPU ? backend->tpu_error : backend->gpu_error;
    FOR_EACH (incident, scene->history->incidents)
        if (!error && incident->kind == INCIDENT_FALLBACK && !incident->logged)
            error = incident->message;
    return error;
}

/* False if nothing shows that it wanted an accelerator. */
static bool find_reason(const struct scene *scene, struct fallback *fallback) {
    const struct backend *backend = &fallback->track->backend;
    const struct accelerator *device = fallback->device;
    const struct hardware *hardware = &scene->history->devices.hardware;
    bool tpu = device->kind == ACCELERATOR_TPU;
    int rival = tpu ? tpu_rival(scene, fallback->track->pid) : 0;
    const char *name = framework_names[backend->framework];
    if (rival) {
        fallback->reason = say(scene, "%s has the TPU", say_device_holder(scene, rival));
        fallback->fix = say(scene,
                            "end process %d if it is left over, and start again; a TPU "
                            "serves one process at a time.",
                            pid_local(rival));
    } else if (!(tpu ? backend->for_tpu : backend->for_gpu)) {
        fallback->reason = tpu ? "libtpu is not installed"
                               : say(scene, "the installed %s has no GPU support", name);
        fallback->of_software = true;
        fallback->fix = install_fix(backend->framework, device->kind);
    } else if (device->access == ACCESS_NO_DRIVER) {
        fallback->reason = say(scene, "no driver has taken %s", say_device(scene, device));
        fallback->fix = say(scene, "install or load the driver, so that %s appears.", device->node);
    } else if (device->access == ACCESS_DENIED || (tpu && hardware->tpu_lock.denied)) {
        const char *path = device->access == ACCESS_DENIED ? device->node : TPU_LOCK_PATH;
        fallback->reason = say(scene, "this user may not open %s", path);
        fallback->fix = say(scene, "see `ls -l %s`, and join its group or mend its mode.", path);
    } else {
        fallback->of_software = true;
        fallback->fix = inquiry_fix(scene, backend->framework, device->kind);
        /* PyTorch takes a GPU only when it is told to. */
        return backend->framework != FRAMEWORK_TORCH || own_account(scene, fallback) ||
               versions_explain_fallback(scene, fallback->track->pid, device->kind,
                                         &(struct diagnosis){0});
    }
    return true;
}

/* A helper of a job that does use the accelerators is on the CPU by design; so may a rank be. */
static bool is_by_design(const struct scene *scene, const struct fallback *fallback,
                         const struct process_track *owner) {
    /* Another library has the GPU, beside a framework that was installed without support for it. */
    if (fallback->device->kind != ACCELERATOR_TPU && !fallback->track->backend.for_gpu &&
        device_held_by(&scene->history->devices.hardware, owner->pid) &&
        !own_account(scene, fallback))
        return true;
    FOR_EACH (other, scene->history->processes)
        if (!other->exited && other != owner &&
            device_held_by(&scene->history->devices.hardware, other->pid))
            return !owner->ranked || (other->ranked && !own_account(scene, fallback));
    return false;
}

static bool find_fallback(const struct scene *scene, const struct cpu_track *track,
                          struct fallback *ret) {
    const struct process_track *owner = history_process(scene->history, track->pid);
    *ret = (struct fallback){.track = track};
    if (!owner || !owner->principal || track->backend.chosen ||
        (!track->computed && scene->history->now > track->since + DOUBT_SECONDS))
        return false;
    FOR_EACH (device, scene->history->devices.hardware.accelerators) {
        if (could_use(&track->backend, device)) {
            ret->device = ret->device ? ret->device : device;
            ret->count++;
        }
    }
    return ret->device && !is_by_design(scene, ret, owner) && find_reason(scene, ret);
}

static void explain(const struct scene *scene, const struct fallback *fallback, double cores,
                    struct diagnosis *diagnosis) {
    const struct process_track *owner = history_process(scene->history, fallback->track->pid);
    const struct accelerator *device = fallback->device;
    const char *account = own_account(scene, fallback), *plural = fallback->count > 1 ? "s" : "",
               *kind = device->kind == ACCELERATOR_TPU ? "TPU chip" : "GPU";
    diagnosis->finding.where = fallback->track->place;
    name_cause(diagnosis, CAUSE_CPU_FALLBACK,
               say(scene, "%s computes on the CPU, and leaves %d %s%s unused",
                   framework_names[fallback->track->backend.framework], fallback->count, kind,
                   plural));
    add_evidence(scene, diagnosis, "%.1f processor cores do the work of %d %s%s%s%s.", cores,
                 fallback->count, kind, plural,
                 device->model ? say(scene, " (%s)", device->model) : "",
                 owner->step_time ? say(scene, ", at %.2g s a step", owner->step_time) : "");
    diagnosis->finding.fix = fallback->fix;
    bool explained = fallback->of_software &&
                     versions_explain_fallback(scene, owner->pid, device->kind, diagnosis);
    if (fallback->reason && !explained)
        add_evidence(scene, diagnosis, "The reason: %s.", fallback->reason);
    if (account)
        add_evidence(scene, diagnosis, "It said: %s", account);
    diagnosis->finding.fix =
        say(scene, "%s If the CPU is what you want, say so: %s.", diagnosis->finding.fix,
            fallback->track->backend.framework == FRAMEWORK_JAX   ? "JAX_PLATFORMS=cpu"
            : fallback->track->backend.framework == FRAMEWORK_XLA ? "PJRT_DEVICE=CPU"
                                                                  : "CUDA_VISIBLE_DEVICES=\"\"");
}

static bool find_longest(const struct scene *scene, struct diagnosis *ret) {
    struct fallback longest = {0}, fallback;
    double cores = 0;
    *ret = (struct diagnosis){.state = STATE_SLOW,
                              .finding.confidence = CONFIDENCE_MEDIUM,
                              .due = FALLBACK_SECONDS,
                              .proof = true};
    FOR_EACH (track, scene->history->devices.on_cpu) {
        if (!find_fallback(scene, track, &fallback))
            continue;
        blame(scene, history_process(scene->history, track->pid), ret);
        cores += track->cores;
        if (!longest.track || track->computed > longest.track->computed)
            longest = fallback;
    }
    if (!longest.track)
        return false;
    ret->age = longest.track->computed;
    explain(scene, &longest, cores, ret);
    return true;
}

RULE(waste, 100, rule_cpu_fallback);
bool rule_cpu_fallback(const struct scene *scene, struct diagnosis *ret) {
    return on_some_host(find_longest, scene, ret);
}
