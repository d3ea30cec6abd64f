/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The libfabric provider's objects. A domain is an xcomm context and an endpoint
 * a worker. The kernel matches, orders and moves; the provider only translates.
 *
 * Lock order: xfi_pollset.lock, then xfi_domain.lock. Neither is taken in a
 * domain that was opened with FI_THREAD_DOMAIN.
 */
#ifndef XFI_PROVIDER_H
#define XFI_PROVIDER_H

#include <errno.h>
#include <netinet/in.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#include <rdma/fi_endpoint.h>
#include <rdma/providers/fi_log.h>

#include <xcomm/xcomm.h>

#include "version.h"

#define XFI_NAME "xcomm"

/* The format of worker addresses. The others are FI_SOCKADDR_IN and FI_SOCKADDR_IN6. */
#define XFI_ADDR_WORKER (FI_PROV_SPECIFIC | 1)

/* The flags that an endpoint can have as defaults. */
#define XFI_TX_FLAGS                                                             \
	(FI_COMPLETION | FI_INJECT | FI_INJECT_COMPLETE | FI_TRANSMIT_COMPLETE | \
	 FI_DELIVERY_COMPLETE | FI_MATCH_COMPLETE)
#define XFI_RX_FLAGS (FI_COMPLETION | FI_MULTI_RECV)

/* libfabric calls through its tables unchecked, so what is not offered needs an entry too. */
#define XFI_UNSUPPORTED ((void *)xfi_unsupported)

#define XFI_FID_OPS(close_fid, bind_fid, control_fid)                                \
	{                                                                            \
		.size = sizeof(struct fi_ops), .close = close_fid, .bind = bind_fid, \
		.control = control_fid, .ops_open = XFI_UNSUPPORTED,                 \
	}

#define xfi_warn(subsystem, ...) FI_WARN(&xfi_provider, FI_LOG_##subsystem, __VA_ARGS__)
#define xfi_info(subsystem, ...) FI_INFO(&xfi_provider, FI_LOG_##subsystem, __VA_ARGS__)

struct xfi_eq;
struct xfi_op;

TAILQ_HEAD(xfi_ops, xfi_op);
TAILQ_HEAD(xfi_held_list, xfi_held);

/* An address in its domain's format. No valid one starts with eight zero bytes. */
union xfi_name {
	struct xcomm_address worker;
	struct sockaddr sa;
	struct sockaddr_in in;
	struct sockaddr_in6 in6;
};

struct xfi_fabric {
	struct fid_fabric fid;
	atomic_uint users;
};

struct xfi_domain {
	/* Fixed at creation. */
	struct fid_domain fid;
	struct xfi_fabric *fabric;
	struct xcomm_context *context;
	uint32_t addr_format;
	bool threads;
	bool has_hmem;
	uint8_t auth_key[XCOMM_AUTH_KEY_SIZE]; /* for endpoints without their own */

	atomic_uint users;
	pthread_mutex_t lock; /* never held while polling or asleep */
	struct xfi_op *spare_op; /* guarded by it */
};

struct xfi_av {
	/* Fixed at creation. */
	struct fid_av fid;
	struct xfi_domain *domain;
	bool reports; /* FI_EVENT: insertions complete in @eq */

	/* Guarded by domain->lock. */
	struct xfi_eq *eq;
	union xfi_name *names; /* by fi_addr_t; a free one is zero */
	size_t capacity;
	size_t first_free; /* none before it is free */
	bool has_index;
	bool has_duplicates;
	void *index; /* a tsearch() tree of the names, for FI_SOURCE */
	LIST_HEAD(, xfi_ep) endpoints;
};

/* The endpoints whose completions a queue or a counter needs. */
struct xfi_pollset {
	/* Fixed at creation. */
	struct xfi_domain *domain;
	int wait_fd; /* an epoll set of @wake_fd and the workers; or -1 */
	int wake_fd;

	pthread_mutex_t lock; /* guards @members, and is held while their workers are polled */
	LIST_HEAD(, xfi_member) members;

	bool armed; /* somebody may sleep on @wait_fd; guarded by domain->lock */
};

struct xfi_member {
	LIST_ENTRY(xfi_member) link;
	struct xfi_ep *ep;
	struct xfi_pollset *set;
};

