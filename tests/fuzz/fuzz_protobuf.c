/* Protocol Buffers, and the TPU runtime's gRPC replies that carry them. */
#include "fuzz.h"

#include "base/clock.h"
#include "probe/runtimes/dial.h"
#include "probe/runtimes/protobuf.h"
#include "probe/runtimes/tpu_metrics.h"

#include <arpa/inet.h>

static struct slice served;
static int server = -1;

WRAPPED(dial);
int __wrap_dial(int pid, const char *address, int port, double deadline) {
    (void)pid, (void)address, (void)port, (void)deadline;
    return socket_holding(served.bytes, served.size, &server);
}

static bool walk(struct proto_message message, int depth) {
    const uint8_t *end = message.at + message.left;
    struct proto_field field;
    int result;
    while ((result = proto_next(&message, &field)) > 0) {
        REQUIRE(message.at + message.left == end);
        if (field.type == PROTO_BYTES && depth < 8) {
            REQUIRE(field.bytes.at + field.bytes.left == message.at);
            walk(field.bytes, depth + 1);
        }
    }
    return result == 0;
}

static bool run_message(const char *bytes, size_t size) {
    struct proto_message message = {(const uint8_t *)bytes, size};
    struct proto_field field;
    proto_find(message, (const unsigned[]){1, 3, 1, 2, 3, 0}, &field);
    return walk(message, 0);
}

/* Device 0 with an integer, and device 1 with a double. */
static const char response[] = "\x0a\x23"
                               "\x1a\x0c\x0a\x04\x12\x02\x18\x00\x1a\x04\x10\x80\x80\x01"
                               "\x1a\x11\x0a\x04\x12\x02\x18\x01\x1a\x09\x09\0\0\0\0\0\0\x49\x40"
                               "\x08\x01";

static void sow_message(void) {
    seed(response, sizeof response - 1);
}

static bool run_stream(const char *bytes, size_t size) {
    SCOPED_ARENA struct arena arena = {0};
    tpu_reading_list readings = {0};
    served = (struct slice){bytes, size};
    int error = tpu_metrics_read(&arena, 0, 0, clock_steady() + 3600, &readings);
    close_fd(&server);
    FOR_EACH (reading, readings)
        REQUIRE(reading == readings.at || reading[-1].device < reading->device);
    return !error;
}

static void put_frame(struct buf *out, int type, int flags, uint32_t stream, const char *bytes,
                      size_t size) {
    buf_add(out, (uint32_t[]){htonl((uint32_t)size << 8 | (uint32_t)type)}, 4);
    buf_putc(out, (char)flags);
    buf_add(out, (uint32_t[]){htonl(stream)}, 4);
    buf_add(out, bytes, size);
}

/* What a sound server sends, whose replies are the slices. */
static void frame_replies(const char *bytes, size_t size, struct buf *out) {
    enum { DATA = 0, HEADERS = 1, SETTINGS = 4, END_STREAM = 1, END_HEADERS = 4 };
    static const char status_200[] = "\x88", succeeded[] = "\0\13grpc-status\1"
                                                           "0";
    SCOPED_ARENA struct arena arena = {0};
    slice_list replies = slices_of(&arena, bytes, size, 3);
    put_frame(out, SETTINGS, 0, 0, "", 0);
    FOR_EACH (reply, replies) {
        uint32_t stream = 1 + 2 * (uint32_t)(reply - replies.at);
        char prefix[] = {0, 0, 0, (char)(reply->size >> 8), (char)reply->size};
        put_frame(out, HEADERS, END_HEADERS, stream, status_200, sizeof status_200 - 1);
        put_frame(out, DATA, 0, stream, prefix, sizeof prefix);
        put_frame(out, DATA, 0, stream, reply->bytes, reply->size);
        put_frame(out, HEADERS, END_HEADERS | END_STREAM, stream, succeeded, sizeof succeeded - 1);
    }
}

static bool run_replies(const char *bytes, size_t size) {
    SCOPED_BUF struct buf stream = {0};
    frame_replies(bytes, size, &stream);
    return run_stream(stream.data, stream.len);
}

static void three_replies(struct buf *out) {
    for (int i = 0; i < 3; i++) {
        buf_puts(out, i ? SLICE_BREAK : "");
        buf_add(out, response, sizeof response - 1);
    }
}

static void sow_replies(void) {
    SCOPED_BUF struct buf replies = {0};
    three_replies(&replies);
    seed_buf(&replies);
}

static void sow_stream(void) {
    SCOPED_BUF struct buf replies = {0};
    SCOPED_BUF struct buf stream = {0};
    three_replies(&replies);
    frame_replies(replies.data, replies.len, &stream);
    seed_buf(&stream);
}

const struct parser parsers[] = {
    {"a message", run_message, sow_message, .key = 'm', .form = INPUT_BYTES},
    {"replies with metrics", run_replies, sow_replies, .key = 'r', .form = INPUT_BYTES},
    {"a stream of HTTP/2", run_stream, sow_stream, .key = 's', .form = INPUT_BYTES},
    {0},
};
