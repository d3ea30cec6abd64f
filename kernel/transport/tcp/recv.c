// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The parser of the peer's stream.
 *
 * Each parse function is given all the bytes at hand. It returns how many it has
 * used, zero if it needs more, or an error.
 */
#include <linux/highmem.h>

#include "transport/tcp/conn.h"

/* A poll takes in a whole eager message, so that a stream's reader is woken for it once. */
#define XCOMM_TCP_BUFFERS_PER_POLL 8

int xcomm_tcp_expose(struct xcomm_conn *base, struct xcomm_io *io)
{
	return xcomm_windows_open(&to_tcp_conn(base)->windows, io);
}

bool xcomm_tcp_revoke(struct xcomm_conn *base, struct xcomm_io *io)
{
	xcomm_windows_close(&to_tcp_conn(base)->windows, io);
	return true;
}

/* Looked up afresh for each piece, so that a revoke takes effect in mid-record too. */
static const struct xcomm_pages *xcomm_tcp_write_target(struct xcomm_tcp_conn *conn)
{
	return xcomm_windows_find(&conn->windows, &conn->rx.write_at, conn->rx.write_left, true);
}

static void xcomm_tcp_write_advance(struct xcomm_tcp_rx *rx, size_t length)
{
	rx->write_at.addr += length;
	rx->write_left -= length;
}

/* Place those bytes of a write that came into the buffer along with its header. */
static int xcomm_tcp_parse_write_data(struct xcomm_tcp_conn *conn, const void *data, size_t length)
{
	const struct xcomm_pages *pages = xcomm_tcp_write_target(conn);
	struct xcomm_tcp_rx *rx = &conn->rx;
	struct bio_vec piece;

	if (!pages)
		return -EPROTO;

	piece = xcomm_pages_piece(pages, rx->write_at.addr, min_t(size_t, length, rx->write_left));
	memcpy_to_page(piece.bv_page, piece.bv_offset, data, piece.bv_len);
	xcomm_tcp_write_advance(rx, piece.bv_len);
	return piece.bv_len;
}

static int xcomm_tcp_parse_write(struct xcomm_tcp_conn *conn, const void *data, size_t length)
{
	const struct xcomm_tcp_write_record *header = data;
	struct xcomm_tcp_rx *rx = &conn->rx;

	if (length < sizeof(*header))
		return 0;

	rx->write_at.key = le32_to_cpu(header->key);
	rx->write_at.addr = le64_to_cpu(header->offset);
	rx->write_left = le32_to_cpu(header->record.length);
	if (header->reserved || !xcomm_tcp_write_target(conn))
		return -EPROTO;
	return sizeof(*header);
}

static int xcomm_tcp_parse_packet(struct xcomm_tcp_conn *conn, const void *data, size_t length)
{
	const struct xcomm_tcp_record *header = data;
	u32 frames_length = le32_to_cpu(header->length);

	if (frames_length > XCOMM_MAX_FRAME)
		return -EPROTO;
	if (length < sizeof(*header) + frames_length)
		return 0;

	conn->base.up->received(&conn->base, header + 1, frames_length);
	return sizeof(*header) + frames_length;
}

static int xcomm_tcp_parse_record(struct xcomm_tcp_conn *conn, const void *data, size_t length)
{
	const struct xcomm_tcp_record *header = data;

	if (length < sizeof(*header))
		return 0;
	if (!header->length)
		return -EPROTO;

	switch (le32_to_cpu(header->type)) {
	case XCOMM_TCP_PACKET:
		return xcomm_tcp_parse_packet(conn, data, length);
	case XCOMM_TCP_WRITE:
		return xcomm_tcp_parse_write(conn, data, length);
	default:
		return -EPROTO;
	}
}

