/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A context and a worker that are driven without the library. */
#ifndef SUPPORT_RAW_H
#define SUPPORT_RAW_H

#include <xcomm/ioctl.h>
#include <xcomm/ring.h>

#include "side.h"

/* An ioctl's argument with its size set. */
#define IOC(type, ...) \
	(&(struct xcomm_ioc_##type){ .size = sizeof(struct xcomm_ioc_##type), __VA_ARGS__ })

struct raw {
	int context, worker;
	struct xcomm_ioc_worker layout;
	struct xcomm_rings *rings;
	struct xcomm_sqe *sq;
	struct xcomm_completion *cq;
};

/* As ioctl(), but returns a negative errno. */
int call(int fd, unsigned long command, void *arg);

void raw_open(struct raw *raw, const struct xcomm_worker_attr *attr);
void raw_close(struct raw *raw);
void raw_push(struct raw *raw, const struct xcomm_sqe *sqe);
int raw_submit(struct raw *raw);
/* Submits, and waits for the next completion. */
struct xcomm_completion raw_next(struct raw *raw);
/* Connects to a side that listens, and waits until the endpoint is up. */
xcomm_handle raw_join(struct raw *raw, struct side *server);

#endif
