// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/random.h>

#include "compat/export.h"
#include "proto/ep/auth.h"
#include "proto/wire/destination.h"

/* A key is only ever used through HMAC, with messages that start differently for each purpose. */
#define NOISE_LABEL "Noise Key"
#define MIX_LABEL "Mixed Key"

#define NOISE_PAYLOAD (sizeof(union xcomm_proof) - XCOMM_NOISE_OVERHEAD)
#define WELCOME_COVERED offsetofend(struct xcomm_frame_welcome, source)

static_assert(XCOMM_AUTH_KEY_SIZE == XCOMM_HASH_SIZE && XCOMM_CIPHER_KEY_SIZE == XCOMM_HASH_SIZE);
static_assert(sizeof_field(struct xcomm_worker, token) == XCOMM_TOKEN_SIZE);
static_assert(NOISE_PAYLOAD == XCOMM_TOKEN_SIZE && NOISE_PAYLOAD >= WELCOME_COVERED);

struct transcript {
	struct xcomm_greeting greeting;
	struct xcomm_answer answer;
	u8 hello[offsetof(union xcomm_proof, signature)];
} __packed;

xcomm_handle xcomm_token_identity(const u8 *token)
{
	__le64 digest[XCOMM_HASH_SIZE / sizeof(__le64)];

	sha256(token, XCOMM_TOKEN_SIZE, (u8 *)digest);
	return xcomm_handle_of(XCOMM_HANDLE_PEER, le64_to_cpu(digest[0]));
}

void xcomm_attr_mix_key(struct xcomm_ep_attr *attr, const void *secret, size_t length)
{
	u8 message[sizeof(MIX_LABEL) + 16] = MIX_LABEL;

	memcpy(message + sizeof(MIX_LABEL), secret, length);
	xcomm_hmac(attr->auth_key, message, sizeof(MIX_LABEL) + length, attr->auth_key);
	memzero_explicit(message, sizeof(message));
}
EXPORT_SYMBOL_FOR_XCOMM_TESTS(xcomm_attr_mix_key);

void xcomm_attr_mix_address(struct xcomm_ep_attr *attr, const u8 *secret, const u16 *ports)
{
	__le16 wire[XCOMM_TRANSPORT_TCP];

	for (size_t i = 0; i < ARRAY_SIZE(wire); i++)
		wire[i] = cpu_to_le16(ports[i + 1]);
	xcomm_attr_mix_key(attr, secret, XCOMM_SECRET_SIZE);
	xcomm_attr_mix_key(attr, wire, sizeof(wire));
}

u64 xcomm_attr_group(const struct xcomm_worker *worker, const struct xcomm_ep_attr *attr,
		     bool is_job)
{
	u64 words[1 + XCOMM_AUTH_KEY_SIZE / sizeof(u64)] = { is_job }, group;

	if (!is_job && !xcomm_attr_has_key(attr))
		return 0;
	memcpy(words + 1, attr->auth_key, XCOMM_AUTH_KEY_SIZE);
	group = siphash(words, sizeof(words), &worker->ctx->key_secret) ?: 1;
	memzero_explicit(words, sizeof(words));
	return group;
}

static u8 auth_encrypt_flag(const struct xcomm_ep_attr *attr)
{
	return attr->flags & (XCOMM_EP_ENCRYPT | XCOMM_EP_ENCRYPT_TCP) ? XCOMM_GREETING_ENCRYPT : 0;
}

void xcomm_greeting_sign(struct xcomm_greeting *greeting, const struct xcomm_ep_attr *attr)
{
	u8 mac[XCOMM_HASH_SIZE];

	greeting->flags |= auth_encrypt_flag(attr);
	if (!xcomm_attr_has_key(attr))
		return;
	greeting->flags |= XCOMM_GREETING_KEYED;
	get_random_bytes(greeting->nonce, sizeof(greeting->nonce));
	xcomm_hmac(attr->auth_key, greeting, offsetof(struct xcomm_greeting, mac), mac);
	memcpy(greeting->mac, mac, sizeof(greeting->mac));
}
EXPORT_SYMBOL_FOR_XCOMM_TESTS(xcomm_greeting_sign);

