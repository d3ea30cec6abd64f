// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Endpoints' lifetimes, their links, and which two of them are a pair.
 *
 * A worker's nth endpoint to another worker's address pairs with that one's nth endpoint back.
 * Each connects at first use, and gives its number as the client id. If a connection comes before
 * the program has created its endpoint, the endpoint is made then, and claimed later. The first
 * pair of two workers, which is usually the only one, shares a connection from the start.
 */
#include <search.h>

#include "internal.h"

/* In the numbers of endpoints to their own worker that pair with a neighbor, not themselves. */
#define TWIN (1ULL << 63)

struct peer {
	xcomm_handle id;
	uint64_t nr_created;
};

static int compare_handles(const void *a, const void *b)
{
	xcomm_handle first = *(const xcomm_handle *)a, second = *(const xcomm_handle *)b;

	return (first > second) - (first < second);
}

static int compare_pairs(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct xucp_pair));
}

/* It has no reference yet. */
struct ucp_ep *xucp_ep_new(struct ucp_worker *worker)
{
	struct ucp_ep *ep = xucp_must(xucp_alloc(worker, sizeof(*ep)));

	*ep = (struct ucp_ep){ .worker = worker };
	TAILQ_INIT(&ep->requests);
	TAILQ_INIT(&ep->waiters);
	STAILQ_INIT(&ep->held_ams);
	TAILQ_INIT(&ep->stream.receives);
	STAILQ_INIT(&ep->stream.chunks);
	snprintf(ep->name, sizeof(ep->name), "%p", ep);
	return ep;
}

static __attribute_noinline__ void free_ep(struct ucp_ep *ep)
{
	xucp_free(ep->devices);
	xucp_free(ep);
}

void xucp_ep_put(struct ucp_ep *ep)
{
	if (unlikely(!--ep->refs))
		free_ep(ep);
}

/* The program gets the pointer. */
void xucp_ep_hold(struct ucp_ep *ep)
{
	ep->refs += !ep->is_held;
	ep->is_held = true;
}

/* Completions could carry a pointer, but some come before the library knows their link. */
struct ucp_ep *xucp_ep_of(struct ucp_worker *worker, xcomm_handle handle)
{
	struct xucp_link **found;

	if (worker->last_link && worker->last_link->handle == handle)
		return worker->last_link->ep;
	found = tfind(&handle, &worker->links, compare_handles);
	if (!found)
		return NULL;
	worker->last_link = *found;
	return (*found)->ep;
}

void xucp_link_add(struct ucp_ep *ep, struct xucp_link *link, xcomm_handle handle)
{
	*link = (struct xucp_link){ handle, ep };
	xucp_must(tsearch(link, &ep->worker->links, compare_handles));
	ep->refs++;
}

void xucp_link_remove(struct xucp_link *link)
{
	struct ucp_ep *ep = link->ep;

	tdelete(link, &ep->worker->links, compare_handles);
	ep->worker->last_link = NULL;
	link->handle = 0;
	xucp_ep_put(ep);
}

/* The count must outlive the endpoints, as the peer's does. Returns NULL if it has none. */
static uint64_t *find_count(struct ucp_worker *worker, xcomm_handle id, bool twins)
{
	struct peer **found;

	if (twins)
		return &worker->nr_twins_made;
	found = tfind(&id, &worker->peers, compare_handles);
	return found ? &(*found)->nr_created : NULL;
}

static uint64_t *add_count(struct ucp_worker *worker, xcomm_handle id)
{
	struct peer *peer = xucp_must(xucp_alloc(worker, sizeof(*peer)));

	*peer = (struct peer){ .id = id };
	xucp_must(tsearch(peer, &worker->peers, compare_handles));
	return &peer->nr_created;
}

static struct ucp_ep *find_paired(struct ucp_worker *worker, struct xucp_pair pair)
{
	struct xucp_pair **found = tfind(&pair, &worker->pairs, compare_pairs);

	return found ? container_of(*found, struct ucp_ep, pair) : NULL;
}

static struct ucp_ep *add_paired(struct ucp_worker *worker, struct xucp_pair pair)
{
	struct ucp_ep *ep = xucp_ep_new(worker);

	ep->pair = pair;
	ep->by_address = true;
	ep->is_paired = true;
	ep->refs++;
	xucp_must(tsearch(&ep->pair, &worker->pairs, compare_pairs));
	return ep;
}

