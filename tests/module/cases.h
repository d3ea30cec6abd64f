/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Each case gets a side that is connected to a mirror. */
#ifndef XCOMM_SELFTEST_CASES_H
#define XCOMM_SELFTEST_CASES_H

#include "side.h"

/* With the default thresholds, on every transport: eager, and a rendezvous. */
#define SMALL 5000
#define LARGE 70001

/* connect_cases.c */
void case_listener(struct side *side);
void case_worker_address(struct side *side);
void case_endpoint(struct side *side);

/* engine_cases.c */
void case_submit_and_poll(struct side *side);
void case_nothing_direct(struct side *side);
void case_batch(struct side *side);
void case_wait_and_wake(struct side *side);
void case_cancel_and_fail(struct side *side);
void case_shutdown(struct side *side);

/* memory_cases.c */
void case_scatterlist(struct side *side);
void case_put_and_get(struct side *side);
void case_kernel_region(struct side *side);
void case_dmabuf(struct side *side);
void case_user_memory(struct side *side);
/* Not a case: it may fail, and returns why. */
int register_each_shape(void);

/* message_cases.c */
void case_tagged(struct side *side);
void case_stream(struct side *side);
void case_active_messages(struct side *side);

#endif
