/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * UCP's objects on xcomm's. A status of type int is a negative errno, and ucs_status_t is UCP's.
 * The program's callbacks run only from ucp_worker_progress() and ucp_request_cancel(), and may
 * call anything.
 */
#ifndef XCOMM_UCP_INTERNAL_H
#define XCOMM_UCP_INTERNAL_H

#include <errno.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/queue.h>

#include <xcomm/xcomm.h>

#include "api.h"

#define ARRAY_SIZE(array) (sizeof(array) / sizeof(*(array)))
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define XUCP_HOT __attribute__((flatten))
#define container_of(pointer, type, field) ((type *)&((char *)(pointer))[-offsetof(type, field)])

/* A field of UCP's parameters, if @bit is in their mask. */
#define FIELD_OR(params, bit, field, otherwise) \
	((params)->field_mask & (bit) ? (*(params)).field : (otherwise))

struct xucp_request;
struct xucp_am;
struct xucp_chunk;
TAILQ_HEAD(xucp_requests, xucp_request);

enum xucp_variable {
	XUCP_TLS,
	XUCP_NET_DEVICES,
	XUCP_RNDV_THRESH,
	XUCP_RNDV_SEND_NBR_THRESH,
	XUCP_ZCOPY_THRESH,
	XUCP_RNDV_SCHEME,
	XUCP_MAX_RNDV_RAILS,
	XUCP_KEEPALIVE_INTERVAL,
	XUCP_IB_TRAFFIC_CLASS,
	XUCP_LOG_LEVEL,
	XUCP_NR_VARIABLES,
};

/* What the variables come to. Zero is the default throughout. */
struct xucp_tuning {
	unsigned int unwanted, without_device; /* each has a bit for each transport */
	bool lists_transports;
	char devices[XCOMM_DEVICE_LIST_SIZE];
	unsigned int ifindex;
	struct xcomm_ep_attr attr;
	__u64 fast_rndv_threshold;
};

struct ucp_config {
	char *texts[XUCP_NR_VARIABLES]; /* NULL for the default */
	struct xucp_tuning tuning;
};

/* Constant once it is made. */
struct ucp_context {
	struct xcomm_context *xcomm;
	struct xcomm_ep_attr attr; /* for every connection */
	unsigned int ifindex;
	uint64_t features;
	size_t request_size;
	ucp_request_init_callback_t request_init;
	ucp_request_cleanup_callback_t request_cleanup;
	size_t inject_below; /* shorter messages are copied, and complete at once */
	uint64_t eager_below; /* shorter ones with UCP_OP_ATTR_FLAG_FAST_CMPL are eager */
	size_t am_rndv_from; /* handlers see active messages of this size as rendezvous */
	bool is_shared;
	char name[UCP_ENTITY_NAME_MAX];
};

/* What xcomm has refused for now waits in one of these, in order. None waits for another. */
enum xucp_backlog {
	XUCP_OTHERS, /* the default */
	XUCP_RECEIVES,
	XUCP_SENDS,
	XUCP_NR_BACKLOGS,
};

struct xucp_am_handler {
	ucp_am_recv_callback_t callback;
	ucp_am_callback_t old_callback;
	void *arg;
};

/*
 * With UCS_THREAD_MODE_MULTI, @lock guards the worker and all that belongs to it, xcomm's worker
 * too. A thread holds it during callbacks, but not while it sleeps.
 */
struct ucp_worker {
	struct xcomm_worker *xcomm;
	bool is_shared;
	unsigned int nr_backlogged;
	struct xucp_request *free_requests, *all_requests;

	/* Completions that have been taken from xcomm, and are yet to be handled. */
	struct xcomm_completion *events, *next_event, *last_event, *end_of_events;

	struct xucp_am_handler *am_handlers;
	size_t nr_am_handlers, am_alignment;
	struct xucp_am *spare_am;
	size_t nr_held_ams;

