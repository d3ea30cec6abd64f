/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * xcomm for kernel modules. /dev/xcomm is built on this header alone, and
 * <xcomm/xcomm.h> describes what each operation means.
 *
 * Every function may sleep unless it says otherwise, and only those that say so
 * run callbacks. Callbacks run in process context, one at a time for each
 * worker, in order, and with no lock of xcomm held. They may submit, cancel,
 * connect and close, but not wait for the worker or destroy it. A consumer can trade
 * that freedom for speed with &xcomm_worker_ops.under_lock.
 *
 * Attributes may be NULL, and their size fields are ignored.
 */
#ifndef _LINUX_XCOMM_H
#define _LINUX_XCOMM_H

#include <linux/ktime.h>
#include <linux/socket.h>
#include <linux/uio.h>

#include <xcomm/types.h>

struct dma_buf;
struct file;
struct net;
struct scatterlist;
struct xcomm_context;
struct xcomm_direct;
struct xcomm_worker;

/**
 * struct xcomm_req - an operation, embedded in the consumer's own request
 * @done: called exactly once if submission returned zero; may free the request
 * @iter: the buffer: a kvec or bvec, or user memory of the context's process.
 *	The segments' array must last until @done
 * @slice: the buffer instead of @iter, if @flags has XCOMM_SLICE
 * @slice_length: its length
 * @flags: the operation's XCOMM_* flags. XCOMM_MORE promises another
 *	submission, or a call that runs callbacks, on the same worker
 * @user_data: for the completion, and names the request to xcomm_cancel()
 * @completion: valid in @done
 * @opaque: xcomm's own; needs no initialisation
 */
struct xcomm_req {
	void (*done)(struct xcomm_req *req);
	struct iov_iter iter;
	struct xcomm_slice slice;
	u64 slice_length;
	u32 flags;
	u64 user_data;
	struct xcomm_completion completion;
	u64 opaque[56];
};

/**
 * struct xcomm_worker_ops - a worker's callbacks; each is optional
 * @event: a connection request, an endpoint's event, or an active message
 * @has_room: asked before each event, and each completion but a successful
 *	XCOMM_QUIET one. If it says no, they wait until the consumer next calls
 *	a function that runs callbacks. Not asked once the worker has shut down
 * @batch_done: follows each run of callbacks
 * @under_lock: all the worker's callbacks are brief, touch no user memory, and call only
 *	those functions of xcomm that do not sleep. They then run under the worker's lock,
 *	and a request's may run before its submission has returned
 */
struct xcomm_worker_ops {
	void (*event)(void *priv, const struct xcomm_completion *event);
	bool (*has_room)(void *priv);
	void (*batch_done)(void *priv);
	bool under_lock;
};

/**
 * xcomm_sg_iter() - describe a scatterlist as a buffer or a region; does not sleep
 * @iter: the result, such as a request's
 * @direction: ITER_SOURCE if xcomm reads the memory, ITER_DEST if it writes it
 * @sgl: the list, which is free on return. Its DMA addresses are ignored
 * @nents: how many of its entries to take
 * @bvecs: room for @nents segments; must last as long as @iter is used
 *
 * Return: 0, or -EINVAL if the list ends early or an entry has no page.
 */
int xcomm_sg_iter(struct iov_iter *iter, unsigned int direction, struct scatterlist *sgl,
		  unsigned int nents, struct bio_vec *bvecs);

/**
 * xcomm_context_create() - create a context for kernel buffers
 * @net: the network namespace to connect in
 * @attr: its settings
 *
 * Its workers make progress under memory pressure, and their allocations start
 * no I/O.
 *
 * Return: the context, or an error pointer.
 */
struct xcomm_context *xcomm_context_create(struct net *net, const struct xcomm_context_attr *attr);

