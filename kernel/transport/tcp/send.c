// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Frames gather into packets, which go to the socket in order with the writes between them. */
#include <linux/slab.h>

#include "compat/socket.h"
#include "transport/tcp/conn.h"

/* How many bytes one flush or poll sends, give or take a call. */
#define XCOMM_TCP_SEND_BUDGET SZ_1M
/*
 * For loopback or a packet capture the stack copies a write's pages after all, which costs more
 * than a plain send. So this many writes are then copied, before one tries again.
 */
#define XCOMM_TCP_WRITES_TO_COPY 256

static unsigned int xcomm_tcp_tx_buffered(const struct xcomm_tcp_tx *tx)
{
	return tx->end - tx->start;
}

static bool xcomm_tcp_tx_pending(const struct xcomm_tcp_tx *tx)
{
	return xcomm_tcp_tx_buffered(tx) || !list_empty(&tx->writes);
}

/* Half empty: that fits any frame, and makes moving the rest to the front worth its cost. */
static bool xcomm_tcp_tx_has_room(const struct xcomm_tcp_tx *tx)
{
	static_assert(XCOMM_TCP_TX_SIZE / 2 >= XCOMM_TCP_MAX_PACKET);

	return xcomm_tcp_tx_buffered(tx) <= XCOMM_TCP_TX_SIZE / 2;
}

static int xcomm_tcp_send_buffered(struct xcomm_tcp_conn *conn, size_t length, bool more)
{
	struct xcomm_tcp_tx *tx = &conn->tx;
	int sent;

	sent = xcomm_tcp_socket_send(conn->sock, tx->buffer + tx->start, length, more);
	if (sent < 0)
		return sent;

	tx->position += sent;
	tx->start += sent;
	if (tx->start == tx->end) {
		tx->start = 0;
		tx->end = 0;
	}
	return sent;
}

static int xcomm_tcp_send_write_header(struct xcomm_tcp_conn *conn, const struct xcomm_io *io)
{
	struct xcomm_tcp_write_record header = {
		.record.type = cpu_to_le32(XCOMM_TCP_WRITE),
		.record.length = cpu_to_le32(io->pages.length),
		.offset = cpu_to_le64(io->window.addr),
		.key = cpu_to_le32(io->window.key),
	};
	size_t done = conn->tx.write_sent;

	return xcomm_tcp_socket_send(conn->sock, (u8 *)&header + done, sizeof(header) - done, true);
}

/* The lock keeps the poll from freeing the connection before it has been woken. */
static void xcomm_tcp_write_put(struct sk_buff *skb, struct ubuf_info *ubuf, bool by_reference)
{
	struct xcomm_tcp_write *write = container_of(ubuf, struct xcomm_tcp_write, ubuf);
	struct xcomm_tcp_conn *conn = write->conn;
	unsigned long flags;

	if (!by_reference)
		atomic_set(&conn->tx.nr_to_copy, XCOMM_TCP_WRITES_TO_COPY);
	if (!refcount_dec_and_test(&ubuf->refcnt))
		return;
	spin_lock_irqsave(&conn->tx.written_lock, flags);
	list_add_tail(&write->link, &conn->tx.written);
	xcomm_poller_wake(&conn->watch.poller);
	spin_unlock_irqrestore(&conn->tx.written_lock, flags);
}

static void xcomm_tcp_write_dequeue(struct xcomm_tcp_write *write)
{
	list_del(&write->link);
	xcomm_tcp_write_put(NULL, &write->ubuf, true);
}

static int xcomm_tcp_send_write_pages(struct xcomm_tcp_conn *conn, struct xcomm_tcp_write *write)
{
	struct xcomm_tcp_tx *tx = &conn->tx;
	size_t done = tx->write_sent - sizeof(struct xcomm_tcp_write_record);
	bool more = xcomm_tcp_tx_buffered(tx) || !list_is_singular(&tx->writes);
	/* The peer has nothing to say to a mere part, and would delay its acknowledgment. */
	bool copy = write->io->is_part || atomic_read(&tx->nr_to_copy);

	return xcomm_tcp_socket_send_pages(conn->sock, &write->io->pages, done,
					   copy ? NULL : &write->ubuf, more);
}

