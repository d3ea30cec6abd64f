// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Contexts: the open device and its list of transports. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "descriptor.h"
#include "internal.h"

#define OLDEST_ATTR_SIZE offsetofend(struct xcomm_context_attr, transports)

static int context_init(int fd, const struct xcomm_context_attr *attr, struct xcomm_tuning *tuning)
{
	/* The caller's struct may be longer than ours, and the module judges its tail. */
	union {
		struct xcomm_context_attr attr;
		char bytes[MAX_ATTR_SIZE];
	} copy = { .attr.size = sizeof(copy.attr) };
	int err = xcomm_tuning_read(tuning);

	if (err)
		return err;
	if (attr) {
		if (attr->size < OLDEST_ATTR_SIZE || attr->size > sizeof(copy))
			return xcomm_ioctl(fd, XCOMM_IOC_CONTEXT_INIT, attr);
		memcpy(&copy, attr, attr->size);
	}
	copy.attr.flags |= tuning->flags;
	if (tuning->devices[0] && !copy.attr.devices[0]) {
		memcpy(copy.attr.devices, tuning->devices, sizeof(copy.attr.devices));
		if (copy.attr.size < sizeof(copy.attr))
			copy.attr.size = sizeof(copy.attr);
	}
	if (tuning->transports && !copy.attr.transports[0]) {
		err = xcomm_parse_transports(tuning->transports, copy.attr.transports);
		if (err)
			return err;
	}
	if (!copy.attr.transports[0] ||
	    memchr(copy.attr.transports, XCOMM_TRANSPORT_RDMA, sizeof(copy.attr.transports)))
		xcomm_warn_of_infiniband();
	return xcomm_ioctl(fd, XCOMM_IOC_CONTEXT_INIT, &copy);
}

static int open_device(void)
{
	int fd = xcomm_above_stdio(open(XCOMM_DEVICE_PATH, O_RDWR | O_CLOEXEC));

	if (fd >= 0)
		return fd;
	/* A static node outlives the module. */
	return errno == ENOENT || errno == ENODEV || errno == ENXIO ? -ENOPKG : -errno;
}

int xcomm_context_create(const struct xcomm_context_attr *attr, struct xcomm_context **context)
{
	struct xcomm_context *created = malloc(sizeof(*created));
	int err;

	if (!created)
		return -ENOMEM;
	created->fd = open_device();
	if (created->fd < 0) {
		err = created->fd;
		goto err_free;
	}
	err = context_init(created->fd, attr, &created->tuning);
	if (err)
		goto err_close;
	*context = created;
	return 0;

err_close:
	close(created->fd);
err_free:
	free(created);
	return err;
}

void xcomm_context_destroy(struct xcomm_context *context)
{
	if (!context)
		return;
	close(context->fd);
	free(context);
}

int xcomm_route(struct xcomm_context *context, const struct sockaddr *addr, socklen_t addrlen,
		uint32_t flags, struct xcomm_device_port *found)
{
	struct xcomm_ioc_route arg = {
		.size = sizeof(arg),
		.flags = flags,
		.route = (uintptr_t)found,
	};
	int err = xcomm_copy_addr(&arg.addr, addr, addrlen);

	if (err)
		return err;
	if (!found)
		return -EINVAL;
	return xcomm_ioctl(context->fd, XCOMM_IOC_ROUTE, &arg);
}
