// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A scripted connection as the protocol sees it: sending frames, closing, and upcalls. */
#include <linux/list.h>

#include "progress.h"
#include "scripted_internal.h"

struct upcall {
	enum {
		NONE,
		ESTABLISHED,
		RECEIVED,
		WRITABLE,
		IO_DONE,
		FAILED,
		CLOSED
	} kind;
	struct scripted_packet *packet;
	struct xcomm_io *io;
	int error;
};

static bool has_room(struct scripted_end *end)
{
	unsigned int room = end->link->stage->script.room;
	struct list_head *packet;
	unsigned int used = 0;

	if (!room)
		return true;
	list_for_each(packet, &end->unflushed)
		used++;
	list_for_each(packet, &end->peer->inbox)
		used++;
	return used < room;
}

static struct upcall fail(struct scripted_end *end)
{
	end->state = END_FAILED;
	return (struct upcall){ FAILED, .error = end->error };
}

/* A server that accepted and then closed at once looks like one that refused. */
static struct upcall next_while_knocking(struct scripted_end *end)
{
	if (end->error == -ECONNRESET)
		end->error = -ECONNREFUSED;
	if (end->error || (end->link->accepted && scripted_packet_is_lost(end->link)))
		return fail(end);
	if (!end->link->accepted)
		return (struct upcall){ NONE };

	end->state = END_OPEN;
	end->may_send = true;
	return (struct upcall){ ESTABLISHED };
}

static struct upcall next_while_open(struct scripted_end *end)
{
	struct xcomm_io *io = scripted_loan_take_back(end);
	struct scripted_packet *packet;

	if (io)
		return (struct upcall){ IO_DONE, .io = io };

	packet = scripted_end_take(end);
	if (packet) {
		end->may_send = true;
		return (struct upcall){ RECEIVED, .packet = packet };
	}
	if (end->error && list_empty(&end->inbox))
		return fail(end);
	if (!end->stalled || !has_room(end))
		return (struct upcall){ NONE };
	end->stalled = false;
	return (struct upcall){ WRITABLE };
}

static struct upcall next_upcall(struct scripted_end *end)
{
	if (end->state == END_KNOCKING)
		return next_while_knocking(end);
	if (end->state == END_OPEN)
		return next_while_open(end);
	if (end->state != END_CLOSED || scripted_end_is_held(end))
		return (struct upcall){ NONE };

	end->state = END_GONE;
	end->loop = NULL;
	scripted_loans_free(end);
	xcomm_poller_remove(&end->source);
	return (struct upcall){ CLOSED };
}

static bool end_poll(struct xcomm_poller *source)
{
	struct scripted_end *end = container_of(source, struct scripted_end, source);
	struct xcomm_conn *conn = &end->conn;
	struct upcall upcall;

	mutex_lock(&scripted_lock);
	upcall = next_upcall(end);
	mutex_unlock(&scripted_lock);

	switch (upcall.kind) {
	case NONE:
		return false;
	case ESTABLISHED:
		conn->up->established(conn, end->link->answer);
		break;
	case RECEIVED:
		conn->up->received(conn, upcall.packet->bytes, upcall.packet->length);
		scripted_packet_free(upcall.packet);
		break;
	case WRITABLE:
		conn->up->writable(conn);
		break;
	case IO_DONE:
		conn->up->io_done(conn, upcall.io);
		break;
	case FAILED:
		conn->up->failed(conn, upcall.error);
		break;
	case CLOSED:
		conn->up->closed(conn);
		progress_note();
	}
	return true;
}

void scripted_end_attach(struct scripted_end *end, struct xcomm_loop *loop)
{
	static const struct xcomm_poller_ops ops = { .poll = end_poll };

	lockdep_assert_held(&loop->lock);

	end->loop = loop;
	xcomm_poller_init(&end->source, loop, &ops);
}

/* Starts every operation on a connection, and takes the lock. */
struct scripted_end *scripted_enter(struct xcomm_conn *conn)
{
	struct scripted_end *end = end_of(conn);

	mutex_lock(&scripted_lock);
	if (scripted_require(end->state < END_CLOSED, "a connection was used after its close"))
		lockdep_assert_held(&end->loop->lock);
	return end;
}

void scripted_unreserve(struct scripted_end *end)
{
	if (end->reserved)
		scripted_packet_free(end->reserved);
	end->reserved = NULL;
}

void *scripted_reserve(struct xcomm_conn *conn, size_t length)
{
	struct scripted_end *end = scripted_enter(conn);
	void *room = NULL;

	scripted_require(end->may_send, "a side spoke before its turn");
	scripted_require(length <= XCOMM_MAX_FRAME, "too much was reserved");
	scripted_unreserve(end);
	if (has_room(end) && !scripted_call_fails(end->link->stage, SCRIPTED_RESERVE)) {
		end->reserved = scripted_packet_alloc(length);
		room = end->reserved->bytes;
	} else {
		end->stalled = true;
		scripted_end_wake(end);
	}
	mutex_unlock(&scripted_lock);
	return room;
}

/* NULL after a breach. */
struct scripted_packet *scripted_queue_reserved(struct scripted_end *end, size_t length)
{
	struct scripted_packet *packet = end->reserved;

	if (!scripted_require(packet && length <= packet->length, "a frame was not reserved"))
		return NULL;
	end->reserved = NULL;
	packet->length = length;
	list_add_tail(&packet->link, &end->unflushed);
	return packet;
}

void scripted_commit(struct xcomm_conn *conn, size_t length)
{
	scripted_queue_reserved(scripted_enter(conn), length);
	mutex_unlock(&scripted_lock);
}

void scripted_flush(struct xcomm_conn *conn)
{
	struct scripted_end *end = scripted_enter(conn);

	scripted_unreserve(end);
	scripted_end_flush(end);
	scripted_loans_flush(end);
	mutex_unlock(&scripted_lock);
}

void scripted_close(struct xcomm_conn *conn)
{
	struct scripted_end *end = scripted_enter(conn);

	if (end->state < END_CLOSED) {
		end->state = END_CLOSED;
		scripted_end_hang_up(end);
		scripted_end_wake(end);
	}
	mutex_unlock(&scripted_lock);
}