u8 xcomm_greeting_verify(const struct xcomm_greeting *greeting, const struct xcomm_ep_attr *attr)
{
	bool is_keyed = greeting->flags & XCOMM_GREETING_KEYED;
	u8 mac[XCOMM_HASH_SIZE];

	if (!xcomm_attr_has_key(attr))
		return is_keyed ? XCOMM_REJECT_OPEN : 0;
	if (!is_keyed)
		return XCOMM_REJECT_KEY;
	xcomm_hmac(attr->auth_key, greeting, offsetof(struct xcomm_greeting, mac), mac);
	return crypto_memneq(mac, greeting->mac, sizeof(greeting->mac)) ? XCOMM_REJECT_KEY : 0;
}

void xcomm_answer_fill(struct xcomm_answer *answer, const struct xcomm_ep_attr *attr)
{
	*answer = (struct xcomm_answer){ .flags = auth_encrypt_flag(attr) };
	get_random_bytes(answer->nonce, sizeof(answer->nonce));
}

/* Other failures show again later, and are not the client's to mend. */
bool xcomm_auth_can_encrypt(struct xcomm_conn_req *conn_req, const struct xcomm_ep_attr *attr)
{
	const struct xcomm_greeting *greeting = (const void *)conn_req->greeting;

	if (!conn_req->transport->encrypt)
		return xcomm_attr_allows(attr, conn_req->transport);
	return !((greeting->flags | auth_encrypt_flag(attr)) & XCOMM_GREETING_ENCRYPT) ||
	       conn_req->transport->prepare_encryption(conn_req) != -ENOPROTOOPT;
}

static bool auth_uses_noise(const struct xcomm_lane *lane)
{
	return lane->conn->awaits_keys;
}

static bool auth_uses_scram(struct xcomm_lane *lane)
{
	return lane->auth->greeting.flags & XCOMM_GREETING_KEYED &&
	       !lane->conn->transport->within_host;
}

void xcomm_auth_begin(struct xcomm_lane *lane)
{
	struct xcomm_auth *state = lane->auth;
	struct transcript transcript = { state->greeting, state->answer };
	u8 psk[XCOMM_HASH_SIZE];

	if (!lane->conn->transport->encrypt ||
	    !((state->greeting.flags | state->answer.flags) & XCOMM_GREETING_ENCRYPT))
		return;
	lane->conn->awaits_keys = true;
	xcomm_hmac(lane->ep->attr.auth_key, NOISE_LABEL, sizeof(NOISE_LABEL), psk);
	xcomm_noise_init(&state->noise, psk, &transcript, offsetof(struct transcript, hello));
	memzero_explicit(psk, sizeof(psk));
}

static void auth_compute_scram(struct xcomm_lane *lane, const union xcomm_proof *hello)
{
	struct xcomm_auth *state = lane->auth;
	struct transcript transcript = { state->greeting, state->answer };

	memcpy(transcript.hello, hello->noise, sizeof(transcript.hello));
	xcomm_scram_compute(&state->scram, lane->ep->attr.auth_key, &transcript,
			    sizeof(transcript));
}

static int auth_verdict(bool is_proven)
{
	return is_proven ? 0 : -EKEYREJECTED;
}

int xcomm_hello_prove(struct xcomm_lane *lane, union xcomm_proof *proof)
{
	struct xcomm_auth *state = lane->auth;
	const u8 *token = lane->ep->worker->token;

	memset(proof, 0, sizeof(*proof));
	if (auth_uses_noise(lane))
		return auth_verdict(
			xcomm_noise_write(&state->noise, token, NOISE_PAYLOAD, proof->noise));

	memcpy(proof->token, token, sizeof(proof->token));
	if (auth_uses_scram(lane)) {
		get_random_bytes(proof->nonce, sizeof(proof->nonce));
		auth_compute_scram(lane, proof);
		memcpy(proof->signature, state->scram.client_proof, sizeof(proof->signature));
	}
	return 0;
}