/**
 * xcomm_context_create_user() - create a context on behalf of the calling process
 * @attr: its settings
 *
 * It takes that process's address space, network namespace, memory cgroup, user
 * and locked-memory limit. Requests may then have user buffers.
 *
 * Return: the context, or an error pointer.
 */
struct xcomm_context *xcomm_context_create_user(const struct xcomm_context_attr *attr);

/**
 * xcomm_context_destroy() - close a context's regions, and give it up
 * @ctx: lasts as long as its workers. Regions of kernel memory must be closed before
 */
void xcomm_context_destroy(struct xcomm_context *ctx);

/**
 * xcomm_route() - name the RDMA device and port that serve an IP address
 * @ctx: gives the network namespace
 * @addr: IPv4 or IPv6
 * @flags: XCOMM_ROUTE_LOCAL or XCOMM_ROUTE_REMOTE
 * @found: the result
 *
 * Return: 0 or a negative errno.
 */
int xcomm_route(struct xcomm_context *ctx, const struct sockaddr_storage *addr, u32 flags,
		struct xcomm_device_port *found);

/**
 * xcomm_worker_create() - create a worker
 * @ctx: its context
 * @attr: its settings; the ring sizes and max_requests concern only /dev/xcomm
 * @ops: its callbacks
 * @priv: passed to them
 *
 * Return: the worker, or an error pointer.
 */
struct xcomm_worker *xcomm_worker_create(struct xcomm_context *ctx,
					 const struct xcomm_worker_attr *attr,
					 const struct xcomm_worker_ops *ops, void *priv);

/**
 * xcomm_worker_shutdown() - free a worker's ports and start to end all its work
 * @worker: refuses every later call with -ESHUTDOWN, and reports no more events
 *
 * Requests are cancelled, but complete only once their pages are out of the
 * transport's reach. Sends and accesses with XCOMM_QUIET that need none of the consumer's
 * memory go on, since nobody could have waited for them. Endpoints close gracefully. It
 * may be called again.
 */
void xcomm_worker_shutdown(struct xcomm_worker *worker);

/**
 * xcomm_worker_drain() - shut a worker down and wait until every request has completed
 * @worker: the worker
 * @grace_ms: after this, endpoints that still hold a request are closed by force
 */
void xcomm_worker_drain(struct xcomm_worker *worker, unsigned int grace_ms);

/**
 * xcomm_worker_quiesce() - shut a worker down and wait until it touches no buffer
 * @worker: the worker
 * @grace_ms: after this, endpoints that still hold a buffer are closed by force
 *
 * Unlike xcomm_worker_drain(), it does not wait for the requests that a shutdown lets go
 * on. Their callbacks may run until xcomm_worker_destroy(), which ends them in its turn.
 *
 * Return: 0, or -EINTR after a fatal signal.
 */
int xcomm_worker_quiesce(struct xcomm_worker *worker, unsigned int grace_ms);

/* Enough for a live peer's kernel to let go of the transfers that were in flight. */
#define XCOMM_DESTROY_GRACE_MS 3000

/**
 * xcomm_worker_destroy() - drain a worker for XCOMM_DESTROY_GRACE_MS and give it up
 * @worker: the worker
 *
 * No callback runs once it returns. Sends that had completed are still delivered.
 */
void xcomm_worker_destroy(struct xcomm_worker *worker);

/**
 * xcomm_worker_peer() - how others name this worker as a source; does not sleep
 * @worker: the worker
 *
 * Return: its peer handle.
 */
xcomm_handle xcomm_worker_peer(const struct xcomm_worker *worker);

/**
 * xcomm_worker_attr() - the quotas that a worker was given; does not sleep
 * @worker: the worker
 *
 * Return: its attributes, with the defaults filled in. They last as long as it does.
 */
const struct xcomm_worker_attr *xcomm_worker_attr(const struct xcomm_worker *worker);

