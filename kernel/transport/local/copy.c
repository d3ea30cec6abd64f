// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Reads and writes: the side that asks copies from page to page, in its own poll.
 *
 * Its own pages are safe, because it copies under its engine lock and only while
 * its connection is open. The peer's are safe, because each piece finds the
 * window and is copied within one hold of the lock of the peer's end, under which
 * revoke and close remove windows. So when those return, no piece is under way,
 * and no later one finds the pages. They wait for one piece at most: the copier
 * cannot sleep, fault or be preempted while it holds that lock.
 */
#include <linux/highmem.h>

#include "transport/local/conn.h"

#define XCOMM_LOCAL_COPY_PIECE SZ_32K
#define XCOMM_LOCAL_PIECES_PER_POLL 8

int xcomm_local_expose(struct xcomm_conn *base, struct xcomm_io *io)
{
	struct xcomm_local_end *end = to_local_conn(base)->end;
	int err;

	spin_lock(&end->lock);
	err = xcomm_windows_open(&end->windows, io);
	spin_unlock(&end->lock);
	return err;
}

bool xcomm_local_revoke(struct xcomm_conn *base, struct xcomm_io *io)
{
	struct xcomm_local_end *end = to_local_conn(base)->end;

	spin_lock(&end->lock);
	xcomm_windows_close(&end->windows, io);
	spin_unlock(&end->lock);
	return true;
}

static int xcomm_local_copy_queue(struct xcomm_local_conn *conn, struct xcomm_io *io, bool write)
{
	struct xcomm_local_copy copy = {
		.io = io,
		.position = conn->end->queue.committed,
		.write = write,
	};

	if (!kfifo_put(&conn->copies, copy))
		return -ENOBUFS;

	conn->nr_writes += write;
	xcomm_poller_activate(&conn->poller);
	return 0;
}

int xcomm_local_write(struct xcomm_conn *base, struct xcomm_io *io)
{
	return xcomm_local_copy_queue(to_local_conn(base), io, true);
}

int xcomm_local_read(struct xcomm_conn *base, struct xcomm_io *io)
{
	return xcomm_local_copy_queue(to_local_conn(base), io, false);
}

/* How far the queue may be published without a frame overtaking a write. */
u32 xcomm_local_copy_barrier(struct xcomm_local_conn *conn)
{
	struct xcomm_local_queue *queue = &conn->end->queue;
	struct xcomm_local_copy first;

	if (!conn->nr_writes || !kfifo_peek(&conn->copies, &first))
		return queue->committed;

	/* A read holds nothing back, so the queue may have been published beyond the first copy. */
	return (s32)(first.position - queue->published) > 0 ? first.position : queue->published;
}

static void xcomm_local_copy_pages(const struct xcomm_pages *to, size_t to_offset,
				   const struct xcomm_pages *from, size_t from_offset,
				   size_t length)
{
	for (size_t done = 0; done < length;) {
		struct bio_vec dst = xcomm_pages_piece(to, to_offset + done, length - done);
		struct bio_vec src = xcomm_pages_piece(from, from_offset + done, dst.bv_len);

		memcpy_page(dst.bv_page, dst.bv_offset, src.bv_page, src.bv_offset, src.bv_len);
		done += src.bv_len;
	}
}

static int xcomm_local_copy_piece(struct xcomm_local_conn *conn,
				  const struct xcomm_local_copy *copy)
{
	const struct xcomm_pages *ours = &copy->io->pages, *theirs;
	const struct xcomm_window *window = &copy->io->window;
	size_t length = min_t(size_t, ours->length - conn->copied, XCOMM_LOCAL_COPY_PIECE);
	struct xcomm_local_end *peer = conn->peer;
	size_t at = window->addr + conn->copied;
	int err = 0;

	spin_lock(&peer->lock);
	theirs = xcomm_windows_find(&peer->windows, window, ours->length, copy->write);
	if (!theirs)
		err = peer->poller ? -EPROTO : -ECONNRESET;
	else if (copy->write)
		xcomm_local_copy_pages(theirs, at, ours, conn->copied, length);
	else
		xcomm_local_copy_pages(ours, conn->copied, theirs, at, length);
	spin_unlock(&peer->lock);

	conn->copied += length;
	return err;
}

/* Do one poll's share of the first copy. Returns its io if that has finished it. */
struct xcomm_io *xcomm_local_copy_advance(struct xcomm_local_conn *conn)
{
	struct xcomm_local_copy copy;

	if (!kfifo_peek(&conn->copies, &copy))
		return NULL;

	for (int i = 0; conn->copied < copy.io->pages.length; i++) {
		if (i == XCOMM_LOCAL_PIECES_PER_POLL)
			return NULL;
		conn->copy_error = xcomm_local_copy_piece(conn, &copy);
		if (conn->copy_error)
			return NULL;
	}

	kfifo_skip(&conn->copies);
	conn->nr_writes -= copy.write;
	conn->copied = 0;
	return copy.io;
}
