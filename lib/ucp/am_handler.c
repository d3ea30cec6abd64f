// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A worker's table of handlers for active messages. */
#include "internal.h"

static ucs_status_t set_am_handler(struct ucp_worker *worker, unsigned int id, uint32_t flags,
				   struct xucp_am_handler handler)
{
	size_t count;

	xucp_guard(worker);
	if (!(worker->context->features & UCP_FEATURE_AM))
		return xucp_invalid("the context lacks UCP_FEATURE_AM");
	if (id > UINT16_MAX || flags & ~(UCP_AM_FLAG_WHOLE_MSG | UCP_AM_FLAG_PERSISTENT_DATA))
		return xucp_invalid("the id %u is above 65535, or the flags %#x are unknown", id,
				    flags);
	count = worker->nr_am_handlers;
	if (id >= count) {
		size_t more = MAX(2 * count, id + 1);
		struct xucp_am_handler *all = reallocarray(worker->am_handlers, more, sizeof(*all));

		if (!all)
			return UCS_ERR_NO_MEMORY;
		memset(all + count, 0, (more - count) * sizeof(*all));
		worker->am_handlers = all;
		worker->nr_am_handlers = more;
	}
	worker->am_handlers[id] = handler;
	return UCS_OK;
}

ucs_status_t ucp_worker_set_am_recv_handler(ucp_worker_h worker,
					    const ucp_am_handler_param_t *param)
{
	const uint64_t needed = UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_CB;

	if ((param->field_mask & needed) != needed)
		return xucp_invalid("the id or the callback is missing");
	return set_am_handler(
		worker, param->id, FIELD_OR(param, UCP_AM_HANDLER_PARAM_FIELD_FLAGS, flags, 0),
		(struct xucp_am_handler){
			.callback = param->cb,
			.arg = FIELD_OR(param, UCP_AM_HANDLER_PARAM_FIELD_ARG, arg, NULL),
		});
}

ucs_status_t ucp_worker_set_am_handler(ucp_worker_h worker, uint16_t id, ucp_am_callback_t callback,
				       void *arg, uint32_t flags)
{
	return set_am_handler(worker, id, flags,
			      (struct xucp_am_handler){ .old_callback = callback, .arg = arg });
}
