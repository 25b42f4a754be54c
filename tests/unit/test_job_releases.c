/* From folders of metadata to conflicts, and to the reason for a fall-back. */
#include "analysis/releases.h"
#include "analysis/rules/versions.h"
#include "base/file.h"
#include "probe/imports.h"

#include <ftw.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include <cmocka.h>

static const char jax[] =
    "Name: jax\r\nVersion: 0.9.0\r\n"
    "Requires-Dist: jaxlib (<=0.9.0,>=0.9.0)\r\n"
    "Requires-Dist: numpy>=2\r\n"
    "Requires-Dist: torch==1.0; extra == \"ci\"\r\n"
    "Requires-Dist: torch==1.0; sys_platform == \"win32\"\r\n"
    "Requires-Dist: torch @ https://user:secret@host/torch.whl\r\n"
    "Requires-Dist: libtpu==0.0.34.*; extra == \"tpu\"\r\n"
    "Requires-Dist: jax-cuda12-plugin[with-cuda]>=0.9.0; extra == 'cuda12'\r\n"
    "\r\nVersion: of the description\r\n";

static struct arena arena;
static struct packages packages;
static struct imports imports;
static char *root;

static int set_up(void **state) {
    (void)state;
    root = mkdtemp(arena_strdup(&arena, "/tmp/unstall-releases-XXXXXX"));
    return root ? 0 : -1;
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static int tear_down(void **state) {
    (void)state;
    int error = nftw(root, remove_one, 8, FTW_DEPTH | FTW_PHYS);
    imports_release(&imports);
    packages_release(&packages);
    arena_release(&arena);
    return error;
}

static char *at(const char *path) {
    return arena_printf(&arena, "%s/%s", root, path);
}

static void put(const char *name, const char *text) {
    char *path = at(name);
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        (void)mkdir(path, 0700);
    }
    assert_int_equal(file_replace(AT_FDCWD, path, text, strlen(text)), 0);
}

static void install(const char *folder, const char *name, const char *version) {
    put(arena_printf(&arena, "%s/%s-%s.dist-info/METADATA", folder, name, version),
        arena_printf(&arena, "Name: %s\nVersion: %s\n", name, version));
}

static void use_jax(void) {
    put("site-packages/jax-0.9.0.dist-info/METADATA", jax);
    imports_see(&imports, at("site-packages/jax/_src/api.py"));
}

static void map(const char *path, bool deleted) {
    imports_see_mapping(&imports, &(struct mapping){.path = at(path), .deleted = deleted});
}

static const char *conflicts(void) {
    release_list releases = imports_resolve(&arena, &imports, &packages, 0);
    conflict_list found = releases_conflicts(&arena, &releases);
    const char *text = "";
    FOR_EACH (conflict, found)
        text = arena_printf(&arena, "%s%s: %s %s;", text, conflict->owner->name,
                            conflict->target->name, conflict->target->version);
    return text;
}

static const char *fix_for_fallback(enum accelerator_kind kind) {
    struct history history = {0};
    struct installation *installation = LIST_PUSH(&arena, history.versions.installations);
    installation->releases = imports_resolve(&arena, &imports, &packages, 0);
    int_list_add(&arena, &installation->pids, 7);
    struct scene scene = {.arena = &arena, .history = &history};
    struct diagnosis diagnosis = {0};
    return versions_explain_fallback(&scene, 7, kind, &diagnosis) ? diagnosis.finding.fix : "";
}

static void only_pins_that_apply_are_kept(void **state) {
    (void)state;
    struct release release;
    assert_int_equal(packages_parse(&arena, jax, &release), 0);
    assert_string_equal(release.version, "0.9.0");
    const char *text = "";
    FOR_EACH (pin, release.pins)
        text = arena_printf(&arena, "%s%s%s ", text, pin->name, pin->specifier);
    assert_string_equal(text, "jaxlib<=0.9.0,>=0.9.0 libtpu==0.0.34.* jax-cuda12-plugin>=0.9.0 ");
    assert_int_equal(packages_parse(&arena, "Name: numpy\nVersion: 2\n", &release), -ENOENT);
    assert_int_equal(packages_parse(&arena, "Name: jax\nVers", &release), -ENOENT);
}

