/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * What a worker does for a peer on its own host without frames. Documentation/direct.rst has the
 * rules, and <xcomm/direct.h> the layouts.
 *
 *   gate.c     the receives that the library has posted, and how the engine takes them over
 *   fifo.c     an endpoint's two FIFOs, which its library writes and reads
 *   regions.c  the peer's regions, which this side reaches and maps by itself
 *
 * An endpoint's FIFOs, and the one of them that it receives from:
 *
 *   UNUSED --16 frames--> OFFERED --the library maps them--> SEALED <--> OPEN
 *
 * A frame opens it while the program polls. It is sealed when the program stops, when it has long
 * been idle among many, and for a close. All here runs under the engine lock.
 */
#ifndef XCOMM_PROTO_DIRECT_DIRECT_H
#define XCOMM_PROTO_DIRECT_DIRECT_H

#include <xcomm/direct.h>

#include "core/ep.h"
#include "core/op.h"
#include "proto/wire/wire.h"
#include "transport/shm.h"

/* The engine's side of struct xcomm_direct, which the program can rewrite at any moment. */
struct xcomm_direct_state {
	struct xcomm_direct *shared; /* fixed */

	/* The rest is guarded by the engine lock. */
	u32 step; /* the library's last, while the gate is closed */
	DECLARE_BITMAP(live, XCOMM_DIRECT_RECEIVES); /* likewise */
	DECLARE_BITMAP(taken, XCOMM_DIRECT_RECEIVES);
	DECLARE_BITMAP(busy, XCOMM_DIRECT_RECEIVES);
	struct xcomm_req *reqs; /* one for each receive; NULL until an endpoint has had FIFOs */

	struct list_head offered; /* xcomm_fifos.link */
	struct list_head sealed; /* likewise */
	struct list_head open; /* likewise */
	unsigned int nr_open;
	DECLARE_BITMAP(places, XCOMM_DIRECT_ENDPOINTS); /* those in use */
	bool is_polling; /* as the library has been told */

	/* For api/direct.c. */
	struct xcomm_worker *worker;
	struct xcomm_poller poller;
	struct xcomm_timer tick;
	bool has_only_listed; /* in answer to the last request for help */
	unsigned int nr_slots; /* of the arena, as last seen */
	unsigned int tick_ms; /* what it is set to, or zero */

	union { /* the message that is being taken from a FIFO */
		struct xcomm_frame_short frame;
		u8 bytes[sizeof(struct xcomm_frame_short) + XCOMM_FIFO_MAX_TAGGED];
	};
};

/* gate.c */

int xcomm_direct_create(struct xcomm_worker *worker);
void xcomm_direct_destroy(struct xcomm_worker *worker);
/* Before the library may post a receive. Gives -ENOMEM or -EDQUOT. */
int xcomm_direct_prepare(struct xcomm_worker *worker);

/* Whether the library may have receives. */
static inline bool xcomm_has_gate(const struct xcomm_worker *worker)
{
	return unlikely(worker->has_gate);
}

/* Stop the library from taking another step, until the engine lock is dropped. */
void xcomm_gate_close(struct xcomm_worker *worker);
void xcomm_gate_open(struct xcomm_worker *worker);

/*
 * So that a few receives that stay in the kernel for long keep the library only from their own
 * messages. The first returns whether the list has changed, and the second precedes a new pattern.
 */
bool xcomm_gate_list_patterns(struct xcomm_worker *worker);
void xcomm_gate_unlist_patterns(struct xcomm_worker *worker);

/*
 * All these need xcomm_has_gate(), and make some of the library's receives the kernel's own: the
 * oldest that @envelope fits, or none; those that must stay ahead of a new one with @pattern;
 * those with this source or user data, which the caller then ends; and all, as of @since.
 */
struct xcomm_posted_recv *xcomm_adopt_match(struct xcomm_worker *worker,
					    const struct xcomm_envelope *envelope);
void xcomm_adopt_rivals(struct xcomm_worker *worker, const struct xcomm_pattern *pattern);
void xcomm_adopt_directed(struct xcomm_worker *worker, xcomm_handle source);
void xcomm_adopt_named(struct xcomm_worker *worker, u64 user_data);
void xcomm_adopt_all(struct xcomm_worker *worker, unsigned long since);

