// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Fails the Nth of xcomm's own calls that can fail, whichever task makes it. The
 * kernel's fail-nth counts for one task only, and so never reaches a work item.
 *
 * The checked guest's xcomm.ko has this file, and the linker's --wrap sends here
 * every call of a function that is named below. The module's source has no hooks.
 */
#include <linux/anon_inodes.h>
#include <linux/hash.h>
#include <linux/kthread.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/net.h>
#include <linux/pagemap.h>
#include <linux/sched/vhost_task.h>
#include <linux/vmalloc.h>
#include <net/genetlink.h>
#include <rdma/ib_cm.h>
#include <rdma/rdma_cm.h>

#include "faults.h"

/* So that a loop over hundreds of buffers does not take hundreds of runs. */
#define MAX_CALLS_FROM_A_PLACE 32
#define PLACE_BITS 12

static atomic_t calls_from[1 << PLACE_BITS]; /* by a hash of the place, since it was armed */
static atomic_t calls_left;
static void *failed_at; /* NULL until the fault has struck */

static int arm(const char *text, const struct kernel_param *param)
{
	int nth, err = kstrtoint(text, 0, &nth);

	if (err)
		return err;
	if (nth) {
		WRITE_ONCE(failed_at, NULL);
		memset(calls_from, 0, sizeof(calls_from));
	}
	atomic_set(&calls_left, nth);
	return 0;
}

static int show_place(char *text, const struct kernel_param *param)
{
	void *place = READ_ONCE(failed_at);

	return place ? sysfs_emit(text, "%pS\n", place) : 0;
}

/* Write N to arm it and zero to disarm it; read which call has failed, if any. */
static const struct kernel_param_ops fail_nth_ops = { .set = arm, .get = show_place };
module_param_cb(fail_nth, &fail_nth_ops, NULL, 0600);

bool xcomm_fault_strikes(void *caller)
{
	if (atomic_inc_return(&calls_from[hash_ptr(caller, PLACE_BITS)]) > MAX_CALLS_FROM_A_PLACE ||
	    atomic_dec_if_positive(&calls_left))
		return false;
	WRITE_ONCE(failed_at, caller);
	return true;
}

static void *poisoned(void *memory, size_t size, gfp_t gfp)
{
	if (size && memory && !(gfp & __GFP_ZERO))
		memset(memory, POISON, size);
	return memory;
}

#define DEFINE_WRAPPER(name, type, can_fail, failure, result, ...)                                \
	DECLARE_WRAPPER(name);                                                                    \
	type __wrap_##name(__VA_ARGS__)                                                           \
	{                                                                                         \
		return (can_fail) && xcomm_fault_strikes(__builtin_return_address(0)) ? failure : \
											result;   \
	}

