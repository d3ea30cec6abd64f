// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Lasting windows on regions. A PD registers each part of a region once, under as large an MR as
 * the device has, for all its connections. The first that asks posts the registration.
 */
#include <linux/slab.h>

#include "mem/device_map.h"
#include "quota/user.h"
#include "transport/rdma/rdma.h"

/* How long others wait for a connection's registration, which may be behind a dead peer's work. */
#define PATIENCE HZ

/* One region in one PD. Guarded by the engine lock. */
struct registration {
	struct rb_node node;
	struct kref ref; /* one for each grant, and for each part that is posted */
	struct xcomm_rdma_pd *pd;
	struct xcomm_memory *memory;
	struct xarray parts;
};

/* What one MR covers. Guarded by the engine lock. */
struct part {
	struct registration *registration;
	unsigned long index;
	struct xcomm_rdma_mr *mr;
	struct xcomm_rdma_conn *poster; /* from the post to its completion */
	struct list_head link; /* in that one's list */
	unsigned long posted; /* in jiffies */
	struct xcomm_rdma_op op;
	struct xcomm_rdma_reg_wrs wrs;
};

/* Of user_memory. Drivers keep up to two words for each page. */
static size_t part_cost(unsigned int nr_pages)
{
	return SZ_2K + nr_pages * 2 * sizeof(u64);
}

static void part_free(struct part *part)
{
	struct xcomm_rdma_pd *pd = part->registration->pd;

	xa_erase(&part->registration->parts, part->index);
	xcomm_user_uncharge(pd->user, part_cost(part->mr->max_pages));
	xcomm_rdma_mr_discard(pd, part->mr);
	kfree(part);
}

static struct part *part_create(struct registration *registration, unsigned long index,
				unsigned int nr_pages)
{
	struct xcomm_rdma_pd *pd = registration->pd;
	struct part *part = kzalloc(sizeof(*part), GFP_KERNEL_ACCOUNT);

	if (!part || xcomm_user_charge(pd->user, part_cost(nr_pages), true))
		goto err_free;
	part->registration = registration;
	part->index = index;
	part->mr = xcomm_rdma_mr_order(pd, nr_pages, registration->memory);
	if (!part->mr)
		goto err_uncharge;
	if (!xa_insert(&registration->parts, index, part, GFP_KERNEL_ACCOUNT))
		return part;

	xcomm_rdma_mr_discard(pd, part->mr);
err_uncharge:
	xcomm_user_uncharge(pd->user, part_cost(nr_pages));
err_free:
	kfree(part);
	return NULL;
}

static int registration_compare(const void *memory, const struct rb_node *node)
{
	const void *other = rb_entry(node, struct registration, node)->memory;

	return (memory > other) - (memory < other);
}

static bool registration_is_less(struct rb_node *a, const struct rb_node *b)
{
	return registration_compare(rb_entry(a, struct registration, node)->memory, b) < 0;
}

static struct registration *registration_get(struct xcomm_rdma_pd *pd, struct xcomm_memory *memory)
{
	struct rb_node *node = rb_find(memory, &pd->registrations, registration_compare);
	struct registration *registration = rb_entry_safe(node, struct registration, node);

	if (registration) {
		kref_get(&registration->ref);
		return registration;
	}
	registration = kzalloc(sizeof(*registration), GFP_KERNEL_ACCOUNT);
	if (!registration)
		return NULL;
	kref_init(&registration->ref);
	registration->pd = pd;
	registration->memory = memory;
	xa_init_flags(&registration->parts, XA_FLAGS_ACCOUNT);
	rb_add(&registration->node, &pd->registrations, registration_is_less);
	return registration;
}

/* Each MR holds the memory until it has been destroyed. */
static void registration_free(struct kref *ref)
{
	struct registration *registration = container_of(ref, struct registration, ref);
	unsigned long index;
	struct part *part;

	xa_for_each(&registration->parts, index, part) {
		part_free(part);
		cond_resched();
	}
	rb_erase(&registration->node, &registration->pd->registrations);
	kfree(registration);
}

/* After a failure its MR may be in any state, but no other connection has had its key. */
static void part_end_posting(struct part *part, bool has_worked)
{
	struct registration *registration = part->registration;

	list_del(&part->link);
	part->poster = NULL;
	if (!has_worked)
		part_free(part);
	xcomm_poller_activate(&registration->pd->poller);
	kref_put(&registration->ref, registration_free);
}

void xcomm_rdma_grant_registered(struct xcomm_rdma_op *op)
{
	part_end_posting(container_of(op, struct part, op), true);
}

