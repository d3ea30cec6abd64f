/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The handshake Noise_NNpsk0_25519_ChaChaPoly_SHA256, of revision 34 of the Noise
 * Protocol Framework. The initiator writes and then reads, and the responder the reverse:
 *
 *   -> psk, e
 *   <- e, ee
 */
#ifndef XCOMM_AUTH_NOISE_H
#define XCOMM_AUTH_NOISE_H

#include <crypto/chacha20poly1305.h>
#include <crypto/curve25519.h>

#include "auth/hmac.h"

/* What a message has besides its payload. */
#define XCOMM_NOISE_OVERHEAD (CURVE25519_KEY_SIZE + CHACHA20POLY1305_AUTHTAG_SIZE)

/* Its owner guards it, and wipes it. */
struct xcomm_noise {
	u8 chaining_key[XCOMM_HASH_SIZE];
	u8 hash[XCOMM_HASH_SIZE];
	u8 key[XCOMM_HASH_SIZE];
	u8 ephemeral[CURVE25519_KEY_SIZE]; /* the private key */
	u8 remote[CURVE25519_KEY_SIZE];
	u8 nr_messages;
};

void xcomm_noise_init(struct xcomm_noise *noise, const u8 *psk, const void *prologue,
		      size_t length);

/* @length is the payload's. Both return false if the peer has not proved the key. */
bool xcomm_noise_write(struct xcomm_noise *noise, const void *payload, size_t length, u8 *message);
bool xcomm_noise_read(struct xcomm_noise *noise, const u8 *message, size_t length, void *payload);

/* After the second message: the keys with which each side sends. */
void xcomm_noise_split(const struct xcomm_noise *noise, u8 *initiator, u8 *responder);

#endif
