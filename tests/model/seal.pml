/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Three sends, by FIFO or by frame, to a receiver that polls, sleeps and seals, while either side
 * may close. Each send that succeeds is delivered once and in order, with no further poll.
 */
#include "rules.h"

mtype = { none, commit_by_swap, seal_by_swap, peek_again, seal_at_rest, seal_after_frame,
	  seal_for_close, limit_if_queued, count_stops_at_close };

#define SEALED 255
#define CLOSING 10
#define DONE 11
#define CREDIT 12

byte size[4], after[4]; /* a size is the message's number */
chan frames = [6] of { byte };
byte accepted, delivered;

/* The sender. */
chan sendq = [3] of { byte };
byte sent, frames_sent, k;
bool limit = true, locked, is_ending, done_sent, credit_sent;

/* The receiver. */
byte head, handled;
bool is_polling = true, is_open = true, is_closing, is_due, done_seen;

inline emit(what) { frames!what; sent++ }
#define IS_CLEAR (!is_ending && (!len(sendq) || !RULE(limit_if_queued)))
/* A count that included DONE would put a message that is half sent behind it. */
inline update() {
	frames_sent = (IS_CLEAR || !RULE(count_stops_at_close) -> sent : frames_sent);
	d_step { limit = IS_CLEAR; locked = false }
}

active proctype library() {
	byte tail;

end:	do
	:: accepted < 3 && limit && !size[tail] ->
		after[tail] = frames_sent;
		d_step {
			if
			:: size[tail] && RULE(commit_by_swap)
			:: else -> accepted++; size[tail] = accepted; tail++
			fi
		}
	:: d_step { accepted < 3 && !locked && !is_ending;
		    locked = true; accepted++; sendq!accepted }
		update()
	od
}

active proctype sending_engine() {
end:	do
	:: d_step { !locked && len(sendq); locked = true; sendq?k; emit(k); k = 0 } update()
	:: d_step { !locked && !credit_sent; locked = true; credit_sent = true; emit(CREDIT) }
		update()
	:: d_step { !locked && !is_ending; locked = true; is_ending = true;
		    if :: !is_closing -> emit(CLOSING) :: else fi } /* or it has heard that */
		update()
	:: d_step { !locked && is_ending && !done_sent && !len(sendq);
		    locked = true; done_sent = true; emit(DONE) }
		update()
	od
}

#define SHOULD_BE_OPEN (is_polling && !(is_closing && RULE(seal_for_close)))
#define IS_READY (size[head] && after[head] <= handled)
inline deliver(n) { delivered++; assert(n == delivered && !done_seen) }
inline drain(seal) {
	do
	:: d_step { is_open && IS_READY; deliver(size[head]); head++ }
	:: !is_open || !IS_READY && !(seal) -> break
	:: is_open && !IS_READY && (seal) ->
		d_step {
			if
			:: size[head] && RULE(seal_by_swap)
			:: else -> size[head] = SEALED; is_open = false
			fi
		}
		if :: is_open && IS_READY && RULE(peek_again) :: else -> break fi
	od;
	skip
}

active proctype receiver() {
	byte frame;

end:	do
	:: frames?frame -> /* lane_take_beside_fifo() */
		drain(!SHOULD_BE_OPEN);
		d_step {
			if
			:: frame < CLOSING -> deliver(frame)
			:: frame == CLOSING -> is_closing = true
			:: frame == DONE -> done_seen = true
			:: else
			fi;
			handled++; frame = 0;
			if
			:: !is_open && SHOULD_BE_OPEN -> size[head] = 0; is_open = true
			:: else
			fi
		}
		if :: RULE(seal_after_frame) && !SHOULD_BE_OPEN -> drain(true) :: else fi
	:: d_step { is_polling && is_open && IS_READY; deliver(size[head]); head++ }
	:: d_step { is_polling = !is_polling; is_due = !is_polling && RULE(seal_at_rest) }
	:: is_due || is_polling -> is_due = false; drain(true) /* at rest, or for idleness */
	:: is_closing = true
	:: d_step { done_seen || !(is_polling && is_open) && !is_due && !len(frames) && !len(sendq);
		    assert(delivered == accepted) }
	od
}
