// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <errno.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "wire.h"

/* Documentation/transport-tcp.rst gives these. */
enum {
	RECORD_PACKET = 1,
	RECORD_WRITE
};

struct record {
	__le32 type;
	__le32 length;
};

struct write_place {
	__le64 offset;
	__le32 key;
	__le32 reserved;
};

static bool has_ended(ssize_t result)
{
	CHECK(result >= 0 || errno == ECONNRESET || errno == EPIPE);
	return result <= 0;
}

static bool put(struct wire *wire, const void *bytes, size_t length, int flags)
{
	while (length) {
		ssize_t sent = send(wire->fd, bytes, length, MSG_NOSIGNAL | flags);

		if (has_ended(sent))
			return false;
		bytes += sent;
		length -= sent;
	}
	return true;
}

static bool take(struct wire *wire, void *bytes, size_t length)
{
	struct pollfd readable = { wire->fd, POLLIN, 0 };
	ssize_t got;

	for (size_t done = 0; done < length; done += got) {
		if (poll(&readable, 1, ms_until(deadline())) != 1)
			fail(HERE, "the other side neither spoke nor hung up");
		got = recv(wire->fd, bytes + done, length - done, 0);
		if (has_ended(got))
			return false;
	}
	if (wire->inspect)
		wire->inspect(bytes, length);
	return true;
}

struct xcomm_greeting wire_greeting(void)
{
	return (struct xcomm_greeting){
		.magic = cpu_to_le32(XCOMM_WIRE_MAGIC),
		.oldest = XCOMM_WIRE_OLDEST,
		.newest = XCOMM_WIRE_NEWEST,
		.source = cpu_to_le64(WIRE_IDENTITY),
		.max_lanes = 1,
	};
}

static bool knock(struct wire *wire)
{
	struct xcomm_greeting greeting = wire_greeting();
	u8 hello[8 + sizeof(greeting) + 1] = "xcomm?\1", answer[16 + sizeof(struct xcomm_answer)];

	if (wire->claims)
		greeting.source = cpu_to_le64(wire->claims);
	memcpy(hello + 8, &greeting, sizeof(greeting));
	hello[sizeof(hello) - 1] = RECORD_PACKET;
	if (!put(wire, hello, sizeof(hello) - !wire->speaks_early, 0) ||
	    !take(wire, answer, sizeof(answer)))
		return false;
	CHECK_EQ(0, memcmp(answer, "xcomm!\1", 8));
	return !answer[8];
}

bool wire_join(struct wire *wire, union address address)
{
	struct xcomm_frame_hello hello = { .head = HEAD(HELLO, 0, hello, 0) };
	int on = 1;

	wire->length = 0;
	wire->used = 0;
	wire->fd = socket(address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
	CHECK_EQ(0, setsockopt(wire->fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)));
	CHECK_EQ(0, connect(wire->fd, &address.any, sizeof(address)));
	if (knock(wire) && (wire->speaks_early || (wire_send(wire, &hello, sizeof(hello)) &&
						   wire_await(wire, XCOMM_FRAME_WELCOME))))
		return true;
	wire_close(wire);
	return false;
}

void wire_close(struct wire *wire)
{
	CHECK_EQ(0, close(wire->fd));
}

bool wire_send_packet(struct wire *wire, const void *frames, size_t length)
{
	struct record record = { cpu_to_le32(RECORD_PACKET), cpu_to_le32(length) };
	u8 whole[sizeof(record) + WIRE_MAX_PACKET];

	CHECK(length <= WIRE_MAX_PACKET);
	memcpy(mempcpy(whole, &record, sizeof(record)), frames, length);
	return put(wire, whole, sizeof(record) + length, 0);
}

bool wire_send(struct wire *wire, const void *frame, size_t fixed)
{
	const struct xcomm_frame *head = frame;
	u8 bytes[WIRE_MAX_PACKET] = {};

	memcpy(bytes, frame, fixed);
	return wire_send_packet(wire, bytes, le16_to_cpu(head->size));
}

