// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <string.h>

#include "window.h"

ucp_mem_map_params_t range_of(void *addr, size_t size, unsigned int flags)
{
	return (ucp_mem_map_params_t){
		.field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS | UCP_MEM_MAP_PARAM_FIELD_LENGTH |
			      UCP_MEM_MAP_PARAM_FIELD_FLAGS,
		.address = addr,
		.length = size,
		.flags = flags,
	};
}

ucp_rkey_h unpack_key(ucp_ep_h ep, const struct node *owner, ucp_mem_h memh)
{
	ucp_rkey_h rkey;
	size_t length;
	void *packed;
	char *copy;

	/* As it would come out of a message, and is gone after the call. */
	CHECK_OK(ucp_rkey_pack(owner->context, memh, &packed, &length));
	copy = memcpy(blank_buffer(length + 1) + 1, packed, length);
	ucp_rkey_buffer_release(packed);
	CHECK_OK(ucp_ep_rkey_unpack(ep, copy, &rkey));
	fill_blank(copy, length);
	return rkey;
}

struct window map_window(struct node *from, struct node *owner, ucp_mem_map_params_t params)
{
	ucp_mem_attr_t attr = { .field_mask = UCP_MEM_ATTR_FIELD_ADDRESS |
					      UCP_MEM_ATTR_FIELD_LENGTH };
	struct window window = { .owner = owner, .size = params.length, .ep = from->ep };

	CHECK_OK(ucp_mem_map(owner->context, &params, &window.memh));
	CHECK_OK(ucp_mem_query(window.memh, &attr));
	window.bytes = params.flags & UCP_MEM_MAP_ALLOCATE ? attr.address : params.address;
	/* The library may have mapped more. */
	CHECK(!window.size || ((char *)attr.address <= window.bytes &&
			       window.bytes + window.size <= (char *)attr.address + attr.length));
	window.rkey = unpack_key(from->ep, owner, window.memh);
	return window;
}

struct window open_window(struct node *from, struct node *owner, size_t size)
{
	return map_window(from, owner, range_of(blank_buffer(size), size, 0));
}

void close_window(struct window *window)
{
	ucp_rkey_destroy(window->rkey);
	CHECK_OK(ucp_mem_unmap(window->owner->context, window->memh));
}

struct call *put(const struct window *window, size_t offset, const void *bytes, size_t size)
{
	struct call *call = new_call();

	return started(call, ucp_put_nbx(window->ep, bytes, size, remote(window, offset),
					 window->rkey, &call->param));
}

struct call *get(const struct window *window, size_t offset, void *bytes, size_t size)
{
	struct call *call = new_call();

	return started(call, ucp_get_nbx(window->ep, bytes, size, remote(window, offset),
					 window->rkey, &call->param));
}

struct call *atomic(const struct window *window, size_t offset, ucp_atomic_op_t op, size_t width,
		    const void *operand, void *result)
{
	struct call *call = with_datatype(new_call(), ucp_dt_make_contig(width));

	call->param.op_attr_mask |= result ? UCP_OP_ATTR_FIELD_REPLY_BUFFER : 0;
	call->param.reply_buffer = result;
	return started(call, ucp_atomic_op_nbx(window->ep, op, operand, 1, remote(window, offset),
					       window->rkey, &call->param));
}

void check_put(const struct window *window, size_t offset, size_t size)
{
	struct buffer *out = source(BYTES, size, size);

	name_case("a put of %zu bytes at %zu", size, offset);
	succeed(put(window, offset, out->base, size));
	scribble(out);
	succeed(start_flush(window->ep));
	CHECK(has_pattern(window->bytes + offset, size, size));
	bytes_verified += size;
	fill_blank(window->bytes + offset, size);
	CHECK(is_blank(window->bytes, window->size));
}

void check_get(const struct window *window, size_t offset, size_t size)
{
	struct buffer *in = sink(BYTES, size);

	name_case("a get of %zu bytes at %zu", size, offset);
	fill_pattern(window->bytes + offset, size, size);
	succeed(get(window, offset, in->base, size));
	CHECK(holds(in, size, size));
	fill_blank(window->bytes + offset, size);
}
