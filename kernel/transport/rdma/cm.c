// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A connection's dealings with rdma_cm: connecting, accepting and disconnecting. */
#include <linux/kthread.h>
#include <linux/sched/task.h>
#include <rdma/ib_cm.h>
#include <rdma/ib_sa.h>

#include "transport/filter.h"
#include "transport/hosts.h"
#include "transport/rdma/rdma.h"
#include "transport/rdma/trace.h"
#include "transport/rdma/retry.h"
#include "transport/sockaddr.h"

/* Credits leave no honest cause for "receiver not ready", and 7 would mean for ever. */
#define RNR_RETRY_COUNT 6

/* DSCP 26 with ECN: the class that vendors' guides make lossless, and UCX's default. */
#define ROCE_TRAFFIC_CLASS 106

int xcomm_rdma_connect_errno(int err)
{
	if (xcomm_is_own_lack(err))
		return err;

	switch (err) {
	case -ECONNREFUSED:
	case -ETIMEDOUT:
	case -ENODEV:
	case -EADDRNOTAVAIL:
	case -EPERM:
		return err;
	case -ECONNRESET:
		return -ECONNREFUSED;
	default:
		return -EHOSTUNREACH;
	}
}

static struct rdma_conn_param cm_request_param(struct xcomm_rdma_conn *conn)
{
	return (struct rdma_conn_param){
		.private_data = &conn->request,
		.private_data_len = sizeof(conn->request),
		.initiator_depth = conn->device->caps.max_reads_out,
		.responder_resources = conn->device->caps.max_reads_in,
		.retry_count = XCOMM_RDMA_RETRIES,
		.rnr_retry_count = RNR_RETRY_COUNT,
	};
}

static int cm_connect_thread(void *data)
{
	struct xcomm_rdma_conn *conn = data;
	struct rdma_conn_param param = cm_request_param(conn);
	int err;

	err = rdma_connect(conn->id, &param);
	if (err)
		xcomm_rdma_conn_fail(conn, xcomm_rdma_connect_errno(err));
	complete(&conn->connect_returned);
	return 0;
}

/* siw waits for TCP to connect, for minutes if need be. kthread_stop() interrupts that. */
static int cm_start_connect_thread(struct xcomm_rdma_conn *conn)
{
	struct task_struct *task = kthread_create(cm_connect_thread, conn, "xcomm_dial");

	if (IS_ERR(task))
		return -ENOMEM;

	init_completion(&conn->connect_returned);
	conn->connect_thread = get_task_struct(task);
	wake_up_process(task);
	return 0;
}

/* rxe never gives up, so it needs no long timeout, which would slow it after a repeated loss. */
static void cm_set_ack_timeout(struct xcomm_rdma_conn *conn)
{
	u32 outage_ms = conn->has_long_timeout ? conn->outage_ms : 0;

	if (conn->is_roce)
		rdma_set_ack_timeout(conn->id, xcomm_rdma_ack_timeout(outage_ms));
}

/* Called when the address is resolved and when the QP is made, which happen side by side. */
static int cm_resolve_route(struct xcomm_rdma_conn *conn)
{
	if (!conn->is_half_ready) {
		conn->is_half_ready = true;
		return 0;
	}

	xcomm_sockaddr_set_port(&conn->base.local, xcomm_sockaddr_port(xcomm_sockaddr_of(
							   &conn->id->route.addr.src_addr)));
	/* The timeout that is set at this point also paces the handshake's own retries. */
	if (conn->is_roce)
		rdma_set_ack_timeout(conn->id, XCOMM_RDMA_MIN_ACK_TIMEOUT);
	return rdma_resolve_route(conn->id, XCOMM_RDMA_RESOLVE_MS);
}

/* Only the path tells whether the administrator has set default_roce_tos. */
void xcomm_rdma_default_class(struct sa_path_rec *path)
{
	if (path->rec_type == SA_PATH_REC_TYPE_ROCE_V2 && !path->traffic_class)
		path->traffic_class = ROCE_TRAFFIC_CLASS;
}

static int cm_send_request(struct xcomm_rdma_conn *conn)
{
	struct rdma_conn_param param = cm_request_param(conn);

	if (conn->is_roce)
		xcomm_rdma_default_class(conn->id->route.path_rec);
	cm_set_ack_timeout(conn);
	return conn->device->is_siw ? cm_start_connect_thread(conn) :
				      rdma_connect_locked(conn->id, &param);
}

/* These steps need nothing of the engine's, so they spare the connection two trips to it. */
static void cm_step(struct xcomm_rdma_conn *conn, int (*step)(struct xcomm_rdma_conn *conn))
{
	int err = 0;

	mutex_lock(&conn->connect_lock);
	if (!READ_ONCE(conn->hung_up))
		err = step(conn);
	mutex_unlock(&conn->connect_lock);

	if (err)
		xcomm_rdma_conn_fail(conn, xcomm_rdma_connect_errno(err));
}

