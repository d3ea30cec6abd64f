// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Making a mount's connection, and the two ways in which it ends. */
#include <linux/inet.h>

#include "9p/conn.h"
#include "9p/key.h"
#include "9p/settings.h"

#define WATCH_PERIOD HZ

static const char *conn_status_text(int status)
{
	switch (status) {
	case -ENODATA:
	case -ESHUTDOWN:
		return "the server closed the connection";
	case -EOWNERDEAD:
		return "the server was killed";
	case -ECONNRESET:
		return "the server reset the connection";
	case -ECONNREFUSED:
		return "the server rejected the connection";
	case -EKEYREJECTED:
		return "the server asks for a key that this mount does not have";
	case -EBADE:
		return "the server has no key, and this mount has one";
	case -ENOPROTOOPT:
		return "the connection cannot be encrypted";
	case -EUSERS:
		return "the server has reached a limit";
	case -ETIMEDOUT:
		return "the server does not answer";
	case -ENODEV:
		return "the RDMA device was removed";
	case -EPROTO:
	case -EPROTONOSUPPORT:
		return "the server does not speak this version of xcomm";
	default:
		return "the connection failed";
	}
}

static const char *conn_reason_text(u8 transport, int reason)
{
	switch (reason) {
	case -ECONNREFUSED:
		return "nobody listens";
	case -ENODEV:
		return transport == XCOMM_TRANSPORT_LOCAL ? "the address is another host's" :
							    "no RDMA device serves the address";
	case -ETIMEDOUT:
		return "nothing answers";
	default:
		return "the address is out of reach";
	}
}

static void conn_fail_calls(struct xcomm_9p_conn *conn, struct list_head *calls)
{
	struct p9_req_t *call, *next;

	list_for_each_entry_safe(call, next, calls, req_list) {
		list_del(&call->req_list);
		call->t_err = -EIO;
		p9_client_cb(conn->client, call, REQ_STATUS_ERROR);
	}
}

static void conn_end(struct xcomm_9p_conn *conn)
{
	lockdep_assert_held(&conn->lock);

	conn->ended = true;
	conn->client->status = Disconnected;
	conn_fail_calls(conn, &conn->sent);
	conn_fail_calls(conn, &conn->unsent);
}

/* 9P cannot resume a session, so this is final. Only the first cause is told. */
void xcomm_9p_fail(struct xcomm_9p_conn *conn, const char *why, ...)
{
	va_list args;
	bool first;

	va_start(args, why);
	spin_lock(&conn->lock);
	first = !conn->ended;
	if (first) {
		pr_err("lost %pISpc: %pV\n", &conn->server, &(struct va_format){ why, &args });
		conn_end(conn);
	}
	spin_unlock(&conn->lock);
	va_end(args);

	if (first)
		xcomm_ep_close(conn->worker, conn->ep, 0, XCOMM_FORCE);
}

void xcomm_9p_lost(struct xcomm_9p_conn *conn, int status)
{
	xcomm_9p_fail(conn, "%s (%pe)", conn_status_text(status), ERR_PTR(status));
}

void xcomm_9p_watch(struct xcomm_9p_conn *conn)
{
	lockdep_assert_held(&conn->lock);

	if (!list_empty(&conn->unsent) || !list_empty(&conn->sent))
		queue_delayed_work(xcomm_9p_wq, &conn->watch_work, WATCH_PERIOD);
}

/*
 * The reader learns of a lost rdma connection only once the queue pair has been
 * destroyed. That needs memory, for which reclaim may be waiting on a call.
 */
static void conn_look_for_loss(struct work_struct *work)
{
	struct xcomm_9p_conn *conn = container_of(work, struct xcomm_9p_conn, watch_work.work);
	struct xcomm_info info;

	if (!xcomm_query(conn->worker, conn->ep, &info) && info.status)
		xcomm_9p_lost(conn, info.status);

	spin_lock(&conn->lock);
	xcomm_9p_watch(conn);
	spin_unlock(&conn->lock);
}

/* Returns the errno that trans=tcp would give. */
static int conn_explain_refusal(struct xcomm_9p_conn *conn, const struct xcomm_info *info)
{
	int err = info->status;

	if (err != -EHOSTUNREACH) {
		pr_err("cannot connect to %pISpc: %s (%pe)\n", &conn->server, conn_status_text(err),
		       ERR_PTR(err));
		return err;
	}

	for (int i = 0; i < XCOMM_MAX_TRANSPORTS && info->transports[i]; i++) {
		pr_err("cannot connect to %pISpc over %s: %s (%pe)\n", &conn->server,
		       xcomm_9p_transport_name(info->transports[i]),
		       conn_reason_text(info->transports[i], info->reasons[i]),
		       ERR_PTR(info->reasons[i]));
		if (info->reasons[i] == -ECONNREFUSED)
			err = -ECONNREFUSED;
	}
	return err;
}

