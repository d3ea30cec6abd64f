/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR BSD-2-Clause */
/*
 * The vocabulary that the library, the rings and the exported kernel API share.
 *
 * A struct that starts with a size can grow. Set the size to sizeof() and zero
 * what you do not use: zero always means the default. A longer struct than the
 * module knows works if its tail is zero, and otherwise gives E2BIG. An unknown
 * flag gives EOPNOTSUPP, and a reserved field that is not zero EINVAL.
 */
#ifndef _UAPI_XCOMM_TYPES_H
#define _UAPI_XCOMM_TYPES_H

#include <linux/socket.h>
#include <linux/types.h>

/**
 * DOC: Statuses
 *
 * A status is zero or a negative errno. A function lists any further one, or meaning, of its own.
 *
 * :ECONNREFUSED: Rejected: a listener was reached and said no.
 * :EKEYREJECTED: The peer asks for another auth_key or worker address, or could not prove its own.
 * :EBADE: This side has an auth_key, and the listener has none.
 * :ENOPROTOOPT: Encryption was demanded, and the transport or the kernel has none.
 * :EPERM: The host's packet filter, or a cgroup's BPF program, forbids the connection.
 * :EHOSTUNREACH: Unreachable: no transport found a listener.
 * :ECONNRESET: The peer closed by force, or the transport lost the connection.
 * :ECONNABORTED: An administrator of this host ended the connection.
 * :ESHUTDOWN: The peer closed in good order or its process exited, or this worker is shutting down.
 * :EOWNERDEAD: A signal ended the peer's process. The sends that it had completed have arrived.
 * :ETIMEDOUT: A handshake, a graceful close or keepalive ran out of time.
 * :ECANCELED: Cancelled, or ended by this side's close.
 * :EMSGSIZE: Truncated: the buffer holds the first bytes of a longer message.
 * :ENOMSG: A probe found no message.
 * :EFAULT: This side's buffer is not accessible.
 * :EREMOTEIO: The other side gave this one message up, as for a bad buffer.
 * :ENOENT: An active message with XCOMM_ACK found no handler.
 * :EPROTO: The peer broke the protocol.
 * :EPROTONOSUPPORT: The two sides share no protocol version, or a transport is unknown.
 * :ENODEV: The RDMA device was removed.
 * :EBADF: The handle names nothing of that type, or was closed.
 * :E2BIG: A size or a count exceeds a fixed limit, or a struct's unknown tail is not zero.
 * :ENODATA: End of stream: the peer has shut its direction down.
 * :EPIPE: This side's direction of the stream is shut down, or a send broke it.
 * :ENOKEY: A region's key is wrong or damaged. As an endpoint's status: the peer was guessing keys.
 * :EKEYREVOKED: The key's region has been closed.
 * :ERANGE: The access lies outside its region.
 * :EACCES: The region lacks the right.
 * :EDOM: The word of an atomic operation is not aligned.
 * :EBADFD: The descriptor is no dma-buf.
 * :EMEDIUMTYPE: The dma-buf's exporter, or the mapping of a region on demand, does not allow this.
 * :ENOPKG: There is no /dev/xcomm, or no module behind it.
 * :EINVAL: An argument is impossible, or a reserved field is not zero.
 * :EOPNOTSUPP: A flag, an opcode or an enum's value is unknown, or is not for this operation.
 *
 * Those below report a limit, and ``xcomm config`` counts each quota's refusals.
 *
 * :EAGAIN: The worker has max_requests operations, too many completions wait, or outstanding
 *	sends take all the memory that they may.
 * :ENOSPC: The worker or context holds as many of this kind as it may, such as max_endpoints.
 * :ETOOMANYREFS: The user holds as many of this kind as it may, such as user_endpoints.
 * :EDQUOT: The user's kernel memory, user_memory, is used up.
 * :ENOBUFS: The worker's peer_memory is used up.
 * :ENOLCK: The process's locked memory, RLIMIT_MEMLOCK, is used up.
 * :EUSERS: The peer has reached one of its own limits.
 */

/*
 * Names an endpoint, a listener, a connection request, a claimed message, a
 * region or a peer. A handle is never zero and never reused.
 */
typedef __u64 xcomm_handle;