/**
 * xcomm_worker_charge() - count the consumer's own memory against the user's; does not sleep
 * @worker: the worker; one thread at a time may call this on it
 * @bytes: all that the consumer holds for it. The charge ends with the worker
 *
 * It is for a consumer that acts for a program. In a kernel context it always succeeds.
 *
 * Return: 0, or -EDQUOT if the amount has grown beyond the quota user_memory.
 */
int xcomm_worker_charge(struct xcomm_worker *worker, size_t bytes);

/**
 * xcomm_batch_begin() - take a worker's lock once for many submissions
 * @worker: the worker
 *
 * Until the batch ends, the task may only submit requests with XCOMM_MORE to this worker, cancel
 * them, close its endpoints and call the functions that do not sleep. It must not fault on user
 * memory, nor wait for anything that could wait for the worker. xcomm_submit(), xcomm_poll(),
 * xcomm_spin() and xcomm_wait() each end the batch. A submission may drop the lock for a while,
 * to copy a header or an injected payload.
 */
void xcomm_batch_begin(struct xcomm_worker *worker);

/**
 * xcomm_batch_end() - end a batch, and start nothing
 * @worker: the worker. As with XCOMM_MORE, a call that runs callbacks must follow
 */
void xcomm_batch_end(struct xcomm_worker *worker);

/**
 * xcomm_submit() - start what XCOMM_MORE held back, and run the callbacks that are due
 * @worker: the worker
 *
 * In a quick run of such calls with short messages for one endpoint, the third and later ones
 * may wait for company: until the next poll or wait, or a timer of less than a millisecond.
 */
void xcomm_submit(struct xcomm_worker *worker);

/**
 * xcomm_poll() - run the engine once, and callbacks, for a caller that spins
 * @worker: keeps its interrupts off for up to two scheduler ticks
 *
 * No consumer has to call this or xcomm_wait(): xcomm does the same in the background.
 */
void xcomm_poll(struct xcomm_worker *worker);

/**
 * xcomm_wait() - run the engine and callbacks, and sleep, until a condition holds
 * @worker: the worker
 * @ready: the condition; tested after callbacks and xcomm_wake(). Must not sleep
 * @arg: passed to @ready
 * @timeout: relative; KTIME_MAX for no limit
 *
 * Return: 0, -ETIMEDOUT, or -EINTR if a signal is pending.
 */
int xcomm_wait(struct xcomm_worker *worker, bool (*ready)(void *arg), void *arg, ktime_t timeout);

/**
 * xcomm_spin() - as xcomm_wait(), but poll instead of sleeping
 * @worker: keeps its interrupts off, as with xcomm_poll()
 * @ready: the condition
 * @arg: its argument
 * @timeout: the longest wait, or KTIME_MAX
 *
 * It gives way to any other task that wants its CPU.
 *
 * Return: 0, -ETIMEDOUT or -EINTR.
 */
int xcomm_spin(struct xcomm_worker *worker, bool (*ready)(void *arg), void *arg, ktime_t timeout);

/**
 * xcomm_wake() - make every xcomm_wait() test its condition; does not sleep
 * @worker: the worker
 */
void xcomm_wake(struct xcomm_worker *worker);

/**
 * xcomm_stop_polling() - turn interrupts back on at once; does not sleep
 * @worker: one whose caller of xcomm_poll() is about to sleep elsewhere
 */
void xcomm_stop_polling(struct xcomm_worker *worker);

/**
 * xcomm_listen() - listen on one address and port
 * @worker: gets the listener's events
 * @addr: IPv4 or IPv6. A low port needs the calling task to have the capability
 * @flags: XCOMM_LISTEN_ACCEPT or XCOMM_LISTEN_ASK
 * @attr: for the listener, and the endpoints that it accepts by itself
 * @listener: the result, stored before any event can name it
 *
 * Return: 0 or a negative errno.
 */
int xcomm_listen(struct xcomm_worker *worker, const struct sockaddr_storage *addr, u32 flags,
		 const struct xcomm_ep_attr *attr, xcomm_handle *listener);

