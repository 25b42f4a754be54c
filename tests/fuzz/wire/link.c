/* The mesh's link, from both sides of its encryption. */
#include "pod/mesh/card.h"
#include "pod/mesh/channel.h"
#include "wire/parsers.h"

#include <string.h>
#include <zstd.h>

static const struct credentials *credentials(void) {
    static struct credentials made;
    static bool ready;
    REQUIRE(ready || credentials_make("job", "secret", &made) == 0);
    ready = true;
    return &made;
}

/* A stranger's bytes, as each of the three steps. None may let it in. */
bool run_handshake(const char *bytes, size_t size) {
    struct session session = {0};
    struct answer answer;
    handshake_begins(bytes, size, size % 2);
    if (size == sizeof(struct answer)) {
        handshake_hello(&session, credentials());
        REQUIRE(handshake_prove(&session, (const struct answer *)bytes, &(struct proof){0}) < 0);
    }
    if (size < sizeof(struct hello) ||
        handshake_answer(&session, credentials(), (const struct hello *)bytes, &answer) < 0)
        return false;
    REQUIRE(handshake_accept(&session, (const struct proof *)bytes) < 0);
    return true;
}

void sow_handshake(void) {
    struct session dialler = {0}, listener = {0};
    const struct hello *hello = handshake_hello(&dialler, credentials());
    struct answer answer;
    REQUIRE(handshake_answer(&listener, credentials(), hello, &answer) == 0);
    seed(hello, sizeof *hello);
    seed(&answer, sizeof answer);
}

/* Each slice is sealed as a frame, as by an agent that has the secret. */
bool run_frames(const char *bytes, size_t size) {
    static const uint8_t key[crypto_secretstream_xchacha20poly1305_KEYBYTES];
    uint8_t header[crypto_secretstream_xchacha20poly1305_HEADERBYTES];
    SCOPED_ARENA struct arena arena = {0};
    struct session session = {0};
    struct inbox inbox = {0};
    bool whole = false;
    credentials();
    crypto_secretstream_xchacha20poly1305_init_push(&session.out, header, key);
    crypto_secretstream_xchacha20poly1305_init_pull(&session.in, header, key);
    REQUIRE(inbox_open(&inbox, &session, bytes, size) <= 0);
    slice_list pieces = slices_of(&arena, bytes, size, 16);
    FOR_EACH (piece, pieces) {
        size_t length = piece->size + crypto_secretstream_xchacha20poly1305_ABYTES;
        uint8_t *frame = arena_alloc(&arena, 2 + length);
        frame[0] = (uint8_t)(length >> 8);
        frame[1] = (uint8_t)length;
        crypto_secretstream_xchacha20poly1305_push(
            &session.out, frame + 2, NULL, (const uint8_t *)piece->bytes, piece->size, NULL, 0, 0);
        if (inbox_open(&inbox, &session, (const char *)frame, 2 + length) <= 0)
            break;
        whole |= inbox.whole && inbox.message.len > size;
        if (inbox.whole)
            buf_release(&inbox.message);
    }
    buf_release(&inbox.message);
    return whole;
}

/* A compressed message in two pieces. */
void sow_frames(void) {
    enum { MORE = 0x80, COMPRESSED = 0x40, FIRST = 6 };
    SCOPED_BUF struct buf out = {0};
    char packed[128];
    size_t size = ZSTD_compress(packed, sizeof packed, (char[1000]){"{}"}, 1000, 1);
    buf_putc(&out, (char)(KIND_MESSAGE | COMPRESSED | MORE));
    buf_add(&out, packed, FIRST);
    buf_printf(&out, SLICE_BREAK "%c", KIND_MESSAGE | COMPRESSED);
    buf_add(&out, packed + FIRST, size - FIRST);
    seed_buf(&out);
}

bool run_card(const char *bytes, size_t size) {
    SCOPED_BUF struct buf json = {0};
    const struct channel channel = {0};
    buf_add(&json, bytes, size);
    SCOPED(peer_release) struct peer *peer = peer_unpack(&json, &channel);
    if (!peer)
        return false;
    struct contact contact = peer_contact(peer, &channel);
    REQUIRE(contact_order(&contact, &peer->card.hub) == -contact_order(&peer->card.hub, &contact));
    FOR_EACH (address, contact.addresses)
        ip_parse(*address, &(struct ip){0});
    SCOPED_PARCEL struct parcel *parcel = card_pack(&peer->card, KIND_CARD);
    return true;
}

void sow_card(void) {
    seed_text("{\"self\":{\"id\":1,\"host\":\"a\",\"task\":1,\"place\":1,\"port\":9,\"addresses\":"
              "[\"10.0.0.1\",\"fe80::1\"]},\"strain\":1,\"age\":1.5,\"role\":\"leads\","
              "\"heirs\":[{\"id\":2,\"via\":\"b\"}],\"hub\":{\"id\":3}}");
}
