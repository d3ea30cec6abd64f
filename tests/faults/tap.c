// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Makes the rdma transport a bad peer: spoils a byte in some of its packets. It also
 * searches them for what must not leave the kernel, so payloads have to be plain.
 */
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/prandom.h>
#include <linux/unaligned.h>

#include "faults.h"

/* The packet's header, and about two frames. */
#define SPOILT_BYTES 96

static unsigned int spoil_one_in; /* zero turns all of this off */
module_param(spoil_one_in, uint, 0600);

static DEFINE_SPINLOCK(lock); /* guards the two below */
static struct rnd_state dice;
static unsigned int spoilt_packets;
module_param(spoilt_packets, uint, 0400);

static int sow(const char *text, const struct kernel_param *param)
{
	u64 seed;
	int err = kstrtou64(text, 0, &seed);

	if (err)
		return err;
	spin_lock_bh(&lock);
	prandom_seed_state(&dice, seed);
	spin_unlock_bh(&lock);
	return 0;
}

static const struct kernel_param_ops seed_ops = { .set = sow };
module_param_cb(spoil_seed, &seed_ops, NULL, 0200);

static void search(const u8 *packet, size_t length)
{
	for (size_t i = 0; i + sizeof(u32) <= length; i++)
		WARN_ONCE(get_unaligned((const u32 *)(packet + i)) == POISON * 0x01010101U,
			  "uninitialised memory, at byte %zu of a packet\n", i);

	for (size_t i = 0; i + sizeof(void *) <= length; i++) {
		const void *word = get_unaligned((const void *const *)(packet + i));

		WARN_ONCE((long)word < 0 && virt_addr_valid(word),
			  "a kernel address, at byte %zu of a packet\n", i);
	}
}

static u32 below(u32 limit) __must_hold(&lock)
{
	return prandom_u32_state(&dice) % limit;
}

static void spoil(u8 *byte) __must_hold(&lock)
{
	*byte = below(2) ? *byte ^ BIT(below(8)) : *byte + (below(2) ? 1 : -1);
	spoilt_packets++;
}

void xcomm_fault_tap(u8 *packet, size_t length)
{
	unsigned int one_in = READ_ONCE(spoil_one_in);

	if (!one_in)
		return;
	search(packet, length);

	spin_lock_bh(&lock);
	if (!below(one_in))
		spoil(packet + below(min_t(size_t, length, SPOILT_BYTES)));
	spin_unlock_bh(&lock);
}
