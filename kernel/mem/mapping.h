/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Pages that a program may map, and that their owner can take back at any time. A mapping is a
 * file. It holds no page, and nobody can pin one through it. Once it is revoked, every page of it
 * is one filler that starts as all ones, so that its program does not crash.
 */
#ifndef XCOMM_MEM_MAPPING_H
#define XCOMM_MEM_MAPPING_H

#include <linux/fs.h>

/* @missed is NULL, or a word in vmalloc memory that is set before the filler is first reached. */
struct file *xcomm_mapping_create(u32 *missed);

/*
 * Once, before the file is mapped; does not sleep. @pages must last until one of the two lists
 * has been revoked. The second may be NULL. Gives -EMLINK if too many mappings are on both.
 */
int xcomm_mapping_fill(struct file *file, struct page **pages, unsigned long nr_pages,
		       bool writable, struct list_head *list, struct list_head *other_list);

/* On return, no mapping that was on @list reaches its pages. */
void xcomm_mappings_revoke(struct list_head *list);

#endif