	struct ucp_context *context;
	struct xucp_requests backlogs[XUCP_NR_BACKLOGS];
	void *links, *pairs, *peers; /* trees of tsearch() */
	struct xucp_link *last_link;

	TAILQ_HEAD(, ucp_ep) unflushed_eps, ready_streams;
	SLIST_HEAD(, ucp_ep) idle_streams; /* they have chunks to fetch, and had no receive */
	LIST_HEAD(, ucp_listener) listeners;
	LIST_HEAD(, xucp_allocation) allocations;
	int access_error; /* of an endpoint that has failed, for the next flush to report */
	uint64_t nr_listeners_made, nr_twins_made;

	/* The descriptors are constant, and negative without UCP_FEATURE_WAKEUP. */
	int signal_fd, epoll_fd;
	bool owns_epoll, is_armed;

	ucs_thread_mode_t thread_mode;
	uint64_t client_id;
	char name[UCP_ENTITY_NAME_MAX];
	pthread_mutex_t lock;
};

static inline struct ucp_worker *xucp_lock(struct ucp_worker *worker)
{
	if (unlikely(worker->is_shared))
		pthread_mutex_lock(&worker->lock);
	return worker;
}

static inline void xucp_unlock(struct ucp_worker **worker)
{
	if (unlikely((*worker)->is_shared))
		pthread_mutex_unlock(&(*worker)->lock);
}

/* Holds the lock to the end of the scope. */
#define xucp_guard(worker) \
	struct ucp_worker *guarded __attribute__((cleanup(xucp_unlock))) = xucp_lock(worker)

/* What a flush must cover. xcomm keeps the order within each, and not between them. */
enum xucp_channel {
	XUCP_TAG = 1 << 0,
	XUCP_AM = 1 << 1, /* streams too */
	XUCP_RMA = 1 << 2,
};

/* One of xcomm's endpoints. It holds a reference to @ep until it has closed. */
struct xucp_link {
	xcomm_handle handle; /* zero if there is none */
	struct ucp_ep *ep;
};

struct xucp_stream {
	struct xucp_requests receives;

	STAILQ_HEAD(, xucp_chunk) chunks; /* bytes that no receive has taken */
	unsigned int nr_direct; /* fetches into the first receive, which counts their bytes */
	unsigned int nr_ending; /* receives that have their bytes, and are yet to complete */
	unsigned int nr_unfetched; /* chunks whose bytes are still at the sender */
	int gap; /* the failure of a fetch into a receive, after which no byte counts */
	int end; /* what receives get once the chunks have run out, or zero */
	bool is_ready; /* in the worker's ready_streams */
	bool is_idle; /* in its idle_streams, which hold a reference */

	TAILQ_ENTRY(ucp_ep) ready_entry;
	SLIST_ENTRY(ucp_ep) idle_entry;
};

/* The key of an endpoint that was made from a worker's address; see ep.c. */
struct xucp_pair {
	xcomm_handle peer;
	uint64_t number;
};

struct ucp_ep {
	struct ucp_worker *worker;
	struct xucp_link own; /* carries what this side sends */
	struct xucp_link other; /* carries what the peer sends, unless @own does */
	/* Zero while nothing may complete at once. */
	size_t inject_below, put_below;
	/* Channels: used since the last flush began, being flushed, and ever used. */
	uint8_t unflushed, flushing, used;
	int error; /* once set, nothing more is sent */
	int access_error; /* for the next flush to report */
	unsigned int refs, nr_flushes;
	uint32_t last_cookie;

	bool is_up, is_fenced;
	bool by_address, is_paired; /* the latter: in the worker's pairs, which hold a reference */
	bool is_created; /* by ucp_ep_create() */
	bool is_held; /* the program has the pointer, and so a reference */
	bool is_closed, is_finishing, has_finished, peer_has_finished, is_disconnected;
	bool handles_errors, is_failing;

