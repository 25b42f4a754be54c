/* What the rules about accelerators have in common. */
#pragma once

#include "analysis/rules/rule.h"

/* "GPU 3 (0000:3b:00.0)", "TPU chip 0 (/dev/accel0)". */
const char *say_device(const struct scene *scene, const struct accelerator *device);
/* "rank 0", or "process 77 (python old.py), which has run for 2 h outside the job". */
const char *say_device_holder(const struct scene *scene, int pid);
/* A process other than `pid` that may keep the device from it, one outside the job if there is any;
 * or 0. */
int other_holder(const struct scene *scene, const struct accelerator *device, int pid);
/* Who keeps the TPU from `pid`, by the lock or by a chip's node; or 0. */
int tpu_rival(const struct scene *scene, int pid);
/* Puts a verdict off while the answers to a deferred question may yet change it. */
void await_counts(const struct scene *scene, struct diagnosis *diagnosis);
/* Adds what the counters of a process's device show, and whatever else is known against it. */
void add_device_evidence(const struct scene *scene, int pid, struct diagnosis *diagnosis);
/* With NCCL or RCCL a rank that waits for its device may be in a collective of its own. */
bool has_device_collectives(const struct process *process);
/* device_activity_of, for a thread's process. */
enum device_activity node_activity(const struct scene *scene, const struct node *node);
/* Whether a fault of that time or later can be why a thread waits: it has not got on since. */
bool led_to_wait(const struct node *node, double time);
/* On the history's clock; 0 if there is none. */
double xid_time(const struct scene *scene, const struct device_health *health);
