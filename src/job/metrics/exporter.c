#include "job/metrics/exporter.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/name_lock.h"
#include "base/text.h"
#include "job/clerk.h"
#include "report/report.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

static const double FILE_SPACING = 5; /* While the verdict stays the same. */
/* By then a watcher knows whether it is in a pod, and that of the last attempt has gone. */
static const double SETTLING_SECONDS = 10;

static void warn(struct exporter *exporter, struct outlet *outlet, const char *why) {
    SCOPED_ARENA struct arena arena = {0};
    SCOPED_BUF struct buf lines = {0};
    if (outlet->complained)
        return;
    outlet->complained = true;
    bool port = outlet == &exporter->port;
    const char *target = port ? exporter->options.address : exporter->options.file;
    report_paragraph(&lines, "unstall: ", "  ",
                     arena_printf(&arena,
                                  "cannot %s %s: %s. The job goes on, and is still watched.",
                                  port ? "serve metrics on port" : "write metrics to",
                                  text_clean_name(&arena, target), why));
    if (exporter->voice.style == JOURNAL_JSON)
        fputs(lines.data, stderr);
    else
        exporter->voice.say(exporter->voice.context, lines.data);
}

static int hold_name(uint64_t key) {
    SCOPED_ARENA struct arena arena = {0};
    return name_lock(SOCK_DGRAM, arena_printf(&arena, "unstall-metrics/%" PRIx64, key));
}

/* The tasks of one job all have the same options, and are not to complain of each other. So the
 * holder also takes a name that is made from its command, and takes that one first. */
static bool claim(struct exporter *exporter, struct outlet *outlet, uint64_t key) {
    SCOPED_FD int kinship = hold_name(hash_text(key, exporter->command));
    SCOPED_FD int held = kinship == -EADDRINUSE ? kinship : hold_name(key);
    if (held != -EADDRINUSE) {
        *outlet =
            (struct outlet){.claimed = true, .claim = take_fd(&held), .kinship = take_fd(&kinship)};
        return true;
    }
    if (kinship != -EADDRINUSE ||
        (!exporter->figures.in_pod && clock_steady() > exporter->began + SETTLING_SECONDS))
        warn(exporter, outlet, "another watcher on this host has it");
    return false;
}

static void release(struct outlet *outlet) {
    if (outlet->claimed) {
        close_fd(&outlet->claim);
        close_fd(&outlet->kinship);
    }
}

/* A port that is found taken is never tried again: it may be the job's. */
static void update_port(struct exporter *exporter) {
    const struct metrics_options *options = &exporter->options;
    if (exporter->server) {
        server_update(exporter->server, &exporter->figures);
    } else if (options->address && !exporter->port.claimed &&
               claim(exporter, &exporter->port, hash_text(0, options->address))) {
        int error =
            server_open(&options->berth, options->version, &exporter->figures, &exporter->server);
        if (error)
            warn(exporter, &exporter->port, clerk_error(error));
    }
}

/* Containers may share a network, and yet mean different files by one path. */
static uint64_t key_of_file(const char *path) {
    SCOPED_FREE char *directory = *path == '/' ? NULL : getcwd(NULL, 0);
    struct stat mounts = {0};
    (void)stat("/proc/self/ns/mnt", &mounts);
    return hash_text(hash_text(hash_number(1, mounts.st_ino), directory), path);
}

static void note_file(struct exporter *exporter, int error) {
    if (error)
        warn(exporter, &exporter->file,
             error == -EINVAL ? "it is not a regular file" : clerk_error(error));
}

static void update_file(struct exporter *exporter) {
    const struct metrics_options *options = &exporter->options;
    const struct figures *figures = &exporter->figures;
    if (options->file && !exporter->file.claimed &&
        claim(exporter, &exporter->file, key_of_file(options->file)))
        note_file(exporter, textfile_open(options->file, options->version, &exporter->textfile));
    uint64_t gist = hash_number(hash_number(figures->state + 1, figures->watching),
                                figures->has_cause ? figures->cause + 1 : 0);
    if (!exporter->textfile ||
        (gist == exporter->filed_gist && clock_steady() < exporter->filed + FILE_SPACING))
        return;
    exporter->filed = clock_steady();
    exporter->filed_gist = gist;
    note_file(exporter, textfile_update(exporter->textfile, figures));
}

static bool is_wanted(const struct exporter *exporter) {
    return exporter->options.file || exporter->options.address;
}

void exporter_take_own(struct exporter *exporter, const struct overview *overview, bool in_pod,
                       bool hub) {
    struct figures *figures = &exporter->figures;
    if (!is_wanted(exporter))
        return;
    exporter->began = exporter->began ? exporter->began : clock_steady();
    figures_take_own(figures, overview);
    figures->watching = true;
    figures->in_pod = in_pod;
    figures->hub = hub;
    figures->pod_hosts = hub ? figures->pod_hosts : 0;
    update_port(exporter);
    update_file(exporter);
}

void exporter_take_pod(struct exporter *exporter, const struct overview *overview) {
    if (!exporter->figures.watching)
        return;
    figures_take_pod(&exporter->figures, overview);
    update_port(exporter);
    update_file(exporter);
}

void exporter_finish(struct exporter *exporter, bool ended) {
    server_close(&exporter->server);
    release(&exporter->port);
    exporter->figures.watching = false;
    exporter->figures.ended = ended;
    if (exporter->textfile)
        update_file(exporter);
    note_file(exporter, textfile_close(&exporter->textfile));
    release(&exporter->file);
}
