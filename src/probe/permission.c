#include "probe/permission.h"

#include "base/file.h"
#include "probe/memory.h"
#include "probe/proc.h"

#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

enum { YAMA_ANCESTORS = '1', YAMA_NOBODY = '3' };

/* Only a filter on the call itself keeps a process from its own memory. */
static bool is_filtered(void) {
    char byte = 0;
    return memory_read(getpid(), (uintptr_t)&byte, &byte, 1) == -EPERM;
}

bool permission_to_read(pid_t pid) {
    /* The kernel guards this file as it does the memory. */
    char text[32];
    return !is_filtered() &&
           file_read_small(AT_FDCWD, proc_path(pid, "personality").text, text, sizeof text) > 0;
}

static bool has_capability(void) {
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    return syscall(SYS_capget, &header, sets) == 0 &&
           sets[CAP_TO_INDEX(CAP_SYS_PTRACE)].effective & CAP_TO_MASK(CAP_SYS_PTRACE);
}

/* Yama leaves a process's links open. Whatever else closes its memory closes them too. */
static bool only_yama_objects(pid_t pid) {
    char target[2];
    return file_read_link(AT_FDCWD, proc_path(pid, "exe").text, target, sizeof target) > 0;
}

static const char *way_to_capability(void) {
    /* What is not in the bounding set, sudo cannot give either. */
    if (prctl(PR_CAPBSET_READ, CAP_SYS_PTRACE) == 0)
        return geteuid() ? "run `unstall why PID` as root with CAP_SYS_PTRACE (docker: --cap-add "
                           "SYS_PTRACE)"
                         : "grant CAP_SYS_PTRACE (docker: --cap-add SYS_PTRACE)";
    if (prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1)
        return "run `unstall why PID` from a login as root, since sudo is barred here";
    /* sudo has a path of its own, without the folders that pip installs into. */
    return "use `sudo $(which unstall) why PID`";
}

const char *permission_remedy(struct arena *arena, pid_t pid) {
    char scope[16] = "";
    (void)file_read_small(AT_FDCWD, "/proc/sys/kernel/yama/ptrace_scope", scope, sizeof scope);
    if (scope[0] == YAMA_NOBODY)
        return "with kernel.yama.ptrace_scope at 3 nothing grants it until the next boot";
    if (is_filtered())
        return "allow process_vm_readv in the seccomp filter (docker: --cap-add SYS_PTRACE)";
    if (has_capability())
        return "CAP_SYS_PTRACE does not grant it here, so run `unstall why PID` as root outside "
               "any container or security profile";
    bool ancestor_may = scope[0] == YAMA_ANCESTORS && only_yama_objects(pid);
    return arena_printf(arena, "%s%s", way_to_capability(),
                        ancestor_may ? ", or start the job with `unstall run --`" : "");
}