void xucp_pair_remove(struct ucp_ep *ep)
{
	if (!ep->is_paired)
		return;
	ep->is_paired = false;
	tdelete(&ep->pair, &ep->worker->pairs, compare_pairs);
	xucp_ep_put(ep);
}

/* Returns the program's next endpoint to @peer. */
struct ucp_ep *xucp_pair_create(struct ucp_worker *worker, xcomm_handle peer, bool wants_twin)
{
	bool is_twin = wants_twin && peer == xcomm_worker_peer(worker->xcomm);
	uint64_t number = (*(find_count(worker, peer, is_twin) ?: add_count(worker, peer)))++;
	struct xucp_pair pair = { peer, is_twin ? number | TWIN : number };
	struct ucp_ep *ep = find_paired(worker, pair);

	if (ep && !ep->is_closed)
		return ep;
	if (ep)
		xucp_pair_remove(ep);
	return add_paired(worker, pair);
}

/* For a connection to the worker's address. Returns its endpoint. */
struct ucp_ep *xucp_pair_accept(struct ucp_worker *worker, const struct xcomm_completion *event)
{
	struct xucp_pair pair = { event->source, event->imm };
	struct ucp_ep *ep = find_paired(worker, pair);

	/* The peer may have answered one that has finished, and made its endpoint only then. */
	if (ep && (ep->other.handle || ep->has_finished || ep->is_disconnected)) {
		xucp_pair_remove(ep);
		ep = NULL;
	}
	if (!ep) {
		const uint64_t *nr_created = find_count(worker, pair.peer, pair.number & TWIN);

		ep = add_paired(worker, pair);
		ep->is_closed = nr_created && (pair.number & ~TWIN) < *nr_created;
	}
	xucp_link_add(ep, ep->own.handle ? &ep->other : &ep->own, event->handle);
	return ep;
}

int xucp_pair_connect(struct ucp_ep *ep)
{
	struct xcomm_ep_attr attr = ep->worker->context->attr;
	uint64_t number = ep->pair.number;
	xcomm_handle handle;
	int err;

	attr.client_id = number & TWIN ? number ^ 1 : number;
	attr.flags |= number ? 0 : XCOMM_EP_SHARED;
	err = xcomm_connect_worker(ep->worker->xcomm, &ep->address, &attr, &handle);
	if (!err)
		xucp_link_add(ep, &ep->own, handle);
	xucp_report("connect to a worker", err);
	return err;
}

/*
 * For what only a connection can tell, such as whether the peer is on this host. It does not wait
 * for a server's program to accept.
 */
int xucp_ep_await(struct ucp_ep *ep)
{
	struct xcomm_info info = { .size = sizeof(info) };
	int err = ep->error ?: ep->own.handle ? 0 : xucp_pair_connect(ep);

	while (!err && !ep->is_up && ep->by_address) {
		err = xcomm_query(ep->worker->xcomm, ep->own.handle, &info) ?: info.status;
		if (err != -EINPROGRESS)
			break;
		xucp_events_keep(ep->worker);
		err = 0;
	}
	return err;
}

/* Until the connection is up, a send must be able to report that it never will be. */
void xucp_ep_update_limits(struct ucp_ep *ep)
{
	bool works = ep->is_up && !ep->error;

	ep->put_below = works ? XCOMM_MAX_INJECT + 1 : 0;
	ep->inject_below = works && !ep->is_fenced ? ep->worker->context->inject_below : 0;
}

void xucp_ep_mark(struct ucp_ep *ep, enum xucp_channel channel)
{
	if (!(ep->unflushed | ep->flushing))
		TAILQ_INSERT_TAIL(&ep->worker->unflushed_eps, ep, unflushed_entry);
	ep->unflushed |= channel;
	ep->used |= channel;
}

/* Nothing more is sent, and so no later flush concerns it. */
void xucp_ep_stop(struct ucp_ep *ep, int err)
{
	ep->error = ep->error ?: err;
	if (ep->unflushed && !ep->flushing)
		TAILQ_REMOVE(&ep->worker->unflushed_eps, ep, unflushed_entry);
	ep->unflushed = 0;
	xucp_ep_update_limits(ep);
}

static void leave_to_worker(void *key)
{
}

void xucp_eps_forget(struct ucp_worker *worker)
{
	tdestroy(worker->links, leave_to_worker);
	tdestroy(worker->pairs, leave_to_worker);
	tdestroy(worker->peers, leave_to_worker);
}
