// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/slab.h>
#include <rdma/ib_cm.h>

#include "transport/rdma/conn.h"
#include "transport/rdma/listen.h"
#include "transport/rdma/rdma.h"
#include "transport/sockaddr.h"

static void knock_free(struct kref *ref)
{
	kfree(container_of(ref, struct xcomm_rdma_knock, ref));
}

static void knock_put(struct xcomm_rdma_knock *knock)
{
	kref_put(&knock->ref, knock_free);
}

void xcomm_rdma_send_reject(struct rdma_cm_id *id, u8 reason)
{
	struct xcomm_rdma_hello hello = xcomm_rdma_hello(reason);

	rdma_reject(id, &hello, sizeof(hello), IB_CM_REJ_CONSUMER_DEFINED);
}

static void knock_dismiss_work(struct work_struct *work)
{
	struct xcomm_rdma_knock *knock = container_of(work, struct xcomm_rdma_knock, dismiss);
	struct rdma_cm_id *id = xchg(&knock->id, NULL);

	if (id) {
		xcomm_rdma_send_reject(id, READ_ONCE(knock->reject_reason));
		rdma_destroy_id(id);
	}
	knock_put(knock);
}

static void knock_dismiss(struct xcomm_rdma_knock *knock)
{
	kref_get(&knock->ref);
	if (!queue_work(xcomm_rdma_wq, &knock->dismiss))
		knock_put(knock);
}

/*
 * Before an accept, any event means that the client or the device has gone. The
 * knock is alive, since whoever takes its id holds it until this cannot run.
 */
static int knock_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	knock_dismiss(id->context);
	return 0;
}

/* Over iWARP, irdma does not report this, and negotiates it by itself. */
static u8 knock_reads_in(const struct rdma_cm_id *id, const struct rdma_conn_param *param)
{
	if (id->device->ops.driver_id == RDMA_DRIVER_IRDMA &&
	    rdma_protocol_iwarp(id->device, id->port_num))
		return XCOMM_RDMA_MAX_READS;
	return param->responder_resources;
}

static bool knock_request_valid(const struct rdma_cm_id *id, const struct rdma_conn_param *param)
{
	return param->private_data_len >= sizeof(struct xcomm_rdma_request) &&
	       xcomm_rdma_hello_valid(param->private_data, param->private_data_len) &&
	       param->initiator_depth && knock_reads_in(id, param);
}

/* A request over RoCE names no scope, so a link-local address gets the interface's. */
static int knock_take_address(struct sockaddr_storage *to, struct sockaddr_storage from,
			      int ifindex)
{
	struct sockaddr_in6 *v6 = (struct sockaddr_in6 *)&from;

	if (from.ss_family == AF_INET6 && !v6->sin6_scope_id)
		v6->sin6_scope_id = ifindex;
	return xcomm_sockaddr_clean(to, &from);
}

/* From the handler of a connection request. Takes over @id, unless it returns NULL. */
struct xcomm_rdma_knock *xcomm_rdma_knock_create(struct rdma_cm_id *id,
						 const struct rdma_conn_param *param)
{
	const struct xcomm_rdma_request *request = param->private_data;
	const struct rdma_addr *addr = &id->route.addr;
	struct xcomm_rdma_knock *knock;

	if (!knock_request_valid(id, param))
		return NULL;

	knock = kzalloc(sizeof(*knock), GFP_KERNEL_ACCOUNT);
	if (!knock)
		return NULL;

	if (knock_take_address(&knock->base.local, addr->src_addr, addr->dev_addr.bound_dev_if) ||
	    knock_take_address(&knock->base.remote, addr->dst_addr, addr->dev_addr.bound_dev_if)) {
		kfree(knock);
		return NULL;
	}

	knock->base.transport = &xcomm_rdma_transport;
	memcpy(knock->base.greeting, request->greeting, XCOMM_GREETING_SIZE);
	knock->id = id;
	knock->reads_out = param->initiator_depth;
	knock->reads_in = knock_reads_in(id, param);
	kref_init(&knock->ref);
	INIT_WORK(&knock->dismiss, knock_dismiss_work);

	id->context = knock;
	id->event_handler = knock_event;
	return knock;
}

/* A @reason of zero tells the client that nobody listens. */
void xcomm_rdma_reject(struct xcomm_knock *base, u8 reason)
{
	struct xcomm_rdma_knock *knock = container_of(base, struct xcomm_rdma_knock, base);

	WRITE_ONCE(knock->reject_reason, reason);
	knock_dismiss(knock);
	knock_put(knock);
}

struct xcomm_conn *xcomm_rdma_accept(struct xcomm_loop *loop, struct xcomm_knock *base,
				     const u8 *answer, const struct xcomm_params *params)
{
	struct xcomm_rdma_knock *knock = container_of(base, struct xcomm_rdma_knock, base);
	struct xcomm_rdma_conn *conn;
	struct rdma_cm_id *id;
	int err = -ECONNRESET;

	conn = xcomm_rdma_conn_alloc(loop, params);
	if (!conn) {
		xcomm_rdma_reject(base, 0);
		return ERR_PTR(-ENOMEM);
	}

	conn->base.local = base->local;
	conn->base.remote = base->remote;
	id = xchg(&knock->id, NULL);
	if (id)
		err = xcomm_rdma_cm_accept(conn, id, answer, knock->reads_out, knock->reads_in);
	knock_put(knock);

	if (err) {
		xcomm_rdma_conn_abandon(conn);
		return ERR_PTR(xcomm_is_own_lack(err) ? err : -ECONNRESET);
	}
	return &conn->base;
}