static int xcomm_tcp_send_write(struct xcomm_tcp_conn *conn, struct xcomm_tcp_write *write)
{
	struct xcomm_tcp_tx *tx = &conn->tx;
	int sent;

	if (tx->write_sent < sizeof(struct xcomm_tcp_write_record))
		sent = xcomm_tcp_send_write_header(conn, write->io);
	else
		sent = xcomm_tcp_send_write_pages(conn, write);
	if (sent < 0)
		return sent;

	tx->write_sent += sent;
	if (tx->write_sent == sizeof(struct xcomm_tcp_write_record) + write->io->pages.length) {
		tx->write_sent = 0;
		atomic_dec_if_positive(&tx->nr_to_copy);
		xcomm_tcp_write_dequeue(write);
	}
	return sent;
}

static int xcomm_tcp_send_next(struct xcomm_tcp_conn *conn, bool more)
{
	struct xcomm_tcp_tx *tx = &conn->tx;
	struct xcomm_tcp_write *write;

	write = list_first_entry_or_null(&tx->writes, struct xcomm_tcp_write, link);
	if (!write)
		return xcomm_tcp_send_buffered(conn, xcomm_tcp_tx_buffered(tx), more);
	if (write->position != tx->position)
		return xcomm_tcp_send_buffered(conn, write->position - tx->position, true);
	return xcomm_tcp_send_write(conn, write);
}

/* Returns false if the socket is full. It then wakes the poller when it has room. */
static bool xcomm_tcp_send(struct xcomm_tcp_conn *conn, bool more)
{
	struct xcomm_tcp_tx *tx = &conn->tx;
	int sent = 0;

	tx->packet = NULL;
	tx->corked = more;
	for (int total = 0; total < XCOMM_TCP_SEND_BUDGET; total += sent) {
		if (!xcomm_tcp_tx_pending(tx))
			break;
		sent = xcomm_tcp_send_next(conn, more);
		if (sent < 0)
			break;
	}

	tx->backlog = xcomm_tcp_tx_pending(tx);
	if (sent == -EAGAIN) {
		/* A call that takes nothing leaves corked the bytes whose ACK makes room. */
		xcomm_tcp_socket_push(conn->sock);
		return false;
	}
	/* TLS waits for its lock interruptibly, even in a call that does not block. */
	if (sent < 0 && sent != -EINTR)
		tx->error = sent;
	if (tx->backlog)
		xcomm_poller_activate(&conn->watch.poller);
	return true;
}

/* A failed send leaves a backlog too, and for good. */
static bool xcomm_tcp_may_send(const struct xcomm_tcp_conn *conn)
{
	return xcomm_tcp_is_live(conn) && !conn->tx.backlog;
}

void xcomm_tcp_flush(struct xcomm_conn *base)
{
	struct xcomm_tcp_conn *conn = to_tcp_conn(base);

	if (!xcomm_tcp_may_send(conn))
		return;
	/* The frame that room was made for has not been committed after all. */
	if (conn->tx.corked && !xcomm_tcp_tx_pending(&conn->tx))
		xcomm_tcp_socket_push(conn->sock);
	xcomm_tcp_send(conn, false);
}

void xcomm_tcp_get_progress(struct xcomm_conn *base, struct xcomm_progress *progress)
{
	struct xcomm_tcp_conn *conn = to_tcp_conn(base);
	const struct xcomm_tcp_write *write;

	xcomm_tcp_socket_progress(conn->sock, progress);
	progress->unacked += xcomm_tcp_tx_buffered(&conn->tx) - conn->tx.write_sent;
	list_for_each_entry(write, &conn->tx.writes, link)
		progress->unacked +=
			sizeof(struct xcomm_tcp_write_record) + write->io->pages.length;
}

/* Send the bytes that open the stream. */
void xcomm_tcp_send_handshake(struct xcomm_tcp_conn *conn, const void *data, size_t length)
{
	memcpy(conn->tx.buffer, data, length);
	conn->tx.end = length;
	xcomm_tcp_send(conn, false);
}

static bool xcomm_tcp_make_room(struct xcomm_tcp_conn *conn)
{
	struct xcomm_tcp_tx *tx = &conn->tx;

	/* One large segment wakes the peer once, and costs both stacks less than several. */
	if (xcomm_tcp_may_send(conn))
		xcomm_tcp_send(conn, true);
	if (!xcomm_tcp_tx_has_room(tx))
		return false;

	memmove(tx->buffer, tx->buffer + tx->start, xcomm_tcp_tx_buffered(tx));
	tx->end -= tx->start;
	tx->start = 0;
	tx->packet = NULL;
	return true;
}

