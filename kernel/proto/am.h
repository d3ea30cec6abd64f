/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Active messages at their receiver. One that is whole, or is a rendezvous, moves
 * to the arena and becomes a claimed message, which an event announces.
 */
#ifndef XCOMM_PROTO_AM_H
#define XCOMM_PROTO_AM_H

#include "proto/msg.h"

int xcomm_am_handler_set(struct xcomm_worker *worker, u32 id, u64 user_data);
int xcomm_am_handler_remove(struct xcomm_worker *worker, u32 id);
/* Needs no lock, once the worker has no endpoint. */
void xcomm_am_handlers_free(struct xcomm_worker *worker);

int xcomm_am_arrive(struct xcomm_msg *msg, const void *rest, size_t length);
/* All that will come unasked is here. May free the message. */
void xcomm_am_dispatch(struct xcomm_msg *msg);
/* If worker->am_queue_may_move. */
void xcomm_am_push(struct xcomm_worker *worker);

/* For msg.c. */
size_t xcomm_am_cost(const struct xcomm_msg *msg);
void xcomm_am_dequeue(struct xcomm_msg *msg);
void xcomm_am_free(struct xcomm_msg *msg);

#endif
