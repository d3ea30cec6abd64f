// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/slab.h>

#include "proto/cm/cm.h"
#include "quota/settings.h"

struct xcomm_pending_conn {
	struct xcomm_context *ctx; /* fixed */
	struct delayed_work expiry;

	/* Guarded by ctx->pending_lock. */
	struct xcomm_id_node handle;
	struct list_head link;
	struct xcomm_listener *listener;
	struct xcomm_conn_req *conn_req; /* NULL once it has expired */
	struct xcomm_info info;
	struct xcomm_process process;
};

static void pending_conn_free(struct xcomm_pending_conn *pending)
{
	if (pending)
		put_pid(pending->process.pid);
	kfree(pending);
}

/* The handle lives on, so that a late answer learns what happened. */
static void pending_conn_expire(struct work_struct *work)
{
	struct xcomm_pending_conn *pending =
		container_of(work, struct xcomm_pending_conn, expiry.work);
	struct xcomm_conn_req *conn_req;

	mutex_lock(&pending->ctx->pending_lock);
	conn_req = pending->conn_req;
	pending->conn_req = NULL;
	pending->info.status = -ETIMEDOUT;
	mutex_unlock(&pending->ctx->pending_lock);

	if (conn_req)
		conn_req->transport->reject(conn_req, XCOMM_REJECT_REFUSED);
}

static struct xcomm_pending_conn *pending_conn_alloc(struct xcomm_listener *listener,
						     struct xcomm_conn_req *conn_req)
{
	const struct xcomm_greeting *greeting = xcomm_conn_req_greeting(conn_req);
	struct xcomm_pending_conn *pending = kzalloc(sizeof(*pending), GFP_KERNEL_ACCOUNT);

	if (!pending)
		return NULL;

	pending->ctx = listener->worker->ctx;
	pending->listener = listener;
	pending->conn_req = conn_req;
	INIT_DELAYED_WORK(&pending->expiry, pending_conn_expire);
	pending->info.value = listener->attr.value;
	pending->info.peer = le64_to_cpu(greeting->source);
	pending->info.client_id = le64_to_cpu(greeting->client_id);
	xcomm_sockaddr_store(&pending->info.local, &conn_req->local);
	xcomm_sockaddr_store(&pending->info.remote, &conn_req->remote);
	pending->info.transport = conn_req->transport->id;
	pending->info.transports[0] = conn_req->transport->id;
	if (xcomm_attr_has_key(&listener->attr))
		pending->info.flags = XCOMM_INFO_KEYED;
	if (conn_req->peer)
		xcomm_process_record(&pending->process, conn_req->peer, &pending->info.flags);
	return pending;
}

static int pending_conn_publish(struct xcomm_pending_conn *pending, struct xcomm_completion *event)
{
	struct xcomm_listener *listener = pending->listener;
	u32 ms = listener->attr.connect_timeout_ms;
	struct xcomm_context *ctx = pending->ctx;
	int err = 0;

	event->handle = xcomm_handle_new(XCOMM_HANDLE_REQUEST);
	event->value = pending->info.value;
	event->source = pending->info.peer;
	event->imm = pending->info.client_id;

	mutex_lock(&ctx->pending_lock);
	if (listener->nr_pending < listener->worker->attr.max_handshakes) {
		xcomm_id_tree_add(&ctx->pending_conns, &pending->handle, event->handle);
		list_add_tail(&pending->link, &listener->pending_conns);
		listener->nr_pending++;
		if (ms != XCOMM_FOREVER)
			queue_delayed_work(xcomm_cleanup_wq, &pending->expiry,
					   msecs_to_jiffies(ms));
	} else {
		xcomm_over_quota(XCOMM_SET_MAX_HANDSHAKES);
		err = -EBUSY;
	}
	mutex_unlock(&ctx->pending_lock);
	return err;
}

