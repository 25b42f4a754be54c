/* The values that options take. */
#include "cli/cli.h"

#include "base/duration.h"
#include "base/text.h"

#include <ctype.h>
#include <string.h>

int parse_number(const char *option, const char *text, int least, int most, int *ret) {
    int64_t number;
    if (text_to_int(text, &number) < 0 || number < least || number > most) {
        complain("%s takes a number from %d to %d, not \"%s\"", option, least, most, text);
        return -EINVAL;
    }
    *ret = (int)number;
    return 0;
}

int parse_port(const char *text, int *ret) {
    return parse_number("--port", text, 1, UINT16_MAX, ret);
}

static int take_duration(const char *option, const char *text, bool may_be_zero, double *ret) {
    double seconds;
    if (duration_parse(text, &seconds) < 0 || (seconds == 0 && !may_be_zero)) {
        complain("%s takes a duration such as 90, 90s, 5m or 1h30m, not \"%s\"", option, text);
        return -EINVAL;
    }
    *ret = seconds;
    return 0;
}

int parse_duration(const char *option, const char *text, double *ret) {
    return take_duration(option, text, false, ret);
}

int parse_delay(const char *option, const char *text, double *ret) {
    return take_duration(option, text, true, ret);
}

int parse_variable(struct arena *arena, const char *given, string_list *environment) {
    const char *name = arena_strndup(arena, given, strcspn(given, "="));
    bool valid = *name && !isdigit((unsigned char)*name);
    for (const char *at = name; *at; at++)
        valid &= isalnum((unsigned char)*at) || *at == '_';
    if (!valid) {
        complain("--env takes NAME=VALUE or NAME, and \"%s\" is not a variable's name", name);
        return -EINVAL;
    }
    const char *value = strchr(given, '=') ? strchr(given, '=') + 1 : getenv(name);
    if (!value) {
        complain("--env %s: there is no such variable here; give %s=VALUE", name, name);
        return -EINVAL;
    }
    *LIST_PUSH(arena, *environment) = arena_printf(arena, "%s=%s", name, value);
    return 0;
}
