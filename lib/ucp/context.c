// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The library's version, and contexts. */
#include "request.h"

#define TEXT(number) #number
#define VERSION_TEXT(major, minor) TEXT(major) "." TEXT(minor) ".0"

void ucp_get_version(unsigned int *major, unsigned int *minor, unsigned int *release)
{
	*major = XUCP_VERSION_MAJOR;
	*minor = XUCP_VERSION_MINOR;
	*release = 0;
}

const char *ucp_get_version_string(void)
{
	return VERSION_TEXT(XUCP_VERSION_MAJOR, XUCP_VERSION_MINOR);
}

ucs_status_t ucp_lib_query(ucp_lib_attr_t *attr)
{
	if (attr->field_mask & UCP_LIB_ATTR_FIELD_MAX_THREAD_LEVEL)
		attr->max_thread_level = UCS_THREAD_MODE_MULTI;
	return UCS_OK;
}

static ucs_status_t open_device(struct ucp_context *context, const struct ucp_config *config)
{
	struct xcomm_context_attr attr = { .size = sizeof(attr) };
	struct ucp_config *from_environment = NULL;
	ucs_status_t status = config ? UCS_OK : ucp_config_read(NULL, NULL, &from_environment);

	if (status)
		return status;
	status = xucp_tuning_apply(&(config ?: from_environment)->tuning, context, &attr);
	ucp_config_release(from_environment);
	if (status)
		return status;
	return xucp_report("open /dev/xcomm", xcomm_context_create(&attr, &context->xcomm));
}

/* Any version will do, since the masks tell what a program knows of. */
ucs_status_t ucp_init_version(unsigned int major, unsigned int minor, const ucp_params_t *params,
			      const ucp_config_t *config, ucp_context_h *context_p)
{
	const char *name = FIELD_OR(params, UCP_PARAM_FIELD_NAME, name, NULL);
	struct ucp_context *context;
	ucs_status_t status;

	if (!(params->field_mask & UCP_PARAM_FIELD_FEATURES))
		return xucp_invalid("the features are missing");
	context = malloc(sizeof(*context));
	if (!context)
		return UCS_ERR_NO_MEMORY;
	*context = (struct ucp_context){
		.features = params->features,
		.request_size = FIELD_OR(params, UCP_PARAM_FIELD_REQUEST_SIZE, request_size, 0),
		.request_init = FIELD_OR(params, UCP_PARAM_FIELD_REQUEST_INIT, request_init, NULL),
		.request_cleanup =
			FIELD_OR(params, UCP_PARAM_FIELD_REQUEST_CLEANUP, request_cleanup, NULL),
		.is_shared =
			FIELD_OR(params, UCP_PARAM_FIELD_MT_WORKERS_SHARED, mt_workers_shared, 0),
	};
	if (name)
		snprintf(context->name, sizeof(context->name), "%s", name);
	else
		snprintf(context->name, sizeof(context->name), "%p", context);
	status = open_device(context, config);
	if (status) {
		free(context);
		return status;
	}
	xucp_log(UCS_LOG_LEVEL_INFO, "context %s is on xcomm, for a program of UCP %u.%u",
		 context->name, major, minor);
	*context_p = context;
	return UCS_OK;
}

void ucp_cleanup(ucp_context_h context)
{
	xcomm_context_destroy(context->xcomm);
	free(context);
}

ucs_status_t ucp_context_query(ucp_context_h context, ucp_context_attr_t *attr)
{
	if (attr->field_mask & XUCP_CONTEXT_ATTR_COUNTER_SIZE)
		return xucp_refuse(UCS_ERR_UNSUPPORTED, "xcomm has no counters for devices");
	if (attr->field_mask & UCP_ATTR_FIELD_REQUEST_SIZE)
		attr->request_size = XUCP_REQUEST_SIZE;
	if (attr->field_mask & UCP_ATTR_FIELD_THREAD_MODE)
		attr->thread_mode = context->is_shared ? UCS_THREAD_MODE_MULTI :
							 UCS_THREAD_MODE_SINGLE;
	if (attr->field_mask & UCP_ATTR_FIELD_MEMORY_TYPES)
		attr->memory_types = 1U << UCS_MEMORY_TYPE_HOST;
	if (attr->field_mask & UCP_ATTR_FIELD_NAME)
		memcpy(attr->name, context->name, sizeof(attr->name));
	return UCS_OK;
}
