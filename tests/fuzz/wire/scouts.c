/* What the scouts of `why --hosts` report. */
#include "record/packing.h"
#include "remote/inquest/choice.h"
#include "wire/parsers.h"

#include <string.h>

/* Each line is a host's. */
bool run_scout(const char *bytes, size_t size) {
    enum { HOSTS = 4 };
    SCOPED_ARENA struct arena arena = {0};
    struct scout_report *reports = ARENA_ARRAY(&arena, struct scout_report, HOSTS);
    struct offer offers[HOSTS];
    size_t count = 0;
    for (const char *end; count < HOSTS && (end = memchr(bytes, '\n', size)); bytes = end + 1) {
        SCOPED_BUF struct buf packed = {0};
        size_t length = (size_t)(end - bytes);
        size -= length + 1;
        pack(&(struct buf){(char *)bytes, length, length}, &packed);
        if (talk_read(&arena, &scout_report_schema, packed.data, packed.len, &reports[count]) < 0)
            break;
        offers[count] = (struct offer){.candidates = &reports[count].candidates};
        count++;
    }
    return count && choice_make(&arena, offers, count) && offers->chosen.len;
}

void sow_scout(void) {
    seed_text("{\"candidates\":[{\"pid\":1,\"program\":\"a.py\",\"meeting\":7,\"ranked\":true},"
              "{\"pid\":2,\"program\":\"b.py\",\"command\":\"python b.py\"}]}\n"
              "{\"candidates\":[{\"pid\":1,\"program\":\"a.py\",\"meeting\":7}]}\n");
}
