// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * An initiator looks keys up in its peer's context, so the peer's engine need not run. That holds
 * no region beyond one access. A mapping holds none at all: it is revoked when the region closes,
 * or either endpoint does.
 */
#include <linux/file.h>

#include "mem/mapping.h"
#include "proto/direct/direct.h"

static void regions_set_context(struct xcomm_ep *ep, struct xcomm_context *ctx)
{
	struct xcomm_conn *conn = ep->lanes[0]->conn;
	struct xcomm_shm_end *end = &conn->shm->ends[conn->side];

	spin_lock(&end->lock);
	end->ctx = ctx;
	spin_unlock(&end->lock);
	ep->shares_regions = ctx;
}

void xcomm_regions_share(struct xcomm_ep *ep)
{
	if (!ep->closing.asked)
		regions_set_context(ep, ep->worker->ctx);
}

void xcomm_regions_unshare(struct xcomm_ep *ep)
{
	struct xcomm_shm *shm = ep->lanes[0]->conn->shm;

	regions_set_context(ep, NULL);
	xcomm_mappings_revoke(&shm->ends[0].mappings);
	xcomm_mappings_revoke(&shm->ends[1].mappings);
}

/* The target never hears of these guesses, so the limit on them is kept here. */
static struct xcomm_region *regions_look_up(struct xcomm_ep *ep, struct xcomm_shm_end *peer,
					    u64 key) __must_hold(&peer->lock)
{
	struct xcomm_region *region;

	if (!peer->ctx)
		return ERR_PTR(-ESHUTDOWN);
	if (ep->rma.own_wrong_keys.nr == XCOMM_MAX_WRONG_KEYS)
		return ERR_PTR(-ENOKEY);
	region = xcomm_region_get_by_key(peer->ctx, key);
	if (region == ERR_PTR(-ENOKEY))
		xcomm_wrong_keys_add(&ep->rma.own_wrong_keys, key);
	return region;
}

struct xcomm_region *xcomm_peer_region_get(struct xcomm_ep *ep, u64 key)
{
	struct xcomm_shm_end *peer = xcomm_peer_end(ep);
	struct xcomm_region *region;

	spin_lock(&peer->lock);
	region = regions_look_up(ep, peer, key);
	spin_unlock(&peer->lock);
	return region;
}

/* No CPU has pages that can only be written, or only be changed atomically. */
static int regions_fill_mapping(struct file *file, struct xcomm_region *region,
				struct xcomm_shm_end *peer, struct xcomm_map_info *info)
{
	const struct xcomm_memory *memory = &region->memory;
	bool writable = region->access & XCOMM_ACCESS_REMOTE_WRITE;

	if (!(region->access & XCOMM_ACCESS_REMOTE_MAP) || !memory->pinned_in || !memory->length ||
	    memory->offset)
		return -EMEDIUMTYPE;
	if (!(region->access & XCOMM_ACCESS_REMOTE_READ))
		return -EACCES;

	info->length = memory->length;
	info->access = XCOMM_ACCESS_REMOTE_READ;
	if (writable)
		info->access |= region->access &
				(XCOMM_ACCESS_REMOTE_WRITE | XCOMM_ACCESS_REMOTE_ATOMIC);
	return xcomm_mapping_fill(file, memory->pages, memory->nr_pages, writable, &peer->mappings,
				  &region->mappings);
}

struct file *xcomm_peer_region_map(struct xcomm_ep *ep, u64 key, u32 *missed,
				   struct xcomm_map_info *info)
{
	struct file *file = xcomm_mapping_create(missed);
	struct xcomm_shm_end *peer = xcomm_peer_end(ep);
	struct xcomm_region *region;
	int err;

	if (IS_ERR(file))
		return file;
	*info = (struct xcomm_map_info){
		.handle = ep->handle.id,
		.peer = ep->peer_id,
		.value = ep->attr.value,
	};

	spin_lock(&peer->lock);
	region = regions_look_up(ep, peer, key);
	err = PTR_ERR_OR_ZERO(region) ?: regions_fill_mapping(file, region, peer, info);
	spin_unlock(&peer->lock);
	if (!IS_ERR(region))
		xcomm_region_put(region);
	if (!err)
		return file;
	fput(file);
	return ERR_PTR(err);
}
