/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What this transport itself puts on the wire. Reserved fields are sent as zero and ignored. */
#ifndef XCOMM_TRANSPORT_UD_WIRE_H
#define XCOMM_TRANSPORT_UD_WIRE_H

#include "transport/transport.h"

/* "xcomm" and the version, outside the ranges of rdma_cm and of the ids that Linux assigns. */
#define XCOMM_UD_SERVICE_ID 0x1078636f6d6d0001ULL
/* With the top bit, which Linux lets only privileged programs send. */
#define XCOMM_UD_QKEY 0xf8637564

enum xcomm_ud_message_type {
	XCOMM_UD_REQUEST = 1,
	XCOMM_UD_RESET_BY_CLIENT,
	XCOMM_UD_RESET_BY_SERVER, /* also the rejection of a request */
};

/* Where one side of a connection takes its datagrams. */
struct xcomm_ud_end {
	__le32 qp_num;
	__le32 index; /* of the connection there */
	__le32 token; /* random, so that only one who has heard this can send there */
	__le16 max_datagram;
	u8 reserved[2];
} __packed;

/* The private data of a SIDR request. That of a reply that rejects it is the reason. */
struct xcomm_ud_message {
	__le64 id; /* random, and the client's choice */
	u8 type;
	u8 reject_reason;

	/* Only in a request. */
	u8 traffic_class;
	u8 reserved;
	__le16 client_port;
	__le16 server_port;
	u8 client[16]; /* IPv6, or IPv4 mapped into it */
	u8 server[16];
	struct xcomm_ud_end end;
	u8 greeting[XCOMM_GREETING_SIZE];
} __packed;

/* The payload of a server's first datagram. */
struct xcomm_ud_accept {
	struct xcomm_ud_end end;
	u8 answer[XCOMM_ANSWER_SIZE];
} __packed;

/* No datagram is further ahead of the oldest that has not been acknowledged. */
#define XCOMM_UD_WINDOW 32

#define XCOMM_UD_MORE BIT(0) /* the frame goes on in the next datagram */
#define XCOMM_UD_ACK_NOW BIT(1)

/* Starts each datagram. Whole frames follow, or a part of one, or for a bare ACK nothing. */
struct xcomm_ud_header {
	__le32 index; /* the receiver's, as is the token */
	__le32 token;
	__le32 seq;
	__le32 ack; /* all before this have arrived */
	__le32 sack; /* and so has ack + 1 + N, for each bit N */
	__le16 serial; /* counts transmissions, repeated ones too */
	__le16 echo; /* that of the last payload to arrive */
	u8 flags;
	u8 reserved[3];
};

/* The smallest MTU, less the routing header that a receiver keeps room for. */
#define XCOMM_UD_LEAST_DATAGRAM (256 - 40)

#endif
