/* Shared memory, limits and disks. */
#include "check/judge/rules.h"

enum {
    MIB = 1 << 20,
    SMALL_SHARED_MEMORY = 128 * MIB, /* A container gets 64 unless it asks. */
    TINY_SHARED_MEMORY = 32 * MIB,
    FULL_DISK = MIB,
    LOW_DISK = 256 * MIB,
    FULL_INODES = 16,
    LOW_INODES = 1000,
    LOW_SHARE = 20, /* Less than one part in so many is left. */
    LOW_LOCKED_MEMORY = 128 * MIB,
    USUAL_FILES = 1024,
    FILES_BESIDES_PEERS = 256,
    LOW_PROCESSES = 1024,
};

static const struct disk *shared_memory(const struct facts *facts) {
    FOR_EACH (disk, facts->disks)
        if (disk->role == DISK_SHARED_MEMORY && disk->size > 0)
            return disk;
    return NULL;
}

/* PyTorch's loaders and NCCL keep their buffers there; a plain CPU job may never touch it. */
static void judge_shared_memory(struct hearing *hearing) {
    bool any_large = false;
    FOR_EACH (host, hearing->seen) {
        const struct disk *disk = shared_memory(facts_of(hearing, *host));
        any_large |= disk && disk->size > SMALL_SHARED_MEMORY;
    }
    FOR_EACH (host, hearing->seen) {
        const struct facts *facts = facts_of(hearing, *host);
        const struct disk *disk = shared_memory(facts);
        if (!disk || disk->free > SMALL_SHARED_MEMORY)
            continue;
        bool matters = any_large || disk->free < TINY_SHARED_MEMORY || facts_count_gpus(facts) ||
                       framework_need("torch", hearing->plan, facts);
        const char *size = text_size(hearing->arena, (double)disk->size);
        if (disk->size > SMALL_SHARED_MEMORY)
            add_flaw(hearing, *host, GRADE_WARNING, "shared-memory",
                     SAY(hearing, "/dev/shm has only %s free, of %s",
                         text_size(hearing->arena, (double)disk->free), size),
                     "remove what earlier runs have left there (`ls -lS /dev/shm`)");
        else
            add_flaw(
                hearing, *host, matters ? GRADE_WARNING : GRADE_NOTE, "shared-memory",
                SAY(hearing, "/dev/shm is only %s, too small for PyTorch's loaders or NCCL", size),
                "`docker run --shm-size=16g`; in Kubernetes, an emptyDir with medium Memory; "
                "on a host, `sudo mount -o remount,size=50% /dev/shm`");
    }
}

static void judge_limits(struct hearing *hearing, int host) {
    static const char where[] =
        "in /etc/security/limits.conf, or in the service or container that starts the job";
    const struct facts *facts = facts_of(hearing, host);
    const struct limits *limits = &facts->limits;
    bool rdma = facts_count_active_ports(facts) &&
                !text_equal(facts_variable(facts, "NCCL_IB_DISABLE"), "1");
    if (rdma && limits->locked_memory > 0 && limits->locked_memory < LOW_LOCKED_MEMORY)
        add_flaw(hearing, host, GRADE_WARNING, "limit",
                 SAY(hearing,
                     "may lock only %s of memory (ulimit -l), and RDMA needs its buffers locked",
                     text_size(hearing->arena, (double)limits->locked_memory)),
                 SAY(hearing, "set memlock to unlimited %s", where));
    /* The coordinator has a connection from each rank, as with Gloo every rank has. */
    int64_t ranks = (int64_t)(hearing->survey->hosts.len *
                              MAX(facts->chips.hardware.accelerators.len, 1)),
            needed = MAX(FILES_BESIDES_PEERS + ranks, USUAL_FILES);
    if (limits->files > 0 && limits->files < needed)
        add_flaw(hearing, host, GRADE_WARNING, "limit",
                 SAY(hearing,
                     "may have only %lld open files (ulimit -n), and a job of this size needs %lld "
                     "or more",
                     (long long)limits->files, (long long)needed),
                 SAY(hearing, "raise nofile to 65536 %s", where));
    if (limits->processes > 0 && limits->processes < LOW_PROCESSES)
        add_flaw(
            hearing, host, GRADE_WARNING, "limit",
            SAY(hearing,
                "may have only %lld processes and threads (ulimit -u, or its cgroup's pids.max)",
                (long long)limits->processes),
            SAY(hearing, "raise nproc or the limit of pids %s", where));
}

static bool is_low(int64_t left, int64_t whole, int64_t low) {
    return whole > 0 && left < low && left < whole / LOW_SHARE;
}

static void judge_disk(struct hearing *hearing, int host, const struct disk *disk) {
    static const char *const roles[] = {[DISK_WORK] = "the working directory",
                                        [DISK_TEMPORARY] = "the temporary directory",
                                        [DISK_HOME] = "the home directory",
                                        [DISK_SHARED_MEMORY] = "shared memory"};
    const char *name = SAY(hearing, "%s (%s)", disk->path, roles[disk->role]);
    bool full = disk->size > 0 && disk->free < FULL_DISK;
    bool no_inodes = disk->inodes > 0 && disk->free_inodes < FULL_INODES;
    /* A job may well write nothing at home. */
    enum grade grave = disk->role == DISK_HOME ? GRADE_WARNING : GRADE_ERROR;
    if (!disk->answered || disk->error == ESTALE || disk->error == EIO || disk->error == ENOTCONN)
        add_flaw(hearing, host, GRADE_WARNING, "disk-hangs",
                 SAY(hearing, "%s does not answer", name),
                 "see to its file server, or mount it again");
    else if (disk->role == DISK_SHARED_MEMORY)
        return;
    else if (full || is_low(disk->free, disk->size, LOW_DISK))
        add_flaw(hearing, host, full ? grave : GRADE_WARNING, "disk-full",
                 full ? SAY(hearing, "the disk of %s is full", name)
                      : SAY(hearing, "the disk of %s is nearly full, with %s free", name,
                            text_size(hearing->arena, (double)disk->free)),
                 SAY(hearing, "make room; `du -xh -d1 %s` shows what takes it", disk->path));
    else if (no_inodes || is_low(disk->free_inodes, disk->inodes, LOW_INODES))
        add_flaw(hearing, host, no_inodes ? grave : GRADE_WARNING, "disk-full",
                 SAY(hearing, "the disk of %s has only %lld inodes free", name,
                     (long long)disk->free_inodes),
                 SAY(hearing, "remove small files; `du -x --inodes -d1 %s` shows where they are",
                     disk->path));
}

void judge_system(struct hearing *hearing) {
    judge_shared_memory(hearing);
    FOR_EACH (host, hearing->seen) {
        const struct facts *facts = facts_of(hearing, *host);
        judge_limits(hearing, *host);
        FOR_EACH (disk, facts->disks) {
            bool told = false;
            for (const struct disk *earlier = facts->disks.at; earlier < disk; earlier++)
                told |= text_equal(earlier->path, disk->path) ||
                        (disk->device && earlier->device == disk->device &&
                         earlier->size == disk->size);
            if (!told)
                judge_disk(hearing, *host, disk);
        }
    }
}