/* fifo.c */

enum xcomm_fifos_state {
	XCOMM_FIFOS_UNUSED,
	XCOMM_FIFOS_OFFERED,
	XCOMM_FIFOS_SEALED,
	XCOMM_FIFOS_OPEN,
};

#define XCOMM_FIFOS_SIZE PAGE_ALIGN(2 * sizeof(struct xcomm_fifo))

/* An endpoint has this from when it is up until it ends. Guarded by the engine lock. */
struct xcomm_fifos {
	struct xcomm_ep *ep;
	enum xcomm_fifos_state state;
	struct list_head link;
	struct list_head mapping;

	/* From XCOMM_FIFOS_SEALED on. */
	struct page *pages[XCOMM_FIFOS_SIZE / PAGE_SIZE];
	struct xcomm_fifo *in;
	struct xcomm_direct_ep *shared;
	u32 index;
	u32 frames_handled;
	u32 taken; /* cells, by the engine */
	u32 freed; /* of those */
	u32 head_at_tick;
	bool is_draining; /* no cell is freed meanwhile, or a fast sender could keep it going */
	struct xcomm_direct_counts sent; /* as far as they have been counted */
	struct xcomm_direct_counts received;
};

static inline bool xcomm_fifos_are_mapped(const struct xcomm_fifos *fifos)
{
	return fifos && fifos->state >= XCOMM_FIFOS_SEALED;
}

/* For an endpoint that has come up within one host. Without memory it has no FIFOs. */
void xcomm_fifos_create(struct xcomm_ep *ep);
/* The rest needs ep->fifos. */
void xcomm_fifos_destroy(struct xcomm_ep *ep);
/* Tell the library of any change to the endpoint. */
void xcomm_fifos_update(struct xcomm_ep *ep);
/* Add what the library has sent and received to the counters. */
void xcomm_fifos_count(struct xcomm_fifos *fifos);
/* The engine has taken some messages from the FIFO. */
void xcomm_fifo_free_cells(struct xcomm_fifos *fifos);
/* A message of the endpoint's has left the kernel, which a sender that waits should see. */
void xcomm_fifo_message_left(struct xcomm_fifos *fifos);

/* Give the oldest offered endpoint this place. Returns a file to map, or -ENOENT. */
struct file *xcomm_fifos_map(struct xcomm_worker *worker, u32 index, struct xcomm_map_info *info);

/*
 * For an open FIFO. The next message, as a frame that has been checked; NULL if there is none, or
 * it must wait for a frame; or -EPROTO. It stays there until xcomm_fifo_consume().
 */
const struct xcomm_frame_short *xcomm_fifo_peek(struct xcomm_fifos *fifos);
void xcomm_fifo_consume(struct xcomm_fifos *fifos);
/* Returns false if there is a message. */
bool xcomm_fifo_seal(struct xcomm_fifos *fifos);
/* Whether it has moved no message since the last call. */
bool xcomm_fifo_is_idle(struct xcomm_fifos *fifos);
bool xcomm_fifo_should_be_open(const struct xcomm_fifos *fifos);
/* After each of the peer's frames. */
void xcomm_fifo_frame_handled(struct xcomm_ep *ep);

/* regions.c */

/* Let the peer reach this side's regions by itself, from when the endpoint is up. */
void xcomm_regions_share(struct xcomm_ep *ep);
/* Until it closes or ends. Afterwards neither side reaches the other's that way. */
void xcomm_regions_unshare(struct xcomm_ep *ep);

static inline struct xcomm_shm_end *xcomm_peer_end(const struct xcomm_ep *ep)
{
	const struct xcomm_conn *conn = ep->lanes[0]->conn;

	return &conn->shm->ends[!conn->side];
}

/* For a ready endpoint within one host. A reference, or an error pointer. */
struct xcomm_region *xcomm_peer_region_get(struct xcomm_ep *ep, u64 key);
/* Returns a file to map, or an error pointer. @missed is as in xcomm_mapping_create(). */
struct file *xcomm_peer_region_map(struct xcomm_ep *ep, u64 key, u32 *missed,
				   struct xcomm_map_info *info);

#endif