#define XCOMM_ANY_SOURCE ((xcomm_handle)0)
#define XCOMM_EXACT_TAG (~(__u64)0)

enum xcomm_transport_id {
	XCOMM_TRANSPORT_NONE,
	XCOMM_TRANSPORT_LOCAL,
	XCOMM_TRANSPORT_RDMA,
	XCOMM_TRANSPORT_TCP,
	XCOMM_TRANSPORT_UD,
};

/* The length of a list of transports; a shorter one ends with zeros. */
#define XCOMM_MAX_TRANSPORTS 8
#define XCOMM_MAX_LANES 4
#define XCOMM_MAX_IOV 1024
#define XCOMM_MAX_INJECT 4096
#define XCOMM_MAX_RANGES 1024
#define XCOMM_MAX_AM_ID 65535
#define XCOMM_DEVICE_NAME_SIZE 64
#define XCOMM_DEVICE_LIST_SIZE 256
#define XCOMM_AUTH_KEY_SIZE 32
#define XCOMM_MAX_PERMITS 12

/* In the command's key file and 9P's keyring, the auth_key follows this in hexadecimal. */
#define XCOMM_KEY_TEXT_PREFIX "xcomm-key-1:"

/* Flags of operations. */

/* More follows: the operation may wait for the next one without this flag. */
#define XCOMM_MORE (1U << 0)
/* Report the completion only if the operation fails. */
#define XCOMM_QUIET (1U << 1)
/* Send, put: the buffer is free once the call returns. */
#define XCOMM_INJECT (1U << 2)
/* Send: complete only when the peer's kernel has it all. Put: when it is visible there. */
#define XCOMM_ACK (1U << 3)
/* Send: complete only when a receive has matched the message. */
#define XCOMM_SYNC (1U << 4)
/* Probe: take the message out of matching, and give a handle for it. */
#define XCOMM_CLAIM (1U << 5)
/* Close: cancel everything, and ask nothing of the peer. */
#define XCOMM_FORCE (1U << 6)
/* Stream receive: wait until the buffer is full. */
#define XCOMM_WAITALL (1U << 7)
/* Any operation with one flat buffer: a &struct xcomm_slice names the buffer. */
#define XCOMM_SLICE (1U << 8)
/* Put: once the data is visible, send the target a tagged message of no length. */
#define XCOMM_NOTIFY (1U << 9)
/* Tagged send: say that the immediate data is meant, even if it is zero. */
#define XCOMM_HAS_IMM (1U << 10)
/* Probe: without a message, wait for one that no receive takes. */
#define XCOMM_WAIT (1U << 11)
/* Probe that waits: pass over the messages that have arrived already. */
#define XCOMM_NEW_ONLY (1U << 12)
/* Tagged send: ignore rndv_threshold, so that up to 1 MiB of host memory waits for no receive. */
#define XCOMM_EAGER (1U << 13)
/* Tagged send, receive, probe, and a put that notifies: the match space, from 0 to 255. */
#define XCOMM_SPACE_SHIFT 24
#define XCOMM_SPACE(n) ((__u32)(n) << XCOMM_SPACE_SHIFT)

/**
 * enum xcomm_kind - what a completion reports
 * @XCOMM_KIND_INVALID: a ring entry with an unknown opcode, or a malformed cancel
 * @XCOMM_KIND_SEND: a tagged send
 * @XCOMM_KIND_RECV: a tagged receive, or that of a claimed message
 * @XCOMM_KIND_PROBE: a probe; with XCOMM_CLAIM, the handle is the message's
 * @XCOMM_KIND_DISCARD: the discarding of a claimed message
 * @XCOMM_KIND_REQUEST: a client asks to connect; the handle is the request's,
 *	the value the listener's, and the immediate data the client's id
 * @XCOMM_KIND_CONNECTED: an endpoint is up; comes before its data. On the
 *	listening side the immediate data is the client's id
 * @XCOMM_KIND_ERROR: an endpoint failed or its peer closed; comes at most once,
 *	after its data, and never once the program has asked to close it. Only active
 *	messages that wait for room in the arena may follow it
 * @XCOMM_KIND_CLOSED: an endpoint's close has finished; comes last. The status
 *	is zero unless a graceful close had to give up
 * @XCOMM_KIND_STREAM_SEND: a send on a stream
 * @XCOMM_KIND_STREAM_RECV: a receive from one; the length is what it got, even if it failed
 * @XCOMM_KIND_STREAM_SHUTDOWN: the shutting down of this side's direction
 * @XCOMM_KIND_STREAM_READY: the endpoint has that many bytes, or its stream has ended
 * @XCOMM_KIND_AM_SEND: the sending of an active message
 * @XCOMM_KIND_AM: an active message has arrived. The user data is its handler's,
 *	the tag its id, the length its payload's, the handle the endpoint to reply
 *	on, and the immediate data where its &struct xcomm_am lies in the arena
 * @XCOMM_KIND_PUT: a put
 * @XCOMM_KIND_GET: a get
 * @XCOMM_KIND_ATOMIC: an atomic operation; the immediate data is the word's old value
 * @XCOMM_KIND_FLUSH: a flush
 * @XCOMM_KIND_FENCE: a fence
 * @XCOMM_KIND_REGION_CLOSED: no peer or operation reaches the region's memory any more
 */
