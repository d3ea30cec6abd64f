// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "raw.h"

int call(int fd, unsigned long command, void *arg)
{
	int result = ioctl(fd, command, arg);

	return result < 0 ? -errno : result;
}

void raw_open(struct raw *raw, const struct xcomm_worker_attr *attr)
{
	struct xcomm_context_attr context_attr = { .size = sizeof(context_attr) };
	void *map;

	raw->context = open(XCOMM_DEVICE_PATH, O_RDWR | O_CLOEXEC);
	CHECK_EQ(0, call(raw->context, XCOMM_IOC_CONTEXT_INIT, &context_attr));
	raw->layout = *IOC(worker, .attr = (uintptr_t)attr);
	raw->worker = call(raw->context, XCOMM_IOC_WORKER_CREATE, &raw->layout);
	CHECK(raw->worker >= 0);

	map = mmap(NULL, raw->layout.out_map_size, PROT_READ | PROT_WRITE, MAP_SHARED, raw->worker,
		   0);
	CHECK(map != MAP_FAILED);
	raw->rings = map;
	raw->sq = map + raw->layout.out_sq_offset;
	raw->cq = map + raw->layout.out_cq_offset;
}

void raw_close(struct raw *raw)
{
	CHECK_EQ(0, munmap(raw->rings, raw->layout.out_map_size));
	CHECK_EQ(0, close(raw->worker));
	CHECK_EQ(0, close(raw->context));
}

void raw_push(struct raw *raw, const struct xcomm_sqe *sqe)
{
	uint32_t tail = raw->rings->sq_tail;

	raw->sq[tail % raw->layout.out_sq_entries] = *sqe;
	__atomic_store_n(&raw->rings->sq_tail, tail + 1, __ATOMIC_RELEASE);
}

int raw_submit(struct raw *raw)
{
	return call(raw->worker, XCOMM_IOC_ENTER, IOC(enter, .flags = XCOMM_ENTER_SUBMIT));
}

struct xcomm_completion raw_next(struct raw *raw)
{
	struct xcomm_ioc_enter *wait = IOC(enter, .flags = XCOMM_ENTER_SUBMIT | XCOMM_ENTER_WAIT,
					   .timeout_ns = ms_until(deadline()) * 1000000LL);
	uint32_t head = raw->rings->cq_head;
	struct xcomm_completion completion;

	CHECK_EQ(0, call(raw->worker, XCOMM_IOC_ENTER, wait));
	CHECK(__atomic_load_n(&raw->rings->cq_tail, __ATOMIC_ACQUIRE) != head);
	completion = raw->cq[head % raw->layout.out_cq_entries];
	__atomic_store_n(&raw->rings->cq_head, head + 1, __ATOMIC_RELEASE);
	return completion;
}

xcomm_handle raw_join(struct raw *raw, struct side *server)
{
	struct xcomm_ioc_open *open = IOC(open, .addr = server->address.reported);

	CHECK_EQ(0, call(raw->worker, XCOMM_IOC_CONNECT, open));
	CHECK_EQ(XCOMM_KIND_CONNECTED, raw_next(raw).kind);
	await_accepted(server);
	return open->out_handle;
}
