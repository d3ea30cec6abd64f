// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "auth/scram.h"
#include "compat/export.h"

void xcomm_scram_compute(struct xcomm_scram *scram, const u8 *key, const void *message,
			 size_t length)
{
	struct {
		u8 client[XCOMM_HASH_SIZE];
		u8 stored[XCOMM_HASH_SIZE];
		u8 server[XCOMM_HASH_SIZE];
	} keys;

	xcomm_hmac(key, "Client Key", strlen("Client Key"), keys.client);
	sha256(keys.client, sizeof(keys.client), keys.stored);
	xcomm_hmac(keys.stored, message, length, scram->client_proof);
	crypto_xor(scram->client_proof, keys.client, sizeof(keys.client));

	xcomm_hmac(key, "Server Key", strlen("Server Key"), keys.server);
	xcomm_hmac(keys.server, message, length, scram->server_signature);
	memzero_explicit(&keys, sizeof(keys));
}
EXPORT_SYMBOL_FOR_XCOMM_TESTS(xcomm_scram_compute);