static int xcomm_tcp_parse_answer(struct xcomm_tcp_conn *conn, const void *data, size_t length)
{
	const struct xcomm_tcp_answer *answer = data;

	if (!xcomm_tcp_magic_fits(data, length, XCOMM_TCP_ANSWER_MAGIC))
		return -ECONNREFUSED;
	if (length < offsetof(struct xcomm_tcp_answer, answer))
		return 0;

	conn->base.reject_reason = answer->reject_reason;
	if (answer->reject_reason)
		return -ECONNREFUSED;
	if (length < sizeof(*answer))
		return 0;

	/* What a wildcard turned into. After a reset this fails, and the address as given stays. */
	xcomm_tcp_socket_remote(conn->sock, &conn->base.remote);
	conn->state = XCOMM_TCP_OPEN;
	conn->base.up->established(&conn->base, answer->answer);
	return sizeof(*answer);
}

static int xcomm_tcp_parse(struct xcomm_tcp_conn *conn, const void *data, size_t length)
{
	if (conn->state == XCOMM_TCP_KNOCKING)
		return xcomm_tcp_parse_answer(conn, data, length);
	if (conn->rx.write_left)
		return xcomm_tcp_parse_write_data(conn, data, length);
	return xcomm_tcp_parse_record(conn, data, length);
}

/* What follows the last record in the clear is for TLS to read, and must stay in the socket. */
static unsigned int xcomm_tcp_receive_limit(const struct xcomm_tcp_conn *conn)
{
	const struct xcomm_tcp_record *header = (const void *)conn->rx.buffer;

	if (likely(!conn->base.awaits_keys))
		return XCOMM_TCP_RX_SIZE;
	if (conn->rx.length < sizeof(*header))
		return sizeof(*header);
	if (le32_to_cpu(header->type) == XCOMM_TCP_WRITE)
		return sizeof(struct xcomm_tcp_write_record);
	return sizeof(*header) + le32_to_cpu(header->length);
}

/* Returns 1 if it got all it asked for, so that the socket may have more; else zero or an error. */
static int xcomm_tcp_receive_buffer(struct xcomm_tcp_conn *conn)
{
	unsigned int used = 0, limit = xcomm_tcp_receive_limit(conn);
	struct xcomm_tcp_rx *rx = &conn->rx;
	bool filled;
	int ret;

	static_assert(XCOMM_TCP_RX_SIZE >= XCOMM_TCP_MAX_PACKET);

	ret = xcomm_tcp_socket_recv(conn->sock, rx->buffer + rx->length, limit - rx->length);
	if (ret < 0)
		return ret;
	rx->length += ret;
	filled = rx->length == limit;

	do {
		ret = xcomm_tcp_parse(conn, rx->buffer + used, rx->length - used);
		if (ret < 0)
			return ret;
		used += ret;
	} while (ret && used < rx->length && xcomm_tcp_is_live(conn));

	rx->length -= used;
	if (used && rx->length)
		memmove(rx->buffer, rx->buffer + used, rx->length);
	return filled;
}

static int xcomm_tcp_receive_records(struct xcomm_tcp_conn *conn)
{
	for (int i = 0; i < XCOMM_TCP_BUFFERS_PER_POLL; i++) {
		int ret = xcomm_tcp_receive_buffer(conn);

		if (ret <= 0)
			return ret == -EAGAIN && i ? 0 : ret;
		if (conn->rx.write_left || !xcomm_tcp_is_live(conn))
			break;
	}
	return 0;
}

static int xcomm_tcp_receive_write(struct xcomm_tcp_conn *conn)
{
	const struct xcomm_pages *pages = xcomm_tcp_write_target(conn);
	struct xcomm_tcp_rx *rx = &conn->rx;
	u32 left_before = rx->write_left;

	if (!pages)
		return -EPROTO;

	while (rx->write_left) {
		int got = xcomm_tcp_socket_recv_pages(conn->sock, pages, rx->write_at.addr,
						      rx->write_left);

		if (got < 0)
			return got == -EAGAIN && rx->write_left < left_before ? 0 : got;
		xcomm_tcp_write_advance(rx, got);
		conn->base.was_written = true;
	}
	return 0;
}

/* Take a few buffers, or one write. Returns 0, -EAGAIN if nothing had come, or an error. */
int xcomm_tcp_receive(struct xcomm_tcp_conn *conn)
{
	if (conn->rx.write_left)
		return xcomm_tcp_receive_write(conn);
	return xcomm_tcp_receive_records(conn);
}
