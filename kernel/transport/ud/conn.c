// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A connection's life. */
#include <linux/random.h>
#include <linux/slab.h>

#include "transport/sockaddr.h"
#include "transport/ud/ud.h"

/* What a server keeps until its queue pair is ready. */
struct answer {
	struct xcomm_ud_end client;
	struct xcomm_ud_accept accept;
};

static struct kmem_cache *conn_cache;

int xcomm_ud_conns_init(void)
{
	conn_cache = KMEM_CACHE(xcomm_ud_conn, SLAB_ACCOUNT);
	return conn_cache ? 0 : -ENOMEM;
}

void xcomm_ud_conns_exit(void)
{
	kmem_cache_destroy(conn_cache);
}

static struct xcomm_ud_end udconn_own_end(const struct xcomm_ud_conn *conn)
{
	return (struct xcomm_ud_end){
		.qp_num = cpu_to_le32(conn->qp->ib->qp_num),
		.index = cpu_to_le32(conn->index),
		.token = cpu_to_le32(conn->token),
		.max_datagram = cpu_to_le16(xcomm_ud_max_datagram(conn)),
	};
}

static int udconn_send_accept(struct xcomm_ud_conn *conn, struct answer *answer)
{
	void *room;

	if (!xcomm_ud_conn_meet(conn, &answer->client))
		return -EPROTO;
	answer->accept.end = udconn_own_end(conn);
	room = xcomm_ud_reserve(&conn->base, sizeof(answer->accept));
	if (!room)
		return -ENOMEM;
	memcpy(room, &answer->accept, sizeof(answer->accept));
	xcomm_ud_commit(&conn->base, sizeof(answer->accept));
	xcomm_ud_flush(&conn->base);
	return 0;
}

/* Once its host is resolved. */
static int udconn_start(struct xcomm_ud_conn *conn)
{
	int err = conn->qp ? 0 : xcomm_ud_qp_join(conn, &xcomm_ud_qp_ops);
	struct xcomm_ud_message *request = conn->opening;

	if (err)
		return err;
	if (conn->qp->state != XCOMM_UD_QP_READY) {
		list_move_tail(&conn->link, &conn->qp->waiters);
		return 0;
	}
	if (conn->is_server) {
		err = udconn_send_accept(conn, conn->opening);
		kfree(conn->opening);
	} else {
		request->end = udconn_own_end(conn);
		xcomm_ud_id_request(conn->id, request);
		conn->state = XCOMM_UD_CONNECTING;
	}
	conn->opening = NULL;
	return err;
}

static void udconn_report_failure(struct xcomm_ud_conn *conn, int err, u8 reject_reason)
{
	/* The reset may have overtaken datagrams that arrived before it. */
	if (conn->state == XCOMM_UD_READY || conn->state == XCOMM_UD_CONNECTING)
		xcomm_ud_drain(conn->qp);
	if (conn->state >= XCOMM_UD_FAILED)
		return;

	if (!conn->is_server && !conn->is_established) {
		conn->base.reject_reason = reject_reason;
		err = err == -ECONNRESET || err == -EPROTO ? -ECONNREFUSED : err;
	} else if (err != -ENODEV && err != -EPROTO && err != -ENOMEM && err != -EDQUOT) {
		err = -ECONNRESET;
	}
	conn->state = XCOMM_UD_FAILED;
	conn->base.up->failed(&conn->base, err);
}

static void udconn_free(struct xcomm_ud_conn *conn)
{
	if (conn->host)
		xcomm_ud_host_put(conn->host);
	xcomm_client_port_put(&conn->client_port);
	kfree(conn->opening);
	kmem_cache_free(conn_cache, conn);
}

static int udconn_advance(struct xcomm_ud_conn *conn, u8 *reject_reason)
{
	int err = conn->error ?: xcomm_ud_id_check(conn->id, reject_reason);

	if (!err && conn->qp && conn->qp->state == XCOMM_UD_QP_FAILED)
		return conn->state == XCOMM_UD_STARTING ? -ENOMEM : -ECONNRESET;
	if (!err && conn->state == XCOMM_UD_STARTING)
		return udconn_start(conn);
	return err == -EINPROGRESS ? 0 : err;
}

static bool udconn_poll(struct xcomm_poller *poller)
{
	struct xcomm_ud_conn *conn = container_of(poller, struct xcomm_ud_conn, poller);
	u8 reject_reason = 0;
	int err;

	if (conn->state == XCOMM_UD_CLOSED) {
		xcomm_poller_remove(&conn->poller);
		if (conn->qp)
			xcomm_ud_qp_leave(conn);
		conn->base.up->closed(&conn->base);
		udconn_free(conn);
		return true;
	}
	if (conn->state == XCOMM_UD_FAILED)
		return false;

	err = udconn_advance(conn, &reject_reason);
	if (err)
		udconn_report_failure(conn, err, reject_reason);
	else if (conn->is_busy)
		conn->base.up->busy(&conn->base);
	conn->is_busy = false;
	return err;
}

static const struct xcomm_poller_ops udconn_poller_ops = { .poll = udconn_poll };

void xcomm_ud_close(struct xcomm_conn *base)
{
	struct xcomm_ud_conn *conn = to_ud_conn(base);

	xcomm_timer_stop(&conn->timer);
	xcomm_ud_id_release(conn->id, 0);
	conn->state = XCOMM_UD_CLOSED;
	xcomm_poller_wake_urgent(&conn->poller);
}

