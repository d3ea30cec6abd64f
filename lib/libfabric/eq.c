// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Event queues. They carry a program's own events, and those of address vectors. */
#include <sys/eventfd.h>
#include <unistd.h>

#include "descriptor.h"
#include "provider.h"

struct event {
	STAILQ_ENTRY(event) link;
	bool is_error;
	uint32_t type;
	size_t length;
	char bytes[];
};

STAILQ_HEAD(events, event);

struct xfi_eq {
	/* Fixed at creation. */
	struct fid_eq fid;
	struct xfi_fabric *fabric;
	int fd; /* readable exactly while @events has one; or -1 */

	atomic_uint users;

	pthread_mutex_t lock; /* guards @events; nothing is taken under it */
	struct events events;
};

static struct xfi_eq *eq_of(struct fid *fid)
{
	return container_of(fid, struct xfi_eq, fid.fid);
}

struct xfi_eq *xfi_eq_get(struct fid *fid)
{
	eq_of(fid)->users++;
	return eq_of(fid);
}

void xfi_eq_put(struct xfi_eq *eq)
{
	eq->users--;
}

static int add(struct xfi_eq *eq, bool is_error, uint32_t type, const void *buf, size_t len)
{
	struct event *event = len <= PTRDIFF_MAX ? malloc(sizeof(*event) + len) : NULL;

	if (!event)
		return -FI_ENOMEM;
	*event = (struct event){ .is_error = is_error, .type = type, .length = len };
	memcpy(event->bytes, buf, len);

	pthread_mutex_lock(&eq->lock);
	if (eq->fd >= 0 && STAILQ_EMPTY(&eq->events))
		eventfd_write(eq->fd, 1);
	STAILQ_INSERT_TAIL(&eq->events, event, link);
	pthread_mutex_unlock(&eq->lock);
	return 0;
}

int xfi_eq_add(struct xfi_eq *eq, uint32_t event, const void *buf, size_t len)
{
	return add(eq, false, event, buf, len);
}

int xfi_eq_add_error(struct xfi_eq *eq, const struct fi_eq_err_entry *error)
{
	return add(eq, true, 0, error, sizeof(*error));
}

static void drop_first(struct xfi_eq *eq)
{
	struct event *event = STAILQ_FIRST(&eq->events);
	eventfd_t count;

	STAILQ_REMOVE_HEAD(&eq->events, link);
	free(event);
	if (eq->fd >= 0 && STAILQ_EMPTY(&eq->events))
		eventfd_read(eq->fd, &count);
}

/* Takes an error if @type is NULL, and otherwise an event. */
static ssize_t take(struct xfi_eq *eq, uint32_t *type, void *buf, size_t len, uint64_t flags)
{
	struct event *event;
	ssize_t ret;

	pthread_mutex_lock(&eq->lock);
	event = STAILQ_FIRST(&eq->events);
	if (!event || (!type && !event->is_error)) {
		ret = -FI_EAGAIN;
	} else if (type && event->is_error) {
		ret = -FI_EAVAIL;
	} else if (len < event->length) {
		ret = -FI_ETOOSMALL;
	} else {
		ret = event->length;
		memcpy(buf, event->bytes, event->length);
		if (type)
			*type = event->type;
		if (!(flags & FI_PEEK))
			drop_first(eq);
	}
	pthread_mutex_unlock(&eq->lock);
	return ret;
}

static ssize_t eq_read(struct fid_eq *fid, uint32_t *event, void *buf, size_t len, uint64_t flags)
{
	uint32_t unwanted;

	return take(eq_of(&fid->fid), event ?: &unwanted, buf, len, flags);
}

static ssize_t eq_readerr(struct fid_eq *fid, struct fi_eq_err_entry *buf, uint64_t flags)
{
	void *own_data = buf->err_data_size ? buf->err_data : NULL;
	ssize_t ret = take(eq_of(&fid->fid), NULL, buf, sizeof(*buf), flags);

	buf->err_data = own_data;
	return ret;
}

static ssize_t eq_sread(struct fid_eq *fid, uint32_t *event, void *buf, size_t len, int timeout,
			uint64_t flags)
{
	int64_t deadline = xfi_deadline(timeout);
	struct xfi_eq *eq = eq_of(&fid->fid);
	ssize_t ret;

	if (eq->fd < 0)
		return -FI_EINVAL;
	do {
		ret = eq_read(fid, event, buf, len, flags);
		if (ret != -FI_EAGAIN)
			return ret;
		ret = xfi_sleep(eq->fd, deadline);
	} while (!ret);
	return ret;
}

static ssize_t eq_write(struct fid_eq *fid, uint32_t event, const void *buf, size_t len,
			uint64_t flags)
{
	return xfi_eq_add(eq_of(&fid->fid), event, buf, len) ?: (ssize_t)len;
}

static const char *eq_strerror(struct fid_eq *fid, int prov_errno, const void *err_data, char *buf,
			       size_t len)
{
	return xfi_strerror(prov_errno, buf, len);
}

int xfi_eq_trywait(struct fid *fid)
{
	struct xfi_eq *eq = eq_of(fid);
	bool empty;

	if (eq->fd < 0)
		return -FI_EINVAL;
	pthread_mutex_lock(&eq->lock);
	empty = STAILQ_EMPTY(&eq->events);
	pthread_mutex_unlock(&eq->lock);
	return empty ? 0 : -FI_EAGAIN;
}

static int eq_control(struct fid *fid, int command, void *arg)
{
	return xfi_wait_control(eq_of(fid)->fd, command, arg);
}

static int eq_close(struct fid *fid)
{
	struct xfi_eq *eq = eq_of(fid);

	if (eq->users)
		return -FI_EBUSY;
	while (!STAILQ_EMPTY(&eq->events))
		drop_first(eq);
	if (eq->fd >= 0)
		close(eq->fd);
	pthread_mutex_destroy(&eq->lock);
	eq->fabric->users--;
	free(eq);
	return 0;
}

static struct fi_ops fid_ops = XFI_FID_OPS(eq_close, XFI_UNSUPPORTED, eq_control);

static struct fi_ops_eq eq_ops = {
	.size = sizeof(eq_ops),
	.read = eq_read,
	.readerr = eq_readerr,
	.write = eq_write,
	.sread = eq_sread,
	.strerror = eq_strerror,
};

int xfi_eq_open(struct fid_fabric *fabric, struct fi_eq_attr *attr, struct fid_eq **fid,
		void *context)
{
	int err = attr ? xfi_check_wait_obj(attr->wait_obj) : -FI_EINVAL;
	struct xfi_eq *eq;

	if (err)
		return err;
	if (attr->flags & ~(FI_WRITE | FI_AFFINITY))
		return -FI_EBADFLAGS;
	eq = calloc(1, sizeof(*eq));
	if (!eq)
		return -FI_ENOMEM;
	eq->fd = attr->wait_obj ? xcomm_above_stdio(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) : -1;
	if (attr->wait_obj && eq->fd < 0) {
		err = -errno;
		free(eq);
		return err;
	}

	eq->fid.fid = (struct fid){ FI_CLASS_EQ, context, &fid_ops };
	eq->fid.ops = &eq_ops;
	eq->fabric = container_of(fabric, struct xfi_fabric, fid);
	pthread_mutex_init(&eq->lock, NULL);
	STAILQ_INIT(&eq->events);
	eq->fabric->users++;
	*fid = &eq->fid;
	return 0;
}
