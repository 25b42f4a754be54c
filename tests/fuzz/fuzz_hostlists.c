/* Lists of hosts, and the other small things that a user writes. */
#include "fuzz.h"

#include "base/duration.h"
#include "base/text.h"
#include "hooks/delivery.h"
#include "job/metrics/server.h"
#include "launch/console/label.h"
#include "model/catalog.h"
#include "model/pattern.h"
#include "model/pep440.h"
#include "pod/command.h"
#include "pod/engines/meeting.h"
#include "pod/host_list.h"
#include "pod/mistakes.h"
#include "pod/roster.h"
#include "pod/secret.h"
#include "pod/self.h"
#include "probe/tf_config.h"
#include "world.h"

#include <string.h>

static bool run_hosts(const char *text, size_t size) {
    SCOPED_ARENA struct arena arena = {0};
    host_list hosts = {0};
    const char *problem = NULL;
    (void)size;
    if (host_list_parse(&arena, text, &hosts, &problem) < 0) {
        REQUIRE(problem);
        require_clean(problem);
        return false;
    }
    REQUIRE(hosts.len > 0 && hosts.len <= HOST_LIST_LIMIT);
    string_list names = {0};
    int_list places = {0};
    FOR_EACH (host, hosts) {
        /* These become arguments of ssh. */
        REQUIRE(host_name_valid(host->name) && *host->name != '-');
        REQUIRE(!host->user || *host->user != '-');
        REQUIRE(host->port >= 0 && host->port <= UINT16_MAX);
        *LIST_PUSH(&arena, places) = (int)names.len;
        *LIST_PUSH(&arena, names) = host->name;
    }
    label_text(&arena, &names, &places);
    return true;
}

static void sow_hosts(void) {
    literals_of("tests/unit/test_pod_host_list.c", seed);
}

/* The first slice is the file, and the second a line to hold against its patterns. */
static bool run_catalog(const char *bytes, size_t size) {
    SCOPED_ARENA struct arena arena = {0};
    slice_list slices = slices_of(&arena, bytes, size, 2);
    struct slice line = slices.at[slices.len - 1];
    struct catalog catalog = {0};
    string_list problems = {0};
    struct squeezed squeezed;
    catalog_parse(&arena, (struct catalog_file){"own.txt", slices.at->bytes}, &catalog, &problems);
    catalog_check_tables(&arena, &catalog, &problems);
    squeezed_set(&squeezed, line.bytes, line.size);
    FOR_EACH (entry, catalog.entries) {
        messages_fill(&arena, entry->says, (const char *[MESSAGE_FIELDS]){"1"});
        FOR_EACH (text, entry->patterns) {
            struct pattern pattern;
            struct message_match match;
            if (!pattern_compile(&arena, *text, &pattern) &&
                pattern_fit(&pattern, &squeezed, &match))
                REQUIRE(match.begin <= match.end && match.end <= line.size);
        }
    }
    squeezed_release(&squeezed);
    return !problems.len && (catalog.rows.len || catalog.entries.len);
}

static void sow_catalog(void) {
    enum { PIECE = 600 };
    SCOPED_ARENA struct arena arena = {0};
    string_list paths = files_like(&arena, "data/{catalog,messages}/*.txt");
    FOR_EACH (path, paths) {
        SCOPED_BUF struct buf text = {0};
        must_read(*path, &text);
        for (const char *at = text.data, *end; (end = strstr(at + strnlen(at, PIECE), "\n\n"));
             at = end + strnlen(end, (size_t)4 * PIECE))
            if (!seed(at, (size_t)(end - at)))
                return;
    }
    literals_of("tests/unit/test_model_{catalog,messages}.c", seed);
}

/* A release, a blank, and another or a specifier. */
static bool run_release(const char *text, size_t size) {
    SCOPED_ARENA struct arena arena = {0};
    size_t length = strcspn(text, " ");
    const char *first = arena_strndup(&arena, text, length), *second = text + MIN(length + 1, size);
    int order, reverse;
    pep440_truncate(&arena, first, size % 4);
    if (pep440_compare(first, second, &order) == 0)
        REQUIRE(pep440_compare(second, first, &reverse) == 0 && reverse == -order);
    return pep440_satisfies(first, second) >= 0;
}

