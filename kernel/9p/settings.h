/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The module's parameters, which stand in for the mount options that 9P does not allow. */
#ifndef XCOMM_9P_SETTINGS_H
#define XCOMM_9P_SETTINGS_H

#include <linux/xcomm.h>

/* The settings for a mount that is made now. */
struct xcomm_ep_attr xcomm_9p_settings(void);

const char *xcomm_9p_transport_name(u8 id);

#endif
