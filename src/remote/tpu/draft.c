#include "remote/tpu/draft.h"

#include "base/text.h"
#include "remote/tool.h"

#include <string.h>

bool draft_strike(json_t *object, const char *path) {
    SCOPED_ARENA struct arena arena = {0};
    const char *dot = strrchr(path, '.');
    if (dot)
        object = sight_at(object, arena_strndup(&arena, path, (size_t)(dot - path)));
    return json_object_del(object, dot ? dot + 1 : path) == 0;
}

const char *draft_take_text(struct draft *draft, json_t *object, const char *path) {
    const char *text = arena_strdup(draft->arena, sight_text(object, path));
    if (text)
        draft_strike(object, path);
    return text && *text && !text_ends(text, "_UNSPECIFIED") ? text : NULL;
}

bool draft_take_truth(json_t *object, const char *path) {
    return json_is_true(sight_at(object, path)) && draft_strike(object, path);
}

string_list draft_take_texts(struct draft *draft, json_t *object, const char *path) {
    string_list texts = {0};
    json_t *array = sight_at(object, path);
    for (const char *text; (text = json_string_value(json_array_get(array, 0)));) {
        *LIST_PUSH(draft->arena, texts) = arena_strdup(draft->arena, text);
        json_array_remove(array, 0);
    }
    return texts;
}

bool draft_add(struct draft *draft, const char *flag) {
    WORDS_ADD(draft->arena, &draft->order.flags, flag);
    return flag;
}

void draft_add_alpha(struct draft *draft, const char *flag) {
    draft->order.alpha |= draft_add(draft, flag);
}

const char *draft_text_flag(struct draft *draft, const char *flag, json_t *object,
                            const char *path) {
    return word_flag(draft->arena, flag, draft_take_text(draft, object, path));
}

static bool any_has(const string_list *items, const char *part) {
    FOR_EACH (item, *items)
        if (text_has(*item, part))
            return true;
    return false;
}

/* As `gcloud topic escaping` has it: ^SEPARATOR^ comes first. */
const char *draft_list_flag(struct arena *arena, const char *flag, const string_list *items) {
    if (!items->len)
        return NULL;
    SCOPED_BUF struct buf text = {0};
    const char *separator = ",";
    for (int n = 0; any_has(items, separator) || (!n && *items->at[0] == '^'); n++)
        separator = arena_printf(arena, "@%d:", n);
    if (!text_equal(separator, ","))
        buf_printf(&text, "^%s^", separator);
    FOR_EACH (item, *items)
        buf_printf(&text, "%s%s", item == items->at ? "" : separator, *item);
    return word_flag(arena, flag, buf_text(&text));
}

void draft_refuse(struct draft *draft, const char *format, ...) {
    va_list args;
    va_start(args, format);
    if (!draft->refusal)
        draft->refusal = text_clean_name(draft->arena, arena_vprintf(draft->arena, format, args));
    va_end(args);
}

static bool is_default(const json_t *value) {
    if (json_is_string(value))
        return !json_string_length(value) || text_ends(json_string_value(value), "_UNSPECIFIED");
    return !json_is_true(value) && json_number_value(value) == 0;
}

/* Anything else is as likely to be some new remark of the service's. */
static bool is_a_setting(const char *path) {
    static const char *const settings[] = {
        "*.canIpForward",
        "*.queueCount",
        "*.network",
        "*.subnetwork",
        "dataDisks.workerIds",
        "bootDiskConfig.*",
        "labels*",
        "metadata*",
        "runDuration.*",
        "serviceAccount",
        "tags",
        "dataDisks",
        "*Config",
        "serviceAccount.scope*",
    };
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        if (text_glob(settings[i], path))
            return true;
    return false;
}

static void note_unknown(struct draft *draft, const char *path) {
    path = text_clean_name(draft->arena, path);
    if (!string_list_has(&draft->order.unknown, path))
        *LIST_PUSH(draft->arena, draft->order.unknown) = path;
}

void draft_refuse_rest(struct draft *draft, json_t *object, const char *whose) {
    struct rest {
        const char *path;
        json_t *value;
    };
    LIST(struct rest) left = {0};
    *LIST_PUSH(draft->arena, left) = (struct rest){NULL, object};
    for (size_t at = 0; at < left.len; at++) {
        struct rest rest = left.at[at];
        const char *key;
        json_t *value;
        json_object_foreach (rest.value, key, value) {
            const char *path =
                rest.path ? arena_printf(draft->arena, "%s.%s", rest.path, key) : key;
            *LIST_PUSH(draft->arena, left) = (struct rest){path, value};
        }
        for (size_t i = 0; i < json_array_size(rest.value); i++)
            *LIST_PUSH(draft->arena, left) =
                (struct rest){rest.path, json_array_get(rest.value, i)};
        if (is_default(rest.value))
            continue;
        if (is_a_setting(rest.path))
            draft_refuse(draft, "%s setting %s cannot be carried over", whose, rest.path);
        else
            note_unknown(draft, rest.path);
    }
}
