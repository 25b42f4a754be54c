#include "probe/native/walk.h"

static struct code_range *find_code(const struct walk_context *context, struct address_space *space,
                                    pid_t tid, uint64_t address) {
    struct code_range *code = space_code(space, address);
    if (!code && space->read_at < context->started && space_read(space, tid) == 0)
        code = space_code(space, address);
    return code;
}

static bool is_settled(const struct code_site *site) {
    return catalog_settled(site, TOPIC_RULE) && catalog_settled(site, TOPIC_NAME) &&
           catalog_settled(site, TOPIC_LINES);
}

/* Opens the file only if it is new or there is something to ask about it. */
static struct code_site *find_site(const struct walk_context *context,
                                   const struct address_space *space, struct code_range *code,
                                   uint64_t address) {
    uint64_t offset = address - code->mapping.start + code->mapping.offset;
    struct code_site *site =
        code->module ? catalog_site(context->catalog, code->module, offset) : NULL;
    if (code->opened_in == context->capture ||
        (site && (is_settled(site) || site->module->fd >= 0)))
        return site;
    code->opened_in = context->capture;
    struct module *module = catalog_open(context->catalog, space->living, &code->mapping);
    if (!module)
        return site;
    code->module = module;
    return catalog_site(context->catalog, module, offset);
}

static bool skip_caller(const struct walk_context *context, struct address_space *space,
                        struct walk *walk) {
    for (uint64_t offset = 0; unwind_skip(&walk->copy, &offset, &walk->next);)
        if (find_code(context, space, walk->stack->tid, walk->next.caller.pc - 1))
            return true;
    return false;
}

/* Adds the next frame and steps to its caller. False if it must wait or has come to an end. */
static bool add_frame(const struct walk_context *context, struct address_space *space,
                      struct walk *walk) {
    bool first = walk->frames.len == 0;
    const struct registers *registers = first ? &walk->copy.registers : &walk->next.caller;
    /* A return address may already belong to the next line, or to the next function. */
    uint64_t address = registers->pc - walk->in_call;
    struct code_range *code = find_code(context, space, walk->stack->tid, address);
    struct code_site *site = code ? find_site(context, space, code, address) : NULL;
    if (site && !catalog_settled(site, TOPIC_RULE) && site->module->fd >= 0) {
        catalog_want(context->catalog, site, TOPIC_RULE);
        return false;
    }

    walk->done = true;
    bool plausible =
        walk->next.inferred ? site && (site->rule.ends_a_call || site->rule.signal) : code != NULL;
    if (!first && !plausible) {
        walk->frames.at[walk->frames.len - 1].state = 0;
        return false;
    }
    struct walked_frame *frame = LIST_PUSH(context->scratch, walk->frames);
    *frame = (struct walked_frame){.pc = registers->pc, .site = site};
    if (!site) {
        if (code && code->mapping.path[0])
            frame->path = arena_strdup(context->scratch, code->mapping.path);
        return false;
    }
    catalog_want(context->catalog, site, TOPIC_NAME);
    catalog_want(context->catalog, site, TOPIC_LINES);
    walk->whole = site->rule.outermost;
    if (walk->whole)
        return false;
    if (!unwind_step(&walk->copy, registers, walk->in_call, &site->rule, &walk->next) &&
        !(first && !(registers->known & REGISTER_BIT(ARCH_FP)) &&
          skip_caller(context, space, walk)))
        return false;
    frame->state = walk->next.state;
    walk->in_call = !site->rule.signal;
    walk->done = walk->frames.len == NATIVE_MAX_FRAMES;
    return !walk->done;
}

void walk_advance(const struct walk_context *context, struct address_space *space,
                  struct walk *walk) {
    while (!walk->done && add_frame(context, space, walk))
        continue;
}

static const char *copy_text(const struct walk_context *context, struct arena *arena,
                             struct shared_text *shared) {
    if (shared->copied_in != context->capture) {
        shared->copied_in = context->capture;
        shared->copy = arena_strdup(arena, shared->text);
    }
    return shared->copy;
}

static size_t inlined_count(const struct walked_frame *frame) {
    return frame->site && frame->site->places.len > 0 ? frame->site->places.len - 1 : 0;
}

/* Writes the innermost `inlined` of the functions that are inlined into a frame, then the frame. */
static void publish_frame(const struct walk_context *context, struct arena *arena,
                          const struct walked_frame *walked, size_t inlined,
                          struct native_frame *ret_frames) {
    struct code_site *site = walked->site;
    for (size_t i = 0; i <= inlined; i++) {
        struct native_frame *frame = &ret_frames[i];
        *frame = (struct native_frame){.pc = walked->pc, .state = walked->state};
        if (!site) {
            frame->module = arena_strdup(arena, walked->path);
            continue;
        }
        frame->inlined = i < inlined;
        frame->module = copy_text(context, arena, &site->module->path);
        frame->function = copy_text(context, arena, &site->function);
        if (site->places.len == 0)
            continue;
        struct source_place *place = &site->places.at[frame->inlined ? i : site->places.len - 1];
        frame->file = copy_text(context, arena, &place->file);
        frame->line = place->line;
        if (frame->inlined)
            frame->function = copy_text(context, arena, &place->function);
    }
}

void walk_publish(const struct walk_context *context, const struct walk *walk,
                  struct arena *arena) {
    /* Inlined functions get only the room that real frames leave. */
    size_t spare = 0;
    FOR_EACH (frame, walk->frames)
        spare += inlined_count(frame);
    spare = MIN(spare, NATIVE_MAX_FRAMES - walk->frames.len);

    struct native_stack *stack = walk->stack;
    stack->whole = walk->whole;
    stack->frames.cap = walk->frames.len + spare;
    stack->frames.at = ARENA_ARRAY(arena, struct native_frame, stack->frames.cap);
    FOR_EACH (frame, walk->frames) {
        size_t inlined = MIN(inlined_count(frame), spare);
        publish_frame(context, arena, frame, inlined, stack->frames.at + stack->frames.len);
        stack->frames.len += inlined + 1;
        spare -= inlined;
    }
}
