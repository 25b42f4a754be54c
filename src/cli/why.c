#include "cli/cli.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "job/run_dir.h"
#include "report/report.h"

#include <poll.h>
#include <stdio.h>
#include <string.h>

static const char help[] =
    "Usage: unstall why [OPTION]... [PID]...\n"
    "\n"
    "Says whether a running job is stuck: which rank, which line, why, and what to\n"
    "do. PID is any process of the job, or its launcher; with none, your jobs on this\n"
    "host are found. It watches for a few seconds, and up to a minute when unsure.\n"
    "\n"
    "  --json                print each job's verdict as one line of JSON\n"
    "  --save FILE           also record what was seen, for --from or a bug report\n"
    "  --from FILE|DIR       judge a recording, or a run directory's last one\n"
    "  --last                the same, for the newest `unstall run`\n"
    "  --stall-timeout TIME  how long a wait may last when nothing proves it hopeless\n"
    "  --catalog FILE        more rows on frameworks, before the built-in ones\n"
    "  -h, --help            show this\n"
    "\n"
    "For a job on many hosts, however it was started; a PID is then HOST:PID:\n"
    "\n" POD_HELP "\n"
    "Exit status: 0 if nothing is wrong, 1 for a finding, 2 if it could not tell.\n";

static const double WATCH_SECONDS = 60;

struct settings {
    bool json, last;
    const char *save, *from;
    double stall_timeout;
};

/* A reading that has not ripened in the time that we had is a doubt, not a finding. */
static struct verdict conclude(struct arena *arena, struct verdict verdict) {
    if (verdict.settled || !verdict.findings.len)
        return verdict;
    struct finding *reading = &verdict.findings.at[0];
    verdict.state = STATE_UNKNOWN;
    verdict.settled = true;
    verdict.summary = arena_printf(arena, "too early to be sure, but so far %s",
                                   reading->summary ? reading->summary : "");
    reading->confidence = CONFIDENCE_LOW;
    return verdict;
}

static int render(struct buf *out, const struct verdict *seen, const struct settings *settings) {
    SCOPED_ARENA struct arena arena = {0};
    struct verdict verdict = conclude(&arena, *seen);
    if (settings->json)
        report_json(out, &verdict, NULL);
    else
        report_text(out, &verdict, report_colour_wanted(isatty(STDOUT_FILENO)));
    return exit_status_of(verdict.state);
}

static int save(const char *path, const struct buf *recording) {
    int error = save_result(path, recording, file_replace);
    if (error)
        complain("cannot save to %s: %s", path, strerror(-error));
    return error;
}

static int judge_recording(const struct settings *settings) {
    SCOPED_ARENA struct arena arena = {0};
    SCOPED_BUF struct buf recording = {0};
    SCOPED_BUF struct buf out = {0};
    SCOPED(replay_release) struct replay replay = {0};
    const char *path = settings->from;
    if (settings->last && run_dir_newest(&arena, &path) < 0) {
        complain("no run is kept in %s; for one with its own --run-dir, use --from", path);
        return EXIT_UNSURE;
    }
    if (load_recording(path, settings->stall_timeout, &recording, &replay) < 0)
        return EXIT_UNSURE;
    int status = render(&out, &replay.analysis.verdict, settings);
    if (!settings->json && run_dir_last_recording(path))
        buf_printf(&out, "  That was %s ago%s. The run's files are in\n  %s\n",
                   text_duration(&arena, clock_wall() - replay.snapshot.time),
                   !replay.snapshot.ended && run_dir_has_ended(path)
                       ? ", and the run has ended since"
                       : "",
                   text_clean_name(&arena, path));
    status = print_result(&out, status);
    return settings->save && save(settings->save, &recording) < 0 ? EXIT_UNSURE : status;
}

/* On a terminal, one line that is redrawn. NULL clears it. */
static void show_reading(const struct verdict *verdict, double watched) {
    if (!isatty(STDERR_FILENO))
        return;
    SCOPED_ARENA struct arena arena = {0};
    const char *reading = !verdict                ? ""
                          : verdict->findings.len ? verdict->findings.at[0].summary
                                                  : "nothing wrong";
    const char *line =
        verdict ? arena_printf(&arena, "watching (%.0f s); so far: %s", watched, reading) : "";
    fprintf(stderr, "\r\033[K%s", text_clean(&arena, line, strlen(line), 75));
}

static bool is_final(const struct verdict *verdict) {
    return verdict->settled && !verdict->pending;
}

