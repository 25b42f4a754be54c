#include "base/duration.h"

#include "base/chars.h"
#include "base/text.h"

#include <stdio.h>
#include <string.h>

int duration_parse(const char *text, double *ret) {
    static const char units[] = "smhd";
    static const double seconds[] = {1, 60, 3600, 86400};
    double total = 0;
    const char *at = text;
    while (is_digit(*at)) {
        char number[32];
        size_t length = strspn(at, "0123456789.");
        snprintf(number, sizeof number, "%.*s", (int)length, at);
        char *end;
        double value = strtod(number, &end);
        const char *unit = at[length] ? strchr(units, at[length]) : units;
        if (*end || !unit || (!at[length] && at != text))
            break;
        total += value * seconds[unit - units];
        at += length + (text_starts(at + length, "min") ? strlen("min") : at[length] != '\0');
    }
    if (*at || at == text)
        return -EINVAL;
    *ret = MIN(total, DURATION_LIMIT);
    return 0;
}
