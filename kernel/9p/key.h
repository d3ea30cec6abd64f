/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef XCOMM_9P_KEY_H
#define XCOMM_9P_KEY_H

#include <linux/xcomm.h>

/* Gives @attr the key that the mounting task's keyrings have for @server, if they have one. */
int xcomm_9p_find_key(struct xcomm_ep_attr *attr, const struct sockaddr_storage *server);

#endif
