/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * What the protocol needs of a transport: reliable, ordered connections that
 * carry packets of whole frames, and windows through which pages are read or
 * written in place.
 *
 * Operations run under the engine lock of the loop concerned unless they say
 * otherwise. They may sleep, but never wait for a peer, and never call up.
 * Upcalls come only from a poller's poll. They may call any operation on any
 * connection of that loop, this one's close too.
 *
 * A loop outlives its listeners, and its connections until their closed upcall.
 * All that comes from the other end is hostile.
 */
#ifndef XCOMM_TRANSPORT_TRANSPORT_H
#define XCOMM_TRANSPORT_TRANSPORT_H

#include <linux/if.h>
#include <linux/socket.h>

#include <xcomm/netlink.h>
#include <xcomm/types.h>

#include "loop/loop.h"
#include "mem/pages.h"
#include "transport/caller.h"
#include "transport/sockaddr.h"

#define XCOMM_NR_TRANSPORTS (XCOMM_TRANSPORT_UD + 1)

/* What a client says as it connects. With InfiniBand's 56 bytes, 8 are left for the transport. */
#define XCOMM_GREETING_SIZE 48
/* What a server says as it accepts. */
#define XCOMM_ANSWER_SIZE 24
#define XCOMM_CIPHER_KEY_SIZE 32

/* The longest frame, on every transport. A message of 8 KiB, a common size, fits one. */
#define XCOMM_MAX_FRAME (SZ_8K + 56)

/* How many connection requests a port holds before they are handed up, and for how long. */
#define XCOMM_PORT_BACKLOG 1024
#define XCOMM_CONN_REQ_TIMEOUT (10 * HZ)
/* The reason for a rejection that a port may give by itself: connect again later. */
#define XCOMM_REJECT_BUSY 0xff

/* How many windows the protocol keeps on one connection, at most. */
#define XCOMM_MAX_IOS 64

struct xcomm_conn;
struct xcomm_memory;
struct xcomm_shm;
struct xcomm_transport;

/* One port of an RDMA device, as far as the choice between them goes. */
struct xcomm_adapter {
	u64 id; /* zero for none */
	u32 speed; /* in Mb/s */
	int node; /* or NUMA_NO_NODE */
};

/* How to listen, connect or accept. */
struct xcomm_params {
	const struct xcomm_caller *caller; /* whose rules apply; outlives a port */
	const union xcomm_sockaddr *source; /* for connecting, with no port; or NULL */
	u64 group; /* as in struct xcomm_conn, if nobody else could be at the other end */
	u32 outage_ms; /* that a connection should outlast; may be XCOMM_FOREVER */
	u8 traffic_class; /* zero for the transport's default */
	int ifindex; /* the only interface through which a port takes other hosts, or zero */
	bool software; /* rxe and siw may be used */
};

/* A client that has connected and sent its greeting. Tied to no loop. */
struct xcomm_conn_req {
	/* All fixed. An IPv4 client's addresses are AF_INET, on any port. */
	const struct xcomm_transport *transport;
	union xcomm_sockaddr local;
	union xcomm_sockaddr remote;
	const struct xcomm_caller *peer; /* only within a host */
	u8 greeting[XCOMM_GREETING_SIZE];

	struct list_head link; /* in its port's backlog, under that one's lock */
};

/* One transport's part of a listener. */
struct xcomm_port {
	/* Set by the transport. */
	const struct xcomm_transport *transport;
	union xcomm_sockaddr addr; /* with the port number that was picked */
	bool holds_tcp_port; /* as some iWARP drivers do */

	/*
	 * Set by the owner on return from listen. It accepts or rejects each connection
	 * request once.
	 */
	void (*on_conn_req)(struct xcomm_port *port, struct xcomm_conn_req *conn_req);
	void *owner;

	spinlock_t lock; /* guards the two fields below */
	struct list_head backlog; /* xcomm_conn_req.link: not yet handed up; oldest first */
	unsigned int nr_waiting;
};

/*
 * A window is a run of pages that the peer may read or write. On rdma it is the address and rkey
 * of a fast-registration MR, not a verbs memory window. It holds no kernel address.
 */
struct xcomm_window {
	u64 addr; /* of the first byte; add an offset to reach the others */
	u32 key;
};

/*
 * Pages held by a connection: from expose, read, write or commit_pages until
 * the io_done upcall, a revoke that returns true, or the closed upcall.
 */
