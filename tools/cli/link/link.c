// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A link that is up: operations, failures and closing. */
#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "link/link.h"
#include "report.h"

/* A failing command waits this long for its peer to learn the cause. */
#define ABORT_TIMEOUT_NS (5 * NSEC_PER_SEC)

static noreturn void __printf(2, 3) link_fail(struct link *link, const char *format, ...)
{
	char cause[PATH_MAX + 256];
	va_list args;

	va_start(args, format);
	vsnprintf(cause, sizeof(cause), format, args);
	va_end(args);
	if (!link->on_failure)
		die("%s", cause);
	complain("%s", cause);
	xcomm_worker_destroy(link->worker);
	longjmp(*link->on_failure, 1);
}

void link_check_post(struct link *link, int err)
{
	if (err)
		link_fail(link, "cannot post an operation for the %s: %s", link->peer_role,
			  xcomm_strerror(err));
}

void link_send(struct link *link, const void *buf, size_t length, uint64_t tag, uint64_t imm,
	       uint64_t id, uint32_t flags)
{
	link_check_post(link,
			xcomm_tag_send(link->worker, link->ep, buf, length, tag, imm, id, flags));
}

void link_recv(struct link *link, void *buf, size_t length, uint64_t tag, uint64_t id,
	       uint32_t flags)
{
	link_check_post(link, xcomm_tag_recv(link->worker, link->ep, buf, length, tag,
					     XCOMM_EXACT_TAG, id, flags));
}

static void link_collect(struct link *link, bool wait)
{
	const unsigned int max = ARRAY_SIZE(link->batch);
	int count = (link->spin ? xcomm_spin : xcomm_wait)(link->worker, link->batch, max,
							   wait ? -1 : 0);

	if (count < 0 && count != -EINTR)
		die("cannot read completions: %s", xcomm_strerror(count));
	link->next = 0;
	link->collected = count < 0 ? 0 : count;
}

const struct xcomm_completion *link_next_raw(struct link *link, bool wait)
{
	while (link->next == link->collected) {
		link_collect(link, wait);
		if (!link->collected && !wait)
			return NULL;
	}
	return &link->batch[link->next++];
}

/* An operation that the connection's end cut short may not bear that end's cause. */
static int link_first_cause(const struct link *link, int status)
{
	struct xcomm_info info = { .size = sizeof(info) };

	if (!link->worker || xcomm_query(link->worker, link->ep, &info))
		return status;
	return info.status ? info.status : status;
}

void link_describe(const struct link *link, int status, char *text, size_t size)
{
	const char *peer = link->peer_role;

	status = link_first_cause(link, status);
	/* A process that ends gives its sends up first, and its goodbye may still be on the way. */
	if (status == -ECONNRESET || status == -ESHUTDOWN || status == -EREMOTEIO)
		snprintf(text, size, "the %s went away before the end", peer);
	else if (status == -EOWNERDEAD)
		snprintf(text, size, "the %s went away before the end: it was killed", peer);
	else if (status == -ETIMEDOUT)
		snprintf(text, size, "the %s stopped answering; check its host and the network",
			 peer);
	else if (status == -ENODEV)
		snprintf(text, size, "lost the %s: the RDMA device was removed", peer);
	else
		snprintf(text, size, "the connection to the %s failed: %s", peer,
			 xcomm_strerror(status));
}

static noreturn void link_die(struct link *link, int status)
{
	char cause[LINK_CAUSE_SIZE];

	link_describe(link, status, cause, sizeof(cause));
	link_fail(link, "%s", cause);
}

bool link_filter(struct link *link, const struct xcomm_completion *completion)
{
	switch (completion->kind) {
	case XCOMM_KIND_REQUEST:
		/* This fails only if closing the listener has rejected it already. */
		xcomm_reject(link->worker, completion->handle);
		return false;
	case XCOMM_KIND_CONNECTED:
	case XCOMM_KIND_ERROR:
		if (completion->handle != link->ep)
			link_check_post(link, xcomm_ep_close(link->worker, completion->handle, 0,
							     XCOMM_FORCE));
		else if (completion->status)
			link_die(link, completion->status);
		return false;
	case XCOMM_KIND_CLOSED:
		return false;
	}
	if (completion->user_data == LINK_ABORT) {
		if (!completion->status)
			link_fail(link, "the %s failed: %s", link->peer_role, link->peer_failure);
		return false;
	}
	if (completion->status)
		link_die(link, completion->status);
	return true;
}

const struct xcomm_completion *link_next(struct link *link, bool wait)
{
	const struct xcomm_completion *completion;

	do
		completion = link_next_raw(link, wait);
	while (completion && !link_filter(link, completion));
	return completion;
}

/* A synchronous send, so that the peer reads the cause before it sees the connection end. */
static void link_tell_peer(struct link *link, const char *cause)
{
	const size_t room = sizeof(link->peer_failure) - 1;
	struct xcomm_completion done;
	size_t length = strlen(cause);

	/* The cause proper comes last, after a file name of any length. */
	if (length > room) {
		cause += length - room;
		length = room;
	}
	if (xcomm_tag_send(link->worker, link->ep, cause, length, LINK_ABORT, 0, LINK_ABORT,
			   XCOMM_SYNC))
		return;
	while (xcomm_wait(link->worker, &done, 1, ABORT_TIMEOUT_NS) > 0)
		if (done.kind == XCOMM_KIND_SEND && done.user_data == LINK_ABORT)
			return;
}

void link_abort(struct link *link, const char *format, ...)
{
	char cause[PATH_MAX + 256];
	va_list args;

	va_start(args, format);
	vsnprintf(cause, sizeof(cause), format, args);
	va_end(args);
	link_tell_peer(link, cause);
	xcomm_worker_destroy(link->worker);
	link->worker = NULL;
	link_fail(link, "%s", cause);
}

int link_close(struct link *link)
{
	const struct xcomm_completion *completion;

	link->spin = false;
	link_check_post(link, xcomm_ep_close(link->worker, link->ep, 0, 0));
	do
		completion = link_next_raw(link, true);
	while (completion->kind != XCOMM_KIND_CLOSED || completion->handle != link->ep);
	xcomm_worker_destroy(link->worker);
	link->worker = NULL;
	return completion->status;
}
