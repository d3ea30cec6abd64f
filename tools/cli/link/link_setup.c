// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Bringing a link up, as a client or as a server. */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "link/explain.h"
#include "link/link.h"
#include "options.h"
#include "report.h"

/* For all of a name's addresses together. */
#define CONNECT_TIMEOUT_MS 20000

static void link_choose_encryption(struct link *link, const char *text)
{
	int flags = xcomm_parse_encryption(text);

	if (flags < 0 || is_word(text, ""))
		die_usage("--encrypt takes always, tcp or never, not '%s'", text);
	link->attr.flags = (flags & XCOMM_CONTEXT_ENCRYPT ? XCOMM_EP_ENCRYPT : 0) |
			   (flags & XCOMM_CONTEXT_ENCRYPT_TCP ? XCOMM_EP_ENCRYPT_TCP : 0);
	link->has_chosen_encryption = true;
}

bool link_take_option(struct link *link, const struct option *option)
{
	if (option->val == 'O')
		link->is_open = true;
	else if (option->val == 'K')
		link->key_file = optarg;
	else if (option->val == 'E')
		link_choose_encryption(link, optarg);
	else
		return false;
	if (link->is_open && link->key_file)
		die_usage("give either --open or --key-file");
	return true;
}

void link_init(struct link *link, const char *address, uint32_t encryption)
{
	int count = xcomm_resolve(address, link->addrs, ARRAY_SIZE(link->addrs));

	if (count < 0)
		explain_resolve(address, count);
	link->address = address;
	link->nr_addrs = count;
	link->attr.size = sizeof(link->attr);
	if (!link->is_open && !link->has_chosen_encryption)
		link->attr.flags = encryption;
}

static void link_load_key(struct link *link)
{
	char *text = getenv(KEY_VARIABLE);
	static struct key key;

	if (!link->is_open) {
		key_load(&key, link->key_file);
		memcpy(link->attr.auth_key, key.bytes, sizeof(key.bytes));
		link->key = &key;
	}
	/* It is neither for the command of --exec, nor for "ps e". */
	if (text)
		explicit_bzero(text, strlen(text));
	unsetenv(KEY_VARIABLE);
}

static void link_add_worker(struct link *link)
{
	struct xcomm_worker_attr attr = { .size = sizeof(attr), .flags = link->worker_flags };
	int err = xcomm_worker_create(link->context, &attr, &link->worker);

	if (err)
		die("cannot create a worker: %s", xcomm_strerror(err));
}

static void link_create_worker(struct link *link)
{
	int err = xcomm_context_create(NULL, &link->context);

	if (err)
		explain_context(err);
	link_add_worker(link);
	link_load_key(link);
}

static void link_query(struct link *link, xcomm_handle handle, struct xcomm_info *info)
{
	int err;

	*info = (struct xcomm_info){ .size = sizeof(*info) };
	err = xcomm_query(link->worker, handle, info);
	if (err)
		die("cannot inspect the connection: %s", xcomm_strerror(err));
}

static void link_adopt(struct link *link, xcomm_handle ep)
{
	bool first = !link->ep;
	struct xcomm_info info;

	link_query(link, ep, &info);
	link->ep = ep;
	link->transport = xcomm_transport_name(info.transport);
	/* A receive is from the peer, so it serves any later endpoint too. */
	if (first)
		link_recv(link, link->peer_failure, sizeof(link->peer_failure) - 1, LINK_ABORT,
			  LINK_ABORT, 0);
}

static const struct xcomm_completion *link_wait_for_outcome(struct link *link, xcomm_handle ep)
{
	for (;;) {
		const struct xcomm_completion *event = link_next_raw(link, true);

		if (event->handle == ep)
			return event;
		link_filter(link, event);
	}
}

/* Returns false, and the reasons in @failure, if the link did not come up. */
static bool link_try_connect(struct link *link, const struct sockaddr_storage *addr,
			     struct xcomm_info *failure)
{
	xcomm_handle ep;
	int status = xcomm_connect(link->worker, (const struct sockaddr *)addr, sizeof(*addr),
				   &link->attr, &ep);

	if (status) {
		*failure = (struct xcomm_info){ .status = status };
		return false;
	}
	status = link_wait_for_outcome(link, ep)->status;
	if (!status) {
		link_adopt(link, ep);
		return true;
	}
	link_query(link, ep, failure);
	link_check_post(link, xcomm_ep_close(link->worker, ep, 0, XCOMM_FORCE));
	return false;
}

/* Of several addresses' failures, the one that got furthest explains most. */
static int link_closeness(const struct xcomm_info *failure)
{
	int answers = 0;

	if (failure->status == -ECONNREFUSED || failure->status == -EUSERS ||
	    failure->status == -EPROTONOSUPPORT || failure->status == -EKEYREJECTED ||
	    failure->status == -EBADE)
		return XCOMM_MAX_TRANSPORTS + 1;
	for (size_t i = 0; i < XCOMM_MAX_TRANSPORTS; i++)
		answers += failure->reasons[i] == -ECONNREFUSED;
	return answers;
}