struct xcomm_io {
	struct xcomm_pages pages; /* never empty */
	struct xcomm_window window; /* result of expose; argument of read and write */
	bool is_part; /* of a write: the next part waits for this one's io_done */
	void *transport_data;
	void (*done)(struct xcomm_io *io); /* the owner's own */
};

/* A connection's hold on the lasting windows of one region. Guarded by the engine lock. */
struct xcomm_grant {
	/* Set by the owner. */
	struct xcomm_memory *memory;
	u32 rights; /* XCOMM_ACCESS_REMOTE_READ, XCOMM_ACCESS_REMOTE_WRITE or both */

	/* Set by the transport, until the owner calls it or the connection has closed. */
	void (*end)(struct xcomm_grant *grant);
	struct list_head link;
	void *transport_data;
};

/**
 * struct xcomm_conn_upcalls - how a connection reports to its owner
 * @established: the server has given this answer, and frames may be sent. Only on the
 *	connecting side, which must speak first; the other may send once it has received
 * @received: one or more whole frames, in memory that lasts for the call and
 *	that the peer cannot change
 * @writable: a reserve that gave NULL, or an operation that gave -EBUSY, may work now
 * @busy: optional for a transport. The connection has much traffic, which another might carry
 *	better. At most once a second
 * @io_done: the connection has let go of the pages. After a read they hold the
 *	data. A read or write that fails gives @failed instead
 * @failed: the connection is over, and all that had arrived was handed up. Comes
 *	at most once, and only closed follows. While connecting: -ECONNREFUSED
 *	(nobody listens, or reject_reason says why not), -ENODEV (the transport
 *	does not serve this address), -EHOSTUNREACH, -ETIMEDOUT, -EBUSY (as
 *	XCOMM_REJECT_BUSY), -EADDRNOTAVAIL (no port is free here), -EPERM (the
 *	host's rules forbid it) or a quota's status.
 *	Later: -ECONNRESET, -ETIMEDOUT, -EPROTO, -ENODEV (device removed) or -ENOMEM
 * @closed: no page that it held will be touched again. The connection is freed on
 *	return, and the transport touches the loop no more for its sake
 */
struct xcomm_conn_upcalls {
	void (*established)(struct xcomm_conn *conn, const u8 *answer);
	void (*received)(struct xcomm_conn *conn, const void *frames, size_t length);
	void (*writable)(struct xcomm_conn *conn);
	void (*busy)(struct xcomm_conn *conn);
	void (*io_done)(struct xcomm_conn *conn, struct xcomm_io *io);
	void (*failed)(struct xcomm_conn *conn, int err);
	void (*closed)(struct xcomm_conn *conn);
};

/* Guarded by the loop's engine lock. */
struct xcomm_conn {
	/* Set by the transport, by the time of established or the return of accept. */
	const struct xcomm_transport *transport;
	union xcomm_sockaddr local;
	union xcomm_sockaddr remote;
	const struct xcomm_caller *peer; /* only within a host */
	const char *device; /* its name, or NULL */
	struct xcomm_adapter adapter; /* from the return of connect on */
	struct xcomm_dma_limits dma_limits; /* for one xcomm_io */
	/*
	 * The network stack takes pages by reference, and may read them long after a
	 * write was queued or a readable window was revoked.
	 */
	bool keeps_page_refs;
	bool was_written; /* a peer's write has made progress; the owner clears it. Optional */
	u8 reject_reason; /* what the listener passed to reject, or zero */

	/* Optional, within a host. Such a transport hands up one frame at a time. */
	struct xcomm_shm *shm;
	u8 side; /* which of its ends this is */
	u32 frames_sent;
	u32 frames_received; /* with the one that is being handed up */

	/* Set by the owner on return from connect or accept. */
	const struct xcomm_conn_upcalls *up;
	void *owner;

	/* Set by the owner before the first packet can come, and cleared by encrypt. */
	bool awaits_keys;
	/* Set by the owner. Peers of one group may reach each other's windows. */
	u64 group; /* zero for none */
};

/* What a connection has moved, whole frames or not. The counts wrap. */
struct xcomm_progress {
	u32 received; /* network packets */
	u32 acked; /* what the peer's host has acknowledged, in any unit */
	u32 unacked; /* what is queued beyond that, in the same unit */
	bool is_reading; /* shows no progress, but fails by itself if it makes none */
};

/* @dma_dev is NULL for a device in software. */
typedef void xcomm_device_visitor(const char *name, const struct xcomm_dma_dev *dma_dev, void *arg);