/* Only the first event matters: a later failure reaches the reader, after the last reply. */
static void conn_on_event(void *priv, const struct xcomm_completion *event)
{
	struct xcomm_9p_conn *conn = priv;

	complete(&conn->had_event);
}

static int conn_dial(struct xcomm_9p_conn *conn)
{
	struct xcomm_ep_attr attr = xcomm_9p_settings();
	struct xcomm_info info;
	int err;

	err = xcomm_9p_find_key(&attr, &conn->server) ?:
		      xcomm_connect(conn->worker, &conn->server, &attr, &conn->ep);
	memzero_explicit(attr.auth_key, sizeof(attr.auth_key));
	if (err) {
		pr_err("cannot connect to %pISpc: %pe\n", &conn->server, ERR_PTR(err));
		return err;
	}
	if (wait_for_completion_killable(&conn->had_event))
		return -EINTR;

	err = xcomm_query(conn->worker, conn->ep, &info);
	if (err)
		return err;
	if (info.status)
		return conn_explain_refusal(conn, &info);

	pr_info("connected to %pISpc over %s%s%s\n", &conn->server,
		xcomm_9p_transport_name(info.transport),
		info.flags & XCOMM_INFO_KEYED ? ", with a key" : "",
		info.flags & XCOMM_INFO_ENCRYPTED ? ", encrypted" : "");
	return 0;
}

/* The kernel's parser would take 192.0.2.1:7000 too, and drop the port. */
static bool conn_parse_address(struct net *net, const char *host, const char *port,
			       struct sockaddr_storage *addr)
{
	return host && !inet_pton_with_scope(net, AF_UNSPEC, host, port, addr) &&
	       !(addr->ss_family == AF_INET && strchr(host, ':'));
}

static int conn_parse_server(struct xcomm_9p_conn *conn, struct net *net, const char *host,
			     u16 port)
{
	char service[sizeof("65535")];

	if (!port) {
		pr_err("the port must be a number from 1 to 65535\n");
		return -EINVAL;
	}
	snprintf(service, sizeof(service), "%u", port);
	if (!conn_parse_address(net, host, service, &conn->server)) {
		pr_err("the server \"%.64s\" is not a numeric IPv4 or IPv6 address\n", host ?: "");
		return -EINVAL;
	}
	conn->port = port;
	return 0;
}

static int conn_create_worker(struct xcomm_9p_conn *conn, struct net *net)
{
	static const struct xcomm_worker_ops ops = { .event = conn_on_event };
	struct xcomm_context *ctx = xcomm_context_create(net, NULL);

	if (IS_ERR(ctx))
		return PTR_ERR(ctx);

	/* The worker holds the context from here on. */
	conn->worker = xcomm_worker_create(ctx, NULL, &ops, conn);
	xcomm_context_destroy(ctx);
	return PTR_ERR_OR_ZERO(conn->worker);
}

static struct xcomm_9p_conn *conn_alloc(struct p9_client *client)
{
	struct xcomm_9p_conn *conn = kzalloc(sizeof(*conn), GFP_KERNEL);

	if (!conn)
		return NULL;

	conn->reader.ahead = kvmalloc(XCOMM_9P_READ_AHEAD, GFP_KERNEL);
	if (!conn->reader.ahead) {
		kfree(conn);
		return NULL;
	}

	conn->client = client;
	init_completion(&conn->had_event);
	spin_lock_init(&conn->lock);
	INIT_LIST_HEAD(&conn->unsent);
	INIT_LIST_HEAD(&conn->sent);
	INIT_DELAYED_WORK(&conn->watch_work, conn_look_for_loss);
	xcomm_9p_sends_init(conn);
	return conn;
}

/* Destroying the worker runs the last callbacks, which drop their calls. */
static void conn_free(struct xcomm_9p_conn *conn)
{
	if (!IS_ERR_OR_NULL(conn->worker))
		xcomm_worker_destroy(conn->worker);
	kvfree(conn->reader.ahead);
	kfree(conn);
}

int xcomm_9p_open(struct p9_client *client, struct net *net, const char *host, u16 port)
{
	struct xcomm_9p_conn *conn = conn_alloc(client);
	int err;

	if (!conn)
		return -ENOMEM;

	err = conn_parse_server(conn, net, host, port) ?:
		      conn_create_worker(conn, net)    ?:
							 conn_dial(conn);
	if (err) {
		conn_free(conn);
		return err;
	}

	client->trans = conn;
	client->status = Connected;
	xcomm_9p_receive(conn);
	return 0;
}

void xcomm_9p_close(struct p9_client *client)
{
	struct xcomm_9p_conn *conn = client->trans;

	spin_lock(&conn->lock);
	conn_end(conn);
	spin_unlock(&conn->lock);

	cancel_delayed_work_sync(&conn->watch_work);
	cancel_work_sync(&conn->send_work);
	xcomm_9p_end_stream(conn);
	conn_free(conn);
}
