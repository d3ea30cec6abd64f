// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Polling, and sleeping on, the workers of a queue's or a counter's endpoints. */
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "descriptor.h"
#include "op.h"

static int watch(struct xfi_pollset *set, int change, int fd)
{
	struct epoll_event event = { .events = EPOLLIN };

	return set->wait_fd >= 0 && epoll_ctl(set->wait_fd, change, fd, &event) ? -errno : 0;
}

/* The set must be destroyed even if this fails. */
int xfi_pollset_init(struct xfi_pollset *set, struct fid_domain *domain, enum fi_wait_obj wait_obj)
{
	*set = (struct xfi_pollset){ .domain = container_of(domain, struct xfi_domain, fid),
				     .wait_fd = -1,
				     .wake_fd = -1 };
	pthread_mutex_init(&set->lock, NULL);
	set->domain->users++;
	if (!wait_obj)
		return 0;
	if (xfi_check_wait_obj(wait_obj))
		return -FI_ENOSYS;

	set->wake_fd = xcomm_above_stdio(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
	if (set->wake_fd < 0)
		return -errno;
	set->wait_fd = xcomm_above_stdio(epoll_create1(EPOLL_CLOEXEC));
	return set->wait_fd < 0 ? -errno : watch(set, EPOLL_CTL_ADD, set->wake_fd);
}

void xfi_pollset_destroy(struct xfi_pollset *set)
{
	if (set->wait_fd >= 0)
		close(set->wait_fd);
	if (set->wake_fd >= 0)
		close(set->wake_fd);
	pthread_mutex_destroy(&set->lock);
	set->domain->users--;
}

int xfi_pollset_join(struct xfi_pollset *set, struct xfi_ep *ep)
{
	struct xfi_member *member = ep->members;
	int err;

	for (; member->set; member++)
		if (member->set == set)
			return 0;
	err = watch(set, EPOLL_CTL_ADD, xcomm_worker_fd(ep->worker));
	if (err)
		return err;
	*member = (struct xfi_member){ .ep = ep, .set = set };
	xfi_lock(set->domain, &set->lock);
	LIST_INSERT_HEAD(&set->members, member, link);
	xfi_unlock(set->domain, &set->lock);
	return 0;
}

void xfi_pollsets_leave(struct xfi_ep *ep)
{
	for (size_t i = 0; i < count_of(ep->members) && ep->members[i].set; i++) {
		struct xfi_pollset *set = ep->members[i].set;

		xfi_lock(set->domain, &set->lock);
		LIST_REMOVE(&ep->members[i], link);
		xfi_unlock(set->domain, &set->lock);
		watch(set, EPOLL_CTL_DEL, xcomm_worker_fd(ep->worker));
		ep->members[i].set = NULL;
	}
}

/* Returns how many completions the workers had, for whichever queue. */
int xfi_pollset_poll(struct xfi_pollset *set, bool will_sleep)
{
	struct xfi_member *member;
	int total = 0, err = 0;

	xfi_lock(set->domain, &set->lock);
	LIST_FOREACH(member, &set->members, link) {
		int count = xfi_progress(member->ep, will_sleep);

		if (count < 0)
			err = count;
		else
			total += count;
	}
	xfi_unlock(set->domain, &set->lock);
	return total ?: err;
}

void xfi_pollset_arm(struct xfi_pollset *set)
{
	eventfd_t count;

	eventfd_read(set->wake_fd, &count);
	set->armed = true;
}

/* A worker's descriptor no longer shows a sleeper what another reader has fetched. */
void xfi_pollset_wake(struct xfi_pollset *set)
{
	if (set->armed)
		eventfd_write(set->wake_fd, 1);
	set->armed = false;
}
