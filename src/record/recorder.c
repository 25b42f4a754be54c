#include "record/recording.h"

#include <zstd.h>

/* Two segments are kept, the one being written and the one before, and each begins with the history
 * at its start. So a recording holds at least a segment's worth of snapshots. */
enum { SEGMENT_SNAPSHOTS = 64, SEGMENT_BYTES = 1 << 20 };
/* Snapshots differ little, and a window that holds the last one finds that out. */
enum { WINDOW_LOG = 19 };

struct recorder {
    ZSTD_CCtx *compressor;
    struct buf earlier, current;
    int snapshots; /* In the current segment. */
};

struct recorder *recorder_open(void) {
    struct recorder *recorder = must_alloc(sizeof *recorder);
    recorder->compressor = ZSTD_createCCtx();
    if (!recorder->compressor)
        abort();
    ZSTD_CCtx_setParameter(recorder->compressor, ZSTD_c_compressionLevel, 1);
    ZSTD_CCtx_setParameter(recorder->compressor, ZSTD_c_windowLog, WINDOW_LOG);
    ZSTD_CCtx_setParameter(recorder->compressor, ZSTD_c_checksumFlag, 1);
    return recorder;
}

void recorder_close(struct recorder **pointer) {
    struct recorder *recorder = TAKE(*pointer);
    if (!recorder)
        return;
    ZSTD_freeCCtx(recorder->compressor);
    buf_release(&recorder->earlier);
    buf_release(&recorder->current);
    free(recorder);
}

static void compress(struct recorder *recorder, const struct buf *text, ZSTD_EndDirective mode,
                     struct buf *out) {
    enum { CHUNK = 16 * 1024 };
    ZSTD_inBuffer input = {text->data, text->len, 0};
    size_t left;
    do {
        ZSTD_outBuffer output = {buf_reserve(out, CHUNK), CHUNK, 0};
        left = ZSTD_compressStream2(recorder->compressor, &output, &input, mode);
        buf_commit(out, output.pos);
    } while (!ZSTD_isError(left) && (input.pos < input.size || (mode == ZSTD_e_end && left)));
}

static void put_record(struct buf *text, const char *name, const struct schema *schema,
                       const void *record) {
    buf_printf(text, "{\"%s\":", name);
    schema_write(text, schema, record);
    buf_puts(text, "}\n");
}

static void put_start(struct buf *text, const struct history *history) {
    buf_printf(text, "{\"format\":\"unstall-recording\",\"version\":%d}\n", RECORDING_VERSION);
    put_record(text, "history", &history_schema, history);
}

static void put_end(struct buf *text) {
    buf_puts(text, "{\"end\":true}\n");
}

void recorder_add(struct recorder *recorder, const struct history *before,
                  const struct snapshot *snapshot) {
    SCOPED_BUF struct buf text = {0};
    if (recorder->snapshots >= SEGMENT_SNAPSHOTS || recorder->current.len >= SEGMENT_BYTES) {
        compress(recorder, &text, ZSTD_e_end, &recorder->current);
        buf_release(&recorder->earlier);
        recorder->earlier = recorder->current;
        recorder->current = (struct buf){0};
        recorder->snapshots = 0;
    }
    if (recorder->snapshots++ == 0)
        put_start(&text, before);
    put_record(&text, "snapshot", &snapshot_schema, snapshot);
    compress(recorder, &text, ZSTD_e_continue, &recorder->current);
}

void recorder_export(struct recorder *recorder, struct buf *out) {
    SCOPED_BUF struct buf text = {0};
    compress(recorder, &text, ZSTD_e_end, &recorder->current);
    buf_add(out, recorder->earlier.data, recorder->earlier.len);
    buf_add(out, recorder->current.data, recorder->current.len);
    put_end(&text);
    compress(recorder, &text, ZSTD_e_end, out);
}

void recording_of_one(const struct history *before, const struct snapshot *snapshot,
                      struct buf *out) {
    put_start(out, before);
    put_record(out, "snapshot", &snapshot_schema, snapshot);
    put_end(out);
}