/**
 * xcomm_listener_close() - free a listener's port and reject its waiting requests
 * @worker: its worker
 * @listener: the listener
 *
 * Return: 0 or a negative errno.
 */
int xcomm_listener_close(struct xcomm_worker *worker, xcomm_handle listener);

/**
 * xcomm_accept() - answer a connection request with an endpoint
 * @worker: any worker of the listener's context
 * @request: from an XCOMM_KIND_REQUEST event
 * @attr: the endpoint's settings
 * @ep: the result, stored before any event can name it
 *
 * Return: 0 or a negative errno.
 */
int xcomm_accept(struct xcomm_worker *worker, xcomm_handle request,
		 const struct xcomm_ep_attr *attr, xcomm_handle *ep);

/**
 * xcomm_reject() - refuse a connection request
 * @worker: any worker of the listener's context
 * @request: from an XCOMM_KIND_REQUEST event
 *
 * Return: 0 or a negative errno.
 */
int xcomm_reject(struct xcomm_worker *worker, xcomm_handle request);

/**
 * xcomm_connect() - start to connect to a listener
 * @worker: owns the endpoint
 * @addr: IPv4 or IPv6
 * @attr: the endpoint's settings
 * @ep: the result, stored before any event can name it
 *
 * Return: 0 or a negative errno.
 */
int xcomm_connect(struct xcomm_worker *worker, const struct sockaddr_storage *addr,
		  const struct xcomm_ep_attr *attr, xcomm_handle *ep);

/**
 * xcomm_worker_address() - get an address that reaches a worker without a listener
 * @worker: the worker
 * @ifindex: the only network interface to name and to be reached through, or zero for all
 * @attr: for the connections that arrive; only the first call's for each @ifindex counts
 * @address: the result
 *
 * It takes the RTNL, so the caller must not hold that, nor be on the path of memory reclaim.
 *
 * Return: 0 or a negative errno.
 */
int xcomm_worker_address(struct xcomm_worker *worker, int ifindex, const struct xcomm_ep_attr *attr,
			 struct xcomm_address *address);

/**
 * xcomm_connect_worker() - start to connect to a worker's address
 * @worker: owns the endpoint
 * @address: from xcomm_worker_address(), on any machine
 * @attr: the endpoint's settings
 * @ep: the result, stored before any event can name it
 *
 * Return: 0 or a negative errno.
 */
int xcomm_connect_worker(struct xcomm_worker *worker, const struct xcomm_address *address,
			 const struct xcomm_ep_attr *attr, xcomm_handle *ep);

/**
 * xcomm_query() - describe a listener, a connection request or an endpoint
 * @worker: its worker
 * @handle: the object
 * @info: the result
 *
 * Return: 0 or a negative errno.
 */
int xcomm_query(struct xcomm_worker *worker, xcomm_handle handle, struct xcomm_info *info);

/**
 * xcomm_ep_set_value() - change the value that an endpoint's completions carry
 * @worker: its worker
 * @ep: the endpoint
 * @value: the consumer's own
 *
 * Return: 0 or a negative errno.
 */
int xcomm_ep_set_value(struct xcomm_worker *worker, xcomm_handle ep, u64 value);

/**
 * xcomm_ep_close() - close an endpoint, which needs no memory
 * @worker: its worker
 * @ep: the endpoint
 * @user_data: for the XCOMM_KIND_CLOSED event that ends it
 * @flags: XCOMM_FORCE, XCOMM_MORE
 *
 * Return: 0 or a negative errno.
 */
int xcomm_ep_close(struct xcomm_worker *worker, xcomm_handle ep, u64 user_data, u32 flags);

/**
 * xcomm_tag_send() - send a tagged message
 * @worker: the endpoint's worker
 * @ep: the endpoint
 * @tag: what receives match on
 * @imm: delivered in the receive's completion
 * @req: the request
 *
 * Return: 0, or a negative errno and no callback.
 */
