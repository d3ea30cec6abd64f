/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Seeded choices, and the settings that tests/stress/run passes on. */
#ifndef STRESS_SEED_H
#define STRESS_SEED_H

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

/* In seconds. The guest has the real time limit. */
#define LONGEST_RUN (30 * 86400)

static inline unsigned int env_number(const char *name, unsigned int otherwise)
{
	const char *text = getenv(name);

	return text && *text ? strtoul(text, NULL, 0) : otherwise;
}

static __thread unsigned short dice[3];

/* For the calling thread. */
static inline void sow(uint64_t seed)
{
	seed *= 0x9e3779b97f4a7c15;
	for (int i = 0; i < 3; i++)
		dice[i] = seed >> 16 * (i + 1);
}

static inline uint64_t below(uint64_t limit)
{
	uint64_t high = (uint32_t)jrand48(dice);

	return (high << 32 | (uint32_t)jrand48(dice)) % limit;
}

static inline bool one_in(unsigned int count)
{
	return !below(count);
}

static inline uint64_t pick(const uint64_t *choices, size_t size)
{
	return choices[below(size / sizeof(*choices))];
}

#define ONE_OF(...) pick((uint64_t[]){ __VA_ARGS__ }, sizeof((uint64_t[]){ __VA_ARGS__ }))

/* A number at which arithmetic tends to go wrong. */
static inline uint64_t edge(void)
{
	return (one_in(4) ? 0 : 1ULL << below(64)) + below(3) - 1;
}

#endif
