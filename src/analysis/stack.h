/* What a thread's frames say that it is doing. */
#pragma once

#include "model/catalog.h"

#define PEER_OPERATIONS (DOING(ACT_COLLECTIVE) | DOING(ACT_SEND) | DOING(ACT_RECEIVE))

struct reading {
    /* Sets of activities: */
    activity_set inner;  /* Of the Python frames that the user's innermost line has called. */
    activity_set whole;  /* Of all Python frames. */
    activity_set native; /* Of the native frames. */

    const struct frame *user;      /* thread_user_frame() */
    const struct frame *looping;   /* The innermost user frame that is inside a loop. */
    const struct frame *waiting;   /* The outermost inner Python frame that names a wait. */
    const struct frame *operation; /* The frame, Python or native, that names a peer operation. */
    bool own_code; /* It runs the user's code, rather than idling in a library's loop below it. */
    bool exits;    /* For a main thread: it is shutting the program down. */
    bool computes; /* A native library other than the interpreter is at work. */
};

struct reading stack_read(const struct thread *thread);
/* Those of all the frames. */
activity_set stack_activities(const frame_list *frames);