int xcomm_tag_send(struct xcomm_worker *worker, xcomm_handle ep, u64 tag, u64 imm,
		   struct xcomm_req *req);

/**
 * xcomm_tag_recv() - receive the oldest message that matches
 * @worker: the worker
 * @source: XCOMM_ANY_SOURCE, a peer, or an endpoint, which stands for its peer
 * @tag: the tag wanted
 * @mask: the bits of @tag that must agree
 * @req: the request
 *
 * Return: 0, or a negative errno and no callback.
 */
int xcomm_tag_recv(struct xcomm_worker *worker, xcomm_handle source, u64 tag, u64 mask,
		   struct xcomm_req *req);

/**
 * xcomm_tag_probe() - report, claim or wait for the message that a receive would get
 * @worker: the worker
 * @source: as for xcomm_tag_recv()
 * @tag: the tag wanted
 * @mask: the bits of @tag that must agree
 * @req: the request; its buffer is ignored
 *
 * Return: 0, or a negative errno and no callback.
 */
int xcomm_tag_probe(struct xcomm_worker *worker, xcomm_handle source, u64 tag, u64 mask,
		    struct xcomm_req *req);

/**
 * xcomm_msg_recv() - receive a claimed message
 * @worker: the worker that claimed it
 * @msg: the handle in the probe's completion, or in a &struct xcomm_am
 * @req: the request
 *
 * Return: 0, or a negative errno and no callback.
 */
int xcomm_msg_recv(struct xcomm_worker *worker, xcomm_handle msg, struct xcomm_req *req);

/**
 * xcomm_msg_discard() - drop a claimed message
 * @worker: the worker that claimed it
 * @msg: the handle in the probe's completion, or in a &struct xcomm_am
 * @req: the request; its buffer is ignored
 *
 * Return: 0, or a negative errno and no callback.
 */
int xcomm_msg_discard(struct xcomm_worker *worker, xcomm_handle msg, struct xcomm_req *req);

/**
 * xcomm_stream_send() - add bytes to an endpoint's stream
 * @worker: the endpoint's worker
 * @ep: the endpoint
 * @req: the request
 *
 * Return: 0, or a negative errno and no callback.
 */
int xcomm_stream_send(struct xcomm_worker *worker, xcomm_handle ep, struct xcomm_req *req);

/**
 * xcomm_stream_recv() - take the next bytes of an endpoint's stream
 * @worker: the endpoint's worker
 * @ep: the endpoint
 * @req: the request
 *
 * Return: 0, or a negative errno and no callback.
 */
int xcomm_stream_recv(struct xcomm_worker *worker, xcomm_handle ep, struct xcomm_req *req);

/**
 * xcomm_stream_shutdown() - end this side's direction of a stream
 * @worker: the endpoint's worker
 * @ep: the endpoint
 * @req: the request; its buffer is ignored
 *
 * Return: 0, or a negative errno and no callback.
 */
int xcomm_stream_shutdown(struct xcomm_worker *worker, xcomm_handle ep, struct xcomm_req *req);

/**
 * xcomm_stream_ready() - wait for an endpoint whose stream has something to receive
 * @worker: the worker
 * @req: the request; its buffer is ignored
 *
 * Return: 0, or a negative errno and no callback.
 */
int xcomm_stream_ready(struct xcomm_worker *worker, struct xcomm_req *req);

#define XCOMM_MAX_AM_HEADER 4096

/**
 * xcomm_am_set_handler() - have the active messages with one id reported as events
 * @worker: the worker
 * @id: at most XCOMM_MAX_AM_ID
 * @user_data: for those events
 *
 * Return: 0 or a negative errno.
 */
int xcomm_am_set_handler(struct xcomm_worker *worker, u64 id, u64 user_data);

