// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* It must pass: the newest of what the module uses without a probe of its own. */
#include <linux/completion.h>
#include <linux/mm.h>
#include <linux/random.h>
#include <linux/timer.h>
#include <linux/uio.h>

void probe(struct timer_list *timer, struct iov_iter *iter, struct mm_struct *mm)
{
	VMA_ITERATOR(vmas, mm, 0);

	timer_shutdown_sync(timer);
	iov_iter_ubuf(iter, ITER_SOURCE, NULL, get_random_u32_below(FOLL_NOFAULT));
	vma_next(&vmas);
}
