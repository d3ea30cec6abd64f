// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What one loop's connections on one device share. It lasts as long as it has any. */
#include <linux/sched/mm.h>
#include <linux/slab.h>

#include "quota/cgroup.h"
#include "quota/user.h"
#include "transport/rdma/rdma.h"

#define MAX_CACHED_PACKETS XCOMM_RDMA_MAX_CREDITS
#define MAX_RECV_MEMORY SZ_16M
#define TICK_MS 1000

/* kmalloc() would round a packet up to twice its size. */
static struct kmem_cache *buffer_cache;

int xcomm_rdma_buffers_init(void)
{
	buffer_cache = kmem_cache_create_usercopy("xcomm_rdma_buffer", XCOMM_RDMA_PACKET_SIZE,
						  dma_get_cache_alignment(), SLAB_HWCACHE_ALIGN, 0,
						  XCOMM_RDMA_PACKET_SIZE, NULL);
	return buffer_cache ? 0 : -ENOMEM;
}

void xcomm_rdma_buffers_exit(void)
{
	kmem_cache_destroy(buffer_cache);
}

int xcomm_rdma_buffer_alloc(struct xcomm_rdma_device *device, struct xcomm_rdma_buffer *buffer,
			    enum dma_data_direction dir)
{
	/* Zeroed, since an iWARP peer can complete a receive that it has not filled. */
	buffer->data = kmem_cache_zalloc(buffer_cache, GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!buffer->data)
		return -ENOMEM;

	buffer->dma = ib_dma_map_single(device->ib, buffer->data, XCOMM_RDMA_PACKET_SIZE, dir);
	if (ib_dma_mapping_error(device->ib, buffer->dma)) {
		kmem_cache_free(buffer_cache, buffer->data);
		return -ENOMEM;
	}
	return 0;
}

void xcomm_rdma_buffer_free(struct xcomm_rdma_device *device, struct xcomm_rdma_buffer *buffer,
			    enum dma_data_direction dir)
{
	ib_dma_unmap_single(device->ib, buffer->dma, XCOMM_RDMA_PACKET_SIZE, dir);
	kmem_cache_free(buffer_cache, buffer->data);
}

static struct xcomm_rdma_packet *packet_create(struct xcomm_rdma_device *device)
{
	struct xcomm_rdma_packet *packet;

	packet = kzalloc(sizeof(*packet), GFP_KERNEL_ACCOUNT);
	if (!packet)
		return NULL;

	if (xcomm_rdma_buffer_alloc(device, &packet->buffer, DMA_TO_DEVICE)) {
		kfree(packet);
		return NULL;
	}
	ib_dma_sync_single_for_cpu(device->ib, packet->buffer.dma, XCOMM_RDMA_PACKET_SIZE,
				   DMA_TO_DEVICE);
	return packet;
}

void xcomm_rdma_packet_destroy(struct xcomm_rdma_device *device, struct xcomm_rdma_packet *packet)
{
	xcomm_rdma_buffer_free(device, &packet->buffer, DMA_TO_DEVICE);
	xcomm_user_uncharge(packet->payer, XCOMM_RDMA_PACKET_SIZE);
	kfree(packet);
}

static struct xcomm_rdma_packet *pool_take_cached(struct xcomm_rdma_pool *pool)
{
	struct xcomm_rdma_packet *packet =
		list_first_entry(&pool->packets, struct xcomm_rdma_packet, op.link);

	list_del(&packet->op.link);
	pool->nr_packets--;
	return packet;
}

static void pool_trim_cache(struct xcomm_rdma_pool *pool, unsigned int keep)
{
	while (pool->nr_packets > keep)
		xcomm_rdma_packet_destroy(pool->device, pool_take_cached(pool));
}

static void pool_tick(struct xcomm_timer *timer);

void xcomm_rdma_pool_keep_ticking(struct xcomm_rdma_pool *pool)
{
	if (!pool->ticking)
		xcomm_timer_set(&pool->tick, TICK_MS, pool_tick);
	pool->ticking = true;
}

static void pool_tick(struct xcomm_timer *timer)
{
	struct xcomm_rdma_pool *pool = container_of(timer, struct xcomm_rdma_pool, tick);
	struct xcomm_rdma_conn *conn;
	struct xcomm_rdma_pd *pd;

	pool->ticking = false;
	list_for_each_entry(pd, &pool->pds, link) {
		pd->tick(pd);
		cond_resched();
	}
	pool_trim_cache(pool, XCOMM_RDMA_LEAST_PACKETS);
	list_for_each_entry(conn, &pool->grown, recv.grown_link) {
		pool->trim_conn(conn);
		xcomm_rdma_pool_keep_ticking(pool);
		cond_resched();
	}
}

static struct xcomm_rdma_packet *packet_create_charged(struct xcomm_rdma_pool *pool, bool optional)
{
	struct xcomm_user *payer = pool->loop->domain->user;
	bool unpaid = xcomm_user_charge(payer, XCOMM_RDMA_PACKET_SIZE, true);
	struct xcomm_rdma_packet *packet;

