// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "transport/windows.h"

/* Fills in @io->window. Its address is zero, so the addresses that come back are offsets. */
int xcomm_windows_open(struct xcomm_windows *windows, struct xcomm_io *io)
{
	unsigned int slot = find_first_zero_bit(windows->open, XCOMM_MAX_IOS);

	if (slot == XCOMM_MAX_IOS)
		return -ENOBUFS;

	__set_bit(slot, windows->open);
	windows->io[slot] = io;
	io->window.addr = 0;
	io->window.key = ++windows->serial * XCOMM_MAX_IOS + slot;
	return 0;
}

void xcomm_windows_close(struct xcomm_windows *windows, const struct xcomm_io *io)
{
	__clear_bit(io->window.key % XCOMM_MAX_IOS, windows->open);
}

void xcomm_windows_close_all(struct xcomm_windows *windows)
{
	bitmap_zero(windows->open, XCOMM_MAX_IOS);
}

/* The pages behind @at, or NULL unless the peer may access @length bytes there in this way. */
const struct xcomm_pages *xcomm_windows_find(const struct xcomm_windows *windows,
					     const struct xcomm_window *at, size_t length,
					     bool write)
{
	unsigned int slot = at->key % XCOMM_MAX_IOS;
	const struct xcomm_io *io = windows->io[slot];

	if (!test_bit(slot, windows->open) || io->window.key != at->key)
		return NULL;
	if (io->pages.writable != write)
		return NULL;
	if (at->addr > io->pages.length || length > io->pages.length - at->addr)
		return NULL;
	return &io->pages;
}
