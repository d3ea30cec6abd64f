/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* One operation, from its call to its end. It lives until the test's process does. */
#ifndef UCP_SUPPORT_CALL_H
#define UCP_SUPPORT_CALL_H

#include "node.h"

struct call {
	ucp_request_param_t param; /* with a callback that fills in the rest */
	void *request; /* NULL if the call ended at once */
	unsigned int nr_callbacks;
	ucs_status_t status; /* UCS_INPROGRESS until it has ended */
	ucp_tag_recv_info_t info; /* of other receives, only the length */
};

/* For whatever takes a ucp_send_nbx_callback_t, and for receives of two kinds. */
struct call *new_call(void);
struct call *new_tag_receive(void);
struct call *new_receive(void);

struct call *with_datatype(struct call *call, ucp_datatype_t datatype);
struct call *with_flags(struct call *call, uint32_t flags);

/* Takes what the library returned. */
struct call *started(struct call *call, ucs_status_ptr_t result);
bool has_ended(const struct call *call);

/* These wait, check that the callback ran once and agrees with the request, and free that. */
#define finish(call) finish_at(HERE, call)
ucs_status_t finish_at(const char *where, struct call *call);
#define succeed(call) check_equal(HERE, #call, UCS_OK, finish(call))

/* For a request without a callback. */
#define await(result) await_at(HERE, result)
ucs_status_t await_at(const char *where, ucs_status_ptr_t result);

/* For the older calls, whose callbacks get no pointer of the program's. */
extern unsigned int nr_old_callbacks;
void old_callback(void *request, ucs_status_t status);

#endif