struct xfi_cq {
	/* Fixed at creation. */
	struct fid_cq fid;
	struct xfi_domain *domain;
	size_t entry_size;

	struct xfi_pollset set;
	atomic_uint users;
	atomic_bool signalled;
	atomic_bool just_polled; /* and no operation has begun since; see cq_read() */

	struct xfi_ops done; /* guarded by domain->lock */
};

struct xfi_cntr {
	struct fid_cntr fid; /* fixed */
	struct xfi_pollset set;
	atomic_uint users;

	/* Guarded by domain->lock. */
	uint64_t counts[2]; /* of successes, and of failures */
	bool has_changed; /* since the last fi_trywait() */
	unsigned int nr_sleepers;
};

/* FI_READ, FI_WRITE, FI_RECV and FI_SEND, which are adjacent bits, can have a counter each. */
#define XFI_COUNTED (FI_READ | FI_WRITE | FI_RECV | FI_SEND)
#define XFI_NR_CNTRS 4

/* An endpoint's transmit or receive context. Fixed once the endpoint is enabled. */
struct xfi_side {
	struct xfi_cq *cq;
	bool selective;
	uint64_t op_flags;
};

/* The connection to one address. Guarded by domain->lock. */
struct xfi_link {
	xcomm_handle handle; /* zero until first used */
	int status; /* why it failed, once that has been polled */
};

struct xfi_ep {
	/* Fixed once it is enabled. */
	struct fid_ep fid;
	struct xfi_domain *domain;
	struct xcomm_worker *worker;
	union xfi_name name;
	struct xcomm_ep_attr attr; /* of its listener and its connections */
	uint64_t caps;
	struct xfi_av *av;
	struct xfi_side tx, rx;
	struct xfi_cntr *cntrs[XFI_NR_CNTRS];
	uint64_t counted; /* the bits of XFI_COUNTED that have one */
	struct xfi_member members[2 + XFI_NR_CNTRS];
	bool enabled;

	/* Guarded by domain->lock. */
	LIST_ENTRY(xfi_ep) av_link;
	struct xfi_link *links; /* by fi_addr_t */
	size_t nr_links;
	void *spare_links; /* a tsearch() tree of those whose address has been removed */
	struct xfi_ops running;
	struct xfi_op *multi; /* the multi-receive that later untagged receives wait behind */
	struct xfi_held_list held; /* those */
	size_t min_multi_recv;
	void *by_context; /* a tsearch() tree of some of them; see cancel.c */
	unsigned int nr_notices; /* receives that wait for a write's CQ data */
};

static inline void xfi_lock(const struct xfi_domain *domain, pthread_mutex_t *mutex)
{
	if (domain->threads)
		pthread_mutex_lock(mutex);
}

static inline void xfi_unlock(const struct xfi_domain *domain, pthread_mutex_t *mutex)
{
	if (domain->threads)
		pthread_mutex_unlock(mutex);
}

static inline struct xfi_ep *xfi_ep_of(struct fid_ep *fid)
{
	return container_of(fid, struct xfi_ep, fid);
}

/* provider.c */
extern struct fi_provider xfi_provider;
ssize_t xfi_unsupported(void);
int xfi_error(int status);
const char *xfi_strerror(int prov_errno, char *buf, size_t len);
int xfi_context_create(struct xcomm_context **context);

/* info.c */
int xfi_getinfo(uint32_t version, const char *node, const char *service, uint64_t flags,
		const struct fi_info *hints, struct fi_info **info);
bool xfi_can_meet(const struct fi_info *hints);
/* Leaves @to as it is if there is no key. */
int xfi_read_auth_key(uint8_t *to, const uint8_t *key, size_t size);
uint64_t xfi_caps_for(const struct fi_info *hints);

/* name.c */
size_t xfi_name_size(uint32_t format);
bool xfi_name_is_valid(uint32_t format, const union xfi_name *name);
int xfi_name_resolve(uint32_t *format, const char *node, const char *service, uint64_t flags,
		     union xfi_name *name);
int xfi_name_copy_out(uint32_t format, const union xfi_name *name, void *addr, size_t *addrlen);
int xfi_name_info(struct fi_info *info, const char *node, const char *service, uint64_t flags,
		  const struct fi_info *hints);