static void the_copy_that_is_loaded_counts(void **state) {
    (void)state;
    use_jax();
    install("site-packages", "jaxlib", "0.9.0.dev20260101");
    put("old/jaxlib-0.8.egg-info", "Name: jaxlib\nVersion: 0.8\n");
    assert_string_equal(conflicts(), "");
    map("old/jaxlib/_jax.so", false);
    assert_string_equal(conflicts(), "jax: jaxlib 0.8;");
    /* It was upgraded beneath the job, which goes on with what it had. */
    map("old/jaxlib/_jax.so", true);
    assert_string_equal(conflicts(), "");
}

static void doubtful_metadata_proves_nothing(void **state) {
    (void)state;
    use_jax();
    install("site-packages", "jaxlib", "0.7.0");
    install("site-packages", "jaxlib", "0.8.0");
    install("site-packages", "libtpu", "latest");
    put("site-packages/torch-1.0.dist-info/RECORD", "");
    assert_int_equal(mkfifo(at("site-packages/torch-1.0.dist-info/METADATA"), 0600), 0);
    assert_string_equal(conflicts(), "");
}

static void a_named_library_takes_its_packages_place(void **state) {
    (void)state;
    use_jax();
    install("site-packages", "libtpu", "0.0.7");
    assert_string_equal(conflicts(), "jax: libtpu 0.0.7;");
    const char *variable = arena_printf(&arena, "TPU_LIBRARY_PATH=%s", at("lib/libtpu.so"));
    imports_see_environment(&imports, &(string_list){&variable, 1, 1});
    assert_string_equal(conflicts(), "");
}

static void torch_needs_its_xla_and_its_driver(void **state) {
    (void)state;
    install("site-packages", "torch", "2.8.0+cu128");
    install("site-packages", "torch_xla", "2.7.0");
    put("site-packages/torch/version.py",
        "cuda_ok = 'x'\ncuda: Optional[str] = '12.8'\nhip = None\n");
    map("site-packages/torch/lib/libtorch.so", false);
    map("lib/libcuda.so.470.82.01", false);
    assert_string_equal(conflicts(),
                        "torch-cuda: nvidia-driver 470.82.01;torch-xla: torch 2.8.0+cu128;");
    assert_non_null(strstr(fix_for_fallback(ACCELERATOR_NVIDIA), "nvidia-driver>=525.60.13"));
    assert_string_equal(fix_for_fallback(ACCELERATOR_AMD), "install a ROCm build of torch 2.8.0.");
}

static void a_fall_back_is_put_down_to_its_plug_in(void **state) {
    (void)state;
    use_jax();
    install("site-packages", "libtpu", "0.0.34");
    assert_string_equal(fix_for_fallback(ACCELERATOR_TPU), "");
    assert_non_null(strstr(fix_for_fallback(ACCELERATOR_NVIDIA), "'jax[cuda12]==0.9.0'"));
    install("more/site-packages", "jax_cuda12_plugin", "0.4.30");
    imports_see(&imports, at("more/site-packages/numpy/__init__.py"));
    assert_non_null(strstr(fix_for_fallback(ACCELERATOR_NVIDIA), "'jax-cuda12-plugin>=0.9.0'"));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(only_pins_that_apply_are_kept),      TEST(the_copy_that_is_loaded_counts),
        TEST(doubtful_metadata_proves_nothing),   TEST(a_named_library_takes_its_packages_place),
        TEST(torch_needs_its_xla_and_its_driver), TEST(a_fall_back_is_put_down_to_its_plug_in),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
