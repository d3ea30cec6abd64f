/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Memory of a mock GPU, and its registration. A failure in here ends the test. */
#ifndef FABRIC_DEVICE_H
#define FABRIC_DEVICE_H

#include "gpu/mock.h"
#include "node.h"
#include "support/dmabuf.h"

#define CUDA "libcuda.so.1"
#define ROCR "libhsa-runtime64.so.1"
#define ZE "libze_loader.so.1"
#define ADAPTER 7

#define LOCAL (FI_SEND | FI_RECV)
#define REMOTE (FI_REMOTE_READ | FI_REMOTE_WRITE)
#define NO_DMABUF (-1)
/* Of a registration in its allocation. */
#define MARGIN 24
#define SIZE (DMABUF_SIZE - 2 * MARGIN)

extern struct mock_gpu *runtime; /* the last one loaded */

struct memory {
	char *addr, *view;
	struct fid_mr *mr;
	void *desc;
};

void load_runtime(const char *soname);
/* Only in the checked kernel can rxe pose as one. */
bool needs_adapter(enum exporter_kind kind);
void add_adapter(void);
struct fi_info *hmem_hints(void);
void open_hmem_pair(struct node *a, struct node *b, const char *transport);
/* @kind is an exporter's, or NO_DMABUF. */
struct mock_allocation *allocate(int kind);
int try_register(struct node *node, enum fi_hmem_iface iface, const void *what, uint64_t access,
		 uint64_t flags, struct fid_mr **mr);
struct memory registered(struct node *node, enum fi_hmem_iface iface,
			 const struct mock_allocation *allocation, uint64_t access);
void release(struct memory *memory);
void check_arrival(struct memory *to, size_t offset, size_t size, uint64_t seed);

#endif
