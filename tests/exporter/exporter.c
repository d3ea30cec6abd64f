// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A dma-buf exporter for the selftests. It warns of an importer that breaks the rules. */
#include <linux/dma-buf.h>
#include <linux/dma-mapping.h>
#include <linux/dma-resv.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>

#include "compat/config.h"
#include "exporter.h"

struct buffer {
	/* Fixed. */
	u8 *memory;
	u8 *cache; /* the CPU's view of EXPORTER_CACHED, and after it that view as last synced */
	enum exporter_kind kind;

	/* Guarded by the dma-buf's reservation lock. */
	unsigned int pins;
	bool has_left_vram;

	spinlock_t lock; /* guards the two fields below */
	unsigned int accesses; /* that are under way */
	bool was_interrupted;
};

static atomic_t held;

static int take(struct buffer *buffer, enum exporter_kind refusing, int err)
{
	if (buffer->kind == refusing)
		return err;
	atomic_inc(&held);
	return 0;
}

static void give_back(void)
{
	WARN_ON(atomic_dec_return(&held) < 0);
}

static int exporter_attach(struct dma_buf *dmabuf, struct dma_buf_attachment *attachment)
{
	const struct buffer *buffer = dmabuf->priv;

	WARN_ON(buffer->kind == EXPORTER_NVIDIA_580 && !attachment->peer2peer);
	return take(dmabuf->priv, EXPORTER_FAILS_ATTACH, -EBUSY);
}

static void exporter_detach(struct dma_buf *dmabuf, struct dma_buf_attachment *attachment)
{
	give_back();
}

static int exporter_pin(struct dma_buf_attachment *attachment)
{
	struct buffer *buffer = attachment->dmabuf->priv;
	int err;

	dma_resv_assert_held(attachment->dmabuf->resv);
	if (buffer->kind == EXPORTER_VRAM && !attachment->peer2peer && !buffer->has_left_vram) {
		if (buffer->pins)
			return -EINVAL;
		buffer->has_left_vram = true;
	}
	err = take(buffer, EXPORTER_FAILS_PIN, -EINVAL);
	buffer->pins += !err;
	return err;
}

static void exporter_unpin(struct dma_buf_attachment *attachment)
{
	struct buffer *buffer = attachment->dmabuf->priv;

	dma_resv_assert_held(attachment->dmabuf->resv);
	WARN_ON(!buffer->pins--);
	give_back();
}

static bool has_pages(const struct buffer *buffer)
{
	switch (buffer->kind) {
	case EXPORTER_IO_MEMORY:
	case EXPORTER_NO_CPU_MAPPING:
	case EXPORTER_NVIDIA_570:
	case EXPORTER_NVIDIA_580:
		return false;
	default:
		return buffer->kind != EXPORTER_VRAM || buffer->has_left_vram;
	}
}

static int fill_table(struct sg_table *table, struct buffer *buffer, struct device *device,
		      enum dma_data_direction direction)
{
	struct scatterlist *sg;
	unsigned int i;
	int err;

	for_each_sgtable_sg(table, sg, i)
		sg_set_page(sg, vmalloc_to_page(buffer->memory + i * PAGE_SIZE), PAGE_SIZE, 0);
	err = dma_map_sgtable(device, table, direction, 0);

	/* Only the bus addresses are left, as of a device's BAR. */
	if (!has_pages(buffer))
		for_each_sgtable_sg(table, sg, i)
			sg_assign_page(sg, NULL);
	return err;
}

static void free_table(struct sg_table *table)
{
	sg_free_table(table);
	kfree(table);
}

static struct sg_table *exporter_map(struct dma_buf_attachment *attachment,
				     enum dma_data_direction direction)
{
	struct buffer *buffer = attachment->dmabuf->priv;
	struct sg_table *table;
	int err;

