/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR BSD-2-Clause */
/*
 * The ioctls of /dev/xcomm. An open file is a context, and makes workers, each
 * with a descriptor of its own. Every argument starts with its size and grows
 * as <xcomm/types.h> describes; a size above 4096 gives E2BIG. Pointers are
 * 64-bit numbers, and those to attributes may be zero.
 *
 * A call from another address space than the opener's gives EPERM, an unknown
 * command ENOTTY, and a call on a worker that has shut down ESHUTDOWN.
 */
#ifndef _UAPI_XCOMM_IOCTL_H
#define _UAPI_XCOMM_IOCTL_H

#include <linux/ioctl.h>
#include <xcomm/types.h>

#define XCOMM_DEVICE_PATH "/dev/xcomm"
#define XCOMM_IOC_TYPE 0xBC

/*
 * On a context. Takes a struct xcomm_context_attr, and must come first and only
 * once: before it other calls give EINVAL, and a second gives EBUSY.
 */
#define XCOMM_IOC_CONTEXT_INIT _IO(XCOMM_IOC_TYPE, 0x00)

/**
 * struct xcomm_ioc_worker - argument of XCOMM_IOC_WORKER_CREATE, on a context
 * @size: sizeof(struct xcomm_ioc_worker)
 * @flags: none yet
 * @attr: points to a &struct xcomm_worker_attr
 * @out_peer: the worker's own handle as a source
 * @out_features: none yet
 * @out_map_size: the length to map
 * @out_sq_offset: where the submissions start in the mapping
 * @out_cq_offset: where the completions start
 * @out_sq_entries: a power of two
 * @out_cq_entries: a power of two
 * @out_max_requests: see &struct xcomm_rings
 * @out_am_arena_size: the length to map at XCOMM_AM_ARENA_OFFSET
 * @out_max_am_header: the longest header of an active message
 *
 * The ioctl returns the worker's descriptor, which is close-on-exec. It polls readable
 * while completions wait, and once when sends that took too much memory have eased.
 */
struct xcomm_ioc_worker {
	__u32 size;
	__u32 flags;
	__aligned_u64 attr;
	__aligned_u64 out_peer;
	__aligned_u64 out_features;
	__u32 out_map_size;
	__u32 out_sq_offset;
	__u32 out_cq_offset;
	__u32 out_sq_entries;
	__u32 out_cq_entries;
	__u32 out_max_requests;
	__u32 out_am_arena_size;
	__u32 out_max_am_header;
};

#define XCOMM_IOC_WORKER_CREATE _IO(XCOMM_IOC_TYPE, 0x01)

/**
 * struct xcomm_ioc_route - argument of XCOMM_IOC_ROUTE, on a context
 * @size: sizeof(struct xcomm_ioc_route)
 * @flags: one XCOMM_ROUTE_* bit
 * @route: points to the &struct xcomm_device_port to fill
 * @addr: an IP address; the port is ignored
 */
struct xcomm_ioc_route {
	__u32 size;
	__u32 flags;
	__aligned_u64 route;
	struct __kernel_sockaddr_storage addr;
};

#define XCOMM_IOC_ROUTE _IO(XCOMM_IOC_TYPE, 0x02)

/**
 * struct xcomm_ioc_region - argument of XCOMM_IOC_REGION_CREATE, on a context
 * @size: sizeof(struct xcomm_ioc_region)
 * @access: XCOMM_ACCESS_* bits
 * @type: an &enum xcomm_memory_type
 * @fd: the dma-buf; zero for host memory
 * @addr: the first byte: an address, or an offset in the dma-buf
 * @length: may be zero
 * @out_handle: the region
 * @out_key: what peers name it by
 * @flags: XCOMM_REGION_ON_DEMAND, or zero to pin host memory
 * @__reserved: zero
 */
struct xcomm_ioc_region {
	__u32 size;
	__u32 access;
	__u32 type;
	__s32 fd;
	__aligned_u64 addr;
	__aligned_u64 length;
	__aligned_u64 out_handle;
	__aligned_u64 out_key;
	__u32 flags;
	__u32 __reserved;
};

#define XCOMM_IOC_REGION_CREATE _IO(XCOMM_IOC_TYPE, 0x03)

/*
 * On a context. Takes a struct xcomm_ioc_handle. Like XCOMM_OP_REGION_CLOSE, but
 * waits for the end; only a fatal signal interrupts it.
 */
#define XCOMM_IOC_REGION_DESTROY _IO(XCOMM_IOC_TYPE, 0x04)

#define XCOMM_TRY_DMABUF (1U << 0)