enum xcomm_kind {
	XCOMM_KIND_INVALID,
	XCOMM_KIND_SEND,
	XCOMM_KIND_RECV,
	XCOMM_KIND_PROBE,
	XCOMM_KIND_DISCARD,
	XCOMM_KIND_REQUEST,
	XCOMM_KIND_CONNECTED,
	XCOMM_KIND_ERROR,
	XCOMM_KIND_CLOSED,
	XCOMM_KIND_STREAM_SEND,
	XCOMM_KIND_STREAM_RECV,
	XCOMM_KIND_STREAM_SHUTDOWN,
	XCOMM_KIND_STREAM_READY,
	XCOMM_KIND_AM_SEND,
	XCOMM_KIND_AM,
	XCOMM_KIND_PUT,
	XCOMM_KIND_GET,
	XCOMM_KIND_ATOMIC,
	XCOMM_KIND_FLUSH,
	XCOMM_KIND_FENCE,
	XCOMM_KIND_REGION_CLOSED,
};

/* In an endpoint's events: it came from a listener. */
#define XCOMM_COMPLETION_ACCEPTED (1U << 0)
/* In a receive or a probe: the message was sent with XCOMM_HAS_IMM. */
#define XCOMM_COMPLETION_HAS_IMM (1U << 1)

/**
 * struct xcomm_completion - the end of an operation, or an event
 * @user_data: as given to the operation, the close or the handler; zero in other events
 * @length: the message's full length, even if it was truncated
 * @tag: the message's tag
 * @imm: the message's immediate data
 * @source: the peer
 * @handle: the endpoint, unless @kind says otherwise; zero for a message over a
 *	connection to this worker's address that has had no XCOMM_KIND_CONNECTED
 * @value: the program's own value for that endpoint; zero after its XCOMM_KIND_CLOSED
 * @status: zero or a negative errno
 * @kind: an &enum xcomm_kind
 * @flags: XCOMM_COMPLETION_* bits
 */
struct xcomm_completion {
	__aligned_u64 user_data;
	__aligned_u64 length;
	__aligned_u64 tag;
	__aligned_u64 imm;
	__aligned_u64 source;
	__aligned_u64 handle;
	__aligned_u64 value;
	__s32 status;
	__u16 kind;
	__u16 flags;
};

/* Each gives the XCOMM_EP_* flag of the same name to all the context's endpoints and listeners. */
#define XCOMM_CONTEXT_ENCRYPT (1U << 1)
#define XCOMM_CONTEXT_ENCRYPT_TCP (1U << 2)

/**
 * struct xcomm_context_attr - how to open a context
 * @size: sizeof(struct xcomm_context_attr)
 * @flags: XCOMM_CONTEXT_* bits
 * @transports: those to use, best first; by default local, rdma, ud, tcp. The default
 *	passes over rxe and siw, unless the administrator has set software_rdma
 * @devices: the only RDMA devices to use, as a string of names with commas between
 *	them; by default all
 */
struct xcomm_context_attr {
	__u32 size;
	__u32 flags;
	__u8 transports[XCOMM_MAX_TRANSPORTS];
	char devices[XCOMM_DEVICE_LIST_SIZE];
};

