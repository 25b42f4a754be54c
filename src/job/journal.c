#include "job/journal.h"

#include "base/clock.h"
#include "base/text.h"
#include "job/run_dir.h"
#include "report/report.h"

#include <string.h>
#include <sys/wait.h>

/* While all is well the files are brought up to date this often, for `why --last`. */
static const double REFRESH_SECONDS = 300;

static void check(struct journal *journal, int error) {
    if (!error || journal->complained)
        return;
    SCOPED_ARENA struct arena arena = {0};
    journal->complained = true;
    wrap_say(
        journal->link,
        arena_printf(&arena,
                     "unstall: cannot write to %s: %s. The job goes on, and is still watched.\n",
                     text_clean_name(&arena, journal->directory), strerror(-error)));
}

static void add_event(struct journal *journal, const char *name, const char *members) {
    SCOPED_BUF struct buf line = {0};
    buf_printf(&line, "{\"schema\":%d,\"event\":\"%s\",\"time\":%.3f,%s}\n", REPORT_SCHEMA, name,
               clock_wall(), members);
    if (journal->directory)
        check(journal, run_dir_add_event(journal->directory, &line));
}

void journal_init(struct journal *journal, struct wrap_link *link, const char *directory) {
    *journal = (struct journal){.link = link,
                                .directory = directory,
                                .recording = directory ? run_dir_last_recording(directory) : 0};
    SCOPED_BUF struct buf members = {0};
    buf_printf(&members, "\"pid\":%d,\"watcher\":%d", wrap_job(link), getpid());
    add_event(journal, wrap_predecessors(link) ? "watcher-restarted" : "start", members.data);
}

static bool is_alarm(const struct verdict *verdict) {
    return verdict->state != STATE_HEALTHY && verdict->state != STATE_IDLE;
}

static void show(struct journal *journal, const struct replay *seen) {
    const struct verdict *verdict = &seen->analysis.verdict;
    SCOPED_BUF struct buf text = {0};
    if (is_alarm(verdict) && verdict->findings.len)
        report_text(&text, verdict, report_colour_wanted(wrap_on_terminal(journal->link)));
    else if (journal->alarmed && !is_alarm(verdict) && !seen->snapshot.interrupted)
        buf_puts(&text, verdict->state == STATE_IDLE ? "unstall: the job is idle now, not stuck\n"
                                                     : "unstall: the job is moving again\n");
    journal->alarmed = is_alarm(verdict);
    if (text.len)
        wrap_say(journal->link, text.data);
}

static void save_files(struct journal *journal, struct observer *observer) {
    SCOPED_BUF struct buf recording = {0};
    recorder_export(observer->recorder, &recording);
    check(journal, run_dir_save_recording(journal->directory, journal->recording, &recording));
    check(journal, run_dir_save_output(journal->directory, sampler_output(observer->sampler)));
}

void journal_update(struct journal *journal, struct observer *observer) {
    const struct verdict *verdict = &observer->seen.analysis.verdict;
    bool changed = verdict_identity(verdict) != journal->identity;
    journal->identity = verdict_identity(verdict);
    /* The user first: the directory may be on the very file system that hangs. */
    if (changed)
        show(journal, &observer->seen);
    if (!journal->directory)
        return;
    journal->recording += changed;
    bool stale = !journal->refreshed || clock_steady() > journal->refreshed + REFRESH_SECONDS ||
                 observer->seen.snapshot.ended;
    if (changed || (stale && verdict->settled && !is_alarm(verdict))) {
        save_files(journal, observer);
        journal->refreshed = verdict->settled ? clock_steady() : 0;
    } else if (clock_steady() > journal->refreshed + REFRESH_SECONDS && journal->refreshed) {
        check(journal, run_dir_save_output(journal->directory, sampler_output(observer->sampler)));
        journal->refreshed = clock_steady();
    }
    if (changed) {
        SCOPED_ARENA struct arena arena = {0};
        SCOPED_BUF struct buf line = {0};
        report_json(&line, verdict,
                    arena_printf(&arena, "\"recording\":\"%s\"",
                                 run_dir_recording_name(&arena, journal->recording)));
        check(journal, run_dir_add_event(journal->directory, &line));
    }
}

void journal_finish(struct journal *journal, const struct observer *observer, int status) {
    SCOPED_BUF struct buf members = {0};
    if (status < 0)
        buf_puts(&members, "\"status\":null,\"signal\":null");
    else if (WIFSIGNALED(status))
        buf_printf(&members, "\"status\":null,\"signal\":%d", WTERMSIG(status));
    else
        buf_printf(&members, "\"status\":%d,\"signal\":null", WEXITSTATUS(status));
    add_event(journal, "exit", members.data);
    if (journal->directory) {
        check(journal, run_dir_save_output(journal->directory, sampler_output(observer->sampler)));
        run_dir_mark_ended(journal->directory);
    }
}
