// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The generic netlink family: its commands, and what each accepts. */
#include "admin/commands.h"
#include "admin/netlink.h"
#include "admin/walk.h"

#define MAX_NAME_LENGTH 63

/* Without any policy, attributes would be ignored and could never be given a meaning. */
static const struct nla_policy no_attrs[XCOMM_A_PAD + 1];

static const struct nla_policy takes_address[] = {
	[XCOMM_A_REMOTE] = { .type = NLA_BINARY, .len = sizeof(struct sockaddr_storage) },
};

static const struct nla_policy takes_id[] = {
	[XCOMM_A_ID] = { .type = NLA_U64 },
};

static const struct nla_policy takes_move[] = {
	[XCOMM_A_ID] = { .type = NLA_U64 },
	[XCOMM_A_TRANSPORT] = NLA_POLICY_RANGE(NLA_U32, 1, XCOMM_NR_TRANSPORTS - 1),
};

static const struct nla_policy takes_setting[] = {
	[XCOMM_A_NAME] = { .type = NLA_NUL_STRING, .len = MAX_NAME_LENGTH },
	[XCOMM_A_VALUE] = { .type = NLA_U64 },
};

#define TAKES_NOTHING(_cmd) .cmd = XCOMM_CMD_##_cmd, .policy = no_attrs, .maxattr = XCOMM_A_PAD
#define WALKS(_dump) .start = xcomm_walk_start, .dumpit = _dump, .done = xcomm_walk_done

static const struct genl_ops ops[] = {
	{ TAKES_NOTHING(GET_STATS), .doit = xcomm_get_stats },
	{ TAKES_NOTHING(GET_DEVICES), .dumpit = xcomm_dump_devices },
	{ .cmd = XCOMM_CMD_GET_ROUTE,
	  .policy = takes_address,
	  .maxattr = ARRAY_SIZE(takes_address) - 1,
	  .doit = xcomm_get_route },
	{ TAKES_NOTHING(GET_WORKERS), WALKS(xcomm_dump_workers) },
	{ TAKES_NOTHING(GET_LISTENERS), WALKS(xcomm_dump_listeners) },
	{ TAKES_NOTHING(GET_ENDPOINTS), WALKS(xcomm_dump_endpoints) },
	{ TAKES_NOTHING(GET_REGIONS), WALKS(xcomm_dump_regions) },
	{ TAKES_NOTHING(GET_REQUESTS), WALKS(xcomm_dump_requests) },
	{ TAKES_NOTHING(MONITOR), .doit = xcomm_monitor },
	{ .cmd = XCOMM_CMD_CLOSE_ENDPOINT,
	  .policy = takes_id,
	  .maxattr = ARRAY_SIZE(takes_id) - 1,
	  .doit = xcomm_act_on_endpoint,
	  .flags = GENL_UNS_ADMIN_PERM },
	{ .cmd = XCOMM_CMD_MOVE_ENDPOINT,
	  .policy = takes_move,
	  .maxattr = ARRAY_SIZE(takes_move) - 1,
	  .doit = xcomm_act_on_endpoint,
	  .flags = GENL_UNS_ADMIN_PERM },
	{ TAKES_NOTHING(GET_SETTINGS), .dumpit = xcomm_dump_settings },
	{ .cmd = XCOMM_CMD_SET_SETTING,
	  .policy = takes_setting,
	  .maxattr = ARRAY_SIZE(takes_setting) - 1,
	  .doit = xcomm_set_setting,
	  .flags = GENL_ADMIN_PERM },
};

struct genl_family xcomm_genl_family __ro_after_init = {
	.name = XCOMM_GENL_NAME,
	.version = XCOMM_GENL_VERSION,
	.netnsok = true,
	.parallel_ops = true,
	.module = THIS_MODULE,
	.ops = ops,
	.n_ops = ARRAY_SIZE(ops),
};

int xcomm_netlink_init(void)
{
	int err;

	xcomm_monitors_init();
	err = genl_register_family(&xcomm_genl_family);
	if (err)
		xcomm_monitors_exit();
	return err;
}

void xcomm_netlink_exit(void)
{
	genl_unregister_family(&xcomm_genl_family);
	xcomm_monitors_exit();
}
