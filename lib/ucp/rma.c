// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Puts, gets and atomics. One that completes at once reports a failure at the next flush. */
#include "request.h"

static int issue_put(struct xucp_request *req, uint64_t user_data, uint32_t flags)
{
	const struct xucp_buffer *buffer = &req->buffer;
	struct xcomm_range range = { req->access.offset, buffer->length };

	if (xucp_buffer_is_iov(buffer))
		return xcomm_putv(req->worker->xcomm, req->ep->own.handle, buffer->addr,
				  buffer->count, req->access.key, &range, 1, user_data, flags);
	return xcomm_put(req->worker->xcomm, req->ep->own.handle, xucp_buffer_bytes(buffer),
			 range.length, req->access.key, range.offset, user_data, flags);
}

static int issue_get(struct xucp_request *req, uint64_t user_data, uint32_t flags)
{
	const struct xucp_buffer *buffer = &req->buffer;
	struct xcomm_range range = { req->access.offset, buffer->length };

	if (xucp_buffer_is_iov(buffer))
		return xcomm_getv(req->worker->xcomm, req->ep->own.handle, buffer->addr,
				  buffer->count, req->access.key, &range, 1, user_data, flags);
	return xcomm_get(req->worker->xcomm, req->ep->own.handle, xucp_buffer_bytes(buffer),
			 range.length, req->access.key, range.offset, user_data, flags);
}

static const struct xucp_op put = {
	.name = "put",
	.issue = issue_put,
	.done = xucp_send_done,
	.backlog = XUCP_SENDS,
	.channel = XUCP_RMA,
	.reads = true,
	.injects = true,
};

static const struct xucp_op get = {
	.name = "get",
	.issue = issue_get,
	.done = xucp_send_done,
	.backlog = XUCP_SENDS,
	.channel = XUCP_RMA,
};

static void aim_at(struct xucp_request *req, uint64_t remote_addr, const struct ucp_rkey *rkey)
{
	req->access.key = rkey->key;
	req->access.offset = remote_addr - rkey->base;
}

static int issue_list_part(struct xucp_request *part, uint64_t user_data, uint32_t flags)
{
	return part->parent->op->issue(part, user_data, flags);
}

static void post_list_part(struct xucp_request *parent, void *addr, size_t length,
			   uint64_t remote_addr, const struct ucp_rkey *rkey)
{
	static const struct xucp_op list_part = {
		.issue = issue_list_part,
		.done = xucp_part_done,
		.backlog = XUCP_SENDS,
	};
	struct xucp_request *part = xucp_request_own(parent->worker, &list_part);

	part->buffer = (struct xucp_buffer){ .addr = addr, .length = length };
	aim_at(part, remote_addr, rkey);
	xucp_add_part(parent, part);
	xucp_attach(part, parent->ep, XUCP_SENDING);
	xucp_post(part);
}

/* Each of its buffers has a remote address and a key, and becomes an access of its own. */
static ucs_status_ptr_t access_list(struct ucp_ep *ep, const struct xucp_local_sgl *local,
				    size_t count, const ucp_request_param_t *param,
				    const struct xucp_op *op)
{
	const struct xucp_remote_param *other = (const void *)(&param->memh + 1);
	const struct xucp_remote_sgl *remote;
	struct xucp_request *req;
	int err;

	if (~param->op_attr_mask & XUCP_OP_FIELDS_REMOTE || other->datatype != XUCP_DATATYPE_SGL ||
	    other->count != count)
		return UCS_STATUS_PTR(xucp_invalid("it needs a remote list of the same length"));
	remote = other->list;
	if (~local->field_mask & XUCP_LOCAL_SGL_NEEDED ||
	    ~remote->field_mask & XUCP_REMOTE_SGL_NEEDED)
		return UCS_STATUS_PTR(
			xucp_invalid("buffers, lengths, addresses or keys are missing"));
	if (local->field_mask & XUCP_LOCAL_SGL_STRIDED)
		return UCS_STATUS_PTR(
			xucp_refuse(UCS_ERR_UNSUPPORTED, "a list may have no strides"));
	if (param->op_attr_mask & UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL)
		return UCS_STATUS_PTR(UCS_ERR_NO_RESOURCE);
	err = xucp_ep_prepare(ep, XUCP_RMA);
	req = err ? NULL : xucp_request_new(ep->worker, op, param);
	if (!req)
		return UCS_STATUS_PTR(xucp_ep_status(ep, err ?: -ENOMEM));

	xucp_attach(req, ep, XUCP_SENDING);
	for (size_t i = 0; i < count; i++)
		if (local->lengths[i])
			post_list_part(req, local->buffers[i], local->lengths[i], remote->addrs[i],
				       remote->rkeys[i]);
	if (!req->nr_parts)
		xucp_defer(req, 0);
	return req + 1;
}

