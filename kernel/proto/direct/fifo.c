// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A sender commits a message, and a receiver seals the FIFO, by a compare-and-swap on the same
 * word. So no message is left behind in a FIFO that nobody looks at: its sender finds the seal,
 * and sends a frame.
 */
#include <linux/file.h>
#include <linux/nospec.h>
#include <linux/slab.h>

#include "mem/mapping.h"
#include "proto/direct/direct.h"

/* Most connections of a large job carry too little to be worth the memory. */
#define FRAMES_BEFORE_OFFER 16
/*
 * A FIFO's messages have no credit. So the cells that the engine takes are not free again
 * while it holds more than this many of the sender's messages, or the arena has a backlog.
 */
#define MOST_HELD 16
#define GATE_TAKEN_MASK (U32_MAX >> XCOMM_GATE_TAKEN_SHIFT)

static_assert(sizeof(struct xcomm_fifo) % 128 == 0);
static_assert(sizeof_field(struct xcomm_fifo, cells) >=
	      (XCOMM_FIFO_CELLS - 1) * XCOMM_FIFO_CELL_SIZE + XCOMM_FIFO_MAX_SIZE);

static struct xcomm_conn *fifos_conn(const struct xcomm_fifos *fifos)
{
	return fifos->ep->lanes[0]->conn;
}

static struct xcomm_direct_state *fifos_direct(const struct xcomm_fifos *fifos)
{
	return fifos->ep->worker->direct;
}

void xcomm_fifos_create(struct xcomm_ep *ep)
{
	struct xcomm_conn *conn = ep->lanes[0]->conn;

	ep->fifos = kzalloc(sizeof(*ep->fifos), GFP_KERNEL_ACCOUNT);
	if (!ep->fifos)
		return;
	ep->fifos->ep = ep;
	INIT_LIST_HEAD(&ep->fifos->link);
	INIT_LIST_HEAD(&ep->fifos->mapping);
	WRITE_ONCE(conn->shm->ends[conn->side].wants_fifos, true);
}

static void fifos_announce_change(struct xcomm_direct *shared)
{
	/* Pairs with the library's acquire, before it reads the open FIFOs and the ids. */
	smp_store_release(&shared->changes, READ_ONCE(shared->changes) + 1);
}

/* With the gate closed. */
static void fifo_set_open(struct xcomm_fifos *fifos, bool open)
{
	struct xcomm_direct_state *direct = fifos_direct(fifos);
	u32 *word = &direct->shared->open[fifos->index / 32], bit = BIT(fifos->index % 32);

	fifos->state = open ? XCOMM_FIFOS_OPEN : XCOMM_FIFOS_SEALED;
	list_move_tail(&fifos->link, open ? &direct->open : &direct->sealed);
	direct->nr_open += open ? 1 : -1;
	WRITE_ONCE(*word, (READ_ONCE(*word) & ~bit) | (open ? bit : 0));
	fifos_announce_change(direct->shared);
}

/* Returns what has been added since the last call. */
static struct xcomm_direct_counts fifos_advance(struct xcomm_direct_counts *counted,
						const struct xcomm_direct_counts *shared)
{
	struct xcomm_direct_counts more = { READ_ONCE(shared->messages) - counted->messages,
					    READ_ONCE(shared->bytes) - counted->bytes };

	counted->messages += more.messages;
	counted->bytes += more.bytes;
	return more;
}

void xcomm_fifos_count(struct xcomm_fifos *fifos)
{
	struct xcomm_direct_counts more = fifos_advance(&fifos->sent, &fifos->shared->sent);
	struct xcomm_ep *ep = fifos->ep;

	if (more.messages || more.bytes) {
		ep->has_sent = true;
		xcomm_count(ep, XCOMM_MESSAGES_SENT, more.messages);
		xcomm_count(ep, XCOMM_BYTES_SENT, more.bytes);
		xcomm_count(ep, XCOMM_BYTES_SENT_COPIED, more.bytes);
	}
	more = fifos_advance(&fifos->received, &fifos->shared->received);
	if (more.messages || more.bytes) {
		xcomm_count(ep, XCOMM_MESSAGES_RECEIVED, more.messages);
		xcomm_count(ep, XCOMM_BYTES_RECEIVED, more.bytes);
	}
}