int xcomm_hello_verify(struct xcomm_lane *lane, const union xcomm_proof *proof)
{
	struct xcomm_auth *state = lane->auth;
	u8 token[XCOMM_TOKEN_SIZE];

	if (lane->conn->transport->within_host)
		return 0;

	memcpy(token, proof->token, sizeof(token));
	if (auth_uses_noise(lane)) {
		if (!xcomm_noise_read(&state->noise, proof->noise, NOISE_PAYLOAD, token))
			return -EKEYREJECTED;
	} else if (auth_uses_scram(lane)) {
		auth_compute_scram(lane, proof);
		if (crypto_memneq(proof->signature, state->scram.client_proof, XCOMM_HASH_SIZE))
			return -EKEYREJECTED;
	}
	return auth_verdict(xcomm_token_identity(token) == lane->ep->peer_id);
}

int xcomm_welcome_prove(struct xcomm_lane *lane, struct xcomm_frame_welcome *welcome)
{
	struct xcomm_auth *state = lane->auth;
	u8 payload[NOISE_PAYLOAD] = {};

	if (auth_uses_noise(lane)) {
		memcpy(payload, welcome, WELCOME_COVERED);
		return auth_verdict(xcomm_noise_write(&state->noise, payload, sizeof(payload),
						      welcome->proof.noise));
	}
	if (auth_uses_scram(lane))
		memcpy(welcome->proof.signature, state->scram.server_signature, XCOMM_HASH_SIZE);
	return 0;
}

int xcomm_welcome_verify(struct xcomm_lane *lane, const struct xcomm_frame_welcome *welcome)
{
	struct xcomm_auth *state = lane->auth;
	u8 payload[NOISE_PAYLOAD];

	if (auth_uses_noise(lane))
		return auth_verdict(xcomm_noise_read(&state->noise, welcome->proof.noise,
						     sizeof(payload), payload) &&
				    !memcmp(payload, welcome, WELCOME_COVERED));
	return auth_verdict(!auth_uses_scram(lane) ||
			    !crypto_memneq(welcome->proof.signature, state->scram.server_signature,
					   XCOMM_HASH_SIZE));
}

int xcomm_auth_end(struct xcomm_lane *lane)
{
	struct xcomm_auth *state = lane->auth;
	struct xcomm_ep *ep = lane->ep;
	u8 keys[2][XCOMM_CIPHER_KEY_SIZE];
	int err;

	if (!auth_uses_noise(lane))
		return 0;

	xcomm_noise_split(&state->noise, keys[0], keys[1]);
	memzero_explicit(&state->noise, sizeof(state->noise));
	err = lane->conn->transport->encrypt(lane->conn, keys[ep->accepted], keys[!ep->accepted]);
	memzero_explicit(keys, sizeof(keys));
	if (!err)
		ep->info.flags |= XCOMM_INFO_ENCRYPTED;
	return err;
}

void xcomm_greeting_fill(struct xcomm_greeting *greeting, const struct xcomm_ep *ep)
{
	*greeting = (struct xcomm_greeting){
		.magic = cpu_to_le32(XCOMM_WIRE_MAGIC),
		.oldest = XCOMM_WIRE_OLDEST,
		.newest = XCOMM_WIRE_NEWEST,
		.flags = ep->attr.flags & XCOMM_EP_OUTLAST_OUTAGES ? XCOMM_GREETING_OUTLAST : 0,
		.source = cpu_to_le64(ep->worker->id),
		.target = cpu_to_le64(ep->peer_id),
		.client_id = cpu_to_le64(ep->attr.client_id),
		.max_lanes = ep->attr.max_lanes,
	};
	if (ep->attr.flags & XCOMM_EP_SHARED)
		greeting->flags |= XCOMM_GREETING_SHARED;
}