static __attribute_noinline__ ucs_status_ptr_t start_access(struct ucp_ep *ep, const void *buffer,
							    size_t count, uint64_t remote_addr,
							    const struct ucp_rkey *rkey,
							    const ucp_request_param_t *param,
							    const struct xucp_op *op)
{
	struct xucp_request *req;
	ucs_status_t status;

	if (xucp_param_datatype(param) == XUCP_DATATYPE_SGL)
		return access_list(ep, buffer, count, param, op);
	status = xucp_request_open(ep->worker, op, buffer, count, param, &req);
	if (status)
		return UCS_STATUS_PTR(status);
	if (req->buffer.length) {
		aim_at(req, remote_addr, rkey);
		return xucp_send(ep, req, param);
	}

	/* It may have no key. */
	if (!(param->op_attr_mask & UCP_OP_ATTR_FLAG_NO_IMM_CMPL))
		return xucp_request_abandon(req, UCS_OK);
	xucp_attach(req, ep, XUCP_SENDING);
	xucp_defer(req, 0);
	return req + 1;
}

XUCP_HOT ucs_status_ptr_t ucp_put_nbx(ucp_ep_h ep, const void *buffer, size_t count,
				      uint64_t remote_addr, ucp_rkey_h rkey,
				      const ucp_request_param_t *param)
{
	size_t length = count;

	xucp_guard(ep->worker);
	if (likely(xucp_count_bytes(param, &length) && length &&
		   xucp_may_inject(ep, XUCP_RMA, length, param) &&
		   !xcomm_put(ep->worker->xcomm, ep->own.handle, buffer, length, rkey->key,
			      remote_addr - rkey->base, 0, XUCP_INJECTED)))
		return NULL;
	return start_access(ep, buffer, count, remote_addr, rkey, param, &put);
}

/* A request for an access that xcomm is about to get directly, or NULL if it cannot. */
static __always_inline struct xucp_request *
direct_request(struct ucp_ep *ep, const struct xucp_op *op, const ucp_request_param_t *param)
{
	if (unlikely(!ep->put_below || ep->worker->nr_backlogged ||
		     param->op_attr_mask & UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL))
		return NULL;
	if (unlikely(!(ep->unflushed & XUCP_RMA)))
		xucp_ep_mark(ep, XUCP_RMA);
	return xucp_request_get(ep->worker, op, param);
}

static XUCP_HOT void flat_get_done(struct xucp_request *req, const struct xcomm_completion *event)
{
	xucp_complete_sent(req, event->status);
}

XUCP_HOT ucs_status_ptr_t ucp_get_nbx(ucp_ep_h ep, void *buffer, size_t count, uint64_t remote_addr,
				      ucp_rkey_h rkey, const ucp_request_param_t *param)
{
	static const struct xucp_op flat_get = { .name = "get",
						 .done = flat_get_done,
						 .is_brief = true };
	struct xucp_request *req = NULL;
	size_t length = count;

	xucp_guard(ep->worker);
	if (likely(xucp_count_bytes(param, &length) && length))
		req = direct_request(ep, &flat_get, param);
	if (likely(req && xucp_has_started(req, ep,
					   xcomm_get(ep->worker->xcomm, ep->own.handle, buffer,
						     length, rkey->key, remote_addr - rkey->base,
						     (uintptr_t)req, 0))))
		return req + 1;
	return start_access(ep, buffer, count, remote_addr, rkey, param, &get);
}

static __always_inline int call_atomic(struct ucp_ep *ep, const struct xucp_access *access,
				       uint64_t user_data, uint32_t flags)
{
	return xcomm_atomic(ep->worker->xcomm, ep->own.handle, access->op, access->size,
			    access->operand, access->expected, access->key, access->offset,
			    user_data, flags);
}

static int issue_atomic(struct xucp_request *req, uint64_t user_data, uint32_t flags)
{
	return call_atomic(req->ep, &req->access, user_data, flags);
}

