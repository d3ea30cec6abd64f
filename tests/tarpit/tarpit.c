// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Stands for a FUSE server that has read a request and never answers. */
#include <linux/miscdevice.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/wait_bit.h>

#include "tarpit.h"

static atomic_t stuck;
static bool drained;

static vm_fault_t tarpit_fault(struct vm_fault *vmf)
{
	if (READ_ONCE(drained) || !fault_flag_allow_retry_first(vmf->flags))
		return VM_FAULT_SIGBUS;

	/* As a filesystem does. Only the kernel touches these pages, under this lock. */
	mmap_read_unlock(vmf->vma->vm_mm);
	atomic_inc(&stuck);
	wait_var_event(&drained, READ_ONCE(drained));
	atomic_dec(&stuck);
	return VM_FAULT_RETRY;
}

static int tarpit_mmap(struct file *file, struct vm_area_struct *vma)
{
	static const struct vm_operations_struct ops = { .fault = tarpit_fault };

	vma->vm_ops = &ops;
	return 0;
}

static long tarpit_ioctl(struct file *file, unsigned int command, unsigned long arg)
{
	if (command == TARPIT_STUCK)
		return atomic_read(&stuck);
	if (command != TARPIT_DRAIN)
		return -ENOTTY;
	/* Pairs with wait_var_event(), whose queue the wake-up looks at without a lock. */
	smp_store_mb(drained, true);
	wake_up_var(&drained);
	return 0;
}

static const struct file_operations tarpit_fops = {
	.owner = THIS_MODULE,
	.mmap = tarpit_mmap,
	.unlocked_ioctl = tarpit_ioctl,
};

static struct miscdevice tarpit_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = TARPIT_NAME,
	.fops = &tarpit_fops,
};
module_misc_device(tarpit_device);

MODULE_DESCRIPTION("Page faults that never end, for xcomm's selftests");
MODULE_LICENSE("Dual BSD/GPL");
