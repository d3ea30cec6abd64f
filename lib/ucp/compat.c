// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The older calls, in terms of those that take a ucp_request_param_t. */
#include "request.h"

/* An old callback has the parameters of the new one but the last, which it never looks at. */
#define OLD_PARAM(mask, callback, ...)                                                           \
	(&(ucp_request_param_t){ .op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK | (mask),            \
				 .cb.send = (ucp_send_nbx_callback_t)(void (*)(void))(callback), \
				 __VA_ARGS__ })

#define TYPED UCP_OP_ATTR_FIELD_DATATYPE
#define FLAGGED UCP_OP_ATTR_FIELD_FLAGS
#define DEFERRED UCP_OP_ATTR_FLAG_NO_IMM_CMPL

static const ucp_request_param_t no_param;

static ucs_status_t await_request(struct ucp_worker *worker, ucs_status_ptr_t request)
{
	ucs_status_t status;

	if (!UCS_PTR_IS_PTR(request))
		return UCS_PTR_STATUS(request);
	while ((status = ucp_request_check_status(request)) == UCS_INPROGRESS)
		ucp_worker_progress(worker);
	ucp_request_free(request);
	return status;
}

static ucs_status_t leave_to_flush(ucs_status_ptr_t request)
{
	if (UCS_PTR_IS_PTR(request))
		ucp_request_free(request);
	return UCS_PTR_STATUS(request);
}

ucs_status_ptr_t ucp_ep_close_nb(ucp_ep_h ep, unsigned int mode)
{
	ucp_request_param_t param = {
		.op_attr_mask = FLAGGED,
		.flags = mode == UCP_EP_CLOSE_MODE_FORCE ? UCP_EP_CLOSE_FLAG_FORCE : 0,
	};

	return ucp_ep_close_nbx(ep, &param);
}

ucs_status_ptr_t ucp_disconnect_nb(ucp_ep_h ep)
{
	return ucp_ep_close_nbx(ep, &no_param);
}

void ucp_ep_destroy(ucp_ep_h ep)
{
	struct ucp_worker *worker = ep->worker;

	await_request(worker, ucp_disconnect_nb(ep));
}

ucs_status_ptr_t ucp_ep_flush_nb(ucp_ep_h ep, unsigned int flags, ucp_send_callback_t cb)
{
	return ucp_ep_flush_nbx(ep, OLD_PARAM(0, cb));
}

ucs_status_t ucp_ep_flush(ucp_ep_h ep)
{
	struct ucp_worker *worker = ep->worker;

	return await_request(worker, ucp_ep_flush_nbx(ep, &no_param));
}

ucs_status_ptr_t ucp_worker_flush_nb(ucp_worker_h worker, unsigned int flags,
				     ucp_send_callback_t cb)
{
	return ucp_worker_flush_nbx(worker, OLD_PARAM(0, cb));
}

ucs_status_t ucp_worker_flush(ucp_worker_h worker)
{
	return await_request(worker, ucp_worker_flush_nbx(worker, &no_param));
}

ucs_status_ptr_t ucp_tag_send_nb(ucp_ep_h ep, const void *buffer, size_t count,
				 ucp_datatype_t datatype, ucp_tag_t tag, ucp_send_callback_t cb)
{
	return ucp_tag_send_nbx(ep, buffer, count, tag, OLD_PARAM(TYPED, cb, .datatype = datatype));
}

ucs_status_t ucp_tag_send_nbr(ucp_ep_h ep, const void *buffer, size_t count,
			      ucp_datatype_t datatype, ucp_tag_t tag, void *request)
{
	ucs_status_ptr_t result = ucp_tag_send_nbx(
		ep, buffer, count, tag,
		OLD_PARAM(TYPED | UCP_OP_ATTR_FIELD_REQUEST | UCP_OP_ATTR_FLAG_FAST_CMPL, NULL,
			  .datatype = datatype, .request = request));

	return UCS_PTR_STATUS(result);
}

ucs_status_ptr_t ucp_tag_send_sync_nb(ucp_ep_h ep, const void *buffer, size_t count,
				      ucp_datatype_t datatype, ucp_tag_t tag,
				      ucp_send_callback_t cb)
{
	return ucp_tag_send_sync_nbx(ep, buffer, count, tag,
				     OLD_PARAM(TYPED, cb, .datatype = datatype));
}

ucs_status_ptr_t ucp_tag_recv_nb(ucp_worker_h worker, void *buffer, size_t count,
				 ucp_datatype_t datatype, ucp_tag_t tag, ucp_tag_t mask,
				 ucp_tag_recv_callback_t cb)
{
	return ucp_tag_recv_nbx(worker, buffer, count, tag, mask,
				OLD_PARAM(TYPED | DEFERRED, cb, .datatype = datatype));
}

