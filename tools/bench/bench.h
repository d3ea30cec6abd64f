/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the benchmark's programs share. */
#ifndef BENCH_BENCH_H
#define BENCH_BENCH_H

#include <xcomm/xcomm.h>

#include "timing.h"

static inline void check(int status)
{
	if (status < 0)
		errx(1, "%s", xcomm_strerror(status));
}

static inline double read_field(const char *path, const char *name)
{
	FILE *file = fopen(path, "r");
	char line[128];

	while (file && fgets(line, sizeof(line), file)) {
		if (!strncmp(line, name, strlen(name))) {
			fclose(file);
			return strtod(line + strlen(name), NULL);
		}
	}
	errx(1, "%s has no %s", path, name);
}

static inline double kernel_kib(void)
{
	return read_field("/proc/meminfo", "Slab:") + read_field("/proc/meminfo", "VmallocUsed:");
}

static inline struct xcomm_worker *open_worker(void)
{
	struct xcomm_context *context;
	struct xcomm_worker *worker;

	check(xcomm_context_create(NULL, &context));
	check(xcomm_worker_create(context, NULL, &worker));
	xcomm_context_destroy(context);
	return worker;
}

/* Listens on @text, and returns the address with its port. */
static inline struct sockaddr *listen_on(struct xcomm_worker *worker, const char *text,
					 const struct xcomm_ep_attr *attr, struct xcomm_info *info)
{
	struct sockaddr_storage addr;
	xcomm_handle listener;

	check(xcomm_resolve(text, &addr, 1));
	check(xcomm_listen(worker, (struct sockaddr *)&addr, sizeof(addr), XCOMM_LISTEN_ACCEPT,
			   attr, &listener));
	info->size = sizeof(*info);
	check(xcomm_query(worker, listener, info));
	return (struct sockaddr *)&info->local;
}

/* Skips other completions. Only an endpoint's error event may have a status. */
static inline struct xcomm_completion await(struct xcomm_worker *worker, enum xcomm_kind kind)
{
	struct xcomm_completion done = { 0 };

	while (done.kind != kind) {
		check(xcomm_wait(worker, &done, 1, -1));
		if (done.kind != XCOMM_KIND_ERROR || kind != XCOMM_KIND_ERROR)
			check(done.status);
	}
	return done;
}

#endif