/**
 * xcomm_am_remove_handler() - have the active messages with one id dropped
 * @worker: the worker
 * @id: the id
 *
 * Return: 0 or a negative errno.
 */
int xcomm_am_remove_handler(struct xcomm_worker *worker, u64 id);

/**
 * xcomm_am_arena() - get the memory in which a worker's active messages arrive
 * @worker: the worker
 *
 * An event's &struct xcomm_am lies at the offset that its immediate data gives. Only
 * the first call sleeps, and none takes the worker's lock.
 *
 * Return: vmalloc memory of the size that xcomm_worker_attr() gives, which lasts until
 * the worker is destroyed; or an error pointer: -ENOMEM or -EDQUOT.
 */
const void *xcomm_am_arena(struct xcomm_worker *worker);

/**
 * xcomm_am_send() - send an active message
 * @worker: the endpoint's worker
 * @ep: the endpoint
 * @id: picks the handler
 * @header: at most XCOMM_MAX_AM_HEADER bytes, copied by this call; or NULL
 * @req: the request, with the payload
 *
 * Return: 0, or a negative errno and no callback.
 */
int xcomm_am_send(struct xcomm_worker *worker, xcomm_handle ep, u64 id,
		  const struct iov_iter *header, struct xcomm_req *req);

/**
 * xcomm_region_create() - register memory
 * @ctx: all its workers can use the region
 * @iter: one range of the calling process's memory; or a kvec or bvec whose segments
 *	meet at page boundaries, and whose memory lasts until the region has closed
 * @access: XCOMM_ACCESS_* bits
 * @region: the result
 * @key: what peers name it by
 *
 * Return: 0 or a negative errno.
 */
int xcomm_region_create(struct xcomm_context *ctx, const struct iov_iter *iter, u32 access,
			xcomm_handle *region, u64 *key);

/**
 * xcomm_region_create_on_demand() - register a process's memory without pinning it
 * @ctx: one that xcomm_context_create_user() made for the calling process
 * @start: the first byte
 * @length: its size
 * @access: XCOMM_ACCESS_* bits
 * @region: the result
 * @key: what peers name it by
 *
 * It takes no locked memory. Each access is served by this host's CPU, and reaches
 * whatever the process has mapped there at that time.
 *
 * Return: 0 or a negative errno.
 */
int xcomm_region_create_on_demand(struct xcomm_context *ctx, void __user *start, size_t length,
				  u32 access, xcomm_handle *region, u64 *key);

/**
 * xcomm_region_create_dmabuf() - register a part of a dma-buf
 * @ctx: all its workers can use the region
 * @dmabuf: the region takes its own reference
 * @range: the part
 * @access: XCOMM_ACCESS_* bits
 * @region: the result
 * @key: what peers name it by
 *
 * Return: 0 or a negative errno.
 */
int xcomm_region_create_dmabuf(struct xcomm_context *ctx, struct dma_buf *dmabuf,
			       const struct xcomm_range *range, u32 access, xcomm_handle *region,
			       u64 *key);

/**
 * xcomm_region_close() - deregister memory
 * @worker: any of the region's context
 * @region: the region
 * @req: the request; its buffer is ignored. Unless it succeeds, the memory may
 *	still be in use
 *
 * Return: 0, or a negative errno and no callback.
 */
int xcomm_region_close(struct xcomm_worker *worker, xcomm_handle region, struct xcomm_req *req);

/**
 * xcomm_region_destroy() - deregister memory, and wait until nothing uses it; not in a callback
 * @ctx: its context
 * @region: the region
 *
 * Return: 0, -EBADF, or for a process's context -EINTR after a fatal signal.
 */
int xcomm_region_destroy(struct xcomm_context *ctx, xcomm_handle region);

/**
 * xcomm_context_close_regions() - start to close all of a context's regions
 * @ctx: the context
 */
void xcomm_context_close_regions(struct xcomm_context *ctx);

