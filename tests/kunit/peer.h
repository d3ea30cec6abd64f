/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The protocol by hand, from a raw end of the scripted transport. */
#ifndef XCOMM_KUNIT_PEER_H
#define XCOMM_KUNIT_PEER_H

#include "frame.h"
#include "rig.h"

/* One that the rig's server takes. */
struct xcomm_greeting peer_greeting(void);

/* Knocks at the rig's listener. */
struct scripted_end *peer_knock(struct rig *rig, const struct xcomm_greeting *greeting);

/* Zero if the knock was accepted, and otherwise as scripted_raw_status(). */
int peer_await_answer(struct rig *rig, struct scripted_end *peer);

/* Has the rig's client dial a raw port, and accepts the knock or rejects it with @reason. */
struct scripted_end *peer_be_dialled(struct rig *rig, u8 reason);

/* As one packet. */
void peer_send(struct rig *rig, struct scripted_end *peer, const struct frame_spec *specs,
	       unsigned int nr);

#define PEER_SEND(rig, peer, ...) peer_send(rig, peer, &(struct frame_spec)FRAME(__VA_ARGS__), 1)

/* The next frame, which must be of this type. */
union frame peer_expect(struct rig *rig, struct scripted_end *peer, enum xcomm_frame_type type);

/*
 * Waits until all that was sent has been handled, and drops what comes meanwhile.
 * Returns false if the connection has ended.
 */
bool peer_sync(struct rig *rig, struct scripted_end *peer);

#endif
