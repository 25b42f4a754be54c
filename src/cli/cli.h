/* The commands, and what they share. */
#pragma once

#include "job/subject.h"
#include "remote/inquest/inquest.h"

#include <getopt.h>

/* Of every command but `run`. */
enum { EXIT_FINE = 0, EXIT_FINDING = 1, EXIT_UNSURE = 2 };

static inline int exit_status_of(enum state state) {
    return state == STATE_UNKNOWN                          ? EXIT_UNSURE
           : state == STATE_HEALTHY || state == STATE_IDLE ? EXIT_FINE
                                                           : EXIT_FINDING;
}

/* Each takes the whole command line, with optind just past its own name. */
int command_run(int argc, char **argv);
int command_why(int argc, char **argv);
int command_watch(int argc, char **argv);
int command_top(int argc, char **argv);
int command_stacks(int argc, char **argv);
int command_logs(int argc, char **argv);
int command_report(int argc, char **argv);
int command_compare(int argc, char **argv);
int command_check(int argc, char **argv);
int command_launch(int argc, char **argv);
int command_attach(int argc, char **argv);
int command_stop(int argc, char **argv);
int command_explain(int argc, char **argv);

/* Prints "unstall: " and a line to stderr. What came from outside is made safe to show. */
void complain(const char *format, ...) PRINTF_LIKE(1, 2);
/* Writes to stdout. Gives `status`, or EXIT_UNSURE with a message if it could not. */
int print_result(const struct buf *text, int status);
/* The same for a string, and EXIT_FINE. */
int print_text(const char *text);
/* Writes a file that the user has named. A link is followed, and a device or a pipe is written to:
 * neither is replaced. Any other is left to `save_regular`, such as file_replace. */
typedef int file_saver(int dir, const char *path, const void *bytes, size_t size);
int save_result(const char *path, const struct buf *bytes, file_saver *save_regular);

/* getopt_long, which complains itself and then gives '?'. With `in_order` it stops at the first
 * argument that is no option. After the command line's options it gives those of the UNSTALL_*
 * variables. A command calls this before it does anything else, and returns at once on '?'. */
int next_option(int argc, char **argv, const struct option *options, bool in_order);
/* The arguments from argv[optind] on. */
string_list operands_of(struct arena *arena, int argc, char *const *argv);
/* These two complain and give -EINVAL for anything but a number within the bounds. */
int parse_number(const char *option, const char *text, int least, int most, int *ret);
int parse_port(const char *text, int *ret);
/* "90", "90s", "5m", "1h30m". Complains and gives -EINVAL for anything else, or for zero. */
int parse_duration(const char *option, const char *text, double *ret);
/* The same, where zero has a meaning. */
int parse_delay(const char *option, const char *text, double *ret);
/* Adds --env's NAME=VALUE, or NAME with its value here. Complains and gives -EINVAL if it cannot.
 */
int parse_variable(struct arena *arena, const char *given, string_list *environment);

/* The options that name a pod: rows for a command's table, and lines for its help. */
enum { FIRST_POD_OPTION = 0x200 };
// clang-format off
#define POD_OPTION(number, name) {name, required_argument, NULL, FIRST_POD_OPTION + (number)}
#define POD_OPTIONS                                                                                \
    POD_OPTION(0, "hosts"), POD_OPTION(1, "tpu"), POD_OPTION(2, "slurm"), POD_OPTION(3, "kube"),   \
    POD_OPTION(4, "zone"), POD_OPTION(5, "project"), POD_OPTION(6, "namespace"),                   \
    POD_OPTION(7, "container"), POD_OPTION(8, "ssh-config"), POD_OPTION(9, "ssh-key"),             \
    POD_OPTION(10, "ssh-option"), POD_OPTION(11, "fan-out"),                                       \
    {"internal-ip", no_argument, NULL, FIRST_POD_OPTION + 12}
// clang-format on
#define POD_HELP                                                                                   \
    "  --hosts LIST|FILE     these hosts, through ssh: a,b or node[01-16] or a file\n"             \
    "  --tpu NAME            a Cloud TPU's workers, through gcloud\n"                              \
    "  --slurm JOB           a Slurm job's nodes, through srun\n"                                  \
    "  --kube JOB            a Job's, JobSet's or Kubeflow job's pods, by kubectl\n"               \
    "  --zone ZONE           for --tpu (default: gcloud's)\n"                                      \
    "  --project NAME        for --tpu (default: gcloud's)\n"                                      \
    "  --internal-ip         for --tpu: connect to the workers' internal addresses\n"              \
    "  --namespace NAME      for --kube (default: kubectl's)\n"                                    \
    "  --container NAME      for --kube (default: each pod's first)\n"                             \
    "  --ssh-config FILE     as ssh -F\n"                                                          \
    "  --ssh-key FILE        as ssh -i\n"                                                          \
    "  --ssh-option K=V      as ssh -o; may be repeated\n"                                         \
    "  --fan-out N           connections being made at one time (default: 64)\n"
/* Takes what next_option gave, if it is one of those. Complains and gives -EINVAL for a bad value.
 */
int take_pod_option(int option, struct fleet_options *pod);
/* Once all are taken: 1 if they name a pod, and 0 if there are none. Complains and gives -EINVAL if
 * they do not go together. */
int names_a_pod(const struct fleet_options *pod);

/* The names of a command's options, ending in NULL. The command does nothing. */
string_list option_names_of(struct arena *arena, int (*command)(int, char **));
/* The commands that have an option such as "run-dir". */
string_list commands_with_option(struct arena *arena, const char *name);

/* The jobs of the pids from argv[optind] on. Complains and gives an error if there are none. */
int find_subjects(struct arena *arena, int argc, char **argv, double stall_timeout,
                  subject_list *ret);
/* The same, for the one job that is just those processes and their descendants. */
int find_exact_subject(struct arena *arena, int argc, char **argv, subject_list *ret);
/* For a command that follows just one. Complains if there are more. */
bool is_one_job(const char *command, const subject_list *subjects);
/* Opens an inquest into the pod, and the processes from argv[optind] on, and gives the exit status
 * that `use` does. Complains if it cannot. A signal ends it in good order, and then this process.
 */
typedef int inquest_user(struct inquest *inquest, const void *settings);
int with_inquest(int argc, char **argv, struct inquest_options options, inquest_user *use,
                 const void *settings);
/* Says that, and why, unless the round's `error` is an interruption. Gives EXIT_UNSURE. */
int complain_of_inquest(const struct inquest *inquest, int error, const char *problem);
/* Complains if `from` is given beside a pod or process ids. */
bool clashes_with_recording(const char *from, bool pod, bool pids);
/* Plays a recording, or a run directory's latest. Complains if it cannot. */
int load_recording(const char *path, double stall_timeout, struct buf *bytes,
                   struct replay *replay);
/* A line that says which job follows. */
void put_subject_title(struct buf *out, const struct subject *subject);
