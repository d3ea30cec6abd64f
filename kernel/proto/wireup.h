/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The handshake, from a transport's connection to an endpoint that is ready. */
#ifndef XCOMM_PROTO_WIREUP_H
#define XCOMM_PROTO_WIREUP_H

#include "proto/hostcache.h"
#include "proto/lane.h"

static inline const struct xcomm_greeting *xcomm_knock_greeting(const struct xcomm_knock *knock)
{
	return (const struct xcomm_greeting *)knock->greeting;
}

void xcomm_greeting_fill(struct xcomm_greeting *greeting, const struct xcomm_ep *ep);

/* Uses up the knock. The consumer hears of the endpoint only once the client has spoken. */
struct xcomm_ep *xcomm_wireup_accept(struct xcomm_worker *worker, struct xcomm_knock *knock,
				     const struct xcomm_ep_attr *attr);

void xcomm_wireup_established(struct xcomm_lane *lane);
void xcomm_wireup_failed(struct xcomm_lane *lane, int err);
/* Whether a listener may accept another client now. */
bool xcomm_wireup_has_room(struct xcomm_worker *worker);
void xcomm_wireup_expired(struct xcomm_alarm *alarm);
int xcomm_wireup_finish(struct xcomm_ep *ep);

int xcomm_on_hello(struct xcomm_lane *lane, const void *frame);
int xcomm_on_welcome(struct xcomm_lane *lane, const void *frame);

/* join.c: the lanes after the first. */
unsigned int xcomm_join_offer(struct xcomm_ep *ep, struct xcomm_frame_welcome *welcome);
int xcomm_join_start(struct xcomm_ep *ep, const struct xcomm_frame_welcome *welcome);
void xcomm_join_note(const struct xcomm_lane *lane, enum xcomm_host_event event);
int xcomm_join_check(struct xcomm_ep *ep);
void xcomm_join_knocked(struct xcomm_worker *worker, struct xcomm_knock *knock);
int xcomm_on_lanes(struct xcomm_lane *lane, const void *frame);

#endif
