/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Ioctl arguments that start with their size, and the tables that dispatch them. */
#ifndef XCOMM_DEV_IOCTL_H
#define XCOMM_DEV_IOCTL_H

#include <linux/stddef.h>

#include <xcomm/ioctl.h>

struct xcomm_call {
	void __user *user;
	u32 user_size; /* as first read; the copy in arg may differ */
	union {
		struct xcomm_context_attr context;
		struct xcomm_ioc_worker worker;
		struct xcomm_ioc_route route;
		struct xcomm_ioc_region region;
		struct xcomm_ioc_domain domain;
		struct xcomm_ioc_enter enter;
		struct xcomm_ioc_open open;
		struct xcomm_ioc_accept accept;
		struct xcomm_ioc_handle handle;
		struct xcomm_ioc_address address;
		struct xcomm_ioc_host host;
		struct xcomm_ioc_map map;
	} arg;
};

struct xcomm_command {
	u16 oldest_size; /* as first released; zero if it takes no argument */
	u16 size;
	int (*run)(void *file, struct xcomm_call *call);
};

/* @last is the last field of the argument's first release. */
#define XCOMM_COMMAND(name, member, last, function)                       \
	[_IOC_NR(XCOMM_IOC_##name)] = {                                   \
		offsetofend(typeof(((struct xcomm_call *)0)->arg), last), \
		sizeof_field(struct xcomm_call, arg.member),              \
		function,                                                 \
	}

long xcomm_dispatch(const struct xcomm_command *commands, size_t nr, void *file, unsigned int cmd,
		    unsigned long arg);

/* Copy the argument back, with its outputs. */
int xcomm_call_reply(const struct xcomm_call *call, size_t size);

/* For a struct xcomm_ioc_handle that has nothing but its handle. */
int xcomm_check_bare_handle(const struct xcomm_ioc_handle *arg);
/* A null pointer reads as all defaults. */
int xcomm_read_sized(void *to, size_t size, size_t oldest_size, u64 from);

/* Fill the caller's struct but for its size, and zero what this module does not know. */
int xcomm_write_sized(u64 to, const void *from, size_t size, size_t oldest_size);

#endif
