/* A job's output: as `run` scans it, as `logs` reads and judges it, and as it is masked. */
#include "fuzz.h"

#include "base/text.h"
#include "launch/console/lines.h"
#include "logs/scanner.h"
#include "model/mask.h"
#include "page/page.h"
#include "record/packing.h"
#include "report/logs.h"

#include <stdio.h>
#include <string.h>
#include <zlib.h>

enum { MOST_FILES = 8, SEED_BYTES = 6000 };

/* Pieces of uneven sizes, as a pipe gives them. */
static size_t next_piece(const char *bytes, size_t left) {
    return MIN(left, (size_t)1 + (uint8_t)*bytes % 32 * 13);
}

static void on_line(void *digester, const struct log_line *line) {
    REQUIRE(line->len <= 4 * (size_t)LOG_LINE_LIMIT && line->text[line->len] == '\0');
    digester_take(digester, line);
}

/* Each slice is a file, whose first line is its name. */
static bool run_job(const char *bytes, size_t size) {
    SCOPED_ARENA struct arena arena = {0};
    SCOPED_BUF struct buf out = {0};
    SCOPED(digester_close) struct digester *digester = digester_open();
    slice_list files = slices_of(&arena, bytes, size, MOST_FILES);
    FOR_EACH (file, files) {
        size_t at = strcspn(file->bytes, "\n");
        const char *name = text_clean(&arena, file->bytes, at, 200);
        SCOPED(lines_close) struct log_lines *lines = lines_open(name, on_line, digester);
        digester_begin(digester, name);
        for (size_t piece = 1; (at += piece) < file->size;) {
            piece = next_piece(file->bytes + at, file->size - at);
            lines_feed(lines, file->bytes + at, piece);
        }
        lines_finish(lines);
        digester_end(digester);
    }
    struct log_verdict verdict =
        inquiry_judge(&arena, digester_finish(digester), &(found_dump_list){0});
    require_round_trip(&verdict_schema, &verdict.verdict);
    FOR_EACH (quote, verdict.quotes)
        require_clean(quote->text);
    report_logs_text(&out, &verdict, true);
    report_logs_json(&out, &verdict);
    return verdict.verdict.state == STATE_FAILED;
}

static void add_end_of(const char *path, size_t most, struct buf *out) {
    SCOPED_BUF struct buf text = {0};
    must_read(path, &text);
    buf_drop(&text, text.len - MIN(text.len, most));
    buf_add(out, buf_text(&text), text.len);
}

static bool seed_captured_job(const char *folder) {
    SCOPED_ARENA struct arena arena = {0};
    SCOPED_BUF struct buf job = {0};
    string_list paths =
        files_like(&arena, arena_printf(&arena, "%s/{,*/*/*/*/,*/*/*/*/*/}*.{log,out}", folder));
    paths.len = MIN(paths.len, 3);
    FOR_EACH (path, paths) {
        buf_printf(&job, "%s%s\n", job.len ? SLICE_BREAK : "", *path);
        add_end_of(*path, SEED_BYTES / paths.len, &job);
    }
    return seed_buf(&job);
}

static bool seed_as_file(const void *text, size_t size) {
    SCOPED_BUF struct buf file = {0};
    buf_puts(&file, "slurm-7.out\n");
    buf_add(&file, text, size);
    return seed_buf(&file);
}

/* Two ranks train, and then one of them prints an entry's first sample. */
static void seed_samples(void) {
    for (size_t i = 0; i < messages_count(); i++) {
        SCOPED_BUF struct buf log = {0};
        const struct message_entry *entry = messages_entry(i);
        buf_printf(&log, "[rank0]: step 7 loss 0.5\n[rank1]: step 7 loss 0.4\n%s[rank1]: %s\n",
                   entry->raised ? "[rank1]: Traceback (most recent call last):\n"
                                   "[rank1]:   File \"/src/train.py\", line 9, in main\n"
                                 : "",
                   entry->samples.len ? entry->samples.at[0] : "");
        if (!seed_as_file(log.data, log.len))
            return;
    }
}

static void sow_job(void) {
    SCOPED_ARENA struct arena arena = {0};
    string_list folders = files_like(&arena, "tests/logs/captured/*");
    FOR_EACH (folder, folders)
        if (!seed_captured_job(*folder))
            return;
    seed_samples();
    literals_of("tests/unit/test_logs_{digest,lines*}.c", seed_as_file);
}

/* One file, perhaps packed or in UTF-16, through to the pages of `unstall report`. */
static bool run_file(const char *bytes, size_t size) {
    SCOPED_FD int fd = file_holding(bytes, size);
    SCOPED_ARENA struct arena arena = {0};
    SCOPED_BUF struct buf out = {0};
    SCOPED(casefile_release) struct casefile casefile = {0};
    const char *path = arena_printf(&arena, "/proc/self/fd/%d", fd);
    if (casefile_open(&(string_list){&path, 1, 1}, &casefile, &out) < 0)
        return false;
    page_html(&out, &casefile, "1");
    page_markdown(&out, &casefile, "1");
    return true;
}