	if (buffer->kind == EXPORTER_FAILS_MAP)
		return ERR_PTR(-EIO);
	if (buffer->kind == EXPORTER_NVIDIA_570 && !attachment->peer2peer)
		return NULL;
	table = kzalloc(sizeof(*table), GFP_KERNEL);
	if (!table)
		return ERR_PTR(-ENOMEM);
	err = sg_alloc_table(table, attachment->dmabuf->size / PAGE_SIZE, GFP_KERNEL);
	if (!err)
		err = fill_table(table, buffer, attachment->dev, direction);
	if (err) {
		free_table(table);
		return ERR_PTR(err);
	}
	atomic_inc(&held);
	return table;
}

static void exporter_unmap(struct dma_buf_attachment *attachment, struct sg_table *table,
			   enum dma_data_direction direction)
{
	dma_unmap_sgtable(attachment->dev, table, direction, 0);
	free_table(table);
	give_back();
}

static int exporter_vmap(struct dma_buf *dmabuf, struct iosys_map *map)
{
	struct buffer *buffer = dmabuf->priv;

	if (buffer->kind == EXPORTER_IO_MEMORY)
		iosys_map_set_vaddr_iomem(map, (__force void __iomem *)buffer->memory);
	else
		iosys_map_set_vaddr(map, buffer->cache ?: buffer->memory);
	atomic_inc(&held);
	return 0;
}

static void exporter_vunmap(struct dma_buf *dmabuf, struct iosys_map *map)
{
	give_back();
}

/* Bytes that differ from those last synced go from one view to the other. */
static void sync_views(u8 *to, const u8 *from, u8 *synced, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		if (READ_ONCE(from[i]) == synced[i])
			continue;
		synced[i] = READ_ONCE(from[i]);
		WRITE_ONCE(to[i], synced[i]);
	}
}

static int exporter_begin_cpu_access(struct dma_buf *dmabuf, enum dma_data_direction direction)
{
	struct buffer *buffer = dmabuf->priv;
	int err = 0;

	spin_lock(&buffer->lock);
	if (buffer->kind == EXPORTER_INTERRUPTED_ONCE && !buffer->was_interrupted)
		err = -EINTR;
	/* A real one would drop what the CPU has written since the last access ended. */
	WARN_ON(buffer->cache && memcmp(buffer->cache, buffer->cache + dmabuf->size, dmabuf->size));
	if (buffer->cache)
		sync_views(buffer->cache, buffer->memory, buffer->cache + dmabuf->size,
			   dmabuf->size);
	/* With a real cache, a second start would lose what the CPU has written since the first. */
	WARN_ON(buffer->accesses);
	buffer->accesses += !err;
	buffer->was_interrupted = true;
	spin_unlock(&buffer->lock);
	return err;
}

static int exporter_end_cpu_access(struct dma_buf *dmabuf, enum dma_data_direction direction)
{
	struct buffer *buffer = dmabuf->priv;

	spin_lock(&buffer->lock);
	WARN_ON(!buffer->accesses--);
	if (buffer->cache)
		sync_views(buffer->memory, buffer->cache, buffer->cache + dmabuf->size,
			   dmabuf->size);
	spin_unlock(&buffer->lock);
	return 0;
}

static int exporter_mmap(struct dma_buf *dmabuf, struct vm_area_struct *vma)
{
	struct buffer *buffer = dmabuf->priv;

	return remap_vmalloc_range(vma, buffer->memory, vma->vm_pgoff);
}

static void free_buffer(struct buffer *buffer)
{
	vfree(buffer->cache);
	vfree(buffer->memory);
	kfree(buffer);
}

static void exporter_release(struct dma_buf *dmabuf)
{
	struct buffer *buffer = dmabuf->priv;

	WARN_ON(buffer->pins || buffer->accesses);
	free_buffer(buffer);
	give_back();
}

#define STATIC_OPS                                                                         \
	.attach = exporter_attach, .detach = exporter_detach, .map_dma_buf = exporter_map, \
	.unmap_dma_buf = exporter_unmap, .mmap = exporter_mmap, .release = exporter_release
