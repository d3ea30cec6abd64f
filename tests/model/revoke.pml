/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A sender's mapping is taken back while it writes a message that spans two pages, and the peer
 * still reads. The message must arrive whole if the send succeeds, and not at all otherwise.
 */
#include "rules.h"

mtype = { none, filler_of_ones, filler_waits };

bool is_mapped[2], is_revoked, is_unmapped, sees_filler[2];
byte word[2], filler = (RULE(filler_of_ones) -> 255 : 0); /* the size, and the payload's end */

/* A fault that gave the filler before the other page is unmapped would tear the message. */
inline touch(page) {
	if
	:: is_mapped[page] || sees_filler[page]
	:: !is_mapped[page] && !is_revoked -> is_mapped[page] = true
	:: !is_mapped[page] && is_revoked && (is_unmapped || !RULE(filler_waits)) ->
		sees_filler[page] = true
	fi
}

active proctype sender() {
	bool is_sent;

	atomic { touch(0); is_sent = !(sees_filler[0] -> filler : word[0]) }
	atomic { touch(1); word[1] = is_sent && !sees_filler[1] }
	atomic {
		touch(0);
		is_sent = is_sent && !(sees_filler[0] -> filler : word[0]);
		word[0] = is_sent && !sees_filler[0]
	}
	assert(word[0] == is_sent && (!word[0] || word[1]))
}

active proctype engine() {
	is_revoked = true;
	do
	:: is_mapped[0] -> is_mapped[0] = false
	:: is_mapped[1] -> is_mapped[1] = false
	:: else -> break
	od;
	is_unmapped = true
}
