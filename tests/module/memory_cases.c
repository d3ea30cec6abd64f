// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/dma-buf.h>
#include <linux/mm.h>
#include <linux/mman.h>
#include <linux/slab.h>
#include <net/net_namespace.h>

#include "cases.h"

#define REMOTE_ACCESS (XCOMM_ACCESS_REMOTE_READ | XCOMM_ACCESS_REMOTE_WRITE)

void case_scatterlist(struct side *side)
{
	struct page *page = vmalloc_to_page(side->out.bytes);
	struct scatterlist sgl[3];
	struct bio_vec bvecs[4];
	struct iov_iter iter;
	char got[6] = "";

	memcpy(page_address(page), "lo-hel", 6);
	sg_init_table(sgl, ARRAY_SIZE(sgl));
	sg_set_page(&sgl[0], page, 3, 3);
	sg_set_page(&sgl[2], page, 2, 0);
	if (CHECK_EQ(side, 0, xcomm_sg_iter(&iter, ITER_SOURCE, sgl, 3, bvecs))) {
		CHECK_EQ(side, 5, copy_from_iter(got, sizeof(got), &iter));
		CHECK_EQ(side, 0, strcmp(got, "hello"));
	}

	CHECK_EQ(side, -EINVAL, xcomm_sg_iter(&iter, ITER_SOURCE, sgl, 4, bvecs));
	sgl[1].length = 1;
	CHECK_EQ(side, -EINVAL, xcomm_sg_iter(&iter, ITER_SOURCE, sgl, 3, bvecs));
}

static void put_and_get(struct side *side, const struct xcomm_remote *remote, enum shape shape,
			size_t length)
{
	struct xcomm_req *req = from_out(side, shape, length);

	CHECK_EQ(side, 0, PERFORM(side, req, xcomm_put, side->ep, remote, 0, 0));
	CHECK_EQ(side, 0, PERFORM(side, bare(side, 0), xcomm_flush, side->ep));
	CHECK_EQ(side, 0, PERFORM(side, to_in(side, shape, length), xcomm_get, side->ep, remote));
	CHECK(side, buffer_holds(&side->in, side->out.bytes, length));
}

/* The word is zero at first, and the last in the region. */
static void add_fence_and_swap(struct side *side, u64 key)
{
	struct xcomm_atomic_args add = { key, MIRROR_SIZE - 8, 8, 7, .op = XCOMM_ATOMIC_ADD };
	struct xcomm_atomic_args swap = { key, MIRROR_SIZE - 8, 8, 1, .op = XCOMM_ATOMIC_SWAP };
	struct xcomm_req *first = bare(side, XCOMM_MORE), *fence = bare(side, XCOMM_MORE);
	int first_err = xcomm_atomic(side->worker, side->ep, &add, first);
	int fence_err = xcomm_fence(side->worker, side->ep, fence);
	struct xcomm_req *second = bare(side, 0);

	CHECK_EQ(side, 0, PERFORM(side, second, xcomm_atomic, side->ep, &swap));
	CHECK_EQ(side, 0, finish(first, first_err));
	CHECK_EQ(side, 0, finish(fence, fence_err));
	CHECK_EQ(side, 0, first->completion.imm);
	CHECK_EQ(side, 7, second->completion.imm);
}

void case_put_and_get(struct side *side)
{
	static const struct xcomm_range ranges[] = { { 9000, 1000 }, { 17, SMALL - 1000 } };
	struct xcomm_remote remote = { .offset = 3 };

	give_order(side, LEND);
	remote.key = await_answer(side);
	for (enum shape shape = 0; shape < NR_SHAPES; shape++) {
		put_and_get(side, &remote, shape, SMALL);
		put_and_get(side, &remote, shape, LARGE);
	}
	put_and_get(side, &(struct xcomm_remote){ remote.key, 0, ranges, ARRAY_SIZE(ranges) },
		    SHAPE_SCATTERLIST, SMALL);
	add_fence_and_swap(side, remote.key);

	remote.offset = MIRROR_SIZE;
	CHECK_EQ(side, -ERANGE,
		 PERFORM(side, to_in(side, SHAPE_KVEC, 1), xcomm_get, side->ep, &remote));
}

static int have_inverted(struct side *side, u64 key, size_t length)
{
	give_order(side, INVERT, .key = key, .length = length);
	return await_answer(side);
}

/* Leaves @in registered, and @out with the bytes that it should have. */
static xcomm_handle lend_and_check(struct side *side, enum shape shape, u64 *key)
{
	struct iov_iter iter = buffer_iter(&side->in, shape, ITER_DEST, LARGE);
	xcomm_handle region = 0;

	buffer_fill(&side->out, LARGE);
	memcpy(side->in.bytes, side->out.bytes, LARGE);
	invert(side->out.bytes, LARGE);
	CHECK_EQ(side, 0, xcomm_region_create(side->ctx, &iter, REMOTE_ACCESS, &region, key));
	CHECK_EQ(side, 0, have_inverted(side, *key, LARGE));
	CHECK(side, buffer_holds(&side->in, side->out.bytes, LARGE));
	return region;
}

void case_kernel_region(struct side *side)
{
	xcomm_handle region;
	u64 key = 0;

	for (enum shape shape = 0; shape < NR_SHAPES; shape++)
		CHECK_EQ(side, 0,
			 xcomm_region_destroy(side->ctx, lend_and_check(side, shape, &key)));

	region = lend_and_check(side, SHAPE_BVEC, &key);
	CHECK_EQ(side, 0, PERFORM(side, bare(side, 0), xcomm_region_close, region));
	CHECK_EQ(side, -EKEYREVOKED, have_inverted(side, key, LARGE));
	CHECK(side, buffer_holds(&side->in, side->out.bytes, LARGE));
	CHECK_EQ(side, -EBADF, xcomm_region_destroy(side->ctx, region));
}

