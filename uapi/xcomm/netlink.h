/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR BSD-2-Clause */
/* The generic netlink family through which xcomm is administered. */
#ifndef _UAPI_XCOMM_NETLINK_H
#define _UAPI_XCOMM_NETLINK_H

#define XCOMM_GENL_NAME "xcomm"
#define XCOMM_GENL_VERSION 1

/**
 * enum xcomm_genl_cmd - requests
 * @XCOMM_CMD_UNSPEC: unused
 * @XCOMM_CMD_GET_STATS: the counters of the whole machine: TOTALS for each
 *	transport, and USAGE
 * @XCOMM_CMD_GET_DEVICES: dump of the usable RDMA ports: DEVICE, PORT, PORT_STATE,
 *	FABRIC, SOFTWARE and, if there is one, INTERFACE
 * @XCOMM_CMD_GET_ROUTE: takes REMOTE. Gives a REACH for each transport that
 *	could reach it and, where they exist, LOCAL, DEVICE and PORT
 * @XCOMM_CMD_GET_WORKERS: dump: the owner, WORKER, EXITED, LIMIT, and QUOTA for each
 *	quota
 * @XCOMM_CMD_GET_LISTENERS: dump: the owner, WORKER, ID, PURPOSE, LOCAL, PENDING, KEYED,
 *	INTERFACE if it is confined to one, and a BINDING for each transport
 * @XCOMM_CMD_GET_ENDPOINTS: dump: the owner, WORKER, ID, STATE, STATUS, ACCEPTED,
 *	AGE_MS, LOCAL, REMOTE, PEER, TRANSPORT, ATTEMPT, LANE, CREDIT,
 *	UNREAD, LIMIT, PEER_LIMIT, KEYED, ENCRYPTED and COUNTERS
 * @XCOMM_CMD_GET_REGIONS: dump: the owner, ID, LENGTH, ACCESS, MEMORY_TYPE, ON_DEMAND
 *	and USERS
 * @XCOMM_CMD_GET_REQUESTS: dump of operations and of messages that await the program:
 *	the owner, WORKER, KIND or HELD, WAITS_FOR, AGE_MS, LENGTH and, where they
 *	apply, ENDPOINT, PEER, TAG, MASK, SPACE and PEER_LIMIT
 * @XCOMM_CMD_MONITOR: from now until it is closed, the socket gets a message with
 *	EVENT and the attributes of an endpoint for each event. One without attributes
 *	means that the module is being unloaded. A user may have 16 such sockets
 * @XCOMM_CMD_CLOSE_ENDPOINT: takes ID. Needs CAP_NET_ADMIN over the network namespace.
 *	It is answered like a dump without records, and acts when that answer is read
 * @XCOMM_CMD_GET_SETTINGS: dump: NAME, UNIT, VALUE, DEFAULT, MINIMUM, MAXIMUM and REFUSALS
 * @XCOMM_CMD_SET_SETTING: takes NAME and VALUE. Needs CAP_NET_ADMIN over the machine
 * @XCOMM_CMD_MOVE_ENDPOINT: takes ID and TRANSPORT, and is otherwise as CLOSE_ENDPOINT. It only
 *	begins the move, which the peer may decline
 *
 * Attributes are named here without their prefix XCOMM_A_. The owner is UID and,
 * unless the consumer is in the kernel, PID and COMMAND. Objects are shown only in
 * their own network namespace, and there to their owner and to whoever has
 * CAP_NET_ADMIN. A dump is no snapshot, but has each object that outlasts it exactly
 * once. It may begin with a message without attributes, which means nothing.
 */
