/* /proc and sock_diag. */
#include "job/control.h"
#include "job/ports.h"
#include "probe/call.h"
#include "probe/cgroup.h"
#include "probe/claims.h"
#include "probe/files.h"
#include "probe/imports.h"
#include "probe/kin.h"
#include "probe/locks.h"
#include "probe/network.h"
#include "probe/proc.h"
#include "probe/scheduler.h"
#include "probe/sockets.h"
#include "probe/tree.h"
#include "sweep/ports.h"
#include "system/parsers.h"
#include "world.h"
#include "wrap/process.h"

#include <arpa/inet.h>
#include <linux/inet_diag.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/tcp.h>
#include <linux/unix_diag.h>
#include <string.h>
#include <sys/syscall.h>

/* Above any that Linux gives out. */
enum { PID = 5000000 };

#define STAT                                                                                       \
    ENTRY("*/stat", "5000000 (py (1)) S 1 7 7 34816 7 4194304 90 0 3 0 12 4 1 1 20 0 3 0 5012 "    \
                    "5672960 225 18446744073709551615 1 1 140737 0 0 0 0 0 0 0 0 0 17 1 0 0 0 0 "  \
                    "0 1 1 1 1 1 1 1 9\n")
#define STATUS                                                                                     \
    ENTRY("*/status", "Name:\tpy\nPPid:\t1\nNSpid:\t5000000\t7\nvoluntary_ctxt_switches:\t5\n")

bool run_process(const char *bytes, size_t size) {
    SCOPED_ARENA struct arena arena = {0};
    SCOPED_WORLD struct world *world = world_open(bytes, size);
    SCOPED(cgroups_release) struct cgroups cgroups = {0};
    SCOPED(tree_release) struct tree tree = {0};
    struct process process = {.pid = PID};
    struct proc_stat stat;
    string_list arguments = proc_arguments(&arena, PID),
                environment = proc_environment(&arena, PID);
    require_clean(proc_command(&arena, &arguments));
    claims_from_environment(&arena, &environment, &process);
    claims_differing_number(&arguments, &environment);
    proc_inner_id(PID);
    kin_batch_tasks(PID);
    cgroups_add(&cgroups, PID);
    struct memory memory = cgroups_read(&arena, &cgroups, PID);
    tree_init(&tree, &(int_list){&process.pid, 1, 1}, &(int_list){0});
    tree_refresh(&tree, &(int_list){0});
    process_parent(PID);
    process_is_held(PID);
    process_add_children(&arena, &(int_list){0}, PID);
    return proc_stat(PID, &stat) == 0 && memory.limit && process.claims.len;
}

void sow_process(void) {
    // clang-format off
    SEED_LITERAL(STAT STATUS ENTRY("*/cmdline", "/bin/python\0-c\0a\nb\0--token=x\0")
                 ENTRY("*/environ", "RANK=1\0WORLD_SIZE=2\0MASTER_PORT=9\0SLURM_NTASKS=4\0")
                 ENTRY("*/cgroup", "0::/a/b\n") ENTRY("*/a/memory.events", "oom 1\noom_kill 1\n")
                 ENTRY("*/memory.max", "1000000\n") ENTRY("*/vmstat", "pgfault 1\noom_kill 2\n")
                 ENTRY("*/children", "7 8 ") ENTRY("/proc", "1\n5000000\n5000001")
                 ENTRY("*/loadavg", "0.1 0.1 0.1 1/9 5000001\n"));
    SEED_LITERAL(STAT ENTRY("*/cgroup", "4:memory:/a\n") ENTRY("*.oom_control", "oom_kill 1\n")
                 ENTRY("*.limit_in_bytes", "9223372036854771712\n"));
    // clang-format on
}

bool run_thread(const char *bytes, size_t size) {
    SCOPED_ARENA struct arena arena = {0};
    SCOPED_WORLD struct world *world = world_open(bytes, size);
    struct thread thread = {.tid = PID};
    sched_read_state(&arena, PID, &thread, &(int){0});
    sched_read_times(PID, -1, &thread);
    call_read(&arena, PID, true, &thread, &(struct blocked_at){0});
    require_clean(thread.name);
    require_clean(thread.call.path);
    return thread.call.kind == CALL_FUTEX && thread.sleeps;
}