/* Not rdma_consumer_reject_data(), which hides the data of siw's rejects. */
static u8 cm_reject_reason(const struct rdma_conn_param *param)
{
	const struct xcomm_rdma_hello *hello = param->private_data;

	return xcomm_rdma_hello_valid(hello, param->private_data_len) ? hello->reject_reason : 0;
}

/* The events that both sides can get. */
static int cm_conn_event(struct xcomm_rdma_conn *conn, struct rdma_cm_event *event)
{
	switch (event->event) {
	case RDMA_CM_EVENT_ESTABLISHED:
		xcomm_rdma_conn_established(conn, NULL);
		break;
	case RDMA_CM_EVENT_REJECTED:
		xcomm_rdma_conn_rejected(conn, cm_reject_reason(&event->param.conn));
		break;
	case RDMA_CM_EVENT_CONNECT_ERROR:
		xcomm_rdma_conn_rejected(conn, 0);
		break;
	case RDMA_CM_EVENT_UNREACHABLE:
		xcomm_rdma_conn_fail(conn, -ETIMEDOUT);
		break;
	case RDMA_CM_EVENT_DISCONNECTED:
	case RDMA_CM_EVENT_ADDR_CHANGE:
		xcomm_rdma_conn_fail(conn, -ECONNRESET);
		break;
	case RDMA_CM_EVENT_DEVICE_REMOVAL:
		xcomm_rdma_conn_fail(conn, -ENODEV);
		break;
	default:
		break;
	}
	return 0;
}

static int cm_accepted_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct xcomm_rdma_conn *conn = id->context;

	trace_xcomm_rdma_cm_event(READ_ONCE(conn->qp_num), event);
	return cm_conn_event(conn, event);
}

/* Such a reject comes from the peer's connection manager, and says nothing of a listener. */
static bool cm_is_transient(const struct xcomm_rdma_conn *conn, int reason)
{
	return !conn->is_iwarp && (reason == IB_CM_REJ_TIMEOUT || reason == IB_CM_REJ_STALE_CONN);
}

static int cm_connecting_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	const struct rdma_conn_param *param = &event->param.conn;
	const struct xcomm_rdma_reply *reply = param->private_data;
	struct xcomm_rdma_conn *conn = id->context;

	trace_xcomm_rdma_cm_event(READ_ONCE(conn->qp_num), event);
	switch (event->event) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
		cm_step(conn, cm_resolve_route);
		return 0;
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		cm_step(conn, cm_send_request);
		return 0;
	case RDMA_CM_EVENT_ADDR_ERROR:
	case RDMA_CM_EVENT_ROUTE_ERROR:
		xcomm_rdma_conn_fail(conn, -EHOSTUNREACH);
		return 0;
	case RDMA_CM_EVENT_REJECTED:
		if (!cm_is_transient(conn, event->status))
			return cm_conn_event(conn, event);
		xcomm_rdma_conn_fail(conn, -ETIMEDOUT);
		return 0;
	case RDMA_CM_EVENT_ESTABLISHED:
		if (param->private_data_len >= sizeof(*reply) &&
		    xcomm_rdma_hello_valid(param->private_data, sizeof(*reply)))
			xcomm_rdma_conn_established(conn, reply->answer);
		else
			xcomm_rdma_conn_rejected(conn, 0);
		return 0;
	default:
		return cm_conn_event(conn, event);
	}
}

/*
 * With a source, this binds to its device at once. Connections with different destinations
 * share ports. Except on iWARP a port is only a label, so once all are taken the others do too.
 */
static int cm_resolve_address(struct xcomm_rdma_conn *conn, struct net *net)
{
	struct sockaddr *from = (struct sockaddr *)&conn->base.local;
	struct sockaddr *to = (struct sockaddr *)&conn->base.remote;
	int err;

	if (conn->traffic_class)
		rdma_set_service_type(conn->id, conn->traffic_class);
	if (!xcomm_rdma_devices_summary(conn->poller.loop->domain, true).nr_iwarp) {
		rdma_set_reuseaddr(conn->id, 1);
		/* As TCP does, this leaves every other port to listeners, which cannot share. */
		xcomm_client_port_get(&conn->client_port, net, &conn->base.local,
				      &conn->base.remote, 2);
		err = rdma_resolve_addr(conn->id, from, to, XCOMM_RDMA_RESOLVE_MS);
		if (err != -EADDRINUSE && err != -EADDRNOTAVAIL && err != -EACCES)
			return err;
		xcomm_sockaddr_set_port(&conn->base.local, 0);
	}
	return rdma_resolve_addr(conn->id, from, to, XCOMM_RDMA_RESOLVE_MS);
}

static int cm_set_up_and_resolve(struct xcomm_rdma_conn *conn)
{
	return xcomm_rdma_conn_set_up(conn) ?: cm_resolve_route(conn);
}