static void sow_release(void) {
    SEED_TEXTS("2.8.1.dev3+cpu >=0.4.1,!=0.5.*,<3", "1!2.0rc1 2.0.post2", "v1.15 ~=1.4,===1.15");
}

static bool run_duration(const char *text, size_t size) {
    double seconds;
    (void)size;
    if (duration_parse(text, &seconds) < 0)
        return false;
    /* Some become an int, or a time_t. */
    REQUIRE(seconds >= 0 && seconds < INT32_MAX);
    return true;
}

static void sow_duration(void) {
    SEED_TEXTS("90", "1d1h30min2.5s");
}

static bool run_address(const char *text, size_t size) {
    SCOPED_ARENA struct arena arena = {0};
    SCOPED_WORLD struct world *world = world_open("", 0);
    struct endpoint_text endpoint = endpoint_parse(&arena, text);
    (void)size;
    require_clean(endpoint.host);
    REQUIRE(endpoint.port >= 0 && endpoint.port <= UINT16_MAX);
    berth_parse(text, &(union berth){0});
    hooks_check_url(&arena, text);
    webhook_body(&arena, &(struct hook_settings){.url = text},
                 &(struct hook_news){.text = text, .verdict = &(struct verdict){0}});
    return endpoint.host != NULL;
}

static void sow_address(void) {
    SEED_TEXTS("https://u:p@hooks.slack.com:443/services/a?b#c", "[::1]:9400", "localhost:9400",
               "tcp://10.0.0.1:29500");
}

static bool run_tf_config(const char *text, size_t size) {
    SCOPED_ARENA struct arena arena = {0};
    (void)size;
    return tf_config_parse(&arena, text, &(struct tf_config){0}) == 0;
}

#define TF_CONFIG                                                                                  \
    "{\"cluster\":{\"chief\":[\"a:1\"],\"worker\":[\"b:1\",\"localhost:2\"]},"                     \
    "\"task\":{\"type\":\"worker\",\"index\":1}}"

static void sow_tf_config(void) {
    seed_text(TF_CONFIG);
}

/* These would wait, or write in the user's home. */

WRAPPED(meeting_attend);
struct minutes __wrap_meeting_attend(struct arena *arena, const struct attendee *attendee) {
    (void)arena, (void)attendee;
    return (struct minutes){0};
}

WRAPPED(secret_at_home);
int __wrap_secret_at_home(struct arena *arena, bool make, const char **ret, const char **problem) {
    (void)arena, (void)make, (void)ret, (void)problem;
    return -ENOENT;
}

WRAPPED(self_place);
int __wrap_self_place(const string_list *hosts, bool may_wait) {
    (void)hosts, (void)may_wait;
    return -1;
}

/* A world whose first slice is the job's command, with a word on each line. */
static bool run_launch(const char *bytes, size_t size) {
    SCOPED_ARENA struct arena arena = {0};
    SCOPED_WORLD struct world *world = world_open(bytes, size);
    char *rest = (char *)slices_of(&arena, bytes, size, 1).at->bytes;
    string_list words = {0};
    *LIST_PUSH(&arena, words) = "unstall";
    while (rest)
        *LIST_PUSH(&arena, words) = strsep(&rest, "\n");
    *LIST_PUSH(&arena, words) = NULL;
    char *const *argv = (char *const *)words.at;
    struct roster roster;
    mistake_notice(&arena, argv, 1);
    return roster_find(&arena, &(struct roster_request){.command = argv + 1}, &roster,
                       &(const char *){NULL}) == 0 &&
           roster.hosts.len > 1;
}