/* link.c: all but the first need domain->lock. */
int xfi_listen(struct xfi_ep *ep, const struct fi_info *info);
int xfi_link_to(struct xfi_ep *ep, fi_addr_t addr, struct xfi_link *link);
void xfi_link_remove(struct xfi_ep *ep, fi_addr_t addr);
void xfi_link_check(struct xfi_ep *ep, const struct xcomm_completion *failure);
void xfi_link_failed(struct xfi_ep *ep, const struct xcomm_completion *event);
fi_addr_t xfi_link_source(struct xfi_ep *ep, const struct xcomm_completion *message);

/* host.c */
const char *xfi_chosen_interface(void);
int xfi_name_host(struct xfi_ep *ep, const struct fi_info *info);

/* wait.c */
int64_t xfi_deadline(int timeout_ms);
bool xfi_has_passed(int64_t deadline);
int xfi_sleep(int fd, int64_t deadline);
int xfi_wait_control(int fd, int command, void *arg);
int xfi_check_wait_obj(enum fi_wait_obj wait_obj);

/* av.c; these need domain->lock. */
const union xfi_name *xfi_av_find(const struct xfi_av *av, fi_addr_t addr);
/* Of a worker address, only the peer counts. FI_ADDR_NOTAVAIL if there is none. */
fi_addr_t xfi_av_find_name(struct xfi_av *av, const union xfi_name *name);

/* pollset.c */
int xfi_pollset_init(struct xfi_pollset *set, struct fid_domain *domain, enum fi_wait_obj wait_obj);
void xfi_pollset_destroy(struct xfi_pollset *set);
int xfi_pollset_join(struct xfi_pollset *set, struct xfi_ep *ep);
void xfi_pollsets_leave(struct xfi_ep *ep);
int xfi_pollset_poll(struct xfi_pollset *set, bool will_sleep);
/* These two need domain->lock. */
void xfi_pollset_arm(struct xfi_pollset *set);
void xfi_pollset_wake(struct xfi_pollset *set);

/* cq.c */
void xfi_cq_add(struct xfi_cq *cq, struct xfi_op *op);
int xfi_cq_trywait(struct fid *fid);

/* cntr.c; the first needs domain->lock. */
void xfi_cntr_count(struct xfi_ep *ep, uint64_t kind, bool has_failed);
int xfi_cntr_bind(struct xfi_cntr *cntr, struct xfi_ep *ep, uint64_t flags);
int xfi_cntr_trywait(struct fid *fid);

/* eq.c */
struct xfi_eq *xfi_eq_get(struct fid *fid);
void xfi_eq_put(struct xfi_eq *eq);
int xfi_eq_add(struct xfi_eq *eq, uint32_t event, const void *buf, size_t len);
int xfi_eq_add_error(struct xfi_eq *eq, const struct fi_eq_err_entry *error);
int xfi_eq_trywait(struct fid *fid);

int xfi_fabric_open(struct fi_fabric_attr *attr, struct fid_fabric **fid, void *context);
int xfi_eq_open(struct fid_fabric *fabric, struct fi_eq_attr *attr, struct fid_eq **fid,
		void *context);
int xfi_domain_open(struct fid_fabric *fabric, struct fi_info *info, struct fid_domain **fid,
		    void *context);
int xfi_av_open(struct fid_domain *domain, struct fi_av_attr *attr, struct fid_av **fid,
		void *context);
int xfi_cq_open(struct fid_domain *domain, struct fi_cq_attr *attr, struct fid_cq **fid,
		void *context);
int xfi_cntr_open(struct fid_domain *domain, struct fi_cntr_attr *attr, struct fid_cntr **fid,
		  void *context);
int xfi_ep_open(struct fid_domain *domain, struct fi_info *info, struct fid_ep **fid,
		void *context);
int xfi_query_atomic(struct fid_domain *domain, enum fi_datatype datatype, enum fi_op op,
		     struct fi_atomic_attr *attr, uint64_t flags);

extern struct fi_ops_mr xfi_mr_ops;
extern struct fi_ops_msg xfi_msg_ops;
extern struct fi_ops_tagged xfi_tagged_ops;
extern struct fi_ops_rma xfi_rma_ops;
extern struct fi_ops_atomic xfi_atomic_ops;

#endif
