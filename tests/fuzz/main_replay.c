/* A target without libFuzzer, for the ordinary tests. Each parser must understand one of its seeds,
 * or fuzzing would stop at its first check. Then the files that are named are run. */
#include "fuzz.h"

#include <stdio.h>

static const struct parser *sowing;
static bool understood;

bool seed(const void *bytes, size_t size) {
    SCOPED_BUF struct buf input = {0};
    buf_putc(&input, sowing->key);
    buf_add(&input, bytes, size);
    understood = understood || fuzz_run(input.data, input.len);
    return !understood;
}

int main(int argc, char **argv) {
    int status = EXIT_SUCCESS;
    for (sowing = parsers; sowing->name; sowing++) {
        REQUIRE(parser_for(sowing->key) == sowing);
        understood = false;
        sowing->sow();
        if (!understood) {
            fprintf(stderr, "%s: no seed was understood\n", sowing->name);
            status = EXIT_FAILURE;
        }
    }
    for (int i = 1; i < argc; i++) {
        SCOPED_BUF struct buf input = {0};
        fprintf(stderr, "%s\n", argv[i]);
        must_read(argv[i], &input);
        fuzz_run(input.data, input.len);
    }
    return status;
}
