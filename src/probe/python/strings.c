/* Text: str, bytes and paths, and the hash under which the target files a string. */
#include "probe/python/reader.h"

#include "base/buf.h"
#include "base/hash.h"
#include "base/text.h"

#include <stdio.h>

enum { STATE_INTERNED = 3, MAX_PATH_PARTS = 128 };

/* Gives the count of bytes. A lone surrogate from os.fsdecode becomes the byte it stands for. */
static size_t encode(uint32_t point, char ret[static 4]) {
    if (point < 0x80 || (point >= 0xdc80 && point <= 0xdcff)) {
        ret[0] = (char)point;
        return 1;
    }
    if (point > 0x10ffff)
        point = 0xfffd;
    size_t count = point < 0x800 ? 2 : point < 0x10000 ? 3 : 4;
    for (size_t i = count - 1; i > 0; i--, point >>= 6)
        ret[i] = (char)(0x80 | (point & 0x3f));
    ret[0] = (char)(0xff00U >> count | point);
    return count;
}

static void transcode(const uint8_t *units, size_t length, size_t width, char *ret_text,
                      size_t size) {
    size_t used = 0;
    for (size_t i = 0; i < length; i++) {
        uint32_t point = 0;
        char bytes[4];
        memcpy(&point, units + i * width, width);
        size_t count = encode(point, bytes);
        if (used + count >= size)
            break;
        memcpy(ret_text + used, bytes, count);
        used += count;
    }
    ret_text[used] = '\0';
}

bool py_read_str(struct py_reader *reader, uint64_t object, char *ret_text, size_t size) {
    const struct py_layout *layout = &reader->layout;
    if (!py_is(reader, object, PY_STR))
        return false;
    uint32_t state =
        remote_u32(&reader->remote, object + layout->str_state) >> layout->str_kind_bit;
    size_t width = state & 7;
    bool compact = state & 8, ascii = state & 16;
    uint64_t length = py_length(reader, object);
    length = MIN(length, size - 1);
    uint64_t data = !compact ? py_word(reader, object + layout->str_data)
                             : object + (ascii ? layout->str_ascii_data : layout->str_data);
    if (ascii) {
        ret_text[length] = '\0';
        return width == 1 && remote_read(&reader->remote, data, ret_text, length);
    }
    uint8_t units[MAX_TEXT * 4];
    if ((width != 1 && width != 2 && width != 4) ||
        !remote_read(&reader->remote, data, units, length * width))
        return false;
    transcode(units, length, width, ret_text, size);
    return true;
}

const char *py_keep_name(struct py_reader *reader, uint64_t object) {
    char name[MAX_NAME];
    return py_read_str(reader, object, name, sizeof name) ? memo_strdup(&reader->memo, name) : NULL;
}

/* Only interned keys are remembered. Those are names from the source, which outlive their
 * dictionaries, whereas a computed key is soon replaced by another at the same address. */
const char *py_key_name(struct py_reader *reader, uint64_t holder, uint64_t key) {
    uint64_t fingerprint = hash_number(hash_number(0, holder), key);
    char *kept = memo_get(&reader->memo, MEMO_KEY, fingerprint);
    if (kept)
        return kept;
    char name[MAX_NAME];
    if (!py_read_str(reader, key, name, sizeof name))
        return NULL;
    if (!(remote_u8(&reader->remote, key + reader->layout.str_state) & STATE_INTERNED))
        return arena_strdup(&reader->round, name);
    memo_put(&reader->memo, MEMO_KEY, fingerprint, kept = memo_strdup(&reader->memo, name));
    return kept;
}

uint8_t *py_copy_bytes(struct py_reader *reader, uint64_t object, size_t limit, size_t *ret_size) {
    uint64_t size = py_length(reader, object);
    if (!py_is(reader, object, PY_BYTES) || size > limit)
        return NULL;
    SCOPED_FREE uint8_t *bytes = must_alloc(size);
    if (!remote_read(&reader->remote, object + reader->layout.bytes_data, bytes, size))
        return NULL;
    *ret_size = size;
    return TAKE(bytes);
}

static uint64_t rotate(uint64_t value, int bits) {
    return value << bits | value >> (64 - bits);
}

