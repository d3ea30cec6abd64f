// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Each worker's pool of requests, and what a program can ask of a request. */
#include "request.h"

/* The program initializes its part once, and finds it again as it left it. */
__attribute_noinline__ struct xucp_request *xucp_request_make(struct ucp_worker *worker)
{
	const struct ucp_context *context = worker->context;
	void *memory = xucp_alloc(worker, XUCP_REQUEST_SIZE + context->request_size);
	struct xucp_request *req;

	if (!memory)
		return NULL;
	memset(memory, 0, XUCP_REQUEST_SIZE + context->request_size);
	req = xucp_request_of(memory + XUCP_REQUEST_SIZE);
	req->worker = worker;
	req->next_of_all = worker->all_requests;
	worker->all_requests = req;
	if (context->request_init)
		context->request_init(req + 1);
	return req;
}

void xucp_requests_clean_up(struct ucp_worker *worker)
{
	ucp_request_cleanup_callback_t clean_up = worker->context->request_cleanup;

	for (struct xucp_request *req = worker->all_requests; req && clean_up;
	     req = req->next_of_all)
		clean_up(req + 1);
}

struct xucp_request *xucp_request_new(struct ucp_worker *worker, const struct xucp_op *op,
				      const ucp_request_param_t *param)
{
	struct xucp_request *req = xucp_request_get(worker, op, param);

	if (!req)
		return NULL;
	req->info = (ucp_tag_recv_info_t){};
	memset(&req->ep, 0, sizeof(*req) - offsetof(struct xucp_request, ep));
	return req;
}

/* For the library's own use. */
struct xucp_request *xucp_request_own(struct ucp_worker *worker, const struct xucp_op *op)
{
	static const ucp_request_param_t no_param;
	struct xucp_request *req = xucp_must(xucp_request_new(worker, op, &no_param));

	req->flags = XUCP_RELEASED;
	return req;
}

/* For one that the program will never see. Returns what its call must. */
ucs_status_ptr_t xucp_request_abandon(struct xucp_request *req, ucs_status_t status)
{
	xucp_buffer_close(&req->buffer, 0);
	if (!(req->flags & XUCP_EXTERNAL))
		xucp_request_put(req);
	return UCS_STATUS_PTR(status);
}

/* Gets a request whose buffer xcomm can take. */
ucs_status_t xucp_request_open(struct ucp_worker *worker, const struct xucp_op *op,
			       const void *addr, size_t count, const ucp_request_param_t *param,
			       struct xucp_request **req_p)
{
	struct xucp_request *req = xucp_request_new(worker, op, param);
	ucs_status_t status;

	if (!req)
		return UCS_ERR_NO_MEMORY;
	status = xucp_buffer_open(&req->buffer, addr, count, xucp_param_datatype(param), op->reads);
	status = status ?: xucp_buffer_flatten(worker, &req->buffer, op->reads);
	if (status)
		xucp_request_abandon(req, status);
	*req_p = req;
	return status;
}

static __always_inline void give_back(struct xucp_request *req, bool keeps_callback)
{
	if (likely(req->status != UCS_INPROGRESS)) {
		xucp_request_put(req);
		return;
	}
	req->flags |= XUCP_RELEASED;
	if (!keeps_callback)
		req->callback.send = NULL;
}

static __attribute_noinline__ void give_back_locked(struct xucp_request *req, bool keeps_callback)
{
	xucp_guard(req->worker);

	give_back(req, keeps_callback);
}

void ucp_request_free(void *request)
{
	struct xucp_request *req = xucp_request_of(request);

	if (unlikely(req->worker->is_shared))
		give_back_locked(req, false);
	else
		give_back(req, false);
}

void ucp_request_release(void *request)
{
	give_back_locked(xucp_request_of(request), true);
}

void *ucp_request_alloc(ucp_worker_h worker)
{
	return xucp_refuse(NULL, "it is not implemented, as in UCX");
}

ucs_status_t ucp_request_check_status(void *request)
{
	return __atomic_load_n(&xucp_request_of(request)->status, __ATOMIC_ACQUIRE);
}

int ucp_request_is_completed(void *request)
{
	return ucp_request_check_status(request) != UCS_INPROGRESS;
}

ucs_status_t ucp_tag_recv_request_test(void *request, ucp_tag_recv_info_t *info)
{
	ucs_status_t status = ucp_request_check_status(request);

	if (status != UCS_INPROGRESS && info)
		*info = xucp_request_of(request)->info;
	return status;
}

ucs_status_t ucp_request_test(void *request, ucp_tag_recv_info_t *info)
{
	bool is_receive = xucp_request_of(request)->op->backlog == XUCP_RECEIVES;

	return ucp_tag_recv_request_test(request, is_receive ? info : NULL);
}

ucs_status_t ucp_stream_recv_request_test(void *request, size_t *length)
{
	ucs_status_t status = ucp_request_check_status(request);

	if (status != UCS_INPROGRESS)
		*length = xucp_request_of(request)->info.length;
	return status;
}

ucs_status_t ucp_request_query(void *request, ucp_request_attr_t *attr)
{
	ucs_status_t status = ucp_request_check_status(request);

	if (attr->field_mask & UCP_REQUEST_ATTR_FIELD_INFO_STRING) {
		if (!(attr->field_mask & UCP_REQUEST_ATTR_FIELD_INFO_STRING_SIZE))
			return xucp_invalid("the size of the string is missing");
		snprintf(attr->debug_string, attr->debug_string_size, "%s on xcomm, %s",
			 xucp_request_of(request)->op->name,
			 status == UCS_INPROGRESS ? "in progress" : "completed");
	}
	if (attr->field_mask & UCP_REQUEST_ATTR_FIELD_STATUS)
		attr->status = status;
	if (attr->field_mask & UCP_REQUEST_ATTR_FIELD_MEM_TYPE)
		attr->mem_type = UCS_MEMORY_TYPE_HOST;
	return UCS_OK;
}
