/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the processes of the soak share. */
#ifndef STRESS_SOAK_BOARD_H
#define STRESS_SOAK_BOARD_H

#include <errno.h>

#include "support/child.h"

#define NODES 4

/* How to reach a node. */
struct card {
	unsigned int version; /* odd while it is being written */
	struct xcomm_address address;
	uint64_t key;
};

/* The nodes do the closing and moving themselves. */
enum fault {
	KILL,
	STOP,
	LOSS,
	REMOVAL,
	CLOSE,
	FORCED_CLOSE,
	REGION_CLOSE,
	MOVE,
	FAULT_KINDS
};

/* Every access is atomic, but for a card's address and key. */
struct board {
	struct card cards[NODES];
	unsigned long steps[NODES];
	unsigned long faults[FAULT_KINDS];
	unsigned long completed[EHWPOISON]; /* by errno */
	unsigned long checked, lives;
	bool over;
};

extern struct board *board;

#define PEEK(counter) __atomic_load_n(&(counter), __ATOMIC_RELAXED)
#define TALLY(counter) __atomic_add_fetch(&(counter), 1, __ATOMIC_RELAXED)

/* One life of a node. The job's size is its seed, and the extra its card. */
void live(const struct job *job);

#endif
