// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "auth/noise.h"
#include "compat/export.h"

#define PROTOCOL_NAME "Noise_NNpsk0_25519_ChaChaPoly_SHA256"

/* The specification's HKDF(). @outputs ends with NULL, and may hold @salt. */
static void noise_hkdf(const u8 *salt, const u8 *input, size_t length, u8 *const *outputs)
{
	u8 secret[XCOMM_HASH_SIZE], block[XCOMM_HASH_SIZE + 1];
	size_t used = 0;

	xcomm_hmac(salt, input, length, secret);
	for (u8 i = 0; outputs[i]; i++) {
		block[used] = i + 1;
		xcomm_hmac(secret, block, used + 1, outputs[i]);
		used = XCOMM_HASH_SIZE;
		memcpy(block, outputs[i], used);
	}
	memzero_explicit(secret, sizeof(secret));
	memzero_explicit(block, sizeof(block));
}

static void noise_mix_hash(struct xcomm_noise *noise, const u8 *data, size_t length)
{
	struct sha256_ctx hash;

	sha256_init(&hash);
	sha256_update(&hash, noise->hash, sizeof(noise->hash));
	sha256_update(&hash, data, length);
	sha256_final(&hash, noise->hash);
}

static void noise_mix_key(struct xcomm_noise *noise, const u8 *input)
{
	u8 *const outputs[] = { noise->chaining_key, noise->key, NULL };

	noise_hkdf(noise->chaining_key, input, CURVE25519_KEY_SIZE, outputs);
}

void xcomm_noise_init(struct xcomm_noise *noise, const u8 *psk, const void *prologue, size_t length)
{
	u8 mixed[XCOMM_HASH_SIZE];
	u8 *const outputs[] = { noise->chaining_key, mixed, noise->key, NULL };

	sha256(PROTOCOL_NAME, strlen(PROTOCOL_NAME), noise->hash);
	memcpy(noise->chaining_key, noise->hash, sizeof(noise->hash));
	noise_mix_hash(noise, prologue, length);

	noise_hkdf(noise->chaining_key, psk, XCOMM_HASH_SIZE, outputs);
	noise_mix_hash(noise, mixed, sizeof(mixed));
	memzero_explicit(mixed, sizeof(mixed));

	curve25519_generate_secret(noise->ephemeral);
	noise->nr_messages = 0;
}
EXPORT_SYMBOL_FOR_XCOMM_TESTS(xcomm_noise_init);

/* The token e and, in the second message, ee. Each sets a new key, so every nonce is zero. */
static bool noise_mix_ephemeral(struct xcomm_noise *noise, const u8 *public)
{
	u8 shared[CURVE25519_KEY_SIZE];

	noise_mix_hash(noise, public, CURVE25519_KEY_SIZE);
	noise_mix_key(noise, public);
	if (!noise->nr_messages++)
		return true;
	if (!curve25519(shared, noise->ephemeral, noise->remote))
		return false;
	noise_mix_key(noise, shared);
	memzero_explicit(shared, sizeof(shared));
	return true;
}

bool xcomm_noise_write(struct xcomm_noise *noise, const void *payload, size_t length, u8 *message)
{
	u8 *sealed = message + CURVE25519_KEY_SIZE;

	if (!curve25519_generate_public(message, noise->ephemeral) ||
	    !noise_mix_ephemeral(noise, message))
		return false;
	chacha20poly1305_encrypt(sealed, payload, length, noise->hash, sizeof(noise->hash), 0,
				 noise->key);
	noise_mix_hash(noise, sealed, length + CHACHA20POLY1305_AUTHTAG_SIZE);
	return true;
}
EXPORT_SYMBOL_FOR_XCOMM_TESTS(xcomm_noise_write);

bool xcomm_noise_read(struct xcomm_noise *noise, const u8 *message, size_t length, void *payload)
{
	const u8 *sealed = message + CURVE25519_KEY_SIZE;

	length += CHACHA20POLY1305_AUTHTAG_SIZE;
	memcpy(noise->remote, message, sizeof(noise->remote));
	if (!noise_mix_ephemeral(noise, message) ||
	    !chacha20poly1305_decrypt(payload, sealed, length, noise->hash, sizeof(noise->hash), 0,
				      noise->key))
		return false;
	noise_mix_hash(noise, sealed, length);
	return true;
}
EXPORT_SYMBOL_FOR_XCOMM_TESTS(xcomm_noise_read);

void xcomm_noise_split(const struct xcomm_noise *noise, u8 *initiator, u8 *responder)
{
	u8 *const outputs[] = { initiator, responder, NULL };

	noise_hkdf(noise->chaining_key, "", 0, outputs);
}
EXPORT_SYMBOL_FOR_XCOMM_TESTS(xcomm_noise_split);