static int register_buffer(struct buffer *buffer)
{
	struct xcomm_context *ctx = xcomm_context_create(&init_net, &(struct xcomm_context_attr){});
	int err = 0;

	if (IS_ERR(ctx))
		return PTR_ERR(ctx);
	for (enum shape shape = 0; !err && shape < NR_SHAPES; shape++) {
		struct iov_iter iter = buffer_iter(buffer, shape, ITER_DEST, LARGE);
		xcomm_handle region;
		u64 key;

		err = xcomm_region_create(ctx, &iter, REMOTE_ACCESS, &region, &key);
		if (!err)
			err = xcomm_region_destroy(ctx, region);
	}
	xcomm_context_destroy(ctx);
	return err;
}

int register_each_shape(void)
{
	struct buffer *buffer = kzalloc(sizeof(*buffer), GFP_KERNEL | __GFP_NOFAIL);
	int err = buffer_init(buffer) ?: register_buffer(buffer);

	buffer_free(buffer);
	kfree(buffer);
	return err;
}

static void check_domains(struct side *side, struct dma_buf *dmabuf)
{
	struct xcomm_memory_domain domain = {};

	CHECK_EQ(side, 0, xcomm_memory_domain(side->ctx, 0, dmabuf, &domain));
	CHECK_EQ(side, side->trial->run.transport, domain.transport);
	CHECK(side, domain.memory_types & BIT(XCOMM_MEMORY_DMABUF));
	CHECK_EQ(side, -ENOENT, xcomm_memory_domain(side->ctx, 1000, NULL, &domain));
}

static struct xcomm_req *slice_of(struct side *side, xcomm_handle region, u64 offset)
{
	struct xcomm_req *req = bare(side, XCOMM_SLICE);

	req->slice = (struct xcomm_slice){ region, offset };
	req->slice_length = LARGE;
	return req;
}

/* Copies from one request's buffer to the other's, by way of the mirror. */
static void echo(struct side *side, struct xcomm_req *send, struct xcomm_req *recv)
{
	give_order(side, ECHO_TAGGED);
	CHECK_EQ(side, 0, PERFORM(side, send, xcomm_tag_send, side->ep, TAG_DATA, 0));
	CHECK_EQ(side, 0, PERFORM(side, recv, xcomm_tag_recv, side->ep, TAG_DATA, XCOMM_EXACT_TAG));
}

void case_dmabuf(struct side *side)
{
	struct dma_buf *dmabuf = dma_buf_get(side->trial->run.dmabuf);
	const struct xcomm_range range = { 40, LARGE };
	xcomm_handle region = 0;
	u64 key = 0;
	int err;

	if (IS_ERR(dmabuf)) {
		CHECK_EQ(side, 0, PTR_ERR(dmabuf));
		return;
	}
	check_domains(side, dmabuf);
	err = xcomm_region_create_dmabuf(side->ctx, dmabuf, &range, XCOMM_ACCESS_ALL, &region,
					 &key);
	dma_buf_put(dmabuf);
	CHECK_EQ(side, 0, err);

	echo(side, from_out(side, SHAPE_BVEC, LARGE), slice_of(side, region, 0));
	CHECK_EQ(side, 0, have_inverted(side, key, LARGE));
	echo(side, slice_of(side, region, 0), to_in(side, SHAPE_BVEC, LARGE));
	invert(side->out.bytes, LARGE);
	CHECK(side, buffer_holds(&side->in, side->out.bytes, LARGE));
	CHECK_EQ(side, 0, xcomm_region_destroy(side->ctx, region));
}

/* Sends from the memory itself, and receives into it as a slice of its region. */
static void echo_user_memory(struct side *side, void __user *memory, xcomm_handle region)
{
	struct xcomm_req *send = bare(side, 0);

	buffer_fill(&side->out, LARGE);
	CHECK_EQ(side, 0, copy_to_user(memory, side->out.bytes, LARGE));
	iov_iter_ubuf(&send->iter, ITER_SOURCE, memory, LARGE);
	echo(side, send, slice_of(side, region, LARGE));
	CHECK_EQ(side, 0, copy_from_user(side->in.bytes, memory + LARGE, LARGE));
	CHECK(side, buffer_holds(&side->in, side->out.bytes, LARGE));
}

void case_user_memory(struct side *side)
{
	unsigned long addr =
		vm_mmap(NULL, 0, 2 * LARGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, 0);
	void __user *memory = (void __user *)addr;
	xcomm_handle region = 0;
	struct iov_iter iter;
	u64 key = 0;

	if (!CHECK(side, !IS_ERR_VALUE(addr)))
		return;

	iov_iter_ubuf(&iter, ITER_DEST, memory, 2 * LARGE);
	CHECK_EQ(side, 0, xcomm_region_create(side->ctx, &iter, XCOMM_ACCESS_ALL, &region, &key));
	echo_user_memory(side, memory, region);
	CHECK_EQ(side, 0,
		 xcomm_region_create_on_demand(side->ctx, memory, 2 * LARGE, XCOMM_ACCESS_ALL,
					       &region, &key));
	echo_user_memory(side, memory, region);

	xcomm_context_close_regions(side->ctx);
	CHECK_EQ(side, -EKEYREVOKED, have_inverted(side, key, 1));
	vm_munmap(addr, 2 * LARGE);
}