#define DYNAMIC_OPS STATIC_OPS, .pin = exporter_pin, .unpin = exporter_unpin
#define MAPPED_OPS DYNAMIC_OPS, .vmap = exporter_vmap, .vunmap = exporter_vunmap

/* The dma-buf core warns of a vmap that fails, so an exporter that cannot has none. */
static const struct dma_buf_ops *exporter_ops(enum exporter_kind kind)
{
	static const struct dma_buf_ops nvidia = { STATIC_OPS };
	static const struct dma_buf_ops device_only = { DYNAMIC_OPS };
	static const struct dma_buf_ops coherent = { MAPPED_OPS };
	static const struct dma_buf_ops synced = {
		MAPPED_OPS,
		.begin_cpu_access = exporter_begin_cpu_access,
		.end_cpu_access = exporter_end_cpu_access,
	};

	switch (kind) {
	case EXPORTER_NVIDIA_570:
	case EXPORTER_NVIDIA_580:
		return &nvidia;
	case EXPORTER_NO_CPU_MAPPING:
		return &device_only;
	case EXPORTER_INTERRUPTED_ONCE:
	case EXPORTER_CACHED:
		return &synced;
	default:
		return &coherent;
	}
}

static struct dma_buf *export_buffer(const struct exporter_request *request)
{
	struct buffer *buffer = kzalloc(sizeof(*buffer), GFP_KERNEL);
	DEFINE_DMA_BUF_EXPORT_INFO(info);
	struct dma_buf *dmabuf;

	if (!buffer)
		return ERR_PTR(-ENOMEM);
	buffer->kind = request->kind;
	buffer->memory = vmalloc_user(request->size);
	buffer->cache = request->kind == EXPORTER_CACHED ? vzalloc(array_size(2, request->size)) :
							   NULL;
	spin_lock_init(&buffer->lock);
	info.ops = exporter_ops(request->kind);
	info.size = request->size;
	info.flags = request->mode;
	info.priv = buffer;
	dmabuf = buffer->memory ? dma_buf_export(&info) : ERR_PTR(-ENOMEM);
	if (IS_ERR(dmabuf))
		free_buffer(buffer);
	else
		atomic_inc(&held);
	return dmabuf;
}

static int create(const struct exporter_request __user *arg)
{
	struct exporter_request request;
	struct dma_buf *dmabuf;
	int fd;

	if (copy_from_user(&request, arg, sizeof(request)))
		return -EFAULT;
	if (!request.size || !PAGE_ALIGNED(request.size) || request.kind >= EXPORTER_KINDS ||
	    (request.mode != O_RDONLY && request.mode != O_RDWR))
		return -EINVAL;
	dmabuf = export_buffer(&request);
	if (IS_ERR(dmabuf))
		return PTR_ERR(dmabuf);
	fd = dma_buf_fd(dmabuf, O_CLOEXEC);
	if (fd < 0)
		dma_buf_put(dmabuf);
	return fd;
}

static long exporter_ioctl(struct file *file, unsigned int command, unsigned long arg)
{
	switch (command) {
	case EXPORTER_CREATE:
		return create((void __user *)arg);
	case EXPORTER_HELD:
		return atomic_read(&held);
	default:
		return -ENOTTY;
	}
}

static const struct file_operations exporter_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = exporter_ioctl,
};

static struct miscdevice exporter_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = EXPORTER_NAME,
	.fops = &exporter_fops,
};
module_misc_device(exporter_device);

#ifdef XCOMM_HAVE_QUOTED_NAMESPACE
MODULE_IMPORT_NS("DMA_BUF");
#else
MODULE_IMPORT_NS(DMA_BUF);
#endif
MODULE_DESCRIPTION("A dma-buf exporter for xcomm's selftests");
MODULE_LICENSE("Dual BSD/GPL");