/**
 * struct xcomm_ioc_domain - argument of XCOMM_IOC_MEMORY_DOMAIN, on a context
 * @size: sizeof(struct xcomm_ioc_domain)
 * @flags: zero or XCOMM_TRY_DMABUF
 * @index: from zero; ENOENT past the last
 * @fd: with that flag, a dma-buf whose exporter to try; otherwise zero
 * @domain: points to the &struct xcomm_memory_domain to fill
 */
struct xcomm_ioc_domain {
	__u32 size;
	__u32 flags;
	__u32 index;
	__s32 fd;
	__aligned_u64 domain;
};

#define XCOMM_IOC_MEMORY_DOMAIN _IO(XCOMM_IOC_TYPE, 0x05)

/* All that follow are on a worker. */

/* First take every entry of the submission ring. */
#define XCOMM_ENTER_SUBMIT (1U << 0)
/* Then run the engine once, and keep interrupts off: the program will be back. */
#define XCOMM_ENTER_POLL (1U << 1)
/* Run it until the completion ring is not empty: spinning with POLL, or else asleep. */
#define XCOMM_ENTER_WAIT (1U << 2)
/* Have the engine take the messages in the FIFOs, since the library cannot. */
#define XCOMM_ENTER_DRAIN (1U << 3)

/**
 * struct xcomm_ioc_enter - argument of XCOMM_IOC_ENTER
 * @size: sizeof(struct xcomm_ioc_enter)
 * @flags: XCOMM_ENTER_* bits
 * @timeout_ns: the longest wait; 2^63 or more, as from a negative number, for no limit
 *
 * Every call moves waiting completions into the ring. A wait also ends, with
 * success, at its timeout or on XCOMM_IOC_WAKE, and with EINTR on a signal.
 *
 * EAGAIN (too many requests, or too many failed ones that wait for room in the
 * completion ring) and ENOMEM leave the entry at the head of the ring for the
 * next call, and skip the wait. EOVERFLOW means that sq_tail or cq_head is
 * impossible.
 */
struct xcomm_ioc_enter {
	__u32 size;
	__u32 flags;
	__aligned_u64 timeout_ns;
};

#define XCOMM_IOC_ENTER _IO(XCOMM_IOC_TYPE, 0x10)

/* No argument. Ends every current wait or, if there is none, the next one. */
#define XCOMM_IOC_WAKE _IO(XCOMM_IOC_TYPE, 0x11)

/*
 * No argument. Frees the ports, cancels every operation and starts to close
 * every endpoint. Once it returns, no buffer of the program is touched: an
 * endpoint that still uses one after 3 s is closed by force. Quiet sends whose
 * bytes have been copied are not cancelled, and go on afterwards.
 */
#define XCOMM_IOC_SHUTDOWN _IO(XCOMM_IOC_TYPE, 0x12)

/**
 * struct xcomm_ioc_open - argument of XCOMM_IOC_LISTEN and XCOMM_IOC_CONNECT
 * @size: sizeof(struct xcomm_ioc_open)
 * @flags: one XCOMM_LISTEN_* bit to listen, none to connect
 * @attr: points to a &struct xcomm_ep_attr
 * @out_handle: the listener or endpoint
 * @addr: an IPv4 or IPv6 address and port
 */
struct xcomm_ioc_open {
	__u32 size;
	__u32 flags;
	__aligned_u64 attr;
	__aligned_u64 out_handle;
	struct __kernel_sockaddr_storage addr;
};

#define XCOMM_IOC_LISTEN _IO(XCOMM_IOC_TYPE, 0x13)
#define XCOMM_IOC_CONNECT _IO(XCOMM_IOC_TYPE, 0x14)

/**
 * struct xcomm_ioc_accept - argument of XCOMM_IOC_ACCEPT
 * @size: sizeof(struct xcomm_ioc_accept)
 * @flags: none yet
 * @attr: points to a &struct xcomm_ep_attr
 * @request: from any worker of the context
 * @out_handle: the endpoint
 */
struct xcomm_ioc_accept {
	__u32 size;
	__u32 flags;
	__aligned_u64 attr;
	__aligned_u64 request;
	__aligned_u64 out_handle;
};

#define XCOMM_IOC_ACCEPT _IO(XCOMM_IOC_TYPE, 0x15)

/**
 * struct xcomm_ioc_handle - argument of the ioctls that act on one handle
 * @size: sizeof(struct xcomm_ioc_handle)
 * @flags: none yet
 * @handle: a request to reject, a listener to close, an endpoint whose value to
 *	set, any of them to query, a region to destroy, or an active message's id
 * @arg: the value to set, a pointer to the &struct xcomm_info to fill, the
 *	handler's user data, or zero
 */