static XUCP_HOT void atomic_done(struct xucp_request *req, const struct xcomm_completion *event)
{
	uint64_t old = event->imm;

	if (req->access.result && !event->status) {
		if (req->access.size == sizeof(old))
			memcpy(req->access.result, &old, sizeof(old));
		else
			memcpy(req->access.result, &(uint32_t){ old }, sizeof(uint32_t));
	}
	xucp_complete_sent(req, event->status);
}

static const struct xucp_op atomic = {
	.name = "atomic operation",
	.issue = issue_atomic,
	.done = atomic_done,
	.is_brief = true,
	.backlog = XUCP_SENDS,
	.channel = XUCP_RMA,
};

static __always_inline uint64_t load_word(const void *addr, size_t size)
{
	uint64_t wide;
	uint32_t narrow;

	if (size == sizeof(wide))
		return *(uint64_t *)memcpy(&wide, addr, sizeof(wide));
	return *(uint32_t *)memcpy(&narrow, addr, sizeof(narrow));
}

/* Programs expect no request from one that fetches nothing. */
static __attribute_noinline__ ucs_status_ptr_t start_atomic(struct ucp_ep *ep,
							    struct xucp_access access,
							    const ucp_request_param_t *param)
{
	static const ucp_request_param_t no_param;
	bool is_seen = access.result || param->op_attr_mask & UCP_OP_ATTR_FLAG_NO_IMM_CMPL;
	struct xucp_request *req =
		xucp_request_new(ep->worker, &atomic, is_seen ? param : &no_param);
	ucs_status_ptr_t result;

	if (!req)
		return UCS_STATUS_PTR(UCS_ERR_NO_MEMORY);
	req->access = access;
	result = xucp_send(ep, req, is_seen ? param : &no_param);
	if (is_seen || !UCS_PTR_IS_PTR(result))
		return result;
	req->flags |= XUCP_RELEASED;
	return NULL;
}

XUCP_HOT ucs_status_ptr_t ucp_atomic_op_nbx(ucp_ep_h ep, ucp_atomic_op_t opcode, const void *buffer,
					    size_t count, uint64_t remote_addr, ucp_rkey_h rkey,
					    const ucp_request_param_t *param)
{
	static const uint8_t ops[] = {
		[UCP_ATOMIC_OP_ADD] = XCOMM_ATOMIC_ADD,
		[UCP_ATOMIC_OP_SWAP] = XCOMM_ATOMIC_SWAP,
		[UCP_ATOMIC_OP_CSWAP] = XCOMM_ATOMIC_COMPARE_SWAP,
		[UCP_ATOMIC_OP_AND] = XCOMM_ATOMIC_AND,
		[UCP_ATOMIC_OP_OR] = XCOMM_ATOMIC_OR,
		[UCP_ATOMIC_OP_XOR] = XCOMM_ATOMIC_XOR,
	};
	ucp_datatype_t datatype = xucp_param_datatype(param);
	size_t size = datatype >> UCP_DATATYPE_SHIFT;
	struct xucp_access access;
	struct xucp_request *req;

	xucp_guard(ep->worker);
	if (unlikely((datatype != ucp_dt_make_contig(4) && datatype != ucp_dt_make_contig(8)) ||
		     count != 1 || remote_addr & (size - 1) || opcode >= ARRAY_SIZE(ops)))
		return UCS_STATUS_PTR(xucp_invalid(
			"it takes a known operation on one aligned word of 4 or 8 bytes"));
	access = (struct xucp_access){
		.key = rkey->key,
		.offset = remote_addr - rkey->base,
		.operand = load_word(buffer, size),
		.result = param->op_attr_mask & UCP_OP_ATTR_FIELD_REPLY_BUFFER ?
				  param->reply_buffer :
				  NULL,
		.op = ops[opcode],
		.size = size,
	};
	if (opcode == UCP_ATOMIC_OP_CSWAP) {
		if (!access.result)
			return UCS_STATUS_PTR(xucp_invalid("the reply buffer is missing"));
		access.expected = access.operand;
		access.operand = load_word(access.result, size);
	}

	if (!access.result) {
		if (xucp_may_inject(ep, XUCP_RMA, size, param) &&
		    !call_atomic(ep, &access, 0, XCOMM_QUIET))
			return NULL;
		return start_atomic(ep, access, param);
	}
	req = direct_request(ep, &atomic, param);
	if (unlikely(!req ||
		     !xucp_has_started(req, ep, call_atomic(ep, &access, (uintptr_t)req, 0))))
		return start_atomic(ep, access, param);
	req->access.result = access.result;
	req->access.size = size;
	return req + 1;
}
