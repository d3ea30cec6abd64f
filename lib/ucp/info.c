// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Describing contexts, workers, endpoints and memory. */
#include <inttypes.h>

#include "internal.h"
#include "words.h"

static const char *device_of(unsigned int transport, const char *rdma_device)
{
	if (transport == XCOMM_TRANSPORT_RDMA || transport == XCOMM_TRANSPORT_UD)
		return rdma_device;
	return transport == XCOMM_TRANSPORT_LOCAL ? "memory" : "any";
}

/* Open MPI reads the lines of resources. */
void ucp_context_print_info(const ucp_context_h context, FILE *stream)
{
	struct xcomm_memory_domain domain = { .size = sizeof(domain) };

	fprintf(stream, "#\n# UCP context '%s', on xcomm\n#\n", context->name);
	for (unsigned int i = 0; !xcomm_memory_domain(context->xcomm, i, -1, &domain); i++)
		fprintf(stream, "#      resource %-2u :  md %-2u dev %-2u flags -- %s/%s\n", i, i,
			i, xcomm_transport_name(domain.transport),
			device_of(domain.transport, domain.device));
	fprintf(stream, "#\n");
}

void ucp_worker_print_info(ucp_worker_h worker, FILE *stream)
{
	fprintf(stream, "#\n# UCP worker '%s', which is xcomm's worker %#" PRIx64 "\n#\n",
		worker->name, (uint64_t)xcomm_worker_peer(worker->xcomm));
	fprintf(stream, "#                 address: %zu bytes\n", sizeof(struct ucp_address));
	fprintf(stream, "#   sends complete at once: below %zu bytes\n#\n",
		worker->context->inject_below);
}

/* It connects an endpoint that has not been used, since only that tells the transport. */
static int query_link(struct ucp_ep *ep, struct xcomm_info *info)
{
	int err = xucp_ep_await(ep);

	*info = (struct xcomm_info){ .size = sizeof(*info) };
	return err ?: xcomm_query(ep->worker->xcomm, ep->own.handle, info);
}

void ucp_ep_print_info(ucp_ep_h ep, FILE *stream)
{
	struct xcomm_info info;
	int err;

	xucp_guard(ep->worker);
	err = query_link(ep, &info);
	fprintf(stream, "#\n# UCP endpoint '%s', on xcomm\n#\n", ep->name);
	if (err || info.status)
		fprintf(stream, "#                   state: %s\n",
			xcomm_strerror(err ?: info.status));
	for (unsigned int i = 0; i < info.lanes; i++)
		fprintf(stream, "#                 lane[%u]: %s/%s\n", i,
			xcomm_transport_name(info.transport),
			device_of(info.transport, info.devices[i]));
	fprintf(stream, "#\n");
}

static ucs_status_t list_lanes(struct ucp_ep *ep, struct xucp_ep_attr *attr)
{
	struct xcomm_info info;

	ep->devices = ep->devices ?: xucp_alloc(ep->worker, sizeof(info.devices));
	if (!ep->devices)
		return UCS_ERR_NO_MEMORY;
	query_link(ep, &info);
	attr->nr_lanes = MIN(attr->nr_lanes, info.lanes);
	for (unsigned int i = 0; i < attr->nr_lanes; i++) {
		struct xucp_lane lane = { xcomm_transport_name(info.transport),
					  device_of(info.transport, ep->devices[i]) };

		strcpy(ep->devices[i], info.devices[i]);
		memcpy(attr->lanes + i * attr->lane_size, &lane,
		       MIN(sizeof(lane), attr->lane_size));
	}
	return UCS_OK;
}