/* Several threads may call the library on this worker at once. */
#define XCOMM_WORKER_THREADS (1U << 0)
/* While the program polls, the library reaches peers on this host without system calls. */
#define XCOMM_WORKER_DIRECT (1U << 1)

/**
 * struct xcomm_worker_attr - how to create a worker
 * @size: sizeof(struct xcomm_worker_attr)
 * @flags: XCOMM_WORKER_* bits
 * @sq_entries: of the submission ring; 256, at most 32768, rounded up to a power of two
 * @cq_entries: of the completion ring; 1024, at most 65536, rounded up likewise
 * @max_requests: operations whose completion has not reached the ring; 262144
 * @max_endpoints: 16384
 * @max_handshakes: connection requests that wait for the program, and
 *	accepted connections that have not yet spoken; 1024
 * @am_arena_size: bytes for active messages that have not been released; 8 MiB,
 *	from 1 MiB to 256 MiB, rounded up to a page. Allocated on first use
 * @peer_memory: bytes that all peers together can make the worker hold; 512 MiB
 *
 * An administrator can change the last five defaults. @peer_memory and the three
 * maxima are quotas: asking for more gives EINVAL.
 */
struct xcomm_worker_attr {
	__u32 size;
	__u32 flags;
	__u32 sq_entries;
	__u32 cq_entries;
	__u32 max_requests;
	__u32 max_endpoints;
	__u32 max_handshakes;
	__u32 am_arena_size;
	__aligned_u64 peer_memory;
};

/* For the thresholds and time limits of struct xcomm_ep_attr. */
#define XCOMM_NEVER (~(__u64)0)
#define XCOMM_ALWAYS (~(__u64)1)
#define XCOMM_FOREVER (~(__u32)0)

/**
 * enum xcomm_scheme - who moves the bytes of a rendezvous
 * @XCOMM_SCHEME_AUTO: whichever suits the size and the transport
 * @XCOMM_SCHEME_GET: the receiver reads the sender's buffer, where it can
 * @XCOMM_SCHEME_PUT: the sender writes the receiver's buffer
 */
enum xcomm_scheme {
	XCOMM_SCHEME_AUTO,
	XCOMM_SCHEME_GET,
	XCOMM_SCHEME_PUT,
};

/*
 * For a client that cannot resume: a server with the default keepalive waits for it for
 * 15 minutes, about as long as TCP would.
 */
#define XCOMM_EP_OUTLAST_OUTAGES (1U << 0)
/* Nothing may leave the host in the clear: tcp is encrypted, and rdma is not used. */
#define XCOMM_EP_ENCRYPT (1U << 1)
/* tcp is encrypted, and rdma is used as it is. For both flags, one side's wish is enough. */
#define XCOMM_EP_ENCRYPT_TCP (1U << 2)
/*
 * Two workers that both give this, for their addresses and for connecting to each other, get one
 * connection for both directions. Closing it ends it for both. An endpoint that has taken over
 * the peer's connection may have the attributes of the address, apart from its value. Such
 * workers are taken for one job, whose members trust each other with their RDMA windows.
 */
#define XCOMM_EP_SHARED (1U << 3)
/* No active message that this side sends passes an earlier one whose payload lacks a page. */
#define XCOMM_EP_ORDERED_AM (1U << 4)

