// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Workers and their addresses. */
#include <unistd.h>

#include "request.h"

#define LEAST_ARENA (1 << 20)
#define MAX_DEBUG_STRING 128

static void name_worker(struct ucp_worker *worker, const ucp_worker_params_t *params)
{
	const char *name = FIELD_OR(params, UCP_WORKER_PARAM_FIELD_NAME, name, NULL);
	char host[HOST_NAME_MAX + 1] = "";

	gethostname(host, sizeof(host));
	if (name)
		snprintf(worker->name, sizeof(worker->name), "%s", name);
	else
		snprintf(worker->name, sizeof(worker->name), "%.19s:%d", host, getpid());
}

/* The worker's lock serves for xcomm's too. Control messages need an arena in any case. */
static ucs_status_t open_worker(struct ucp_worker *worker, const ucp_worker_params_t *params)
{
	uint64_t features = worker->context->features;
	struct xcomm_worker_attr attr = {
		.size = sizeof(attr),
		.flags = XCOMM_WORKER_DIRECT,
		.am_arena_size = features & (UCP_FEATURE_AM | UCP_FEATURE_STREAM) ? 0 : LEAST_ARENA,
	};
	int err;

	worker->events = calloc(XUCP_BATCH, sizeof(*worker->events));
	if (!worker->events)
		return UCS_ERR_NO_MEMORY;
	worker->next_event = worker->events;
	worker->last_event = worker->events;
	worker->end_of_events = worker->events + XUCP_BATCH;

	err = xcomm_worker_create(worker->context->xcomm, &attr, &worker->xcomm);
	for (uint32_t id = 0; !err && id < XUCP_NR_AM_IDS; id++)
		err = xcomm_am_set_handler(worker->xcomm, id, 0);
	return err ? xucp_report("create a worker", err) : xucp_wakeup_open(worker, params);
}

ucs_status_t ucp_worker_create(ucp_context_h context, const ucp_worker_params_t *params,
			       ucp_worker_h *worker_p)
{
	ucs_thread_mode_t mode = FIELD_OR(params, UCP_WORKER_PARAM_FIELD_THREAD_MODE, thread_mode,
					  UCS_THREAD_MODE_SINGLE);
	size_t alignment = FIELD_OR(params, UCP_WORKER_PARAM_FIELD_AM_ALIGNMENT, am_alignment, 1);
	struct ucp_worker *worker;
	ucs_status_t status;

	if (mode > UCS_THREAD_MODE_MULTI || !powerof2(alignment) || alignment > INT_MAX)
		return xucp_invalid("the thread mode is unknown, or the alignment no power of two");
	worker = malloc(sizeof(*worker));
	if (!worker)
		return UCS_ERR_NO_MEMORY;
	*worker = (struct ucp_worker){
		.context = context,
		.is_shared = mode == UCS_THREAD_MODE_MULTI,
		.thread_mode = mode,
		.am_alignment = MAX(alignment, _Alignof(max_align_t)),
		.client_id = FIELD_OR(params, UCP_WORKER_PARAM_FIELD_CLIENT_ID, client_id, 0),
		.signal_fd = -1,
		.epoll_fd = -1,
		.lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP,
	};
	for (int i = 0; i < XUCP_NR_BACKLOGS; i++)
		TAILQ_INIT(&worker->backlogs[i]);
	TAILQ_INIT(&worker->unflushed_eps);
	TAILQ_INIT(&worker->ready_streams);
	name_worker(worker, params);

	status = open_worker(worker, params);
	if (status)
		ucp_worker_destroy(worker);
	else
		*worker_p = worker;
	return status;
}

/* The kernel delivers the sends that have completed. Other requests get no callback. */
void ucp_worker_destroy(ucp_worker_h worker)
{
	xcomm_worker_destroy(worker->xcomm);
	xucp_wakeup_close(worker);
	xucp_requests_clean_up(worker);
	xucp_eps_forget(worker);
	xucp_free_all(worker);
	free(worker->am_handlers);
	free(worker->events);
	free(worker);
}

ucs_status_t ucp_worker_get_address(ucp_worker_h worker, ucp_address_t **packed_p, size_t *length)
{
	struct xcomm_ep_attr attr = worker->context->attr;
	struct xcomm_address address;
	struct ucp_address *packed;
	int err;

	xucp_guard(worker);
	attr.flags |= XCOMM_EP_SHARED;
	err = xcomm_worker_address(worker->xcomm, worker->context->ifindex, &attr, &address);
	if (err)
		return xucp_report("get the worker's address", err);
	packed = malloc(sizeof(*packed));
	if (!packed)
		return UCS_ERR_NO_MEMORY;
	memcpy(packed->magic, XUCP_MAGIC, XUCP_MAGIC_SIZE);
	memcpy(packed->bytes, &address, sizeof(address));
	*packed_p = packed;
	*length = sizeof(*packed);
	return UCS_OK;
}

void ucp_worker_release_address(ucp_worker_h worker, ucp_address_t *address)
{
	free(address);
}

ucs_status_t ucp_worker_address_query(ucp_address_t *packed, ucp_worker_address_attr_t *attr)
{
	struct xcomm_address address;
	ucs_status_t status = xucp_address_read(packed, &address);

	if (!status && attr->field_mask & UCP_WORKER_ADDRESS_ATTR_FIELD_UID)
		attr->worker_uid = xcomm_address_peer(&address);
	return status;
}

ucs_status_t ucp_worker_query(ucp_worker_h worker, ucp_worker_attr_t *attr)
{
	if (attr->field_mask & UCP_WORKER_ATTR_FIELD_THREAD_MODE)
		attr->thread_mode = worker->thread_mode;
	if (attr->field_mask & UCP_WORKER_ATTR_FIELD_MAX_AM_HEADER)
		attr->max_am_header =
			worker->context->features & UCP_FEATURE_AM ? XUCP_MAX_AM_HEADER : 0;
	if (attr->field_mask & UCP_WORKER_ATTR_FIELD_NAME)
		memcpy(attr->name, worker->name, sizeof(attr->name));
	if (attr->field_mask & UCP_WORKER_ATTR_FIELD_MAX_INFO_STRING)
		attr->max_debug_string = MAX_DEBUG_STRING;
	if (attr->field_mask & UCP_WORKER_ATTR_FIELD_ADDRESS)
		return ucp_worker_get_address(worker, &attr->address, &attr->address_length);
	return UCS_OK;
}
