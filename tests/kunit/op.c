// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The rig's operations, which last until the end of their round. */
#include <linux/sched.h>
#include <linux/slab.h>

#include "rig.h"

static u64 imm_of(u64 tag)
{
	return ~tag;
}

/* Returns how much of the buffer the operation had the right to use. */
static size_t check_result(struct op *op)
{
	const struct xcomm_completion *result = &op->req.completion;
	size_t length = min_t(u64, result->length, op->buffer.length);
	struct rig *rig = op->side->rig;

	if (result->kind != XCOMM_KIND_RECV || (result->status && result->status != -EMSGSIZE))
		return op->buffer.length;

	rig_require(rig, !result->status == (length == result->length), "a wrong truncation");
	if (!rig->any_bytes) {
		rig_require(rig, buffer_starts_with(&op->buffer, result->tag, length),
			    "a receive succeeded with the wrong bytes");
		rig_require(rig, result->imm == imm_of(result->tag), "wrong immediate data");
	}
	return length;
}

static void op_done(struct xcomm_req *req)
{
	struct op *op = container_of(req, struct op, req);
	struct side *side = op->side;

	side_begin_callback(side);
	rig_require(side->rig, !scripted_has_loan(op->buffer.memory, op->buffer.size),
		    "an operation completed with its pages on loan");
	buffer_blank(&op->buffer, check_result(op));
	op->order = side->nr_callbacks;
	if (op->then)
		op->then(op);
	atomic_inc_return_release(&op->completions);
	side_end_callback(side);
}

struct op *op_alloc(struct side *side, size_t length)
{
	struct op *op = kzalloc(sizeof(*op), GFP_KERNEL);
	struct rig *rig = side->rig;

	KUNIT_ASSERT_NOT_NULL(rig->test, op);
	op->side = side;
	op->req.done = op_done;
	op->req.user_data = (unsigned long)op;
	list_add_tail(&op->link, &rig->ops);
	KUNIT_ASSERT_EQ(rig->test, buffer_init(&op->buffer, rig->shape, length), 0);
	return op;
}

int op_submit_send(struct op *op, u64 tag, u32 flags)
{
	int err;

	buffer_fill(&op->buffer, tag);
	buffer_iter(&op->buffer, ITER_SOURCE, &op->req.iter);
	op->req.flags = flags;
	err = xcomm_tag_send(op->side->worker, op->side->ep, tag, imm_of(tag), &op->req);
	op->submitted = !err;
	if (err)
		buffer_blank(&op->buffer, op->buffer.length);
	return err;
}

int op_submit_recv(struct op *op, xcomm_handle source, u64 tag)
{
	int err;

	buffer_iter(&op->buffer, ITER_DEST, &op->req.iter);
	err = xcomm_tag_recv(op->side->worker, source, tag, XCOMM_EXACT_TAG, &op->req);
	op->submitted = !err;
	return err;
}

struct op *op_send(struct side *side, u64 tag, size_t length, u32 flags)
{
	struct op *op = op_alloc(side, length);
	int err;

	WRITE_ONCE(side->submitter, current);
	err = op_submit_send(op, tag, flags);
	WRITE_ONCE(side->submitter, NULL);
	KUNIT_ASSERT_EQ(side->rig->test, err, 0);
	return op;
}

struct op *op_recv(struct side *side, xcomm_handle source, u64 tag, size_t length)
{
	struct op *op = op_alloc(side, length);
	int err;

	WRITE_ONCE(side->submitter, current);
	err = op_submit_recv(op, source, tag);
	WRITE_ONCE(side->submitter, NULL);
	KUNIT_ASSERT_EQ(side->rig->test, err, 0);
	return op;
}

bool op_is_done(struct op *op)
{
	return atomic_read_acquire(&op->completions);
}

int op_await(struct op *op)
{
	bool in_time = EVENTUALLY(op_is_done(op));

	KUNIT_ASSERT_TRUE_MSG(op->side->rig->test, in_time,
			      "an operation of kind %u and %zu bytes did not complete",
			      op->req.completion.kind, op->buffer.length);
	return op->req.completion.status;
}

void op_check_and_free(struct op *op)
{
	struct kunit *test = op->side->rig->test;

	KUNIT_EXPECT_EQ(test, atomic_read(&op->completions), (int)op->submitted);
	if (op->buffer.memory)
		KUNIT_EXPECT_TRUE_MSG(test, buffer_is_blank(&op->buffer),
				      "bytes were written out of place, or after the completion");
	buffer_free(&op->buffer);
	list_del(&op->link);
	kfree(op);
}