/**
 * struct xcomm_ep_attr - how to set up an endpoint
 * @size: sizeof(struct xcomm_ep_attr)
 * @flags: XCOMM_EP_* bits
 * @value: the program's own; comes back in completions
 * @client_id: shown to the listening program; only for connecting
 * @zcopy_threshold: over rdma, eager messages from this size on are sent without a
 *	copy; 32 KiB, so by default none is
 * @rndv_threshold: messages from this size on wait for their receive; 32 KiB, but 64 KiB
 *	over tcp, and 16 KiB over local with XCOMM_WORKER_DIRECT. Those above 1 MiB always do,
 *	and active messages above 256 KiB
 * @connect_timeout_ms: for the peer to answer, and again for the rest of the handshake; 20 s
 * @attempt_timeout_ms: of silence on a transport before the next is tried too; 10 s, and at
 *	most half of @connect_timeout_ms
 * @keepalive_ms: a silent peer is declared dead within this time, and not before four
 *	fifths of it; 30 s. It may take ten times as long while others load the link to its host
 * @close_timeout_ms: after this long without progress a graceful close turns forced, and
 *	a peer that keeps a closing region busy is dropped; 30 s
 * @transports: those to use, best first; by default the context's
 * @scheme: an &enum xcomm_scheme, for what this side sends
 * @max_lanes: RDMA ports to stripe over, at most XCOMM_MAX_LANES, and as both sides allow; by
 *	default the one that the address led to, and a second if that is as fast
 * @traffic_class: the byte of DSCP and ECN in its packets, over tcp and RoCE; zero for the
 *	setting of that name. Over RoCE the client's counts for both directions
 * @__reserved: zero
 * @auth_key: random bytes that the other side must have too; all zero for none. A listener
 *	without a key is open to anybody, and a client with a key refuses such a listener.
 *	With a worker address, the key is needed besides the address's own secret.
 *	To accept a request, give the listener's key or none
 * @source: one of this host's addresses to connect from, with port zero; only for connecting.
 *	By default, or with a wildcard, the route chooses. With a source, @max_lanes defaults to one
 *
 * A threshold can also be XCOMM_ALWAYS or XCOMM_NEVER, and a time limit XCOMM_FOREVER.
 */
struct xcomm_ep_attr {
	__u32 size;
	__u32 flags;
	__aligned_u64 value;
	__aligned_u64 client_id;
	__aligned_u64 zcopy_threshold;
	__aligned_u64 rndv_threshold;
	__u32 connect_timeout_ms;
	__u32 attempt_timeout_ms;
	__u32 keepalive_ms;
	__u32 close_timeout_ms;
	__u8 transports[XCOMM_MAX_TRANSPORTS];
	__u8 scheme;
	__u8 max_lanes;
	__u8 traffic_class;
	__u8 __reserved[5];
	__u8 auth_key[XCOMM_AUTH_KEY_SIZE];
	struct __kernel_sockaddr_storage source;
};

/* A listener takes exactly one of these. */
#define XCOMM_LISTEN_ACCEPT (1U << 0) /* accept every client */
#define XCOMM_LISTEN_ASK (1U << 1) /* report XCOMM_KIND_REQUEST */

/**
 * struct xcomm_address - how to reach a worker; the same on every machine
 * @peer: the worker's handle as a source, little-endian
 * @opaque: the rest. It holds the secret that lets a peer in, so keep it out of logs
 */
struct xcomm_address {
	__aligned_le64 peer;
	__u8 opaque[56];
};

/* The peer has, or a listener's clients need, an auth_key or the worker's address. */
#define XCOMM_INFO_KEYED (1U << 0)
#define XCOMM_INFO_ENCRYPTED (1U << 1)
/* The peer is on this host, and peer_uid and peer_pid are valid. Only over local. */
#define XCOMM_INFO_PROCESS (1U << 2)

/**
 * struct xcomm_info - about a listener, a connection request or an endpoint
 * @size: sizeof(struct xcomm_info), set by the caller
 * @status: an endpoint's error; -EINPROGRESS while it connects; -ETIMEDOUT for a
 *	request that has expired
 * @value: the program's own
 * @peer: the remote worker, once known
 * @client_id: as the connecting side chose it
 * @local: this side's address and port
 * @remote: the other side's; empty for a listener
 * @transports: those that a listener holds, that a request came by, or that an
 *	endpoint could try, in order. Where both rdma and ud are allowed, rdma stands for both
 * @reasons: for each of an endpoint's @transports, why it failed, or zero.
 *	-ECONNREFUSED here means that nobody listens, -ETIMEDOUT that nothing
 *	answered, and -ENODEV that no RDMA device serves the address or, for
 *	local, that it is another host's
 * @transport: the one that carries the endpoint or request
 * @lanes: the connections that carry the endpoint
 * @__reserved: zero
 * @devices: each lane's RDMA device; empty on other transports
 * @flags: XCOMM_INFO_* bits
 * @peer_uid: the effective user that connected or listened, in the caller's user namespace
 * @peer_pid: its process, in the caller's PID namespace; zero if it is outside, or the kernel
 * @__reserved2: zero
 */
