/* A target under libFuzzer. With FUZZ_SOW=FOLDER it only writes its seeds there. */
#include "fuzz.h"

#include "base/file.h"
#include "base/hash.h"
#include "json_mutator.h"

#include <inttypes.h>

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const char *input, size_t size);
size_t LLVMFuzzerCustomMutator(char *input, size_t size, size_t room, unsigned chance);
size_t LLVMFuzzerMutate(char *input, size_t size, size_t room);

static const struct parser *sowing;
static const char *seed_folder;

bool seed(const void *bytes, size_t size) {
    SCOPED_ARENA struct arena arena = {0};
    SCOPED_BUF struct buf input = {0};
    buf_putc(&input, sowing->key);
    buf_add(&input, bytes, size);
    const char *path =
        arena_printf(&arena, "%s/%016" PRIx64, seed_folder, hash_bytes(0, input.data, input.len));
    SCOPED_FD int fd = creat(path, 0644);
    REQUIRE(fd >= 0 && fd_write_all(fd, input.data, input.len) == 0);
    return true;
}

int LLVMFuzzerInitialize(int *argc, char ***argv) {
    (void)argc, (void)argv;
    seed_folder = getenv("FUZZ_SOW");
    if (!seed_folder)
        return 0;
    for (sowing = parsers; sowing->name; sowing++)
        sowing->sow();
    exit(EXIT_SUCCESS);
}

int LLVMFuzzerTestOneInput(const char *input, size_t size) {
    fuzz_run(input, size);
    return 0;
}

static size_t mutate_in_shape(const struct parser *parser, char *bytes, size_t size, size_t room,
                              unsigned chance) {
    if (parser->form == INPUT_JSON)
        return json_mutate(bytes, size, room, parser->schema, chance, LLVMFuzzerMutate);
    return parser->mutate ? parser->mutate(bytes, size, room, chance, LLVMFuzzerMutate) : 0;
}

/* A plain change of bytes nearly always breaks such a thing as JSON, so there it is the exception.
 */
size_t LLVMFuzzerCustomMutator(char *input, size_t size, size_t room, unsigned chance) {
    size_t made = size > 1 && chance % 32
                      ? mutate_in_shape(parser_for(*input), input + 1, size - 1, room - 1, chance)
                      : 0;
    return made ? made + 1 : LLVMFuzzerMutate(input, size, room);
}