/* A sender that is half way finds the seal in the mapping's filler. */
static void fifos_take_back(struct xcomm_fifos *fifos)
{
	struct xcomm_direct_state *direct = fifos_direct(fifos);

	xcomm_gate_close(direct->worker);
	if (fifos->state == XCOMM_FIFOS_OPEN) {
		xcomm_fifo_seal(fifos);
		if (fifos->state == XCOMM_FIFOS_OPEN)
			fifo_set_open(fifos, false);
	}
	WRITE_ONCE(fifos->shared->send_limit, 0);
	WRITE_ONCE(fifos->shared->is_open, false);
	xcomm_mappings_revoke(&fifos->mapping);
	xcomm_fifos_count(fifos);
	WRITE_ONCE(fifos->shared->id, 0);
	fifos_announce_change(direct->shared);
	__clear_bit(fifos->index, direct->places);
	xcomm_user_uncharge(direct->worker->ctx->user, XCOMM_FIFOS_SIZE);
}

void xcomm_fifos_destroy(struct xcomm_ep *ep)
{
	if (xcomm_fifos_are_mapped(ep->fifos))
		fifos_take_back(ep->fifos);
	list_del(&ep->fifos->link);
	kfree(ep->fifos);
	ep->fifos = NULL;
}

static bool fifos_ep_is_closing(const struct xcomm_ep *ep)
{
	return ep->closing.asked || ep->closing.by_peer;
}

/* Whether all that the program has sent so far has become frames. */
static bool fifos_ep_is_clear(const struct xcomm_ep *ep)
{
	return list_empty(&ep->channels[XCOMM_CHANNEL_TAG].sendq) &&
	       list_empty(&ep->channels[XCOMM_CHANNEL_AM].sendq) && list_empty(&ep->eager) &&
	       list_empty(&ep->ctrl_frames) && list_empty(&ep->rma.queue);
}

static void fifos_offer_if_busy(struct xcomm_fifos *fifos)
{
	struct xcomm_direct_state *direct = fifos_direct(fifos);
	const struct xcomm_conn *conn = fifos_conn(fifos);

	if (fifos->state != XCOMM_FIFOS_UNUSED ||
	    conn->frames_sent + conn->frames_received < FRAMES_BEFORE_OFFER ||
	    !READ_ONCE(xcomm_peer_end(fifos->ep)->wants_fifos))
		return;
	fifos->state = XCOMM_FIFOS_OFFERED;
	list_add_tail(&fifos->link, &direct->offered);
	WRITE_ONCE(direct->shared->has_offers, true);
}

void xcomm_fifos_update(struct xcomm_ep *ep)
{
	struct xcomm_direct_ep *shared = ep->fifos->shared;
	u32 limit = 0;

	if (!shared) {
		fifos_offer_if_busy(ep->fifos);
		return;
	}
	if (ep->announced && !fifos_ep_is_closing(ep) && fifos_ep_is_clear(ep))
		limit = min_t(u64, ep->rndv_threshold, XCOMM_FIFO_MAX_TAGGED + 1);
	WRITE_ONCE(shared->handle, xcomm_ep_handle(ep));
	WRITE_ONCE(shared->value, ep->attr.value);
	WRITE_ONCE(shared->is_open, ep->announced && !ep->closing.asked);
	/* A send that is under way as a close begins must not come to wait behind DONE. */
	if (limit)
		WRITE_ONCE(shared->frames_sent, fifos_conn(ep->fifos)->frames_sent);
	/* Pairs with the library's acquire, before it reads that count. */
	smp_store_release(&shared->send_limit, limit);
}

static struct xcomm_fifo_msg *fifo_msg_at(struct xcomm_fifo *fifo, u32 position)
{
	return (struct xcomm_fifo_msg *)fifo->cells[position % XCOMM_FIFO_CELLS];
}

/* The first side to ask makes both. */
static struct xcomm_fifo *fifos_get_pair(struct xcomm_shm *shm)
{
	/* Pairs with the exchange below. */
	struct xcomm_fifo *pair = smp_load_acquire(&shm->fifos), *rival;

	if (pair)
		return pair;
	pair = __vmalloc(XCOMM_FIFOS_SIZE, GFP_KERNEL_ACCOUNT | __GFP_ZERO | __GFP_NOWARN);
	if (!pair)
		return NULL;
	fifo_msg_at(&pair[0], 0)->size = XCOMM_FIFO_SEALED;
	fifo_msg_at(&pair[1], 0)->size = XCOMM_FIFO_SEALED;
	rival = cmpxchg(&shm->fifos, NULL, pair);
	if (rival)
		vfree(pair);
	return rival ?: pair;
}