enum xcomm_genl_cmd {
	XCOMM_CMD_UNSPEC,
	XCOMM_CMD_GET_STATS,
	XCOMM_CMD_GET_DEVICES,
	XCOMM_CMD_GET_ROUTE,
	XCOMM_CMD_GET_WORKERS,
	XCOMM_CMD_GET_LISTENERS,
	XCOMM_CMD_GET_ENDPOINTS,
	XCOMM_CMD_GET_REGIONS,
	XCOMM_CMD_GET_REQUESTS,
	XCOMM_CMD_MONITOR,
	XCOMM_CMD_CLOSE_ENDPOINT,
	XCOMM_CMD_GET_SETTINGS,
	XCOMM_CMD_SET_SETTING,
	XCOMM_CMD_MOVE_ENDPOINT,
};

/**
 * enum xcomm_genl_attr - attributes of a message, and of the nests that name them
 * @XCOMM_A_UNSPEC: unused
 * @XCOMM_A_PAD: alignment
 * @XCOMM_A_TOTALS: nest of &enum xcomm_genl_counters_attr; repeated
 * @XCOMM_A_USAGE: nest of &enum xcomm_genl_usage_attr
 * @XCOMM_A_ID: u64; of a listener or an endpoint, the low 60 bits of its handle; of a
 *	region, bits 32 to 59
 * @XCOMM_A_UID: u32
 * @XCOMM_A_PID: u32; zero if the process is outside the reader's PID namespace
 * @XCOMM_A_COMMAND: string of any bytes: the process's name when it created the
 *	context
 * @XCOMM_A_WORKER: u64; the worker's handle as a peer
 * @XCOMM_A_EXITED: u8; one if the worker only drains
 * @XCOMM_A_QUOTA: nest of NAME, USED and MAXIMUM; repeated
 * @XCOMM_A_USED: u64
 * @XCOMM_A_DEVICE: string
 * @XCOMM_A_PORT: u32; a device's, or a transport's port number
 * @XCOMM_A_PORT_STATE: u32; &enum xcomm_genl_port_state
 * @XCOMM_A_FABRIC: u32; &enum xcomm_genl_fabric
 * @XCOMM_A_SOFTWARE: u8; one for rxe and siw
 * @XCOMM_A_INTERFACE: string
 * @XCOMM_A_LOCAL: struct sockaddr_in or sockaddr_in6
 * @XCOMM_A_REMOTE: likewise
 * @XCOMM_A_TRANSPORT: u32; &enum xcomm_transport_id
 * @XCOMM_A_REACH: likewise; repeated
 * @XCOMM_A_PURPOSE: u32; &enum xcomm_genl_purpose
 * @XCOMM_A_BINDING: nest of TRANSPORT and PORT; repeated
 * @XCOMM_A_PENDING: u32; connection requests that wait for the program
 * @XCOMM_A_STATE: u32; &enum xcomm_genl_state
 * @XCOMM_A_STATUS: s32; a negative errno. Left out if zero
 * @XCOMM_A_ACCEPTED: u8; one if the peer connected to this side
 * @XCOMM_A_AGE_MS: u64
 * @XCOMM_A_PEER: u64; the remote worker's handle
 * @XCOMM_A_ATTEMPT: nest of TRANSPORT and STATUS; repeated for each transport that
 *	failed
 * @XCOMM_A_LANE: nest with, over rdma and ud, DEVICE; repeated
 * @XCOMM_A_CREDIT: nest of CHANNEL, and the LENGTH and MESSAGES that may still be sent
 *	on it; repeated for each channel in use
 * @XCOMM_A_CHANNEL: u32; &enum xcomm_genl_credit
 * @XCOMM_A_MESSAGES: u64
 * @XCOMM_A_UNREAD: u64; bytes of the stream that await a receive
 * @XCOMM_A_COUNTERS: nest of &enum xcomm_genl_counters_attr: the endpoint's own share
 * @XCOMM_A_LENGTH: u64; bytes
 * @XCOMM_A_ACCESS: u32; XCOMM_ACCESS_* bits
 * @XCOMM_A_MEMORY_TYPE: u32; &enum xcomm_memory_type
 * @XCOMM_A_USERS: u32; operations and peers that hold the region
 * @XCOMM_A_KIND: u32; &enum xcomm_kind
 * @XCOMM_A_HELD: u32; &enum xcomm_genl_held
 * @XCOMM_A_WAITS_FOR: u32; &enum xcomm_genl_wait
 * @XCOMM_A_ENDPOINT: u64; an endpoint's ID
 * @XCOMM_A_TAG: u64; or an active message's id
 * @XCOMM_A_MASK: u64
 * @XCOMM_A_SPACE: u32
 * @XCOMM_A_EVENT: u32; &enum xcomm_genl_event
 * @XCOMM_A_NAME: string
 * @XCOMM_A_UNIT: u32; &enum xcomm_genl_unit
 * @XCOMM_A_VALUE: u64
 * @XCOMM_A_DEFAULT: u64
 * @XCOMM_A_MINIMUM: u64
 * @XCOMM_A_MAXIMUM: u64
 * @XCOMM_A_REFUSALS: u64; how often the quota has refused something
 * @XCOMM_A_LIMIT: u32; the &enum xcomm_genl_limit of this side that makes a sender wait.
 *	Left out if none does
 * @XCOMM_A_PEER_LIMIT: u32; likewise, the peer's that makes this side wait
 * @XCOMM_A_ON_DEMAND: u8; one if the region pins nothing
 * @XCOMM_A_KEYED: u8; one if peers need an auth_key or the worker's address
 * @XCOMM_A_ENCRYPTED: u8; one if the endpoint's bytes are
 */
