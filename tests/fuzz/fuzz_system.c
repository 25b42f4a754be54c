/* What the kernel, devices and other programs say. */
#include "system/parsers.h"

const struct parser parsers[] = {
    {'p', "a process in /proc", run_process, sow_process, .form = INPUT_BYTES},
    {'t', "a thread in /proc", run_thread, sow_thread, .form = INPUT_BYTES},
    {'f', "descriptors and locks", run_files, sow_files, .form = INPUT_BYTES},
    {'m', "maps", run_maps, sow_maps, .form = INPUT_TEXT},
    {'d', "sock_diag", run_sockets, sow_sockets, .form = INPUT_BYTES},
    {'n', "/proc/net", run_network, sow_network, .form = INPUT_BYTES},
    {'y', "sysfs, kmsg and libtpu's log", run_sysfs, sow_sysfs, .form = INPUT_BYTES},
    {'v', "nvidia-smi", run_smi, sow_smi, .form = INPUT_BYTES},
    {'r', "a RAS report as text", run_ras_report, sow_ras_report, .form = INPUT_TEXT},
    {'R', "a RAS report as JSON", run_ras_report, sow_ras_json, .form = INPUT_JSON},
    {'q', "a RAS port", run_ras_query, sow_ras_query, .form = INPUT_BYTES},
    {'g', "the metadata service", run_metadata, sow_metadata, .form = INPUT_BYTES},
    {'s', "scontrol, squeue and gcloud", run_slurm, sow_slurm, .form = INPUT_BYTES},
    {'j', "the JSON of gcloud and kubectl", run_pod_json, sow_pod_json, .form = INPUT_JSON},
    {'c', "a tool's complaint", run_complaint, sow_complaint, .form = INPUT_TEXT},
    {'S', "a script's source", run_source, sow_source, .form = INPUT_TEXT},
    {'k', "installed packages", run_packages, sow_packages, .form = INPUT_BYTES},
    {0},
};
