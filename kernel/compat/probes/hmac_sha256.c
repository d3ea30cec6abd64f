// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <crypto/sha2.h>

void probe(struct hmac_sha256_ctx *ctx, const u8 *key)
{
	hmac_sha256_init_usingrawkey(ctx, key, 1);
}
