// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A TCP stream, cut into reads: the answer, records, and the keys of writes. Only
 * the bytes of a window that is open for writing may change, and how the stream is
 * cut may not matter. Nothing may be read beyond the last record that is in the clear.
 */
#include "transport/tcp/conn.h"

#define BLANK 0xee
#define WINDOW_OFFSET 4000
#define WINDOW_LENGTH 200
#define NR_PAGES 2

enum {
	WRITABLE,
	READABLE,
	REVOKED,
	NR_WINDOWS
};

struct outcome {
	struct page pages[NR_WINDOWS][NR_PAGES];
	u64 digest; /* of the packets */
	int err;
};

static struct {
	const u8 *data;
	size_t left;
	size_t read_size;
	struct outcome *outcome;
} stream;

int xcomm_tcp_socket_recv(struct socket *sock, void *data, size_t length)
{
	assert(length);
	length = min_t(size_t, length, min_t(size_t, stream.left, stream.read_size));
	memcpy(data, stream.data, length);
	stream.data += length;
	stream.left -= length;
	return length ?: -EAGAIN;
}

int xcomm_tcp_socket_recv_pages(struct socket *sock, const struct xcomm_pages *pages, size_t offset,
				size_t length)
{
	struct bio_vec piece = xcomm_pages_piece(pages, offset, length);

	assert(offset + length <= pages->length);
	return xcomm_tcp_socket_recv(sock, piece.bv_page->bytes + piece.bv_offset, piece.bv_len);
}

int xcomm_tcp_socket_remote(struct socket *sock, union xcomm_sockaddr *addr)
{
	return 0;
}

static void established(struct xcomm_conn *conn, const u8 *answer)
{
	assert(!conn->reject_reason);
	for (size_t i = 0; i < XCOMM_ANSWER_SIZE; i++)
		stream.outcome->digest = stream.outcome->digest * 31 + answer[i];
}

static void received(struct xcomm_conn *conn, const void *frames, size_t length)
{
	const struct xcomm_tcp_rx *rx = &to_tcp_conn(conn)->rx;

	assert(length && length <= XCOMM_MAX_FRAME);
	assert(!conn->awaits_keys || frames + length == rx->buffer + rx->length);
	conn->awaits_keys = false;
	for (size_t i = 0; i < length; i++)
		stream.outcome->digest = stream.outcome->digest * 31 + ((const u8 *)frames)[i] + i;
}

static void open_windows(struct xcomm_tcp_conn *conn, struct outcome *outcome)
{
	static struct xcomm_io ios[NR_WINDOWS];

	memset(outcome->pages, BLANK, sizeof(outcome->pages));
	for (int i = 0; i < NR_WINDOWS; i++) {
		xcomm_pages_start(&ios[i].pages, WINDOW_OFFSET, WINDOW_LENGTH, NR_PAGES);
		ios[i].pages.writable = i != READABLE;
		for (int page = 0; page < NR_PAGES; page++)
			ios[i].pages.page[page] = &outcome->pages[i][page];
		assert(!xcomm_tcp_expose(&conn->base, &ios[i]));
	}
	xcomm_tcp_revoke(&conn->base, &ios[REVOKED]);
}

static void parse(const u8 *data, size_t size, size_t read_size, bool is_client,
		  struct outcome *outcome)
{
	static const struct xcomm_conn_upcalls upcalls = { established, received };
	static u8 buffer[XCOMM_TCP_RX_SIZE];
	struct xcomm_tcp_conn conn = {
		.base.up = &upcalls,
		.base.awaits_keys = !is_client && size % 2,
		.state = is_client ? XCOMM_TCP_KNOCKING : XCOMM_TCP_OPEN,
		.rx.buffer = buffer,
	};

	stream = (typeof(stream)){ data, size, read_size, outcome };
	outcome->digest = 0;
	open_windows(&conn, outcome);
	while (!(outcome->err = xcomm_tcp_receive(&conn)))
		;
}

static bool is_blank(const void *start, const void *end)
{
	return *(const u8 *)start == BLANK && !memcmp(start, start + 1, end - start - 1);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	static struct outcome whole, cut;
	const u8 *window = whole.pages[WRITABLE][0].bytes + WINDOW_OFFSET;

	if (!size)
		return 0;
	parse(data + 1, size - 1, size, data[0] & 1, &whole);
	parse(data + 1, size - 1, 1 + data[0] / 2, data[0] & 1, &cut);

	assert(whole.err == -EAGAIN || whole.err == -EPROTO || whole.err == -ECONNREFUSED);
	assert(whole.err == cut.err && whole.digest == cut.digest);
	assert(!memcmp(whole.pages, cut.pages, sizeof(whole.pages)));
	assert(is_blank(whole.pages, window));
	assert(is_blank((const u8 *)whole.pages + WINDOW_OFFSET + WINDOW_LENGTH, &whole.digest));
	return 0;
}