static void fifos_place(struct xcomm_fifos *fifos, struct xcomm_fifo *pair, u32 index)
{
	struct xcomm_direct_state *direct = fifos_direct(fifos);
	struct xcomm_conn *conn = fifos_conn(fifos);

	for (unsigned int i = 0; i < ARRAY_SIZE(fifos->pages); i++)
		fifos->pages[i] = vmalloc_to_page((void *)pair + i * PAGE_SIZE);
	fifos->in = &pair[conn->side];
	fifos->index = index;
	fifos->frames_handled = conn->frames_received;
	fifos->shared = &direct->shared->endpoints[index];
	*fifos->shared = (struct xcomm_direct_ep){
		.id = fifos->ep->handle.id,
		.peer = fifos->ep->peer_id,
		.frames_handled = fifos->frames_handled,
	};
	fifos->state = XCOMM_FIFOS_SEALED;
	list_add_tail(&fifos->link, &direct->sealed);
	__set_bit(index, direct->places);
	xcomm_fifos_update(fifos->ep);
}

/* Each side's user pays for both. */
static struct file *fifos_map_for(struct xcomm_fifos *fifos, u32 index)
{
	struct xcomm_user *user = fifos->ep->worker->ctx->user;
	int err = xcomm_direct_prepare(fifos->ep->worker) ?:
			  xcomm_user_charge(user, XCOMM_FIFOS_SIZE, true);
	struct xcomm_fifo *pair;
	struct file *file;

	if (err)
		return ERR_PTR(err);
	pair = fifos_get_pair(fifos_conn(fifos)->shm);
	file = pair ? xcomm_mapping_create(NULL) : ERR_PTR(-ENOMEM);
	if (IS_ERR(file)) {
		xcomm_user_uncharge(user, XCOMM_FIFOS_SIZE);
		return file;
	}
	fifos_place(fifos, pair, index);
	xcomm_mapping_fill(file, fifos->pages, ARRAY_SIZE(fifos->pages), true, &fifos->mapping,
			   NULL);
	return file;
}

/* An endpoint whose turn has failed keeps to frames. */
struct file *xcomm_fifos_map(struct xcomm_worker *worker, u32 index, struct xcomm_map_info *info)
{
	struct xcomm_direct_state *direct = worker->direct;
	struct xcomm_fifos *fifos;

	if (index >= XCOMM_DIRECT_ENDPOINTS)
		return ERR_PTR(-EINVAL);
	index = array_index_nospec(index, XCOMM_DIRECT_ENDPOINTS);
	if (test_bit(index, direct->places))
		return ERR_PTR(-EBUSY);

	fifos = list_first_entry_or_null(&direct->offered, struct xcomm_fifos, link);
	if (fifos)
		list_del_init(&fifos->link);
	WRITE_ONCE(direct->shared->has_offers, !list_empty(&direct->offered));
	if (!fifos)
		return ERR_PTR(-ENOENT);
	*info = (struct xcomm_map_info){
		.length = XCOMM_FIFOS_SIZE,
		.handle = fifos->ep->handle.id,
		.peer = fifos->ep->peer_id,
		.access = XCOMM_ACCESS_REMOTE_READ | XCOMM_ACCESS_REMOTE_WRITE,
		.side = fifos_conn(fifos)->side,
	};
	return fifos_map_for(fifos, index);
}

/* Closes the gate, so that the place of the next message holds still. */
static u32 fifo_head(struct xcomm_fifos *fifos)
{
	struct xcomm_direct_state *direct = fifos_direct(fifos);
	u32 taken;

	xcomm_gate_close(direct->worker);
	taken = READ_ONCE(fifos->shared->taken_by_library);
	if (direct->step & XCOMM_GATE_FIFO &&
	    (direct->step >> XCOMM_GATE_EP_SHIFT) % XCOMM_DIRECT_ENDPOINTS == fifos->index)
		taken += ((direct->step >> XCOMM_GATE_TAKEN_SHIFT) - taken) & GATE_TAKEN_MASK;
	return taken + fifos->taken;
}

