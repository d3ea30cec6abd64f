// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Reads, writes and listings of more than a kilobyte.
 *
 * By itself the client takes one contiguous buffer for each. That fails when memory
 * is short, and writeback then loses the data. With zc_request it leaves the data to
 * the transport, which takes what buffer it can get and shortens the call to fit.
 * The data is still copied, so a caller that is killed leaves no page of its own behind.
 */
#include <linux/log2.h>

#include "9p/conn.h"

struct bulk_call {
	struct xcomm_9p_header header;
	__le32 fid;
	__le64 offset;
	__le32 count;
	u8 data[]; /* of a write */
} __packed;

struct bulk_reply {
	struct xcomm_9p_header header;
	__le32 count;
	u8 data[];
} __packed;

/* Returns how many of the @wanted bytes fit after @header. The client's own buffer holds some. */
static size_t bulk_make_room(struct p9_fcall *message, size_t header, size_t wanted)
{
	size_t size = header + wanted;

	for (; size > message->capacity; size = rounddown_pow_of_two(size - 1)) {
		u8 *buffer = kmalloc(size, GFP_NOFS | __GFP_NORETRY | __GFP_NOWARN);

		if (!buffer)
			continue;
		memcpy(buffer, message->sdata, message->size);
		p9_fcall_fini(message);
		message->sdata = buffer;
		message->cache = NULL;
		message->capacity = size;
	}
	return min(wanted, message->capacity - header);
}

static void bulk_set_count(struct p9_req_t *call, size_t count)
{
	struct bulk_call *message = (void *)call->tc.sdata;

	message->header.size = cpu_to_le32(call->tc.size);
	message->count = cpu_to_le32(count);
}

/* Unlike p9_client_rpc(), the caller of zc_request leaves the wait to the transport. */
static int bulk_call_and_wait(struct p9_client *client, struct p9_req_t *call)
{
	int err = xcomm_9p_request(client, call);

	if (err) {
		p9_req_put(client, call);
		return err;
	}
	err = wait_event_killable(call->wq, READ_ONCE(call->status) >= REQ_STATUS_RCVD);
	/* Pairs with p9_client_cb(). */
	smp_rmb();
	return err;
}

static int bulk_write_from(struct p9_client *client, struct p9_req_t *call, struct iov_iter *from,
			   size_t length)
{
	length = bulk_make_room(&call->tc, sizeof(struct bulk_call), length);
	if (!copy_from_iter_full(call->tc.sdata + call->tc.size, length, from)) {
		p9_req_put(client, call);
		return -EFAULT;
	}
	call->tc.size += length;
	bulk_set_count(call, length);
	return bulk_call_and_wait(client, call);
}

/*
 * If the reply still came, the client would take it for a success, although nobody
 * has copied it out. Returns false if the call is over already.
 */
static bool bulk_give_up_reply(struct xcomm_9p_conn *conn, struct p9_req_t *call)
{
	bool waiting;

	spin_lock(&conn->lock);
	waiting = call->status < REQ_STATUS_RCVD;
	if (waiting)
		call->t_err = -ERESTARTSYS;
	spin_unlock(&conn->lock);
	return waiting;
}

/* Copies as much as the client will count, which also reports errors and malformed replies. */
static int bulk_copy_reply(struct p9_req_t *call, struct iov_iter *to, size_t length)
{
	const struct bulk_reply *reply = (void *)call->rc.sdata;

	if (call->status != REQ_STATUS_RCVD || reply->header.type != call->tc.id + 1 ||
	    call->rc.size < sizeof(*reply))
		return 0;
	length = min3(length, (size_t)le32_to_cpu(reply->count), call->rc.size - sizeof(*reply));
	return copy_to_iter(reply->data, length, to) == length ? 0 : -EFAULT;
}

static int bulk_read_into(struct p9_client *client, struct p9_req_t *call, struct iov_iter *to,
			  size_t length)
{
	int err;

	length = bulk_make_room(&call->rc, sizeof(struct bulk_reply), length);
	bulk_set_count(call, length);
	err = bulk_call_and_wait(client, call);
	if (err && (err != -ERESTARTSYS || bulk_give_up_reply(client->trans, call)))
		return err;
	return bulk_copy_reply(call, to, length);
}

static size_t bulk_error_reply_size(struct p9_client *client, const u8 *body, size_t length)
{
	__le16 text_length = 0;

	if (p9_is_proto_dotl(client))
		return P9_HDRSZ + sizeof(__le32);
	memcpy(&text_length, body, min(length, sizeof(text_length)));
	return P9_HDRSZ + sizeof(text_length) + le16_to_cpu(text_length) +
	       (p9_is_proto_dotu(client) ? sizeof(__le32) : 0);
}

/*
 * The client believes the count in a reply, and knows nothing of a call's being
 * shortened. It even looks for a count behind an error whose number is zero.
 */
bool xcomm_9p_claims_too_much(struct p9_client *client, const struct p9_req_t *call, size_t size)
{
	const struct bulk_reply *reply = (void *)call->rc.sdata;
	const struct bulk_call *asked = (void *)call->tc.sdata;
	u8 type = call->tc.id;

	if (type != P9_TREAD && type != P9_TREADDIR && type != P9_TWRITE)
		return false;
	if (reply->header.type != type + 1)
		return size >
		       bulk_error_reply_size(client, call->rc.sdata + P9_HDRSZ, size - P9_HDRSZ);
	return size >= sizeof(*reply) && le32_to_cpu(reply->count) > le32_to_cpu(asked->count);
}

int xcomm_9p_bulk_request(struct p9_client *client, struct p9_req_t *call, struct iov_iter *to,
			  struct iov_iter *from, int to_length, int from_length, int header_length)
{
	return from ? bulk_write_from(client, call, from, from_length) :
		      bulk_read_into(client, call, to, to_length);
}
