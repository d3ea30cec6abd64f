// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <stdint.h>
#include <string.h>

#include "mock.h"

struct mock_gpu mock_gpu;

const struct mock_allocation *mock_find(const void *addr, size_t size)
{
	for (size_t i = 0; i < mock_gpu.count; i++) {
		const struct mock_allocation *allocation = &mock_gpu.allocations[i];
		size_t offset = (uintptr_t)addr - (uintptr_t)allocation->addr;

		if (offset < allocation->size && size <= allocation->size - offset)
			return allocation;
	}
	return NULL;
}

static void *view_of(const void *addr, size_t size)
{
	const struct mock_allocation *allocation = mock_find(addr, size);

	return allocation ? allocation->view + ((char *)addr - allocation->addr) : (void *)addr;
}

int mock_copy(void *to, const void *from, size_t size)
{
	if (mock_gpu.fails_copies)
		return 1;
	memcpy(view_of(to, size), view_of(from, size), size);
	mock_gpu.bytes_copied += size;
	return 0;
}
