// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Address vectors. Both types are one table, and an insertion connects to nobody. */
#include <inttypes.h>
#include <search.h>
#include <stdio.h>

#include "provider.h"

#define FIRST_CAPACITY 64

static struct xfi_av *av_of(struct fid_av *fid)
{
	return container_of(fid, struct xfi_av, fid);
}

const union xfi_name *xfi_av_find(const struct xfi_av *av, fi_addr_t addr)
{
	return addr < av->capacity && av->names[addr].worker.peer ? &av->names[addr] : NULL;
}

struct indexed {
	union xfi_name name; /* only what tells it from others */
	fi_addr_t addr;
};

static int compare_names(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(union xfi_name));
}

static void reduce(const struct xfi_av *av, const union xfi_name *name, union xfi_name *to)
{
	memset(to, 0, sizeof(*to));
	if (av->domain->addr_format == XFI_ADDR_WORKER) {
		to->worker.peer = name->worker.peer;
		return;
	}
	to->in.sin_port = name->in.sin_port;
	if (av->domain->addr_format == FI_SOCKADDR_IN)
		to->in.sin_addr = name->in.sin_addr;
	else
		to->in6.sin6_addr = name->in6.sin6_addr;
}

static struct indexed *index_find(struct xfi_av *av, const union xfi_name *name)
{
	struct indexed **found;
	union xfi_name key;

	reduce(av, name, &key);
	found = tfind(&key, &av->index, compare_names);
	return found ? *found : NULL;
}

/* Of equal names, the first stays. Once that is removed, all are added again. */
static int index_add(struct xfi_av *av, const union xfi_name *name, fi_addr_t addr)
{
	struct indexed *entry = malloc(sizeof(*entry)), **found = NULL;

	if (entry) {
		reduce(av, name, &entry->name);
		entry->addr = addr;
		found = tsearch(entry, &av->index, compare_names);
	}
	av->has_duplicates |= found && (*found)->addr != addr;
	if (!found || *found != entry)
		free(entry);
	return found ? 0 : -FI_ENOMEM;
}

static void index_remove(struct xfi_av *av, fi_addr_t addr)
{
	struct indexed *entry = index_find(av, &av->names[addr]);

	if (entry && entry->addr == addr) {
		tdelete(entry, &av->index, compare_names);
		free(entry);
		av->has_index = !av->has_duplicates;
	}
}

/* Few programs ask, so the index is made for the first that does. */
fi_addr_t xfi_av_find_name(struct xfi_av *av, const union xfi_name *name)
{
	struct indexed *entry;

	for (fi_addr_t addr = 0; !av->has_index && addr < av->capacity; addr++)
		if (xfi_av_find(av, addr) && index_add(av, &av->names[addr], addr))
			return FI_ADDR_NOTAVAIL;
	av->has_index = true;
	entry = index_find(av, name);
	return entry ? entry->addr : FI_ADDR_NOTAVAIL;
}

static int grow(struct xfi_av *av)
{
	size_t capacity = 2 * av->capacity ?: FIRST_CAPACITY;
	union xfi_name *names = reallocarray(av->names, capacity, sizeof(*names));

	if (!names)
		return -FI_ENOMEM;
	memset(names + av->capacity, 0, (capacity - av->capacity) * sizeof(*names));
	av->names = names;
	av->capacity = capacity;
	return 0;
}

/* A table must hand out the lowest free index. */
static int insert_one(struct xfi_av *av, const void *addr, fi_addr_t *index)
{
	union xfi_name name = {};

	memcpy(&name, addr, xfi_name_size(av->domain->addr_format));
	if (!xfi_name_is_valid(av->domain->addr_format, &name)) {
		xfi_warn(AV, "an address to insert names no endpoint\n");
		return -FI_EINVAL;
	}
	while (xfi_av_find(av, av->first_free))
		av->first_free++;
	if ((av->first_free == av->capacity && grow(av)) ||
	    (av->has_index && index_add(av, &name, av->first_free)))
		return -FI_ENOMEM;
	*index = av->first_free;
	av->names[*index] = name;
	return 0;
}

static void report_failure(struct xfi_av *av, void *context, size_t position, int err)
{
	struct fi_eq_err_entry entry = {
		.fid = &av->fid.fid,
		.context = context,
		.data = position,
		.err = -err,
		.prov_errno = -err,
	};

	xfi_eq_add_error(av->eq, &entry);
}

static int insert_locked(struct xfi_av *av, const char *addrs, size_t count, fi_addr_t *indexes,
			 uint64_t flags, void *context)
{
	struct fi_eq_entry done = { .fid = &av->fid.fid, .context = context };
	size_t size = xfi_name_size(av->domain->addr_format);

	if (av->reports && !av->eq)
		return -FI_ENOEQ;
	for (size_t i = 0; i < count; i++) {
		fi_addr_t index = FI_ADDR_NOTAVAIL;
		int err = insert_one(av, addrs + i * size, &index);

		done.data += !err;
		if (indexes)
			indexes[i] = index;
		if (flags & FI_SYNC_ERR)
			((int *)context)[i] = -err;
		if (err && av->reports)
			report_failure(av, context, i, err);
	}
	return av->reports ? xfi_eq_add(av->eq, FI_AV_COMPLETE, &done, sizeof(done)) :
			     (int)done.data;
}

