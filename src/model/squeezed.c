#include "model/pattern.h"

#include <pthread.h>
#include <string.h>

static size_t squeeze_bytes(char *to, const char *from, size_t size) {
    size_t len = 0;
    for (size_t at = 0; at < size; at++) {
        char byte = from[at];
        to[len] = byte;
        len += !pattern_is_space(byte);
    }
    return len;
}

#ifdef __x86_64__
#include <cpuid.h>
#include <tmmintrin.h>

/* For each choice among eight bytes: the shuffle that gathers them, and how many they are. */
static uint8_t gather[256][8], gathered[256];

static void fill_tables(void) {
    for (unsigned choice = 0; choice < 256; choice++)
        for (uint8_t byte = 0; byte < 8; byte++)
            if (choice >> byte & 1)
                gather[choice][gathered[choice]++] = byte;
}

__attribute__((target("ssse3"))) static inline size_t keep_eight(char *to, __m128i bytes,
                                                                 unsigned choice) {
    _mm_storel_epi64((void *)to, _mm_shuffle_epi8(bytes, _mm_loadl_epi64((void *)gather[choice])));
    return gathered[choice];
}

/* `size` is 16 or more. The last block overlaps the one before, and leaves out what that had. */
__attribute__((target("ssse3"))) static size_t squeeze_blocks(char *to, const char *from,
                                                              size_t size) {
    size_t len = 0;
    for (size_t next = 0; next < size; next += 16) {
        size_t at = MIN(next, size - 16);
        __m128i bytes = _mm_loadu_si128((const void *)(from + at));
        __m128i visible = _mm_cmpeq_epi8(_mm_max_epu8(bytes, _mm_set1_epi8(' ' + 1)), bytes);
        unsigned choice = (unsigned)_mm_movemask_epi8(visible) & ~0U << (next - at);
        len += keep_eight(to + len, bytes, choice & 0xff);
        len += keep_eight(to + len, _mm_srli_si128(bytes, 8), choice >> 8);
    }
    return len;
}

static bool has_ssse3;

/* __builtin_cpu_supports would ask at the start of every command, which is slow in a guest. */
static void prepare(void) {
    unsigned unused, features = 0;
    has_ssse3 = __get_cpuid(1, &unused, &unused, &features, &unused) && features & bit_SSSE3;
    fill_tables();
}

static size_t squeeze(char *to, const char *from, size_t size) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (size < 16)
        return squeeze_bytes(to, from, size);
    pthread_once(&once, prepare);
    return has_ssse3 ? squeeze_blocks(to, from, size) : squeeze_bytes(to, from, size);
}
#else
#define squeeze squeeze_bytes
#endif

void squeezed_set(struct squeezed *squeezed, const char *line, size_t size) {
    enum { MARGIN = 16 };
    bool fits = size + MARGIN <= sizeof squeezed->short_text;
    squeezed->line = (struct span){line, size};
    squeezed->text = fits ? squeezed->short_text : must_realloc(NULL, size + MARGIN);
    squeezed->len = squeeze(squeezed->text, line, size);
    memset(squeezed->text + squeezed->len, 0, MARGIN);
    squeezed->places = squeezed->short_places;
    squeezed->placed = false;
}

void squeezed_place(struct squeezed *squeezed) {
    if (squeezed->placed)
        return;
    if (squeezed->len >= COUNT_OF(squeezed->short_places))
        squeezed->places = must_realloc(NULL, (squeezed->len + 1) * sizeof *squeezed->places);
    uint32_t *place = squeezed->places;
    struct span line = squeezed->line;
    for (size_t at = 0; at < line.len; at++) {
        *place = (uint32_t)at;
        place += !pattern_is_space(line.at[at]);
    }
    *place = (uint32_t)line.len;
    squeezed->placed = true;
}

void squeezed_release(struct squeezed *squeezed) {
    if (squeezed->text != squeezed->short_text)
        free(squeezed->text);
    if (squeezed->places != squeezed->short_places)
        free(squeezed->places);
}
