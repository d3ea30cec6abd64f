// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Load module/xcomm_upcase.ko, and then run "upcase HOST:7100 <TEXT". */
#include <endian.h>
#include <err.h>
#include <stdio.h>
#include <xcomm/xcomm.h>

#include "module/upcase.h"

/* One byte too many, so that the server can refuse a longer text. */
static char text[UPCASE_MAX_LENGTH + 1];

static void check(int status)
{
	if (status < 0)
		errx(1, "%s", xcomm_strerror(status));
}

static int await_reply(struct xcomm_worker *worker)
{
	struct xcomm_completion done = { 0 };
	const struct xcomm_am *am;

	while (done.kind != XCOMM_KIND_AM) {
		check(xcomm_wait(worker, &done, 1, -1));
		check(done.status);
	}
	am = xcomm_am_of(worker, &done);
	if (am->header_length != sizeof(struct upcase_reply))
		errx(1, "the reply is malformed");
	return -(int)le32toh(((const struct upcase_reply *)am->data)->error);
}

int main(int argc, char **argv)
{
	struct xcomm_region_attr attr = {
		.size = sizeof(attr),
		.access = XCOMM_ACCESS_REMOTE_READ | XCOMM_ACCESS_REMOTE_WRITE,
		.addr = text,
	};
	struct upcase_request request;
	struct xcomm_context *context;
	struct xcomm_worker *worker;
	struct sockaddr_storage addr;
	struct xcomm_region region;
	xcomm_handle ep;

	if (argc != 2 || xcomm_resolve(argv[1], &addr, 1) < 0)
		errx(2, "usage: upcase HOST:PORT");
	attr.length = fread(text, 1, sizeof(text), stdin);
	check(xcomm_context_create(NULL, &context));
	check(xcomm_region_create(context, &attr, &region));
	check(xcomm_worker_create(context, NULL, &worker));
	check(xcomm_am_set_handler(worker, UPCASE_REPLY, 0));
	check(xcomm_connect(worker, (struct sockaddr *)&addr, sizeof(addr), NULL, &ep));

	request = (struct upcase_request){ htole64(region.key), htole64(region.length) };
	check(xcomm_am_send(worker, ep, UPCASE_REQUEST, &request, sizeof(request), NULL, 0, 0,
			    XCOMM_QUIET));
	check(await_reply(worker));

	fwrite(text, 1, region.length, stdout);
	check(xcomm_region_destroy(context, &region));
	xcomm_worker_destroy(worker);
	xcomm_context_destroy(context);
}
