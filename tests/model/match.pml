/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The library and the engine, taking turns at the gate, must pair as a single matcher would.
 * Receives are the bits 1, 2 and 4, in order of age, and share two places. Messages 0 and 1 come
 * from one peer, each by FIFO or by frame, and 2 from the network. The engine waits for no step of
 * the library's, so the search includes a library that is frozen at each. To keep it small, the
 * cancel and the list of patterns each come with only one choice of frames.
 */
#include "rules.h"

mtype = { none, changed_bit, late_posted, late_taken, catch_up, busy_places, see_unexpected,
	  see_kernel_receives, adopt_rivals, widen, adopt_named, library_after, engine_after,
	  drain_first, unlist };

#define CLOSED 1
#define CHANGED 2
#define RECV 4
#define FIFO 8 /* bits 4 to 6: the place, its new posted bit, and the low bit of the new count */
#define TAG(m) ((m) & 1)
#define FITS(r, m) (accepts[TAG(m)] & (r))
#define RIVALS(a, b) ((accepts[0] & (a)) && (accepts[0] & (b)) || \
		      (accepts[1] & (a)) && (accepts[1] & (b)))
#define AT(set, p) ((set) >> (p) & 1 -> place[p] : 0)
#define HELD(set) (AT(set, 0) | AT(set, 1))
#define OLDEST(set) ((set) & -(set))
#define PLACE(set, r) (AT(set, 1) == (r))
/* What the peer has sent: the message at a position of the FIFO, and the frames before it. */
#define MSG(at) ((at) + (framed & 1))
#define HAS(at) (MSG(at) < 2 && !(framed >> MSG(at) & 1))
#define AFTER (framed & 1)
#define HEAD (by_library + by_kernel + \
	      (RULE(late_taken) && (step & FIFO) -> ((step >> 6) - by_library) & 1 : 0))

byte gate, posted, taken, busy, place[2], by_library, by_kernel, handled, framed, accepts[2];
byte listed; /* the tags that the kernel's receives fit, or zero without a list */
bool locked;
byte step, live, k, p, set; /* the engine's own */
chan receives = [3] of { byte, bit, bit }; /* and whether each fits tags 0 and 1 */
chan unexpected = [3] of { byte, bit };
byte waiting, arrived; /* the single matcher's */

inline check_arrival(m, r) {
	assert(!(arrived >> m & 1) && (m != 1 || (arrived & 1)));
	assert(r == OLDEST(FITS(waiting, m)));
	arrived = arrived | 1 << m; waiting = waiting & ~r
}
#define IS_UNEXPECTED(r) \
	(FITS(r, 0) && unexpected??[_, 0] || FITS(r, 1) && unexpected??[_, 1])

inline enter() {
	d_step { !locked; locked = true; step = gate; gate = CLOSED | CHANGED }
	d_step {
		live = posted;
		if
		:: RULE(late_posted) && (step & RECV) ->
			p = step >> 4 & 1; live = live & ~(1 << p) | (step >> 5 & 1) << p
		:: else
		fi;
		live = (live ^ taken) & ~busy; p = 0
	}
}
/* In one step with the work, since the library's next step fails before and after alike. */
inline leave() {
	assert(HAS(HEAD) || ((arrived | framed) & 3) == 3);
	gate = step | (RULE(changed_bit) -> CHANGED : 0);
	locked = false; step = 0; live = 0; k = 0; p = 0; set = 0
}
inline adopt(r) {
	p = 1 << PLACE(live, r); live = live & ~p; busy = busy | p; taken = taken ^ p
}
inline queue(r) { receives!r, FITS(r, 0) > 0, FITS(r, 1) > 0 }
inline arrive(m) {
	if
	:: !TAG(m) && receives??[_, 1, _] -> receives??k, 1, _
	:: TAG(m) && receives??[_, _, 1] -> receives??k, _, 1
	:: else ->
		k = OLDEST(FITS(HELD(live), m));
		if :: k -> adopt(k) :: else -> unexpected!m, TAG(m) fi
	fi;
	check_arrival(m, k); k = 0; p = 0
}
#define MAY_TAKE (HAS(HEAD) && (AFTER <= handled || !RULE(engine_after)))
inline take() { set = MSG(HEAD); by_kernel++; arrive(set); set = 0 }