struct xcomm_ioc_handle {
	__u32 size;
	__u32 flags;
	__aligned_u64 handle;
	__aligned_u64 arg;
};

#define XCOMM_IOC_REJECT _IO(XCOMM_IOC_TYPE, 0x16)
#define XCOMM_IOC_LISTENER_CLOSE _IO(XCOMM_IOC_TYPE, 0x17)
#define XCOMM_IOC_EP_SET_VALUE _IO(XCOMM_IOC_TYPE, 0x18)
#define XCOMM_IOC_QUERY _IO(XCOMM_IOC_TYPE, 0x19)
#define XCOMM_IOC_AM_SET_HANDLER _IO(XCOMM_IOC_TYPE, 0x1c)
#define XCOMM_IOC_AM_REMOVE_HANDLER _IO(XCOMM_IOC_TYPE, 0x1d)

/**
 * struct xcomm_ioc_address - argument of XCOMM_IOC_ADDRESS and XCOMM_IOC_CONNECT_WORKER
 * @size: sizeof(struct xcomm_ioc_address)
 * @ifindex: ADDRESS: the only interface to name, or zero for all; otherwise zero
 * @attr: points to a &struct xcomm_ep_attr
 * @out_handle: CONNECT_WORKER: the endpoint
 * @address: filled by ADDRESS, read by CONNECT_WORKER
 */
struct xcomm_ioc_address {
	__u32 size;
	__u32 ifindex;
	__aligned_u64 attr;
	__aligned_u64 out_handle;
	struct xcomm_address address;
};

#define XCOMM_IOC_ADDRESS _IO(XCOMM_IOC_TYPE, 0x1a)
#define XCOMM_IOC_CONNECT_WORKER _IO(XCOMM_IOC_TYPE, 0x1b)

/*
 * Linux lets no module ask Landlock, seccomp or a security module whether a task may listen or
 * connect. So a task that may be under one of them gets ENOTSOCK from LISTEN, ADDRESS, CONNECT
 * and CONNECT_WORKER, until it has shown that it can do the same with a socket.
 *
 * This ioctl takes a struct xcomm_ioc_handle, whose handle is the descriptor of a TCP socket
 * that the calling thread has made. It must listen on the address (for ADDRESS, on any), or have
 * begun to connect to it; one that does neither permits nothing. It may be closed afterwards.
 * The worker's next one of those four calls uses up all that were shown, which are at most
 * XCOMM_MAX_PERMITS, and a connect takes the hosts that have none for unreachable.
 */
#define XCOMM_IOC_PERMIT _IO(XCOMM_IOC_TYPE, 0x1e)

/**
 * struct xcomm_ioc_host - argument of XCOMM_IOC_ADDRESS_HOST
 * @size: sizeof(struct xcomm_ioc_host)
 * @index: from zero; ENOENT past the last
 * @address: a worker's
 * @out_addr: one of its hosts, with the port that XCOMM_IOC_PERMIT's socket must connect to
 */
struct xcomm_ioc_host {
	__u32 size;
	__u32 index;
	struct xcomm_address address;
	struct __kernel_sockaddr_storage out_addr;
};

#define XCOMM_IOC_ADDRESS_HOST _IO(XCOMM_IOC_TYPE, 0x1f)

/* Set &xcomm_direct.missed when the mapping is reached after it has been taken back. */
#define XCOMM_MAP_REPORT (1U << 0)

/**
 * struct xcomm_ioc_map - argument of XCOMM_IOC_MAP_REGION and XCOMM_IOC_MAP_FIFOS
 * @size: sizeof(struct xcomm_ioc_map)
 * @flags: MAP_REGION: zero or XCOMM_MAP_REPORT; otherwise zero
 * @handle: MAP_REGION: an endpoint over local; otherwise zero
 * @key: MAP_REGION: of the peer's region. MAP_FIFOS: a free place in &xcomm_direct.endpoints
 * @out_addr: where it has been mapped, until munmap()
 * @out_info: what that is
 *
 * MAP_FIFOS picks the endpoint, and gives ENOENT if none is offered. The kernel takes a mapping
 * back when its endpoint or region closes. It then reads as all ones, and what is written is lost.
 */
struct xcomm_ioc_map {
	__u32 size;
	__u32 flags;
	__aligned_u64 handle;
	__aligned_u64 key;
	__aligned_u64 out_addr;
	struct xcomm_map_info out_info;
};

#define XCOMM_IOC_MAP_REGION _IO(XCOMM_IOC_TYPE, 0x20)
#define XCOMM_IOC_MAP_FIFOS _IO(XCOMM_IOC_TYPE, 0x21)

#endif