	if (unpaid && optional)
		return ERR_PTR(-EDQUOT);
	if (unpaid)
		payer = NULL;
	packet = packet_create(pool->device);
	if (!packet) {
		xcomm_user_uncharge(payer, XCOMM_RDMA_PACKET_SIZE);
		return ERR_PTR(-ENOMEM);
	}
	packet->payer = payer;
	return packet;
}

static bool packet_is_charged(const struct xcomm_rdma_pool *pool,
			      const struct xcomm_rdma_packet *packet)
{
	return packet->payer == pool->loop->domain->user;
}

struct xcomm_rdma_packet *xcomm_rdma_packet_get(struct xcomm_rdma_pool *pool, bool optional)
{
	struct xcomm_rdma_packet *packet;

	packet = list_first_entry_or_null(&pool->packets, struct xcomm_rdma_packet, op.link);
	if (!packet || (optional && !packet_is_charged(pool, packet)))
		return packet_create_charged(pool, optional);
	return pool_take_cached(pool);
}

void xcomm_rdma_packet_put(struct xcomm_rdma_pool *pool, struct xcomm_rdma_packet *packet)
{
	unsigned int room = packet_is_charged(pool, packet) ? MAX_CACHED_PACKETS :
							      XCOMM_RDMA_LEAST_PACKETS;

	if (pool->nr_packets >= room) {
		xcomm_rdma_packet_destroy(pool->device, packet);
		return;
	}
	list_add(&packet->op.link, &pool->packets);
	if (++pool->nr_packets > XCOMM_RDMA_LEAST_PACKETS)
		xcomm_rdma_pool_keep_ticking(pool);
}

bool xcomm_rdma_pool_grow(struct xcomm_rdma_pool *pool)
{
	struct xcomm_account *account = &pool->recv_memory;

	/* They only add speed, so most of a cgroup's room is left to messages. */
	if (account->used + XCOMM_RDMA_PACKET_SIZE > MAX_RECV_MEMORY ||
	    xcomm_cgroup_room(account->cgroup) <= 4 * (s64)account->used ||
	    xcomm_account_charge(account, XCOMM_RDMA_PACKET_SIZE, true))
		return false;
	xcomm_rdma_pool_keep_ticking(pool);
	return true;
}

void xcomm_rdma_pool_shrink(struct xcomm_rdma_pool *pool, unsigned int buffers)
{
	xcomm_account_add(&pool->recv_memory, -(s64)buffers * XCOMM_RDMA_PACKET_SIZE);
}

static struct xcomm_rdma_pool *pool_find_or_create(struct xcomm_rdma_device *device,
						   struct xcomm_loop *loop)
{
	struct xcomm_rdma_pool *pool;

	lockdep_assert_held(&xcomm_rdma_lock);

	list_for_each_entry(pool, &device->pools, link)
		if (pool->loop == loop)
			return pool;

	pool = kzalloc(sizeof(*pool), GFP_KERNEL_ACCOUNT);
	if (!pool)
		return NULL;

	pool->loop = loop;
	pool->device = device;
	pool->recv_memory = (struct xcomm_account){ loop->domain->user, loop->domain->cgroup, 1 };
	INIT_LIST_HEAD(&pool->pds);
	INIT_LIST_HEAD(&pool->cqs);
	INIT_LIST_HEAD(&pool->packets);
	INIT_LIST_HEAD(&pool->grown);
	xcomm_timer_init(&pool->tick, loop);
	list_add(&pool->link, &device->pools);
	return pool;
}

struct xcomm_rdma_pool *xcomm_rdma_pool_join(struct xcomm_rdma_device *device,
					     struct xcomm_loop *loop,
					     void (*trim_conn)(struct xcomm_rdma_conn *conn))
{
	struct xcomm_rdma_pool *pool;
	unsigned int noio;

	lockdep_assert_held(&loop->lock);

	/* Reclaim may wait for a filesystem's engine, which takes this lock too. */
	noio = memalloc_noio_save();
	mutex_lock(&xcomm_rdma_lock);
	pool = pool_find_or_create(device, loop);
	mutex_unlock(&xcomm_rdma_lock);
	memalloc_noio_restore(noio);

	if (!pool)
		return NULL;
	pool->trim_conn = trim_conn;
	pool->nr_conns++;
	return pool;
}

void xcomm_rdma_pool_leave(struct xcomm_rdma_pool *pool)
{
	lockdep_assert_held(&pool->loop->lock);

	if (--pool->nr_conns)
		return;

	mutex_lock(&xcomm_rdma_lock);
	list_del(&pool->link);
	mutex_unlock(&xcomm_rdma_lock);

	xcomm_timer_stop(&pool->tick);
	pool_trim_cache(pool, 0);
	kfree(pool);
}
