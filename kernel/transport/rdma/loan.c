// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/slab.h>

#include "transport/rdma/rdma.h"

/* Short enough for a bounce buffer, and long enough that a huge page needs no MR. */
#define MAX_SEGMENT SZ_128K

static bool loan_follows_in_folio(struct page *page, struct page *previous)
{
	return page == previous + 1 && page_folio(page) == page_folio(previous);
}

static unsigned int loan_fill_sg(struct scatterlist *table, const struct xcomm_pages *pages,
				 unsigned int max_segment)
{
	unsigned int offset = pages->offset, left = pages->length;
	unsigned int i, nr = 0;

	sg_init_table(table, pages->nr);
	for (i = 0; i < pages->nr; i++) {
		unsigned int length = min_t(unsigned int, left, PAGE_SIZE - offset);

		if (i && loan_follows_in_folio(pages->page[i], pages->page[i - 1]) &&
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

static unsigned int loan_fill_mapped_sg(struct scatterlist *table, const struct xcomm_pages *pages)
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

struct xcomm_rdma_loan *xcomm_rdma_loan_create(struct xcomm_rdma_conn *conn, struct xcomm_io *io,
					       enum dma_data_direction dir)
{
	struct ib_device *ib = conn->device->ib;
	unsigned int max_segment = min_t(unsigned int, ib_dma_max_seg_size(ib), MAX_SEGMENT);
	struct xcomm_rdma_loan *loan;

	loan = kmalloc(struct_size(loan, sg, io->pages.nr), GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!loan)
		return ERR_PTR(-ENOMEM);

	if (io->pages.dma) {
		loan->nr_sg = 0;
		loan->nr_mapped = loan_fill_mapped_sg(loan->sg, &io->pages);
	} else {
		loan->nr_sg = loan_fill_sg(loan->sg, &io->pages, max_segment);
		loan->nr_mapped = ib_dma_map_sg(ib, loan->sg, loan->nr_sg, dir);
	}
	if (!loan->nr_mapped) {
		kfree(loan);
		return ERR_PTR(-ENOMEM);
	}

	loan->io = io;
	loan->mr = NULL;
	loan->exposed = false;
	loan->dir = dir;
	list_add_tail(&loan->link, &conn->loans);
	io->transport_data = loan;
	return loan;
}

/* Once the device has finished with the pages. */
void xcomm_rdma_loan_free(struct xcomm_rdma_conn *conn, struct xcomm_rdma_loan *loan)
{
	if (loan->mr) {
		xcomm_rdma_mr_put(conn->pd, loan->mr);
		xcomm_rdma_hub_keep_ticking(conn->hub);
	}
	if (loan->nr_sg)
		ib_dma_unmap_sg(conn->device->ib, loan->sg, loan->nr_sg, loan->dir);
	list_del(&loan->link);
	kfree(loan);
}

void xcomm_rdma_loan_done(struct xcomm_rdma_conn *conn, struct xcomm_rdma_loan *loan)
{
	struct xcomm_io *io = loan->io;

	xcomm_rdma_loan_free(conn, loan);
	conn->base.up->io_done(&conn->base, io);
}

/* For a loan whose work requests may or may not have run, and never will. */
void xcomm_rdma_loan_discard(struct xcomm_rdma_conn *conn, struct xcomm_rdma_loan *loan)
{
	if (loan->mr)
		xcomm_rdma_mr_destroy(loan->mr);
	loan->mr = NULL;
	xcomm_rdma_loan_free(conn, loan);
}

/* Describe the pages under the PD's local key, and return the number of entries. */
unsigned int xcomm_rdma_loan_describe(struct xcomm_rdma_conn *conn, struct xcomm_rdma_loan *loan,
				      struct ib_sge *sge)
{
	struct scatterlist *sg;
	unsigned int i;

	for_each_sg(loan->sg, sg, loan->nr_mapped, i) {
		sge[i].addr = sg_dma_address(sg);
		sge[i].length = sg_dma_len(sg);
		sge[i].lkey = conn->pd->ib->local_dma_lkey;
	}
	return loan->nr_mapped;
}

/* Add a LOCAL_INV to the loan's op. */
void xcomm_rdma_loan_invalidate(struct xcomm_rdma_loan *loan)
{
	loan->invalidate_wr = (struct ib_send_wr){
		.opcode = IB_WR_LOCAL_INV,
		.ex.invalidate_rkey = loan->mr->ib->rkey,
	};
	xcomm_rdma_op_add(&loan->op, &loan->invalidate_wr);
	loan->mr->valid = false;
}

/* Give the loan an MR, and add what registers it to the loan's op. */
int xcomm_rdma_loan_register(struct xcomm_rdma_conn *conn, struct xcomm_rdma_loan *loan, int access)
{
	struct ib_mr *mr;

	loan->mr = xcomm_rdma_mr_get(conn->pd,
				     access & (IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE));
	if (!loan->mr)
		return -ENOMEM;

	mr = loan->mr->ib;
	if (ib_map_mr_sg(mr, loan->sg, loan->nr_mapped, NULL, PAGE_SIZE) != loan->nr_mapped)
		return -EIO;

	/* It was a DMA address, which in software devices is a kernel pointer. */
	mr->iova = offset_in_page(mr->iova);

	/*
	 * When rxe retransmits, it repeats any REG_MR behind the lost packet, and
	 * fails on it. Its LOCAL_INV waits for all earlier work, which leaves none.
	 */
	if (loan->mr->valid || conn->device->is_rxe)
		xcomm_rdma_loan_invalidate(loan);

	ib_update_fast_reg_key(mr, ib_inc_rkey(mr->rkey));
	loan->register_wr = (struct ib_reg_wr){
		.wr.opcode = IB_WR_REG_MR,
		.mr = mr,
		.key = mr->rkey,
		.access = access,
	};
	xcomm_rdma_op_add(&loan->op, &loan->register_wr.wr);
	loan->mr->valid = true;
	return 0;
}

/* The peer's send has invalidated @key, which could be any in the PD. */
int xcomm_rdma_window_invalidated(struct xcomm_rdma_conn *conn, u32 key)
{
	struct xcomm_rdma_loan *loan;

	list_for_each_entry(loan, &conn->loans, link) {
		if (!loan->exposed || loan->mr->ib->rkey != key ||
		    xcomm_rdma_loan_is_in_backlog(loan))
			continue;

		/*
		 * On siw this proves nothing: it succeeds ahead of the REG_MR too, and
		 * does not stop a READ response. A LOCAL_INV is ordered after both.
		 */
		if (!conn->device->is_siw) {
			loan->exposed = false;
			loan->mr->valid = false;
		}
		return 0;
	}
	return -EPROTO;
}
