// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <errno.h>
#include <stdlib.h>

#include "op.h"
#include "side.h"

#define COLLECT_BATCH 64

static void create_worker(struct side *side, const struct xcomm_worker_attr *attr)
{
	struct xcomm_worker_attr direct = attr ? *attr : *WORKER_ATTR();

	direct.flags |= XCOMM_WORKER_DIRECT;
	if (getenv("XCOMM_TEST_DIRECT"))
		attr = &direct;
	side->is_direct = attr && attr->flags & XCOMM_WORKER_DIRECT;
	CHECK_EQ(0, xcomm_worker_create(side->context, attr, &side->worker));
}

void side_open(struct side *side, const char *transports, const struct xcomm_worker_attr *attr)
{
	struct xcomm_context_attr context_attr = { .size = sizeof(context_attr) };

	*side = (struct side){};
	CHECK_EQ(0, xcomm_parse_transports(transports, context_attr.transports));
	CHECK_EQ(0, xcomm_context_create(&context_attr, &side->context));
	create_worker(side, attr);
}

void side_close(struct side *side)
{
	xcomm_worker_destroy(side->worker);
	xcomm_context_destroy(side->context);
	side->worker = NULL;
	side->context = NULL;
}

void reopen(struct side *side, const struct xcomm_worker_attr *attr)
{
	xcomm_worker_destroy(side->worker);
	*side = (struct side){ .context = side->context };
	create_worker(side, attr);
}

xcomm_handle peer_of(const struct side *side)
{
	return xcomm_worker_peer(side->worker);
}

struct xcomm_info query(struct side *side, xcomm_handle handle)
{
	struct xcomm_info info = { .size = sizeof(info) };

	CHECK_EQ(0, xcomm_query(side->worker, handle, &info));
	return info;
}

int try_listen(struct side *side, union address address, uint32_t flags,
	       const struct xcomm_ep_attr *attr)
{
	int err = xcomm_listen(side->worker, &address.any, sizeof(address), flags, attr,
			       &side->listener);

	if (!err)
		side->address.reported = query(side, side->listener).local;
	return err;
}

void start_listening(struct side *side, uint32_t flags, const struct xcomm_ep_attr *attr)
{
	CHECK_EQ(0, try_listen(side, test_address(0), flags, attr));
}

xcomm_handle start_connecting(struct side *side, union address address,
			      const struct xcomm_ep_attr *attr)
{
	CHECK_EQ(0, xcomm_connect(side->worker, &address.any, sizeof(address), attr, &side->ep));
	return side->ep;
}

static struct event *first_event_of(struct side *side, xcomm_handle handle)
{
	struct event *event = side->events;

	while (event && event->completion.handle != handle)
		event = event->next;
	return event;
}

int connect_status(struct side *side)
{
	int64_t limit = deadline();
	struct event *event;

	while (!(event = first_event_of(side, side->ep))) {
		if (!ms_until(limit))
			fail(HERE, "the endpoint neither came up nor failed");
		collect(side, ms_until(limit));
	}
	event->taken = true;
	CHECK_EQ(event->completion.status ? XCOMM_KIND_ERROR : XCOMM_KIND_CONNECTED,
		 event->completion.kind);
	return event->completion.status;
}

struct xcomm_completion await_accepted(struct side *side)
{
	struct xcomm_completion accepted = await_event(side, XCOMM_KIND_CONNECTED);

	CHECK(accepted.flags & XCOMM_COMPLETION_ACCEPTED);
	side->ep = accepted.handle;
	return accepted;
}

void join_listener(struct side *client, struct side *server, const struct xcomm_ep_attr *attr)
{
	start_connecting(client, server->address, attr);
	CHECK_EQ(0, connect_status(client));
	await_accepted(server);
}

void join_locally(struct side *client, struct side *server)
{
	side_open(client, "local", NULL);
	side_open(server, "local", NULL);
	join(client, server, NULL);
}

