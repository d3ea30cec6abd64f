// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Serving a peer's puts, gets and atomics with this side's CPU. */
#include <linux/highmem.h>

#include "mem/dmabuf.h"
#include "proto/ops/ops.h"
#include "proto/wire/arithmetic.h"

static struct xcomm_export *target_check(struct xcomm_ep *ep, u64 key, u64 offset, u64 length,
					 u32 right)
{
	struct xcomm_export *export = xcomm_export_get(ep, key);
	const struct xcomm_region *region;

	if (IS_ERR(export))
		return export;
	region = export->user.region;
	if (!(region->access & right))
		return ERR_PTR(-EACCES);
	if (!xcomm_memory_contains(&region->memory, offset, length) || length > SSIZE_MAX)
		return ERR_PTR(-ERANGE);
	if (xcomm_memory_is_device_only(&region->memory) &&
	    !xcomm_memory_is_mapped_for(&region->memory, ep->lanes[0]->conn->dma_limits.dma_dev))
		return ERR_PTR(-EMEDIUMTYPE);
	xcomm_count(ep, XCOMM_ACCESSES_SERVED, 1);
	return export;
}

/* An operation on the range, or an error pointer. @export may be one too. */
static struct xcomm_op *target_start_access(struct xcomm_export *export, u64 offset, u64 length,
					    bool write, void (*done)(struct xcomm_req *req))
{
	struct xcomm_region *region;
	struct xcomm_op *op;

	if (IS_ERR(export))
		return ERR_CAST(export);
	region = export->user.region;
	kref_get(&region->memory.ref);
	if (xcomm_region_begin(region))
		return ERR_PTR(-EMEDIUMTYPE);
	op = xcomm_subreq_alloc(export->ep->worker, XCOMM_KIND_INVALID, export, done);
	if (!op) {
		xcomm_region_end(region);
		return ERR_PTR(-ENOMEM);
	}
	op->region = region;
	xcomm_buf_init_memory(&op->buf, &region->memory, offset, length, write);
	xcomm_peer_memory_hold(op->worker, XCOMM_SUBREQ_COST);
	export->nr_users++;
	return op;
}

static void target_access_done(struct xcomm_req *req)
{
	struct xcomm_export *export = xcomm_req_op(req)->owner;

	xcomm_peer_memory_hold(export->ep->worker, -(s64)XCOMM_SUBREQ_COST);
	export->nr_users--;
	xcomm_export_put(export);
}

int xcomm_put_arrive(struct xcomm_msg *msg, const void *payload, size_t length)
{
	u64 key = msg->unexpected.envelope.tag, offset = msg->imm;
	struct xcomm_op *op;

	op = target_start_access(target_check(msg->ep, key, offset, msg->length,
					      XCOMM_ACCESS_REMOTE_WRITE),
				 offset, msg->length, true, target_access_done);
	if (!IS_ERR(op))
		return xcomm_msg_deliver(msg, op, payload, length);
	xcomm_msg_drop(msg, xcomm_status_outcome(PTR_ERR(op)));
	return op == ERR_PTR(-ENOMEM) ? -ENOMEM : 0;
}

static int target_admit_request(struct xcomm_ep *ep)
{
	xcomm_credit_hold(ep, XCOMM_CHANNEL_RMA, 0);
	return xcomm_credit_admit(ep, XCOMM_CHANNEL_RMA, 0);
}

/* Ends a request. Its credit goes back only after the answer, so answers cannot pile up. */
static int target_answer(struct xcomm_ep *ep, __le64 id, int status, u64 value)
{
	struct xcomm_frame_result result = {
		.head = XCOMM_FRAME_HEAD(RESULT, xcomm_status_outcome(status), sizeof(result)),
		.id = id,
		.value = cpu_to_le64(value),
	};

	if (status == -ENOMEM)
		return status;
	xcomm_send_ctrl(ep, &result.head);
	xcomm_credit_free(ep, XCOMM_CHANNEL_RMA, 0);
	return 0;
}