	struct xucp_requests requests; /* each holds a reference; oldest first */
	struct xucp_requests waiters;

	TAILQ_ENTRY(ucp_ep) unflushed_entry; /* listed while @unflushed or @flushing is set */
	STAILQ_HEAD(, xucp_am) held_ams;
	struct xucp_stream stream;

	ucp_err_handler_cb_t on_error;
	void *user_data;
	struct xucp_pair pair;
	struct xcomm_address address;
	char (*devices)[XCOMM_DEVICE_NAME_SIZE]; /* the names that ucp_ep_query() has given out */
	char name[UCP_ENTITY_NAME_MAX];
};

/* It may be at any alignment. UCX's own addresses and keys never start with this. */
#define XUCP_MAGIC "\xffxu\1"
#define XUCP_MAGIC_SIZE 4

struct ucp_address {
	char magic[XUCP_MAGIC_SIZE];
	char bytes[sizeof(struct xcomm_address)];
};

/* Constant once it is made. Memory of no length has no region. */
struct ucp_mem {
	struct xcomm_region region;
	bool is_allocated;
};

struct ucp_rkey {
	uint64_t key, base;
	struct ucp_ep *ep;
	void *mapping; /* guarded by the worker's lock */
	size_t mapped;
};

struct ucp_conn_request {
	struct ucp_context *context;
	xcomm_handle handle;
	uint64_t client_id;
	struct sockaddr_storage client;
};

/* xcomm's ids of active messages. */
enum {
	XUCP_AM_PROGRAM,
	XUCP_AM_STREAM,
	XUCP_AM_CONTROL,
	XUCP_NR_AM_IDS,
};

/* Follows the program's header. Little-endian. */
struct xucp_am_trailer {
	uint32_t cookie; /* of a rendezvous, for the answer */
	uint16_t id;
	uint16_t flags; /* UCP_AM_SEND_FLAG_REPLY and UCP_AM_SEND_FLAG_RNDV */
};

#define XUCP_MAX_AM_HEADER (4096 - sizeof(struct xucp_am_trailer))

/* The header of a message between the two libraries. Little-endian. */
struct xucp_control {
	uint32_t cookie;
	int8_t status;
	uint8_t flags;
	uint8_t reserved[2];
};

/* The handler has taken or refused the rendezvous with this cookie. */
#define XUCP_CONTROL_ANSWER (1U << 0)
/* A marker has been sent in XUCP_MARKERS, and needs a receive. */
#define XUCP_CONTROL_MARKED (1U << 1)
/* The sender has closed its endpoint, and all its sends have completed. */
#define XUCP_CONTROL_FINISHED (1U << 2)

#define XUCP_MARKERS XCOMM_SPACE(1)

/* status.c */
extern ucs_log_level_t xucp_log_level;
void xucp_log(ucs_log_level_t level, const char *format, ...) __attribute__((format(printf, 2, 3)));
ucs_status_t xucp_status(int err);
ucs_status_t xucp_ep_status(const struct ucp_ep *ep, int err);
ucs_status_t xucp_report(const char *what, int err);

