// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What comes before the first frame: a worker's address, the greeting, and rdma's own words. */
#include <arpa/inet.h>

#include "proto/wire/destination.h"
#include "samples.h"
#include "transport/rdma/wire.h"
#include "transport/ud/wire.h"

static bool host_is(const struct in6_addr *host, const char *text)
{
	struct in6_addr wanted;

	return inet_pton(AF_INET6, text, &wanted) && !memcmp(host, &wanted, sizeof(wanted));
}

static void show_address(void)
{
	const struct xcomm_wire_address wire = {
		.worker = cpu_to_le64(SERVER),
		.version = 2,
		.counts = 0x12,
		.ports = { cpu_to_le16(7001), cpu_to_le16(7002), cpu_to_le16(7003) },
		.secret = { 0x31, [15] = 0x3f },
		.hosts = { 192, 0, 2, 1, 198, 51, 100, 2, 0x20, 0x01, 0x0d, 0xb8, [23] = 3 },
	};
	struct xcomm_address address;
	struct xcomm_destination to;

	memcpy(&address, &wire, sizeof(address));
	show("worker address", &address, sizeof(address),
	     !xcomm_address_decode(&address, &to) && to.worker == le64_to_cpu(address.peer) &&
		     to.ports[XCOMM_TRANSPORT_LOCAL] == 7001 &&
		     to.ports[XCOMM_TRANSPORT_RDMA] == 7002 &&
		     to.ports[XCOMM_TRANSPORT_TCP] == 7003 && to.nr_hosts == 3 &&
		     host_is(&to.hosts[0], "::ffff:192.0.2.1") &&
		     host_is(&to.hosts[1], "::ffff:198.51.100.2") &&
		     host_is(&to.hosts[2], "2001:db8::3"));
}

struct xcomm_greeting sample_greeting(void)
{
	return (struct xcomm_greeting){
		.magic = cpu_to_le32(XCOMM_WIRE_MAGIC),
		.oldest = 2,
		.newest = 2,
		.flags = XCOMM_GREETING_PATIENT | XCOMM_GREETING_KEYED | XCOMM_GREETING_ENCRYPT,
		.lane = 3,
		.source = cpu_to_le64(CLIENT),
		.target = cpu_to_le64(SERVER),
		.client_id = cpu_to_le64(0x1817161514131211),
		.max_lanes = 4,
		.nonce = { 0x21, [6] = 0x27 },
		.mac = { 0x31, [7] = 0x38 },
	};
}

static void show_greetings(void)
{
	struct xcomm_greeting greeting = sample_greeting();

	show("greeting", &greeting, sizeof(greeting), !xcomm_greeting_check(&greeting, SERVER));
	greeting.newest = 200;
	greeting.flags = 0x80;
	greeting.lane = 0;
	greeting.target = 0;
	show("greeting of a later release", &greeting, sizeof(greeting),
	     !xcomm_greeting_check(&greeting, SERVER));
}

static void show_rdma_answer(const char *name, u8 reject_reason)
{
	struct xcomm_rdma_hello hello = xcomm_rdma_hello(reject_reason);

	show(name, &hello, sizeof(hello), xcomm_rdma_hello_valid(&hello, sizeof(hello)));
}

static void show_rdma(void)
{
	const struct xcomm_rdma_header header = { .credits = cpu_to_le16(35),
						  .flags = XCOMM_RDMA_STARVED | XCOMM_RDMA_TRIM };
	const struct xcomm_rdma_reply reply = { xcomm_rdma_hello(0),
						{ XCOMM_GREETING_ENCRYPT, [8] = 0x41 } };
	struct xcomm_rdma_request request = { .hello = xcomm_rdma_hello(0) };
	struct xcomm_greeting greeting = sample_greeting();

	memcpy(request.greeting, &greeting, sizeof(request.greeting));
	show("rdma request", &request, sizeof(request),
	     xcomm_rdma_hello_valid(&request.hello, sizeof(request)));
	show("rdma accept", &reply, sizeof(reply),
	     xcomm_rdma_hello_valid(&reply.hello, sizeof(reply)));
	show_rdma_answer("rdma reject, refused", XCOMM_REJECT_REFUSED);
	show_rdma_answer("rdma reject, version", XCOMM_REJECT_VERSION);
	show_rdma_answer("rdma reject, stranger", XCOMM_REJECT_STRANGER);
	show_rdma_answer("rdma reject, be patient", XCOMM_REJECT_BE_PATIENT);
	show_rdma_answer("rdma reject, busy", XCOMM_REJECT_BUSY);
	show_rdma_answer("rdma reject, full", XCOMM_REJECT_FULL);
	show_rdma_answer("rdma reject, key", XCOMM_REJECT_KEY);
	show_rdma_answer("rdma reject, open", XCOMM_REJECT_OPEN);
	show_rdma_answer("rdma reject, cleartext", XCOMM_REJECT_CLEARTEXT);
	show_rdma_answer("rdma reject, crowded", XCOMM_REJECT_CROWDED);
	/* Its reader needs a queue pair. */
	show("rdma packet header", &header, sizeof(header), true);
	printf("rdma packet size: %d\n", XCOMM_RDMA_PACKET_SIZE);
	printf("rdma credits: %d at first, %d at most\n", XCOMM_RDMA_FIRST_CREDITS,
	       XCOMM_RDMA_MAX_CREDITS);
}

/* Their readers need a queue pair. */
static void show_ud(void)
{
	const struct xcomm_ud_end end = { cpu_to_le32(0x030201), cpu_to_le32(0x07060504),
					  cpu_to_le32(0x0b0a0908), cpu_to_le16(4096) };
	const struct xcomm_ud_accept accept = { end, { XCOMM_GREETING_ENCRYPT, [8] = 0x41 } };
	const struct xcomm_ud_header header = {
		.index = cpu_to_le32(1),
		.token = cpu_to_le32(2),
		.seq = cpu_to_le32(3),
		.ack = cpu_to_le32(4),
		.sack = cpu_to_le32(5),
		.serial = cpu_to_le16(6),
		.echo = cpu_to_le16(7),
		.flags = XCOMM_UD_MORE | XCOMM_UD_ACK_NOW,
	};
	struct xcomm_ud_message message = {
		.id = cpu_to_le64(0x0807060504030201),
		.type = XCOMM_UD_REQUEST,
		.traffic_class = 106,
		.client_port = cpu_to_le16(7001),
		.server_port = cpu_to_le16(7002),
		.client = { [10] = 0xff, 0xff, 192, 0, 2, 1 },
		.server = { [10] = 0xff, 0xff, 192, 0, 2, 2 },
		.end = end,
	};
	struct xcomm_greeting greeting = sample_greeting();

	memcpy(message.greeting, &greeting, sizeof(message.greeting));
	show("ud request", &message, sizeof(message), true);
	message = (struct xcomm_ud_message){ message.id, XCOMM_UD_RESET_BY_SERVER,
					     XCOMM_REJECT_REFUSED };
	show("ud reset", &message, sizeof(message), true);
	show("ud accept", &accept, sizeof(accept), true);
	show("ud header", &header, sizeof(header), true);
	printf("ud service: %#llx, with Q_Key %#x\n", XCOMM_UD_SERVICE_ID, XCOMM_UD_QKEY);
	printf("ud window: %d\n", XCOMM_UD_WINDOW);
}

void show_handshakes(void)
{
	show_address();
	show_greetings();
	show_rdma();
	show_ud();
}
