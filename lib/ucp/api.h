/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * UCP's installed header, which may be as old as 1.13, and what newer programs pass beyond it.
 * A struct may be shorter than it is here, so touch a field only if its bit is in the mask.
 */
#ifndef XCOMM_UCP_API_H
#define XCOMM_UCP_API_H

#include <ucp/api/ucp.h>

#if UCP_API_MINOR < 13 || __SIZEOF_POINTER__ != 8
#error "libucp needs the headers of UCX 1.13 or later, and 64-bit pointers"
#endif

/* NIXL wants at least this, and from 1.20 on OpenSHMEM expects other requests from atomics. */
#define XUCP_VERSION_MAJOR 1
#define XUCP_VERSION_MINOR 19

#define XUCP_CONTEXT_ATTR_COUNTER_SIZE (1U << 4)
#define XUCP_MEM_MAP_LOCK (1U << 4)
#define XUCP_MEM_MAP_FIELD_EXPORTED (1U << 5)

#define XUCP_MEMH_PACK_FIELD_FLAGS (1U << 0)
#define XUCP_MEMH_PACK_EXPORT (1U << 0)

struct xucp_memh_pack_params {
	uint64_t field_mask, flags;
};

#define XUCP_EP_ATTR_TRANSPORTS (1U << 3)
#define XUCP_EP_ATTR_USER_DATA (1U << 4)

struct xucp_lane {
	const char *transport, *device;
};

struct xucp_ep_attr {
	uint64_t field_mask;
	char name[UCP_ENTITY_NAME_MAX];
	struct sockaddr_storage local, remote;
	void *lanes; /* each starts with a struct xucp_lane */
	unsigned int nr_lanes;
	size_t lane_size;
	void *user_data;
};

#define XUCP_DATATYPE_ATTR_SIZE (1U << 0)
#define XUCP_DATATYPE_ATTR_BUFFER (1U << 1)
#define XUCP_DATATYPE_ATTR_COUNT (1U << 2)

struct xucp_datatype_attr {
	uint64_t field_mask;
	size_t packed_size;
	const void *buffer;
	size_t count;
};

/* Scatter-gather lists, with a remote address and a key for each buffer. */
#define XUCP_DATATYPE_SGL 4
#define XUCP_OP_FIELDS_REMOTE (7U << 9)
#define XUCP_LOCAL_SGL_NEEDED 3U
#define XUCP_LOCAL_SGL_STRIDED (3U << 3)
#define XUCP_REMOTE_SGL_NEEDED 5U

/* Follows the field memh of ucp_request_param_t. */
struct xucp_remote_param {
	ucp_datatype_t datatype;
	const void *list;
	size_t count;
};

struct xucp_local_sgl {
	uint64_t field_mask;
	void *const *buffers;
	const size_t *lengths;
};

struct xucp_remote_sgl {
	uint64_t field_mask;
	const uint64_t *addrs;
	const size_t *lengths;
	const ucp_rkey_h *rkeys;
};

/* As newer headers spell them. */
struct ucp_datatype_attr;
struct ucp_memh_pack_params;
struct ucp_memh_buffer_release_params;
struct ucp_rkey_compare_params;

ucs_status_t ucp_dt_query(ucp_datatype_t datatype, struct ucp_datatype_attr *attr);
ucs_status_t ucp_memh_pack(ucp_mem_h memh, const struct ucp_memh_pack_params *params, void **buffer,
			   size_t *size);
void ucp_memh_buffer_release(void *buffer, const struct ucp_memh_buffer_release_params *params);
ucs_status_t ucp_rkey_compare(ucp_worker_h worker, ucp_rkey_h a, ucp_rkey_h b,
			      const struct ucp_rkey_compare_params *params, int *result);

#endif
