/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Joins two descriptors to a link's stream. A relay and its link belong to one thread. */
#ifndef XCOMM_CLI_RELAY_H
#define XCOMM_CLI_RELAY_H

#include "link/link.h"
#include "transfer/async_writer.h"

struct relay_ends {
	int input;
	struct async_writer output;
	const char *input_name;
	const char *output_name;
	bool keep_output; /* it outlives the stream */
	bool reader_may_leave; /* a broken pipe only ends that direction */
};

enum relay_outcome {
	RELAY_DONE,
	RELAY_LINK_FAILED,
	RELAY_END_FAILED,
};

/*
 * Runs until both directions have ended, or one has failed, and then closes the link.
 * @cause has room for LINK_CAUSE_SIZE bytes, and says what failed.
 */
enum relay_outcome relay_run(struct link *link, struct relay_ends *ends, char *cause);

#endif
