// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The handshakes against their protocols' published test vectors. */
#include <crypto/chacha20poly1305.h>

#include "auth/noise.h"
#include "auth/scram.h"
#include "compat/hex.h"
#include "suite.h"

static const u8 *from_hex(struct kunit *test, const char *hex)
{
	u8 *bytes = kunit_kmalloc(test, strlen(hex) / 2, GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, bytes);
	KUNIT_ASSERT_EQ(test, hex2bin(bytes, hex, strlen(hex) / 2), 0);
	return bytes;
}

static void expect_hex(struct kunit *test, const u8 *bytes, const char *hex)
{
	KUNIT_EXPECT_EQ_MSG(test, memcmp(bytes, from_hex(test, hex), strlen(hex) / 2), 0,
			    "it is not %s", hex);
}

#define NONCES "rOprNGfwEbeRWgbNEkqO%hvYDpWUa2RaTCAfuxFIlj)hNlF$k0"
#define CLIENT_FIRST "n=user,r=rOprNGfwEbeRWgbNEkqO"
#define SERVER_FIRST "r=" NONCES ",s=W22ZaJ0SNY7soEsUEjb6gQ==,i=4096"

/* RFC 7677, section 3. The key is PBKDF2 of the password "pencil", with that section's salt. */
static void scram_gives_the_proofs_of_rfc_7677(struct kunit *test)
{
	static const char message[] = CLIENT_FIRST "," SERVER_FIRST ",c=biws,r=" NONCES;
	const u8 *key =
		from_hex(test, "c4a49510323ab4f952cac1fa99441939e78ea74d6be81ddf7096e87513dc615d");
	struct xcomm_scram scram;

	xcomm_scram_compute(&scram, key, message, strlen(message));
	/* p=dHzbZapWIk4jUhN+Ute9ytag9zjfMHgsqmmiz7AndVQ= */
	expect_hex(test, scram.client_proof,
		   "747cdb65aa56224e2352137e52d7bdcad6a0f738df30782caa69a2cfb0277554");
	/* v=6rriTRBi23WpRR/wtup+mMhUZUn/dB5nLTJRsjl95G4= */
	expect_hex(test, scram.server_signature,
		   "eabae24d1062db75a9451ff0b6ea7e98c8546549ff741e672d3251b2397de46e");
}

static void start_noise(struct kunit *test, struct xcomm_noise *noise, const char *ephemeral)
{
	xcomm_noise_init(noise, "This is my Austrian perspective!", "John Galt", 9);
	memcpy(noise->ephemeral, from_hex(test, ephemeral), sizeof(noise->ephemeral));
	curve25519_clamp_secret(noise->ephemeral);
}

static void pass_message(struct kunit *test, struct xcomm_noise *from, struct xcomm_noise *to,
			 const char *payload, const char *public_key, const char *rest)
{
	u8 message[XCOMM_NOISE_OVERHEAD + 16];
	char opened[17] = "";

	KUNIT_ASSERT_TRUE(test, xcomm_noise_write(from, payload, strlen(payload), message));
	expect_hex(test, message, public_key);
	expect_hex(test, message + CURVE25519_KEY_SIZE, rest);
	KUNIT_ASSERT_TRUE(test, xcomm_noise_read(to, message, strlen(payload), opened));
	KUNIT_EXPECT_STREQ(test, opened, payload);
}

static void expect_key(struct kunit *test, const u8 *key, const char *payload, const char *wanted)
{
	u8 sealed[32];

	chacha20poly1305_encrypt(sealed, payload, strlen(payload), NULL, 0, 0, key);
	expect_hex(test, sealed, wanted);
}

/* The vector of Cacophony, which the Noise wiki lists. It is in the public domain. */
static void noise_gives_the_messages_of_the_cacophony_vector(struct kunit *test)
{
	struct xcomm_noise sides[2];
	u8 keys[2][XCOMM_HASH_SIZE];

	start_noise(test, &sides[0],
		    "893e28b9dc6ca8d611ab664754b8ceb7bac5117349a4439a6b0569da977c464a");
	start_noise(test, &sides[1],
		    "bbdb4cdbd309f1a1f2e1456967fe288cadd6f712d65dc7b7793d5e63da6b375b");
	pass_message(test, &sides[0], &sides[1], "Ludwig von Mises",
		     "ca35def5ae56cec33dc2036731ab14896bc4c75dbb07a61f879f8e3afa4c7944",
		     "79b962b8aff8485742ac32f905ba45369e2465fb59e138a93d67a0d1266b6a54");
	pass_message(test, &sides[1], &sides[0], "Murray Rothbard",
		     "95ebc60d2b1fa672c1f46a8aa265ef51bfe38e7ccb39ec5be34069f144808843",
		     "d6062704d5a9c422a8e834423f8c1feada7e8d0d910a1a2cd030fb584221e3");

	for (size_t i = 0; i < ARRAY_SIZE(sides); i++) {
		expect_hex(test, sides[i].hash,
			   "f4d03dc34495c95729ea6de9e1b59004b59733102488b3e24bc441e0be208eaf");
		xcomm_noise_split(&sides[i], keys[0], keys[1]);
		expect_key(test, keys[0], "F. A. Hayek",
			   "e632c3763d7669067383433197a3baddf146e9e70ad4b4e9e59e0f");
		expect_key(test, keys[1], "Carl Menger",
			   "64c6bee32ea91c8474bb4c21d7a700109ad45af77b29764ba5eb1e");
	}
}

/* Such a point would make the shared secret zero, whatever this side's key. */
static void noise_refuses_a_point_of_low_order(struct kunit *test)
{
	u8 psk[XCOMM_HASH_SIZE] = { 1 }, message[XCOMM_NOISE_OVERHEAD];
	struct xcomm_noise noise;

	xcomm_noise_init(&noise, psk, "", 0);
	KUNIT_ASSERT_TRUE(test, xcomm_noise_write(&noise, "", 0, message));
	memset(noise.remote, 0, sizeof(noise.remote));
	KUNIT_EXPECT_FALSE(test, xcomm_noise_write(&noise, "", 0, message));
}

static struct kunit_case cases[] = {
	KUNIT_CASE(scram_gives_the_proofs_of_rfc_7677),
	KUNIT_CASE(noise_gives_the_messages_of_the_cacophony_vector),
	KUNIT_CASE(noise_refuses_a_point_of_low_order),
	{},
};

static struct kunit_suite suite = { .name = "xcomm_vector", .test_cases = cases };
kunit_test_suite(suite);