void xcomm_ud_get_progress(struct xcomm_conn *base, struct xcomm_progress *progress)
{
	const struct xcomm_ud_conn *conn = to_ud_conn(base);

	progress->received += conn->nr_received;
	progress->acked += conn->session.acked;
	progress->unacked += conn->session.nr_queued;
}

static struct xcomm_ud_conn *udconn_alloc(struct xcomm_loop *loop, size_t opening_size)
{
	struct xcomm_ud_conn *conn = kmem_cache_zalloc(conn_cache, GFP_KERNEL);

	if (!conn)
		return NULL;
	conn->base.transport = &xcomm_ud_transport;
	conn->last_heard = jiffies;
	conn->counting_since = jiffies;
	xcomm_poller_init(&conn->poller, loop, &udconn_poller_ops);
	xcomm_timer_init(&conn->timer, loop);
	INIT_LIST_HEAD(&conn->link);
	conn->opening = kzalloc(opening_size, GFP_KERNEL_ACCOUNT);
	if (conn->opening)
		return conn;
	udconn_free(conn);
	return NULL;
}

/* Uses up @id, even if it fails. */
static struct xcomm_conn *udconn_open(struct xcomm_ud_conn *conn, struct xcomm_ud_id *id,
				      const struct xcomm_params *params)
{
	struct xcomm_rdma_device *rdma;

	conn->host = xcomm_ud_id_attach(id, &conn->poller);
	rdma = conn->host ? conn->host->device->rdma : NULL;
	if (!rdma ||
	    !xcomm_rdma_device_usable(rdma->ib, conn->poller.loop->domain, params->software)) {
		int err = conn->is_server ? -ECONNRESET : rdma ? -ENODEV : -EHOSTUNREACH;

		xcomm_ud_id_release(id, 0);
		xcomm_poller_remove(&conn->poller);
		udconn_free(conn);
		return ERR_PTR(err);
	}
	conn->id = id;
	conn->token = get_random_u32();
	conn->base.adapter = xcomm_rdma_adapter(rdma, conn->host->port);
	conn->base.device = rdma->ib->name;
	xcomm_poller_activate(&conn->poller);
	return &conn->base;
}

static struct xcomm_ud_id *udconn_create_id(struct xcomm_ud_conn *conn, const u8 *greeting,
					    const struct xcomm_params *params)
{
	const union xcomm_sockaddr *to = &conn->base.remote;
	union xcomm_sockaddr *from = &conn->base.local;
	struct xcomm_ud_route route = { conn->poller.loop->domain->net };
	const struct xcomm_ud_key key = { get_random_u64() };
	struct xcomm_ud_message *request = conn->opening;
	int err = xcomm_rdma_choose_source(route.net, params, to, from);

	err = err ?: xcomm_client_port_get(&conn->client_port, route.net, from, to, 1);
	if (err)
		return ERR_PTR(xcomm_rdma_connect_errno(err));

	route.traffic_class = params->traffic_class;
	xcomm_sockaddr_to_mapped(from, &route.from);
	xcomm_sockaddr_to_mapped(to, &route.to);
	if (to->ss_family == AF_INET6)
		route.scope_id = to->v6.sin6_scope_id ?: from->v6.sin6_scope_id;
	*request = (struct xcomm_ud_message){
		.id = cpu_to_le64(key.id),
		.type = XCOMM_UD_REQUEST,
		.traffic_class = params->traffic_class,
		.client_port = cpu_to_le16(xcomm_sockaddr_port(from)),
		.server_port = cpu_to_le16(xcomm_sockaddr_port(to)),
	};
	memcpy(request->client, &route.from, sizeof(request->client));
	memcpy(request->server, &route.to, sizeof(request->server));
	memcpy(request->greeting, greeting, XCOMM_GREETING_SIZE);
	return xcomm_ud_id_create(key, &route);
}

struct xcomm_conn *xcomm_ud_connect(struct xcomm_loop *loop, const union xcomm_sockaddr *addr,
				    const u8 *greeting, const struct xcomm_params *params)
{
	struct xcomm_ud_conn *conn;
	struct xcomm_ud_id *id;

	if (!xcomm_rdma_devices_summary(loop->domain, params->software).any_datagrams)
		return ERR_PTR(-ENODEV);
	conn = udconn_alloc(loop, sizeof(struct xcomm_ud_message));
	if (!conn)
		return ERR_PTR(-ENOMEM);

	conn->base.remote = *addr;
	id = udconn_create_id(conn, greeting, params);
	if (!IS_ERR(id))
		return udconn_open(conn, id, params);
	udconn_free(conn);
	return ERR_CAST(id);
}

struct xcomm_conn *xcomm_ud_accept(struct xcomm_loop *loop, struct xcomm_conn_req *base,
				   const u8 *answer, const struct xcomm_params *params)
{
	struct xcomm_ud_conn_req *conn_req = container_of(base, struct xcomm_ud_conn_req, base);
	struct xcomm_ud_id *id = conn_req->id;
	struct xcomm_ud_conn *conn = udconn_alloc(loop, sizeof(struct answer));
	struct answer *opening;

	if (!conn) {
		xcomm_ud_reject(base, 0);
		return ERR_PTR(-ENOMEM);
	}
	conn->is_server = true;
	conn->base.local = base->local;
	conn->base.remote = base->remote;
	opening = conn->opening;
	opening->client = conn_req->client;
	memcpy(opening->accept.answer, answer, XCOMM_ANSWER_SIZE);
	kfree(conn_req);
	return udconn_open(conn, id, params);
}
