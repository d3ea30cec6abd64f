// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* tcp's own words. A client's connection reads those that a server sends, one at a time. */
#include "samples.h"
#include "transport/tcp/conn.h"

static struct iovec unread;
static struct xcomm_frame last_frame;
static bool is_up;

int xcomm_tcp_socket_recv(struct socket *sock, void *data, size_t length)
{
	size_t got = unread.iov_len;

	assert(got <= length);
	memcpy(data, unread.iov_base, got);
	unread.iov_len = 0;
	return got ?: -EAGAIN;
}

/* Each sample is read whole. */
int xcomm_tcp_socket_recv_pages(struct socket *sock, const struct xcomm_pages *pages, size_t offset,
				size_t length)
{
	return -EIO;
}

int xcomm_tcp_socket_remote(struct socket *sock, union xcomm_sockaddr *addr)
{
	return 0;
}

static void established(struct xcomm_conn *conn, const u8 *answer)
{
	is_up = true;
}

static void received(struct xcomm_conn *conn, const void *frames, size_t length)
{
	assert(length == sizeof(last_frame));
	memcpy(&last_frame, frames, length);
}

static int feed(struct xcomm_tcp_conn *conn, void *bytes, size_t size)
{
	unread = (struct iovec){ bytes, size };
	return xcomm_tcp_receive(conn);
}

static void show_knock(struct xcomm_tcp_conn *conn)
{
	struct xcomm_tcp_answer answer = { .magic = XCOMM_TCP_ANSWER_MAGIC,
					   .reject_reason = XCOMM_REJECT_BE_PATIENT };
	struct xcomm_tcp_hello hello = { .magic = XCOMM_TCP_HELLO_MAGIC };
	struct xcomm_greeting greeting = sample_greeting();

	memcpy(hello.greeting, &greeting, sizeof(hello.greeting));
	show("tcp hello", &hello, sizeof(hello),
	     xcomm_tcp_magic_fits(&hello, sizeof(hello), XCOMM_TCP_HELLO_MAGIC));
	show("tcp reject", &answer, sizeof(answer),
	     feed(conn, &answer, sizeof(answer)) == -ECONNREFUSED &&
		     conn->base.reject_reason == XCOMM_REJECT_BE_PATIENT);
	conn->rx.length = 0;
	answer.reject_reason = 0;
	show("tcp accept", &answer, sizeof(answer), !feed(conn, &answer, sizeof(answer)) && is_up);
}

static void show_packet(struct xcomm_tcp_conn *conn)
{
	struct {
		struct xcomm_tcp_record record;
		struct xcomm_frame ping;
	} packet = {
		{ .type = cpu_to_le32(XCOMM_TCP_PACKET),
		  .length = cpu_to_le32(sizeof(packet.ping)) },
		XCOMM_FRAME_HEAD(PING, 0, sizeof(packet.ping)),
	};

	show("tcp packet", &packet, sizeof(packet),
	     !feed(conn, &packet, sizeof(packet)) && last_frame.type == XCOMM_FRAME_PING);
}

static void show_write(struct xcomm_tcp_conn *conn)
{
	static struct xcomm_io io;
	static struct page page;
	struct {
		struct xcomm_tcp_write_record head;
		char data[3];
	} write = {
		.head.record = { .type = cpu_to_le32(XCOMM_TCP_WRITE), .length = cpu_to_le32(3) },
		.head.offset = cpu_to_le64(0x0201),
		.data = "abc",
	};
	bool placed;

	xcomm_pages_start(&io.pages, 0, PAGE_SIZE, 1);
	io.pages.writable = true;
	io.pages.page[0] = &page;
	assert(!xcomm_tcp_expose(&conn->base, &io));
	write.head.key = cpu_to_le32(io.window.key);
	placed = !feed(conn, &write, sizeof(write)) && !memcmp(page.bytes + 0x0201, "abc", 3);
	/* The receiver chooses a window's key, so its value is no part of the protocol. */
	write.head.key = cpu_to_le32(0x84838281);
	show("tcp write", &write, sizeof(write), placed);
}

void show_tcp(void)
{
	static const struct xcomm_conn_upcalls upcalls = { established, received };
	static u8 buffer[XCOMM_TCP_RX_SIZE];
	struct xcomm_tcp_conn conn = { .base.up = &upcalls, .rx.buffer = buffer };

	conn.state = XCOMM_TCP_KNOCKING;
	show_knock(&conn);
	show_packet(&conn);
	show_write(&conn);
}
