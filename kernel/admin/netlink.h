/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef XCOMM_ADMIN_NETLINK_H
#define XCOMM_ADMIN_NETLINK_H

int xcomm_netlink_init(void);
void xcomm_netlink_exit(void);

#endif
