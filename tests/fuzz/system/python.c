/* A job's source, and the metadata of what it imports. */
#include "base/text.h"
#include "probe/batch_names.h"
#include "probe/expression.h"
#include "probe/imports.h"
#include "system/parsers.h"
#include "world.h"

#include <string.h>

enum { MOST_LINES = 64, LONGEST_SEED = 3000 };

static bool is_model(void *context, const char *name) {
    (void)context;
    return text_has(name, "model");
}

static void study_loop(struct arena *arena, block script, const struct loop *loop) {
    block body = script_loop_body(script, loop);
    if (!body.len)
        return;
    struct batch_names names =
        batch_names_find(arena, script, body, (struct model_test){is_model, NULL});
    FOR_EACH (name, names.handed)
        batch_names_altered(body, *name);
    script_reaches(script, body, "consumer-maker", "consumer-maker");
}

static void study_statement(struct arena *arena, block script, const char *text) {
    for (struct mention mention = {.rest = text}; expression_next(arena, mention.rest, &mention);) {
        expression_assigned(text, mention.name);
        if (*mention.rest == '(') {
            expression_items(arena, mention.rest, NULL);
            script_function(script, mention.name);
            script_maker(script, mention.name);
        }
    }
}

bool run_source(const char *text, size_t size) {
    SCOPED_ARENA struct arena arena = {0};
    struct source *source = source_parse(&arena, text);
    block script = script_whole(source);
    int studied = 0;
    (void)size;
    source_mentions(source, "sampler");
    for (size_t i = 0; i < MIN(script.len, (size_t)MOST_LINES); i++) {
        const struct source_site *site = source_site(source, script.at[i].last);
        require_clean(source_line(&arena, source, script.at[i].first));
        study_statement(&arena, script, script.at[i].text);
        if (site && site->loop.first && site->loop.first != studied) {
            require_clean(site->text);
            require_clean(site->loop.header);
            studied = site->loop.first;
            study_loop(&arena, script, &site->loop);
        }
    }
    return studied > 0;
}

void sow_source(void) {
    SCOPED_ARENA struct arena arena = {0};
    string_list paths = files_like(&arena, "tests/jobs/{duplicate,lock,loop,remote}_*.py");
    FOR_EACH (path, paths) {
        SCOPED_BUF struct buf text = {0};
        must_read(*path, &text);
        if (text.len <= LONGEST_SEED && !seed_buf(&text))
            return;
    }
    literals_of("tests/unit/test_probe_{script,batch}.c", seed);
}

/* The first slice is the path of a frame's file. */
bool run_packages(const char *bytes, size_t size) {
    SCOPED_ARENA struct arena arena = {0};
    SCOPED_WORLD struct world *world = world_open(bytes, size);
    SCOPED(imports_release) struct imports imports = {0};
    SCOPED(packages_release) struct packages packages = {0};
    string_list environment = {0};
    for (char **entry = environ; *entry; entry++)
        *LIST_PUSH(&arena, environment) = *entry;
    imports_see(&imports, slices_of(&arena, bytes, size, 1).at->bytes);
    imports_see_environment(&imports, &environment);
    release_list releases = imports_resolve(&arena, &imports, &packages, 0);
    FOR_EACH (release, releases)
        require_round_trip(&release_schema, release);
    return releases.len && releases.at->version;
}

void sow_packages(void) {
    // clang-format off
    seed_text("/e/site-packages/jax/_src/api.py" ENTRY("$PYTHONPATH", "/a:/b")
              ENTRY("$TPU_LIBRARY_PATH", "/e/libtpu/libtpu.so")
              ENTRY("*/site-packages", "jax-0.6.2.dist-info\njaxlib-0.6.2.egg-info\njax")
              ENTRY("*/METADATA", "Name: jax\nVersion: 0.6.2\nRequires-Dist: jaxlib<=0.6.2,>=0.6\n"
                                  "Requires-Dist: libtpu (==0.0.17.*); extra == \"tpu\"\n\nText")
              ENTRY("*/PKG-INFO", "Name: jaxlib\r\nVersion: 0.6.2\r\n"));
    // clang-format on
}