struct xcomm_info {
	__u32 size;
	__s32 status;
	__aligned_u64 value;
	__aligned_u64 peer;
	__aligned_u64 client_id;
	struct __kernel_sockaddr_storage local;
	struct __kernel_sockaddr_storage remote;
	__u8 transports[XCOMM_MAX_TRANSPORTS];
	__s32 reasons[XCOMM_MAX_TRANSPORTS];
	__u8 transport;
	__u8 lanes;
	__u8 __reserved[6];
	char devices[XCOMM_MAX_LANES][XCOMM_DEVICE_NAME_SIZE];
	__u32 flags;
	__u32 peer_uid;
	__s32 peer_pid;
	__u32 __reserved2;
};

/* Looking up a route takes exactly one of these. */
#define XCOMM_ROUTE_LOCAL (1U << 0) /* the address is this host's */
#define XCOMM_ROUTE_REMOTE (1U << 1) /* the address is a destination */

/**
 * struct xcomm_device_port - the RDMA device that serves an IP address
 * @size: sizeof(struct xcomm_device_port), set by the caller
 * @port: the device's port, from 1
 * @device: its name
 */
struct xcomm_device_port {
	__u32 size;
	__u32 port;
	char device[XCOMM_DEVICE_NAME_SIZE];
};

/* The whole payload follows the header. Otherwise it is still at the sender. */
#define XCOMM_AM_WHOLE (1U << 0)

/**
 * struct xcomm_am - an active message, in its worker's arena
 * @msg: a claimed message. This struct lasts until that is received or discarded
 * @length: of the payload
 * @header_length: of the header, which starts at @data
 * @payload_offset: where in @data the payload starts, if it is here; a multiple of 8
 * @flags: XCOMM_AM_* bits
 * @id: as the sender gave it
 * @__reserved: zero
 * @data: the header and the payload
 */
struct xcomm_am {
	__aligned_u64 msg;
	__aligned_u64 length;
	__u32 header_length;
	__u32 payload_offset;
	__u32 flags;
	__u32 id;
	__aligned_u64 __reserved[2];

	__extension__ __u8 data[];
};

/* A region's rights. Its owner's operations may always read it. */
#define XCOMM_ACCESS_LOCAL_WRITE (1U << 0)
#define XCOMM_ACCESS_REMOTE_READ (1U << 1)
#define XCOMM_ACCESS_REMOTE_WRITE (1U << 2)
#define XCOMM_ACCESS_REMOTE_ATOMIC (1U << 3)
/* These four; a right that is added later stays out of it. */
#define XCOMM_ACCESS_ALL 0xfU
/*
 * Peers on this host that may read the region may map it, if it is pinned and starts at a page.
 * They then also reach the rest of its last page.
 */
#define XCOMM_ACCESS_REMOTE_MAP (1U << 4)

/*
 * A region of host memory that pins nothing, and that its owner's kernel serves. Bits 0 and 2 of
 * these flags are the library's.
 */
#define XCOMM_REGION_ON_DEMAND (1U << 1)

/**
 * enum xcomm_memory_type - where a region's memory is
 * @XCOMM_MEMORY_HOST: in the program's address space, or the kernel's
 * @XCOMM_MEMORY_DMABUF: in a dma-buf
 */
enum xcomm_memory_type {
	XCOMM_MEMORY_HOST,
	XCOMM_MEMORY_DMABUF,
};

/**
 * struct xcomm_slice - where in one of the context's regions a buffer starts
 * @region: the region's handle
 * @offset: from its first byte
 */
struct xcomm_slice {
	__aligned_u64 region;
	__aligned_u64 offset;
};

/**
 * struct xcomm_range - a part of a peer's region
 * @offset: from the region's first byte
 * @length: may be zero
 */
struct xcomm_range {
	__aligned_u64 offset;
	__aligned_u64 length;
};

