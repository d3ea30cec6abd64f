/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The wake-ups and publications, on two CPUs with weak memory. Each word is a bit. Stores wait in a
 * buffer and leave it in any order, and loads come from a view whose words are each refreshed at
 * any time. A store that passes an earlier load is spelled out where it matters.
 */
#include "rules.h"

mtype = { none, kick_barrier, attention_barrier, look_after_clearing, completion_barrier,
	  rest_barrier, enter_if_late, wake_at_rest, publish_release, publish_acquire,
	  free_release };

byte memory, view[2], dirty[2], buffer[2];
bool was_woken;

#define MIX(old, new, words) ((old) & ~(words) | (new) & (words))
#define LOAD(word) (MIX(view[_pid], buffer[_pid], dirty[_pid]) & (word))
inline store(word, value) {
	d_step { dirty[_pid] = dirty[_pid] | word;
		 buffer[_pid] = MIX(buffer[_pid], (value) * word, word) }
}
inline release(rule) { !dirty[_pid] || !RULE(rule) } /* before its store */
inline acquire(rule) { view[_pid] = (RULE(rule) -> memory : view[_pid]) } /* after its load */
inline barrier(rule) { release(rule); acquire(rule) }

mtype = { attention, completions, publication, freeing };
mtype test;
#define WOKEN 1 /* or busy_poll's end: any reason for a kick */
#define ATTENTION 2
#define HAS_COMPLETIONS 1
#define IS_POLLING 2
/* A message and its size, frames_sent and send_limit, or either side's writes and the gate. */
#define DATA 1
#define FLAG 2

active [2] proctype cpu() {
	bool saw;

	if
	:: test == attention && !_pid -> /* engine_kick() */
		store(WOKEN, 1); barrier(kick_barrier); store(ATTENTION, 1)
	:: test == attention && _pid -> /* xcomm_direct_poll_end(), after an idle turn */
		store(ATTENTION, 0); barrier(attention_barrier);
		if :: LOAD(WOKEN) && RULE(look_after_clearing) -> store(ATTENTION, 1) :: else fi
	:: test == completions && !_pid -> /* xcomm_direct_complete() */
		store(HAS_COMPLETIONS, 1); barrier(completion_barrier);
		if :: !LOAD(IS_POLLING) && RULE(enter_if_late) -> was_woken = true :: else fi
	:: test == completions && _pid -> /* xcomm_direct_rest() */
		store(IS_POLLING, 0); barrier(rest_barrier);
		if :: LOAD(HAS_COMPLETIONS) && RULE(wake_at_rest) -> was_woken = true :: else fi
	:: test == publication && !_pid -> store(DATA, 1); release(publish_release); store(FLAG, 1)
	:: test == publication && _pid -> LOAD(FLAG); acquire(publish_acquire); assert(LOAD(DATA))
	:: test == freeing && !_pid -> /* a reader of cells, or the engine of a receive's place */
		if
		:: saw = LOAD(DATA) > 0; store(FLAG, 1)
		:: !RULE(free_release) -> store(FLAG, 1); saw = LOAD(DATA) > 0
		fi;
		assert(!saw)
	:: test == freeing && _pid -> LOAD(FLAG); store(DATA, 1)
	fi
}

active proctype hardware() {
	byte c, word;

	atomic {
		if :: test = attention :: test = completions :: test = publication
		   :: test = freeing fi;
		memory = (test == attention -> ATTENTION : (test == completions -> IS_POLLING : 0));
		view[0] = memory; view[1] = memory
	}
	do
	:: atomic {
		dirty[0] || dirty[1] || view[0] != memory || view[1] != memory ->
		select(c : 0 .. 1); select(word : 1 .. 2);
		memory = MIX(memory, buffer[c], dirty[c] & word); dirty[c] = dirty[c] & ~word;
		view[c] = MIX(view[c], memory, word); c = 0; word = 0
	   }
	:: timeout -> break
	od;
	assert(test != attention || (memory & ATTENTION));
	assert(test != completions || was_woken)
}
