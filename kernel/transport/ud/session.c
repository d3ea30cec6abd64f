// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/jiffies.h>
#include <linux/slab.h>

#include "transport/ud/session.h"

#define MAX_QUEUED (2 * XCOMM_UD_WINDOW)
/* For all that share an account. A session may always have one frame under way. */
#define MAX_MEMORY SZ_16M

#define FIRST_CWND 8
#define LEAST_CWND 2
#define REORDERING 3
#define ACK_EVERY (XCOMM_UD_WINDOW / 2)
#define ACK_DELAY DIV_ROUND_UP(HZ, 500)
/* Each side's timer may be a tick or two late. */
#define LEAST_TIMEOUT (ACK_DELAY + 2 + HZ / 100)
#define MAX_TIMEOUT HZ
#define MAX_BACKOFF 8

enum segment_state {
	SEGMENT_NEW,
	SEGMENT_IN_FLIGHT,
	SEGMENT_LOST,
	SEGMENT_ARRIVED, /* beyond a gap */
};

struct xcomm_ud_segment {
	struct list_head link;
	u32 seq;
	u16 serial; /* of its last transmission */
	u16 length;
	u16 room;
	u8 flags;
	u8 state;
	u8 bytes[];
};

/* Most messages to a quiet peer are alone and short, and may wait long for their ACK. */
#define SMALL_ROOM (256 - sizeof(struct xcomm_ud_segment))

static bool seq_is_before(u32 a, u32 b)
{
	return (s32)(a - b) < 0;
}

static struct xcomm_ud_segment *segment_alloc(struct xcomm_ud_session *session, size_t room)
{
	struct xcomm_ud_segment *segment = kmalloc(sizeof(*segment) + room, GFP_KERNEL_ACCOUNT);

	if (!segment)
		return NULL;
	*segment = (struct xcomm_ud_segment){ .room = room };
	xcomm_account_add(session->account, sizeof(*segment) + room);
	return segment;
}

static void segment_free(struct xcomm_ud_session *session, struct xcomm_ud_segment *segment)
{
	xcomm_account_add(session->account, -(s64)(sizeof(*segment) + segment->room));
	list_del(&segment->link);
	kfree(segment);
}

static bool session_can_pay(const struct xcomm_ud_session *session, size_t bytes)
{
	if (session->account->used + bytes > MAX_MEMORY ||
	    xcomm_account_charge(session->account, bytes, true))
		return false;
	xcomm_account_add(session->account, -(s64)bytes);
	return true;
}

void xcomm_ud_session_init(struct xcomm_ud_session *session, struct xcomm_account *account)
{
	*session = (struct xcomm_ud_session){
		.account = account,
		.cwnd = FIRST_CWND,
		.ssthresh = XCOMM_UD_WINDOW,
	};
	INIT_LIST_HEAD(&session->queue);
	INIT_LIST_HEAD(&session->early);
}

void xcomm_ud_session_destroy(struct xcomm_ud_session *session)
{
	struct xcomm_ud_segment *segment, *next;

	list_splice_init(&session->early, &session->queue);
	list_for_each_entry_safe(segment, next, &session->queue, link)
		segment_free(session, segment);
	kfree(session->partial);
}

/* From frames to segments. */

static struct xcomm_ud_segment *queue_last(struct xcomm_ud_session *session)
{
	return list_last_entry(&session->queue, struct xcomm_ud_segment, link);
}

static struct xcomm_ud_segment *queue_add(struct xcomm_ud_session *session, size_t room)
{
	struct xcomm_ud_segment *segment = segment_alloc(session, room);

	if (!segment)
		return NULL;
	list_add_tail(&segment->link, &session->queue);
	session->nr_queued++;
	session->unsent = session->unsent ?: segment;
	return segment;
}

/* A reservation may have been left unused. */
static void queue_drop_empty(struct xcomm_ud_session *session)
{
	if (!session->unsent || queue_last(session)->length)
		return;
	if (session->unsent == queue_last(session))
		session->unsent = NULL;
	session->nr_queued--;
	segment_free(session, queue_last(session));
}

bool xcomm_ud_session_has_room(const struct xcomm_ud_session *session)
{
	return !session->nr_queued ||
	       (session->nr_queued < MAX_QUEUED && session_can_pay(session, XCOMM_MAX_FRAME));
}

