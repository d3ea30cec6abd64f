// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Cutting the stream into replies. Between replies the reader takes whatever has
 * come, and copies it out. The rest of one that has begun goes straight into place.
 */
#include "9p/conn.h"

/* With a reference. A tag may also belong to a call that the server cannot know of. */
static struct p9_req_t *reply_find_call(struct xcomm_9p_conn *conn, u16 tag)
{
	struct p9_req_t *call = p9_tag_lookup(conn->client, tag);
	bool sent;

	if (!call)
		return NULL;

	spin_lock(&conn->lock);
	sent = call->status == REQ_STATUS_SENT;
	spin_unlock(&conn->lock);
	if (sent)
		return call;

	p9_req_put(conn->client, call);
	return NULL;
}

static bool reply_answers(u8 type, const struct p9_req_t *call)
{
	return type == call->tc.id + 1 || type == P9_RLERROR || type == P9_RERROR;
}

/* Returns false once it has ended the connection. */
static bool reply_begin(struct xcomm_9p_conn *conn)
{
	struct xcomm_9p_reader *reader = &conn->reader;
	const struct xcomm_9p_header *header = (const void *)reader->header;
	u16 tag = le16_to_cpu(header->tag);
	struct p9_req_t *call;

	reader->size = le32_to_cpu(header->size);
	reader->call = reply_find_call(conn, tag);
	call = reader->call;

	if (!call) {
		xcomm_9p_fail(conn, "a reply has the unknown tag %u", tag);
	} else if (reader->size < P9_HDRSZ) {
		xcomm_9p_fail(conn, "a reply of %zu bytes is shorter than its header",
			      reader->size);
	} else if (reader->size > call->rc.capacity) {
		xcomm_9p_fail(conn, "a reply of %zu bytes is longer than the %zu allowed",
			      reader->size, call->rc.capacity);
	} else if (!reply_answers(header->type, call)) {
		xcomm_9p_fail(conn, "a reply of type %u answers a request of type %u", header->type,
			      call->tc.id);
	} else {
		memcpy(call->rc.sdata, header, P9_HDRSZ);
		return true;
	}
	return false;
}

static void reply_drop(struct xcomm_9p_conn *conn)
{
	struct xcomm_9p_reader *reader = &conn->reader;

	if (reader->call)
		p9_req_put(conn->client, reader->call);
	reader->call = NULL;
	reader->got = 0;
}

/* The call may have been flushed, failed or given up while its reply was coming. */
static void reply_finish(struct xcomm_9p_conn *conn)
{
	struct p9_req_t *call = conn->reader.call;

	spin_lock(&conn->lock);
	if (call->status == REQ_STATUS_SENT) {
		call->rc.size = conn->reader.size;
		list_del(&call->req_list);
		p9_client_cb(conn->client, call, call->t_err ? REQ_STATUS_FLSHD : REQ_STATUS_RCVD);
	}
	spin_unlock(&conn->lock);
	reply_drop(conn);
}

/* Where the rest of the current header, or else of the current body, belongs. */
static struct kvec reply_missing_part(struct xcomm_9p_reader *reader)
{
	if (!reader->call)
		return (struct kvec){ reader->header + reader->got, P9_HDRSZ - reader->got };
	return (struct kvec){ reader->call->rc.sdata + reader->got, reader->size - reader->got };
}

/* Takes note of bytes that were put into the missing part. Returns as reply_begin(). */
static bool reply_advance(struct xcomm_9p_conn *conn, size_t length)
{
	struct xcomm_9p_reader *reader = &conn->reader;

	reader->got += length;
	if (!reader->call && reader->got == P9_HDRSZ && !reply_begin(conn))
		return false;
	if (!reader->call || reader->got < reader->size)
		return true;
	if (xcomm_9p_claims_too_much(conn->client, reader->call, reader->size)) {
		xcomm_9p_fail(conn, "a reply claims more than its request moved");
		return false;
	}
	reply_finish(conn);
	return true;
}

static bool reply_copy_out(struct xcomm_9p_conn *conn, const u8 *bytes, size_t length)
{
	while (length) {
		struct kvec part = reply_missing_part(&conn->reader);
		size_t step = min(length, part.iov_len);

		memcpy(part.iov_base, bytes, step);
		if (!reply_advance(conn, step))
			return false;
		bytes += step;
		length -= step;
	}
	return true;
}

static void reply_stop(struct xcomm_9p_conn *conn, int status)
{
	if (conn->reader.got)
		xcomm_9p_fail(conn, "a reply broke off after %zu bytes (%pe)", conn->reader.got,
			      ERR_PTR(status));
	else
		xcomm_9p_lost(conn, status);
	reply_drop(conn);
}

static void reply_receive_done(struct xcomm_req *req)
{
	struct xcomm_9p_conn *conn = container_of(req, struct xcomm_9p_conn, reader.req);
	struct xcomm_9p_reader *reader = &conn->reader;
	size_t length = req->completion.length;

	if (!(reader->call ? reply_advance(conn, length) :
			     reply_copy_out(conn, reader->ahead, length)))
		reply_drop(conn);
	else if (req->completion.status)
		reply_stop(conn, req->completion.status);
	else
		xcomm_9p_receive(conn);
}

void xcomm_9p_receive(struct xcomm_9p_conn *conn)
{
	struct xcomm_9p_reader *reader = &conn->reader;
	int err;

	if (reader->call) {
		reader->vec = reply_missing_part(reader);
		reader->req.flags = XCOMM_WAITALL;
	} else {
		reader->vec = (struct kvec){ reader->ahead, XCOMM_9P_READ_AHEAD };
		reader->req.flags = 0;
	}
	iov_iter_kvec(&reader->req.iter, ITER_DEST, &reader->vec, 1, reader->vec.iov_len);
	reader->req.done = reply_receive_done;

	err = xcomm_stream_recv(conn->worker, conn->ep, &reader->req);
	if (err)
		reply_stop(conn, err);
}
