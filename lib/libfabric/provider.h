/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The libfabric provider's objects. A domain is an xcomm context and an endpoint
 * a worker. The kernel matches, orders and moves; the provider only translates.
 *
 * Lock order: xfi_cq.poll_lock, then xfi_domain.lock. Neither is taken in a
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
#include <sys/queue.h>

#include <rdma/fi_endpoint.h>
#include <rdma/providers/fi_log.h>

#include <xcomm/xcomm.h>

#define XFI_NAME "xcomm"

/* The format of worker addresses. The others are FI_SOCKADDR_IN and FI_SOCKADDR_IN6. */
#define XFI_ADDR_WORKER (FI_PROV_SPECIFIC | 1)

/* The flags that an endpoint can have as defaults. */
#define XFI_TX_FLAGS                                                             \
	(FI_COMPLETION | FI_INJECT | FI_INJECT_COMPLETE | FI_TRANSMIT_COMPLETE | \
	 FI_DELIVERY_COMPLETE | FI_MATCH_COMPLETE)
#define XFI_RX_FLAGS FI_COMPLETION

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
	uint8_t auth_key[XCOMM_AUTH_KEY_SIZE]; /* for endpoints without their own */

	atomic_uint users;
	pthread_mutex_t lock; /* never held while polling or asleep */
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
	LIST_HEAD(, xfi_ep) endpoints;
};

struct xfi_cq {
	/* Fixed at creation. */
	struct fid_cq fid;
	struct xfi_domain *domain;
	size_t entry_size;
	int wait_fd; /* an epoll set of @wake_fd and the workers; or -1 */
	int wake_fd;

	atomic_uint users;
	atomic_bool signalled;
	atomic_bool just_polled; /* and no operation has begun since; see cq_read() */

	pthread_mutex_t poll_lock; /* guards @sides, and is held while their workers are polled */
	LIST_HEAD(, xfi_side) sides; /* one for each endpoint */

	/* Guarded by domain->lock. */
	struct xfi_ops done;
	bool armed; /* somebody may sleep on @wait_fd */
};

/* An endpoint's transmit or receive context. Fixed once the endpoint is enabled. */
struct xfi_side {
	struct xfi_ep *ep;
	struct xfi_cq *cq;
	bool selective;
	bool polled; /* it is in cq->sides */
	uint64_t op_flags;

	LIST_ENTRY(xfi_side) link;
};

/* A connection that an endpoint made. Guarded by domain->lock. */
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
	bool enabled;

	/* Guarded by domain->lock. */
	LIST_ENTRY(xfi_ep) av_link;
	struct xfi_link *links; /* by fi_addr_t */
	size_t nr_links;
	struct xfi_ops running;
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
void xfi_link_close(struct xfi_ep *ep, fi_addr_t addr);
void xfi_link_check(struct xfi_ep *ep, const struct xcomm_completion *failure);
void xfi_link_failed(struct xfi_ep *ep, const struct xcomm_completion *event);

/* host.c */
const char *xfi_chosen_interface(void);
int xfi_name_host(struct xfi_ep *ep, const struct fi_info *info);

/* wait.c */
int64_t xfi_deadline(int timeout_ms);
int xfi_sleep(int fd, int64_t deadline);
int xfi_wait_control(int fd, int command, void *arg);
int xfi_check_wait_obj(enum fi_wait_obj wait_obj);

/* av.c; needs domain->lock. */
const union xfi_name *xfi_av_find(const struct xfi_av *av, fi_addr_t addr);

/* cq.c */
int xfi_cq_attach(struct xfi_side *side);
void xfi_cq_detach(struct xfi_side *side);
void xfi_cq_add(struct xfi_cq *cq, struct xfi_op *op);
int xfi_cq_trywait(struct fid *fid);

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