void *xcomm_ud_session_reserve(struct xcomm_ud_session *session, size_t length, void *staging)
{
	struct xcomm_ud_segment *last = session->unsent ? queue_last(session) : NULL;
	size_t room = session->max_payload;

	session->is_staged = length > room;
	if (last && length <= last->room - last->length)
		return last->bytes + last->length;

	queue_drop_empty(session);
	if (!xcomm_ud_session_has_room(session)) {
		session->is_blocked = true;
		return NULL;
	}
	if (session->is_staged)
		return staging;
	if (!session->nr_queued && length <= SMALL_ROOM)
		room = min(room, SMALL_ROOM);
	last = queue_add(session, room);
	return last ? last->bytes : ERR_PTR(-ENOMEM);
}

int xcomm_ud_session_commit(struct xcomm_ud_session *session, size_t length, const void *staging)
{
	if (!session->is_staged) {
		queue_last(session)->length += length;
		return 0;
	}
	while (length) {
		size_t piece = min_t(size_t, length, session->max_payload);
		struct xcomm_ud_segment *segment = queue_add(session, piece);

		if (!segment)
			return -ENOMEM;
		memcpy(segment->bytes, staging, piece);
		staging += piece;
		length -= piece;
		segment->length = piece;
		segment->flags = length ? XCOMM_UD_MORE : 0;
	}
	return 0;
}

/* From segments to datagrams. */

static bool output_is_waiting(const struct xcomm_ud_session *session)
{
	return session->nr_lost || session->unsent;
}

static bool output_is_allowed(const struct xcomm_ud_session *session)
{
	return session->nr_in_flight < session->cwnd &&
	       (session->nr_lost || session->next_seq - session->acked < XCOMM_UD_WINDOW);
}

static bool output_has_payload(const struct xcomm_ud_session *session)
{
	return session->probe_due || (output_is_waiting(session) && output_is_allowed(session));
}

bool xcomm_ud_session_has_output(struct xcomm_ud_session *session)
{
	queue_drop_empty(session);
	return session->ack_due || output_has_payload(session);
}

/* The segment is then neither lost nor in flight, until it has its new state. */
static void segment_uncount(struct xcomm_ud_session *session, struct xcomm_ud_segment *segment)
{
	session->nr_in_flight -= segment->state == SEGMENT_IN_FLIGHT;
	session->nr_lost -= segment->state == SEGMENT_LOST;
}

static struct xcomm_ud_segment *output_choose(struct xcomm_ud_session *session, unsigned long now)
{
	struct xcomm_ud_segment *segment;

	if (session->probe_due || session->nr_lost)
		list_for_each_entry(segment, &session->queue, link)
			if (session->probe_due || segment->state == SEGMENT_LOST)
				return segment;

	if (session->next_seq == session->acked)
		session->timer_start = now;
	segment = session->unsent;
	segment->seq = session->next_seq++;
	session->unsent = segment == queue_last(session) ? NULL : list_next_entry(segment, link);
	return segment;
}

static size_t output_payload(struct xcomm_ud_session *session, struct xcomm_ud_header *header,
			     unsigned long now)
{
	struct xcomm_ud_segment *segment = output_choose(session, now);
	bool is_urgent = segment->state != SEGMENT_NEW || session->is_blocked;

	segment_uncount(session, segment);
	segment->state = SEGMENT_IN_FLIGHT;
	segment->serial = ++session->serial;
	session->nr_in_flight++;
	if (session->probe_due) {
		session->probe_serial = segment->serial;
		session->is_probing = true;
		session->probe_due = false;
	}
	if (!session->is_timing) {
		session->timed_serial = segment->serial;
		session->timed_at = now;
		session->is_timing = true;
	}
	session->is_limited |= session->nr_in_flight >= session->cwnd;

	header->seq = cpu_to_le32(segment->seq);
	header->serial = cpu_to_le16(segment->serial);
	header->flags = segment->flags;
	if (!output_is_allowed(session) || (is_urgent && !output_is_waiting(session)))
		header->flags |= XCOMM_UD_ACK_NOW;
	memcpy(header + 1, segment->bytes, segment->length);
	return segment->length;
}

