// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "check.h"
#include "pattern.h"
#include "trap.h"

#define WHOLE_PAGES(size) (((size) + PAGE - 1) / PAGE * PAGE)

struct trap set_trap(size_t size)
{
	struct trap trap = { .fd = syscall(SYS_userfaultfd, O_NONBLOCK),
			     .size = WHOLE_PAGES(size) };
	struct uffdio_register range = { .mode = UFFDIO_REGISTER_MODE_MISSING };

	trap.buf = map_pages(trap.size, PROT_READ | PROT_WRITE);
	range.range = (struct uffdio_range){ (uintptr_t)trap.buf, trap.size };
	CHECK_EQ(0, ioctl(trap.fd, UFFDIO_API, &(struct uffdio_api){ .api = UFFD_API }));
	CHECK_EQ(0, ioctl(trap.fd, UFFDIO_REGISTER, &range));
	return trap;
}

void await_fault(struct trap trap)
{
	CHECK_EQ(1, poll(&(struct pollfd){ .fd = trap.fd, .events = POLLIN }, 1,
			 ms_until(deadline())));
}

void fill_trap(struct trap trap, uint64_t seed)
{
	struct uffdio_copy copy = { .dst = (uintptr_t)trap.buf, .len = trap.size };

	copy.src = (uintptr_t)pattern_buffer(trap.size, seed);
	CHECK_EQ(0, ioctl(trap.fd, UFFDIO_COPY, &copy));
}
