#include "pod/strain.h"

#include "base/hash.h"
#include "base/name_lock.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/socket.h>

static const char *seat_name(struct arena *arena, const struct roster *roster) {
    return arena_printf(arena, "unstall-seat/%016" PRIx64 "/%d/", hash_text(geteuid(), roster->job),
                        roster->task);
}

static const char *strain_name(struct arena *arena, const struct roster *roster) {
    return arena_printf(arena, "%s%016" PRIx64 "/", seat_name(arena, roster), roster->strain);
}

int strain_announce(const struct roster *roster) {
    SCOPED_ARENA struct arena arena = {0};
    uint32_t unique = 0;
    if (getrandom(&unique, sizeof unique, GRND_NONBLOCK) < 0)
        unique = (uint32_t)getpid();
    return name_lock(SOCK_STREAM,
                     arena_printf(&arena, "%s%08" PRIx32, strain_name(&arena, roster), unique));
}

bool strain_contested(const struct roster *roster) {
    SCOPED_ARENA struct arena arena = {0};
    const char *seat = seat_name(&arena, roster), *own = strain_name(&arena, roster);
    FILE *sockets = fopen("/proc/net/unix", "re");
    if (!sockets)
        return false;
    bool contested = false;
    for (char line[512]; !contested && fgets(line, sizeof line, sockets);)
        contested = text_has(line, seat) && !text_has(line, own);
    fclose(sockets);
    return contested;
}
