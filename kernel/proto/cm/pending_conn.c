// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/slab.h>

#include "proto/cm/cm.h"
#include "quota/settings.h"

struct xcomm_request {
	struct xcomm_context *ctx; /* fixed */
	struct delayed_work expiry;

	/* Guarded by ctx->request_lock. */
	struct xcomm_key handle;
	struct list_head link;
	struct xcomm_listener *listener;
	struct xcomm_knock *knock; /* NULL once it has expired */
	struct xcomm_info info;
	struct xcomm_process process;
};

static void pending_conn_free(struct xcomm_request *request)
{
	if (request)
		put_pid(request->process.pid);
	kfree(request);
}

/* The handle lives on, so that a late answer learns what happened. */
static void pending_conn_expire(struct work_struct *work)
{
	struct xcomm_request *request = container_of(work, struct xcomm_request, expiry.work);
	struct xcomm_knock *knock;

	mutex_lock(&request->ctx->request_lock);
	knock = request->knock;
	request->knock = NULL;
	request->info.status = -ETIMEDOUT;
	mutex_unlock(&request->ctx->request_lock);

	if (knock)
		knock->transport->reject(knock, XCOMM_REJECT_REFUSED);
}

static struct xcomm_request *pending_conn_alloc(struct xcomm_listener *listener,
						struct xcomm_knock *knock)
{
	const struct xcomm_greeting *greeting = xcomm_knock_greeting(knock);
	struct xcomm_request *request = kzalloc(sizeof(*request), GFP_KERNEL_ACCOUNT);

	if (!request)
		return NULL;

	request->ctx = listener->worker->ctx;
	request->listener = listener;
	request->knock = knock;
	INIT_DELAYED_WORK(&request->expiry, pending_conn_expire);
	request->info.value = listener->attr.value;
	request->info.peer = le64_to_cpu(greeting->source);
	request->info.client_id = le64_to_cpu(greeting->client_id);
	request->info.local = knock->local;
	request->info.remote = knock->remote;
	request->info.transport = knock->transport->id;
	request->info.transports[0] = knock->transport->id;
	if (xcomm_attr_has_key(&listener->attr))
		request->info.flags = XCOMM_INFO_KEYED;
	if (knock->peer)
		xcomm_process_record(&request->process, knock->peer, &request->info);
	return request;
}

static int pending_conn_publish(struct xcomm_request *request, struct xcomm_completion *event)
{
	struct xcomm_listener *listener = request->listener;
	u32 ms = listener->attr.connect_timeout_ms;
	struct xcomm_context *ctx = request->ctx;
	int err = 0;

	event->handle = xcomm_handle_new(XCOMM_HANDLE_REQUEST);
	event->value = request->info.value;
	event->source = request->info.peer;
	event->imm = request->info.client_id;

	mutex_lock(&ctx->request_lock);
	if (listener->nr_requests < listener->worker->attr.max_handshakes) {
		xcomm_index_add(&ctx->requests, &request->handle, event->handle);
		list_add_tail(&request->link, &listener->requests);
		listener->nr_requests++;
		if (ms != XCOMM_FOREVER)
			queue_delayed_work(xcomm_cleanup_wq, &request->expiry,
					   msecs_to_jiffies(ms));
	} else {
		xcomm_over_quota(XCOMM_SET_MAX_HANDSHAKES);
		err = -EBUSY;
	}
	mutex_unlock(&ctx->request_lock);
	return err;
}

void xcomm_request_post(struct xcomm_listener *listener, struct xcomm_knock *knock)
{
	struct xcomm_event *event = xcomm_event_alloc(listener->worker, XCOMM_KIND_REQUEST);
	int err = PTR_ERR_OR_ZERO(event);
	struct xcomm_request *request;

	if (!err) {
		request = pending_conn_alloc(listener, knock);
		err = request ? pending_conn_publish(request, &event->completion) : -ENOMEM;
		if (!err) {
			xcomm_event_post(listener->worker, &event);
			return;
		}
		pending_conn_free(request);
		xcomm_event_drop(listener->worker, &event);
	}
	knock->transport->reject(knock,
				 err == -EBUSY ? XCOMM_REJECT_BUSY : xcomm_status_rejection(err));
}

static struct xcomm_request *pending_conn_find(struct xcomm_context *ctx, xcomm_handle handle)
{
	lockdep_assert_held(&ctx->request_lock);

	return xcomm_key_entry(xcomm_index_find(&ctx->requests, handle), struct xcomm_request,
			       handle);
}

/* Drops the lock, since the expiry that it must wait for takes it. */
static struct xcomm_knock *pending_conn_take_and_unlock(struct xcomm_request *request)
{
	struct xcomm_knock *knock = request->knock;

	request->knock = NULL;
	xcomm_index_del(&request->ctx->requests, &request->handle);
	list_del(&request->link);
	request->listener->nr_requests--;
	mutex_unlock(&request->ctx->request_lock);

	cancel_delayed_work_sync(&request->expiry);
	pending_conn_free(request);
	return knock;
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

struct xcomm_knock *xcomm_request_take(struct xcomm_context *ctx, xcomm_handle handle,
				       struct xcomm_ep_attr *attr)
{
	struct xcomm_request *request;
	int err;

	mutex_lock(&ctx->request_lock);
	request = pending_conn_find(ctx, handle);
	err = request ? 0 : -EBADF;
	if (request && attr)
		err = pending_conn_inherit_security(attr, &request->listener->attr);
	if (!err)
		return pending_conn_take_and_unlock(request) ?: ERR_PTR(-ECONNRESET);
	mutex_unlock(&ctx->request_lock);
	return ERR_PTR(err);
}

int xcomm_request_describe(struct xcomm_context *ctx, xcomm_handle handle, struct xcomm_info *info)
{
	struct xcomm_request *request;

	mutex_lock(&ctx->request_lock);
	request = pending_conn_find(ctx, handle);
	if (request) {
		*info = request->info;
		xcomm_process_describe(&request->process, info);
	}
	mutex_unlock(&ctx->request_lock);
	return request ? 0 : -EBADF;
}

void xcomm_requests_reject(struct xcomm_listener *listener)
{
	struct mutex *lock = &listener->worker->ctx->request_lock;
	struct xcomm_knock *knock;

	mutex_lock(lock);
	while (listener->nr_requests) {
		knock = pending_conn_take_and_unlock(
			list_first_entry(&listener->requests, struct xcomm_request, link));
		if (knock)
			knock->transport->reject(knock, XCOMM_REJECT_REFUSED);
		mutex_lock(lock);
	}
	mutex_unlock(lock);
}
