// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Threads, since an endpoint cannot pass to another process. Each has its own worker. */
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "transfer/server_threads.h"
#include "report.h"

/* Its thread's alone, once that has started. */
struct client {
	struct link link;
	char address[XCOMM_SOCKADDR_TEXT_SIZE];
	void (*serve)(struct link *link);
};

static void *server_threads_run_client(void *arg)
{
	struct client *client = arg;

	pthread_detach(pthread_self());
	/* One that fails its handshake was only a stray. */
	if (link_next_raw(&client->link, true)->kind == XCOMM_KIND_CONNECTED)
		client->serve(&client->link);
	else
		xcomm_worker_destroy(client->link.worker);
	free(client);
	return NULL;
}

static int server_threads_start_client(struct client *client, const struct link *listener,
				       xcomm_handle request)
{
	struct xcomm_info info = { .size = sizeof(info) };
	struct link *link = &client->link;
	pthread_t thread;
	int err = xcomm_query(listener->worker, request, &info);

	if (err)
		return err;
	xcomm_sockaddr_text((struct sockaddr *)&info.remote, client->address,
			    sizeof(client->address));
	link->address = client->address;
	err = xcomm_worker_create(listener->context, NULL, &link->worker);
	if (err)
		return err;
	err = xcomm_accept(link->worker, request, &listener->attr, &link->ep);
	if (!err)
		err = -pthread_create(&thread, NULL, server_threads_run_client, client);
	if (err)
		xcomm_worker_destroy(link->worker);
	return err;
}

static void server_threads_admit(const struct link *listener, const struct service *service,
				 xcomm_handle request, void (*serve)(struct link *link))
{
	struct client *client = calloc(1, sizeof(*client));
	int err = -ENOMEM;

	if (client) {
		client->link.peer_role = service->client_role;
		client->serve = serve;
		err = server_threads_start_client(client, listener, request);
	}
	if (!err)
		return;
	free(client);
	xcomm_reject(listener->worker, request);
	/* Those two mean that it has left, or has waited too long. */
	if (err != -ECONNRESET && err != -EBADF)
		complain("cannot serve another %s: %s", service->client_role, xcomm_strerror(err));
}

void server_threads_serve(struct link *listener, const struct service *service,
			  void (*serve)(struct link *link))
{
	for (;;) {
		const struct xcomm_completion *event = link_next_raw(listener, true);

		if (event->kind == XCOMM_KIND_REQUEST && event->imm == service->id)
			server_threads_admit(listener, service, event->handle, serve);
		else
			link_filter(listener, event);
	}
}
