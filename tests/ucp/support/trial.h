/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What every test starts and ends with. tests/ucp/on chooses the library. */
#ifndef UCP_SUPPORT_TRIAL_H
#define UCP_SUPPORT_TRIAL_H

#include "am.h"
#include "stream.h"
#include "tag.h"
#include "window.h"

/* Which of two joined nodes sends. */
#define FORTH (1U << 0)
#define BACK (1U << 1)

/* Checks that the library is the one asked for. */
void begin_trial(const char *transport);
/*
 * Closes the nodes, if they are open. On xcomm it then checks that the transport has carried
 * all the bytes that the test verified, and that the module holds nothing any more.
 */
void end_trial(struct node *a, struct node *b);

void open_both(struct node *a, struct node *b);
/* A tagged message, some of a stream and an active message in each of the @directions. */
void converse(struct node *a, struct node *b, unsigned int directions);

#endif
