// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Pages that the protocol has passed down: their DMA mapping and their registration. */
#include <linux/slab.h>

#include "transport/rdma/rdma.h"

/* Short enough for a bounce buffer, and long enough that a huge page needs no MR. */
#define MAX_SEGMENT SZ_128K

static bool dma_map_follows_in_folio(struct page *page, struct page *previous)
{
	return page == previous + 1 && page_folio(page) == page_folio(previous);
}

static unsigned int dma_map_fill_sg(struct scatterlist *table, const struct xcomm_pages *pages,
				    unsigned int max_segment)
{
	unsigned int offset = pages->offset, left = pages->length;
	unsigned int i, nr = 0;

	sg_init_table(table, pages->nr);
	for (i = 0; i < pages->nr; i++) {
		unsigned int length = min_t(unsigned int, left, PAGE_SIZE - offset);

		if (i && dma_map_follows_in_folio(pages->page[i], pages->page[i - 1]) &&
		    table[nr - 1].length + length <= max_segment)
			table[nr - 1].length += length;
		else
			sg_set_page(&table[nr++], pages->page[i], length, offset);
		left -= length;
		offset = 0;
	}
	sg_mark_end(&table[nr - 1]);
	return nr;
}

static unsigned int dma_map_fill_mapped_sg(struct scatterlist *table,
					   const struct xcomm_pages *pages)
{
	unsigned int offset = pages->offset, left = pages->length;
	unsigned int i, nr = 0;

	sg_init_table(table, pages->nr);
	for (i = 0; i < pages->nr; i++) {
		unsigned int length = min_t(unsigned int, left, PAGE_SIZE - offset);

		if (!i || pages->dma[i] != pages->dma[i - 1] + PAGE_SIZE)
			sg_dma_address(&table[nr++]) = pages->dma[i] + offset;
		sg_dma_len(&table[nr - 1]) += length;
		left -= length;
		offset = 0;
	}
	sg_mark_end(&table[nr - 1]);
	return nr;
}

struct xcomm_rdma_dma_map *xcomm_rdma_dma_map_create(struct xcomm_rdma_conn *conn,
						     struct xcomm_io *io,
						     enum dma_data_direction dir)
{
	struct ib_device *ib = conn->device->ib;
	unsigned int max_segment = min_t(unsigned int, ib_dma_max_seg_size(ib), MAX_SEGMENT);
	struct xcomm_rdma_dma_map *map;

	map = kmalloc(struct_size(map, sg, io->pages.nr), GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!map)
		return ERR_PTR(-ENOMEM);

	if (io->pages.dma) {
		map->nr_sg = 0;
		map->nr_mapped = dma_map_fill_mapped_sg(map->sg, &io->pages);
	} else {
		map->nr_sg = dma_map_fill_sg(map->sg, &io->pages, max_segment);
		map->nr_mapped = ib_dma_map_sg(ib, map->sg, map->nr_sg, dir);
	}
	if (!map->nr_mapped) {
		kfree(map);
		return ERR_PTR(-ENOMEM);
	}

	map->io = io;
	map->mr = NULL;
	map->exposed = false;
	map->dir = dir;
	list_add_tail(&map->link, &conn->maps);
	io->transport_data = map;
	return map;
}

/* Once the device has finished with the pages. */
void xcomm_rdma_dma_map_free(struct xcomm_rdma_conn *conn, struct xcomm_rdma_dma_map *map)
{
	if (map->mr)
		xcomm_rdma_mr_put(conn->pd, map->mr);
	if (map->nr_sg)
		ib_dma_unmap_sg(conn->device->ib, map->sg, map->nr_sg, map->dir);
	list_del(&map->link);
	kfree(map);
}

void xcomm_rdma_dma_map_done(struct xcomm_rdma_conn *conn, struct xcomm_rdma_dma_map *map)
{
	struct xcomm_io *io = map->io;

	xcomm_rdma_dma_map_free(conn, map);
	conn->base.up->io_done(&conn->base, io);
}