ucs_status_t ucp_tag_recv_nbr(ucp_worker_h worker, void *buffer, size_t count,
			      ucp_datatype_t datatype, ucp_tag_t tag, ucp_tag_t mask, void *request)
{
	ucs_status_ptr_t result =
		ucp_tag_recv_nbx(worker, buffer, count, tag, mask,
				 OLD_PARAM(TYPED | DEFERRED | UCP_OP_ATTR_FIELD_REQUEST, NULL,
					   .datatype = datatype, .request = request));

	return UCS_PTR_IS_ERR(result) ? UCS_PTR_STATUS(result) : UCS_OK;
}

ucs_status_ptr_t ucp_tag_msg_recv_nb(ucp_worker_h worker, void *buffer, size_t count,
				     ucp_datatype_t datatype, ucp_tag_message_h message,
				     ucp_tag_recv_callback_t cb)
{
	return ucp_tag_msg_recv_nbx(worker, buffer, count, message,
				    OLD_PARAM(TYPED | DEFERRED, cb, .datatype = datatype));
}

ucs_status_ptr_t ucp_am_send_nb(ucp_ep_h ep, uint16_t id, const void *buffer, size_t count,
				ucp_datatype_t datatype, ucp_send_callback_t cb, unsigned int flags)
{
	return ucp_am_send_nbx(ep, id, NULL, 0, buffer, count,
			       OLD_PARAM(TYPED | FLAGGED, cb, .datatype = datatype,
					 .flags = flags | UCP_AM_SEND_FLAG_EAGER));
}

ucs_status_ptr_t ucp_stream_send_nb(ucp_ep_h ep, const void *buffer, size_t count,
				    ucp_datatype_t datatype, ucp_send_callback_t cb,
				    unsigned int flags)
{
	return ucp_stream_send_nbx(ep, buffer, count, OLD_PARAM(TYPED, cb, .datatype = datatype));
}

ucs_status_ptr_t ucp_stream_recv_nb(ucp_ep_h ep, void *buffer, size_t count,
				    ucp_datatype_t datatype, ucp_stream_recv_callback_t cb,
				    size_t *length, unsigned int flags)
{
	return ucp_stream_recv_nbx(ep, buffer, count, length,
				   OLD_PARAM(TYPED | FLAGGED, cb, .datatype = datatype,
					     .flags = flags));
}

ucs_status_ptr_t ucp_put_nb(ucp_ep_h ep, const void *buffer, size_t length, uint64_t remote_addr,
			    ucp_rkey_h rkey, ucp_send_callback_t cb)
{
	return ucp_put_nbx(ep, buffer, length, remote_addr, rkey, OLD_PARAM(0, cb));
}

ucs_status_t ucp_put_nbi(ucp_ep_h ep, const void *buffer, size_t length, uint64_t remote_addr,
			 ucp_rkey_h rkey)
{
	return leave_to_flush(ucp_put_nbx(ep, buffer, length, remote_addr, rkey, &no_param));
}

ucs_status_t ucp_put(ucp_ep_h ep, const void *buffer, size_t length, uint64_t remote_addr,
		     ucp_rkey_h rkey)
{
	return await_request(ep->worker,
			     ucp_put_nbx(ep, buffer, length, remote_addr, rkey, &no_param));
}

ucs_status_ptr_t ucp_get_nb(ucp_ep_h ep, void *buffer, size_t length, uint64_t remote_addr,
			    ucp_rkey_h rkey, ucp_send_callback_t cb)
{
	return ucp_get_nbx(ep, buffer, length, remote_addr, rkey, OLD_PARAM(0, cb));
}

ucs_status_t ucp_get_nbi(ucp_ep_h ep, void *buffer, size_t length, uint64_t remote_addr,
			 ucp_rkey_h rkey)
{
	return leave_to_flush(ucp_get_nbx(ep, buffer, length, remote_addr, rkey, &no_param));
}

ucs_status_t ucp_get(ucp_ep_h ep, void *buffer, size_t length, uint64_t remote_addr,
		     ucp_rkey_h rkey)
{
	return await_request(ep->worker,
			     ucp_get_nbx(ep, buffer, length, remote_addr, rkey, &no_param));
}

