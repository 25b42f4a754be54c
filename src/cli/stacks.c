#include "cli/cli.h"

#include "report/report.h"

#include <string.h>
#include <sys/mman.h>

static const char help[] =
    "Usage: unstall stacks [OPTION]... [PID]...\n"
    "\n"
    "Shows where every rank is, innermost frame first. Ranks with equal stacks are\n"
    "merged, and the odd one comes first; > marks your own code. PID is any process\n"
    "of the job, or its launcher; with none, your jobs on this host are found.\n"
    "\n"
    "  --native              add C and C++ frames; this may pause a running thread\n"
    "  --all                 fold no library frames, and hide no threads\n"
    "  --json                print each job as one line of JSON, with nothing folded\n"
    "  --from FILE|DIR       show a recording's last snapshot\n"
    "  --catalog FILE        more rows on frameworks, before the built-in ones\n"
    "  -h, --help            show this\n"
    "\n"
    "For a job on many hosts, where a PID is written HOST:PID:\n"
    "\n" POD_HELP "\n"
    "Exit status: 0, or 2 if there was nothing to show.\n";

static void render(struct buf *out, const struct replay *seen, struct stacks_style style) {
    report_stacks(out, &seen->analysis.history, &seen->snapshot, &seen->analysis.verdict.notes,
                  style);
}

struct page {
    struct stacks_style style;
    struct buf *out;
    bool titled;
};

static int put_inquest(struct inquest *inquest, const void *given) {
    const struct page *page = given;
    const struct replay *seen = inquest_seen(inquest);
    int error = inquest_round(inquest);
    if (error || !seen->snapshot.processes.len)
        return complain_of_inquest(inquest, error, "no host has given its stacks");
    if (page->titled)
        buf_printf(page->out, "%s\n", inquest_title(inquest));
    render(page->out, seen, page->style);
    return EXIT_FINE;
}

static int put_pod(int argc, char **argv, struct inquest_options options, struct page page) {
    options.purpose = page.style.native ? PURPOSE_NATIVE_STACKS : PURPOSE_STACKS;
    return with_inquest(argc, argv, options, put_inquest, &page);
}

static int show_pod(int argc, char **argv, struct inquest_options options,
                    struct stacks_style style) {
    SCOPED_BUF struct buf out = {0};
    return print_result(&out,
                        put_pod(argc, argv, options, (struct page){style, &out, !style.json}));
}

/* Where each task has an agent, their views are merged as those of a pod's hosts are. */
static int put_tasks(struct arena *arena, const subject_list *tasks, struct page page) {
    struct inquest_options here = {.pod.hosts = "localhost"};
    FOR_EACH (task, *tasks)
        *LIST_PUSH(arena, here.named) = arena_printf(arena, "localhost:%d", task->watcher);
    return put_pod(0, NULL, here, page);
}

static int put_subject(struct arena *arena, struct subject *subject, struct page page) {
    subject_list tasks = subject_parts(arena, subject);
    const struct replay *seen = &subject->observer.seen;
    subject->stacks_only = true;
    int error = tasks.len > 1 ? 0 : subject_look_at_stacks(subject, page.style.native);
    if (error || seen->snapshot.ended) {
        complain("cannot look at process %d's job: %s", subject->job.roots.at[0],
                 error ? strerror(-error) : "it has ended");
        return EXIT_UNSURE;
    }
    if (page.titled)
        put_subject_title(page.out, subject);
    if (tasks.len > 1)
        return put_tasks(arena, &tasks, (struct page){page.style, page.out, false});
    render(page.out, seen, page.style);
    return EXIT_FINE;
}

/* Even one rank takes this much heap, and its page faults cost less all at once (Linux 5.14). */
static void prepare_heap(void) {
    enum { BYTES = 320 * 1024, POPULATE_WRITE = 23 };
    SCOPED_FREE void *heap = aligned_alloc((size_t)getpagesize(), BYTES);
    if (heap)
        (void)madvise(heap, BYTES, POPULATE_WRITE);
}

static int show_live(int argc, char **argv, struct stacks_style style) {
    prepare_heap();
    SCOPED_ARENA struct arena arena = {0};
    SCOPED(subjects_release) subject_list subjects = {0};
    SCOPED_BUF struct buf out = {0};
    if (find_subjects(&arena, argc, argv, 0, &subjects) < 0)
        return EXIT_UNSURE;
    struct page page = {style, &out, !style.json && (subjects.len > 1 || optind == argc)};
    FOR_EACH (subject, subjects)
        if (put_subject(&arena, subject, page) != EXIT_FINE)
            return print_result(&out, EXIT_UNSURE);
    return print_result(&out, EXIT_FINE);
}

static int show_recording(const char *path, struct stacks_style style) {
    SCOPED_BUF struct buf recording = {0};
    SCOPED_BUF struct buf out = {0};
    SCOPED(replay_release) struct replay replay = {0};
    if (load_recording(path, 0, &recording, &replay) < 0)
        return EXIT_UNSURE;
    if (replay.snapshot.ended) {
        complain("the job had ended when %s was recorded, so it holds no stacks", path);
        return EXIT_UNSURE;
    }
    render(&out, &replay, style);
    if (!out.len) {
        complain("%s holds no stacks", path);
        return EXIT_UNSURE;
    }
    return print_result(&out, EXIT_FINE);
}

int command_stacks(int argc, char **argv) {
    static const struct option options[] = {
        {"native", no_argument, NULL, 'n'},
        {"all", no_argument, NULL, 'a'},
        {"json", no_argument, NULL, 'j'},
        {"from", required_argument, NULL, 'f'},
        {"help", no_argument, NULL, 'h'},
        POD_OPTIONS,
        {0},
    };
    struct stacks_style style = {0};
    struct inquest_options inquest = {0};
    const char *from = NULL;
    for (int option; (option = next_option(argc, argv, options, false)) != -1;) {
        if (option == 'h')
            return print_text(help);
        if (option == '?' || take_pod_option(option, &inquest.pod) < 0)
            return EXIT_UNSURE;
        style.native |= option == 'n';
        style.all |= option == 'a';
        style.json |= option == 'j';
        from = option == 'f' ? optarg : from;
    }
    int on_pod = names_a_pod(&inquest.pod);
    if (on_pod < 0 || clashes_with_recording(from, on_pod, optind < argc))
        return EXIT_UNSURE;
    if (on_pod)
        return show_pod(argc, argv, inquest, style);
    return from ? show_recording(from, style) : show_live(argc, argv, style);
}