size_t xcomm_ud_session_output(struct xcomm_ud_session *session, struct xcomm_ud_header *header,
			       unsigned long now)
{
	*header = (struct xcomm_ud_header){
		.ack = cpu_to_le32(session->expected),
		.sack = cpu_to_le32(session->sack),
		.echo = cpu_to_le16(session->echo),
	};
	session->ack_due = false;
	session->nr_unacked = 0;
	return sizeof(*header) +
	       (output_has_payload(session) ? output_payload(session, header, now) : 0);
}

/* What a datagram says of this side's. */

static void cwnd_grow(struct xcomm_ud_session *session)
{
	if (!session->is_limited || session->cwnd == XCOMM_UD_WINDOW ||
	    seq_is_before(session->acked, session->recovery_end))
		return;
	if (session->cwnd < session->ssthresh || ++session->nr_toward_growth >= session->cwnd) {
		session->cwnd++;
		session->nr_toward_growth = 0;
	}
}

static void cwnd_halve(struct xcomm_ud_session *session)
{
	session->ssthresh = max(session->cwnd / 2, LEAST_CWND);
	session->cwnd = session->ssthresh;
	session->recovery_end = session->next_seq;
}

static void ack_note_arrival(struct xcomm_ud_session *session, struct xcomm_ud_segment *segment,
			     unsigned long now)
{
	if (segment->state == SEGMENT_ARRIVED)
		return;
	segment_uncount(session, segment);
	segment->state = SEGMENT_ARRIVED;
	session->timer_start = now;
	session->nr_timeouts = 0;
	cwnd_grow(session);
}

static void ack_take_in_order(struct xcomm_ud_session *session, u32 ack, unsigned long now)
{
	for (; session->acked != ack; session->acked++) {
		struct xcomm_ud_segment *segment =
			list_first_entry(&session->queue, struct xcomm_ud_segment, link);

		ack_note_arrival(session, segment, now);
		segment_free(session, segment);
		session->nr_queued--;
		session->probe_due = false;
	}
	/* Lest it seem to lie ahead once the numbers have wrapped. */
	if (seq_is_before(session->recovery_end, ack))
		session->recovery_end = ack;
	session->is_limited &= !!session->nr_queued;
}

/* Whatever was sent before the serial @horizon, and has not arrived, is lost. */
static void ack_find_losses(struct xcomm_ud_session *session, u32 sack, u16 horizon,
			    unsigned long now)
{
	struct xcomm_ud_segment *segment;
	u64 arrived = (u64)sack << 1;

	list_for_each_entry(segment, &session->queue, link) {
		bool is_overdue = (s16)(segment->serial - horizon) < 0;

		if (segment == session->unsent || !(sack || is_overdue || session->is_probing))
			return;
		if (arrived & 1) {
			ack_note_arrival(session, segment, now);
		} else if (segment->state == SEGMENT_IN_FLIGHT && is_overdue) {
			segment_uncount(session, segment);
			segment->state = SEGMENT_LOST;
			session->nr_lost++;
			if (!seq_is_before(segment->seq, session->recovery_end))
				cwnd_halve(session);
		}
		arrived >>= 1;
	}
}

static int ack_take(struct xcomm_ud_session *session, const struct xcomm_ud_header *header,
		    unsigned long now)
{
	u16 echo = le16_to_cpu(header->echo);
	u32 ack = le32_to_cpu(header->ack);
	bool answers_probe = session->is_probing && (s16)(echo - session->probe_serial) >= 0;

	if (seq_is_before(ack, session->acked))
		return 0;
	if (ack - session->acked > session->next_seq - session->acked)
		return -EPROTO;
	ack_take_in_order(session, ack, now);

	if (session->is_timing && (s16)(echo - session->timed_serial) >= 0) {
		session->srtt += min_t(unsigned long, now - session->timed_at, MAX_TIMEOUT) -
				 DIV_ROUND_UP(session->srtt, 8);
		session->is_timing = false;
	}
	ack_find_losses(session, le32_to_cpu(header->sack),
			answers_probe ? session->probe_serial : echo - (REORDERING - 1), now);
	session->is_probing &= !answers_probe && session->acked != session->next_seq;
	return 0;
}

/* From datagrams to frames. */

