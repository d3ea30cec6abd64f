// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The calls of ucp_host.h, with which a GPU's own code communicates. xcomm has no such path, but
 * a program that imports them would not start without them.
 */
#include "internal.h"

#define NO_DEVICES "xcomm cannot be driven from a GPU's code"

ucs_status_t ucp_device_local_mem_list_create(const void *params, void **list)
{
	return xucp_refuse(UCS_ERR_UNSUPPORTED, NO_DEVICES);
}

ucs_status_t ucp_device_remote_mem_list_create(const void *params, void **list)
{
	return xucp_refuse(UCS_ERR_UNSUPPORTED, NO_DEVICES);
}

uint32_t ucp_device_get_mem_list_length(const void *list)
{
	return xucp_refuse(0, NO_DEVICES);
}

void ucp_device_mem_list_release(void *list)
{
	xucp_log(UCS_LOG_LEVEL_ERROR, "%s: " NO_DEVICES, __func__);
}

ucs_status_t ucp_device_counter_init(ucp_worker_h worker, const void *params, void *counter)
{
	return xucp_refuse(UCS_ERR_UNSUPPORTED, NO_DEVICES);
}

uint64_t ucp_device_counter_read(ucp_worker_h worker, const void *params, void *counter)
{
	return xucp_refuse(0, NO_DEVICES);
}
