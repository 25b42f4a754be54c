#include "probe/hardware/tpu.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "model/catalog.h"
#include "model/mask.h"
#include "probe/files.h"
#include "probe/proc.h"
#include "probe/runtimes/tpu_metrics.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

static const double ANSWER_SECONDS = 1, RETRY_SECONDS = 15, LOG_SECONDS = 3;

enum { LOG_TAIL = 64 * 1024, LINE_LIMIT = 200 };

typedef LIST(struct accelerator *) chip_list;

static chip_list chips_of(struct arena *arena, struct hardware *hardware, int pid) {
    chip_list chips = {0};
    FOR_EACH (device, hardware->accelerators)
        if (device->kind == ACCELERATOR_TPU && int_list_has(&device->holders, pid))
            *LIST_PUSH(arena, chips) = device;
    return chips;
}

static int_list metrics_ports(struct arena *arena, int pid) {
    string_list environment = proc_environment(arena, pid);
    char *named = arena_strdup(arena, proc_getenv(&environment, "TPU_RUNTIME_METRICS_PORTS"));
    int_list ports = {0};
    while (named)
        int_list_add(arena, &ports, (int)strtol(strsep(&named, ","), NULL, 10));
    FOR_EACH_ROW (row, "tpu-metrics-port", 1)
        FOR_EACH (cell, row->cells)
            int_list_add(arena, &ports, (int)strtol(*cell, NULL, 10));
    return ports;
}

static int find_port(const struct snapshot *snapshot, const struct process *process) {
    SCOPED_ARENA struct arena scratch = {0};
    int_list ports = metrics_ports(&scratch, process->pid);
    FOR_EACH (file, process->files) {
        const struct socket *socket = file_socket(snapshot, file);
        if (socket && socket->tcp && socket->state == SOCKET_LISTENING &&
            int_list_has(&ports, socket->local_port))
            return socket->local_port;
    }
    return 0;
}

static int by_device(const void *a, const void *b) {
    return ORDER(((const struct tpu_reading *)a)->device, ((const struct tpu_reading *)b)->device);
}

/* The runtime numbers its devices across the slice, so only their order ties them to chips. Memory
 * is by device and the duty cycle by chip, and a chip may be two devices. */
static void share_out(tpu_reading_list *readings, const chip_list *chips) {
    size_t duties = 0, duty = 0;
    LIST_SORT(*readings, by_device);
    FOR_EACH (reading, *readings)
        duties += reading->duty_cycle >= 0;
    FOR_EACH (reading, *readings) {
        size_t place = (size_t)(reading - readings->at);
        struct device_load *load = &chips->at[place * chips->len / readings->len]->load;
        load->memory_used += MIN(MAX(reading->memory_used, 0), INT64_C(1) << 48);
        load->memory_total += MIN(MAX(reading->memory_total, 0), INT64_C(1) << 48);
        if (!(reading->duty_cycle >= 0) || duty == duties)
            continue;
        load = &chips->at[duty++ * chips->len / duties]->load;
        load->known = true;
        load->memory_busy = -1;
        load->busy = MAX(load->busy, (int)MIN(reading->duty_cycle, 100));
    }
}

void tpu_read_load(struct tpu_reader *reader, struct arena *arena, struct snapshot *snapshot) {
    SCOPED_ARENA struct arena scratch = {0};
    double deadline = clock_steady() + ANSWER_SECONDS;
    bool resting = clock_steady() < reader->retry;
    reader->error = resting ? reader->error : 0;
    FOR_EACH (process, snapshot->processes) {
        chip_list chips = chips_of(&scratch, &snapshot->hardware, process->pid);
        /* A process in the kernel's grip may never give up its environment. */
        bool readable = chips.len && !process->unresponsive && clock_steady() < deadline;
        int port = readable ? find_port(snapshot, process) : 0;
        if (!port || (resting && port == reader->failed_port))
            continue;
        tpu_reading_list readings = {0};
        int error = tpu_metrics_read(&scratch, process->pid, port, deadline, &readings);
        share_out(&readings, &chips);
        if (error) {
            reader->error = error;
            reader->failed_port = port;
            reader->retry = clock_steady() + RETRY_SECONDS;
        }
    }
    if (reader->error)
        *LIST_PUSH(arena, snapshot->hardware.problems) = arena_printf(
            arena, "the TPU runtime's metrics port %d %s, so the chips' duty cycle is missing",
            reader->failed_port,
            reader->error == -ETIMEDOUT ? "does not answer"
            : reader->error == -EPROTO  ? "answers with something else"
                                        : "cannot be reached");
}

/* A line begins with its severity and the date: "F0612 10:00:00.000000 ...". */
static bool tells_of_fault(const char *line) {
    const struct message_entry *message = messages_live(line, false);
    if ((line[0] == 'F' && isdigit((unsigned char)line[1])) ||
        (message && (message->kind == INCIDENT_DEVICE || message->kind == INCIDENT_DEVICE_BUSY)))
        return true;
    FOR_EACH_ROW (row, "tpu-log", 1)
        FOR_EACH (text, row->cells)
            if (text_has(line, *text))
                return true;
    return false;
}

static void read_log(struct tpu_reader *reader, const char *path) {
    SCOPED_ARENA struct arena scratch = {0};
    SCOPED_BUF struct buf tail = {0};
    struct statx status;
    if (files_stat_cached(path, &status) < 0 || !S_ISREG(status.stx_mode))
        return;
    SCOPED_FD int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0 || (status.stx_size > LOG_TAIL && lseek(fd, -LOG_TAIL, SEEK_END) < 0))
        return;
    (void)fd_read_all(fd, LOG_TAIL, &tail);
    for (char *rest = tail.data; rest;) {
        const char *line = strsep(&rest, "\n"), *place = strstr(line, "] ");
        if (!tells_of_fault(line))
            continue;
        line = place ? place + strlen("] ") : line;
        snprintf(reader->log_line, sizeof reader->log_line, "%s",
                 mask_secrets(&scratch, line, strlen(line), LINE_LIMIT));
    }
}

/* By the descriptor that writes it, which finds it wherever it has been moved, and never an earlier
 * run's. */
void tpu_read_logs(struct tpu_reader *reader, struct arena *arena, struct snapshot *snapshot) {
    if (clock_steady() > reader->logs_read + LOG_SECONDS && !snapshot->files_hang) {
        reader->logs_read = clock_steady();
        reader->log_line[0] = '\0';
        FOR_EACH (process, snapshot->processes)
            FOR_EACH (file, process->files)
                if (files_is_tpu_log(file->path))
                    read_log(reader, proc_path(process->pid, "fd/%d", file->fd).text);
    }
    if (reader->log_line[0])
        snapshot->hardware.tpu_log = arena_strdup(arena, reader->log_line);
}