enum xcomm_genl_attr {
	XCOMM_A_UNSPEC,
	XCOMM_A_PAD,
	XCOMM_A_TOTALS,
	XCOMM_A_USAGE,
	XCOMM_A_ID,
	XCOMM_A_UID,
	XCOMM_A_PID,
	XCOMM_A_COMMAND,
	XCOMM_A_WORKER,
	XCOMM_A_EXITED,
	XCOMM_A_QUOTA,
	XCOMM_A_USED,
	XCOMM_A_DEVICE,
	XCOMM_A_PORT,
	XCOMM_A_PORT_STATE,
	XCOMM_A_FABRIC,
	XCOMM_A_SOFTWARE,
	XCOMM_A_INTERFACE,
	XCOMM_A_LOCAL,
	XCOMM_A_REMOTE,
	XCOMM_A_TRANSPORT,
	XCOMM_A_REACH,
	XCOMM_A_PURPOSE,
	XCOMM_A_BINDING,
	XCOMM_A_PENDING,
	XCOMM_A_STATE,
	XCOMM_A_STATUS,
	XCOMM_A_ACCEPTED,
	XCOMM_A_AGE_MS,
	XCOMM_A_PEER,
	XCOMM_A_ATTEMPT,
	XCOMM_A_LANE,
	XCOMM_A_CREDIT,
	XCOMM_A_CHANNEL,
	XCOMM_A_MESSAGES,
	XCOMM_A_UNREAD,
	XCOMM_A_COUNTERS,
	XCOMM_A_LENGTH,
	XCOMM_A_ACCESS,
	XCOMM_A_MEMORY_TYPE,
	XCOMM_A_USERS,
	XCOMM_A_KIND,
	XCOMM_A_HELD,
	XCOMM_A_WAITS_FOR,
	XCOMM_A_ENDPOINT,
	XCOMM_A_TAG,
	XCOMM_A_MASK,
	XCOMM_A_SPACE,
	XCOMM_A_EVENT,
	XCOMM_A_NAME,
	XCOMM_A_UNIT,
	XCOMM_A_VALUE,
	XCOMM_A_DEFAULT,
	XCOMM_A_MINIMUM,
	XCOMM_A_MAXIMUM,
	XCOMM_A_REFUSALS,
	XCOMM_A_LIMIT,
	XCOMM_A_PEER_LIMIT,
	XCOMM_A_ON_DEMAND,
	XCOMM_A_KEYED,
	XCOMM_A_ENCRYPTED,
};