void sow_thread(void) {
    static const int calls[] = {SYS_futex,       SYS_ppoll,           SYS_pselect6,
                                SYS_epoll_pwait, SYS_clock_nanosleep, SYS_openat,
                                SYS_waitid,      SYS_restart_syscall, SYS_write};
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        SCOPED_BUF struct buf entries = {0};
        // clang-format off
        buf_printf(&entries,
                   STAT ENTRY("*/syscall", "%d 0x1 0x89 0x1 0x7ffc 0x0 0x0 0x7ffc 0x7f00\n")
                   ENTRY("*/wchan", "futex_wait") ENTRY("memory", "/data/shard-0001.tar")
                   ENTRY("*/fdinfo/*", "pos:\t0\ntfd: 5 events: 1d data: 0\n") "%s",
                   calls[i],
                   i % 2 ? STATUS ENTRY("*/schedstat", "900 1 2\n")
                         : ENTRY("*/sched", "py\nse.sum_exec_runtime : 1.5\n"
                                            "nr_voluntary_switches : 5\n"));
        // clang-format on
        seed_buf(&entries);
    }
}

bool run_files(const char *bytes, size_t size) {
    SCOPED_ARENA struct arena arena = {0};
    SCOPED_WORLD struct world *world = world_open(bytes, size);
    struct process process = {.pid = PID};
    files_read(&arena, &process);
    locks_held_through(PID, 1);
    FOR_EACH (file, process.files)
        require_clean(file->path);
    return locks_held(&arena).len && process.files.len;
}

void sow_files(void) {
    // clang-format off
    seed_text(ENTRY("*/fd", "0\n1\n2\n3\n4") ENTRY("*/fd/0", "/dev/pts/0")
              ENTRY("*/fd/1", "pipe:[7]") ENTRY("*/fd/2", "/logs/train.log")
              ENTRY("*/fd/3", "socket:[8]") ENTRY("*/fd/4", "/dev/nvidia0")
              ENTRY("*/fdinfo/*", "pos:\t9\nflags:\t0100001\nlock:\t1: FLOCK\n")
              ENTRY("*/locks", "1: FLOCK  ADVISORY  WRITE 42 fd:01:131 0 EOF\n"
                               "1: -> FLOCK  ADVISORY  WRITE 43 fd:01:131 0 EOF\n"));
    // clang-format on
}

bool run_maps(const char *text, size_t size) {
    SCOPED_ARENA struct arena arena = {0};
    SCOPED(imports_release) struct imports imports = {0};
    mapping_list mappings = memory_parse_mappings(&arena, text);
    FOR_EACH (mapping, mappings) {
        REQUIRE(strlen(mapping->path) < size);
        imports_see_mapping(&imports, mapping);
    }
    return imports.changes > 0;
}

void sow_maps(void) {
    seed_text("400000-401000 r-xp 00000000 08:01 1    /e/site-packages/jaxlib/x.so (deleted)\n"
              "7f00-7f10 r-xp 00001000 08:01 2 /lib/libcuda.so.550.54.15\n"
              "7f10-7f20 rw-p 00000000 00:00 0 \n7f20-7f30 r-xp 0 08:01 3 /e/libtpu/libtpu.so\n");
}

bool run_sockets(const char *bytes, size_t size) {
    SCOPED_ARENA struct arena arena = {0};
    SCOPED_WORLD struct world *world = world_open(bytes, size);
    struct process process = {.pid = PID};
    struct snapshot snapshot = {.processes = {&process, 1, 1}};
    for (uint64_t inode = 1; inode <= 4; inode++)
        *LIST_PUSH(&arena, process.files) =
            (struct descriptor){.kind = FILE_SOCKET, .inode = inode};
    world_add(world, "*/ns/net", (struct slice){"", 0});
    sockets_read(&arena, &snapshot);
    return snapshot.sockets.len == 4;
}

