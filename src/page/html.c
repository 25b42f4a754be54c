/* The page's frame, and its plainer sections. */
#include "page/page.h"

#include "base/text.h"
#include "model/signature.h"
#include "page/sections.h"
#include "page/traits.h"

#include <sodium.h>
#include <string.h>

extern const char data_page[];

enum { MOST_TRAITS = 300, MOST_VARIANTS = 8, OPEN_LINES = 25, MOST_LINES = 300 };

static section_writer html_traits, html_output, html_absences;

static const struct section {
    const char *id, *link, *title;
    section_writer *write;
} sections[] = {
    {"verdict", "Verdict", "What happened", html_verdict},
    {"waits", "Waits", "Who waits for whom", html_waits},
    {"timeline", "Timeline", "Timeline", html_timeline},
    {"steps", "Steps", "Step times", html_steps},
    {"stacks", "Stacks", "Stacks", html_stacks},
    {"versions", "Versions", "Versions and settings", html_traits},
    {"output", "Output", "The end of the output", html_output},
    {"absent", NULL, "Not in this report", html_absences},
};

void html_rest(struct buf *out, size_t shown, size_t total, const char *things) {
    if (total > shown)
        html(out, "<p class=\"aside\">Not shown: %zu more %s.</p>\n", total - shown, things);
}

static void put_variants(struct arena *arena, struct buf *out, const struct trait_row *row) {
    FOR_EACH (variant, row->variants) {
        /* The commonest is the last, and is always shown. */
        size_t index = (size_t)(variant - row->variants.at), last = row->variants.len - 1;
        if (index >= MOST_VARIANTS && index < last)
            continue;
        bool odd = variant->hosts.len < row->variants.at[last].hosts.len;
        html(out, "<div class=\"variant%s\">", odd ? " odd" : "");
        html(out, variant->value ? "<code>%s</code>" : "<i>%s</i>", variant->value ?: "none");
        if (last)
            html(out, " <span>on %s</span>", hosts_text(arena, &variant->hosts));
        html(out, "</div>");
    }
    html_rest(out, MOST_VARIANTS + 1, row->variants.len, "values");
}

static void html_traits(struct arena *arena, struct buf *out, const struct gist *gist) {
    const makeup_list *makeups = &gist->casefile->timeline.makeups;
    trait_table table = trait_table_of(arena, makeups);
    size_t hosts = 0, shown = MIN(table.len, (size_t)MOST_TRAITS);
    FOR_EACH (makeup, *makeups)
        hosts += makeup->hosts.len;
    if (!shown)
        return;
    if (hosts > 1 && table.at->variants.len == 1)
        html(out, "<p class=\"lead\">They are the same on all %zu hosts.</p>\n", hosts);
    html(out, "<div class=\"traits\">");
    for (size_t i = 0; i < shown; i++) {
        const struct trait_row *row = &table.at[i];
        const char *group = trait_row_group(row);
        if (!i || group != trait_row_group(row - 1))
            html(out, "<div class=\"%s\"><h3>%s</h3><table>\n",
                 row->variants.len > 1 ? "differs" : "same", group);
        html(out, "<tr><th>%s</th><td>", row->name);
        put_variants(arena, out, row);
        html(out, "</td></tr>\n");
        if (i + 1 == shown || group != trait_row_group(row + 1))
            html(out, "</table></div>\n");
    }
    html(out, "</div>\n");
    html_rest(out, shown, table.len, "rows");
}

static void html_output(struct arena *arena, struct buf *out, const struct gist *gist) {
    const char *output = gist->casefile->output;
    if (!output || !*output)
        return;
    const char *earlier = last_lines(output, MOST_LINES), *last = last_lines(output, OPEN_LINES);
    /* The parser drops a newline that follows <pre>, so it is given one of ours. */
    if (earlier < last)
        html(out, "<details><summary>Earlier lines</summary><pre>\n%s</pre></details>\n",
             arena_strndup(arena, earlier, (size_t)(last - earlier)));
    html(out, "<pre>\n%s</pre>\n", last);
}

static void html_absences(struct arena *arena, struct buf *out, const struct gist *gist) {
    (void)arena;
    if (!gist->absences.len && !gist->casefile->problems.len)
        return;
    html(out, "<ul class=\"aside\">");
    FOR_EACH (absence, gist->absences) {
        html(out, "<li><b>%s.</b> ", absence->name);
        html_prose(out, absence->value);
        html(out, "</li>\n");
    }
    FOR_EACH (problem, gist->casefile->problems)
        html(out, "<li>%s</li>\n", *problem);
    html(out, "</ul>\n");
}

/* The policy admits our style sheet by its hash, and nothing else but an empty icon, without which
 * a browser would ask for one. */
static void put_head(struct buf *out, const struct gist *gist) {
    unsigned char hash[crypto_hash_sha256_BYTES];
    char digest[sodium_base64_ENCODED_LEN(sizeof hash, sodium_base64_VARIANT_ORIGINAL)];
    crypto_hash_sha256(hash, (const unsigned char *)data_page, strlen(data_page));
    sodium_bin2base64(digest, sizeof digest, hash, sizeof hash, sodium_base64_VARIANT_ORIGINAL);
    html(out,
         REPORT_SIGNATURE
         "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
         "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
         "style-src 'sha256-%s'; img-src data:; base-uri 'none'; form-action 'none'\">\n"
         "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
         "<link rel=\"icon\" href=\"data:,\">\n<title>%s: %s</title>\n",
         digest, gist->word, gist->summary);
    buf_printf(out, "<style>%s</style></head>\n", data_page);
}

void page_html(struct buf *out, const struct casefile *casefile, const char *version) {
    SCOPED_ARENA struct arena arena = {0};
    SCOPED_BUF struct buf body = {0};
    struct gist gist = gist_of(&arena, casefile);
    put_head(out, &gist);
    html(out, "<body><div class=\"bar\"><div><b>unstall</b><span>%s</span><nav>", casefile->name);
    for (const struct section *section = sections; section < sections + COUNT_OF(sections);
         section++) {
        size_t before = body.len;
        html(&body, "<section id=\"%s\"><h2>%s</h2>\n", section->id, section->title);
        size_t begun = body.len;
        section->write(&arena, &body, &gist);
        if (body.len == begun) {
            buf_truncate(&body, before);
            continue;
        }
        html(&body, "</section>\n");
        if (section->link)
            html(out, "<a href=\"#%s\">%s</a>", section->id, section->link);
    }
    html(out, "</nav></div></div>\n<main>\n");
    html_headline(&arena, out, &gist);
    buf_puts(out, buf_text(&body));
    html(out,
         "<footer>Made by unstall %s from %s. What looked like a secret reads ***.</footer>\n"
         "</main></body></html>\n",
         version, gist.source);
}
