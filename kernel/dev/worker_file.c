// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The life of a worker's descriptor. The worker ends at the first of: the
 * shutdown ioctl, the last close, the unmapping of its rings, and its process's
 * exit or exec. So a child that holds the descriptor keeps nothing alive.
 *
 * Mappings hold a second file, whose release frees the worker. If they held the
 * descriptor's, a helper that is stuck in a fault would keep the address space, that
 * the file, and so put off the end which alone can kill the helper.
 */
#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/poll.h>
#include <linux/slab.h>
#include <linux/wait_bit.h>

#include "compat/mm.h"
#include "dev/worker_file.h"

static atomic_t nr_closed; /* and not yet destroyed */

static __poll_t worker_file_poll(struct file *file, poll_table *wait)
{
	struct xcomm_worker_file *wf = file->private_data;

	poll_wait(file, &wf->pollers, wait);
	/* Pairs with wq_has_sleeper() after completions are added. */
	smp_mb();
	if (xcomm_worker_file_is_readable(wf))
		return EPOLLIN | EPOLLRDNORM;

	xcomm_stop_polling(wf->worker);
	return 0;
}

static void worker_file_unmapped(struct work_struct *work)
{
	xcomm_worker_file_end(container_of(work, struct xcomm_worker_file, unmapped_work));
}

static void rings_open(struct vm_area_struct *vma)
{
	struct xcomm_worker_file *wf = vma->vm_private_data;

	atomic_inc(&wf->nr_maps);
}

/* Under the mmap lock, so the engine lock is left to a work item. */
static void rings_close(struct vm_area_struct *vma)
{
	struct xcomm_worker_file *wf = vma->vm_private_data;

	if (atomic_dec_and_test(&wf->nr_maps) && !READ_ONCE(wf->ended))
		queue_work(xcomm_release_wq, &wf->unmapped_work);
}

static const struct vm_operations_struct rings_vm_ops = {
	.open = rings_open,
	.close = rings_close,
};

static int worker_file_map_arena(struct xcomm_worker *worker, struct vm_area_struct *vma)
{
	const void *arena;

	if (vma->vm_flags & VM_WRITE)
		return -EACCES;
	arena = xcomm_am_arena(worker);
	if (IS_ERR(arena))
		return PTR_ERR(arena);
	vm_flags_clear(vma, VM_MAYWRITE);
	return xcomm_map_vmalloc(vma, arena, xcomm_worker_attr(worker)->am_arena_size);
}

static int worker_file_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct xcomm_worker_file *wf = file->private_data;
	int err;

	if (current->mm != wf->owner.mm)
		return -EPERM;
	vma_set_file(vma, wf->mapped_file);
	if (vma->vm_pgoff == XCOMM_AM_ARENA_OFFSET >> PAGE_SHIFT)
		return worker_file_map_arena(wf->worker, vma);
	if (vma->vm_pgoff == XCOMM_DIRECT_OFFSET >> PAGE_SHIFT && wf->direct)
		return xcomm_map_vmalloc(vma, wf->direct, PAGE_ALIGN(sizeof(*wf->direct)));
	err = vma->vm_pgoff ? -EINVAL : xcomm_map_vmalloc(vma, wf->ring.shared, wf->ring.map_size);
	if (err)
		return err;
	vma->vm_private_data = wf;
	vma->vm_ops = &rings_vm_ops;
	rings_open(vma);
	return 0;
}

/*
 * The rings may stay mapped past exit or exec, while a work item has borrowed
 * the address space; a helper that is stuck in a fault keeps it until the worker
 * ends. Ending it here also frees its ports before the parent can learn of the exit.
 */
static int worker_file_flush(struct file *file, fl_owner_t id)
{
	struct xcomm_worker_file *wf = file->private_data;

	if (xcomm_owner_is_leaving(&wf->owner))
		xcomm_worker_file_end(wf);
	return 0;
}

static void worker_file_free(struct xcomm_worker_file *wf)
{
	xcomm_user_reqs_free(wf);
	xcomm_ring_destroy(&wf->ring);
	mutex_destroy(&wf->submit_lock);
	xcomm_owner_destroy(&wf->owner);
	kfree(wf);
}

/*
 * A silent peer can keep a transfer going for as long as any close. The queue is
 * every user's, so this does not wait for that: the last callback queues it again.
 */
static void worker_file_destroy(struct work_struct *work)
{
	struct xcomm_worker_file *wf = container_of(work, struct xcomm_worker_file, destroy_work);

	cancel_work_sync(&wf->unmapped_work);
	xcomm_submit(wf->worker);
	/* Pairs with ring_batch_done(), which either sees this or is seen to have run. */
	smp_store_mb(wf->lingers, true);
	if (!xcomm_worker_file_stop_lingering(wf))
		return;

	xcomm_worker_destroy(wf->worker);
	worker_file_free(wf);
	if (atomic_dec_and_test(&nr_closed))
		wake_up_var(&nr_closed);
}

