/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Reliable, ordered frames over datagrams that may be lost, repeated or reordered. This knows no
 * queue pair and no clock, so the fuzzer builds it for user space. Times are in jiffies.
 *
 * Frames gather in segments, and a long one is cut into several. Each transmission has a serial,
 * which the peer echoes. So a segment counts as lost once one that was sent three places after it
 * has arrived, however often either was repeated. After a silence the oldest segment goes again as
 * a probe, whose echo shows up all that was lost before it. Loss halves the congestion window.
 */
#ifndef XCOMM_TRANSPORT_UD_SESSION_H
#define XCOMM_TRANSPORT_UD_SESSION_H

#include <linux/list.h>

#include "quota/account.h"
#include "transport/ud/wire.h"

struct xcomm_ud_segment;

/* Its owner guards it. */
struct xcomm_ud_session {
	struct xcomm_account *account; /* pays for segments, and is shared with other sessions */

	/* Sending. */
	struct list_head queue; /* segments, until they have been acknowledged in order */
	struct xcomm_ud_segment *unsent; /* the first of those that have never gone, or NULL */
	unsigned long timer_start;
	unsigned long timed_at;
	u32 acked;
	u32 next_seq;
	u32 recovery_end; /* losses before this have had their effect on the window */
	u16 max_payload; /* set by the owner before anything is sent */
	u16 serial; /* the last */
	u16 timed_serial;
	u16 probe_serial;
	u16 srtt; /* eight times the smoothed round trip */
	u8 nr_queued;
	u8 nr_in_flight;
	u8 nr_lost;
	u8 cwnd;
	u8 ssthresh;
	u8 nr_toward_growth;
	u8 nr_timeouts; /* in a row */
	bool is_staged; /* the last reservation is not in a segment */
	bool is_blocked; /* a reservation has failed; the owner clears it */
	bool is_limited; /* by the congestion window */
	bool is_timing;
	bool is_probing;
	bool probe_due;

	/* Receiving. */
	bool ack_due;
	u8 nr_unacked;
	u16 echo;
	u16 partial_length;
	u32 expected;
	u32 sack;
	unsigned long unacked_since;
	struct list_head early; /* segments beyond a gap, in order */
	u8 *partial; /* a frame that has begun, or NULL */
};

/* Takes whole frames. After an error, which receiving passes on, the session is only destroyed. */
typedef int xcomm_ud_deliver(struct xcomm_ud_session *session, const void *frames, size_t length);

void xcomm_ud_session_init(struct xcomm_ud_session *session, struct xcomm_account *account);
void xcomm_ud_session_destroy(struct xcomm_ud_session *session);

/* As a transport's, but both may give -ENOMEM. @staging has room for the longest frame. */
void *xcomm_ud_session_reserve(struct xcomm_ud_session *session, size_t length, void *staging);
int xcomm_ud_session_commit(struct xcomm_ud_session *session, size_t length, const void *staging);
bool xcomm_ud_session_has_room(const struct xcomm_ud_session *session);

/* If there is one, the second writes the next datagram but for its index and token. */
bool xcomm_ud_session_has_output(struct xcomm_ud_session *session);
size_t xcomm_ud_session_output(struct xcomm_ud_session *session, struct xcomm_ud_header *header,
			       unsigned long now);
/* Gives -EPROTO or -ENOMEM. @length is at least the header's. */
int xcomm_ud_session_input(struct xcomm_ud_session *session, const struct xcomm_ud_header *header,
			   size_t length, unsigned long now, xcomm_ud_deliver *deliver);

/* When the second should next be called. False for never. */
bool xcomm_ud_session_deadline(const struct xcomm_ud_session *session, unsigned long *deadline);
void xcomm_ud_session_expire(struct xcomm_ud_session *session, unsigned long now);

#endif
