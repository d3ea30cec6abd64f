// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Sending calls, and withdrawing those whose caller was killed.
 *
 * The client calls from reclaim and under the mmap lock. A submission takes the
 * worker's lock, under which xcomm takes locks of sockets and of rdma_cm, whose
 * other users allocate and fault. So a work item submits, and no caller does.
 */
#include "9p/conn.h"

/* Pairs the oldest call with an idle send, if there are both. */
static struct xcomm_9p_send *call_next_send(struct xcomm_9p_conn *conn)
{
	struct xcomm_9p_send *send = NULL;

	spin_lock(&conn->lock);
	if (!list_empty(&conn->unsent) && !list_empty(&conn->idle_sends)) {
		send = list_first_entry(&conn->idle_sends, struct xcomm_9p_send, link);
		list_del(&send->link);
		send->call = list_first_entry(&conn->unsent, struct p9_req_t, req_list);
		p9_req_get(send->call);
		WRITE_ONCE(send->call->status, REQ_STATUS_SENT);
		list_move_tail(&send->call->req_list, &conn->sent);
	}
	spin_unlock(&conn->lock);
	return send;
}

static void call_finish_send(struct xcomm_9p_send *send, int status)
{
	struct xcomm_9p_conn *conn = send->conn;

	if (status)
		xcomm_9p_lost(conn, status);
	p9_req_put(conn->client, send->call);

	spin_lock(&conn->lock);
	list_add(&send->link, &conn->idle_sends);
	if (!list_empty(&conn->unsent))
		queue_work(xcomm_9p_wq, &conn->send_work);
	spin_unlock(&conn->lock);
}

static void call_send_done(struct xcomm_req *req)
{
	call_finish_send(container_of(req, struct xcomm_9p_send, req), req->completion.status);
}

static void call_send_calls(struct work_struct *work)
{
	struct xcomm_9p_conn *conn = container_of(work, struct xcomm_9p_conn, send_work);
	struct xcomm_9p_send *send;

	while ((send = call_next_send(conn))) {
		int err;

		send->vec = (struct kvec){ send->call->tc.sdata, send->call->tc.size };
		iov_iter_kvec(&send->req.iter, ITER_SOURCE, &send->vec, 1, send->vec.iov_len);
		send->req.flags = XCOMM_MORE;
		err = xcomm_stream_send(conn->worker, conn->ep, &send->req);
		if (err)
			call_finish_send(send, err);
	}
	/* Short calls share a packet, and their callbacks run here, waking no other thread. */
	xcomm_submit(conn->worker);
}

void xcomm_9p_sends_init(struct xcomm_9p_conn *conn)
{
	INIT_WORK(&conn->send_work, call_send_calls);
	INIT_LIST_HEAD(&conn->idle_sends);
	for (int i = 0; i < XCOMM_9P_SENDS; i++) {
		struct xcomm_9p_send *send = &conn->sends[i];

		send->conn = conn;
		send->req.done = call_send_done;
		list_add_tail(&send->link, &conn->idle_sends);
	}
}

static void call_shutdown_done(struct xcomm_req *req)
{
}

/* Lets the server tell an unmount from a crash, if it can still be told anything. */
void xcomm_9p_end_stream(struct xcomm_9p_conn *conn)
{
	conn->shutdown.done = call_shutdown_done;
	xcomm_stream_shutdown(conn->worker, conn->ep, &conn->shutdown);
}

int xcomm_9p_request(struct p9_client *client, struct p9_req_t *call)
{
	struct xcomm_9p_conn *conn = client->trans;
	int err = -EIO;

	spin_lock(&conn->lock);
	if (!conn->ended) {
		WRITE_ONCE(call->status, REQ_STATUS_UNSENT);
		list_add_tail(&call->req_list, &conn->unsent);
		queue_work(xcomm_9p_wq, &conn->send_work);
		xcomm_9p_watch(conn);
		err = 0;
	}
	spin_unlock(&conn->lock);
	return err;
}

/* Returns false if the call has moved on from @status. */
static bool call_withdraw(struct xcomm_9p_conn *conn, struct p9_req_t *call, int status)
{
	bool listed;

	spin_lock(&conn->lock);
	listed = call->status == status;
	if (listed) {
		list_del(&call->req_list);
		WRITE_ONCE(call->status, REQ_STATUS_FLSHD);
		p9_req_put(conn->client, call);
	}
	spin_unlock(&conn->lock);
	return listed;
}

/* Returns whether the client must ask the server to flush the call. */
int xcomm_9p_cancel(struct p9_client *client, struct p9_req_t *call)
{
	return !call_withdraw(client->trans, call, REQ_STATUS_UNSENT);
}

/* The server has flushed the call, and will not reply to it. */
int xcomm_9p_cancelled(struct p9_client *client, struct p9_req_t *call)
{
	call_withdraw(client->trans, call, REQ_STATUS_SENT);
	return 0;
}
