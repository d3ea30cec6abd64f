/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The windows that one connection has open, for transports that check keys in software. */
#ifndef XCOMM_TRANSPORT_WINDOWS_H
#define XCOMM_TRANSPORT_WINDOWS_H

#include <linux/bitmap.h>
#include <linux/bvec.h>

#include "transport/transport.h"

/*
 * Empty when zeroed. The transport provides the lock. A key is a slot and a
 * serial number, so a stale one misses the slot's next window. It need not be
 * secret, since only this connection's peer can present it.
 */
struct xcomm_windows {
	DECLARE_BITMAP(open, XCOMM_MAX_IOS);
	u32 serial;
	struct xcomm_io *io[XCOMM_MAX_IOS];
};

int xcomm_windows_open(struct xcomm_windows *windows, struct xcomm_io *io);
void xcomm_windows_close(struct xcomm_windows *windows, const struct xcomm_io *io);
void xcomm_windows_close_all(struct xcomm_windows *windows);
const struct xcomm_pages *xcomm_windows_find(const struct xcomm_windows *windows,
					     const struct xcomm_window *at, size_t length,
					     bool write);

/* As much of the @length bytes at @offset in @pages as lies in one page. */
static inline struct bio_vec xcomm_pages_piece(const struct xcomm_pages *pages, size_t offset,
					       size_t length)
{
	size_t at = pages->offset + offset;

	return (struct bio_vec){
		.bv_page = pages->page[at / PAGE_SIZE],
		.bv_offset = offset_in_page(at),
		.bv_len = min_t(size_t, length, PAGE_SIZE - offset_in_page(at)),
	};
}

#endif
