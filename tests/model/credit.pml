/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Endless messages of one or two cells in a FIFO of four, with counts that wrap at eight. No unread
 * cell is overwritten, the engine holds and drains a bounded number, and all cells come back.
 */
#include "rules.h"

mtype = { none, spare_cell, zero_next, copy_first, withhold, free_later, not_while_draining };

#define CELLS 4
#define MOST_HELD 1
#define PAYLOAD 3
#define WRAP(n) ((n) & 7)
#define HAS_ROOM(n) (WRAP(limit - tail - n - RULE(spare_cell)) < 4)
#define SPAN(at, n) (((1 << (n)) - 1) << (at) % CELLS)

byte cell[CELLS + 1], unread; /* a first cell holds the size */
byte head, freed_by_library, freed_by_kernel, withheld, held;
bool is_closed; /* the gate; match.pml shows that both sides agree on the head */

active proctype sender() {
	byte tail, limit = CELLS, n;

	do
	:: d_step { !HAS_ROOM(2); limit = freed_by_library }
		limit = WRAP(limit + freed_by_kernel + CELLS)
	:: atomic {
			if :: HAS_ROOM(1) -> n = 1 :: HAS_ROOM(2) -> n = 2 fi;
			assert(!(unread & (SPAN(tail, n) | SPAN(tail + n, 1))));
			cell[tail % CELLS + 1] = (n == 2 -> PAYLOAD : cell[tail % CELLS + 1]);
			cell[(tail + n) % CELLS] = (RULE(zero_next) -> 0 : cell[(tail + n) % CELLS])
		}
		d_step {
			cell[tail % CELLS] = n; unread = unread | SPAN(tail, n);
			tail = WRAP(tail + n); n = 0
		}
	od
}

/* What has been read counts as junk, which no reader may take for a size. */
inline read(at, n) {
	assert(n < PAYLOAD && (unread & SPAN(at, n)) == SPAN(at, n));
	unread = unread & ~SPAN(at, n); cell[at % CELLS] = PAYLOAD;
	cell[at % CELLS + n - 1] = PAYLOAD
}

active proctype library() {
	byte at, n;

	do
	:: d_step { !is_closed && cell[head]; at = head; n = cell[at]; head = (head + n) % CELLS;
		    if :: RULE(copy_first) -> read(at, n); at = 0 :: else fi }
		d_step {
			if :: !RULE(copy_first) -> read(at, n) :: else fi;
			freed_by_library = WRAP(freed_by_library + n); at = 0; n = 0
		}
	od
}

inline free_cells(may) {
	if
	:: may && (held <= MOST_HELD || !RULE(withhold)) ->
		freed_by_kernel = WRAP(freed_by_kernel + withheld); withheld = 0
	:: else
	fi
}

active proctype engine() {
	byte n, drained;

	do
	:: atomic {
		cell[head] -> is_closed = true; n = cell[head];
		assert(withheld < CELLS); /* or an honest sender would get -EPROTO */
		read(head, n); head = (head + n) % CELLS; withheld = withheld + n; n = 0;
		if :: held++ :: free_cells(!RULE(not_while_draining)) fi;
		drained++; assert(held < MOST_HELD + CELLS && drained < CELLS)
	   }
	:: d_step { is_closed; is_closed = false; drained = 0; free_cells(true) }
	:: d_step { !is_closed && held; held--; free_cells(RULE(free_later));
		    assert(held || !withheld) }
	od
}
