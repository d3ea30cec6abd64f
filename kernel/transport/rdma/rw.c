// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* RDMA READ and WRITE, and the windows that let the peer do them here. */
#include "transport/rdma/rdma.h"

/* Make the pages one segment, under an MR of their own. */
static int rw_use_mr(struct xcomm_rdma_conn *conn, struct xcomm_rdma_dma_map *map, int access)
{
	int err = xcomm_rdma_dma_map_register(conn, map, access);

	if (err)
		return err;

	map->sge[0].addr = map->mr->ib->iova;
	map->sge[0].length = map->io->pages.length;
	map->sge[0].lkey = map->mr->ib->lkey;
	map->rdma_wr.wr.num_sge = 1;
	return 0;
}

static int rw_use_local_key_or_mr(struct xcomm_rdma_conn *conn, struct xcomm_rdma_dma_map *map,
				  unsigned int max_sge, int access)
{
	if (map->nr_mapped > max_sge)
		return rw_use_mr(conn, map, access);

	map->rdma_wr.wr.num_sge = xcomm_rdma_dma_map_fill_sge(conn, map, map->sge);
	return 0;
}

static int rw_prepare_write(struct xcomm_rdma_conn *conn, struct xcomm_rdma_dma_map *map)
{
	map->rdma_wr.wr.opcode = IB_WR_RDMA_WRITE;
	return rw_use_local_key_or_mr(conn, map, conn->device->caps.max_sge, 0);
}

/* An iWARP peer answers by writing to the sink's key, which the READ then invalidates. */
static int rw_prepare_iwarp_read(struct xcomm_rdma_conn *conn, struct xcomm_rdma_dma_map *map)
{
	int err = rw_use_mr(conn, map, XCOMM_RDMA_WRITE_ACCESS);

	if (err)
		return err;

	map->rdma_wr.wr.opcode = IB_WR_RDMA_READ_WITH_INV;
	map->rdma_wr.wr.ex.invalidate_rkey = map->mr->ib->lkey;
	map->mr->valid = false;
	return 0;
}

static int rw_prepare_read(struct xcomm_rdma_conn *conn, struct xcomm_rdma_dma_map *map)
{
	if (conn->is_iwarp)
		return rw_prepare_iwarp_read(conn, map);

	map->rdma_wr.wr.opcode = IB_WR_RDMA_READ;
	return rw_use_local_key_or_mr(conn, map, conn->device->caps.max_read_sge,
				      IB_ACCESS_LOCAL_WRITE);
}

static int rw_transfer(struct xcomm_rdma_conn *conn, struct xcomm_io *io,
		       enum dma_data_direction dir)
{
	struct xcomm_rdma_dma_map *map;
	int err;

	map = xcomm_rdma_dma_map_create(conn, io, dir);
	if (IS_ERR(map))
		return PTR_ERR(map);

	map->rdma_wr = (struct ib_rdma_wr){
		.wr.sg_list = map->sge,
		.remote_addr = io->window.addr,
		.rkey = io->window.key,
	};
	xcomm_rdma_op_init(&map->op, XCOMM_RDMA_OP_PAGES);
	err = dir == DMA_TO_DEVICE ? rw_prepare_write(conn, map) : rw_prepare_read(conn, map);
	if (err) {
		xcomm_rdma_dma_map_free(conn, map);
		return err;
	}
	xcomm_rdma_op_add(&map->op, &map->rdma_wr.wr);

	xcomm_rdma_send_seal(conn);
	xcomm_rdma_sq_queue(&conn->sq, &map->op);
	return 0;
}

int xcomm_rdma_write(struct xcomm_conn *base, struct xcomm_io *io)
{
	return rw_transfer(to_rdma_conn(base), io, DMA_TO_DEVICE);
}

int xcomm_rdma_read(struct xcomm_conn *base, struct xcomm_io *io)
{
	return rw_transfer(to_rdma_conn(base), io, DMA_FROM_DEVICE);
}

/* Windows: mapped pages that the peer may read or write. */

int xcomm_rdma_expose(struct xcomm_conn *base, struct xcomm_io *io)
{
	struct xcomm_rdma_conn *conn = to_rdma_conn(base);
	bool writable = io->pages.writable;
	struct xcomm_rdma_dma_map *map;
	int err;

	map = xcomm_rdma_dma_map_create(conn, io, writable ? DMA_FROM_DEVICE : DMA_TO_DEVICE);
	if (IS_ERR(map))
		return PTR_ERR(map);
	xcomm_rdma_op_init(&map->op, XCOMM_RDMA_OP_REG_MR);
	err = xcomm_rdma_dma_map_register(
		conn, map, writable ? XCOMM_RDMA_WRITE_ACCESS : IB_ACCESS_REMOTE_READ);
	if (err) {
		xcomm_rdma_dma_map_free(conn, map);
		return err;
	}

	/* This overtakes the open packet, so that one packet can name several windows. */
	xcomm_rdma_sq_queue(&conn->sq, &map->op);
	map->exposed = true;
	io->window.addr = map->mr->ib->iova;
	io->window.key = map->mr->ib->rkey;
	return 0;
}

bool xcomm_rdma_revoke(struct xcomm_conn *base, struct xcomm_io *io)
{
	struct xcomm_rdma_conn *conn = to_rdma_conn(base);
	struct xcomm_rdma_dma_map *map = io->transport_data;

	/* The peer's SEND_WITH_INV has already invalidated the rkey. */
	if (!map->exposed) {
		xcomm_rdma_dma_map_free(conn, map);
		return true;
	}

	if (xcomm_rdma_dma_map_is_in_backlog(map)) {
		list_del(&map->op.link);
		xcomm_rdma_mr_discard(conn->pd, map->mr);
		map->mr = NULL;
		xcomm_rdma_dma_map_free(conn, map);
		return true;
	}

	map->exposed = false;
	xcomm_rdma_op_init(&map->op, XCOMM_RDMA_OP_PAGES);
	xcomm_rdma_dma_map_invalidate(map);
	xcomm_rdma_sq_queue(&conn->sq, &map->op);
	return false;
}
