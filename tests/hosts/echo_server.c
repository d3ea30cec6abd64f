// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The far end of hosts_test. It serves until its guest is powered off. */
#include <stdlib.h>
#include <string.h>

#include "echo.h"
#include "support/pattern.h"
#include "support/side.h"

static struct xcomm_worker *worker;

/* Each operation's user data is its buffer. */
static void expect_request(void)
{
	char *buf = malloc(ECHO_MAX_SIZE);

	CHECK(buf);
	CHECK_EQ(0, xcomm_tag_recv(worker, XCOMM_ANY_SOURCE, buf, ECHO_MAX_SIZE, 0, 0,
				   (uintptr_t)buf, 0));
}

static size_t compose_answer(const struct xcomm_completion *request, char *buf, uint64_t counted)
{
	switch (request->tag) {
	case TAG_RUN:
		run("%.*s", (int)request->length, buf);
		return 0;
	case TAG_ADDRESS:
		CHECK_EQ(0, xcomm_worker_address(worker, 0, NULL, (struct xcomm_address *)buf));
		return sizeof(struct xcomm_address);
	case TAG_COUNTED:
		memcpy(buf, &counted, sizeof(counted));
		return sizeof(counted);
	default:
		return request->length;
	}
}

static void serve(const struct xcomm_completion *request, char *buf)
{
	static uint64_t counted;

	expect_request();
	if (request->status || request->tag == TAG_COUNT) {
		counted += !request->status;
		free(buf);
		return;
	}
	CHECK_EQ(0,
		 xcomm_tag_send(worker, request->handle, buf, compose_answer(request, buf, counted),
				request->tag, request->imm, (uintptr_t)buf, 0));
}

static void listen_on(struct side *side, const char *ip, enum echo_port port, uint8_t only)
{
	CHECK_EQ(0, try_listen(side, ip_address(ip, port), XCOMM_LISTEN_ACCEPT,
			       EP_ATTR(.max_lanes = XCOMM_MAX_LANES, .transports = { only })));
}

int main(void)
{
	struct xcomm_completion done;
	struct side side;

	side_open(&side, "local,rdma,ud,tcp", NULL);
	worker = side.worker;
	expect_request();
	listen_on(&side, "127.0.0.1", PORT_LOOPBACK, 0);
	listen_on(&side, "::", PORT_TCP_ONLY, XCOMM_TRANSPORT_TCP);
	listen_on(&side, "::", PORT_RDMA_ONLY, XCOMM_TRANSPORT_RDMA);
	listen_on(&side, "::", PORT_ALL, 0);

	while (xcomm_wait(worker, &done, 1, -1) == 1) {
		char *buf = (char *)(uintptr_t)done.user_data;

		if (done.kind == XCOMM_KIND_RECV)
			serve(&done, buf);
		else if (done.kind == XCOMM_KIND_SEND)
			free(buf);
		else if (done.kind == XCOMM_KIND_ERROR)
			CHECK_EQ(0, xcomm_ep_close(worker, done.handle, 0, 0));
	}
	return 1;
}
