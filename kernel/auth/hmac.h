/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef XCOMM_AUTH_HMAC_H
#define XCOMM_AUTH_HMAC_H

#include "compat/crypto.h"

/* Of every key, digest and signature here. */
#define XCOMM_HASH_SIZE SHA256_DIGEST_SIZE

/* HMAC-SHA-256. @out may be @key. */
static inline void xcomm_hmac(const u8 *key, const void *data, size_t length, u8 *out)
{
	hmac_sha256_usingrawkey(key, XCOMM_HASH_SIZE, data, length, out);
}

#endif