/**
 * xcomm_memory_domain() - describe one of the ways in which a context reaches memory
 * @ctx: the context
 * @index: from zero
 * @dmabuf: to learn what works with its exporter; or NULL
 * @domain: the result
 *
 * Return: 0, -ENOENT past the last, or another negative errno.
 */
int xcomm_memory_domain(struct xcomm_context *ctx, unsigned int index, struct dma_buf *dmabuf,
			struct xcomm_memory_domain *domain);

/**
 * struct xcomm_remote - where in a peer's region a put or get goes
 * @key: the region's
 * @offset: where the one range starts, if there is no list
 * @ranges: a list, together as long as the buffer, that lasts until the callback
 * @nr_ranges: zero for no list; at most XCOMM_MAX_RANGES
 */
struct xcomm_remote {
	u64 key;
	u64 offset;
	const struct xcomm_range *ranges;
	unsigned int nr_ranges;
};

/**
 * struct xcomm_atomic_args - an atomic operation
 * @key: the region's
 * @offset: of the word
 * @size: of the word; 1, 2, 4 or 8
 * @operand: cut to that size
 * @expected: for XCOMM_ATOMIC_COMPARE_SWAP; otherwise zero
 * @op: an &enum xcomm_atomic_op
 */
struct xcomm_atomic_args {
	u64 key;
	u64 offset;
	u64 size;
	u64 operand;
	u64 expected;
	unsigned int op;
};

/**
 * xcomm_put() - write to a peer's region
 * @worker: the endpoint's worker
 * @ep: the endpoint
 * @to: where
 * @tag: of the notice, with XCOMM_NOTIFY; otherwise zero
 * @imm: likewise
 * @req: the request
 *
 * Return: 0, or a negative errno and no callback.
 */
int xcomm_put(struct xcomm_worker *worker, xcomm_handle ep, const struct xcomm_remote *to, u64 tag,
	      u64 imm, struct xcomm_req *req);

/**
 * xcomm_get() - read from a peer's region
 * @worker: the endpoint's worker
 * @ep: the endpoint
 * @from: where
 * @req: the request
 *
 * Return: 0, or a negative errno and no callback.
 */
int xcomm_get(struct xcomm_worker *worker, xcomm_handle ep, const struct xcomm_remote *from,
	      struct xcomm_req *req);

/**
 * xcomm_atomic() - change a word in a peer's region
 * @worker: the endpoint's worker
 * @ep: the endpoint
 * @args: what to do
 * @req: the request; its buffer is ignored
 *
 * Return: 0, or a negative errno and no callback.
 */
int xcomm_atomic(struct xcomm_worker *worker, xcomm_handle ep, const struct xcomm_atomic_args *args,
		 struct xcomm_req *req);

/**
 * xcomm_flush() - wait until the earlier puts, gets and atomics have taken effect
 * @worker: the worker
 * @ep: an endpoint, or XCOMM_ALL_ENDPOINTS
 * @req: the request; its buffer is ignored
 *
 * Return: 0, or a negative errno and no callback.
 */
int xcomm_flush(struct xcomm_worker *worker, xcomm_handle ep, struct xcomm_req *req);

/**
 * xcomm_fence() - make the earlier puts, gets and atomics take effect before the later
 * @worker: the worker
 * @ep: an endpoint, or XCOMM_ALL_ENDPOINTS
 * @req: the request; its buffer is ignored
 *
 * Return: 0, or a negative errno and no callback.
 */
int xcomm_fence(struct xcomm_worker *worker, xcomm_handle ep, struct xcomm_req *req);

/**
 * xcomm_cancel() - cancel the operations that have this user data and wait for a peer
 * @worker: their worker
 * @user_data: as in their requests
 */
void xcomm_cancel(struct xcomm_worker *worker, u64 user_data);

