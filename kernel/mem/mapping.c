// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/anon_inodes.h>
#include <linux/highmem.h>
#include <linux/module.h>
#include <linux/pagemap.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "compat/mm.h"
#include "mem/mapping.h"

/* An aligned run of so many pages is in one page table. */
#define FAULT_AROUND (16 * PAGE_SIZE)

/* On one pair of lists. Whoever revokes them pays for clearing their page tables. */
#define MAX_COMMON 8

struct mapping_link {
	struct list_head link; /* guarded by lists_lock */
	struct mapping *mapping;
	const struct list_head *list; /* that it was put on */
};

struct mapping {
	/* Fixed once it is filled. */
	struct address_space space; /* anonymous files otherwise share one */
	unsigned long nr_pages;
	bool writable;
	struct page *missed_page;
	unsigned int missed_offset;

	struct kref ref; /* the file's, and one for each task that revokes it */
	struct mapping_link links[2]; /* on their lists until it has been revoked */

	struct mutex lock; /* guards the rest. Nothing is allocated under it */
	struct page **pages; /* NULL once it is revoked */
	struct page *filler;
};

static DEFINE_SPINLOCK(lists_lock);

static int mapping_touch_pte(pte_t *pte, unsigned long addr, void *data)
{
	return 0;
}

static void mapping_insert_pages(struct mapping *mapping, struct vm_fault *vmf)
{
	struct vm_area_struct *vma = vmf->vma;
	unsigned long start = ALIGN_DOWN(vmf->address, FAULT_AROUND);
	unsigned long end = min(start + FAULT_AROUND, vma->vm_end);

	for (unsigned long addr = max(start, vma->vm_start); addr < end; addr += PAGE_SIZE) {
		pgoff_t index = vma->vm_pgoff + ((addr - vma->vm_start) >> PAGE_SHIFT);

		vmf_insert_pfn(vma, addr, page_to_pfn(mapping->pages[index]));
	}
}

static vm_fault_t mapping_insert_filler(struct mapping *mapping, struct vm_fault *vmf)
{
	struct page *page = alloc_page(GFP_KERNEL_ACCOUNT);
	const u32 one = 1;

	if (!page)
		return VM_FAULT_OOM;
	memset(page_address(page), 0xff, PAGE_SIZE);
	mutex_lock(&mapping->lock);
	if (mapping->filler)
		__free_page(page);
	else
		mapping->filler = page;
	page = mapping->filler;
	mutex_unlock(&mapping->lock);

	if (mapping->missed_page)
		memcpy_to_page(mapping->missed_page, mapping->missed_offset, (const char *)&one,
			       sizeof(one));
	return vmf_insert_pfn(vmf->vma, vmf->address, page_to_pfn(page));
}

static vm_fault_t mapping_fault(struct vm_fault *vmf)
{
	struct mapping *mapping = vmf->vma->vm_private_data;
	bool is_live;

	/* The page tables first, so that no owner waits while this program is short of memory. */
	if (apply_to_page_range(vmf->vma->vm_mm, vmf->address, PAGE_SIZE, mapping_touch_pte, NULL))
		return VM_FAULT_OOM;

	mutex_lock(&mapping->lock);
	is_live = mapping->pages;
	if (is_live)
		mapping_insert_pages(mapping, vmf);
	mutex_unlock(&mapping->lock);
	return is_live ? VM_FAULT_NOPAGE : mapping_insert_filler(mapping, vmf);
}

static const struct vm_operations_struct mapping_vm_ops = { .fault = mapping_fault };

static int mapping_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct mapping *mapping = file->private_data;

	if (!(vma->vm_flags & VM_SHARED) || vma->vm_pgoff || vma_pages(vma) > mapping->nr_pages)
		return -EINVAL;
	if (!mapping->writable) {
		if (vma->vm_flags & VM_WRITE)
			return -EACCES;
		vm_flags_clear(vma, VM_MAYWRITE);
	}
	vm_flags_set(vma, VM_PFNMAP | VM_IO | VM_DONTCOPY | VM_DONTEXPAND | VM_DONTDUMP);
	vma->vm_private_data = mapping;
	vma->vm_ops = &mapping_vm_ops;
	return 0;
}