/* Describe the pages under the PD's local key, and return the number of entries. */
unsigned int xcomm_rdma_dma_map_fill_sge(struct xcomm_rdma_conn *conn,
					 struct xcomm_rdma_dma_map *map, struct ib_sge *sge)
{
	struct scatterlist *sg;
	unsigned int i;

	for_each_sg(map->sg, sg, map->nr_mapped, i) {
		sge[i].addr = sg_dma_address(sg);
		sge[i].length = sg_dma_len(sg);
		sge[i].lkey = conn->pd->ib->local_dma_lkey;
	}
	return map->nr_mapped;
}

static void mr_invalidate(struct xcomm_rdma_mr *mr, struct xcomm_rdma_op *op,
			  struct xcomm_rdma_reg_wrs *wrs)
{
	wrs->invalidate = (struct ib_send_wr){
		.opcode = IB_WR_LOCAL_INV,
		.ex.invalidate_rkey = mr->ib->rkey,
	};
	xcomm_rdma_op_add(op, &wrs->invalidate);
	mr->valid = false;
}

/* Add a LOCAL_INV to the DMA map's op. */
void xcomm_rdma_dma_map_invalidate(struct xcomm_rdma_dma_map *map)
{
	mr_invalidate(map->mr, &map->op, &map->wrs);
}

static bool mr_is_for_peer(int access)
{
	return access & (IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE);
}

void xcomm_rdma_mr_register(struct xcomm_rdma_conn *conn, struct xcomm_rdma_mr *mr,
			    struct xcomm_rdma_op *op, struct xcomm_rdma_reg_wrs *wrs, int access)
{
	/*
	 * The peer sees it, and without DMA it is a kernel pointer. For a local key it must stay,
	 * since hfi1 goes on checking those against the first value.
	 */
	if (mr_is_for_peer(access))
		mr->ib->iova = offset_in_page(mr->ib->iova);

	/*
	 * When rxe retransmits, it repeats any REG_MR behind the lost packet, and
	 * fails on it. Its LOCAL_INV waits for all earlier work, which leaves none.
	 */
	if (mr->valid || conn->device->is_rxe)
		mr_invalidate(mr, op, wrs);

	ib_update_fast_reg_key(mr->ib, ib_inc_rkey(mr->ib->rkey));
	wrs->reg = (struct ib_reg_wr){
		.wr.opcode = IB_WR_REG_MR,
		.mr = mr->ib,
		.key = mr->ib->rkey,
		.access = access,
	};
	xcomm_rdma_op_add(op, &wrs->reg.wr);
	mr->valid = true;
}

/* Give the DMA map an MR, and add what registers it to the DMA map's op. */
int xcomm_rdma_dma_map_register(struct xcomm_rdma_conn *conn, struct xcomm_rdma_dma_map *map,
				int access)
{
	struct xcomm_rdma_mr *mr = xcomm_rdma_mr_get(conn, mr_is_for_peer(access));

	if (IS_ERR(mr))
		return PTR_ERR(mr);
	map->mr = mr;
	if (ib_map_mr_sg(mr->ib, map->sg, map->nr_mapped, NULL, PAGE_SIZE) != map->nr_mapped)
		return -EIO;
	xcomm_rdma_mr_register(conn, mr, &map->op, &map->wrs, access);
	return 0;
}

/* The peer's send has invalidated @key, which could be any in the PD. */
int xcomm_rdma_window_invalidated(struct xcomm_rdma_conn *conn, u32 key)
{
	struct xcomm_rdma_dma_map *map;

	list_for_each_entry(map, &conn->maps, link) {
		if (!map->exposed || map->mr->ib->rkey != key ||
		    xcomm_rdma_dma_map_is_in_backlog(map))
			continue;

		/*
		 * On siw this proves nothing: it succeeds ahead of the REG_MR too, and
		 * does not stop a READ response. A LOCAL_INV is ordered after both.
		 */
		if (!conn->device->is_siw) {
			map->exposed = false;
			map->mr->valid = false;
		}
		return 0;
	}
	return -EPROTO;
}