/* @result may be NULL. */
static ucs_status_ptr_t old_atomic(struct ucp_ep *ep, ucp_atomic_op_t op, uint64_t value,
				   void *result, size_t size, uint64_t remote_addr, ucp_rkey_h rkey,
				   ucp_send_callback_t cb)
{
	uint32_t narrow = value;

	return ucp_atomic_op_nbx(
		ep, op, size == sizeof(narrow) ? (void *)&narrow : &value, 1, remote_addr, rkey,
		OLD_PARAM(TYPED | UCP_OP_ATTR_FIELD_REPLY_BUFFER, cb,
			  .datatype = ucp_dt_make_contig(size), .reply_buffer = result));
}

ucs_status_t ucp_atomic_post(ucp_ep_h ep, ucp_atomic_post_op_t opcode, uint64_t value, size_t size,
			     uint64_t remote_addr, ucp_rkey_h rkey)
{
	static const ucp_atomic_op_t ops[] = { UCP_ATOMIC_OP_ADD, UCP_ATOMIC_OP_AND,
					       UCP_ATOMIC_OP_OR, UCP_ATOMIC_OP_XOR };

	return leave_to_flush(
		old_atomic(ep, opcode < ARRAY_SIZE(ops) ? ops[opcode] : UCP_ATOMIC_OP_LAST, value,
			   NULL, size, remote_addr, rkey, NULL));
}

/* The two enums have the same order. */
ucs_status_ptr_t ucp_atomic_fetch_nb(ucp_ep_h ep, ucp_atomic_fetch_op_t opcode, uint64_t value,
				     void *result, size_t size, uint64_t remote_addr,
				     ucp_rkey_h rkey, ucp_send_callback_t cb)
{
	return old_atomic(ep, (ucp_atomic_op_t)opcode, value, result, size, remote_addr, rkey, cb);
}

static ucs_status_t await_atomic(struct ucp_ep *ep, ucp_atomic_op_t op, uint64_t value,
				 void *result, size_t size, uint64_t remote_addr, ucp_rkey_h rkey)
{
	return await_request(ep->worker,
			     old_atomic(ep, op, value, result, size, remote_addr, rkey, NULL));
}

ucs_status_t ucp_atomic_add32(ucp_ep_h ep, uint32_t add, uint64_t remote_addr, ucp_rkey_h rkey)
{
	return ucp_atomic_post(ep, UCP_ATOMIC_POST_OP_ADD, add, sizeof(add), remote_addr, rkey);
}

ucs_status_t ucp_atomic_add64(ucp_ep_h ep, uint64_t add, uint64_t remote_addr, ucp_rkey_h rkey)
{
	return ucp_atomic_post(ep, UCP_ATOMIC_POST_OP_ADD, add, sizeof(add), remote_addr, rkey);
}

ucs_status_t ucp_atomic_fadd32(ucp_ep_h ep, uint32_t add, uint64_t remote_addr, ucp_rkey_h rkey,
			       uint32_t *result)
{
	return await_atomic(ep, UCP_ATOMIC_OP_ADD, add, result, sizeof(add), remote_addr, rkey);
}

ucs_status_t ucp_atomic_fadd64(ucp_ep_h ep, uint64_t add, uint64_t remote_addr, ucp_rkey_h rkey,
			       uint64_t *result)
{
	return await_atomic(ep, UCP_ATOMIC_OP_ADD, add, result, sizeof(add), remote_addr, rkey);
}

ucs_status_t ucp_atomic_swap32(ucp_ep_h ep, uint32_t swap, uint64_t remote_addr, ucp_rkey_h rkey,
			       uint32_t *result)
{
	return await_atomic(ep, UCP_ATOMIC_OP_SWAP, swap, result, sizeof(swap), remote_addr, rkey);
}

ucs_status_t ucp_atomic_swap64(ucp_ep_h ep, uint64_t swap, uint64_t remote_addr, ucp_rkey_h rkey,
			       uint64_t *result)
{
	return await_atomic(ep, UCP_ATOMIC_OP_SWAP, swap, result, sizeof(swap), remote_addr, rkey);
}

ucs_status_t ucp_atomic_cswap32(ucp_ep_h ep, uint32_t compare, uint32_t swap, uint64_t remote_addr,
				ucp_rkey_h rkey, uint32_t *result)
{
	*result = swap;
	return await_atomic(ep, UCP_ATOMIC_OP_CSWAP, compare, result, sizeof(swap), remote_addr,
			    rkey);
}

ucs_status_t ucp_atomic_cswap64(ucp_ep_h ep, uint64_t compare, uint64_t swap, uint64_t remote_addr,
				ucp_rkey_h rkey, uint64_t *result)
{
	*result = swap;
	return await_atomic(ep, UCP_ATOMIC_OP_CSWAP, compare, result, sizeof(swap), remote_addr,
			    rkey);
}
