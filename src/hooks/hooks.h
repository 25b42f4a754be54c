/* Tells others what becomes of a job: the user's command, and a webhook. Each call is a child
 * process with a time limit, for which nothing waits. */
#pragma once

#include "model/verdict.h"

/* The URL is as good as a password, so `launch` passes it on in this, and the job never sees it. */
#define NOTIFY_VARIABLE "UNSTALL_NOTIFY"

enum hook_event { HOOK_STUCK, HOOK_RESTARTED, HOOK_GAVE_UP, HOOK_FINISHED };

/* The strings must outlast the hooks. */
struct hook_settings {
    const char *command;   /* For sh -c, or NULL. */
    const char *url;       /* Or NULL. */
    const char *job;       /* Its command line, clean and masked. */
    const char *directory; /* The run directory, or NULL. */
    /* For whole lines about a hook that has failed. */
    void (*say)(void *context, const char *lines);
    void *context;
    double limit; /* On each call, in seconds; 0 for the usual ones. */
};

struct hook_news {
    enum hook_event event;
    int attempt;
    const char *text;              /* One clean sentence. */
    const struct verdict *verdict; /* What led to this; never NULL. */
};

struct hooks;

/* Gives what is wrong with the URL, or that curl is missing; or NULL. The URL is not quoted. */
const char *hooks_check_url(struct arena *arena, const char *url);

struct hooks *hooks_open(const struct hook_settings *settings);
/* Waits at most that long for what is under way, which then goes on by itself. Accepts a pointer
 * to NULL. */
void hooks_close(struct hooks **pointer, double seconds);
/* Returns at once. */
void hooks_fire(struct hooks *hooks, const struct hook_news *news);
/* Reaps its own children and no others, and tells of those that failed. Gives the time on the
 * steady clock at which to call again: infinite if none is left. */
double hooks_attend(struct hooks *hooks);
