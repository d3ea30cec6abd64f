/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The netlink family, by which an administrator inspects the module and sets quotas. A dump
 * (dump_*.c) walks the workers that its reader may see, and writes a record for each object.
 *
 * What each netlink command runs, by the file that has it.
 */
#ifndef XCOMM_ADMIN_COMMANDS_H
#define XCOMM_ADMIN_COMMANDS_H

#include "admin/record.h"
#include "core/ep.h"

/* dump_stats.c */
int xcomm_get_stats(struct sk_buff *request, struct genl_info *info);
void xcomm_put_counters(struct xcomm_record *record, const u64 *counters);

/* network.c */
int xcomm_dump_devices(struct sk_buff *skb, struct netlink_callback *cb);
int xcomm_get_route(struct sk_buff *request, struct genl_info *info);

/* dump_workers.c */
int xcomm_dump_workers(struct sk_buff *skb, struct netlink_callback *cb);
int xcomm_dump_listeners(struct sk_buff *skb, struct netlink_callback *cb);

/* dump_endpoints.c */
int xcomm_dump_endpoints(struct sk_buff *skb, struct netlink_callback *cb);
int xcomm_act_on_endpoint(struct sk_buff *request, struct genl_info *info);
void xcomm_put_endpoint(struct xcomm_record *record, const struct xcomm_ep *ep);

/* dump_regions.c */
int xcomm_dump_regions(struct sk_buff *skb, struct netlink_callback *cb);

/* dump_requests.c */
int xcomm_dump_requests(struct sk_buff *skb, struct netlink_callback *cb);

/* monitor.c */
int xcomm_monitor(struct sk_buff *request, struct genl_info *info);
void xcomm_monitors_init(void);
void xcomm_monitors_exit(void);

/* config.c */
int xcomm_dump_settings(struct sk_buff *skb, struct netlink_callback *cb);
int xcomm_set_setting(struct sk_buff *request, struct genl_info *info);

/* Gives @err, and tells the asker why. */
#define xcomm_refuse(info, err, why)         \
	({                                   \
		GENL_SET_ERR_MSG(info, why); \
		err;                         \
	})

#endif