static int watch_until_settled(subject_list *subjects, enum request request) {
    double began = clock_steady();
    for (bool first = true;; first = false) {
        const struct verdict *unsettled = NULL;
        double interval = subject_interval(clock_steady() - began);
        FOR_EACH (subject, *subjects) {
            const struct verdict *verdict = &subject->observer.seen.analysis.verdict;
            int error = first || !is_final(verdict) ? subject_look(subject, request) : 0;
            if (error && first) {
                complain("cannot look at process %d's job: %s", subject->job.roots.at[0],
                         strerror(-error));
                return error;
            }
            unsettled = is_final(verdict) || unsettled ? unsettled : verdict;
            if (verdict->pending)
                interval = MIN(interval, subject->observer.seen.analysis.plan.interval);
        }
        double watched = clock_steady() - began;
        if (!unsettled || watched >= WATCH_SECONDS) {
            if (!first)
                show_reading(NULL, 0);
            return 0;
        }
        show_reading(unsettled, watched);
        poll(NULL, 0, (int)(1000 * interval));
    }
}

static int judge_live(int argc, char **argv, const struct settings *settings) {
    SCOPED_ARENA struct arena arena = {0};
    SCOPED(subjects_release) subject_list subjects = {0};
    SCOPED_BUF struct buf out = {0};
    SCOPED_BUF struct buf recording = {0};
    if (find_subjects(&arena, argc, argv, settings->stall_timeout, &subjects) < 0)
        return EXIT_UNSURE;
    if (settings->save && subjects.len > 1) {
        complain("--save records one job, and there are %zu; name a process of the one that you "
                 "mean, such as %d",
                 subjects.len, subjects.at[0].job.roots.at[0]);
        return EXIT_UNSURE;
    }
    if (watch_until_settled(&subjects, settings->save ? REQUEST_ALL : REQUEST_NOW) < 0)
        return EXIT_UNSURE;
    int status = EXIT_FINE;
    FOR_EACH (subject, subjects) {
        if (!settings->json && (subjects.len > 1 || optind == argc))
            put_subject_title(&out, subject);
        int own = render(&out, &subject->observer.seen.analysis.verdict, settings);
        status = status == EXIT_FINDING || own == EXIT_FINE ? status : own;
    }
    status = print_result(&out, status);
    if (!settings->save)
        return status;
    subject_export(subjects.at, &recording);
    return save(settings->save, &recording) < 0 ? EXIT_UNSURE : status;
}

static int judge_pod(struct inquest *inquest, const void *given) {
    const struct settings *settings = given;
    const struct verdict *verdict = &inquest_seen(inquest)->analysis.verdict;
    int error;
    for (double began = clock_steady(); !(error = inquest_round(inquest));) {
        double watched = clock_steady() - began;
        if ((is_final(verdict) && inquest_is_current(inquest)) || watched >= WATCH_SECONDS)
            break;
        show_reading(verdict, watched);
    }
    show_reading(NULL, 0);
    if (error)
        return complain_of_inquest(inquest, error, "contact with every host was lost");
    SCOPED_BUF struct buf out = {0};
    SCOPED_BUF struct buf recording = {0};
    if (!settings->json)
        buf_printf(&out, "%s\n", inquest_title(inquest));
    int status = render(&out, verdict, settings);
    status = print_result(&out, status);
    if (!settings->save)
        return status;
    inquest_export(inquest, &recording);
    return save(settings->save, &recording) < 0 ? EXIT_UNSURE : status;
}

int command_why(int argc, char **argv) {
    static const struct option options[] = {
        {"json", no_argument, NULL, 'j'},
        {"save", required_argument, NULL, 's'},
        {"from", required_argument, NULL, 'f'},
        {"last", no_argument, NULL, 'l'},
        {"stall-timeout", required_argument, NULL, 't'},
        {"help", no_argument, NULL, 'h'},
        POD_OPTIONS,
        {0},
    };
    struct settings settings = {0};
    struct fleet_options pod = {0};
    for (int option; (option = next_option(argc, argv, options, false)) != -1;) {
        if (option == 'h')
            return print_text(help);
        if (option == '?' || take_pod_option(option, &pod) < 0 ||
            (option == 't' &&
             parse_duration("--stall-timeout", optarg, &settings.stall_timeout) < 0))
            return EXIT_UNSURE;
        settings.json |= option == 'j';
        settings.last |= option == 'l';
        settings.save = option == 's' ? optarg : settings.save;
        settings.from = option == 'f' ? optarg : settings.from;
    }
    int on_pod = names_a_pod(&pod);
    if (on_pod < 0)
        return EXIT_UNSURE;
    if ((settings.from != NULL) + settings.last + (on_pod || optind < argc) > 1) {
        complain("give only one of --from, --last and %s", on_pod ? "a pod" : "process ids");
        return EXIT_UNSURE;
    }
    struct inquest_options inquest = {
        .pod = pod, .stall_timeout = settings.stall_timeout, .record = settings.save != NULL};
    if (on_pod)
        return with_inquest(argc, argv, inquest, judge_pod, &settings);
    return settings.from || settings.last ? judge_recording(&settings)
                                          : judge_live(argc, argv, &settings);
}