static void put_reply(struct buf *out, const void *head, size_t head_size, int type,
                      const void *value, size_t size) {
    buf_add(out,
            &(struct nlmsghdr){(uint32_t)NLMSG_LENGTH(head_size + RTA_LENGTH(size)),
                               .nlmsg_type = SOCK_DIAG_BY_FAMILY},
            sizeof(struct nlmsghdr));
    buf_add(out, head, head_size);
    buf_add(out, &(struct rtattr){(uint16_t)RTA_LENGTH(size), (uint16_t)type},
            sizeof(struct rtattr));
    buf_add(out, value, size);
}

static void end_dump(struct buf *out) {
    buf_add(out, &(struct nlmsghdr){sizeof(struct nlmsghdr), .nlmsg_type = NLMSG_DONE},
            sizeof(struct nlmsghdr));
}

/* A listener, both ends of a connection to it, and a Unix socket. */
void sow_sockets(void) {
    enum { ESTABLISHED = 1, LISTEN = 10 };
    SCOPED_BUF struct buf out = {0};
    buf_puts(&out, ENTRY("*/snmp", "Ip: 1\nTcp: a b\nTcp: 1 2 3 4 5 6 7 8\n") ENTRY("packet", ""));
    for (uint32_t inode = 1; inode <= 3; inode++) {
        struct inet_diag_msg tcp = {.idiag_family = AF_INET,
                                    .idiag_state = inode == 1 ? LISTEN : ESTABLISHED,
                                    .id = {htons(inode < 3 ? 80 : 81), htons(inode < 3 ? 81 : 80)},
                                    .idiag_inode = inode};
        put_reply(&out, &tcp, sizeof tcp, INET_DIAG_INFO, &(struct tcp_info){0},
                  sizeof(struct tcp_info));
    }
    end_dump(&out);
    buf_puts(&out, ENTRY("packet", ""));
    end_dump(&out);
    buf_puts(&out, ENTRY("packet", ""));
    put_reply(&out, &(struct unix_diag_msg){.udiag_state = ESTABLISHED, .udiag_ino = 4},
              sizeof(struct unix_diag_msg), UNIX_DIAG_PEER, &(uint32_t){5}, sizeof(uint32_t));
    end_dump(&out);
    seed_buf(&out);
}

bool run_network(const char *bytes, size_t size) {
    SCOPED_ARENA struct arena arena = {0};
    SCOPED_WORLD struct world *world = world_open(bytes, size);
    SCOPED(network_close) struct network_reader *reader = network_open();
    struct process process = {
        .pid = PID, .beliefs = {.part = PART_CLIENT, .joining = true, .host = "a", .port = 0x50}};
    struct snapshot snapshot = {.processes = {&process, 1, 1}};
    world_add(world, "*/ns/net", (struct slice){"", 0});
    network_read(reader, &arena, &snapshot);
    require_round_trip(&network_schema, &snapshot.network);
    require_clean(port_obstacle(&arena, 0x50));
    ports_by_chance();
    control_watchers(&arena);
    return snapshot.network.listeners.len && process.beliefs.addresses.len;
}

void sow_network(void) {
    // clang-format off
    seed_text(ENTRY("*/hosts", "10.0.0.1 a b # c\n::ffff:1.2.3.4\ta\n")
              ENTRY("*/fib_trie", "  |-- 10.0.0.1\n     /32 host LOCAL\n")
              ENTRY("*/if_inet6", "20010db8000000000000000000000001 02 40 00 80 eth0\n")
              ENTRY("*/net/dev", "Inter-|\n  eth0: 1 2\n")
              ENTRY("*/net/tcp*", "sl local\n 0: 0100007F:0050 00000000:0000 0A 0:0 0:0 0 0 0 7 1\n")
              ENTRY("*port_range", "32768\t60999\n") ENTRY("*/unix", "0: 2 @unstall/0/7/8\n")
              ENTRY("/proc", "1") ENTRY("*/fd", "3") ENTRY("*/fd/3", "socket:[7]") STAT);
    // clang-format on
}