/**
 * enum xcomm_genl_limit - what bounds the memory for a backlog
 * @XCOMM_LIMIT_NONE: nothing yet
 * @XCOMM_LIMIT_PEER_MEMORY: the quota peer_memory
 * @XCOMM_LIMIT_USER_MEMORY: the quota user_memory
 * @XCOMM_LIMIT_CGROUP: memory.max or memory.high of the cgroup, or of an ancestor
 */
enum xcomm_genl_limit {
	XCOMM_LIMIT_NONE,
	XCOMM_LIMIT_PEER_MEMORY,
	XCOMM_LIMIT_USER_MEMORY,
	XCOMM_LIMIT_CGROUP,
};

/**
 * enum xcomm_genl_port_state - an RDMA port's link
 * @XCOMM_PORT_DOWN: no link
 * @XCOMM_PORT_STARTING: a link, which no subnet manager has activated
 * @XCOMM_PORT_ACTIVE: usable
 */
enum xcomm_genl_port_state {
	XCOMM_PORT_DOWN,
	XCOMM_PORT_STARTING,
	XCOMM_PORT_ACTIVE,
};

/**
 * enum xcomm_genl_fabric - an RDMA port's protocol
 * @XCOMM_FABRIC_INFINIBAND: InfiniBand or Omni-Path
 * @XCOMM_FABRIC_ROCE: RoCE
 * @XCOMM_FABRIC_IWARP: iWARP
 */
enum xcomm_genl_fabric {
	XCOMM_FABRIC_INFINIBAND,
	XCOMM_FABRIC_ROCE,
	XCOMM_FABRIC_IWARP,
};

/**
 * enum xcomm_genl_purpose - what a listener does with clients
 * @XCOMM_PURPOSE_ACCEPT: accepts them
 * @XCOMM_PURPOSE_ASK: asks the program
 * @XCOMM_PURPOSE_ADDRESS: serves the worker's address
 * @XCOMM_PURPOSE_LANES: takes endpoints' further lanes, and those that they move to
 */
enum xcomm_genl_purpose {
	XCOMM_PURPOSE_ACCEPT,
	XCOMM_PURPOSE_ASK,
	XCOMM_PURPOSE_ADDRESS,
	XCOMM_PURPOSE_LANES,
};

/**
 * enum xcomm_genl_state - of an endpoint
 * @XCOMM_STATE_CONNECTING: trying the transports
 * @XCOMM_STATE_HANDSHAKE: a transport is up
 * @XCOMM_STATE_READY: carrying data
 * @XCOMM_STATE_CLOSING: either side has begun a graceful close
 * @XCOMM_STATE_ENDED: failed or closed, and the program has yet to give up its handle
 */
enum xcomm_genl_state {
	XCOMM_STATE_CONNECTING,
	XCOMM_STATE_HANDSHAKE,
	XCOMM_STATE_READY,
	XCOMM_STATE_CLOSING,
	XCOMM_STATE_ENDED,
};

/**
 * enum xcomm_genl_credit - kinds of message that have their own credit
 * @XCOMM_CREDIT_FOR_TAG: tagged messages
 * @XCOMM_CREDIT_FOR_STREAM: the stream
 * @XCOMM_CREDIT_FOR_AM: active messages
 * @XCOMM_CREDIT_FOR_RMA: puts, gets and atomics that the target serves
 * @XCOMM_CREDIT_FOR_REPLY: the data of such gets
 */
enum xcomm_genl_credit {
	XCOMM_CREDIT_FOR_TAG,
	XCOMM_CREDIT_FOR_STREAM,
	XCOMM_CREDIT_FOR_AM,
	XCOMM_CREDIT_FOR_RMA,
	XCOMM_CREDIT_FOR_REPLY,
};