const struct xcomm_frame_short *xcomm_fifo_peek(struct xcomm_fifos *fifos)
{
	const struct xcomm_fifo_msg *msg = fifo_msg_at(fifos->in, fifo_head(fifos));
	struct xcomm_frame_short *frame = &fifos_direct(fifos)->frame;
	/* Pairs with the sender's compare-and-swap. */
	u32 size = smp_load_acquire(&msg->size), length = size - sizeof(*msg);
	u8 flags;

	if (!size)
		return NULL;
	if (length > XCOMM_FIFO_MAX_TAGGED || fifos->taken - fifos->freed >= XCOMM_FIFO_CELLS)
		return ERR_PTR(-EPROTO);
	if ((s32)(READ_ONCE(msg->after) - fifos->frames_handled) > 0)
		return NULL;

	length = array_index_nospec(length, XCOMM_FIFO_MAX_TAGGED + 1);
	flags = READ_ONCE(msg->flags);
	*frame = (struct xcomm_frame_short){
		.head = XCOMM_FRAME_HEAD(SHORT, READ_ONCE(msg->space), sizeof(*frame) + length),
		.tag = cpu_to_le64(READ_ONCE(msg->tag)),
		.imm = cpu_to_le64(READ_ONCE(msg->imm)),
		.channel = flags & XCOMM_FIFO_AM ? XCOMM_CHANNEL_AM : XCOMM_CHANNEL_TAG,
		.has_imm = !!(flags & XCOMM_FIFO_HAS_IMM),
	};
	memcpy(fifos_direct(fifos)->bytes + sizeof(*frame), msg->data, length);
	return xcomm_frame_check(frame, sizeof(*frame) + length) < 0 ? ERR_PTR(-EPROTO) : frame;
}

static void fifo_show_progress(struct xcomm_fifos *fifos)
{
	WRITE_ONCE(fifos->in->progress, READ_ONCE(fifos->in->progress) + 1);
}

void xcomm_fifo_consume(struct xcomm_fifos *fifos)
{
	const struct xcomm_frame_short *frame = &fifos_direct(fifos)->frame;
	size_t size =
		sizeof(struct xcomm_fifo_msg) + xcomm_frame_rest(&frame->head, sizeof(*frame));

	fifos->taken += DIV_ROUND_UP(size, XCOMM_FIFO_CELL_SIZE);
	WRITE_ONCE(fifos->shared->taken_by_kernel, fifos->taken);
	fifo_show_progress(fifos);
}

static bool fifo_has_backlog(const struct xcomm_ep *ep)
{
	const struct xcomm_arena *arena = READ_ONCE(ep->worker->arena);
	u64 held = ep->channels[XCOMM_CHANNEL_TAG].credit.held.headers +
		   ep->channels[XCOMM_CHANNEL_AM].credit.held.headers;

	return held > MOST_HELD || (arena && arena->nr_slots > XCOMM_DIRECT_AMS);
}

void xcomm_fifo_free_cells(struct xcomm_fifos *fifos)
{
	if (fifos->freed == fifos->taken || fifos->is_draining || fifo_has_backlog(fifos->ep))
		return;
	fifos->freed = fifos->taken;
	/* Pairs with the sender's acquire, before it writes those cells. */
	smp_store_release(&fifos->in->freed_by_kernel, fifos->freed);
}

void xcomm_fifo_message_left(struct xcomm_fifos *fifos)
{
	if (!xcomm_fifos_are_mapped(fifos))
		return;
	fifo_show_progress(fifos);
	xcomm_fifo_free_cells(fifos);
}

bool xcomm_fifo_seal(struct xcomm_fifos *fifos)
{
	if (cmpxchg(&fifo_msg_at(fifos->in, fifo_head(fifos))->size, 0, XCOMM_FIFO_SEALED))
		return false;
	fifo_set_open(fifos, false);
	return true;
}

bool xcomm_fifo_is_idle(struct xcomm_fifos *fifos)
{
	u32 before = fifos->head_at_tick;

	fifos->head_at_tick = READ_ONCE(fifos->shared->taken_by_library) + fifos->taken;
	return fifos->head_at_tick == before;
}

bool xcomm_fifo_should_be_open(const struct xcomm_fifos *fifos)
{
	return fifos_direct(fifos)->is_polling && !fifos_ep_is_closing(fifos->ep);
}

void xcomm_fifo_frame_handled(struct xcomm_ep *ep)
{
	struct xcomm_fifos *fifos = ep->fifos;

	if (!xcomm_fifos_are_mapped(fifos)) {
		fifos_offer_if_busy(fifos);
		return;
	}
	xcomm_gate_close(ep->worker);
	fifos->frames_handled = fifos_conn(fifos)->frames_received;
	WRITE_ONCE(fifos->shared->frames_handled, fifos->frames_handled);
	if (fifos->state == XCOMM_FIFOS_OPEN || !xcomm_fifo_should_be_open(fifos) ||
	    !READ_ONCE(fifos->shared->is_mapped))
		return;
	fifos->head_at_tick = fifo_head(fifos) - 1;
	WRITE_ONCE(fifo_msg_at(fifos->in, fifo_head(fifos))->size, 0);
	fifo_set_open(fifos, true);
	xcomm_fifo_free_cells(fifos);
}