bool wire_write(struct wire *wire, struct xcomm_wire_window window, size_t length)
{
	struct record record = { cpu_to_le32(RECORD_WRITE), cpu_to_le32(length) };
	struct write_place place = { window.addr, window.key, 0 };
	void *zeros = calloc(1, length);
	bool lasts = put(wire, &record, sizeof(record), MSG_MORE) &&
		     put(wire, &place, sizeof(place), MSG_MORE) && put(wire, zeros, length, 0);

	free(zeros);
	return lasts;
}

static bool pass_over_write(struct wire *wire, size_t length)
{
	if (!take(wire, wire->packet, sizeof(struct write_place)))
		return false;
	for (size_t piece; length; length -= piece) {
		piece = length < sizeof(wire->packet) ? length : sizeof(wire->packet);
		if (!take(wire, wire->packet, piece))
			return false;
		wire->bytes_written += piece;
	}
	return true;
}

static bool read_packet(struct wire *wire)
{
	struct record record;

	while (take(wire, &record, sizeof(record))) {
		size_t length = le32_to_cpu(record.length);

		if (le32_to_cpu(record.type) == RECORD_WRITE) {
			if (!pass_over_write(wire, length))
				break;
			continue;
		}
		CHECK(le32_to_cpu(record.type) == RECORD_PACKET && length &&
		      length <= sizeof(wire->packet));
		if (!take(wire, wire->packet, length))
			break;
		wire->length = length;
		wire->used = 0;
		return true;
	}
	return false;
}

const void *wire_next(struct wire *wire)
{
	const struct xcomm_frame *head;

	if (wire->used == wire->length && !read_packet(wire))
		return NULL;
	head = (const void *)(wire->packet + wire->used);
	wire->used += le16_to_cpu(head->size);
	CHECK(le16_to_cpu(head->size) >= sizeof(*head) && wire->used <= wire->length);
	return head;
}

const void *wire_await(struct wire *wire, enum xcomm_frame_type type)
{
	const struct xcomm_frame *head;

	while ((head = wire_next(wire)) && head->type != type)
		;
	return head;
}

bool wire_give_credit(struct wire *wire, u8 channel, bool answers)
{
	struct xcomm_frame_credit credit = {
		.head = HEAD(CREDIT, XCOMM_CREDIT_ENOUGH, credit, 0),
		.bytes = cpu_to_le64(1ULL << 40),
		.headers = cpu_to_le64(1ULL << 40),
		.channel = channel,
		.answers = answers,
	};

	return wire_send(wire, &credit, sizeof(credit));
}

bool wire_sync(struct wire *wire)
{
	struct xcomm_frame ping = HEAD(PING, 0, ping, 0);

	return wire_send(wire, &ping, sizeof(ping)) && wire_await(wire, XCOMM_FRAME_PONG);
}

size_t wire_flood(struct wire *wire)
{
	/* Just above a power of two, for which the allocator takes the most. */
	const size_t size = 4097;
	struct xcomm_frame_blocked blocked = { HEAD(BLOCKED, 0, blocked, 0), cpu_to_le32(size),
					       XCOMM_LACKS_BYTES };
	struct xcomm_frame_short message = { .head = HEAD(SHORT, 0, message, size) };
	const struct xcomm_frame_credit *credit;
	size_t sent = 0;

	do {
		CHECK(wire_send(wire, &blocked, sizeof(blocked)));
		do {
			credit = wire_await(wire, XCOMM_FRAME_CREDIT);
			CHECK(credit);
		} while (!credit->answers);
		for (; (sent + 1) * size <= le64_to_cpu(credit->bytes) &&
		       sent < le64_to_cpu(credit->headers);
		     sent++)
			CHECK(wire_send(wire, &message, sizeof(message)));
	} while (credit->head.arg == XCOMM_CREDIT_ENOUGH);
	return sent * size;
}
