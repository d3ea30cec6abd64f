/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Jobs on libxcomm. Every rank is a process, runs the same case, and has one worker. */
#ifndef JOBS_RANKS_H
#define JOBS_RANKS_H

#include "support/op.h"

struct job_case {
	const char *name;
	void (*run)(struct side *side);
};

/* clang-format off */
#define CASE(function) { #function, function }
/* clang-format on */

/* Each ends with an empty case. */
extern const struct job_case backlog_cases[], cluster_cases[], network_cases[];

extern unsigned int rank, nr_ranks;

/* Opens a worker with the default transports, or those of XCOMM_TRANSPORTS. */
void open_as_a_rank(struct side *side);
const struct xcomm_address *address_of_rank(unsigned int other);
/* The new endpoint becomes the side's latest. */
xcomm_handle connect_to_rank(struct side *side, unsigned int other);
xcomm_handle source_of_rank(unsigned int other);
/* Sends a message over the latest endpoint, and receives one from that rank. */
void exchange(struct side *side, unsigned int other, size_t size);

/* Neither uses xcomm, nor polls it. The second also has rank 0 reach a checkpoint. */
void barrier(void);
void all_checkpoint(void);

#endif
