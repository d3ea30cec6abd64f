/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * What the two sides of a connection prove to each other:
 *
 *                  with a key                    encrypted
 *   greeting  -->  a nonce and a MAC             the same; with the answer, Noise's prologue
 *   answer    <--  a nonce                       a nonce
 *   HELLO     -->  the token, SCRAM's proof      Noise's first message, with the token
 *   WELCOME   <--  SCRAM's signature             Noise's second message
 *
 * The MAC turns strangers away before they cost anything. It can be replayed, so
 * only HELLO lets a client in. Noise alone would do for both columns, but its four
 * multiplications on the curve cost more than all the rest of a connection.
 * Without a key only the token is checked, and within a host only the MAC.
 */
#ifndef XCOMM_PROTO_EP_AUTH_H
#define XCOMM_PROTO_EP_AUTH_H

#include "auth/noise.h"
#include "auth/scram.h"
#include "proto/ep/endpoint.h"

/* One for each lane. Guarded by the engine lock. */
struct xcomm_auth {
	struct xcomm_greeting greeting;
	struct xcomm_answer answer;
	union {
		struct xcomm_scram scram;
		struct xcomm_noise noise;
	};
};

xcomm_handle xcomm_token_identity(const u8 *token);

static inline bool xcomm_attr_has_key(const struct xcomm_ep_attr *attr)
{
	static const u8 none[XCOMM_AUTH_KEY_SIZE];

	return crypto_memneq(attr->auth_key, none, sizeof(none));
}

/* Whether an endpoint with @attr may use @transport. */
static inline bool xcomm_attr_allows(const struct xcomm_ep_attr *attr,
				     const struct xcomm_transport *transport)
{
	return !(attr->flags & XCOMM_EP_ENCRYPT) || transport->within_host || transport->encrypt;
}

/* Replaces the key in @attr by one that also depends on @secret, of at most 16 bytes. */
void xcomm_attr_mix_key(struct xcomm_ep_attr *attr, const void *secret, size_t length);

/* That of a worker address. It covers the ports, since a permit is shown for only one of them. */
void xcomm_attr_mix_address(struct xcomm_ep_attr *attr, const u8 *secret, const u16 *ports);

/*
 * The group of the peers that have this key, or zero without one. The workers of a job each have
 * another key for their address, so theirs is made of the key as it is before that.
 */
u64 xcomm_attr_group(const struct xcomm_worker *worker, const struct xcomm_ep_attr *attr,
		     bool is_job);

static inline const struct xcomm_greeting *
xcomm_conn_req_greeting(const struct xcomm_conn_req *conn_req)
{
	return (const struct xcomm_greeting *)conn_req->greeting;
}

void xcomm_greeting_fill(struct xcomm_greeting *greeting, const struct xcomm_ep *ep);

/* The last step in making a greeting. */
void xcomm_greeting_sign(struct xcomm_greeting *greeting, const struct xcomm_ep_attr *attr);
/* Why a listener with @attr rejects it, or zero. */
u8 xcomm_greeting_verify(const struct xcomm_greeting *greeting, const struct xcomm_ep_attr *attr);
void xcomm_answer_fill(struct xcomm_answer *answer, const struct xcomm_ep_attr *attr);

/* Whether a server with @attr can give this client all the encryption that either side wants. */
bool xcomm_auth_can_encrypt(struct xcomm_conn_req *conn_req, const struct xcomm_ep_attr *attr);
/* Once both the greeting and the answer are known. */
void xcomm_auth_begin(struct xcomm_lane *lane);
/* These give -EKEYREJECTED. All else in WELCOME must be filled in before its proof. */
int xcomm_hello_prove(struct xcomm_lane *lane, union xcomm_proof *proof);
int xcomm_hello_verify(struct xcomm_lane *lane, const union xcomm_proof *proof);
int xcomm_welcome_prove(struct xcomm_lane *lane, struct xcomm_frame_welcome *welcome);
int xcomm_welcome_verify(struct xcomm_lane *lane, const struct xcomm_frame_welcome *welcome);
/* Once WELCOME is queued or verified. Starts the encryption, if there is to be any. */
int xcomm_auth_end(struct xcomm_lane *lane);

#endif