ucs_status_t ucp_ep_query(ucp_ep_h ep, ucp_ep_attr_t *attr_p)
{
	struct xucp_ep_attr *attr = (struct xucp_ep_attr *)attr_p;
	uint64_t mask = attr_p->field_mask;
	struct xcomm_info info;

	xucp_guard(ep->worker);
	if (mask & UCP_EP_ATTR_FIELD_NAME)
		memcpy(attr->name, ep->name, sizeof(attr->name));
	if (mask & XUCP_EP_ATTR_USER_DATA)
		attr->user_data = ep->user_data;
	if (mask & (UCP_EP_ATTR_FIELD_LOCAL_SOCKADDR | UCP_EP_ATTR_FIELD_REMOTE_SOCKADDR) &&
	    (ep->by_address || query_link(ep, &info) ||
	     (mask & UCP_EP_ATTR_FIELD_LOCAL_SOCKADDR && !info.local.ss_family)))
		return UCS_ERR_NOT_CONNECTED;
	if (mask & UCP_EP_ATTR_FIELD_LOCAL_SOCKADDR)
		memcpy(&attr->local, &info.local, sizeof(attr->local));
	if (mask & UCP_EP_ATTR_FIELD_REMOTE_SOCKADDR)
		memcpy(&attr->remote, &info.remote, sizeof(attr->remote));
	return mask & XUCP_EP_ATTR_TRANSPORTS ? list_lanes(ep, attr) : UCS_OK;
}

/* Like UCX's, the estimate is from nominal figures. It serves to compare endpoints and sizes. */
ucs_status_t ucp_ep_evaluate_perf(ucp_ep_h ep, const ucp_ep_evaluate_perf_param_t *param,
				  ucp_ep_evaluate_perf_attr_t *attr)
{
	static const struct {
		double nanoseconds, gigabits;
	} lanes[] = {
		[XCOMM_TRANSPORT_LOCAL] = { 300, 80 },
		[XCOMM_TRANSPORT_RDMA] = { 2000, 100 },
		[XCOMM_TRANSPORT_TCP] = { 15000, 10 },
		[XCOMM_TRANSPORT_UD] = { 2500, 25 },
	};
	struct xcomm_info info;
	double bits_a_lane;
	int err;

	xucp_guard(ep->worker);
	if (!(param->field_mask & UCP_EP_PERF_PARAM_FIELD_MESSAGE_SIZE) ||
	    !(attr->field_mask & UCP_EP_PERF_ATTR_FIELD_ESTIMATED_TIME))
		return xucp_invalid("it needs a message's size, and gives only a time");
	err = query_link(ep, &info);
	if (err)
		return xucp_ep_status(ep, err);
	if (!info.lanes || info.transport >= ARRAY_SIZE(lanes))
		return UCS_ERR_NOT_CONNECTED;
	bits_a_lane = 8.0 * param->message_size / info.lanes;
	attr->estimated_time =
		(lanes[info.transport].nanoseconds + bits_a_lane / lanes[info.transport].gigabits) /
		1e9;
	return UCS_OK;
}

void ucp_mem_print_info(const char *spec, ucp_context_h context, FILE *stream)
{
	ucp_mem_map_params_t params = {
		.field_mask = UCP_MEM_MAP_PARAM_FIELD_LENGTH | UCP_MEM_MAP_PARAM_FIELD_FLAGS,
		.flags = UCP_MEM_MAP_ALLOCATE,
	};
	char size[32] = "", type[32] = "host";
	ucp_mem_h mem;

	if (sscanf(spec, "%31[^,],%31s", size, type) < 1 || !read_size(size, &params.length) ||
	    !is_word(type, "host")) {
		fprintf(stream, "# '%s' is no size of host memory\n", spec);
	} else if (ucp_mem_map(context, &params, &mem)) {
		fprintf(stream, "# %zu bytes cannot be mapped\n", params.length);
	} else {
		fprintf(stream, "#\n# UCP memory allocation, on xcomm\n#\n");
		fprintf(stream, "#  allocated %zu bytes of host memory, %s\n#\n", params.length,
			mem->region.flags & XCOMM_REGION_ON_DEMAND ? "on demand" : "pinned");
		ucp_mem_unmap(context, mem);
	}
}
