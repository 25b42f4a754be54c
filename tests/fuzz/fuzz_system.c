/* What the kernel, devices and other programs say. */
#include "system/parsers.h"

const struct parser parsers[] = {
    {"a process in /proc", run_process, sow_process, .key = 'p', .form = INPUT_BYTES},
    {"a thread in /proc", run_thread, sow_thread, .key = 't', .form = INPUT_BYTES},
    {"descriptors and locks", run_files, sow_files, .key = 'f', .form = INPUT_BYTES},
    {"maps", run_maps, sow_maps, .key = 'm', .form = INPUT_TEXT},
    {"sock_diag", run_sockets, sow_sockets, .key = 'd', .form = INPUT_BYTES},
    {"/proc/net", run_network, sow_network, .key = 'n', .form = INPUT_BYTES},
    {"sysfs, kmsg and libtpu's log", run_sysfs, sow_sysfs, .key = 'y', .form = INPUT_BYTES},
    {"nvidia-smi", run_smi, sow_smi, .key = 'v', .form = INPUT_BYTES},
    {"a RAS report as text", run_ras_report, sow_ras_report, .key = 'r', .form = INPUT_TEXT},
    {"a RAS report as JSON", run_ras_report, sow_ras_json, .key = 'R', .form = INPUT_JSON},
    {"a RAS port", run_ras_query, sow_ras_query, .key = 'q', .form = INPUT_BYTES},
    {"the metadata service", run_metadata, sow_metadata, .key = 'g', .form = INPUT_BYTES},
    {"scontrol, squeue and gcloud", run_slurm, sow_slurm, .key = 's', .form = INPUT_BYTES},
    {"the JSON of gcloud and kubectl", run_pod_json, sow_pod_json, .key = 'j', .form = INPUT_JSON},
    {"a tool's complaint", run_complaint, sow_complaint, .key = 'c', .form = INPUT_TEXT},
    {"a script's source", run_source, sow_source, .key = 'S', .form = INPUT_TEXT},
    {"installed packages", run_packages, sow_packages, .key = 'k', .form = INPUT_BYTES},
    {0},
};
