// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "cases.h"

#define HANDLER_DATA 0xda7a

static const size_t sizes[] = { SMALL, LARGE };

static void with_each_buffer(struct side *side,
			     void (*echo)(struct side *side, enum shape shape, size_t length))
{
	for (enum shape shape = 0; shape < NR_SHAPES; shape++)
		for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
			echo(side, shape, sizes[i]);
}

static void check_echo(struct side *side, const struct xcomm_req *req, size_t length)
{
	CHECK_EQ(side, length, req->completion.length);
	CHECK(side, buffer_holds(&side->in, side->out.bytes, length));
}

static void send_tagged(struct side *side, enum shape shape, size_t length)
{
	struct xcomm_req *req = from_out(side, shape, length);

	give_order(side, ECHO_TAGGED);
	CHECK_EQ(side, 0, PERFORM(side, req, xcomm_tag_send, side->ep, TAG_DATA, length));
}

static void echo_tagged(struct side *side, enum shape shape, size_t length)
{
	struct xcomm_req *req = to_in(side, shape, MIRROR_SIZE);

	send_tagged(side, shape, length);
	CHECK_EQ(side, 0, PERFORM(side, req, xcomm_tag_recv, side->ep, TAG_DATA, XCOMM_EXACT_TAG));
	CHECK_EQ(side, length + 1, req->completion.imm);
	check_echo(side, req, length);
}

static int probe(struct side *side, struct xcomm_req *req)
{
	return PERFORM(side, req, xcomm_tag_probe, side->ep, TAG_DATA, XCOMM_EXACT_TAG);
}

/* The answer, to an order that fails, comes after the echo. */
static xcomm_handle claim_echo(struct side *side)
{
	struct xcomm_req *req = bare(side, XCOMM_CLAIM);

	send_tagged(side, SHAPE_KVEC, SMALL);
	give_order(side, INVERT, .length = 1);
	CHECK_EQ(side, -ENOKEY, await_answer(side));

	CHECK_EQ(side, 0, probe(side, req));
	CHECK_EQ(side, SMALL, req->completion.length);
	CHECK_EQ(side, -ENOMSG, probe(side, bare(side, 0)));
	return req->completion.handle;
}

void case_tagged(struct side *side)
{
	struct xcomm_req *req;
	xcomm_handle msg;

	with_each_buffer(side, echo_tagged);

	req = to_in(side, SHAPE_SCATTERLIST, SMALL);
	CHECK_EQ(side, 0, PERFORM(side, req, xcomm_msg_recv, claim_echo(side)));
	check_echo(side, req, SMALL);

	msg = claim_echo(side);
	CHECK_EQ(side, 0, PERFORM(side, bare(side, 0), xcomm_msg_discard, msg));
	CHECK_EQ(side, -EBADF, PERFORM(side, bare(side, 0), xcomm_msg_discard, msg));
}

static void echo_stream(struct side *side, enum shape shape, size_t length)
{
	struct xcomm_req *req = from_out(side, shape, length);

	give_order(side, ECHO_STREAM, .length = length);
	CHECK_EQ(side, 0, PERFORM(side, req, xcomm_stream_send, side->ep));

	req = bare(side, 0);
	CHECK_EQ(side, 0, PERFORM(side, req, xcomm_stream_ready));
	CHECK_EQ(side, side->ep, req->completion.handle);

	req = to_in(side, shape, length);
	req->flags = XCOMM_WAITALL;
	CHECK_EQ(side, 0, PERFORM(side, req, xcomm_stream_recv, side->ep));
	check_echo(side, req, length);
}

void case_stream(struct side *side)
{
	with_each_buffer(side, echo_stream);

	give_order(side, END_STREAM);
	CHECK_EQ(side, 0, PERFORM(side, bare(side, 0), xcomm_stream_shutdown, side->ep));
	CHECK_EQ(side, -EPIPE,
		 PERFORM(side, from_out(side, SHAPE_KVEC, 1), xcomm_stream_send, side->ep));
	CHECK_EQ(side, -ENODATA,
		 PERFORM(side, to_in(side, SHAPE_KVEC, 1), xcomm_stream_recv, side->ep));
}

static const char am_header[] = "a header";

static void send_am(struct side *side, enum shape shape, size_t length)
{
	struct kvec vec = { (void *)am_header, sizeof(am_header) };
	struct xcomm_req *req = from_out(side, shape, length);
	struct iov_iter header;

	iov_iter_kvec(&header, ITER_SOURCE, &vec, 1, vec.iov_len);
	give_order(side, ECHO_AM);
	CHECK_EQ(side, 0, PERFORM(side, req, xcomm_am_send, side->ep, MIRROR_AM_ID, &header));
}

static void echo_am(struct side *side, enum shape shape, size_t length)
{
	struct xcomm_req *req = to_in(side, shape, length);
	struct xcomm_completion event;
	const struct xcomm_am *am;

	send_am(side, shape, length);
	event = await_event(side, XCOMM_KIND_AM);
	if (!CHECK_EQ(side, HANDLER_DATA, event.user_data))
		return;

	am = am_of(side, &event);
	CHECK_EQ(side, sizeof(am_header), am->header_length);
	CHECK_EQ(side, 0, memcmp(am->data, am_header, sizeof(am_header)));
	if (CHECK_EQ(side, length == SMALL, !!(am->flags & XCOMM_AM_WHOLE)) && length == SMALL)
		CHECK_EQ(side, 0, memcmp(am->data + am->payload_offset, side->out.bytes, length));
	CHECK_EQ(side, 0, PERFORM(side, req, xcomm_msg_recv, am->msg));
	check_echo(side, req, length);
}

void case_active_messages(struct side *side)
{
	CHECK_EQ(side, SIDE_ARENA_SIZE, xcomm_worker_attr(side->worker)->am_arena_size);
	CHECK(side, !IS_ERR(xcomm_am_arena(side->worker)));
	CHECK_EQ(side, 0, xcomm_worker_charge(side->worker, SIZE_MAX));
	CHECK(side, !xcomm_worker_throttle(side->worker, SZ_1G));
	CHECK_EQ(side, 0, xcomm_am_set_handler(side->worker, MIRROR_AM_ID, HANDLER_DATA));
	with_each_buffer(side, echo_am);

	/* The mirror's large send has completed, by being dropped, before it echoes again. */
	CHECK_EQ(side, 0, xcomm_am_remove_handler(side->worker, MIRROR_AM_ID));
	send_am(side, SHAPE_KVEC, LARGE);
	echo_tagged(side, SHAPE_KVEC, SMALL);
	CHECK(side, !has_event(side, XCOMM_KIND_AM));
}