static void sow_launch(void) {
    // clang-format off
    SEED_TEXTS(
        "python\ntrain.py" ENTRY("$SLURM_JOB_ID", "7") ENTRY("$SLURM_STEP_ID", "0")
        ENTRY("$SLURM_NTASKS", "4") ENTRY("$SLURM_STEP_NODELIST", "n[1-2]")
        ENTRY("$SLURMD_NODENAME", "n2") ENTRY("$SLURM_SRUN_COMM_PORT", "9"),
        "python\ntrain.py" ENTRY("$SLURM_JOB_ID", "7") ENTRY("$SLURM_NTASKS", "4")
        ENTRY("$SLURM_JOB_NUM_NODES", "2") ENTRY("$ENVIRONMENT", "BATCH")
        ENTRY("train.py", "import torch.distributed\n"),
        "bash\n-c\ntorchrun --nnodes=2 --master_addr ${A} 'train.py' & wait" ENTRY("$A", "a:1"),
        "accelerate\nlaunch\n--config_file\nc.yaml\ntrain.py"
        ENTRY("c.yaml", "num_machines: 2\nmain_process_ip: 'a'\nrdzv: null\n"),
        "a.out" ENTRY("$OMPI_COMM_WORLD_SIZE", "4") ENTRY("$OMPI_COMM_WORLD_LOCAL_SIZE", "2")
        ENTRY("$OMPI_MCA_orte_hnp_uri", "1.0;tcp://10.0.0.1,10.0.1.1:9")
        ENTRY("$PMIX_NAMESPACE", "prterun-a-7@1"),
        "a.out" ENTRY("$PMI_SIZE", "4") ENTRY("$MPI_LOCALNRANKS", "2")
        ENTRY("*/cmdline", "hydra_pmi_proxy"),
        "python" ENTRY("$TPU_WORKER_HOSTNAMES", "a,b:1,c:0:10.0.0.3") ENTRY("$TPU_WORKER_ID", "1")
        ENTRY("$MEGASCALE_NUM_SLICES", "2") ENTRY("$MEGASCALE_COORDINATOR_ADDRESS", "a"),
        "python" ENTRY("$GCE_METADATA_IP", "127.0.0.1")
        ENTRY("stream", "HTTP/1.0 200 OK\r\n\r\na:0:10.0.0.1,b:1:10.0.0.2")
        ENTRY("stream", "HTTP/1.0 200 OK\r\n\r\n1")
        ENTRY("stream", "HTTP/1.0 200 OK\r\n\r\nMEGASCALE_NUM_SLICES: '2'\n"),
        "python" ENTRY("$TF_CONFIG", TF_CONFIG) ENTRY("$JOB_COMPLETION_INDEX", "1"),
        "python" ENTRY("$UNSTALL_HOSTS", "@hosts") ENTRY("hosts", "a slots=8\nb:22 # c\n")
        ENTRY("$UNSTALL_TOKEN", "0123456789abcdef0123456789abcdef"),
        "docker\nrun\n--rm\n-e\nA=1\nimage\npython\ntrain.py",
        "mpirun\n-np\n4\n-H\na,b\npython\ntrain.py",
        "sbatch\n--nodes=2\njob.sh",
        "srun\n-N\n2\nssh\n-p\n22\na\npython train.py");
    // clang-format on
}

const struct parser parsers[] = {
    {"a list of hosts", run_hosts, sow_hosts, .key = 'h', .form = INPUT_TEXT},
    {"a catalog file", run_catalog, sow_catalog, .key = 'c', .form = INPUT_BYTES},
    {"a release", run_release, sow_release, .key = 'r', .form = INPUT_TEXT},
    {"a duration", run_duration, sow_duration, .key = 'd', .form = INPUT_TEXT},
    {"an address or a URL", run_address, sow_address, .key = 'a', .form = INPUT_TEXT},
    {"TF_CONFIG", run_tf_config, sow_tf_config, .key = 't', .form = INPUT_JSON},
    {"a launcher's command and variables", run_launch, sow_launch, .key = 'l', .form = INPUT_BYTES},
    {0},
};
