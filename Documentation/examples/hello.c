// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A server and a client that greet each other with tagged messages.
 *
 *	hello --listen :7000
 *	hello HOST:7000
 */
#include <err.h>
#include <stdio.h>
#include <string.h>
#include <xcomm/xcomm.h>

#define GREETING 7 /* any tag that the two sides agree on */

static void check(int status)
{
	if (status < 0)
		errx(1, "%s", xcomm_strerror(status));
}

/* An endpoint's failure also fails its operations, so the events can be passed over. */
static xcomm_handle wait_for(struct xcomm_worker *worker, enum xcomm_kind kind)
{
	struct xcomm_completion done = { 0 };

	while (done.kind != kind)
		check(xcomm_wait(worker, &done, 1, -1));
	check(done.status);
	return done.handle;
}

static void say(struct xcomm_worker *worker, xcomm_handle ep, const char *text)
{
	check(xcomm_tag_send(worker, ep, text, strlen(text), GREETING, 0, 0, 0));
	wait_for(worker, XCOMM_KIND_SEND);
}

/* Returns the endpoint that the greeting came by. */
static xcomm_handle hear(struct xcomm_worker *worker, xcomm_handle source)
{
	char text[64] = "";
	xcomm_handle ep;

	check(xcomm_tag_recv(worker, source, text, sizeof(text) - 1, GREETING, XCOMM_EXACT_TAG, 0,
			     0));
	ep = wait_for(worker, XCOMM_KIND_RECV);
	puts(text);
	return ep;
}

int main(int argc, char **argv)
{
	int server = argc == 3 && !strcmp(argv[1], "--listen");
	struct xcomm_context *context;
	struct xcomm_worker *worker;
	struct sockaddr_storage addr;
	xcomm_handle listener, ep;

	if (argc != 2 + server || xcomm_resolve(argv[1 + server], &addr, 1) < 0)
		errx(2, "usage: hello [--listen] HOST:PORT");
	check(xcomm_context_create(NULL, &context));
	check(xcomm_worker_create(context, NULL, &worker));
	if (server) {
		check(xcomm_listen(worker, (struct sockaddr *)&addr, sizeof(addr),
				   XCOMM_LISTEN_ACCEPT, NULL, &listener));
		fprintf(stderr, "listening on %s\n", argv[2]);
		say(worker, hear(worker, XCOMM_ANY_SOURCE), "hello, client");
	} else {
		check(xcomm_connect(worker, (struct sockaddr *)&addr, sizeof(addr), NULL, &ep));
		say(worker, ep, "hello, server");
		hear(worker, ep);
	}
	/* This closes every endpoint, and what has been sent still arrives. */
	xcomm_worker_destroy(worker);
	xcomm_context_destroy(context);
}
