/* What a host's errand and the machine that has sent it say to each other. */
#include "base/text.h"
#include "launch/message.h"
#include "remote/fleet.h"
#include "remote/frames.h"
#include "wire/parsers.h"

#include <string.h>

static void receive_as_errand(const char *bytes, size_t size) {
    SCOPED_BUF struct buf message = {0};
    SCOPED_FD int real = dup(STDIN_FILENO);
    SCOPED_FD int input = file_holding(bytes, size);
    REQUIRE(dup2(input, STDIN_FILENO) == STDIN_FILENO);
    while (errand_receive(&message) == 0)
        REQUIRE(message.len < size);
    dup2(real, STDIN_FILENO);
}

bool run_errand(const char *bytes, size_t size) {
    bool message = false;
    receive_as_errand(bytes, size);
    for (const char *end = bytes + size;;) {
        struct frame frame = frame_read(bytes, (size_t)(end - bytes));
        if (frame.kind == FRAME_INCOMPLETE || frame.kind == FRAME_DAMAGED)
            return message;
        REQUIRE(frame.length > 0 && frame.length <= (size_t)(end - bytes));
        REQUIRE(!frame.size || frame.bytes + frame.size <= bytes + frame.length);
        message |= frame.kind == FRAME_MESSAGE;
        bytes += frame.length;
    }
}

void sow_errand(void) {
    SEED_LITERAL("\2\0\0\0ab\0\0\0\0");
    seed_text("Welcome\n" FRAME_MARK "send packed\n" FRAME_MARK "ready\n" FRAME_MARK
              "message 2\nab\n");
}

bool run_launch(const char *bytes, size_t size) {
    SCOPED_ARENA struct arena arena = {0};
    SCOPED_BUF struct buf again = {0};
    struct message message;
    if (message_read(&arena, bytes, size, &message) < 0)
        return false;
    REQUIRE(message.payload + message.size == bytes + size);
    /* It names a folder. */
    REQUIRE(!job_name_valid(message.state.job) || !text_has(message.state.job, "/"));
    message_write(&again, &message);
    REQUIRE(message_read(&arena, again.data, again.len, &message) == 0);
    return true;
}

void sow_launch(void) {
    SCOPED_BUF struct buf bytes = {0};
    message_write(&bytes, &(struct message){TOPIC_STATE, .state = {1, "ab12", "a", .ended = 1.5},
                                            .offset = 9, .payload = "text", .size = 4});
    seed_buf(&bytes);
}
