/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * libxcomm: connections by IP address, tagged messages, streams, active messages
 * and remote memory, over /dev/xcomm.
 *
 * Functions return zero or a count, or a negative errno, and leave their
 * outputs untouched when they fail. An operation whose call returned zero
 * completes exactly once, through xcomm_poll() or xcomm_wait(), and its buffer
 * belongs to xcomm until then. One whose call failed never completes.
 *
 * Every operation with one flat buffer also takes XCOMM_SLICE. Its buf then
 * points to a struct xcomm_slice, which is free on return.
 */
#ifndef XCOMM_XCOMM_H
#define XCOMM_XCOMM_H

#include <stddef.h>
#include <stdint.h>
#include <sys/socket.h>
#include <sys/uio.h>

#include <xcomm/types.h>

#ifdef __cplusplus
extern "C" {
#endif

struct xcomm_context;
struct xcomm_worker;

/**
 * xcomm_context_create() - open /dev/xcomm
 * @attr: or NULL. If it lists no transport, XCOMM_TRANSPORTS in the environment does.
 *	XCOMM_ENCRYPT there adds to its flags, and other variables tune its endpoints
 * @context: the result
 *
 * The context belongs to this process; a child must create its own.
 *
 * Return: 0, -ENOPKG if the module is not loaded, -EACCES without permission,
 * -EPROTONOSUPPORT if XCOMM_TRANSPORTS is not a list of known transports,
 * -EILSEQ for another bad variable, which it names on standard error, or a limit's status.
 */
int xcomm_context_create(const struct xcomm_context_attr *attr, struct xcomm_context **context);

/**
 * xcomm_context_destroy() - close a context
 * @context: or NULL. Its regions close; its workers live on until they are destroyed
 *
 * Memory from XCOMM_REGION_ALLOCATE stays mapped, so close those regions first.
 */
void xcomm_context_destroy(struct xcomm_context *context);

/**
 * xcomm_route() - name the RDMA device and port that serve an IP address
 * @context: gives the network namespace
 * @addr: IPv4 or IPv6
 * @addrlen: its size
 * @flags: XCOMM_ROUTE_LOCAL or XCOMM_ROUTE_REMOTE
 * @found: the result; set its size first
 *
 * Return: 0, -EINVAL, -EAFNOSUPPORT, -ENODEV if there is no such device, -ENOMEM.
 */
int xcomm_route(struct xcomm_context *context, const struct sockaddr *addr, socklen_t addrlen,
		uint32_t flags, struct xcomm_device_port *found);

/**
 * xcomm_worker_create() - create a worker, which owns endpoints and matches messages
 * @context: its context
 * @attr: or NULL
 * @worker: the result
 *
 * Return: 0, -EINVAL, -E2BIG for a ring's size, -ENOMEM, or a limit's status.
 */
int xcomm_worker_create(struct xcomm_context *context, const struct xcomm_worker_attr *attr,
			struct xcomm_worker **worker);

/**
 * xcomm_worker_destroy() - cancel every operation and close all that a worker owns
 * @worker: or NULL
 *
 * No buffer is touched once it returns. It waits up to 3 s for transfers that use one,
 * and then closes their endpoints by force. On the others, sends that had completed are
 * still delivered, as are quiet ones that were injected or have at most 48 bytes.
 * In a child of the creator it only frees the child's copy.
 */
void xcomm_worker_destroy(struct xcomm_worker *worker);

/**
 * xcomm_worker_fd() - a descriptor for poll() and epoll
 * @worker: owns the descriptor
 *
 * Collect the completions with xcomm_wait() and a timeout of zero. No descriptor of
 * the library is 0, 1 or 2, even in a program that has closed those.
 *
 * Return: a descriptor that is readable while completions wait, and once when sends
 * that took too much memory have eased.
 */
int xcomm_worker_fd(const struct xcomm_worker *worker);

/**
 * xcomm_worker_peer() - how others name this worker as a source
 * @worker: the worker
 *
 * Return: its peer handle.
 */
xcomm_handle xcomm_worker_peer(const struct xcomm_worker *worker);

/**
 * xcomm_worker_address() - get an address that reaches a worker without a listener
 * @worker: the worker
 * @ifindex: the only network interface to name and to be reached through, or zero for all
 * @attr: for the connections that arrive, or NULL; only the first call's for each @ifindex
 *	counts, and a later one that demands another key or more encryption gives -EINVAL
 * @address: the result. Whoever has it can connect and nobody else, so give it only to peers
 *
 * Such a connection has no handle and no events here: its messages just arrive. Only
 * if it brings a stream or an active message is it reported, as XCOMM_KIND_CONNECTED,
 * and must then be closed like any other.
 *
 * Return: 0, -EADDRNOTAVAIL if the interface has no address, or as xcomm_listen().
 */
int xcomm_worker_address(struct xcomm_worker *worker, unsigned int ifindex,
			 const struct xcomm_ep_attr *attr, struct xcomm_address *address);

/**
 * xcomm_address_peer() - name a worker as a source, without connecting
 * @address: from xcomm_worker_address(), on any machine
 *
 * Return: its peer handle.
 */
xcomm_handle xcomm_address_peer(const struct xcomm_address *address);

/**
 * xcomm_listen() - listen on one address and port, on every enabled transport
 * @worker: gets the listener's events
 * @addr: IPv4 or IPv6; ``::`` covers both families, and port 0 picks a port
 * @addrlen: its size
 * @flags: XCOMM_LISTEN_ACCEPT or XCOMM_LISTEN_ASK
 * @attr: the listener's transports and value, and all settings of the endpoints
 *	that it accepts by itself; or NULL
 * @listener: the result
 *
 * Return: 0, -EADDRINUSE, -EADDRNOTAVAIL if the address is not this host's,
 * -ENODEV if only rdma is enabled and no RDMA device serves the address,
 * -EACCES for a low port, -EACCES or -EPERM if a socket could not listen there either,
 * -ENOPROTOOPT if no enabled transport meets XCOMM_EP_ENCRYPT, -EAFNOSUPPORT, -EINVAL,
 * or a limit's status.
 */
int xcomm_listen(struct xcomm_worker *worker, const struct sockaddr *addr, socklen_t addrlen,
		 uint32_t flags, const struct xcomm_ep_attr *attr, xcomm_handle *listener);

/**
 * xcomm_listener_close() - free a listener's port and reject its waiting requests
 * @worker: its worker
 * @listener: the listener; its endpoints live on
 *
 * Return: 0 or -EBADF.
 */
int xcomm_listener_close(struct xcomm_worker *worker, xcomm_handle listener);

/**
 * xcomm_accept() - answer a connection request with an endpoint
 * @worker: any worker of the listener's context
 * @request: from an XCOMM_KIND_REQUEST event; used up unless @attr is refused
 * @attr: or NULL. The endpoint has the listener's key, and at least its encryption
 * @ep: the result; XCOMM_KIND_CONNECTED or XCOMM_KIND_ERROR follows
 *
 * Return: 0, -EBADF, -EINVAL, -ECONNRESET if the client has gone or the request is
 * older than the listener's connect_timeout_ms, -ENOPROTOOPT if @attr demands encryption
 * of a request over rdma (the client then tries its next transport), or a limit's status.
 */
int xcomm_accept(struct xcomm_worker *worker, xcomm_handle request,
		 const struct xcomm_ep_attr *attr, xcomm_handle *ep);

/**
 * xcomm_reject() - refuse a connection request
 * @worker: any worker of the listener's context
 * @request: from an XCOMM_KIND_REQUEST event
 *
 * Return: 0 or -EBADF.
 */
int xcomm_reject(struct xcomm_worker *worker, xcomm_handle request);

/**
 * xcomm_connect() - start to connect to a listener
 * @worker: owns the endpoint
 * @addr: IPv4 or IPv6
 * @addrlen: its size
 * @attr: or NULL
 * @ep: the result; XCOMM_KIND_CONNECTED or XCOMM_KIND_ERROR follows
 *
 * Operations may be posted at once. Close the endpoint even if it fails.
 *
 * Return: 0, -EAFNOSUPPORT, -EINVAL, -EACCES or -EPERM if the caller's sandbox would refuse
 * a socket, or a limit's status. For a source in @attr, also -EADDRNOTAVAIL if it is not this
 * host's, -EINVAL if @addr is of the other family, and -EOPNOTSUPP if it has a port.
 */
int xcomm_connect(struct xcomm_worker *worker, const struct sockaddr *addr, socklen_t addrlen,
		  const struct xcomm_ep_attr *attr, xcomm_handle *ep);

/**
 * xcomm_connect_worker() - start to connect to a worker's address
 * @worker: owns the endpoint
 * @address: from xcomm_worker_address(); may be @worker's own
 * @attr: or NULL
 * @ep: the result, as for xcomm_connect()
 *
 * Return: 0, -EINVAL if the address is damaged, -EPROTONOSUPPORT if it is of
 * another version, a source's error as from xcomm_connect(), or a limit's status.
 */
int xcomm_connect_worker(struct xcomm_worker *worker, const struct xcomm_address *address,
			 const struct xcomm_ep_attr *attr, xcomm_handle *ep);

/**
 * xcomm_query() - describe a listener, a connection request or an endpoint
 * @worker: its worker
 * @handle: the object
 * @info: the result; set its size first
 *
 * Return: 0, -EBADF or -EINVAL.
 */
int xcomm_query(struct xcomm_worker *worker, xcomm_handle handle, struct xcomm_info *info);

/**
 * xcomm_ep_set_value() - change the value that an endpoint's completions carry
 * @worker: its worker
 * @ep: the endpoint
 * @value: for completions from now on
 *
 * Return: 0 or -EBADF.
 */
int xcomm_ep_set_value(struct xcomm_worker *worker, xcomm_handle ep, uint64_t value);

/**
 * xcomm_ep_close() - close an endpoint; completes as XCOMM_KIND_CLOSED
 * @worker: its worker
 * @ep: the endpoint
 * @user_data: for the completion
 * @flags: XCOMM_FORCE, XCOMM_MORE
 *
 * A graceful close finishes outstanding sends first, and refuses the peer's
 * unmatched large and synchronous ones. A forced close may follow a graceful
 * one that has not finished, and then the two share the first one's completion.
 * A close that is refused, as with -EBADF, completes with no handle and no value.
 *
 * Return: 0, however many operations are outstanding; or an error of xcomm_submit(),
 * if one that XCOMM_MORE held back cannot start. Then take completions and call again.
 */
int xcomm_ep_close(struct xcomm_worker *worker, xcomm_handle ep, uint64_t user_data,
		   uint32_t flags);

/**
 * xcomm_tag_send() - send a tagged message
 * @worker: the endpoint's worker
 * @ep: the endpoint
 * @buf: any readable memory
 * @length: may be zero
 * @tag: what receives match on
 * @imm: delivered in the receive's completion
 * @user_data: for the completion
 * @flags: XCOMM_MORE, XCOMM_QUIET, XCOMM_INJECT, XCOMM_ACK, XCOMM_SYNC, XCOMM_EAGER,
 *	XCOMM_HAS_IMM, XCOMM_SPACE()
 *
 * It completes when the buffer is free, which for a large message is after it
 * has been received. A message of up to 48 bytes is copied by this call, as by memcpy().
 *
 * Return: 0, -EAGAIN if max_requests operations are outstanding or sends take too much
 * memory, -ENOMEM, -E2BIG above XCOMM_MAX_INJECT with XCOMM_INJECT. Other errors complete.
 */
int xcomm_tag_send(struct xcomm_worker *worker, xcomm_handle ep, const void *buf, size_t length,
		   uint64_t tag, uint64_t imm, uint64_t user_data, uint32_t flags);

/**
 * xcomm_tag_sendv() - send a tagged message from a scattered buffer
 * @worker: the endpoint's worker
 * @ep: the endpoint
 * @iov: the segments; the array is free on return
 * @count: at most XCOMM_MAX_IOV
 * @tag: what receives match on
 * @imm: delivered in the receive's completion
 * @user_data: for the completion
 * @flags: as for xcomm_tag_send()
 *
 * Return: as xcomm_tag_send(), and -E2BIG for too many segments.
 */
int xcomm_tag_sendv(struct xcomm_worker *worker, xcomm_handle ep, const struct iovec *iov,
		    size_t count, uint64_t tag, uint64_t imm, uint64_t user_data, uint32_t flags);

/**
 * xcomm_tag_recv() - receive the oldest message that matches
 * @worker: the worker
 * @source: XCOMM_ANY_SOURCE, a peer, or an endpoint, which stands for its peer
 * @buf: any writable memory
 * @length: its size; a longer message is truncated, with -EMSGSIZE
 * @tag: the tag wanted
 * @mask: the bits of @tag that must agree; XCOMM_EXACT_TAG for all
 * @user_data: for the completion
 * @flags: XCOMM_MORE, XCOMM_QUIET, XCOMM_SPACE()
 *
 * A receive from one source fails when the last endpoint to that peer ends, unless
 * the peer has only closed a connection to this worker's address.
 *
 * Return: 0, -EAGAIN or -ENOMEM. Other errors complete.
 */
int xcomm_tag_recv(struct xcomm_worker *worker, xcomm_handle source, void *buf, size_t length,
		   uint64_t tag, uint64_t mask, uint64_t user_data, uint32_t flags);

/**
 * xcomm_tag_recvv() - receive into a scattered buffer
 * @worker: the worker
 * @source: as for xcomm_tag_recv()
 * @iov: the segments; the array is free on return
 * @count: at most XCOMM_MAX_IOV
 * @tag: the tag wanted
 * @mask: the bits of @tag that must agree
 * @user_data: for the completion
 * @flags: as for xcomm_tag_recv()
 *
 * Return: as xcomm_tag_recv(), and -E2BIG for too many segments.
 */
int xcomm_tag_recvv(struct xcomm_worker *worker, xcomm_handle source, const struct iovec *iov,
		    size_t count, uint64_t tag, uint64_t mask, uint64_t user_data, uint32_t flags);

/**
 * xcomm_tag_probe() - report the message that a receive would get now
 * @worker: the worker
 * @source: as for xcomm_tag_recv()
 * @tag: the tag wanted
 * @mask: the bits of @tag that must agree
 * @user_data: for the completion
 * @flags: XCOMM_CLAIM, XCOMM_WAIT, XCOMM_NEW_ONLY, XCOMM_MORE, XCOMM_SPACE()
 *
 * It completes at once. Without a message the status is -ENOMSG or, if none can
 * come from @source any more, the one that a receive would get. A claimed message
 * must go to xcomm_msg_recv(), xcomm_msg_recvv() or xcomm_msg_discard().
 *
 * With XCOMM_WAIT it waits instead of giving -ENOMSG, for a message that no receive takes.
 * That completes the waiting probes that it fits, oldest first, until one claims it.
 *
 * Return: 0, -EAGAIN or -ENOMEM.
 */
int xcomm_tag_probe(struct xcomm_worker *worker, xcomm_handle source, uint64_t tag, uint64_t mask,
		    uint64_t user_data, uint32_t flags);

/**
 * xcomm_msg_recv() - receive a claimed message
 * @worker: the worker that claimed it
 * @msg: the handle in the probe's completion, or in a &struct xcomm_am
 * @buf: any writable memory
 * @length: its size
 * @user_data: for the completion
 * @flags: XCOMM_MORE, XCOMM_QUIET
 *
 * Return: 0, -EAGAIN or -ENOMEM. Other errors complete.
 */
int xcomm_msg_recv(struct xcomm_worker *worker, xcomm_handle msg, void *buf, size_t length,
		   uint64_t user_data, uint32_t flags);

/**
 * xcomm_msg_recvv() - receive a claimed message into a scattered buffer
 * @worker: the worker that claimed it
 * @msg: the handle in the probe's completion, or in a &struct xcomm_am
 * @iov: the segments; the array is free on return
 * @count: at most XCOMM_MAX_IOV
 * @user_data: for the completion
 * @flags: XCOMM_MORE, XCOMM_QUIET
 *
 * Return: as xcomm_msg_recv(), and -E2BIG for too many segments.
 */
int xcomm_msg_recvv(struct xcomm_worker *worker, xcomm_handle msg, const struct iovec *iov,
		    size_t count, uint64_t user_data, uint32_t flags);

/**
 * xcomm_msg_discard() - drop a claimed message; its sender succeeds
 * @worker: the worker that claimed it
 * @msg: the handle in the probe's completion, or in a &struct xcomm_am
 * @user_data: for the completion
 * @flags: XCOMM_MORE, XCOMM_QUIET
 *
 * Return: 0, -EAGAIN or -ENOMEM. Other errors complete.
 */
int xcomm_msg_discard(struct xcomm_worker *worker, xcomm_handle msg, uint64_t user_data,
		      uint32_t flags);

/**
 * xcomm_stream_send() - add bytes to an endpoint's stream
 * @worker: the endpoint's worker
 * @ep: the endpoint
 * @buf: any readable memory
 * @length: may be zero
 * @user_data: for the completion
 * @flags: XCOMM_MORE, XCOMM_QUIET, XCOMM_INJECT, XCOMM_ACK
 *
 * It completes when the buffer is free. A small send waits while the peer holds
 * 1 MiB unread, and a large one until it has been received. If it fails, the
 * peer's receives get -EREMOTEIO from there on, and later sends -EPIPE.
 *
 * Return: as xcomm_tag_send().
 */
int xcomm_stream_send(struct xcomm_worker *worker, xcomm_handle ep, const void *buf, size_t length,
		      uint64_t user_data, uint32_t flags);

/**
 * xcomm_stream_sendv() - add a scattered buffer to an endpoint's stream
 * @worker: the endpoint's worker
 * @ep: the endpoint
 * @iov: the segments; the array is free on return
 * @count: at most XCOMM_MAX_IOV
 * @user_data: for the completion
 * @flags: as for xcomm_stream_send()
 *
 * Return: as xcomm_stream_send(), and -E2BIG for too many segments.
 */
int xcomm_stream_sendv(struct xcomm_worker *worker, xcomm_handle ep, const struct iovec *iov,
		       size_t count, uint64_t user_data, uint32_t flags);

/**
 * xcomm_stream_recv() - take the next bytes of an endpoint's stream
 * @worker: the endpoint's worker
 * @ep: the endpoint
 * @buf: any writable memory
 * @length: its size
 * @user_data: for the completion
 * @flags: XCOMM_MORE, XCOMM_QUIET, XCOMM_WAITALL
 *
 * It takes what is there, and at least one byte; with XCOMM_WAITALL, all that it
 * asked for. Receives are filled and complete in the order posted. The completion's
 * length is what it got, also with -ENODATA (end of stream) or another error. Bytes
 * that have arrived can still be received after the endpoint's error event.
 *
 * Return: 0, -EAGAIN or -ENOMEM. Other errors complete.
 */
int xcomm_stream_recv(struct xcomm_worker *worker, xcomm_handle ep, void *buf, size_t length,
		      uint64_t user_data, uint32_t flags);

/**
 * xcomm_stream_recvv() - take the next bytes of a stream into a scattered buffer
 * @worker: the endpoint's worker
 * @ep: the endpoint
 * @iov: the segments; the array is free on return
 * @count: at most XCOMM_MAX_IOV
 * @user_data: for the completion
 * @flags: as for xcomm_stream_recv()
 *
 * Return: as xcomm_stream_recv(), and -E2BIG for too many segments.
 */
int xcomm_stream_recvv(struct xcomm_worker *worker, xcomm_handle ep, const struct iovec *iov,
		       size_t count, uint64_t user_data, uint32_t flags);

/**
 * xcomm_stream_shutdown() - end this side's direction of a stream, after the earlier sends
 * @worker: the endpoint's worker
 * @ep: the endpoint
 * @user_data: for the completion
 * @flags: XCOMM_MORE, XCOMM_QUIET
 *
 * The other direction stays open. Later sends get -EPIPE.
 *
 * Return: 0, -EAGAIN or -ENOMEM. Other errors complete.
 */
int xcomm_stream_shutdown(struct xcomm_worker *worker, xcomm_handle ep, uint64_t user_data,
			  uint32_t flags);

/**
 * xcomm_stream_ready() - wait for an endpoint whose stream has something to receive
 * @worker: the worker
 * @user_data: for the completion
 * @flags: XCOMM_MORE
 *
 * The completion names one endpoint that has bytes, or an end of stream, and no
 * receive posted. That endpoint is not named again until it has had a receive.
 *
 * Return: 0, -EAGAIN or -ENOMEM. Other errors complete.
 */
int xcomm_stream_ready(struct xcomm_worker *worker, uint64_t user_data, uint32_t flags);

/**
 * xcomm_am_set_handler() - have the active messages with one id reported
 * @worker: the worker
 * @id: at most XCOMM_MAX_AM_ID
 * @user_data: for their XCOMM_KIND_AM events; replaces an earlier handler's
 *
 * Return: 0, -EINVAL, -ENOMEM, or -EDQUOT if the arena does not fit user_memory.
 */
int xcomm_am_set_handler(struct xcomm_worker *worker, uint32_t id, uint64_t user_data);

/**
 * xcomm_am_remove_handler() - have the active messages with one id dropped and counted
 * @worker: the worker
 * @id: the id
 *
 * Events that were already waiting still come, as do those of waiting messages whose
 * senders have had their acknowledgment.
 *
 * Return: 0, -EINVAL, or -ENOENT if it has no handler.
 */
int xcomm_am_remove_handler(struct xcomm_worker *worker, uint32_t id);

/**
 * xcomm_am_max_header() - the longest header of an active message
 * @worker: the worker
 *
 * Return: its size in bytes.
 */
size_t xcomm_am_max_header(const struct xcomm_worker *worker);

/**
 * xcomm_am_send() - send an active message
 * @worker: the endpoint's worker
 * @ep: the endpoint
 * @id: picks the handler
 * @header: free on return
 * @header_length: may be zero
 * @buf: the payload; any readable memory
 * @length: may be zero
 * @user_data: for the completion
 * @flags: XCOMM_MORE, XCOMM_QUIET, XCOMM_INJECT, XCOMM_ACK
 *
 * A payload below the rendezvous threshold, and of at most 256 KiB, arrives whole.
 * A send with a larger one completes when that has been fetched or dropped.
 * With XCOMM_ACK, it fails with -ENOENT if the peer has no handler.
 *
 * Return: as xcomm_tag_send(), and -E2BIG above xcomm_am_max_header().
 */
int xcomm_am_send(struct xcomm_worker *worker, xcomm_handle ep, uint32_t id, const void *header,
		  size_t header_length, const void *buf, size_t length, uint64_t user_data,
		  uint32_t flags);

/**
 * xcomm_am_sendv() - send an active message with a scattered payload
 * @worker: the endpoint's worker
 * @ep: the endpoint
 * @id: picks the handler
 * @header: free on return
 * @header_length: may be zero
 * @iov: the segments; the array is free on return
 * @count: at most XCOMM_MAX_IOV
 * @user_data: for the completion
 * @flags: as for xcomm_am_send()
 *
 * Return: as xcomm_am_send(), and -E2BIG for too many segments.
 */
int xcomm_am_sendv(struct xcomm_worker *worker, xcomm_handle ep, uint32_t id, const void *header,
		   size_t header_length, const struct iovec *iov, size_t count, uint64_t user_data,
		   uint32_t flags);

/**
 * xcomm_am_of() - find the message that an event announces
 * @worker: the worker
 * @event: of XCOMM_KIND_AM
 *
 * The program keeps the message as long as it likes, and must end by passing its
 * handle to xcomm_msg_recv(), which fetches the payload, or to xcomm_msg_discard().
 * While the arena is full, active messages wait and all else goes on.
 *
 * Return: the message, which the program must not change.
 */
const struct xcomm_am *xcomm_am_of(const struct xcomm_worker *worker,
				   const struct xcomm_completion *event);

/*
 * The library maps zeroed memory, and unmaps it in the one call that closes the region. Such a
 * region also has XCOMM_ACCESS_REMOTE_MAP.
 */
#define XCOMM_REGION_ALLOCATE (1U << 0)
/* Fail if the memory cannot be pinned. XCOMM_REGION_ON_DEMAND insists on the other kind. */
#define XCOMM_REGION_PINNED (1U << 2)

/**
 * struct xcomm_region_attr - what to register
 * @size: sizeof(struct xcomm_region_attr)
 * @flags: XCOMM_REGION_* bits
 * @access: XCOMM_ACCESS_* bits
 * @type: an &enum xcomm_memory_type
 * @addr: the first byte of the program's own memory, at any alignment
 * @length: may be zero
 * @alignment: of allocated memory; a power of two, and by default a page
 * @offset: the first byte in a dma-buf
 * @fd: the dma-buf, which may be closed afterwards; otherwise zero
 * @__reserved: zero
 */
struct xcomm_region_attr {
	uint32_t size;
	uint32_t flags;
	uint32_t access;
	uint32_t type;
	void *addr;
	size_t length;
	uint64_t alignment;
	uint64_t offset;
	int fd;
	uint32_t __reserved;
};

/**
 * struct xcomm_region - registered memory
 * @handle: names it in a &struct xcomm_slice
 * @key: names it to peers, on every transport; a number to pass on by any means
 * @addr: its first byte; NULL in a dma-buf
 * @length: its size
 * @flags: as it was created with, until it is closed, and XCOMM_REGION_ON_DEMAND if
 *	it is of that kind
 * @__reserved: the library's own; a copy of the struct must keep it
 */
struct xcomm_region {
	xcomm_handle handle;
	uint64_t key;
	void *addr;
	size_t length;
	uint32_t flags;
	uint32_t __reserved[7];
};

/**
 * xcomm_region_create() - register memory, for peers to access and to save pinning it
 * @context: all its workers can use the region. Any thread may call this
 * @attr: the memory and its rights
 * @region: the result
 *
 * A pinned region is the pages that are mapped now. They count against the process's
 * RLIMIT_MEMLOCK. Host memory that exceeds that limit, or cannot be pinned, becomes a
 * region on demand. That is whatever is mapped at its addresses at each access, so keep
 * the memory until the region has closed. Peers' accesses to it take this host's CPU.
 *
 * Return: 0, -EFAULT, -EINVAL, -ENOLCK with XCOMM_REGION_PINNED, another limit's
 * status, -E2BIG beyond max_region_size, -ENOMEM. For a dma-buf also -EBADFD,
 * -ERANGE, -EACCES if it is not open for writing, -EMEDIUMTYPE, and -EINTR or
 * -ETIMEDOUT while its exporter is busy with it.
 */
int xcomm_region_create(struct xcomm_context *context, const struct xcomm_region_attr *attr,
			struct xcomm_region *region);

/**
 * xcomm_region_close() - deregister memory; completes as XCOMM_KIND_REGION_CLOSED
 * @worker: any of the region's context
 * @region: the region
 * @user_data: for the completion
 * @flags: XCOMM_MORE, XCOMM_QUIET
 *
 * It completes when the operations that use the region have, and no peer reaches
 * it. A peer that does not let go within close_timeout_ms loses its connection.
 * Memory from XCOMM_REGION_ALLOCATE is unmapped once this returns zero, whatever the
 * completion says. That clears the flag in @region, so a second call unmaps nothing.
 * If the region is on demand, its memory stays until a call on @worker has collected
 * the close, quiet or not.
 *
 * Return: 0, -EAGAIN or -ENOMEM. Other errors complete.
 */
int xcomm_region_close(struct xcomm_worker *worker, struct xcomm_region *region, uint64_t user_data,
		       uint32_t flags);

/**
 * xcomm_region_destroy() - deregister memory, and wait as xcomm_region_close() would
 * @context: its context
 * @region: the region
 *
 * Return: 0 or -EBADF.
 */
int xcomm_region_destroy(struct xcomm_context *context, struct xcomm_region *region);

/**
 * xcomm_memory_domain() - describe one of the ways in which a context reaches memory
 * @context: the context
 * @index: from zero
 * @dmabuf: a descriptor, to learn what works with its exporter; or -1
 * @domain: the result; set its size first
 *
 * Return: 0, -ENOENT past the last, -EBADFD, -EINVAL, -ENOMEM, and -EINTR or -ETIMEDOUT
 * while the exporter is busy.
 */
int xcomm_memory_domain(struct xcomm_context *context, unsigned int index, int dmabuf,
			struct xcomm_memory_domain *domain);

/**
 * xcomm_region_map() - get a pointer to the region of a peer on this host
 * @worker: the endpoint's worker
 * @ep: an endpoint over local that is up
 * @key: of a pinned region that the peer's library allocated, or that has XCOMM_ACCESS_REMOTE_MAP
 * @addr: the result; give it to munmap() once it is no longer needed
 * @length: the result, which is the region's size
 *
 * The memory is writable if the region has XCOMM_ACCESS_REMOTE_WRITE. When the region or the
 * endpoint closes, the pointer stays valid but no longer leads to the region. It then reads as all
 * ones until it is written. A child does not inherit it.
 *
 * Return: 0; -EREMOTE if the endpoint is not over local, -EINPROGRESS if it is not up yet,
 * -EMEDIUMTYPE if the region cannot be mapped, -EACCES without XCOMM_ACCESS_REMOTE_READ, -EMLINK
 * if the endpoint has eight mappings of it, or the status that a get would have.
 */
int xcomm_region_map(struct xcomm_worker *worker, xcomm_handle ep, uint64_t key, void **addr,
		     size_t *length);

/**
 * xcomm_put() - write to a peer's region
 * @worker: the endpoint's worker
 * @ep: the endpoint
 * @buf: any readable memory
 * @length: may be zero
 * @key: of a region of the peer's context
 * @offset: in the region
 * @user_data: for the completion
 * @flags: XCOMM_MORE, XCOMM_QUIET, XCOMM_INJECT, XCOMM_ACK
 *
 * It completes when the buffer is free. The data is visible at the target after a
 * flush or, with XCOMM_ACK, at the completion. Puts, gets and atomics are unordered
 * without a fence. A bad key, range or right fails one and changes nothing.
 *
 * Return: as xcomm_tag_send().
 */
int xcomm_put(struct xcomm_worker *worker, xcomm_handle ep, const void *buf, size_t length,
	      uint64_t key, uint64_t offset, uint64_t user_data, uint32_t flags);

/**
 * xcomm_put_notify() - put, and tell the target once the data is visible there
 * @worker: the endpoint's worker
 * @ep: the endpoint
 * @buf: any readable memory
 * @length: may be zero
 * @key: of a region of the peer's context
 * @offset: in the region
 * @tag: of the notice, which is a tagged message of no length
 * @imm: its immediate data
 * @user_data: for the completion
 * @flags: as for xcomm_put(), and XCOMM_SPACE()
 *
 * The notice arrives only if all the data did. A put that the target refuses sends none;
 * one that fails with its endpoint may have sent it.
 *
 * Return: as xcomm_tag_send().
 */
int xcomm_put_notify(struct xcomm_worker *worker, xcomm_handle ep, const void *buf, size_t length,
		     uint64_t key, uint64_t offset, uint64_t tag, uint64_t imm, uint64_t user_data,
		     uint32_t flags);

/**
 * xcomm_putv() - write a scattered buffer to a list of ranges in a peer's region
 * @worker: the endpoint's worker
 * @ep: the endpoint
 * @iov: the segments; the array is free on return
 * @count: at most XCOMM_MAX_IOV
 * @key: of a region of the peer's context
 * @ranges: filled in turn, and together as long as the buffer; the array is free on return
 * @nr_ranges: from 1 to XCOMM_MAX_RANGES
 * @user_data: for the completion
 * @flags: as for xcomm_put()
 *
 * If one range is bad, none is written.
 *
 * Return: as xcomm_put(), -E2BIG for too many segments or ranges, -EINVAL for no range.
 */
int xcomm_putv(struct xcomm_worker *worker, xcomm_handle ep, const struct iovec *iov, size_t count,
	       uint64_t key, const struct xcomm_range *ranges, size_t nr_ranges, uint64_t user_data,
	       uint32_t flags);

/**
 * xcomm_get() - read from a peer's region
 * @worker: the endpoint's worker
 * @ep: the endpoint
 * @buf: any writable memory
 * @length: may be zero
 * @key: of a region of the peer's context
 * @offset: in the region
 * @user_data: for the completion
 * @flags: XCOMM_MORE, XCOMM_QUIET
 *
 * Return: 0, -EAGAIN or -ENOMEM. Other errors complete.
 */
int xcomm_get(struct xcomm_worker *worker, xcomm_handle ep, void *buf, size_t length, uint64_t key,
	      uint64_t offset, uint64_t user_data, uint32_t flags);

/**
 * xcomm_getv() - read a list of ranges in a peer's region into a scattered buffer
 * @worker: the endpoint's worker
 * @ep: the endpoint
 * @iov: the segments; the array is free on return
 * @count: at most XCOMM_MAX_IOV
 * @key: of a region of the peer's context
 * @ranges: as for xcomm_putv()
 * @nr_ranges: from 1 to XCOMM_MAX_RANGES
 * @user_data: for the completion
 * @flags: as for xcomm_get()
 *
 * Return: as xcomm_get(), -E2BIG for too many segments or ranges, -EINVAL for no range.
 */
int xcomm_getv(struct xcomm_worker *worker, xcomm_handle ep, const struct iovec *iov, size_t count,
	       uint64_t key, const struct xcomm_range *ranges, size_t nr_ranges, uint64_t user_data,
	       uint32_t flags);

/**
 * xcomm_atomic() - change a word in a peer's region
 * @worker: the endpoint's worker
 * @ep: the endpoint
 * @op: an &enum xcomm_atomic_op
 * @size: of the word, 1, 2, 4 or 8, to which its address must be aligned
 * @operand: cut to that size
 * @expected: for XCOMM_ATOMIC_COMPARE_SWAP; otherwise zero
 * @key: of a region of the peer's context
 * @offset: of the word in the region
 * @user_data: for the completion
 * @flags: XCOMM_MORE, XCOMM_QUIET
 *
 * The target's CPU does it, so it is atomic with that side's own atomic operations
 * and across transports. The completion's immediate data is the old value; use
 * XCOMM_QUIET if that is not wanted.
 *
 * Return: 0, -EAGAIN or -ENOMEM. Other errors complete.
 */
int xcomm_atomic(struct xcomm_worker *worker, xcomm_handle ep, enum xcomm_atomic_op op, size_t size,
		 uint64_t operand, uint64_t expected, uint64_t key, uint64_t offset,
		 uint64_t user_data, uint32_t flags);

/**
 * xcomm_flush() - wait until the earlier puts, gets and atomics have taken effect
 * @worker: the worker
 * @ep: an endpoint, or XCOMM_ALL_ENDPOINTS
 * @user_data: for the completion
 * @flags: XCOMM_MORE, XCOMM_QUIET
 *
 * It fails, with that status, if one that was posted since the previous flush did.
 *
 * Return: 0, -EAGAIN or -ENOMEM. Other errors complete.
 */
int xcomm_flush(struct xcomm_worker *worker, xcomm_handle ep, uint64_t user_data, uint32_t flags);

/**
 * xcomm_fence() - make the earlier puts, gets and atomics take effect before the later
 * @worker: the worker
 * @ep: an endpoint, or XCOMM_ALL_ENDPOINTS to do that on each
 * @user_data: for the completion
 * @flags: XCOMM_MORE, XCOMM_QUIET
 *
 * Later ones may be posted at once.
 *
 * Return: 0, -EAGAIN or -ENOMEM. Other errors complete.
 */
int xcomm_fence(struct xcomm_worker *worker, xcomm_handle ep, uint64_t user_data, uint32_t flags);

/**
 * xcomm_cancel() - cancel the operations that have this user data and wait for a peer
 * @worker: their worker
 * @user_data: as they were given
 *
 * These are unmatched tagged sends and receives, waiting probes, stream receives and
 * xcomm_stream_ready(). Each completes with -ECANCELED or, if it is too late, as
 * usual. The cancel has no completion of its own. A receive that has matched is
 * cancelled only if its sender stalls for two seconds, and its message is then lost.
 *
 * Return: 0, however many operations are outstanding; or an error of xcomm_submit(),
 * if one that XCOMM_MORE held back cannot start. Then take completions and call again.
 */
int xcomm_cancel(struct xcomm_worker *worker, uint64_t user_data);

/**
 * xcomm_submit() - start the operations that XCOMM_MORE held back
 * @worker: the worker
 *
 * xcomm_poll() and xcomm_wait() do this too.
 *
 * Return: 0, or -EAGAIN or -ENOMEM, after which they stay queued.
 */
int xcomm_submit(struct xcomm_worker *worker);

/**
 * xcomm_poll() - collect completions in a busy loop
 * @worker: the worker
 * @completions: room for @max
 * @max: at least one
 *
 * It makes a system call only if none is ready or operations are held back, and
 * keeps the worker's interrupts off for up to two scheduler ticks.
 *
 * Return: how many it stored, which may be zero; with none, an error of xcomm_submit().
 */
int xcomm_poll(struct xcomm_worker *worker, struct xcomm_completion *completions, unsigned int max);

/**
 * xcomm_wait() - collect completions, and sleep until there is one
 * @worker: the worker
 * @completions: room for @max
 * @max: at least one
 * @timeout_ns: the longest wait, in nanoseconds; negative for no limit
 *
 * Return: how many it stored; -EINTR after a signal, or an error of xcomm_submit(). Zero comes at
 * the timeout or after xcomm_wake(), but also if another thread took the completions first, or
 * sends that had given -EAGAIN may go on.
 */
int xcomm_wait(struct xcomm_worker *worker, struct xcomm_completion *completions, unsigned int max,
	       int64_t timeout_ns);

/**
 * xcomm_wait_for() - sleep until one operation has completed
 * @worker: one without XCOMM_WORKER_THREADS
 * @user_data: the operation's, which is not zero. Of several, it takes the first to complete
 * @completion: where to store it
 * @timeout_ns: the longest wait, in nanoseconds; negative for no limit
 *
 * Other completions and events are kept. Later calls find them, and xcomm_poll(), xcomm_wait()
 * and xcomm_spin() return them first. They do not make the worker's descriptor readable.
 *
 * Return: 1; zero at the timeout or after xcomm_wake(); -EINTR after a signal, -EINVAL, -ENOMEM,
 * or an error of xcomm_submit(). The operation's own status is in @completion.
 */
int xcomm_wait_for(struct xcomm_worker *worker, uint64_t user_data,
		   struct xcomm_completion *completion, int64_t timeout_ns);

/**
 * xcomm_spin() - collect completions, and poll until there is one
 * @worker: the worker
 * @completions: room for @max
 * @max: at least one
 * @timeout_ns: as for xcomm_wait()
 *
 * For a thread with nothing else to do, this is the quickest way to wait. It polls
 * inside one system call, and gives way to any other task that wants its CPU.
 *
 * Return: as xcomm_wait().
 */
int xcomm_spin(struct xcomm_worker *worker, struct xcomm_completion *completions, unsigned int max,
	       int64_t timeout_ns);

/**
 * xcomm_wake() - end every current xcomm_wait() or, if none sleeps, the next that would
 * @worker: the worker; any thread or signal handler may call this
 *
 * Return: 0.
 */
int xcomm_wake(struct xcomm_worker *worker);

/**
 * xcomm_resolve() - turn text into socket addresses
 * @text: "192.0.2.1:7000", "[2001:db8::1]:7000", "[fe80::1%<interface>]:7000",
 *	"host:7000"; or "7000" or ":7000" for every address, which an asterisk as the
 *	host means too. Space around it is ignored
 * @addrs: room for @max, each of which can be passed on with its full size
 * @max: at least one
 *
 * Return: how many it stored, best first; -EINVAL if the text has none of those
 * forms, -ERANGE for a port above 65535, -ENXIO for an unknown host or interface.
 */
int xcomm_resolve(const char *text, struct sockaddr_storage *addrs, unsigned int max);

#define XCOMM_SOCKADDR_TEXT_SIZE 80

/**
 * xcomm_sockaddr_text() - write a socket address as xcomm_resolve() reads it
 * @addr: IPv4 or IPv6
 * @text: the result
 * @size: its room; XCOMM_SOCKADDR_TEXT_SIZE is enough
 *
 * Return: 0, -EAFNOSUPPORT, or -ERANGE if the text does not fit.
 */
int xcomm_sockaddr_text(const struct sockaddr *addr, char *text, size_t size);

/**
 * xcomm_parse_transports() - read a list such as ``rdma,tcp``
 * @text: names in any case, between commas or spaces; a repeat is ignored. "all" stands for the
 *	default, and a list after "^" for all the others
 * @transports: room for XCOMM_MAX_TRANSPORTS, as in the attributes
 *
 * Return: 0, or -EPROTONOSUPPORT for an unknown name.
 */
int xcomm_parse_transports(const char *text, uint8_t *transports);

/**
 * xcomm_parse_encryption() - read a value of XCOMM_ENCRYPT
 * @text: "always", "tcp" or "never", in any case; "yes", "on", "1" and their like stand for the
 *	first and the last
 *
 * Return: XCOMM_CONTEXT_ENCRYPT, XCOMM_CONTEXT_ENCRYPT_TCP or zero; or -EILSEQ.
 */
int xcomm_parse_encryption(const char *text);

/**
 * xcomm_transport_name() - the name of a transport
 * @transport: an &enum xcomm_transport_id
 *
 * Return: a constant string; "none" for an unknown one.
 */
const char *xcomm_transport_name(unsigned int transport);

/**
 * xcomm_kind_name() - the name of a completion's kind
 * @kind: an &enum xcomm_kind
 *
 * Return: a constant string, such as "stream_recv"; "invalid" for an unknown one.
 */
const char *xcomm_kind_name(unsigned int kind);

/**
 * xcomm_strerror() - what a status means in xcomm
 * @status: zero or a negative errno
 *
 * Return: a constant string.
 */
const char *xcomm_strerror(int status);

#ifdef __cplusplus
}
#endif

#endif
