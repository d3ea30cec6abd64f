/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The interface of xcomm_tarpit.ko, whose mappings have page faults that no signal ends. */
#ifndef XCOMM_TESTS_TARPIT_H
#define XCOMM_TESTS_TARPIT_H

#include <linux/ioctl.h>

#define TARPIT_NAME "xcomm_tarpit"
#define TARPIT_PATH "/dev/" TARPIT_NAME

/* Returns how many tasks are in a fault. */
#define TARPIT_STUCK _IO(0xBC, 0xf8)
/* Fails those faults, and all later ones. */
#define TARPIT_DRAIN _IO(0xBC, 0xf9)

#endif
