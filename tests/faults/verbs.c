// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Fails posts and DMA mappings. In the guests' devices, a DMA address is a pointer. */
#include <linux/module.h>
#include <linux/random.h>
#include <rdma/ib_cm.h>

#include "faults.h"
#include "transport/ud/wire.h"
#include "verbs.h"

#define STRIKES() xcomm_fault_strikes(__builtin_return_address(0))

/* A mapping costs those devices nothing, so no checker would miss one that is left. */
static atomic_t dma_mappings;
module_param_named(dma_mappings, dma_mappings.counter, int, 0400);

/* So many polls fail, as they do on a queue that has overrun. */
static atomic_t failing_polls;
module_param_named(failing_polls, failing_polls.counter, int, 0600);

int xcomm_fault_poll_cq(struct ib_cq *cq, int nr, struct ib_wc *wc)
{
	return atomic_dec_if_positive(&failing_polls) >= 0 ? -EIO : (ib_poll_cq)(cq, nr, wc);
}

/* hfi1 checks a local key against the address that ib_map_mr_sg() gave, which is a pointer. */
static void check_local_key(const struct ib_send_wr *wr)
{
	WARN_ON_ONCE(wr->opcode == IB_WR_REG_MR && reg_wr(wr)->mr->iova < PAGE_SIZE &&
		     !(reg_wr(wr)->access & (IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE)));
}

/* One datagram in so many is lost, one is repeated, and one changes places with the next. */
static unsigned int disorder_one_in;
module_param(disorder_one_in, uint, 0600);

/* rxe rounds its send queue up, which leaves room for the copies. */
static void disorder(struct ib_qp *qp, struct ib_send_wr *wr)
{
	unsigned int one_in = READ_ONCE(disorder_one_in);
	struct xcomm_ud_header *header = (void *)(uintptr_t)wr->sg_list->addr;
	struct ib_ud_wr copy = *ud_wr(wr);

	if (!one_in)
		return;
	if (!get_random_u32_below(one_in))
		header->token = ~header->token;
	if (!get_random_u32_below(one_in) && wr->next &&
	    !((wr->send_flags | wr->next->send_flags) & (IB_SEND_SIGNALED | IB_SEND_INLINE)))
		swap(wr->sg_list, wr->next->sg_list);
	if (!get_random_u32_below(one_in)) {
		copy.wr.next = NULL;
		copy.wr.send_flags &= ~IB_SEND_SIGNALED;
		(ib_post_send)(qp, &copy.wr, NULL);
	}
}

/* As a driver does, it posts the requests ahead of the one that fails. */
int xcomm_fault_post_send(struct ib_qp *qp, const struct ib_send_wr *first,
			  const struct ib_send_wr **bad)
{
	struct ib_send_wr *wr = (struct ib_send_wr *)first, *last = NULL;

	for (; wr && !STRIKES(); last = wr, wr = wr->next) {
		check_local_key(wr);
		if (qp->qp_type == IB_QPT_UD)
			disorder(qp, wr);
		if (wr->opcode == IB_WR_SEND || wr->opcode == IB_WR_SEND_WITH_INV)
			xcomm_fault_tap((u8 *)(uintptr_t)wr->sg_list->addr, wr->sg_list->length);
	}
	if (!wr)
		return (ib_post_send)(qp, first, bad);

	if (last) {
		last->next = NULL;
		(ib_post_send)(qp, first, NULL);
		last->next = wr;
	}
	if (bad)
		*bad = wr;
	return -ENOMEM;
}

int xcomm_fault_post_recv(struct ib_qp *qp, const struct ib_recv_wr *first,
			  const struct ib_recv_wr **bad)
{
	if (!STRIKES())
		return (ib_post_recv)(qp, first, bad);
	if (bad)
		*bad = first;
	return -ENOMEM;
}

int xcomm_fault_mapping_error(struct ib_device *device, u64 addr)
{
	int err = STRIKES() ? -ENOMEM : (ib_dma_mapping_error)(device, addr);

	if (!err)
		atomic_inc(&dma_mappings);
	return err;
}

void xcomm_fault_unmap_single(struct ib_device *device, u64 addr, size_t size,
			      enum dma_data_direction dir)
{
	WARN_ON_ONCE(atomic_dec_return(&dma_mappings) < 0);
	(ib_dma_unmap_single)(device, addr, size, dir);
}

int xcomm_fault_map_sg(struct ib_device *device, struct scatterlist *sg, int nr,
		       enum dma_data_direction dir)
{
	int mapped = STRIKES() ? 0 : (ib_dma_map_sg)(device, sg, nr, dir);

	if (mapped)
		atomic_add(nr, &dma_mappings);
	return mapped;
}

void xcomm_fault_unmap_sg(struct ib_device *device, struct scatterlist *sg, int nr,
			  enum dma_data_direction dir)
{
	WARN_ON_ONCE(atomic_sub_return(nr, &dma_mappings) < 0);
	(ib_dma_unmap_sg)(device, sg, nr, dir);
}

DECLARE_WRAPPER(ib_destroy_cm_id);

/* The connection manager holds no reference to an id while it reports that a send has failed. */
void __wrap_ib_destroy_cm_id(struct ib_cm_id *id)
{
	const struct ib_cm_event event = { .event = IB_CM_SIDR_REQ_ERROR };
	ib_cm_handler handler = id->cm_handler;

	__real_ib_destroy_cm_id(id);
	handler(ZERO_SIZE_PTR, &event);
}