/* Logs an error in the name of the function, and evaluates to @status. */
#define xucp_refuse(status, format, ...) \
	(xucp_log(UCS_LOG_LEVEL_ERROR, "%s: " format, __func__, ##__VA_ARGS__), (status))
#define xucp_invalid(...) xucp_refuse(UCS_ERR_INVALID_PARAM, __VA_ARGS__)

/* tuning.c */
bool xucp_tune(struct xucp_tuning *tuning, enum xucp_variable variable, const char *text);
bool xucp_is_left_to(const char *variable);
ucs_status_t xucp_tuning_apply(const struct xucp_tuning *tuning, struct ucp_context *context,
			       struct xcomm_context_attr *attr);

/* alloc.c */
void *xucp_alloc(struct ucp_worker *worker, size_t size);
void xucp_free(void *memory);
void xucp_free_all(struct ucp_worker *worker);
void *xucp_must(void *memory);

/* events.c */
int xucp_events_gather(struct ucp_worker *worker,
		       int (*collect)(struct xcomm_worker *, struct xcomm_completion *,
				      unsigned int, int64_t),
		       int64_t timeout_ns);
void xucp_events_keep(struct ucp_worker *worker);
bool xucp_events_include(struct ucp_worker *worker, enum xcomm_kind kind);
bool xucp_events_take(struct ucp_worker *worker, const void *owner, bool wait,
		      struct xcomm_completion *event);
void xucp_defer(struct xucp_request *req, int err);

#define XUCP_BATCH 32
/* What the queue adds to the eventfd. ucp_worker_signal() adds one. */
#define XUCP_OWN_SIGNAL (1ULL << 40)

/* ep.c */
struct ucp_ep *xucp_ep_new(struct ucp_worker *worker);
void xucp_ep_put(struct ucp_ep *ep);
void xucp_ep_hold(struct ucp_ep *ep);
struct ucp_ep *xucp_ep_of(struct ucp_worker *worker, xcomm_handle handle);
void xucp_link_add(struct ucp_ep *ep, struct xucp_link *link, xcomm_handle handle);
void xucp_link_remove(struct xucp_link *link);
struct ucp_ep *xucp_pair_create(struct ucp_worker *worker, xcomm_handle peer, bool wants_twin);
struct ucp_ep *xucp_pair_accept(struct ucp_worker *worker, const struct xcomm_completion *event);
void xucp_pair_remove(struct ucp_ep *ep);
int xucp_pair_connect(struct ucp_ep *ep);
int xucp_ep_await(struct ucp_ep *ep);
void xucp_ep_update_limits(struct ucp_ep *ep);
void xucp_ep_mark(struct ucp_ep *ep, enum xucp_channel channel);
void xucp_ep_stop(struct ucp_ep *ep, int err);
void xucp_eps_forget(struct ucp_worker *worker);

/* am_send.c */
void xucp_am_answered(struct ucp_ep *ep, uint32_t cookie, ucs_status_t status);
void xucp_am_end_answers(struct ucp_ep *ep, int err);

/* am_recv.c */
void xucp_am_arrived(struct ucp_worker *worker, const struct xcomm_completion *event);
void xucp_am_discard(struct ucp_worker *worker, xcomm_handle msg, uint32_t flags);

/* stream_recv.c */
void xucp_stream_arrived(struct ucp_worker *worker, const struct xcomm_completion *event);
void xucp_stream_update(struct ucp_ep *ep);
void xucp_streams_fetch_idle(struct ucp_worker *worker);
void xucp_stream_end(struct ucp_ep *ep, int err);

/* flush.c */
void xucp_flush_ep(struct ucp_ep *ep, struct xucp_request *parent);
int xucp_issue_tag_marker(struct xucp_request *req, uint64_t user_data, uint32_t flags);
void xucp_take_marker(struct ucp_worker *worker, xcomm_handle peer);

/* close.c */
void xucp_link_failed(struct ucp_worker *worker, const struct xcomm_completion *event);
void xucp_peer_finished(struct ucp_ep *ep);
void xucp_report_failure(struct ucp_ep *ep);

/* connect.c */
void xucp_link_up(struct ucp_worker *worker, const struct xcomm_completion *event);
struct xcomm_ep_attr xucp_socket_attr(const struct ucp_context *context);
ucs_status_t xucp_address_read(const ucp_address_t *packed, struct xcomm_address *address);

/* listener.c */
void xucp_listener_asked(struct ucp_worker *worker, const struct xcomm_completion *event);

/* wakeup.c */
ucs_status_t xucp_wakeup_open(struct ucp_worker *worker, const ucp_worker_params_t *params);
void xucp_wakeup_close(struct ucp_worker *worker);

#endif
