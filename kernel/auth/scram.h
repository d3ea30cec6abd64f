/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The proofs of SCRAM-SHA-256 (RFC 5802 and RFC 7677), by which both sides show a shared key. */
#ifndef XCOMM_AUTH_SCRAM_H
#define XCOMM_AUTH_SCRAM_H

#include "auth/hmac.h"

struct xcomm_scram {
	u8 client_proof[XCOMM_HASH_SIZE];
	u8 server_signature[XCOMM_HASH_SIZE];
};

/* @key is the RFC's SaltedPassword, and @message its AuthMessage. */
void xcomm_scram_compute(struct xcomm_scram *scram, const u8 *key, const void *message,
			 size_t length);

#endif
