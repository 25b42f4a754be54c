#include "report/stack_groups.h"

#include "analysis/site.h"

static const char *const role_names[] = {"main", "helper", "thread", "other"};

static void put_frame(struct buf *out, const struct frame *frame) {
    buf_printf(out, "  %c %s", frame->user ? '>' : ' ', stack_frame_file(frame));
    if (frame->line)
        buf_printf(out, ":%d", frame->line);
    buf_printf(out, "  %s", frame->function ? frame->function : "?");
    if (frame->text)
        buf_printf(out, "    %s", frame->text);
    buf_putc(out, '\n');
}

static void put_frames(struct buf *out, const frame_list *frames, struct stacks_style style) {
    for (size_t i = 0, folded; i < frames->len; i += MAX(folded, 1)) {
        folded = stack_folded(frames, i, style);
        if (folded > 1)
            buf_printf(out, "    ... %zu library frames\n", folded);
        else
            put_frame(out, &frames->at[i]);
    }
}

static void put_text(struct arena *arena, struct buf *out, const stack_group_list *groups,
                     struct stacks_style style) {
    size_t hidden = 0;
    FOR_EACH (group, *groups) {
        if (group->dull && !style.all) {
            hidden += group->threads;
            continue;
        }
        const struct thread *thread = group->thread;
        const frame_list *native = stack_native_frames(thread, style);
        buf_puts(out, group > groups->at ? "\n" : "");
        buf_printf(out, "%s\n", stack_group_title(arena, group));
        put_frames(out, &thread->python, style);
        if (native->len && thread->python.len)
            buf_puts(out, "  native:\n");
        put_frames(out, native, style);
        if (native->len && thread->native_cut)
            buf_puts(out, "    ... the rest could not be unwound\n");
    }
    if (hidden)
        buf_printf(out, "\n%zu thread%s of libraries and launchers not shown; --all shows them.\n",
                   hidden, hidden > 1 ? "s" : "");
}

static void put_json_frames(struct buf *out, const char *name, const frame_list *frames) {
    buf_printf(out, ",\"%s\":[", name);
    FOR_EACH (frame, *frames) {
        buf_puts(out, frame > frames->at ? ",{\"function\":" : "{\"function\":");
        json_put_string(out, frame->function);
        report_json_string(out, "file", frame->file);
        buf_printf(out, frame->line ? ",\"line\":%d" : ",\"line\":null", frame->line);
        if (frame->module)
            report_json_string(out, "module", frame->module);
        buf_printf(out, ",\"user\":%s}", frame->user ? "true" : "false");
    }
    buf_putc(out, ']');
}

static void put_json(struct buf *out, const struct snapshot *snapshot,
                     const stack_group_list *groups, const string_list *notes,
                     struct stacks_style style) {
    buf_printf(out, "{\"schema\":%d,\"event\":\"stacks\",\"time\":%.3f,\"stacks\":[", REPORT_SCHEMA,
               snapshot->time);
    FOR_EACH (group, *groups) {
        buf_printf(out, "%s{\"role\":\"%s\",\"threads\":%zu,", group > groups->at ? "," : "",
                   role_names[group->role], group->threads);
        report_json_numbers(out, "ranks", &group->ranks);
        buf_putc(out, ',');
        SCOPED_ARENA struct arena arena = {0};
        int_list pids = {0};
        FOR_EACH (pid, group->pids)
            int_list_add(&arena, &pids, pid_local(*pid));
        report_json_numbers(out, "pids", &pids);
        if (group->hosts.len)
            report_json_strings(out, "hosts", &group->hosts);
        put_json_frames(out, "python", &group->thread->python);
        put_json_frames(out, "native", stack_native_frames(group->thread, style));
        buf_putc(out, '}');
    }
    buf_putc(out, ']');
    report_json_strings(out, "notes", notes);
    buf_puts(out, "}\n");
}

void report_stacks(struct buf *out, const struct history *history, const struct snapshot *snapshot,
                   const string_list *notes, struct stacks_style style) {
    SCOPED_ARENA struct arena arena = {0};
    stack_group_list groups = stack_groups(&arena, history, snapshot, style);
    if (style.json) {
        put_json(out, snapshot, &groups, notes, style);
        return;
    }
    put_text(&arena, out, &groups, style);
    FOR_EACH (note, *notes)
        report_paragraph(out, "Note: ", "  ", *note);
}