static void cm_connect_work(struct work_struct *work)
{
	cm_step(container_of(work, struct xcomm_rdma_conn, setup), cm_set_up_and_resolve);
}

int xcomm_rdma_choose_source(struct net *net, const struct xcomm_params *params,
			     const union xcomm_sockaddr *to, union xcomm_sockaddr *from)
{
	int err = xcomm_pick_source(net, to, from);

	if (err)
		return err;
	if (params->source)
		*from = *params->source;
	if (xcomm_sockaddr_is_any(from) || xcomm_sockaddr_is_loopback(from))
		return -ENODEV;
	return xcomm_filter_connect(net, params->caller, NULL, from, to);
}

static int cm_start_connecting(struct xcomm_rdma_conn *conn, struct net *net,
			       const struct xcomm_params *params)
{
	int err = xcomm_rdma_choose_source(net, params, &conn->base.remote, &conn->base.local);
	struct rdma_cm_id *id;

	if (err)
		return err;

	id = rdma_create_id(net, cm_connecting_event, conn, RDMA_PS_TCP, IB_QPT_RC);
	if (IS_ERR(id))
		return PTR_ERR(id);
	conn->id = id;

	err = cm_resolve_address(conn, net);
	if (err == -ENOMEM || err == -EADDRNOTAVAIL)
		return err;
	if (err || !id->device)
		return -ENODEV;

	err = xcomm_rdma_conn_attach(conn);
	if (err)
		return err;
	INIT_WORK(&conn->setup, cm_connect_work);
	queue_work(xcomm_rdma_wq, &conn->setup);
	return 0;
}

struct xcomm_conn *xcomm_rdma_connect(struct xcomm_loop *loop, const union xcomm_sockaddr *addr,
				      const u8 *greeting, const struct xcomm_params *params)
{
	struct net *net = loop->domain->net;
	struct xcomm_rdma_conn *conn;
	int err;

	if (!xcomm_rdma_devices_summary(loop->domain, params->software).nr_ports)
		return ERR_PTR(-ENODEV);

	conn = xcomm_rdma_conn_alloc(loop, params);
	if (!conn)
		return ERR_PTR(-ENOMEM);

	conn->connecting = true;
	conn->base.remote = *addr;
	conn->request.hello = xcomm_rdma_hello(0);
	memcpy(conn->request.greeting, greeting, XCOMM_GREETING_SIZE);

	err = cm_start_connecting(conn, net, params);
	if (err) {
		xcomm_rdma_conn_abandon(conn);
		return ERR_PTR(xcomm_rdma_connect_errno(err));
	}
	return &conn->base;
}

/*
 * The QP works from here on, so early data needs no rdma_notify(). That call is
 * best avoided: if a disconnect overtakes it, ib_cm never cancels the reply, and
 * rdma_destroy_id() waits a minute for its retries to run out.
 */
static int cm_send_accept(struct xcomm_rdma_conn *conn)
{
	struct xcomm_rdma_reply reply = { .hello = xcomm_rdma_hello(0) };
	struct rdma_conn_param param = {
		.private_data = &reply,
		.private_data_len = sizeof(reply),
		.initiator_depth = min(conn->reads_out, conn->device->caps.max_reads_out),
		.responder_resources = min(conn->reads_in, conn->device->caps.max_reads_in),
		.rnr_retry_count = RNR_RETRY_COUNT,
	};
	int err;

	memcpy(reply.answer, conn->answer, sizeof(reply.answer));
	cm_set_ack_timeout(conn);
	rdma_lock_handler(conn->id);
	err = rdma_accept(conn->id, &param);
	rdma_unlock_handler(conn->id);
	return err;
}

static void cm_accept_work(struct work_struct *work)
{
	struct xcomm_rdma_conn *conn = container_of(work, struct xcomm_rdma_conn, setup);
	int err = xcomm_rdma_conn_set_up(conn);

	if (err || cm_send_accept(conn))
		xcomm_rdma_conn_fail(conn, err ?: -ECONNRESET);
}

/*
 * Takes over a connection request's @id, whose old handler does not run after this, even on
 * failure.
 */
int xcomm_rdma_cm_accept(struct xcomm_rdma_conn *conn, struct rdma_cm_id *id)
{
	int err;

	conn->id = id;
	rdma_lock_handler(id);
	id->context = conn;
	id->event_handler = cm_accepted_event;
	rdma_unlock_handler(id);

	err = xcomm_rdma_conn_attach(conn);
	if (err)
		return err;
	/* An iWARP listener must outlast the accept: irdma would reset it, or leak its QP. */
	if (conn->is_iwarp)
		return xcomm_rdma_conn_set_up(conn) ?: cm_send_accept(conn);
	INIT_WORK(&conn->setup, cm_accept_work);
	queue_work(xcomm_rdma_wq, &conn->setup);
	return 0;
}
