/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Child processes. A child reports that it has got somewhere by stopping
 * itself, and dies with its parent.
 */
#ifndef SUPPORT_CHILD_H
#define SUPPORT_CHILD_H

#include <sys/types.h>

#include "side.h"

#define ORDINARY_USER 61000

/* What most children need to know. Each gets its own copy. */
struct job {
	const char *transport;
	union address address;
	const struct xcomm_ep_attr *attr;
	size_t size;
	void *extra;
};

#define spawn(function, ...) start_child(function, &(struct job){ __VA_ARGS__ })
pid_t start_child(void (*function)(const struct job *job), const struct job *job);

/* In the child. */
void connect_as_told(struct side *side, const struct job *job);
void stop_self(void);
void become_user(uid_t uid);

/* In the parent. */
void await_stop(pid_t child);
void resume(pid_t child);
/* Returns the wait status, which is zero if the child's function returned. */
int await_exit(pid_t child);
void kill_child(pid_t child);

/* A process that ends closes in good order unless it has to abandon a transfer. */
bool means_peer_has_gone(int status);

/* Of descriptors 0 to 2. The second returns how many were taken meanwhile. */
void close_stdio(void);
int restore_stdio(void);

/* Waits until a thread of any process sleeps. */
void await_sleep(pid_t thread);
/* Whether a kernel stack, of any task in the guest, has this function. */
bool some_task_is_in(const char *function);

#endif
