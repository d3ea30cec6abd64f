/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef XCOMM_COMPAT_CRYPTO_H
#define XCOMM_COMPAT_CRYPTO_H

#include <crypto/algapi.h>
#include <crypto/hmac.h>
#include <crypto/sha2.h>
#include <linux/string.h>

#include "compat/config.h"

/* Older kernels have HMAC only as a transform, which each key would have to allocate. */
#ifndef XCOMM_HAVE_HMAC_SHA256
#define sha256_ctx sha256_state

static inline void xcomm_hmac_half(const u8 *key, size_t key_length, u8 pad, const u8 *data,
				   size_t length, u8 *out)
{
	u8 block[SHA256_BLOCK_SIZE];
	struct sha256_ctx hash;

	for (size_t i = 0; i < sizeof(block); i++)
		block[i] = (i < key_length ? key[i] : 0) ^ pad;
	sha256_init(&hash);
	sha256_update(&hash, block, sizeof(block));
	sha256_update(&hash, data, length);
	sha256_final(&hash, out);
	memzero_explicit(block, sizeof(block));
}

/* For keys of one block at most. */
static inline void hmac_sha256_usingrawkey(const u8 *key, size_t key_length, const u8 *data,
					   size_t length, u8 *out)
{
	u8 inner[SHA256_DIGEST_SIZE];

	xcomm_hmac_half(key, key_length, HMAC_IPAD_VALUE, data, length, inner);
	xcomm_hmac_half(key, key_length, HMAC_OPAD_VALUE, inner, sizeof(inner), out);
}
#endif

#endif