static int av_insert(struct fid_av *fid, const void *addrs, size_t count, fi_addr_t *indexes,
		     uint64_t flags, void *context)
{
	struct xfi_av *av = av_of(fid);
	int ret;

	if (flags & ~(FI_MORE | (av->reports ? 0 : FI_SYNC_ERR)))
		return -FI_EBADFLAGS;
	if (count && (!addrs || ((flags & FI_SYNC_ERR) && !context)))
		return -FI_EINVAL;
	xfi_lock(av->domain, &av->domain->lock);
	ret = insert_locked(av, addrs, count, indexes, flags, context);
	xfi_unlock(av->domain, &av->domain->lock);
	return ret;
}

static int av_insertsvc(struct fid_av *fid, const char *node, const char *service, fi_addr_t *index,
			uint64_t flags, void *context)
{
	uint32_t format = av_of(fid)->domain->addr_format;
	union xfi_name name = {};

	/* A name that stays zero fails as any bad address does. */
	xfi_name_resolve(&format, node, service, 0, &name);
	return av_insert(fid, &name, 1, index, flags, context);
}

static int remove_one(struct xfi_av *av, fi_addr_t addr)
{
	struct xfi_ep *ep;

	if (!xfi_av_find(av, addr))
		return -FI_EINVAL;
	LIST_FOREACH(ep, &av->endpoints, av_link)
		xfi_link_remove(ep, addr);
	index_remove(av, addr);
	memset(&av->names[addr], 0, sizeof(av->names[addr]));
	if (addr < av->first_free)
		av->first_free = addr;
	return 0;
}

static int av_remove(struct fid_av *fid, fi_addr_t *addrs, size_t count, uint64_t flags)
{
	struct xfi_av *av = av_of(fid);
	int err = 0;

	if (flags)
		return -FI_EBADFLAGS;
	xfi_lock(av->domain, &av->domain->lock);
	for (size_t i = 0; i < count; i++)
		err = remove_one(av, addrs[i]) ?: err;
	xfi_unlock(av->domain, &av->domain->lock);
	return err;
}

/* Unlike fi_getname(), this succeeds with a buffer that is too short. */
static int av_lookup(struct fid_av *fid, fi_addr_t index, void *addr, size_t *addrlen)
{
	struct xfi_av *av = av_of(fid);
	const union xfi_name *name;

	xfi_lock(av->domain, &av->domain->lock);
	name = xfi_av_find(av, index);
	if (name)
		xfi_name_copy_out(av->domain->addr_format, name, addr, addrlen);
	xfi_unlock(av->domain, &av->domain->lock);
	return name ? 0 : -FI_EINVAL;
}

static const char *av_straddr(struct fid_av *fid, const void *addr, char *buf, size_t *len)
{
	uint32_t format = av_of(fid)->domain->addr_format;
	char text[XCOMM_SOCKADDR_TEXT_SIZE] = "";
	union xfi_name name = {};

	memcpy(&name, addr, xfi_name_size(format));
	if (format == XFI_ADDR_WORKER)
		snprintf(text, sizeof(text), "%016" PRIx64,
			 (uint64_t)xcomm_address_peer(&name.worker));
	else
		xcomm_sockaddr_text(&name.sa, text, sizeof(text));
	*len = snprintf(buf, *len, XFI_NAME "://%s", text) + 1;
	return buf;
}

static int av_bind(struct fid *fid, struct fid *other, uint64_t flags)
{
	struct xfi_av *av = container_of(fid, struct xfi_av, fid.fid);
	int err = -FI_EINVAL;

	if (flags)
		return -FI_EBADFLAGS;
	xfi_lock(av->domain, &av->domain->lock);
	if (other->fclass == FI_CLASS_EQ && !av->eq) {
		av->eq = xfi_eq_get(other);
		err = 0;
	}
	xfi_unlock(av->domain, &av->domain->lock);
	return err;
}

static int av_close(struct fid *fid)
{
	struct xfi_av *av = container_of(fid, struct xfi_av, fid.fid);

	if (!LIST_EMPTY(&av->endpoints))
		return -FI_EBUSY;
	if (av->eq)
		xfi_eq_put(av->eq);
	av->domain->users--;
	tdestroy(av->index, free);
	free(av->names);
	free(av);
	return 0;
}

static struct fi_ops fid_ops = XFI_FID_OPS(av_close, av_bind, XFI_UNSUPPORTED);

static struct fi_ops_av av_ops = {
	.size = sizeof(av_ops),
	.insert = av_insert,
	.insertsvc = av_insertsvc,
	.insertsym = XFI_UNSUPPORTED,
	.remove = av_remove,
	.lookup = av_lookup,
	.straddr = av_straddr,
	.av_set = XFI_UNSUPPORTED,
};

int xfi_av_open(struct fid_domain *domain, struct fi_av_attr *attr, struct fid_av **fid,
		void *context)
{
	struct xfi_av *av;

	if (!attr || attr->type > FI_AV_TABLE)
		return -FI_EINVAL;
	if (attr->name || attr->rx_ctx_bits)
		return -FI_ENOSYS;
	if (attr->flags & ~(FI_EVENT | FI_SYMMETRIC))
		return -FI_EBADFLAGS;
	av = calloc(1, sizeof(*av));
	if (!av)
		return -FI_ENOMEM;

	attr->type = attr->type ?: FI_AV_TABLE;
	av->fid.fid = (struct fid){ FI_CLASS_AV, context, &fid_ops };
	av->fid.ops = &av_ops;
	av->domain = container_of(domain, struct xfi_domain, fid);
	av->reports = attr->flags & FI_EVENT;
	av->domain->users++;
	*fid = &av->fid;
	return 0;
}
