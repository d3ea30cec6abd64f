// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "op.h"

/* Keeps the messages of this file away from a test's own. */
#define PRIVATE_SPACE XCOMM_SPACE(200)

size_t next_size(size_t size)
{
	static const size_t sizes[] = { 0, TINY, SMALL, MEDIUM, LARGE, 0 };
	const size_t *current = sizes;

	while (*current != size)
		current++;
	name_case("%zu bytes", current[1]);
	return current[1];
}

struct op *new_op(struct side *side, const char *where, struct op_args args)
{
	struct op *op = malloc(sizeof(*op));

	CHECK(op);
	if (args.slice.region)
		args.flags |= XCOMM_SLICE;
	*op = (struct op){ .side = side, .where = where, .args = args };
	return op;
}

uint64_t op_id(const struct op *op)
{
	return (uintptr_t)op;
}

void op_complete(const struct xcomm_completion *completion, unsigned long position)
{
	struct op *op = (struct op *)(uintptr_t)completion->user_data;

	if (op->position)
		fail(op->where, "completed twice: with %d, then with %d", op->result.status,
		     completion->status);
	op->position = position;
	op->result = *completion;
}

struct op *accepted(struct op *op, int err)
{
	if (err)
		fail(op->where, "the operation was refused with %d", err);
	return op;
}

xcomm_handle ep_of(const struct op *op)
{
	return op->args.handle ?: op->side->ep;
}

const void *source_of(struct op *op)
{
	static uint64_t last_seed = 0xfeed000000000000;
	struct op_args *args = &op->args;

	if (!args->seed)
		args->seed = ++last_seed;
	if (args->slice.region)
		return &args->slice;
	if (!args->buf)
		args->buf = pattern_buffer(args->size, args->seed);
	return args->buf;
}

void *sink_of(struct op *op)
{
	if (op->args.slice.region)
		return &op->args.slice;
	op->guarded = !op->args.buf;
	if (op->guarded)
		op->args.buf = blank_buffer(op->args.size);
	return op->args.buf;
}

struct op *start_send(struct op *op)
{
	const struct op_args *args = &op->args;
	const void *source = source_of(op);

	return accepted(op, xcomm_tag_send(op->side->worker, ep_of(op), source, args->size,
					   args->tag, args->seed, op_id(op), args->flags));
}

struct op *start_recv(struct op *op)
{
	const struct op_args *args = &op->args;

	return accepted(op, xcomm_tag_recv(op->side->worker, args->handle, sink_of(op), args->size,
					   args->tag, ~args->ignore, op_id(op), args->flags));
}

struct op *start_probe(struct op *op)
{
	const struct op_args *args = &op->args;

	return accepted(op, xcomm_tag_probe(op->side->worker, args->handle, args->tag,
					    ~args->ignore, op_id(op), args->flags));
}

struct op *start_msg_recv(struct op *op)
{
	const struct op_args *args = &op->args;

	return accepted(op, xcomm_msg_recv(op->side->worker, args->handle, sink_of(op), args->size,
					   op_id(op), args->flags));
}

struct op *start_discard(struct op *op)
{
	return accepted(op, xcomm_msg_discard(op->side->worker, op->args.handle, op_id(op),
					      op->args.flags));
}

struct op *start_close(struct op *op)
{
	return accepted(op, xcomm_ep_close(op->side->worker, ep_of(op), op_id(op), op->args.flags));
}

void cancel(struct op *op)
{
	CHECK_EQ(0, xcomm_cancel(op->side->worker, op_id(op)));
}

int finish(struct op *op)
{
	/* Even the slowest guest moves a kibibyte in a millisecond. */
	int64_t limit = deadline() + op->args.size / KIB;

	while (!op->position) {
		if (!ms_until(limit))
			fail(op->where, "the operation did not complete");
		collect(op->side, ms_until(limit));
	}
	return op->result.status;
}

bool is_pending(struct op *op)
{
	while (collect(op->side, 0))
		;
	return !op->position;
}

bool complain(const struct op *op, const char *problem)
{
	fprintf(stderr, "# %s: %s (status %d, length %llu, tag %#llx)\n", op->where, problem,
		op->result.status, op->result.length, op->result.tag);
	return false;
}

bool arrived_whole(struct op *recv)
{
	const struct xcomm_completion *got = &recv->result;
	const struct op_args *args = &recv->args;

	if (finish(recv) || got->kind != XCOMM_KIND_RECV || got->length > args->size)
		return complain(recv, "the receive failed");
	if (!has_pattern(args->buf, got->length, got->imm))
		return complain(recv, "the bytes differ from those sent");
	if (recv->guarded && (!guards_are_blank(args->buf, args->size) ||
			      !is_blank(args->buf + got->length, args->size - got->length)))
		return complain(recv, "bytes outside the message were written");
	return true;
}

bool received(struct op *op, uint64_t seed)
{
	const struct op_args *args = &op->args;

	if (finish(op) || op->result.length != args->size)
		return complain(op, "the buffer was not filled");
	if (!has_pattern(args->buf, args->size, seed))
		return complain(op, "the bytes differ from those expected");
	if (op->guarded && !guards_are_blank(args->buf, args->size))
		return complain(op, "bytes outside the buffer were written");
	return true;
}

bool delivered(struct op *send, struct op *recv)
{
	const struct xcomm_completion *got = &recv->result;

	if (finish(send) || send->result.kind != XCOMM_KIND_SEND)
		return complain(send, "the send failed");
	if (!arrived_whole(recv))
		return false;
	if (got->imm != send->args.seed || got->tag != send->args.tag ||
	    got->length != send->args.size)
		return complain(recv, "another message was received");
	return true;
}

#define BURST_LENGTH 16

bool burst_works(struct side *from, struct side *to)
{
	struct op *sends[BURST_LENGTH], *recvs[BURST_LENGTH];

	for (size_t i = 0; i < BURST_LENGTH; i++) {
		recvs[i] = post_recv(to, .size = MEDIUM);
		sends[i] = post_send(from, .size = MEDIUM, .flags = XCOMM_MORE);
	}
	CHECK_EQ(0, xcomm_submit(from->worker));
	for (size_t i = 0; i < BURST_LENGTH; i++)
		if (!delivered(sends[i], recvs[i]))
			return false;
	return true;
}

bool transfer_works(struct side *from, struct side *to, size_t size)
{
	struct op *recv = post_recv(to, .size = size, .flags = PRIVATE_SPACE);

	return delivered(post_send(from, .size = size, .flags = PRIVATE_SPACE), recv);
}

struct op *await_unexpected(struct side *side, uint64_t tag)
{
	struct op *probe;

	WAIT_UNTIL(finish(probe = post_probe(side, .tag = tag)) != -ENOMSG);
	CHECK_EQ(0, probe->result.status);
	return probe;
}

xcomm_handle claim(struct side *side, uint64_t tag)
{
	struct op *probe;

	await_unexpected(side, tag);
	probe = post_probe(side, .tag = tag, .flags = XCOMM_CLAIM);
	CHECK_EQ(0, finish(probe));
	return probe->result.handle;
}

void settle(struct side *a, struct side *b)
{
	CHECK(transfer_works(a, b, TINY));
	CHECK(transfer_works(b, a, TINY));
	CHECK(transfer_works(a, b, TINY));
}