#define WRAP_IF(name, can_fail, type, failure, arguments, ...) \
	DEFINE_WRAPPER(name, type, can_fail, failure, __real_##name arguments, __VA_ARGS__)
#define WRAP(name, ...) WRAP_IF(name, true, __VA_ARGS__)
#define WRAP_INT(name, ...) WRAP(name, int, -ENOMEM, __VA_ARGS__)
#define WRAP_PTR(name, type, ...) WRAP(name, type, ERR_PTR(-ENOMEM), __VA_ARGS__)
#define WRAP_ALLOC(name, arguments, ...)                                                       \
	DEFINE_WRAPPER(name, void *, true, NULL, poisoned(__real_##name arguments, size, gfp), \
		       __VA_ARGS__)

/* clang-format off */
WRAP_ALLOC(__kmalloc_noprof, (size, gfp), size_t size, gfp_t gfp)
WRAP_ALLOC(__kmalloc_cache_noprof, (cache, gfp, size),
	   struct kmem_cache *cache, gfp_t gfp, size_t size)
WRAP_ALLOC(__kvmalloc_node_noprof, (size, gfp, node), size_t size, gfp_t gfp, int node)
WRAP_ALLOC(__vmalloc_noprof, (size, gfp), unsigned long size, gfp_t gfp)
WRAP(kmem_cache_alloc_noprof, void *, NULL, (cache, gfp), struct kmem_cache *cache, gfp_t gfp)
WRAP(kmemdup_noprof, void *, NULL, (from, size, gfp), const void *from, size_t size, gfp_t gfp)
WRAP(__alloc_skb, struct sk_buff *, NULL, (size, gfp, flags, node),
	unsigned int size, gfp_t gfp, int flags, int node)
WRAP_INT(__xa_alloc, (xa, id, entry, limit, gfp),
	 struct xarray *xa, u32 *id, void *entry, struct xa_limit limit, gfp_t gfp)
WRAP_INT(__xa_alloc_cyclic, (xa, id, entry, limit, next, gfp),
	 struct xarray *xa, u32 *id, void *entry, struct xa_limit limit, u32 *next, gfp_t gfp)
WRAP_INT(__xa_insert, (xa, index, entry, gfp),
	 struct xarray *xa, unsigned long index, void *entry, gfp_t gfp)
/* An array that allocates its indices stores only into slots that it has reserved. */
WRAP_IF(xa_store, !(xa->xa_flags & XA_FLAGS_TRACK_FREE), void *, XA_ERROR(-ENOMEM),
	(xa, index, entry, gfp), struct xarray *xa, unsigned long index, void *entry, gfp_t gfp)
/* No format has arguments. */
WRAP(alloc_workqueue, struct workqueue_struct *, NULL, (name, flags, max),
	const char *name, unsigned int flags, int max, ...)
WRAP_PTR(kthread_create_on_node, struct task_struct *, (run, arg, node, "%s", name),
	 int (*run)(void *), void *arg, int node, const char *name, ...)
WRAP_PTR(vhost_task_create, struct vhost_task *, (run, killed, arg, name),
	 bool (*run)(void *), void (*killed)(void *), void *arg, const char *name)
WRAP_INT(anon_inode_getfd, (name, ops, priv, flags),
	 const char *name, const struct file_operations *ops, void *priv, int flags)
WRAP_PTR(anon_inode_getfile, struct file *, (name, ops, priv, flags),
	 const char *name, const struct file_operations *ops, void *priv, int flags)
/* A mapping's second page stands for all the later ones. */
WRAP_IF(vm_insert_page, addr - vma->vm_start <= PAGE_SIZE, int, -ENOMEM, (vma, addr, page),
	struct vm_area_struct *vma, unsigned long addr, struct page *page)

WRAP(__kmem_cache_create_args, struct kmem_cache *, NULL, (name, size, args, flags),
	const char *name, unsigned int size, struct kmem_cache_args *args, slab_flags_t flags)
WRAP_PTR(__root_device_register, struct device *, (name, owner),
	 const char *name, struct module *owner)
WRAP_INT(misc_register, (device), struct miscdevice *device)
WRAP_INT(genl_register_family, (family), struct genl_family *family)
WRAP_INT(ib_register_client, (client), struct ib_client *client)

WRAP(_copy_from_user, unsigned long, size, (to, from, size),
	void *to, const void __user *from, unsigned long size)
WRAP(_copy_to_user, unsigned long, size, (to, from, size),
	void __user *to, const void *from, unsigned long size)
WRAP_IF(_copy_from_iter, user_backed_iter(iter), size_t, 0, (to, size, iter),
	void *to, size_t size, struct iov_iter *iter)
WRAP_IF(_copy_to_iter, user_backed_iter(iter), size_t, 0, (from, size, iter),
	const void *from, size_t size, struct iov_iter *iter)
WRAP(fault_in_readable, size_t, size, (addr, size), const char __user *addr, size_t size)
WRAP(fault_in_safe_writeable, size_t, size, (addr, size), const char __user *addr, size_t size)
WRAP(pin_user_pages, long, -ENOMEM, (start, nr, flags, pages),
	unsigned long start, unsigned long nr, unsigned int flags, struct page **pages)
WRAP(get_user_pages, long, -ENOMEM, (start, nr, flags, pages),
	unsigned long start, unsigned long nr, unsigned int flags, struct page **pages)
WRAP_INT(pin_user_pages_fast, (start, nr, flags, pages),
	 unsigned long start, int nr, unsigned int flags, struct page **pages)

WRAP_INT(sock_create_kern, (net, family, type, protocol, sock),
	 struct net *net, int family, int type, int protocol, struct socket **sock)
WRAP_INT(__sock_create, (net, family, type, protocol, sock, kern),
	 struct net *net, int family, int type, int protocol, struct socket **sock, int kern)
WRAP_INT(kernel_bind, (sock, addr, size), struct socket *sock, struct sockaddr *addr, int size)
WRAP_INT(kernel_listen, (sock, backlog), struct socket *sock, int backlog)
WRAP_INT(kernel_accept, (sock, child, flags), struct socket *sock, struct socket **child, int flags)
WRAP_INT(kernel_connect, (sock, addr, size, flags),
	 struct socket *sock, struct sockaddr *addr, int size, int flags)
WRAP_INT(kernel_sendmsg, (sock, msg, vec, nr, size),
	 struct socket *sock, struct msghdr *msg, struct kvec *vec, size_t nr, size_t size)
WRAP_INT(kernel_recvmsg, (sock, msg, vec, nr, size, flags),
	 struct socket *sock, struct msghdr *msg, struct kvec *vec, size_t nr, size_t size,
	 int flags)
WRAP_INT(sock_sendmsg, (sock, msg), struct socket *sock, struct msghdr *msg)
WRAP_INT(sock_recvmsg, (sock, msg, flags), struct socket *sock, struct msghdr *msg, int flags)

WRAP_PTR(__rdma_create_kernel_id, struct rdma_cm_id *, (net, handler, arg, space, type, caller),
	 struct net *net, rdma_cm_event_handler handler, void *arg,
	 enum rdma_ucm_port_space space, enum ib_qp_type type, const char *caller)
WRAP_INT(rdma_bind_addr, (id, addr), struct rdma_cm_id *id, struct sockaddr *addr)
WRAP_INT(rdma_listen, (id, backlog), struct rdma_cm_id *id, int backlog)
WRAP_INT(rdma_resolve_addr, (id, from, to, ms),
	 struct rdma_cm_id *id, struct sockaddr *from, const struct sockaddr *to, unsigned long ms)
WRAP_INT(rdma_resolve_route, (id, ms), struct rdma_cm_id *id, unsigned long ms)
WRAP_INT(rdma_connect, (id, param), struct rdma_cm_id *id, struct rdma_conn_param *param)
WRAP_INT(rdma_connect_locked, (id, param), struct rdma_cm_id *id, struct rdma_conn_param *param)
WRAP_INT(rdma_accept, (id, param), struct rdma_cm_id *id, struct rdma_conn_param *param)
WRAP_INT(rdma_create_qp, (id, pd, attr),
	 struct rdma_cm_id *id, struct ib_pd *pd, struct ib_qp_init_attr *attr)
WRAP_PTR(__ib_alloc_pd, struct ib_pd *, (device, flags, caller),
	 struct ib_device *device, unsigned int flags, const char *caller)
WRAP_PTR(__ib_create_cq, struct ib_cq *, (device, done, event, arg, attr, caller),
	 struct ib_device *device, ib_comp_handler done, void (*event)(struct ib_event *, void *),
	 void *arg, const struct ib_cq_init_attr *attr, const char *caller)
WRAP_PTR(ib_create_qp_kernel, struct ib_qp *, (pd, attr, caller),
	 struct ib_pd *pd, struct ib_qp_init_attr *attr, const char *caller)
WRAP_PTR(rdma_create_ah, struct ib_ah *, (pd, attr, flags),
	 struct ib_pd *pd, struct rdma_ah_attr *attr, u32 flags)
WRAP_PTR(ib_create_cm_id, struct ib_cm_id *, (device, handler, arg),
	 struct ib_device *device, ib_cm_handler handler, void *arg)
WRAP_INT(ib_send_cm_sidr_req, (id, param), struct ib_cm_id *id, struct ib_cm_sidr_req_param *param)
WRAP_PTR(ib_alloc_mr, struct ib_mr *, (pd, type, max),
	 struct ib_pd *pd, enum ib_mr_type type, u32 max)
WRAP_INT(ib_map_mr_sg, (mr, sg, nr, offset, page_size),
	 struct ib_mr *mr, struct scatterlist *sg, int nr, unsigned int *offset,
	 unsigned int page_size)
/* clang-format on */