static void sip_rounds(uint64_t v[4], int count) {
    while (count--) {
        v[0] += v[1];
        v[2] += v[3];
        v[1] = rotate(v[1], 13) ^ v[0];
        v[3] = rotate(v[3], 16) ^ v[2];
        v[0] = rotate(v[0], 32) + v[3];
        v[2] += v[1];
        v[1] = rotate(v[1], 17) ^ v[2];
        v[3] = rotate(v[3], 21) ^ v[0];
        v[2] = rotate(v[2], 32);
    }
}

/* SipHash-2-4 until 3.10, then SipHash-1-3. */
static uint64_t sip_hash(int minor, const uint64_t key[2], const char *text, size_t size) {
    uint64_t v[4] = {key[0] ^ 0x736f6d6570736575, key[1] ^ 0x646f72616e646f6d,
                     key[0] ^ 0x6c7967656e657261, key[1] ^ 0x7465646279746573};
    int rounds = minor <= 10 ? 2 : 1;
    for (size_t at = 0; at <= size; at += WORD) {
        uint64_t word = size - at < WORD ? (uint64_t)size << 56 : 0;
        memcpy(&word, text + at, MIN(size - at, WORD));
        v[3] ^= word;
        sip_rounds(v, rounds);
        v[0] ^= word;
    }
    v[2] ^= 0xff;
    sip_rounds(v, rounds + 2);
    return v[0] ^ v[1] ^ v[2] ^ v[3];
}

/* Other strings are hashed in the target's own encoding, and the empty one is special. */
static bool hash_ascii(struct py_reader *reader, const char *text, uint64_t *ret) {
    size_t size = 0;
    for (; text[size]; size++)
        if ((uint8_t)text[size] >= 0x80)
            return false;
    uint64_t key[2];
    if (!size || !remote_read(&reader->remote, reader->hash_secret, key, sizeof key))
        return false;
    *ret = sip_hash(reader->layout.minor, key, text, size);
    return true;
}

bool py_hash_text(struct py_reader *reader, const char *text, uint64_t sample, uint64_t *ret) {
    /* The function is a build option. A failure proves little, as the sample may be torn. */
    char name[MAX_NAME];
    uint64_t hash;
    if (!reader->hashing_proven)
        reader->hashing_proven = py_read_str(reader, sample, name, sizeof name) &&
                                 hash_ascii(reader, name, &hash) &&
                                 hash == py_word(reader, sample + reader->layout.str_hash);
    return reader->hashing_proven && hash_ascii(reader, text, ret);
}

/* A path has its text only once something has asked for it. Until 3.11 its parts begin with the
 * root; later they are the arguments that it was joined from. */
static bool read_path(struct py_reader *reader, uint64_t path, char *ret_text, size_t size) {
    if (py_read_str(reader, py_member(reader, path, "_str"), ret_text, size))
        return true;
    struct py_value parts;
    if (py_follow(reader, path, reader->layout.minor <= 11 ? "_parts" : "_raw_paths", &parts) < 0 ||
        parts.kind != PY_SEQUENCE || parts.integer > MAX_PATH_PARTS)
        return false;
    SCOPED_BUF struct buf joined = {0};
    for (int64_t i = 0; i < parts.integer; i++) {
        if (!py_read_str(reader, py_sequence_item(reader, &parts, (uint64_t)i), ret_text, size))
            return false;
        if (ret_text[0] == '/')
            buf_truncate(&joined, 0);
        if (joined.len && ret_text[0] && !text_ends(buf_text(&joined), "/"))
            buf_putc(&joined, '/');
        buf_puts(&joined, ret_text);
    }
    snprintf(ret_text, size, "%s", joined.len ? buf_text(&joined) : ".");
    return true;
}

const char *py_text(struct py_reader *reader, const struct py_value *value) {
    py_reach_pass(reader, PASS_VALUES);
    const struct py_type *type = py_type_of(reader, value->address);
    if (!type)
        return NULL;
    if (value->kind == PY_BYTES) {
        size_t size = MIN((uint64_t)value->integer, MAX_TEXT);
        char *bytes = arena_alloc(&reader->round, size + 1);
        uint64_t data = value->address + reader->layout.bytes_data;
        return remote_read(&reader->remote, data, bytes, size) ? bytes : NULL;
    }
    char text[MAX_TEXT + 1];
    bool found = type->form == FORM_PATH ? read_path(reader, value->address, text, sizeof text)
                                         : py_read_str(reader, value->address, text, sizeof text);
    return found ? arena_strdup(&reader->round, text) : NULL;
}