static int input_take_next(struct xcomm_ud_session *session, const void *bytes, size_t length,
			   u8 flags, xcomm_ud_deliver *deliver)
{
	int err;

	/* First, since the frames' answers may leave at once. */
	session->expected++;
	session->sack >>= 1;
	if (!session->partial && !(flags & XCOMM_UD_MORE))
		return deliver(session, bytes, length);

	if (length > XCOMM_MAX_FRAME - session->partial_length)
		return -EPROTO;
	session->partial = session->partial ?: kmalloc(XCOMM_MAX_FRAME, GFP_KERNEL_ACCOUNT);
	if (!session->partial)
		return -ENOMEM;
	memcpy(session->partial + session->partial_length, bytes, length);
	session->partial_length += length;
	if (flags & XCOMM_UD_MORE)
		return 0;

	err = deliver(session, session->partial, session->partial_length);
	kfree(session->partial);
	session->partial = NULL;
	session->partial_length = 0;
	return err;
}

static int input_take_early(struct xcomm_ud_session *session, xcomm_ud_deliver *deliver)
{
	struct xcomm_ud_segment *segment, *next;
	int err = 0;

	list_for_each_entry_safe(segment, next, &session->early, link) {
		if (err || segment->seq != session->expected)
			break;
		err = input_take_next(session, segment->bytes, segment->length, segment->flags,
				      deliver);
		segment_free(session, segment);
	}
	return err;
}

/* Without memory it is dropped, as if the network had done that. */
static void input_keep_early(struct xcomm_ud_session *session, const struct xcomm_ud_header *header,
			     size_t length)
{
	u32 seq = le32_to_cpu(header->seq), bit = seq - session->expected - 1;
	struct xcomm_ud_segment *segment, *earlier;

	if (bit >= XCOMM_UD_WINDOW || session->sack & BIT(bit) || !session_can_pay(session, length))
		return;
	segment = segment_alloc(session, length);
	if (!segment)
		return;
	segment->seq = seq;
	segment->length = length;
	segment->flags = header->flags;
	memcpy(segment->bytes, header + 1, length);

	list_for_each_entry_reverse(earlier, &session->early, link)
		if (seq_is_before(earlier->seq, seq))
			break;
	list_add(&segment->link, &earlier->link);
	session->sack |= BIT(bit);
}

int xcomm_ud_session_input(struct xcomm_ud_session *session, const struct xcomm_ud_header *header,
			   size_t length, unsigned long now, xcomm_ud_deliver *deliver)
{
	int err = ack_take(session, header, now);

	length -= sizeof(*header);
	if (err || !length)
		return err;

	session->echo = le16_to_cpu(header->serial);
	if (le32_to_cpu(header->seq) != session->expected) {
		input_keep_early(session, header, length);
		session->ack_due = true;
		return 0;
	}
	if (!session->nr_unacked++)
		session->unacked_since = now;
	session->ack_due |= header->flags & XCOMM_UD_ACK_NOW || session->nr_unacked >= ACK_EVERY;
	err = input_take_next(session, header + 1, length, header->flags, deliver);
	if (err || list_empty(&session->early))
		return err;
	session->ack_due = true;
	return input_take_early(session, deliver);
}

/* Silence. */

static unsigned long timer_probe_time(const struct xcomm_ud_session *session)
{
	unsigned long timeout = (LEAST_TIMEOUT + session->srtt / 4) << session->nr_timeouts;

	return session->timer_start + min_t(unsigned long, timeout, MAX_TIMEOUT);
}

static bool timer_awaits_ack(const struct xcomm_ud_session *session)
{
	return session->acked != session->next_seq && !session->probe_due;
}

bool xcomm_ud_session_deadline(const struct xcomm_ud_session *session, unsigned long *deadline)
{
	if (session->nr_unacked && !session->ack_due)
		*deadline = session->unacked_since + ACK_DELAY;
	else if (timer_awaits_ack(session))
		*deadline = timer_probe_time(session);
	else
		return false;
	return true;
}

void xcomm_ud_session_expire(struct xcomm_ud_session *session, unsigned long now)
{
	session->ack_due |= session->nr_unacked;
	if (!timer_awaits_ack(session) || time_before(now, timer_probe_time(session)))
		return;

	/* One silence may only mean that the peer's engine had no CPU. */
	if (session->nr_timeouts == 1) {
		cwnd_halve(session);
		session->cwnd = LEAST_CWND;
	}
	session->nr_timeouts += session->nr_timeouts < MAX_BACKOFF;
	session->timer_start = now;
	session->probe_due = true;
	/* The probe's own round trip is the one to trust. */
	session->is_timing = false;
}
