/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Writing one netlink message. An attribute that finds no room spoils the record,
 * so only its end needs a check.
 */
#ifndef XCOMM_ADMIN_RECORD_H
#define XCOMM_ADMIN_RECORD_H

#include <net/genetlink.h>

#include <xcomm/netlink.h>

#include "admin/reader.h"

extern struct genl_family xcomm_genl_family;

struct xcomm_record {
	struct sk_buff *skb;
	void *header;
	bool spoilt;
};

void xcomm_record_begin(struct xcomm_record *record, struct sk_buff *skb, u32 portid, u32 seq,
			int flags, u8 cmd);
void xcomm_record_begin_in_dump(struct xcomm_record *record, struct sk_buff *skb,
				struct netlink_callback *cb);
/* Gives -EMSGSIZE, and takes the record back, if it is spoilt. */
int xcomm_record_end(struct xcomm_record *record);

/* A record that is the whole answer to a request. The first gives -ENOMEM. */
int xcomm_reply_begin(struct xcomm_record *record, struct genl_info *info);
int xcomm_reply_end(struct xcomm_record *record, struct genl_info *info);

struct nlattr *xcomm_nest_begin(struct xcomm_record *record, int type);
void xcomm_nest_end(struct xcomm_record *record, struct nlattr *nest);

void xcomm_put_bool(struct xcomm_record *record, int type, bool value);
void xcomm_put_u32(struct xcomm_record *record, int type, u32 value);
void xcomm_put_u64(struct xcomm_record *record, int type, u64 value);
void xcomm_put_age(struct xcomm_record *record, unsigned long ticks);
void xcomm_put_owner(struct xcomm_record *record, const struct xcomm_reader *reader,
		     const struct xcomm_context *ctx);
/* The owner too. */
void xcomm_put_worker(struct xcomm_record *record, const struct xcomm_reader *reader,
		      const struct xcomm_worker *worker);

/* These leave out what is empty or zero. */
void xcomm_put_string(struct xcomm_record *record, int type, const char *text);
void xcomm_put_address(struct xcomm_record *record, int type, const union xcomm_sockaddr *addr);
void xcomm_put_limit(struct xcomm_record *record, int type, enum xcomm_genl_limit limit);
void xcomm_put_status(struct xcomm_record *record, int status);

#endif