static int worker_file_mapped_release(struct inode *inode, struct file *file)
{
	struct xcomm_worker_file *wf = file->private_data;

	atomic_inc(&nr_closed);
	queue_work(xcomm_release_wq, &wf->destroy_work);
	return 0;
}

static const struct file_operations mapped_fops = {
	.owner = THIS_MODULE,
	.release = worker_file_mapped_release,
};

static int worker_file_release(struct inode *inode, struct file *file)
{
	struct xcomm_worker_file *wf = file->private_data;

	xcomm_worker_file_end(wf);
	fput(wf->mapped_file);
	return 0;
}

static const struct file_operations worker_fops = {
	.owner = THIS_MODULE,
	.poll = worker_file_poll,
	.mmap = worker_file_mmap,
	.flush = worker_file_flush,
	.release = worker_file_release,
	.unlocked_ioctl = xcomm_worker_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

static int worker_file_start(struct xcomm_worker_file *wf, struct xcomm_context *ctx, u64 user_attr)
{
	struct xcomm_worker_attr attr;
	int err;

	err = xcomm_read_sized(&attr, sizeof(attr),
			       offsetofend(struct xcomm_worker_attr, peer_memory), user_attr);
	if (err)
		return err;

	err = xcomm_ring_init(&wf->ring, &attr);
	if (err)
		return err;
	wf->worker = xcomm_worker_create(ctx, &attr, &xcomm_ring_callbacks, wf);
	if (IS_ERR(wf->worker))
		return PTR_ERR(wf->worker);
	wf->direct = xcomm_direct_area(wf->worker);
	wf->max_requests = xcomm_worker_attr(wf->worker)->max_requests;
	err = xcomm_budget_init(&wf->budget, wf->worker, wf->ring.map_size,
				wf->ring.sq_entries * XCOMM_REQUEST_COST);
	if (err)
		xcomm_worker_destroy(wf->worker);
	return err;
}

static struct xcomm_worker_file *worker_file_alloc(struct xcomm_context *ctx, u64 user_attr)
{
	struct xcomm_worker_file *wf = kzalloc(sizeof(*wf), GFP_KERNEL_ACCOUNT);
	int err;

	if (!wf)
		return ERR_PTR(-ENOMEM);

	xcomm_owner_init(&wf->owner);
	mutex_init(&wf->submit_lock);
	init_waitqueue_head(&wf->pollers);
	INIT_WORK(&wf->unmapped_work, worker_file_unmapped);
	INIT_WORK(&wf->destroy_work, worker_file_destroy);

	err = worker_file_start(wf, ctx, user_attr);
	if (err) {
		worker_file_free(wf);
		return ERR_PTR(err);
	}
	return wf;
}

static int worker_file_reply(struct xcomm_worker_file *wf, struct xcomm_call *call)
{
	struct xcomm_ioc_worker *arg = &call->arg.worker;

	arg->out_peer = xcomm_worker_peer(wf->worker);
	arg->out_features = 0;
	arg->out_max_requests = wf->max_requests;
	arg->out_am_arena_size = xcomm_worker_attr(wf->worker)->am_arena_size;
	arg->out_max_am_header = XCOMM_MAX_AM_HEADER;
	xcomm_ring_describe(&wf->ring, arg);
	return xcomm_call_reply(call, sizeof(*arg));
}

int xcomm_worker_file_create(struct xcomm_context *ctx, struct xcomm_call *call)
{
	struct xcomm_worker_file *wf;
	int fd;

	if (call->arg.worker.flags)
		return -EOPNOTSUPP;
	wf = worker_file_alloc(ctx, call->arg.worker.attr);
	if (IS_ERR(wf))
		return PTR_ERR(wf);

	wf->mapped_file = anon_inode_getfile("[xcomm]", &mapped_fops, wf, O_RDWR);
	fd = PTR_ERR_OR_ZERO(wf->mapped_file);
	if (fd) {
		xcomm_worker_destroy(wf->worker);
		worker_file_free(wf);
		return fd;
	}

	fd = worker_file_reply(wf, call) ?:
		     anon_inode_getfd("[xcomm]", &worker_fops, wf, O_RDWR | O_CLOEXEC);
	if (fd < 0)
		fput(wf->mapped_file);
	return fd;
}

int xcomm_worker_files_init(void)
{
	xcomm_release_wq = alloc_workqueue("xcomm_release", WQ_UNBOUND, WQ_MAX_ACTIVE);
	return xcomm_release_wq ? 0 : -ENOMEM;
}

void xcomm_worker_files_exit(void)
{
	wait_var_event(&nr_closed, !atomic_read(&nr_closed));
	destroy_workqueue(xcomm_release_wq);
}
