// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "admin/record.h"
#include "transport/sockaddr.h"

/* So one function pads 64-bit values in every kind of nest. */
static_assert((int)XCOMM_A_PAD == XCOMM_A_COUNTERS_PAD && (int)XCOMM_A_PAD == XCOMM_A_USAGE_PAD);

void xcomm_record_begin(struct xcomm_record *record, struct sk_buff *skb, u32 portid, u32 seq,
			int flags, u8 cmd)
{
	record->skb = skb;
	record->header = genlmsg_put(skb, portid, seq, &xcomm_genl_family, flags, cmd);
	record->spoilt = !record->header;
}

void xcomm_record_begin_in_dump(struct xcomm_record *record, struct sk_buff *skb,
				struct netlink_callback *cb)
{
	const struct genlmsghdr *request = nlmsg_data(cb->nlh);

	xcomm_record_begin(record, skb, NETLINK_CB(cb->skb).portid, cb->nlh->nlmsg_seq, NLM_F_MULTI,
			   request->cmd);
}

int xcomm_record_end(struct xcomm_record *record)
{
	if (record->spoilt) {
		genlmsg_cancel(record->skb, record->header);
		return -EMSGSIZE;
	}
	genlmsg_end(record->skb, record->header);
	return 0;
}

int xcomm_reply_begin(struct xcomm_record *record, struct genl_info *info)
{
	struct sk_buff *skb = genlmsg_new(GENLMSG_DEFAULT_SIZE, GFP_KERNEL);

	if (!skb)
		return -ENOMEM;
	xcomm_record_begin(record, skb, info->snd_portid, info->snd_seq, 0, info->genlhdr->cmd);
	return 0;
}

int xcomm_reply_end(struct xcomm_record *record, struct genl_info *info)
{
	int err = xcomm_record_end(record);

	if (!err)
		return genlmsg_reply(record->skb, info);
	nlmsg_free(record->skb);
	return err;
}

struct nlattr *xcomm_nest_begin(struct xcomm_record *record, int type)
{
	struct nlattr *nest = record->spoilt ? NULL : nla_nest_start(record->skb, type);

	record->spoilt = !nest;
	return nest;
}

void xcomm_nest_end(struct xcomm_record *record, struct nlattr *nest)
{
	if (nest)
		nla_nest_end(record->skb, nest);
}

static void record_put(struct xcomm_record *record, int type, const void *data, int length)
{
	record->spoilt = record->spoilt || nla_put(record->skb, type, length, data);
}

void xcomm_put_bool(struct xcomm_record *record, int type, bool value)
{
	record_put(record, type, &(u8){ value }, sizeof(u8));
}

void xcomm_put_u32(struct xcomm_record *record, int type, u32 value)
{
	record_put(record, type, &value, sizeof(value));
}

void xcomm_put_u64(struct xcomm_record *record, int type, u64 value)
{
	record->spoilt = record->spoilt || nla_put_u64_64bit(record->skb, type, value, XCOMM_A_PAD);
}

void xcomm_put_age(struct xcomm_record *record, unsigned long ticks)
{
	xcomm_put_u64(record, XCOMM_A_AGE_MS, jiffies64_to_msecs(ticks));
}

void xcomm_put_owner(struct xcomm_record *record, const struct xcomm_reader *reader,
		     const struct xcomm_context *ctx)
{
	const struct xcomm_creator *creator = &ctx->creator;

	xcomm_put_u32(record, XCOMM_A_UID, from_kuid_munged(reader->user_ns, creator->uid));
	if (!creator->pid)
		return;
	xcomm_put_u32(record, XCOMM_A_PID, pid_nr_ns(creator->pid, reader->pid_ns));
	record_put(record, XCOMM_A_COMMAND, creator->command, strlen(creator->command) + 1);
}

void xcomm_put_worker(struct xcomm_record *record, const struct xcomm_reader *reader,
		      const struct xcomm_worker *worker)
{
	xcomm_put_owner(record, reader, worker->ctx);
	xcomm_put_u64(record, XCOMM_A_WORKER, worker->id);
}

void xcomm_put_string(struct xcomm_record *record, int type, const char *text)
{
	if (*text)
		record_put(record, type, text, strlen(text) + 1);
}

void xcomm_put_address(struct xcomm_record *record, int type, const union xcomm_sockaddr *addr)
{
	if (addr->ss_family)
		record_put(record, type, addr, xcomm_sockaddr_size(addr));
}

void xcomm_put_limit(struct xcomm_record *record, int type, enum xcomm_genl_limit limit)
{
	if (limit)
		xcomm_put_u32(record, type, limit);
}

void xcomm_put_status(struct xcomm_record *record, int status)
{
	if (status)
		record_put(record, XCOMM_A_STATUS, &status, sizeof(status));
}