static void add_tar_member(struct buf *tar, const char *name, char type, const char *text) {
    char header[512] = "", content[512] = "";
    snprintf(header, 100, "%s", name);
    snprintf(header + 124, 12, "%o", (unsigned)strlen(text));
    header[156] = type;
    snprintf(header + 257, 6, "ustar");
    snprintf(content, sizeof content, "%s", text);
    buf_add(tar, header, sizeof header);
    buf_add(tar, content, sizeof content);
}

/* Not compressed, so that a change to it is one to the text. */
static void seed_gzip(const struct buf *plain) {
    unsigned char packed[4096];
    z_stream stream = {.next_in = (Bytef *)plain->data,
                       .avail_in = (uInt)plain->len,
                       .next_out = packed,
                       .avail_out = sizeof packed};
    REQUIRE(deflateInit2(&stream, 0, Z_DEFLATED, 15 + 16, 8, Z_DEFAULT_STRATEGY) == Z_OK);
    REQUIRE(deflate(&stream, Z_FINISH) == Z_STREAM_END && deflateEnd(&stream) == Z_OK);
    seed(packed, stream.total_out);
}

static void sow_file(void) {
    static const char log[] = "2025-03-01 12:00:00 [rank0]: step 7 loss 0.5\n"
                              "2025-03-01 12:00:09 [rank1]: RuntimeError: CUDA out of memory.\n";
    SCOPED_BUF struct buf tar = {0};
    SCOPED_BUF struct buf zstd = {0};
    SCOPED_BUF struct buf wide = {0};
    add_tar_member(&tar, "PaxHeader", 'x', "27 path=job/rank-1/out.log\n");
    add_tar_member(&tar, "out.log", '0', log);
    pack(&tar, &zstd);
    buf_puts(&wide, "\xff\xfe");
    for (const char *at = log; *at; at++)
        buf_add(&wide, (char[]){*at, 0}, 2);
    seed_buf(&tar);
    seed_buf(&zstd);
    seed_buf(&wide);
    seed_gzip(&tar);
    seed_text(log);
    seed_files("tests/fuzz/seeds/nccl.pickle");
}

static bool run_scanner(const char *bytes, size_t size) {
    SCOPED_ARENA struct arena arena = {0};
    SCOPED(scanner_release) struct scanner scanner = {0};
    struct scan_output output = {.arena = &arena, .time = 1};
    for (size_t at = 0, piece; at < size; at += piece) {
        piece = next_piece(bytes + at, size - at);
        if (!bytes[at])
            scanner_skip(&scanner);
        scanner_feed(&scanner, bytes + at, piece, &output);
    }
    buf_release(&output.text);
    require_round_trip(&snapshot_schema, &(struct snapshot){.incidents = output.incidents});
    return output.incidents.len > 0;
}

static bool seed_as_line(const void *text, size_t size) {
    SCOPED_BUF struct buf line = {0};
    buf_add(&line, text, size);
    buf_putc(&line, '\n');
    return seed_buf(&line);
}

static void sow_scanner(void) {
    literals_of("tests/unit/test_logs_{scanner,digest}.c", seed_as_line);
}

static bool run_mask(const char *bytes, size_t size) {
    SCOPED_ARENA struct arena arena = {0};
    const char *masked = mask_secrets(&arena, bytes, size, 300);
    require_clean(masked);
    require_clean(mask_path(&arena, arena_strndup(&arena, bytes, size)));
    return text_has(masked, "***");
}

static void sow_mask(void) {
    literals_of("tests/unit/test_model_mask.c", seed);
}

/* As `unstall launch` shows it. */
static bool run_console(const char *bytes, size_t size) {
    SCOPED_BUF struct buf out = {0};
    struct lines lines = {0};
    for (const char *end = bytes + size; lines_take(&lines, &bytes, end, 256);)
        lines_clean(&out, buf_text(&lines.current), lines.current.len, size % 2);
    buf_release(&lines.current);
    REQUIRE(size % 2 || !strchr(buf_text(&out), '\033'));
    return out.len > 0;
}

static void sow_console(void) {
    literals_of("tests/unit/test_launch_console.c", seed);
}

const struct parser parsers[] = {
    {"a job's logs", run_job, sow_job, .key = 'j', .form = INPUT_BYTES},
    {"a file", run_file, sow_file, .key = 'f', .form = INPUT_BYTES},
    {"the scanner", run_scanner, sow_scanner, .key = 's', .form = INPUT_BYTES},
    {"masking", run_mask, sow_mask, .key = 'm', .form = INPUT_BYTES},
    {"the console", run_console, sow_console, .key = 'c', .form = INPUT_BYTES},
    {0},
};