static void target_reply_done(struct xcomm_req *req)
{
	struct xcomm_ep *ep = xcomm_req_op(req)->send.ep;
	struct xcomm_completion *result = &req->completion;

	/* The peer may have seen nothing of the reply. */
	if (result->status)
		target_answer(ep, cpu_to_le64(result->tag),
			      xcomm_buf_is_bad(result->status) ? result->status : -ESHUTDOWN, 0);
	else
		xcomm_credit_free(ep, XCOMM_CHANNEL_RMA, 0);
	target_access_done(req);
}

static struct xcomm_export *
target_check_request(struct xcomm_ep *ep, const struct xcomm_frame_request *request, u32 right)
{
	return target_check(ep, le64_to_cpu(request->key), le64_to_cpu(request->offset),
			    le64_to_cpu(request->length), right);
}

int xcomm_on_get(struct xcomm_lane *lane, const void *frame)
{
	const struct xcomm_frame_request *get = frame;
	struct xcomm_ep *ep = lane->ep;
	struct xcomm_export *export;
	struct xcomm_op *op;
	int err;

	err = target_admit_request(ep);
	if (err)
		return err;
	export = target_check_request(ep, get, XCOMM_ACCESS_REMOTE_READ);
	if (!IS_ERR(export) && xcomm_send_short_reply(ep, get, &export->user.region->memory)) {
		xcomm_credit_free(ep, XCOMM_CHANNEL_RMA, 0);
		return 0;
	}
	op = target_start_access(export, le64_to_cpu(get->offset), le64_to_cpu(get->length), false,
				 target_reply_done);
	if (IS_ERR(op))
		return target_answer(ep, get->id, PTR_ERR(op), 0);
	xcomm_op_result(op)->tag = le64_to_cpu(get->id);
	xcomm_send_queue(ep, op, XCOMM_CHANNEL_REPLY);
	return 0;
}

static u64 target_apply(const struct xcomm_atomic_args *args, u64 old)
{
	return xcomm_atomic_apply(args->op, args->size, old, args->operand, args->expected);
}

/* Not every CPU can exchange less than 32 bits, so the bytes beside a smaller word stay as is. */
static bool target_try_update32(u32 *word, const struct xcomm_atomic_args *args, u64 *result)
{
	unsigned int at = args->offset % sizeof(*word);
	unsigned int shift = 8 * (IS_ENABLED(CONFIG_CPU_BIG_ENDIAN) ? 4 - args->size - at : at);
	u32 mask = GENMASK(8 * args->size - 1, 0) << shift, old = READ_ONCE(*word);

	if (!try_cmpxchg(word, &old,
			 (old & ~mask) | ((u32)target_apply(args, old >> shift) << shift & mask)))
		return false;
	*result = (old & mask) >> shift;
	return true;
}

static bool target_try_update64(u64 *word, const struct xcomm_atomic_args *args, u64 *result)
{
	u64 old = READ_ONCE(*word);

	if (!try_cmpxchg64(word, &old, target_apply(args, old)))
		return false;
	*result = old;
	return true;
}

bool xcomm_atomic_try_update(struct page *page, const struct xcomm_atomic_args *args, u64 *old)
{
	void *word = kmap_local_page(page) + offset_in_page(round_down(args->offset, sizeof(u32)));
	bool done = args->size == sizeof(u64) ? target_try_update64(word, args, old) :
						target_try_update32(word, args, old);

	kunmap_local(word);
	return done;
}

/* The word's owner can keep changing it, so the loop gives way. */
static u64 target_update(struct page *page, const struct xcomm_atomic_args *args)
{
	u64 old;

	while (!xcomm_atomic_try_update(page, args, &old))
		cond_resched();
	return old;
}

/* Atomic only among xcomm's own. A word that stays as it is, is not written. */
static int target_update_by_copies(const struct xcomm_memory *memory,
				   const struct xcomm_atomic_args *args, u64 *old)
{
	unsigned int at = IS_ENABLED(CONFIG_CPU_BIG_ENDIAN) ? sizeof(*old) - args->size : 0;
	u64 offset = args->offset - memory->offset, new;
	int err;

	mutex_lock(&memory->dmabuf->atomic_lock);
	err = xcomm_memory_copy(memory, offset, (u8 *)old + at, args->size, false);
	new = target_apply(args, *old) & GENMASK_ULL(8 * args->size - 1, 0);
	if (!err && new != *old)
		err = xcomm_memory_copy(memory, offset, (u8 *)&new + at, args->size, true);
	mutex_unlock(&memory->dmabuf->atomic_lock);
	return err;
}

