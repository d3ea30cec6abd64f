/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Looks for what must never leave the checked guest's kernel, in bytes that hold no payload. */
#ifndef SUPPORT_LEAK_H
#define SUPPORT_LEAK_H

#include <stddef.h>

#include "check.h"

/* tests/faults/ fills the module's new memory with this. */
#define POISON_WORD 0xa5a5a5a5U

/* Guests run without KASLR: the linear map, vmalloc and modules. */
static inline bool is_kernel_address(uint64_t word)
{
	return word >> 36 == 0xffff888 || word >> 32 == 0xffffc900 || word >> 24 == 0xffffffffa0 ||
	       word >> 24 == 0xffffffffc0;
}

/* Out of alignment, a status of -EINVAL would pass for one. */
static inline bool is_page_pointer(uint64_t word, size_t end)
{
	return end % sizeof(word) == 0 && word >> 32 == 0xffffea00;
}

static inline void check_for_leaks(const void *bytes, size_t length)
{
	uint64_t window = 0;

	for (size_t i = 0; i < length; i++) {
		window = window >> 8 | (uint64_t)((const uint8_t *)bytes)[i] << 56;
		if (window >> 32 == POISON_WORD)
			fail(HERE, "uninitialised memory, before byte %zu of %zu", i + 1, length);
		if (is_kernel_address(window) || is_page_pointer(window, i + 1))
			fail(HERE, "a kernel address, before byte %zu of %zu", i + 1, length);
	}
}

#endif
