// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>

#include "device.h"
#include "support/files.h"

#define POSE "/sys/module/xcomm/parameters/pose_as_adapter"

struct mock_gpu *runtime;

void load_runtime(const char *soname)
{
	char path[64];
	void *library;

	snprintf(path, sizeof(path), "$ORIGIN/gpu/%s", soname);
	library = dlopen(path, RTLD_NOW);
	CHECK(library);
	runtime = dlsym(library, "mock_gpu");
}

bool needs_adapter(enum exporter_kind kind)
{
	return kind == EXPORTER_NVIDIA_580 && !access(POSE, F_OK);
}

void add_adapter(void)
{
	run("ip link add xc7 up type dummy");
	run("ip address add 198.18.0.1/24 dev xc7");
	write_file(POSE, "1");
	run("rdma link add %s type rxe netdev xc7", rdma_device(ADAPTER));
	write_file(POSE, "0");
}

struct fi_info *hmem_hints(void)
{
	struct fi_info *hints = hints_for(ALL_CAPS | FI_HMEM);

	hints->domain_attr->mr_mode |= FI_MR_HMEM;
	hints->tx_attr->op_flags = FI_DELIVERY_COMPLETE;
	return hints;
}

void open_hmem_pair(struct node *a, struct node *b, const char *transport)
{
	a->info = info_for(hmem_hints(), NULL, NULL, 0);
	b->info = info_for(hmem_hints(), NULL, NULL, 0);
	open_pair(a, b, transport);
}

struct mock_allocation *allocate(int kind)
{
	struct mock_allocation *made = &runtime->allocations[runtime->count++];

	CHECK(runtime->count <= MOCK_ALLOCATIONS);
	if (kind == EXPORTER_NVIDIA_580 && !needs_adapter(kind))
		kind = EXPORTER_IO_MEMORY;
	made->size = DMABUF_SIZE;
	made->fd = kind == NO_DMABUF ? -1 : from_exporter(kind, O_RDWR);
	made->addr = map_pages(DMABUF_SIZE, PROT_NONE);
	made->view = mmap(NULL, DMABUF_SIZE, PROT_READ | PROT_WRITE,
			  MAP_SHARED | (made->fd < 0 ? MAP_ANONYMOUS : 0), made->fd, 0);
	CHECK(made->view != MAP_FAILED);
	fill_blank(made->view, DMABUF_SIZE);
	return made;
}

int try_register(struct node *node, enum fi_hmem_iface iface, const void *what, uint64_t access,
		 uint64_t flags, struct fid_mr **mr)
{
	struct fi_mr_attr attr = { what, 1, access, .iface = iface };

	return fi_mr_regattr(node->domain, &attr, flags, mr);
}

struct memory registered(struct node *node, enum fi_hmem_iface iface,
			 const struct mock_allocation *allocation, uint64_t access)
{
	struct memory memory = { allocation->addr + MARGIN, allocation->view + MARGIN, NULL, NULL };

	CHECK_EQ(0, try_register(node, iface,
				 &(struct iovec){ memory.addr, allocation->size - 2 * MARGIN },
				 access, 0, &memory.mr));
	memory.desc = fi_mr_desc(memory.mr);
	return memory;
}

void release(struct memory *memory)
{
	CHECK(is_blank(memory->view - MARGIN, MARGIN));
	CHECK_EQ(0, fi_close(&memory->mr->fid));
}

void check_arrival(struct memory *to, size_t offset, size_t size, uint64_t seed)
{
	CHECK(has_pattern(to->view + offset, size, seed));
	CHECK(is_blank(to->view, offset) && is_blank(to->view + offset + size, MARGIN));
	fill_blank(to->view, offset + size);
}