static int target_update_held(const struct xcomm_memory *memory,
			      const struct xcomm_atomic_args *args, u64 *old)
{
	int err = 0;

	if (xcomm_memory_begin(memory))
		return -EMEDIUMTYPE;
	if (memory->pages) {
		xcomm_memory_lock_syncs(memory);
		*old = target_update(memory->pages[args->offset >> PAGE_SHIFT], args);
		xcomm_memory_unlock_syncs(memory);
	} else {
		err = target_update_by_copies(memory, args, old);
	}
	xcomm_memory_end(memory);
	return err;
}

static void target_update_on_demand(struct xcomm_op *op, int err)
{
	struct page *page = err ? ERR_PTR(err) : xcomm_buf_get_page(&op->buf);

	err = PTR_ERR_OR_ZERO(page);
	if (!err) {
		xcomm_op_result(op)->imm = target_update(page, &op->served_atomic);
		xcomm_buf_put_page(page);
	} else if (err == -EAGAIN) {
		err = xcomm_op_wait_for_page(op, target_update_on_demand);
		if (!err)
			return;
	}
	xcomm_op_complete(op, err);
}

static void target_atomic_done(struct xcomm_req *req)
{
	struct xcomm_export *export = xcomm_req_op(req)->owner;
	struct xcomm_completion *result = &req->completion;

	if (target_answer(export->ep, cpu_to_le64(result->tag), result->status, result->imm))
		xcomm_ep_end(export->ep, result->status);
	target_access_done(req);
}

static int target_start_on_demand(struct xcomm_export *export,
				  const struct xcomm_frame_request *request,
				  const struct xcomm_atomic_args *args)
{
	struct xcomm_op *op;

	op = target_start_access(export, le64_to_cpu(request->offset), args->size, true,
				 target_atomic_done);
	if (IS_ERR(op))
		return PTR_ERR(op);
	op->state = XCOMM_ATOMIC_SERVING;
	op->served_atomic = *args;
	xcomm_op_result(op)->tag = le64_to_cpu(request->id);
	list_add_tail(&op->link, &export->ep->rma.atomics);
	target_update_on_demand(op, 0);
	return 0;
}

void xcomm_atomics_abort(struct xcomm_ep *ep)
{
	struct xcomm_op *op, *next;

	list_for_each_entry_safe(op, next, &ep->rma.atomics, link)
		xcomm_op_complete(op, -ECANCELED);
}

int xcomm_on_atomic(struct xcomm_lane *lane, const void *frame)
{
	const struct xcomm_frame_atomic *atomic = frame;
	const struct xcomm_frame_request *request = &atomic->request;
	struct xcomm_atomic_args args = {
		.size = le64_to_cpu(request->length),
		.operand = le64_to_cpu(atomic->operand),
		.expected = le64_to_cpu(atomic->expected),
		.op = request->head.arg,
	};
	const struct xcomm_memory *memory;
	struct xcomm_export *export;
	struct xcomm_ep *ep = lane->ep;
	u64 old = 0;
	int err;

	err = target_admit_request(ep);
	if (err)
		return err;
	export = target_check_request(ep, request, XCOMM_ACCESS_REMOTE_ATOMIC);
	if (IS_ERR(export))
		return target_answer(ep, request->id, PTR_ERR(export), 0);

	memory = &export->user.region->memory;
	args.offset = memory->offset + le64_to_cpu(request->offset);
	if (!IS_ALIGNED(args.offset, args.size))
		return target_answer(ep, request->id, -EDOM, 0);
	if (memory->on_demand)
		return target_start_on_demand(export, request, &args);
	err = target_update_held(memory, &args, &old);
	return target_answer(ep, request->id, err, old);
}
