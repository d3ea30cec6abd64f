// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The private data of an RDMA request, and the greeting that every transport carries. */
#include "core/handle.h"
#include "proto/wire/wire.h"
#include "transport/rdma/wire.h"

#define SELF xcomm_handle_of(XCOMM_HANDLE_PEER, 0x1234)

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	const struct xcomm_rdma_request *request = (const void *)data;
	const struct xcomm_greeting *greeting;

	if (!xcomm_rdma_hello_valid((const void *)data, size) || size < sizeof(*request))
		return 0;
	assert(!memcmp(data, "xcrd\1", 5));

	greeting = (const void *)request->greeting;
	if (xcomm_greeting_check(greeting, SELF))
		return 0;
	assert(!memcmp(greeting, "xcom", 4) && greeting->lane <= XCOMM_MAX_LANES);
	assert(greeting->oldest <= XCOMM_WIRE_NEWEST && greeting->newest >= XCOMM_WIRE_OLDEST);
	assert(!greeting->target || le64_to_cpu(greeting->target) == SELF);
	/* Otherwise a client could pass for one of the program's endpoints. */
	assert(xcomm_handle_type(le64_to_cpu(greeting->source)) == XCOMM_HANDLE_PEER);
	return 0;
}