/**
 * enum xcomm_genl_held - a message that has arrived
 * @XCOMM_HELD_UNEXPECTED: a tagged one that no receive has matched
 * @XCOMM_HELD_CLAIMED: one that a probe has claimed
 * @XCOMM_HELD_AM: an active one
 */
enum xcomm_genl_held {
	XCOMM_HELD_UNEXPECTED,
	XCOMM_HELD_CLAIMED,
	XCOMM_HELD_AM,
};

/**
 * enum xcomm_genl_wait - what holds up an operation or a message
 * @XCOMM_WAITS_FOR_MESSAGE: the peer to send
 * @XCOMM_WAITS_FOR_RECEIVE: this program to receive or release it
 * @XCOMM_WAITS_FOR_PEER_RECEIVE: the peer's program to post a matching receive
 * @XCOMM_WAITS_FOR_CREDIT: the peer's program to receive earlier messages
 * @XCOMM_WAITS_FOR_PEER: the peer's kernel to answer
 * @XCOMM_WAITS_FOR_CONNECTION: the endpoint to come up
 * @XCOMM_WAITS_FOR_TRANSFER: the transport to move its bytes, or those ahead of them
 * @XCOMM_WAITS_FOR_PAGE: a page fault in its buffer
 * @XCOMM_WAITS_FOR_FENCE: the operations before a fence or flush
 * @XCOMM_WAITS_FOR_ARENA: this program to release earlier active messages
 * @XCOMM_WAITS_FOR_REGION_USERS: operations and peers to let go of the region
 */
enum xcomm_genl_wait {
	XCOMM_WAITS_FOR_MESSAGE,
	XCOMM_WAITS_FOR_RECEIVE,
	XCOMM_WAITS_FOR_PEER_RECEIVE,
	XCOMM_WAITS_FOR_CREDIT,
	XCOMM_WAITS_FOR_PEER,
	XCOMM_WAITS_FOR_CONNECTION,
	XCOMM_WAITS_FOR_TRANSFER,
	XCOMM_WAITS_FOR_PAGE,
	XCOMM_WAITS_FOR_FENCE,
	XCOMM_WAITS_FOR_ARENA,
	XCOMM_WAITS_FOR_REGION_USERS,
};

/**
 * enum xcomm_genl_event - what happened to an endpoint
 * @XCOMM_EVENT_CONNECTED: it came up
 * @XCOMM_EVENT_CLOSED: an orderly close, or this side's forced one, ended it
 * @XCOMM_EVENT_FAILED: anything else did
 */
enum xcomm_genl_event {
	XCOMM_EVENT_CONNECTED,
	XCOMM_EVENT_CLOSED,
	XCOMM_EVENT_FAILED,
};

/**
 * enum xcomm_genl_unit - of a setting
 * @XCOMM_UNIT_COUNT: objects
 * @XCOMM_UNIT_BYTES: bytes
 * @XCOMM_UNIT_MS: milliseconds
 */
enum xcomm_genl_unit {
	XCOMM_UNIT_COUNT,
	XCOMM_UNIT_BYTES,
	XCOMM_UNIT_MS,
};

