// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * An event loop that echoes the streams of many clients, however they end, until SIGTERM.
 *
 *	epoll :7000
 *	xcomm cat --open HOST:7000
 */
#include <err.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <xcomm/xcomm.h>

/* Each client has one operation outstanding, so its death shows in that one's status. */
struct client {
	xcomm_handle ep;
	char buffer[65536];
};

static struct xcomm_worker *worker;

static int check(int status)
{
	if (status < 0)
		errx(1, "%s", xcomm_strerror(status));
	return status;
}

static int receive(struct client *client)
{
	return xcomm_stream_recv(worker, client->ep, client->buffer, sizeof(client->buffer), 0, 0);
}

static void close_on_error(struct client *client, int status)
{
	if (!status)
		return;
	fprintf(stderr, "client left: %s\n", xcomm_strerror(status));
	if (status == -ENODATA)
		xcomm_stream_shutdown(worker, client->ep, 0, 0);
	check(xcomm_ep_close(worker, client->ep, 0, 0));
}

static void admit(xcomm_handle request)
{
	struct client *client = malloc(sizeof(*client));
	struct xcomm_ep_attr attr = { .size = sizeof(attr), .value = (uintptr_t)client };

	if (!client)
		xcomm_reject(worker, request);
	else if (xcomm_accept(worker, request, &attr, &client->ep))
		free(client);
	else
		close_on_error(client, receive(client));
}

static void handle(const struct xcomm_completion *done)
{
	struct client *client = (struct client *)(uintptr_t)done->value;
	int status = done->status;

	switch (done->kind) {
	case XCOMM_KIND_REQUEST:
		admit(done->handle);
		break;
	case XCOMM_KIND_STREAM_RECV:
		if (!status)
			status = xcomm_stream_send(worker, client->ep, client->buffer, done->length,
						   0, 0);
		close_on_error(client, status);
		break;
	case XCOMM_KIND_STREAM_SEND:
		close_on_error(client, status ? status : receive(client));
		break;
	case XCOMM_KIND_CLOSED: /* an endpoint's last word */
		free(client);
		break;
	}
}

static void watch(int epoll, int fd)
{
	struct epoll_event event = { .events = EPOLLIN, .data.fd = fd };

	if (epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event))
		err(1, "epoll_ctl");
}

static void run(int signals)
{
	struct xcomm_completion done[16];
	int epoll = epoll_create1(0);
	struct epoll_event event;

	watch(epoll, signals);
	watch(epoll, xcomm_worker_fd(worker));
	while (epoll_wait(epoll, &event, 1, -1) < 1 || event.data.fd != signals) {
		int count = check(xcomm_wait(worker, done, 16, 0));

		for (int i = 0; i < count; i++)
			handle(&done[i]);
	}
}

int main(int argc, char **argv)
{
	struct xcomm_context *context;
	struct sockaddr_storage addr;
	xcomm_handle listener;
	sigset_t term;

	if (argc != 2 || xcomm_resolve(argv[1], &addr, 1) < 0)
		errx(2, "usage: epoll HOST:PORT");
	sigemptyset(&term);
	sigaddset(&term, SIGTERM);
	sigprocmask(SIG_BLOCK, &term, NULL);

	check(xcomm_context_create(NULL, &context));
	check(xcomm_worker_create(context, NULL, &worker));
	/* Accepting each request gives its endpoint a value before the first event. */
	check(xcomm_listen(worker, (struct sockaddr *)&addr, sizeof(addr), XCOMM_LISTEN_ASK, NULL,
			   &listener));
	fprintf(stderr, "listening on %s\n", argv[1]);
	run(signalfd(-1, &term, 0));
	xcomm_worker_destroy(worker);
	xcomm_context_destroy(context);
}