/* A connection gets its FIFOs once it has carried 16 frames, and both sides poll. */
void map_fifos(struct side *a, struct side *b)
{
	for (int i = 0; i < 10; i++) {
		CHECK(transfer_works(a, b, 0));
		CHECK(transfer_works(b, a, 0));
	}
}

void join(struct side *client, struct side *server, const struct xcomm_ep_attr *attr)
{
	start_listening(server, XCOMM_LISTEN_ACCEPT, attr);
	join_listener(client, server, attr);
	CHECK_EQ(0, xcomm_listener_close(server->worker, server->listener));
	if (client->is_direct && server->is_direct &&
	    query(client, client->ep).transport == XCOMM_TRANSPORT_LOCAL)
		map_fifos(client, server);
}

/* An endpoint's own events come at most once each, in the order of their kinds. */
static bool may_follow(enum xcomm_kind earlier, enum xcomm_kind later)
{
	if (later == XCOMM_KIND_AM)
		return earlier == XCOMM_KIND_CONNECTED || earlier == XCOMM_KIND_AM;
	return earlier == XCOMM_KIND_AM ? later > XCOMM_KIND_CONNECTED : earlier < later;
}

static void record_event(struct side *side, const struct xcomm_completion *completion)
{
	struct event **link;

	for (link = &side->events; *link; link = &(*link)->next) {
		const struct xcomm_completion *earlier = &(*link)->completion;

		if (earlier->handle == completion->handle &&
		    !may_follow(earlier->kind, completion->kind))
			fail(HERE, "an event of kind %u followed one of kind %u", completion->kind,
			     earlier->kind);
	}
	*link = malloc(sizeof(**link));
	CHECK(*link);
	**link = (struct event){ .completion = *completion, .position = side->collected };
}

static void record(struct side *side, const struct xcomm_completion *completion)
{
	bool ends_op = completion->user_data && completion->kind != XCOMM_KIND_AM;

	side->collected++;
	if (ends_op)
		op_complete(completion, side->collected);
	if (!ends_op || (completion->kind == XCOMM_KIND_CLOSED && completion->status != -EBADF))
		record_event(side, completion);
}

/* As an MPI does. */
static int poll_for(struct xcomm_worker *worker, struct xcomm_completion *batch, int timeout_ms)
{
	int64_t limit = now_ms() + timeout_ms;
	int count;

	do
		count = xcomm_poll(worker, batch, COLLECT_BATCH);
	while (!count && ms_until(limit));
	return count;
}

int collect(struct side *side, int timeout_ms)
{
	struct xcomm_completion batch[COLLECT_BATCH];
	int count = side->is_direct || getenv("XCOMM_TEST_POLL") ?
			    poll_for(side->worker, batch, timeout_ms) :
			    xcomm_wait(side->worker, batch, COLLECT_BATCH, timeout_ms * MS);

	/* Being stopped and continued interrupts a wait. */
	if (count == -EINTR)
		return 0;
	if (count < 0)
		fail(HERE, "collecting gave %d", count);
	for (int i = 0; i < count; i++)
		record(side, &batch[i]);
	return count;
}

static struct event *next_waiting(struct event *event, enum xcomm_kind kind)
{
	while (event && (event->taken || event->completion.kind != kind))
		event = event->next;
	return event;
}

struct event *take_event(const char *where, struct side *side, enum xcomm_kind kind)
{
	int64_t limit = deadline();
	struct event *event;

	while (!(event = next_waiting(side->events, kind))) {
		if (!ms_until(limit))
			fail(where, "no event of kind %u came", kind);
		collect(side, ms_until(limit));
	}
	event->taken = true;
	return event;
}

struct xcomm_completion take_completion(const char *where, struct side *side, enum xcomm_kind kind)
{
	return take_event(where, side, kind)->completion;
}

int events_waiting(struct side *side, enum xcomm_kind kind)
{
	int count = 0;

	while (collect(side, 0))
		;
	for (struct event *event = side->events; (event = next_waiting(event, kind));
	     event = event->next)
		count++;
	return count;
}