void link_connect(struct link *link, const struct service *service)
{
	struct xcomm_info failure, closest = {};

	if (!link->worker)
		link_create_worker(link);
	link->peer_role = service->server_role;
	link->attr.client_id = service->id;
	link->attr.connect_timeout_ms = CONNECT_TIMEOUT_MS / link->nr_addrs;
	for (unsigned int i = 0; i < link->nr_addrs; i++) {
		if (link_try_connect(link, &link->addrs[i], &failure))
			return;
		if (!i || link_closeness(&failure) > link_closeness(&closest))
			closest = failure;
	}
	explain_connect(link->address, service->server_command,
			link->key ? link->key->origin : NULL, &closest);
}

static int link_listen_on_first_usable(struct link *link)
{
	int err = -EADDRNOTAVAIL;

	for (unsigned int i = 0; i < link->nr_addrs; i++) {
		err = xcomm_listen(link->worker, (struct sockaddr *)&link->addrs[i],
				   sizeof(link->addrs[i]), XCOMM_LISTEN_ASK, &link->attr,
				   &link->listener);
		/* After a busy port, clients would reach its owner instead of us. */
		if (err != -EAFNOSUPPORT && err != -EADDRNOTAVAIL && err != -ENODEV)
			break;
	}
	return err;
}

/* Only for a person: a log must not get the key. The first space keeps it out of the history. */
static void link_print_invitation(const struct link *link, const struct service *service,
				  const char *address)
{
	const char *port = strrchr(address, ':');
	char key[KEY_TEXT_SIZE], host[HOST_NAME_MAX + 1] = "";

	if (!link->key || !isatty(STDERR_FILENO))
		return;
	if (!strncmp(address, "[::]:", 5) || !strncmp(address, "0.0.0.0:", 8)) {
		gethostname(host, sizeof(host) - 1);
		address = port;
	}
	key_format(link->key->bytes, key);
	say("if the other end lacks the key in %s, paste this line there; it holds that key:",
	    link->key->origin);
	say(" %s=%s %s '%s%s'%s", KEY_VARIABLE, key, service->client_command, host, address,
	    service->client_operands ?: "");
}

void link_listen(struct link *link, const struct service *service)
{
	char text[XCOMM_SOCKADDR_TEXT_SIZE];
	struct xcomm_info info;
	int err;

	link_create_worker(link);
	err = link_listen_on_first_usable(link);
	if (err)
		explain_listen(link->address, err);
	link_query(link, link->listener, &info);
	err = xcomm_sockaddr_text((struct sockaddr *)&info.local, text, sizeof(text));
	if (err)
		explain_listen(link->address, err);
	say("listening on %s", text);
	link_print_invitation(link, service, text);
}

static void link_accept_request(struct link *link, xcomm_handle request)
{
	xcomm_handle ep;
	int err = xcomm_accept(link->worker, request, &link->attr, &ep);

	/* A client that has left, or waited too long, was only a stray. */
	if (err && err != -ECONNRESET && err != -EBADF)
		die("cannot accept a connection: %s", xcomm_strerror(err));
}

void link_stand_behind(struct link *link, struct link *front)
{
	*link = (struct link){
		.attr = front->attr,
		.worker_flags = front->worker_flags,
		.front = front,
		.context = front->context,
	};
	link_add_worker(link);
}

/* The front has only requests, which any worker can answer. */
static const struct xcomm_completion *link_next_of_either(struct link *link)
{
	const struct xcomm_completion *event;

	if (!link->front)
		return link_next_raw(link, true);
	while (!(event = link_next_raw(link, false) ?: link_next_raw(link->front, false))) {
		struct pollfd fds[] = { { xcomm_worker_fd(link->worker), POLLIN, 0 },
					{ xcomm_worker_fd(link->front->worker), POLLIN, 0 } };

		poll(fds, ARRAY_SIZE(fds), -1);
	}
	return event;
}

/* The first client to finish its handshake wins, so one that stalls keeps nobody out. */
void link_accept(struct link *link, const struct service *service)
{
	link->peer_role = service->client_role;
	for (;;) {
		const struct xcomm_completion *event = link_next_of_either(link);

		if (event->kind == XCOMM_KIND_CONNECTED && event->imm == service->id) {
			link_adopt(link, event->handle);
			return;
		}
		if (event->kind == XCOMM_KIND_REQUEST && event->imm == service->id)
			link_accept_request(link, event->handle);
		else
			link_filter(link, event);
	}
}

void link_stop_listening(struct link *link)
{
	xcomm_listener_close(link->worker, link->listener);
}
