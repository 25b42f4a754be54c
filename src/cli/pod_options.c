/* The options by which a command is pointed at a pod. */
#include "cli/cli.h"

#include "base/text.h"

#include <ctype.h>
#include <string.h>

enum { MAX_FAN_OUT = 4096 };

static const struct option options[] = {POD_OPTIONS};

static int take_ssh_option(struct fleet_options *pod) {
    static struct arena arena; /* It lasts as long as the command line. */
    if (!isalpha((unsigned char)*optarg) || !strchr(optarg, '=')) {
        complain("--ssh-option takes a setting such as User=ubuntu, not \"%s\"", optarg);
        return -EINVAL;
    }
    *LIST_PUSH(&arena, pod->ssh_options) = optarg;
    return 0;
}

static bool is_usable(const char *name, const char *earlier, bool file) {
    if (earlier)
        complain("--%s may be given only once", name);
    else if (!*optarg)
        complain("--%s needs a value", name);
    else if (*optarg == '-')
        complain("the value of --%s cannot begin with a hyphen, as \"%s\" does", name, optarg);
    else if (file && access(optarg, R_OK) < 0)
        complain("cannot read %s, for --%s: %s", optarg, name, strerror(errno));
    else
        return true;
    return false;
}

int take_pod_option(int option, struct fleet_options *pod) {
    const char **texts[] = {&pod->hosts,      &pod->tpu,     &pod->slurm,     &pod->kube,
                            &pod->zone,       &pod->project, &pod->namespace, &pod->container,
                            &pod->ssh_config, &pod->ssh_key};
    size_t number = (size_t)option - FIRST_POD_OPTION;
    if (number >= COUNT_OF(options))
        return 0;
    const char *name = options[number].name;
    if (text_equal(name, "ssh-option"))
        return take_ssh_option(pod);
    if (text_equal(name, "fan-out"))
        return parse_number("--fan-out", optarg, 1, MAX_FAN_OUT, &pod->fan_out);
    if (number >= COUNT_OF(texts)) {
        pod->internal_ip = true;
        return 0;
    }
    bool file = texts[number] == &pod->ssh_config || texts[number] == &pod->ssh_key;
    if (!is_usable(name, *texts[number], file))
        return -EINVAL;
    *texts[number] = optarg;
    return 0;
}

int names_a_pod(const struct fleet_options *pod) {
    int named = !!pod->hosts + !!pod->tpu + !!pod->slurm + !!pod->kube;
    bool for_ssh = pod->ssh_config || pod->ssh_key || pod->ssh_options.len;
    const char *problem =
        named > 1 ? "give only one of --hosts, --tpu, --slurm and --kube"
        : !pod->tpu && (pod->zone || pod->project || pod->internal_ip)
            ? "--zone, --project and --internal-ip go with --tpu"
        : !pod->kube && (pod->namespace || pod->container)
            ? "--namespace and --container go with --kube"
        : for_ssh && !pod->hosts && !pod->tpu ? "the --ssh options go with --hosts or --tpu"
        : pod->fan_out && !named ? "--fan-out goes with --hosts, --tpu, --slurm or --kube"
                                 : NULL;
    if (problem)
        complain("%s", problem);
    return problem ? -EINVAL : named;
}