static void mapping_free(struct kref *ref)
{
	struct mapping *mapping = container_of(ref, struct mapping, ref);

	if (mapping->filler)
		__free_page(mapping->filler);
	if (mapping->missed_page)
		put_page(mapping->missed_page);
	mutex_destroy(&mapping->lock);
	kfree(mapping);
}

static void mapping_unlist_and_put(struct mapping *mapping)
{
	spin_lock(&lists_lock);
	list_del_init(&mapping->links[0].link);
	list_del_init(&mapping->links[1].link);
	spin_unlock(&lists_lock);
	kref_put(&mapping->ref, mapping_free);
}

static int mapping_release(struct inode *inode, struct file *file)
{
	file->f_mapping = inode->i_mapping;
	mapping_unlist_and_put(file->private_data);
	return 0;
}

static const struct file_operations mapping_fops = {
	.owner = THIS_MODULE,
	.mmap = mapping_mmap,
	.release = mapping_release,
};

struct file *xcomm_mapping_create(u32 *missed)
{
	struct mapping *mapping = kzalloc(sizeof(*mapping), GFP_KERNEL_ACCOUNT);
	struct file *file;

	if (!mapping)
		return ERR_PTR(-ENOMEM);
	file = anon_inode_getfile("[xcomm-peer]", &mapping_fops, mapping, O_RDWR);
	if (IS_ERR(file)) {
		kfree(mapping);
		return file;
	}

	address_space_init_once(&mapping->space);
	mapping->space.host = file_inode(file);
	mapping->space.a_ops = &empty_aops;
	mapping_set_gfp_mask(&mapping->space, GFP_KERNEL);
	file->f_mapping = &mapping->space;
	kref_init(&mapping->ref);
	mutex_init(&mapping->lock);
	for (unsigned int i = 0; i < ARRAY_SIZE(mapping->links); i++) {
		INIT_LIST_HEAD(&mapping->links[i].link);
		mapping->links[i].mapping = mapping;
	}
	if (missed) {
		mapping->missed_page = vmalloc_to_page(missed);
		mapping->missed_offset = offset_in_page(missed);
		get_page(mapping->missed_page);
	}
	return file;
}

static unsigned int mappings_count_common(const struct list_head *list,
					  const struct list_head *other_list)
	__must_hold(&lists_lock)
{
	const struct mapping_link *entry;
	unsigned int count = 0;

	list_for_each_entry(entry, other_list, link)
		count += entry->mapping->links[0].list == list;
	return count;
}

int xcomm_mapping_fill(struct file *file, struct page **pages, unsigned long nr_pages,
		       bool writable, struct list_head *list, struct list_head *other_list)
{
	struct mapping *mapping = file->private_data;
	bool fits;

	spin_lock(&lists_lock);
	fits = !other_list || mappings_count_common(list, other_list) < MAX_COMMON;
	if (fits) {
		mapping->pages = pages;
		mapping->nr_pages = nr_pages;
		mapping->writable = writable;
		mapping->links[0].list = list;
		list_add(&mapping->links[0].link, list);
		if (other_list)
			list_add(&mapping->links[1].link, other_list);
	}
	spin_unlock(&lists_lock);
	return fits ? 0 : -EMLINK;
}

static struct mapping *mapping_get_first(struct list_head *list)
{
	struct mapping_link *first;

	spin_lock(&lists_lock);
	first = list_first_entry_or_null(list, struct mapping_link, link);
	if (first)
		kref_get(&first->mapping->ref);
	spin_unlock(&lists_lock);
	return first ? first->mapping : NULL;
}

/* A mapping stays listed until the end, so that the other list's owner cannot miss it. */
void xcomm_mappings_revoke(struct list_head *list)
{
	struct mapping *mapping;

	while (!list_empty_careful(list) && (mapping = mapping_get_first(list))) {
		/* In one hold, so that whoever has met the filler reaches none of the pages. */
		mutex_lock(&mapping->lock);
		mapping->pages = NULL;
		unmap_mapping_range(&mapping->space, 0, 0, true);
		mutex_unlock(&mapping->lock);
		mapping_unlist_and_put(mapping);
		cond_resched();
	}
}