proctype engine() {
end:	do
	:: !(arrived & 4) -> enter(); d_step { arrive(2); leave() }
	:: HAS(by_library + by_kernel) ->
		enter(); d_step { if :: MAY_TAKE -> take() :: else fi; leave() }
	:: framed == 2 && !listed && len(receives) ->
		enter();
		d_step {
			listed = (receives??[_, 1, _] -> 1 : 0) | (receives??[_, _, 1] -> 2 : 0);
			leave()
		}
	:: framed & ~arrived ->
		enter();
		d_step {
			do :: RULE(drain_first) && MAY_TAKE -> take() :: else -> break od;
			set = (framed & ~arrived & 1 -> 0 : 1); arrive(set); handled++; leave()
		}
	:: (waiting & 1) && !framed -> /* a cancel, from another thread */
		enter();
		d_step {
			if
			:: RULE(adopt_named) && (HELD(live) & 1) -> adopt(1); k = 1
			:: receives??[1, _, _] -> receives??1, _, _; k = 1
			:: else
			fi;
			assert(k == (waiting & 1)); waiting = waiting & ~k; leave()
		}
	/* A long message completes its receive at any later time. */
	:: d_step { !locked && (busy & 1) && !receives??[eval(place[0]), _, _]; busy = busy & 2 }
	:: d_step { !locked && (busy & 2) && !receives??[eval(place[1]), _, _]; busy = busy & 1 }
	od
}

inline look_at_gate() {
	if
	:: !(gate & CHANGED)
	:: d_step { (gate & (CHANGED | CLOSED)) == CHANGED; gate = 0; last = 0 }
		seen = (RULE(catch_up) -> taken : seen)
	fi
}
#define FLIP (RECV | i << 4 | (~posted >> i & 1) << 5)
#define FAIL i = 0; m = 0; r = 0; goto end
#define KERNEL_MAY_WANT(m) (len(receives) && (!listed || listed >> TAG(m) & 1))
#define USED (posted ^ seen | (RULE(busy_places) -> busy : 0))

init {
	byte next = 1, last, seen, i, m, r;

	atomic { select(framed : 0 .. 2); run engine() }
end:	do
	:: atomic { next < 8 && !((accepts[0] | accepts[1]) & next) ->
		if :: m = 1 :: m = 2 :: m = 3 fi;
		accepts[0] = accepts[0] | (m & 1) * next; accepts[1] = accepts[1] | m / 2 * next;
		m = 0 }
	:: (accepts[0] | accepts[1]) & next -> /* xcomm_recv_post() */
		enter();
		d_step {
			if
			:: FITS(next, 0) && FITS(next, 1) && len(unexpected) -> unexpected?_, _
			:: FITS(next, 0) && unexpected??[_, 0] -> unexpected??_, 0
			:: FITS(next, 1) && unexpected??[_, 1] -> unexpected??_, 1
			:: else ->
				k = next; set = next; listed = (RULE(unlist) -> 0 : listed);
				do
				:: k > 1 && RULE(adopt_rivals) ->
					k = k / 2; m = (RULE(widen) -> set : next);
					set = set | (RIVALS(k, m) -> HELD(live) & k : 0)
				:: else -> break
				od;
				do
				:: set != next -> k = OLDEST(set); set = set - k; adopt(k); queue(k)
				:: else -> break
				od;
				queue(next); waiting = waiting | next
			fi;
			next = next * 2; m = 0; leave()
		}
	:: (accepts[0] | accepts[1]) & next -> /* xcomm_direct_recv() */
		look_at_gate();
		atomic {
			if
			:: RULE(see_unexpected) && IS_UNEXPECTED(next) || USED == 3 -> FAIL
			:: else -> i = USED & 1
			fi
		}
		place[i] = next;
		atomic {
			if :: gate != last -> FAIL :: else -> last = FLIP; gate = last fi;
			assert(!IS_UNEXPECTED(next)); waiting = waiting | next; next = next * 2
		}
		d_step { posted = posted ^ 1 << i; i = 0 }
	:: HAS(by_library + by_kernel) -> /* take_message() */
		look_at_gate();
		atomic {
			m = by_library + by_kernel; r = OLDEST(FITS(HELD(posted ^ seen), MSG(m)));
			if
			:: !HAS(m) || RULE(library_after) && AFTER > handled || !r ||
			   RULE(see_kernel_receives) && KERNEL_MAY_WANT(MSG(m)) -> FAIL
			:: else -> m = MSG(m); i = PLACE(posted ^ seen, r)
			fi
		}
		atomic {
			if :: gate != last -> FAIL :: else fi;
			last = FLIP | FIFO | (by_library + 1 & 1) << 6; gate = last;
			check_arrival(m, r)
		}
		posted = posted ^ 1 << i;
		/* It reads the buffer's address only now. */
		d_step { assert(place[i] == r); by_library++; i = 0; m = 0; r = 0 }
	od
}