/**
 * xcomm_fail() - complete a request with an error of the consumer's own
 * @worker: runs the callback, in order with the others
 * @ep: the endpoint that it was meant for, or zero. The completion names it, a stream
 *	send breaks the stream in its turn, and a put, get or atomic fails the next flush
 * @req: the request; its buffer is ignored
 * @kind: for the completion
 * @status: a negative errno
 *
 * Return: 0, or -ESHUTDOWN and no callback.
 */
int xcomm_fail(struct xcomm_worker *worker, xcomm_handle ep, struct xcomm_req *req,
	       enum xcomm_kind kind, int status);

/* The rest serves /dev/xcomm, which acts for programs. Any release may change it. */

/**
 * xcomm_worker_shutdown_killed() - shut down the worker of a process that a signal has ended
 * @worker: as for xcomm_worker_shutdown(), but its peers get -EOWNERDEAD
 */
void xcomm_worker_shutdown_killed(struct xcomm_worker *worker);

/**
 * xcomm_worker_throttle() - ask whether sends should wait for memory; does not sleep
 * @worker: the worker; one thread at a time may call this on it
 * @backlog: the part of its charge that is for sends, puts, gets and atomics
 *
 * Outstanding sends must not use up the quota user_memory or the memory cgroup. While the answer
 * is yes, ``xcomm show workers`` names the limit.
 *
 * Return: true if the consumer should take no further sends, and ask again later.
 */
bool xcomm_worker_throttle(struct xcomm_worker *worker, size_t backlog);

/**
 * xcomm_permit() - show that the calling task may listen or connect
 * @worker: one of a context from xcomm_context_create_user(); others need no permits
 * @fd: a socket, as XCOMM_IOC_PERMIT describes
 *
 * Return: 0 or a negative errno.
 */
int xcomm_permit(struct xcomm_worker *worker, int fd);

/**
 * xcomm_address_host() - find where a socket must connect to, for xcomm_permit()
 * @worker: the one that will connect
 * @address: from xcomm_worker_address()
 * @index: from zero
 * @addr: the result
 *
 * Return: 0, -ENOENT past the last host, or another negative errno.
 */
int xcomm_address_host(struct xcomm_worker *worker, const struct xcomm_address *address,
		       unsigned int index, struct sockaddr_storage *addr);

/**
 * xcomm_region_map() - get a file through which a program can map a peer's region
 * @worker: the endpoint's worker
 * @ep: an endpoint over local
 * @key: of a region with XCOMM_ACCESS_REMOTE_MAP
 * @report: as XCOMM_MAP_REPORT
 * @info: the result
 *
 * Return: the file, for a shared mapping from offset zero; or an error pointer.
 */
struct file *xcomm_region_map(struct xcomm_worker *worker, xcomm_handle ep, u64 key, bool report,
			      struct xcomm_map_info *info);

/**
 * xcomm_direct_area() - the memory that a worker shares with its library; does not sleep
 * @worker: the worker
 *
 * XCOMM_WORKER_DIRECT is for a consumer that acts for a program, and has set
 * &xcomm_worker_ops.under_lock. The library's receives complete as events.
 *
 * Return: whole pages of vmalloc memory that last as long as the worker, or NULL without that flag.
 */
struct xcomm_direct *xcomm_direct_area(struct xcomm_worker *worker);

/**
 * xcomm_direct_map() - get a file through which the library can map an endpoint's FIFOs
 * @worker: one with XCOMM_WORKER_DIRECT
 * @index: a free place in &xcomm_direct.endpoints
 * @info: the result, which names the endpoint
 *
 * Return: the file, or an error pointer; -ENOENT if no endpoint is offered.
 */
struct file *xcomm_direct_map(struct xcomm_worker *worker, u32 index, struct xcomm_map_info *info);

/**
 * xcomm_direct_drain() - have the next turn take the messages in the FIFOs
 * @worker: the worker, which may be in a batch. A call that runs callbacks must follow
 */
void xcomm_direct_drain(struct xcomm_worker *worker);

#endif