/* Without a DMA device, a DMA address is the CPU's. */
static int part_map(struct part *part, pgoff_t first, const dma_addr_t *addresses)
{
	const struct xcomm_memory *memory = part->registration->memory;
	u64 end = memory->offset + memory->length - ((u64)first << PAGE_SHIFT);
	unsigned int i, nr = part->mr->max_pages;
	struct scatterlist *sg;
	struct sg_table table;
	int mapped;

	if (sg_alloc_table(&table, nr, GFP_KERNEL_ACCOUNT))
		return -ENOMEM;
	for_each_sgtable_sg(&table, sg, i) {
		unsigned int skip = first + i ? 0 : memory->offset;

		sg_dma_address(sg) =
			skip + (addresses ? addresses[i] :
					    (uintptr_t)page_address(memory->pages[first + i]));
		sg_dma_len(sg) = min_t(u64, PAGE_SIZE, end - (u64)i * PAGE_SIZE) - skip;
	}
	mapped = ib_map_mr_sg(part->mr->ib, table.sgl, nr, NULL, PAGE_SIZE);
	sg_free_table(&table);
	return mapped == nr ? 0 : -EIO;
}

static void part_post(struct part *part, struct xcomm_rdma_conn *conn, u32 rights)
{
	int access = (rights & XCOMM_ACCESS_REMOTE_READ ? IB_ACCESS_REMOTE_READ : 0) |
		     (rights & XCOMM_ACCESS_REMOTE_WRITE ? XCOMM_RDMA_WRITE_ACCESS : 0);

	xcomm_rdma_op_init(&part->op, XCOMM_RDMA_OP_GRANT);
	xcomm_rdma_mr_register(conn, part->mr, &part->op, &part->wrs, access);
	xcomm_rdma_sq_queue(&conn->sq, &part->op);
	part->poster = conn;
	part->posted = jiffies;
	list_add_tail(&part->link, &conn->posted_parts);
	kref_get(&part->registration->ref);
}

/* Takes the part that starts at page @first as far as it can go now. */
static struct part *part_advance(struct xcomm_rdma_conn *conn, struct xcomm_grant *grant,
				 pgoff_t first)
{
	unsigned int size = conn->device->caps.max_grant_pages;
	const struct xcomm_dma_dev *dma_dev = conn->base.dma_limits.dma_dev;
	struct registration *registration = grant->transport_data;
	struct part *part = xa_load(&registration->parts, first / size);
	const dma_addr_t *addresses = NULL;

	if (part && part->mr->valid)
		return part;
	if (dma_dev)
		addresses = xcomm_memory_addresses(grant->memory, dma_dev, first);
	if (dma_dev ? !addresses : !grant->memory->pages || xcomm_memory_needs_sync(grant->memory))
		return ERR_PTR(-EOPNOTSUPP);

	part = part  ?:
		       part_create(registration, first / size,
				   min_t(pgoff_t, grant->memory->nr_pages - first, size));
	if (!part)
		return ERR_PTR(-ENOMEM);
	if (!part->mr->is_made)
		return ERR_PTR(xcomm_rdma_pd_wait(conn));
	if (!part->mr->ib || part_map(part, first, addresses)) {
		part_free(part);
		return ERR_PTR(-ENOMEM);
	}
	part_post(part, conn, grant->rights);
	return part;
}

static void grant_end(struct xcomm_grant *grant)
{
	struct registration *registration = grant->transport_data;

	list_del(&grant->link);
	grant->end = NULL;
	kref_put(&registration->ref, registration_free);
}

static int grant_begin(struct xcomm_rdma_conn *conn, struct xcomm_grant *grant)
{
	if (!xcomm_rdma_pd_share(conn->pd, conn->base.group))
		return -EXDEV;
	grant->transport_data = registration_get(conn->pd, grant->memory);
	if (!grant->transport_data)
		return -ENOMEM;
	grant->end = grant_end;
	list_add_tail(&grant->link, &conn->grants);
	return 0;
}

int xcomm_rdma_grant(struct xcomm_conn *base, struct xcomm_grant *grant, u64 start,
		     struct xcomm_window *window)
{
	struct xcomm_rdma_conn *conn = to_rdma_conn(base);
	unsigned int size = conn->device->caps.max_grant_pages;
	pgoff_t index = start >> PAGE_SHIFT, first = round_down(index, size);
	struct part *part;
	int err;

	if (size * PAGE_SIZE < XCOMM_PAGES_MAX_BYTES && grant->memory->nr_pages > size)
		return -EOPNOTSUPP;
	err = grant->end ? 0 : grant_begin(conn, grant);
	part = err ? ERR_PTR(err) : part_advance(conn, grant, first);
	if (IS_ERR(part))
		return PTR_ERR(part);
	if (part->poster && part->poster != conn) {
		xcomm_rdma_pool_keep_ticking(conn->pool);
		return time_is_after_jiffies(part->posted + PATIENCE) ? xcomm_rdma_pd_wait(conn) :
									-ETIMEDOUT;
	}
	window->addr = index == first ? part->mr->ib->iova : (u64)(index - first) << PAGE_SHIFT;
	window->key = part->mr->ib->rkey;
	return 0;
}

/* Once its QP has been destroyed. */
void xcomm_rdma_grants_end(struct xcomm_rdma_conn *conn)
{
	struct xcomm_grant *grant, *next_grant;
	struct part *part, *next_part;

	list_for_each_entry_safe(part, next_part, &conn->posted_parts, link)
		part_end_posting(part, false);
	list_for_each_entry_safe(grant, next_grant, &conn->grants, link)
		grant_end(grant);
}