/* One port of a device, as an administrator sees it. */
struct xcomm_link {
	struct xcomm_device_port place;
	struct xcomm_adapter adapter;
	char interface[IFNAMSIZ]; /* empty on InfiniBand */
	enum xcomm_genl_fabric fabric;
	enum xcomm_genl_port_state state;
	bool in_software;
};

/* How a transport moves a long message fastest. */
enum xcomm_bulk {
	XCOMM_BULK_WRITES,
	XCOMM_BULK_READS,
	XCOMM_BULK_BOTH, /* each takes the CPU of the side that asks for it */
};

/**
 * struct xcomm_transport - a way to reach peers
 * @name: as users write it
 * @id: its &enum xcomm_transport_id
 * @zcopy_threshold: default size from which eager messages use @commit_pages
 * @rndv_threshold: default size from which messages use rendezvous
 * @read_limit: up to this size the receiver of a rendezvous reads by default; zero for never
 * @bulk: what it prefers above that size
 * @uses_adapters: its connections go through RDMA devices, on the port of their source address
 * @progress_is_costly: @get_progress may have to ask an adapter's firmware
 * @reads_delay_pings: no frame can pass a read that is under way
 * @within_host: both ends are this kernel, so no greeting is forged or overheard
 * @init: at module load
 * @exit: at unload, when all its objects have been closed or rejected
 * @listen: called in the asking task, whose right to the port has been checked.
 *	``::`` covers IPv4 too. Fails with -EADDRINUSE, -EADDRNOTAVAIL (not
 *	this host's), -ENODEV (the transport does not serve this address), -EPERM, or
 *	-EBUSY if its own port is free but the TCP port that it needs is not
 * @unlisten: frees the port at once, and turns away connection requests not yet handed up
 * @connect: sends a connection request. Has no time limit of its own to speak of. May fail
 *	at once, with the errors of the failed upcall
 * @accept: uses up the connection request, even if it fails; -ECONNRESET if the client or
 *	the device has gone. The loop may be any of the port's domain
 * @reject: uses up the connection request; @reason is not zero. Needs no lock or loop
 * @prepare_encryption: with @encrypt. Before accept; fails if this host cannot encrypt
 * @encrypt: optional. All that is queued or arrives from now on is encrypted. Only from
 *	the upcall of the first packet, with awaits_keys set. Fails with -ENOPROTOOPT,
 *	-ECONNRESET or -ENOMEM
 * @close: abortive, in any state, once. Only the closed upcall follows, and
 *	without help from the peer. The peer sees a failure
 * @reserve: room for a frame of up to XCOMM_MAX_FRAME bytes, or NULL until
 *	writable. It lasts until the next operation, and may be left unused
 * @commit: queue the first @length reserved bytes as one frame
 * @commit_pages: optional. As @commit, but the frame ends with @io's bytes, all
 *	within what was reserved. After io_done nothing reads the pages
 * @flush: send what is queued. Until then frames may gather, to share a packet
 * @get_progress: optional. Add this connection's figures to @progress
 * @expose: optional, with @revoke and @write. Open a window on @io's pages, for the peer to
 *	write if they are writable and otherwise to read. Frames queued later may name it
 * @grant: optional. A lasting window on a region, from @start for XCOMM_PAGES_MAX_BYTES or to
 *	the end. @start is a multiple of that size, and counts from the first page. Frames
 *	queued later may name it. It is coherent with this CPU and needs none, and holds the
 *	memory for as long as it works. Gives -EXDEV if a connection that was made for its
 *	group would share the windows of others
 * @revoke: close a window that the peer has finished with. Returns true if that
 *	is done, and otherwise io_done follows, after a flush
 * @invalidate_remote: optional. The frame just committed tells the peer that this side has
 *	finished with its window, so the transport may close that on the way
 * @write: queue a copy of @io's pages to the peer's window. The bytes are in
 *	place before the peer receives any frame that is queued later
 * @read: optional. Queue a copy from the peer's window to @io's pages
 * @count_ports: optional, and needs no lock. Of the devices that the domain may use
 * @route: optional, and needs no lock. Give the place and the adapter for an address, or fail
 *	with -ENODEV or -ENOMEM
 * @visit_device: optional, and needs no lock. Call @visit for the domain's device
 *	number @index, which stays meanwhile. False past the last
 * @describe_link: optional, and needs no lock. The same for the devices' ports
 *
 * If @commit_pages, @expose, @grant, @write or @read fails, nothing was queued or held
 * and the connection lives on. With -EBUSY, writable follows. Otherwise the protocol copies.
 */