/**
 * enum xcomm_genl_counters_attr - of a transport or an endpoint; each counter is a u64
 * @XCOMM_A_COUNTERS_UNSPEC: unused
 * @XCOMM_A_COUNTERS_PAD: alignment
 * @XCOMM_A_COUNTERS_NAME: string; the transport's, only in TOTALS
 * @XCOMM_A_COUNTERS_BYTES_SENT: payload, without headers
 * @XCOMM_A_COUNTERS_BYTES_SENT_ZERO_COPY: the part that the transport took
 *	straight from the sender's pages
 * @XCOMM_A_COUNTERS_BYTES_RECEIVED: payload, without headers
 * @XCOMM_A_COUNTERS_MESSAGES_SENT: messages begun
 * @XCOMM_A_COUNTERS_MESSAGES_RECEIVED: messages that began to arrive
 * @XCOMM_A_COUNTERS_CONNECTIONS: endpoints that came up
 * @XCOMM_A_COUNTERS_AM_DROPPED: active messages that found no handler
 * @XCOMM_A_COUNTERS_BYTES_ONE_SIDED: put or got from here without the target's CPU
 * @XCOMM_A_COUNTERS_ACCESSES_SERVED: peers' puts, gets and atomics that took this CPU
 * @XCOMM_A_COUNTERS_BYTES_SENT_COPIED: the part of the payload that was copied into frames
 * @XCOMM_A_COUNTERS_BYTES_BUFFERED: payload that came before its buffer, and so
 *	took one more copy
 * @XCOMM_A_COUNTERS_ERRORS: connections that failed
 * @XCOMM_A_COUNTERS_FAILED_ATTEMPTS: attempts to connect that found no listener
 * @XCOMM_A_COUNTERS_FALLBACKS: connections that it got because a better transport failed
 * @XCOMM_A_COUNTERS_AUTH_FAILURES: clients that were turned away for their key or their identity
 * @XCOMM_A_COUNTERS_MOVES: times that a live endpoint moved to a new connection of this transport
 */
enum xcomm_genl_counters_attr {
	XCOMM_A_COUNTERS_UNSPEC,
	XCOMM_A_COUNTERS_PAD,
	XCOMM_A_COUNTERS_NAME,
	XCOMM_A_COUNTERS_BYTES_SENT,
	XCOMM_A_COUNTERS_BYTES_SENT_ZERO_COPY,
	XCOMM_A_COUNTERS_BYTES_RECEIVED,
	XCOMM_A_COUNTERS_MESSAGES_SENT,
	XCOMM_A_COUNTERS_MESSAGES_RECEIVED,
	XCOMM_A_COUNTERS_CONNECTIONS,
	XCOMM_A_COUNTERS_AM_DROPPED,
	XCOMM_A_COUNTERS_BYTES_ONE_SIDED,
	XCOMM_A_COUNTERS_ACCESSES_SERVED,
	XCOMM_A_COUNTERS_BYTES_SENT_COPIED,
	XCOMM_A_COUNTERS_BYTES_BUFFERED,
	XCOMM_A_COUNTERS_ERRORS,
	XCOMM_A_COUNTERS_FAILED_ATTEMPTS,
	XCOMM_A_COUNTERS_FALLBACKS,
	XCOMM_A_COUNTERS_AUTH_FAILURES,
	XCOMM_A_COUNTERS_MOVES,
};

/**
 * enum xcomm_genl_usage_attr - what exists now, on the whole machine; each is a u64
 * @XCOMM_A_USAGE_UNSPEC: unused
 * @XCOMM_A_USAGE_PAD: alignment
 * @XCOMM_A_USAGE_CONTEXTS: contexts, with those that only a draining worker holds
 * @XCOMM_A_USAGE_WORKERS: workers, with those that still drain
 * @XCOMM_A_USAGE_ENDPOINTS: endpoints
 * @XCOMM_A_USAGE_PINNED_BYTES: programs' memory that is pinned
 * @XCOMM_A_USAGE_UNEXPECTED_BYTES: memory held for messages that have arrived,
 *	or begun to, and have not been received
 * @XCOMM_A_USAGE_REGIONS: regions, with those that are closing
 */
enum xcomm_genl_usage_attr {
	XCOMM_A_USAGE_UNSPEC,
	XCOMM_A_USAGE_PAD,
	XCOMM_A_USAGE_CONTEXTS,
	XCOMM_A_USAGE_WORKERS,
	XCOMM_A_USAGE_ENDPOINTS,
	XCOMM_A_USAGE_PINNED_BYTES,
	XCOMM_A_USAGE_UNEXPECTED_BYTES,
	XCOMM_A_USAGE_REGIONS,
};

#endif
