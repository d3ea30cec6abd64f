/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Mapped memory, and a peer's key to it. */
#ifndef UCP_SUPPORT_WINDOW_H
#define UCP_SUPPORT_WINDOW_H

#include "buffer.h"
#include "link.h"

struct window {
	struct node *owner;
	ucp_mem_h memh;
	char *bytes;
	size_t size;
	ucp_ep_h ep; /* of the peer's */
	ucp_rkey_h rkey;
};

#define remote(window, offset) ((uintptr_t)(window)->bytes + (offset))

ucp_mem_map_params_t range_of(void *addr, size_t size, unsigned int flags);
ucp_rkey_h unpack_key(ucp_ep_h ep, const struct node *owner, ucp_mem_h memh);
struct window map_window(struct node *from, struct node *owner, ucp_mem_map_params_t params);
/* Of blank memory of the test's own. */
struct window open_window(struct node *from, struct node *owner, size_t size);
void close_window(struct window *window);

struct call *put(const struct window *window, size_t offset, const void *bytes, size_t size);
struct call *get(const struct window *window, size_t offset, void *bytes, size_t size);
/* @result is NULL for one that does not fetch. */
struct call *atomic(const struct window *window, size_t offset, ucp_atomic_op_t op, size_t width,
		    const void *operand, void *result);

/* The window must be blank, and is left so. */
void check_put(const struct window *window, size_t offset, size_t size);
void check_get(const struct window *window, size_t offset, size_t size);

#endif