void xcomm_pending_conn_post(struct xcomm_listener *listener, struct xcomm_conn_req *conn_req)
{
	struct xcomm_event *event = xcomm_event_alloc(listener->worker, XCOMM_KIND_REQUEST);
	int err = PTR_ERR_OR_ZERO(event);
	struct xcomm_pending_conn *pending;

	if (!err) {
		pending = pending_conn_alloc(listener, conn_req);
		err = pending ? pending_conn_publish(pending, &event->completion) : -ENOMEM;
		if (!err) {
			xcomm_event_post(listener->worker, &event);
			return;
		}
		pending_conn_free(pending);
		xcomm_event_drop(listener->worker, &event);
	}
	conn_req->transport->reject(conn_req, err == -EBUSY ? XCOMM_REJECT_BUSY :
							      xcomm_status_rejection(err));
}

static struct xcomm_pending_conn *pending_conn_find(struct xcomm_context *ctx, xcomm_handle handle)
{
	lockdep_assert_held(&ctx->pending_lock);

	return xcomm_id_entry(xcomm_id_tree_find(&ctx->pending_conns, handle),
			      struct xcomm_pending_conn, handle);
}

/* Drops the lock, since the expiry that it must wait for takes it. */
static struct xcomm_conn_req *pending_conn_take_and_unlock(struct xcomm_pending_conn *pending)
{
	struct xcomm_conn_req *conn_req = pending->conn_req;

	pending->conn_req = NULL;
	xcomm_id_tree_del(&pending->ctx->pending_conns, &pending->handle);
	list_del(&pending->link);
	pending->listener->nr_pending--;
	mutex_unlock(&pending->ctx->pending_lock);

	cancel_delayed_work_sync(&pending->expiry);
	pending_conn_free(pending);
	return conn_req;
}

static int pending_conn_inherit_security(struct xcomm_ep_attr *attr,
					 const struct xcomm_ep_attr *from)
{
	if (xcomm_attr_has_key(attr) &&
	    crypto_memneq(attr->auth_key, from->auth_key, sizeof(attr->auth_key)))
		return -EINVAL;
	memcpy(attr->auth_key, from->auth_key, sizeof(attr->auth_key));
	attr->flags |= from->flags &
		       (XCOMM_EP_ENCRYPT | XCOMM_EP_ENCRYPT_TCP | XCOMM_EP_SOFTWARE_RDMA);
	return 0;
}

struct xcomm_conn_req *xcomm_pending_conn_take(struct xcomm_context *ctx, xcomm_handle handle,
					       struct xcomm_ep_attr *attr)
{
	struct xcomm_pending_conn *pending;
	int err;

	mutex_lock(&ctx->pending_lock);
	pending = pending_conn_find(ctx, handle);
	err = pending ? 0 : -EBADF;
	if (pending && attr)
		err = pending_conn_inherit_security(attr, &pending->listener->attr);
	if (!err)
		return pending_conn_take_and_unlock(pending) ?: ERR_PTR(-ECONNRESET);
	mutex_unlock(&ctx->pending_lock);
	return ERR_PTR(err);
}

int xcomm_pending_conn_describe(struct xcomm_context *ctx, xcomm_handle handle,
				struct xcomm_info *info)
{
	struct xcomm_pending_conn *pending;

	mutex_lock(&ctx->pending_lock);
	pending = pending_conn_find(ctx, handle);
	if (pending) {
		*info = pending->info;
		xcomm_process_describe(&pending->process, info);
	}
	mutex_unlock(&ctx->pending_lock);
	return pending ? 0 : -EBADF;
}

void xcomm_pending_conns_reject(struct xcomm_listener *listener)
{
	struct mutex *lock = &listener->worker->ctx->pending_lock;
	struct xcomm_conn_req *conn_req;

	mutex_lock(lock);
	while (listener->nr_pending) {
		conn_req = pending_conn_take_and_unlock(list_first_entry(
			&listener->pending_conns, struct xcomm_pending_conn, link));
		if (conn_req)
			conn_req->transport->reject(conn_req, XCOMM_REJECT_REFUSED);
		mutex_lock(lock);
	}
	mutex_unlock(lock);
}