/**
 * enum xcomm_atomic_op - what happens to the word
 * @XCOMM_ATOMIC_ADD: the operand is added, modulo the word's size
 * @XCOMM_ATOMIC_AND: bitwise, with the operand
 * @XCOMM_ATOMIC_OR: likewise
 * @XCOMM_ATOMIC_XOR: likewise
 * @XCOMM_ATOMIC_SWAP: it becomes the operand
 * @XCOMM_ATOMIC_COMPARE_SWAP: the same, if it has the expected value
 * @XCOMM_ATOMIC_MUL: it is multiplied by the operand, modulo the word's size
 * @XCOMM_ATOMIC_MIN: it becomes the lesser of the two, as signed integers
 * @XCOMM_ATOMIC_MAX: likewise, the greater
 * @XCOMM_ATOMIC_UMIN: the lesser, as unsigned integers
 * @XCOMM_ATOMIC_UMAX: likewise, the greater
 * @XCOMM_ATOMIC_LOGICAL_AND: one if neither is zero, and otherwise zero
 * @XCOMM_ATOMIC_LOGICAL_OR: one if either is not zero
 * @XCOMM_ATOMIC_LOGICAL_XOR: one if just one of them is zero
 * @XCOMM_ATOMIC_FADD: the sum, as a float of 4 bytes or a double of 8, rounded to the nearest
 * @XCOMM_ATOMIC_FMUL: likewise, the product
 * @XCOMM_ATOMIC_FMIN: the operand if that is less; no NaN is less or greater than anything
 * @XCOMM_ATOMIC_FMAX: the operand if that is greater
 */
enum xcomm_atomic_op {
	XCOMM_ATOMIC_ADD,
	XCOMM_ATOMIC_AND,
	XCOMM_ATOMIC_OR,
	XCOMM_ATOMIC_XOR,
	XCOMM_ATOMIC_SWAP,
	XCOMM_ATOMIC_COMPARE_SWAP,
	XCOMM_ATOMIC_MUL,
	XCOMM_ATOMIC_MIN,
	XCOMM_ATOMIC_MAX,
	XCOMM_ATOMIC_UMIN,
	XCOMM_ATOMIC_UMAX,
	XCOMM_ATOMIC_LOGICAL_AND,
	XCOMM_ATOMIC_LOGICAL_OR,
	XCOMM_ATOMIC_LOGICAL_XOR,
	XCOMM_ATOMIC_FADD,
	XCOMM_ATOMIC_FMUL,
	XCOMM_ATOMIC_FMIN,
	XCOMM_ATOMIC_FMAX,
};

/**
 * struct xcomm_map_info - about a mapping of what an endpoint shares with its peer
 * @length: of the region, or of the two FIFOs
 * @handle: the endpoint
 * @peer: its source in completions
 * @value: the program's own for it; zero with FIFOs
 * @access: the XCOMM_ACCESS_REMOTE_* rights that work through the mapping
 * @side: which of the two FIFOs the endpoint receives from
 */
struct xcomm_map_info {
	__aligned_u64 length;
	__aligned_u64 handle;
	__aligned_u64 peer;
	__aligned_u64 value;
	__u32 access;
	__u32 side;
};

/* For a flush or a fence: every endpoint of the worker. */
#define XCOMM_ALL_ENDPOINTS ((xcomm_handle)0)

/* Puts and gets need no CPU at the target. */
#define XCOMM_DOMAIN_ONE_SIDED (1U << 0)
/* A device moves the bytes by DMA: it is no software. */
#define XCOMM_DOMAIN_DMA (1U << 1)
/* That device reaches the dma-buf, or may reach one, without passing through host memory. */
#define XCOMM_DOMAIN_PEER_TO_PEER (1U << 2)

/**
 * struct xcomm_memory_domain - one way to reach memory: a transport, and for rdma a device
 * @size: sizeof(struct xcomm_memory_domain), set by the caller
 * @flags: XCOMM_DOMAIN_* bits
 * @memory_types: bit N is set if it reaches &enum xcomm_memory_type N
 * @access: the XCOMM_ACCESS_* rights that work there
 * @max_region_size: in bytes
 * @max_locked: bytes that the user may have registered or in flight; all ones for no limit
 * @max_regions: in one context
 * @transport: an &enum xcomm_transport_id
 * @__reserved: zero
 * @device: the RDMA device; empty on other transports
 */
struct xcomm_memory_domain {
	__u32 size;
	__u32 flags;
	__u32 memory_types;
	__u32 access;
	__aligned_u64 max_region_size;
	__aligned_u64 max_locked;
	__u32 max_regions;
	__u8 transport;
	__u8 __reserved[3];
	char device[XCOMM_DEVICE_NAME_SIZE];
};

#endif
