// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What a program's mapping allows. All under the mmap lock. */
#include <linux/backing-dev.h>
#include <linux/bvec.h>
#include <linux/magic.h>
#include <linux/uaccess.h>
#include <linux/userfaultfd_k.h>

#include "compat/mm.h"
#include "compat/uio.h"
#include "mem/buf.h"
#include "mem/flat.h"
#include "mem/memory.h"
#include "mem/mm_ctx.h"

/* A fault in plain anonymous memory waits for nothing that an allocation does not. */
bool xcomm_vma_faults_quickly(struct vm_area_struct *vma)
{
	return vma_is_anonymous(vma) && !userfaultfd_armed(vma);
}

bool xcomm_vma_allows(const struct vm_area_struct *vma, bool write)
{
	return vma->vm_flags & (write ? VM_WRITE : VM_READ | VM_WRITE);
}

/* Under the mmap lock. NULL if the access can never work. */
struct vm_area_struct *xcomm_vma_find(void __user *addr, bool write)
{
	struct vm_area_struct *vma = vma_lookup(current->mm, untagged_addr((unsigned long)addr));

	return vma && xcomm_vma_allows(vma, write) ? vma : NULL;
}

/* A filesystem that tracks dirty pages does not expect a device to write them. */
bool xcomm_vma_can_pin(struct vm_area_struct *vma, bool write)
{
	if (vma->vm_flags & (VM_IO | VM_PFNMAP))
		return false;
	return !write || !(vma->vm_flags & VM_SHARED) || !vma->vm_ops || !vma->vm_ops->page_mkwrite;
}
