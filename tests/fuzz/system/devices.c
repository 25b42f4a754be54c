/* Accelerators, fabrics and NCCL. */
#include "base/clock.h"
#include "logs/ras_report.h"
#include "probe/hardware/amd.h"
#include "probe/hardware/fabrics.h"
#include "probe/hardware/inventory.h"
#include "probe/hardware/smi.h"
#include "probe/hardware/tpu.h"
#include "probe/hardware/xids.h"
#include "probe/runtimes/ras_query.h"
#include "system/parsers.h"
#include "world.h"

/* The first slice is a record of the kernel's log. */
bool run_sysfs(const char *bytes, size_t size) {
    SCOPED_ARENA struct arena arena = {0};
    SCOPED_WORLD struct world *world = world_open(bytes, size);
    struct descriptor log = {.fd = 3, .path = "/tmp/tpu_logs/tpu_driver.INFO"};
    struct process process = {.files = {&log, 1, 1}};
    struct snapshot snapshot = {.processes = {&process, 1, 1}};
    struct hardware *hardware = &snapshot.hardware;
    inventory_read(&arena, "", hardware);
    fabrics_read(&arena, hardware);
    FOR_EACH (device, hardware->accelerators)
        if (device->kind == ACCELERATOR_AMD)
            amd_read(device);
    xids_note_record(slices_of(&arena, bytes, size, 1).at->bytes, 0, hardware);
    tpu_read_logs(&(struct tpu_reader){.logs_read = -3600}, &arena, &snapshot);
    require_round_trip(&hardware_schema, hardware);
    return hardware->accelerators.len && hardware->accelerators.at->health.xid;
}

void sow_sysfs(void) {
    // clang-format off
    SEED_TEXTS(
        "4,812,5301000,-;NVRM: Xid (PCI:0000:3b:00): 79, pid=1"
        ENTRY("*/devices", "0000:3b:00.0") ENTRY("*/vendor", "0x10de\n")
        ENTRY("*/class", "0x030200\n") ENTRY("*/information", "Model: \tH100\nDevice Minor: 1\n")
        ENTRY("/dev/nvidia1", ""),
        ENTRY("*/devices", "0000:3b:00.0") ENTRY("*/vendor", "0x1002\n")
        ENTRY("*/class", "0x120000\n") ENTRY("*/drm", "renderD128") ENTRY("*/hwmon", "hwmon0")
        ENTRY("*/ras", "umc_err_count") ENTRY("*_count", "ue: 2\n") ENTRY("*percent", "50\n")
        ENTRY("*vram*", "1000\n") ENTRY("*/power1*", "300000000\n"),
        ENTRY("/dev", "accel0\nnvidia1") ENTRY("*/fd/3", "E0101 00:00:00.0 1 a.cc:1] TPU failed\n")
        ENTRY("*/infiniband", "mlx5_0") ENTRY("*/ports", "1\n2") ENTRY("*/state", "4: ACTIVE\n")
        ENTRY("*/link_layer", "InfiniBand\n") ENTRY("*/rate", "400 Gb/sec\n")
        ENTRY("*counters*", "12345\n"));
    // clang-format on
}

/* The slices are what it says of GPUs, of their users and of their links. */
bool run_smi(const char *bytes, size_t size) {
    static const struct nvml_question question = {3, {"0000:3b:00.0", "0000:af:00.0"}};
    SCOPED_ARENA struct arena arena = {0};
    slice_list said = slices_of(&arena, bytes, size, 3);
    struct nvml_answer *answer = ARENA_NEW(&arena, struct nvml_answer);
    struct smi_reader reader = {0};
    smi_take_refusal(&reader, said.at[said.len - 1].bytes);
    smi_parse(&reader, &question,
              &(struct smi_output){said.at[0].bytes, said.at[1 % said.len].bytes,
                                   said.at[2 % said.len].bytes},
              answer);
    REQUIRE(answer->gpus[1].user_count <= NVML_MAX_USERS);
    return answer->gpus[1].user_count && answer->gpus[1].link_kib;
}

void sow_smi(void) {
    seed_text("0, 00000000:AF:00.0, 100, 61, 352.07, 400.00, 12288, 40960, 0x44, 2, Yes, 0\n"
              "2, 00000000:B0:00.0, [N/A], 0, 1, 1, 1, 1, 0x0, 0, No, No\n" SLICE_BREAK
              "00000000:AF:00.0, 4242, 512\n" SLICE_BREAK
              "GPU 0: H100\n\t Link 0: Data Tx: 10 KiB\n\t Link 0: Data Rx: 5 KiB\n");
    literals_of("tests/unit/test_probe_smi.c", seed);
}

bool run_ras_report(const char *text, size_t size) {
    SCOPED_ARENA struct arena arena = {0};
    struct ras_report report = {0};
    (void)size;
    if (ras_report_parse(&arena, text, &report) < 0)
        return false;
    require_round_trip(&ras_report_schema, &report);
    return true;
}

static bool seed_ras_text(const void *part, size_t size) {
    SCOPED_BUF struct buf text = {0};
    buf_puts(&text, "\nCommunicators...\n    0  1  4  2  8  8  RUNNING  OK\n\nWarnings\n");
    buf_add(&text, part, size);
    buf_puts(&text, "\n\n");
    return seed_buf(&text);
}

void sow_ras_report(void) {
    literals_of("tests/unit/test_probe_ras.c", seed_ras_text);
}

void sow_ras_json(void) {
    seed_files("tests/fuzz/seeds/ras.json");
}

bool run_ras_query(const char *bytes, size_t size) {
    SCOPED_WORLD struct world *world = world_open(bytes, size);
    SCOPED(ras_query_end) struct ras_query query = {.fd = -1};
    return ras_query_begin(&query, 0, "127.0.0.1", 28028) == 0 &&
           ras_query_continue(&query, &(int_list){&(int){7}, 1, 1}, clock_steady()) == 0;
}

void sow_ras_query(void) {
    // clang-format off
    seed_text(ENTRY("packet", "SERVER PROTOCOL 2\n") ENTRY("packet", "OK\n{}")
              ENTRY("*/tcp", "0: 0100007F:6D7C 0100007F:0000 01 0:0 0:0 0 1000 0 4242 1\n")
              ENTRY("*/fd", "3") ENTRY("*/fd/3", "socket:[4242]"));
    // clang-format on
}
