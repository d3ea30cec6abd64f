/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the library's files share. None of it is exported. */
#ifndef XCOMM_LIB_INTERNAL_H
#define XCOMM_LIB_INTERNAL_H

#include <errno.h>
#include <pthread.h>
#include <stdbool.h>
#include <sys/ioctl.h>
#include <sys/queue.h>
#include <sys/types.h>

#include <xcomm/ioctl.h>
#include <xcomm/ring.h>
#include <xcomm/xcomm.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define offsetofend(type, field) (offsetof(type, field) + sizeof(((type *)0)->field))

/* The longest struct with a size, as in the module. */
#define MAX_ATTR_SIZE 4096

/* What the environment said when a context was created. */
struct xcomm_tuning {
	const char *transports; /* only during that call */
	int flags; /* the context's */
	char devices[XCOMM_DEVICE_LIST_SIZE]; /* likewise */
	unsigned int ifindex;
	struct xcomm_ep_attr attr;
};

/* A caller's struct may be longer than ours, and the module judges its tail. */
union xcomm_any_ep_attr {
	struct xcomm_ep_attr attr;
	char bytes[MAX_ATTR_SIZE];
};

int xcomm_tuning_read(struct xcomm_tuning *tuning);
/* On standard error, at most once. */
void xcomm_warn_of_infiniband(void);
/* Returns @attr, or its tuned copy in @room. */
const void *xcomm_tuning_apply(const struct xcomm_tuning *tuning, const struct xcomm_ep_attr *attr,
			       union xcomm_any_ep_attr *room);

struct xcomm_context {
	int fd;
	struct xcomm_tuning tuning;
};

TAILQ_HEAD(xcomm_kept_list, xcomm_kept);

/* The locks are taken only if @threads is set. Only cq_lock nests, inside sq_lock. */
struct xcomm_worker {
	/* Fixed at creation. */
	int fd;
	pid_t creator;
	bool threads;
	struct direct *direct; /* NULL without XCOMM_WORKER_DIRECT */
	xcomm_handle peer;
	struct xcomm_rings *rings;
	size_t map_size;
	struct xcomm_sqe *sq;
	const struct xcomm_completion *cq;
	uint32_t sq_entries;
	uint32_t cq_entries;
	uint32_t max_requests;
	uint32_t max_am_header;
	size_t am_arena_size;
	struct xcomm_tuning tuning;

	void *am_arena; /* mapped with the first handler, and set atomically */

	pthread_mutex_t sq_lock; /* guards sq_tail, @sq, *@direct and every enter that submits */
	pthread_mutex_t cq_lock; /* guards cq_head and @closing */
	pthread_mutex_t permit_lock; /* keeps permits for the call that they were shown for */
	void *closing; /* a tsearch() tree; see unmap.c */

	bool was_woken; /* by xcomm_wake(), and no xcomm_wait_for() has returned since; atomic */

	/* See kept.c. They are used only without @threads. */
	bool has_kept;
	bool has_unplaced;
	struct xcomm_kept_list kept;
	void *kept_tree;
	struct xcomm_completion unplaced;
};

static inline void xcomm_lock(struct xcomm_worker *worker, pthread_mutex_t *mutex)
{
	if (unlikely(worker->threads))
		pthread_mutex_lock(mutex);
}

static inline void xcomm_unlock(struct xcomm_worker *worker, pthread_mutex_t *mutex)
{
	if (unlikely(worker->threads))
		pthread_mutex_unlock(mutex);
}

static inline int xcomm_ioctl(int fd, unsigned long command, const void *arg)
{
	int ret = ioctl(fd, command, arg);

	return ret < 0 ? -errno : ret;
}

static inline int xcomm_act_on_handle(int fd, unsigned long command, xcomm_handle handle,
				      uint64_t value)
{
	struct xcomm_ioc_handle arg = { .size = sizeof(arg), .handle = handle, .arg = value };

	return xcomm_ioctl(fd, command, &arg);
}

/* unmap.c. The first two take cq_lock, and the third is called under it. */
int xcomm_unmap_on_close(struct xcomm_worker *worker, xcomm_handle region, void *addr, size_t size,
			 bool quiet);
void xcomm_unmap_withdraw(struct xcomm_worker *worker, xcomm_handle region);
/* Returns how many of the completions the program is to see, which it moves to the front. */
unsigned int xcomm_unmap_closed(struct xcomm_worker *worker, struct xcomm_completion *completions,
				unsigned int count);
void xcomm_unmap_abandon(struct xcomm_worker *worker);

/* kept.c. The first gives -ENOMEM, and must then be called again with worker->unplaced. */
int xcomm_kept_add(struct xcomm_worker *worker, const struct xcomm_completion *completion);
bool xcomm_kept_take(struct xcomm_worker *worker, uint64_t user_data,
		     struct xcomm_completion *completion);
int xcomm_kept_take_oldest(struct xcomm_worker *worker, struct xcomm_completion *completions,
			   unsigned int max);
void xcomm_kept_free(struct xcomm_worker *worker);

/* permit.c. For the ioctls that listen or connect. */
int xcomm_open_ioctl(struct xcomm_worker *worker, unsigned long command, void *arg);

int xcomm_copy_addr(struct __kernel_sockaddr_storage *to, const struct sockaddr *addr,
		    socklen_t addrlen);

#endif