void *xcomm_tcp_reserve(struct xcomm_conn *base, size_t length)
{
	struct xcomm_tcp_conn *conn = to_tcp_conn(base);
	struct xcomm_tcp_tx *tx = &conn->tx;

	if (tx->end + sizeof(*tx->packet) + length > XCOMM_TCP_TX_SIZE &&
	    !xcomm_tcp_make_room(conn)) {
		tx->stalled = true;
		return NULL;
	}

	if (tx->packet && le32_to_cpu(tx->packet->length) + length > XCOMM_MAX_FRAME)
		tx->packet = NULL;
	return tx->buffer + tx->end + (tx->packet ? 0 : sizeof(*tx->packet));
}

void xcomm_tcp_commit(struct xcomm_conn *base, size_t length)
{
	struct xcomm_tcp_tx *tx = &to_tcp_conn(base)->tx;

	if (!tx->packet) {
		tx->packet = (struct xcomm_tcp_record *)(tx->buffer + tx->end);
		tx->packet->type = cpu_to_le32(XCOMM_TCP_PACKET);
		tx->packet->length = 0;
		tx->end += sizeof(*tx->packet);
	}
	tx->packet->length = cpu_to_le32(le32_to_cpu(tx->packet->length) + length);
	tx->end += length;
}

int xcomm_tcp_write(struct xcomm_conn *base, struct xcomm_io *io)
{
	struct xcomm_tcp_write *write = kzalloc(sizeof(*write), GFP_KERNEL_ACCOUNT);
	struct xcomm_tcp_tx *tx = &to_tcp_conn(base)->tx;

	if (!write)
		return -ENOMEM;

	write->conn = to_tcp_conn(base);
	write->io = io;
	write->position = tx->position + xcomm_tcp_tx_buffered(tx);
	xcomm_ubuf_set_callback(&write->ubuf, xcomm_tcp_write_put);
	refcount_set(&write->ubuf.refcnt, 1);
	write->ubuf.flags = SKBFL_ZEROCOPY_FRAG | SKBFL_DONT_ORPHAN;
	list_add_tail(&write->link, &tx->writes);
	tx->nr_writes++;
	tx->packet = NULL;
	return 0;
}

/* The next whose pages are back, or NULL. */
static struct xcomm_io *xcomm_tcp_take_written(struct xcomm_tcp_tx *tx)
{
	struct xcomm_tcp_write *write;
	struct xcomm_io *io;

	spin_lock_irq(&tx->written_lock);
	write = list_first_entry_or_null(&tx->written, struct xcomm_tcp_write, link);
	if (write)
		list_del(&write->link);
	spin_unlock_irq(&tx->written_lock);
	if (!write)
		return NULL;

	io = write->io;
	kfree(write);
	tx->nr_writes--;
	return io;
}

void xcomm_tcp_send_stop(struct xcomm_tcp_conn *conn)
{
	struct xcomm_tcp_write *write, *next;

	list_for_each_entry_safe(write, next, &conn->tx.writes, link)
		xcomm_tcp_write_dequeue(write);
}

bool xcomm_tcp_send_drain(struct xcomm_tcp_conn *conn)
{
	while (xcomm_tcp_take_written(&conn->tx))
		;
	return !conn->tx.nr_writes;
}

/* Carry on with the backlog, and make the upcalls that are owed. */
bool xcomm_tcp_send_poll(struct xcomm_tcp_conn *conn, __poll_t events)
{
	struct xcomm_tcp_tx *tx = &conn->tx;
	struct xcomm_io *io;
	bool busy = false;

	if (tx->backlog && !tx->error && events & EPOLLOUT)
		busy = xcomm_tcp_send(conn, false);

	/* An upcall may queue and flush further writes, so the count bounds this. */
	for (unsigned int n = tx->nr_writes; n && (io = xcomm_tcp_take_written(tx)); n--) {
		conn->base.up->io_done(&conn->base, io);
		if (!xcomm_tcp_is_live(conn))
			return true;
		busy = true;
	}

	if (tx->stalled && xcomm_tcp_tx_has_room(tx)) {
		tx->stalled = false;
		conn->base.up->writable(&conn->base);
		busy = true;
	}
	return busy;
}