struct xcomm_transport {
	const char *name;
	u8 id;
	size_t zcopy_threshold;
	size_t rndv_threshold;
	size_t read_limit;
	enum xcomm_bulk bulk;
	bool uses_adapters;
	bool progress_is_costly;
	bool reads_delay_pings;
	bool within_host;

	int (*init)(void);
	void (*exit)(void);

	struct xcomm_port *(*listen)(struct xcomm_loop *loop, const union xcomm_sockaddr *addr,
				     const struct xcomm_params *params);
	void (*unlisten)(struct xcomm_port *port);
	struct xcomm_conn *(*connect)(struct xcomm_loop *loop, const union xcomm_sockaddr *addr,
				      const u8 *greeting, const struct xcomm_params *params);
	struct xcomm_conn *(*accept)(struct xcomm_loop *loop, struct xcomm_conn_req *conn_req,
				     const u8 *answer, const struct xcomm_params *params);
	void (*reject)(struct xcomm_conn_req *conn_req, u8 reason);
	int (*prepare_encryption)(struct xcomm_conn_req *conn_req);
	int (*encrypt)(struct xcomm_conn *conn, const u8 *send_key, const u8 *receive_key);
	void (*close)(struct xcomm_conn *conn);

	void *(*reserve)(struct xcomm_conn *conn, size_t length);
	void (*commit)(struct xcomm_conn *conn, size_t length);
	int (*commit_pages)(struct xcomm_conn *conn, size_t length, struct xcomm_io *io);
	void (*flush)(struct xcomm_conn *conn);
	void (*get_progress)(struct xcomm_conn *conn, struct xcomm_progress *progress);

	int (*expose)(struct xcomm_conn *conn, struct xcomm_io *io);
	int (*grant)(struct xcomm_conn *conn, struct xcomm_grant *grant, u64 start,
		     struct xcomm_window *window);
	bool (*revoke)(struct xcomm_conn *conn, struct xcomm_io *io);
	void (*invalidate_remote)(struct xcomm_conn *conn, const struct xcomm_window *window);
	int (*write)(struct xcomm_conn *conn, struct xcomm_io *io);
	int (*read)(struct xcomm_conn *conn, struct xcomm_io *io);

	unsigned int (*count_ports)(const struct xcomm_domain *domain, bool software);
	int (*route)(struct xcomm_domain *domain, const union xcomm_sockaddr *addr, bool local,
		     bool software, struct xcomm_link *found);
	bool (*visit_device)(struct xcomm_domain *domain, unsigned int index,
			     xcomm_device_visitor *visit, void *arg);
	bool (*describe_link)(struct xcomm_domain *domain, unsigned int index,
			      struct xcomm_link *link);
};

/* Whether a connect or accept failed for want of something here, and not because of the peer. */
static inline bool xcomm_is_own_lack(int err)
{
	return err == -ENOMEM || err == -EDQUOT || err == -ETOOMANYREFS;
}

extern const struct xcomm_transport xcomm_local_transport;
extern const struct xcomm_transport xcomm_rdma_transport;
extern const struct xcomm_transport xcomm_tcp_transport;
extern const struct xcomm_transport xcomm_ud_transport;

/*
 * For transports. Any task may add a connection request, but only the port's engine looks at
 * or removes one.
 */
void xcomm_port_init(struct xcomm_port *port, const struct xcomm_transport *transport,
		     const union xcomm_sockaddr *addr);
void xcomm_backlog_add(struct xcomm_port *port, struct xcomm_conn_req *conn_req);
void xcomm_backlog_del(struct xcomm_port *port, struct xcomm_conn_req *conn_req);
struct xcomm_conn_req *xcomm_backlog_oldest(struct xcomm_port *port);
struct xcomm_conn_req *xcomm_backlog_take(struct xcomm_port *port);

static inline bool xcomm_backlog_is_full(const struct xcomm_port *port)
{
	/* Tasks that ask at once may each add one more, which does no harm. */
	return data_race(port->nr_waiting) >= XCOMM_PORT_BACKLOG;
}

int xcomm_transports_init(void);
void xcomm_transports_exit(void);

/* NULL for an id that names none. */
const struct xcomm_transport *xcomm_transport_get(u8 id);

/* For KUnit: put @transport in the place of its id, and return the one that was there. */
const struct xcomm_transport *xcomm_transport_replace(u8 id,
						      const struct xcomm_transport *transport);

#endif
