// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The buffers of "xcomm perf", and the data that --verify puts in them. */
#include <endian.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "perf/perf.h"

/* Of a verified round. Both areas then fit the usual locked-memory limit of 8 MiB. */
#define ROUND_BYTES (3 << 20)
#define ROUND_PAYLOADS 1024
/* Fresh memory is not registered, and a round of it should fill the window. */
#define FRESH_ROUND_BYTES (64 << 20)

static void area_register(struct perf_run *run, struct perf_area *area, size_t length,
			  uint32_t access)
{
	const struct xcomm_region_attr attr = {
		.size = sizeof(attr),
		/* Pinned, or a low limit would change what is timed. */
		.flags = XCOMM_REGION_PINNED | XCOMM_REGION_ALLOCATE,
		.access = access,
		.length = length,
	};
	int err = xcomm_region_create(run->link.context, &attr, &area->region);

	if (err)
		link_abort(&run->link, "cannot register %zu bytes: %s", length,
			   xcomm_strerror(err));
	area->bytes = area->region.addr;
}

/* Filled, so that no page fault is timed and no two pages are the same zero page. */
static void area_allocate(struct perf_run *run, struct perf_area *area, int fill, uint32_t access)
{
	uint64_t page = sysconf(_SC_PAGESIZE), length = run->plan.size * run->nr_slots;

	if (length != (size_t)length || length / page > (uint64_t)sysconf(_SC_PHYS_PAGES) / 4 ||
	    (!access && posix_memalign((void **)&area->bytes, page, MAX(length, 1))))
		link_abort(&run->link, "not enough memory for messages of %" PRIu64 " bytes",
			   run->plan.size);
	if (access)
		area_register(run, area, length, access);
	memset(area->bytes, fill, length);
}

uint64_t perf_allocate(struct perf_run *run, bool server)
{
	const uint32_t access = run->test->perf_op->access;
	const unsigned int ways = run->test->ways;
	bool sends = ways & (server ? PERF_TO_CLIENT : PERF_TO_SERVER);
	bool receives = ways & (server ? PERF_TO_SERVER : PERF_TO_CLIENT);
	uint64_t round_bytes = run->plan.fresh ? FRESH_ROUND_BYTES : ROUND_BYTES;
	bool has_word = server && access == XCOMM_ACCESS_REMOTE_ATOMIC;

	run->nr_slots = 1;
	run->stride = 0;
	if (perf_in_rounds(run)) {
		run->stride = run->plan.size;
		run->nr_slots = round_bytes / MAX(run->stride, 1);
		run->nr_slots = MIN(MAX(run->nr_slots, 1), ROUND_PAYLOADS);
	}
	if (sends)
		area_allocate(run, &run->source, 0xa5, access ? XCOMM_ACCESS_REMOTE_READ : 0);
	if (receives || has_word)
		area_allocate(run, &run->sink, 0, access ? XCOMM_ACCESS_ALL : 0);
	return (access == XCOMM_ACCESS_REMOTE_READ ? &run->source : &run->sink)->region.key;
}

static void area_free(struct perf_run *run, struct perf_area *area)
{
	if (area->region.addr)
		xcomm_region_destroy(run->link.context, &area->region);
	else
		free(area->bytes);
	*area = (struct perf_area){};
}

void perf_free(struct perf_run *run)
{
	area_free(run, &run->source);
	area_free(run, &run->sink);
}

static void area_renew(struct perf_run *run, struct perf_area *area)
{
	size_t length = run->plan.size * run->nr_slots, page = sysconf(_SC_PAGESIZE);

	if (!area->bytes)
		return;
	if (madvise(area->bytes, length - length % page, MADV_DONTNEED))
		link_abort(&run->link, "cannot replace the buffers: %s", strerror(errno));
	for (size_t offset = 0; offset < length; offset += page)
		area->bytes[offset] = 1;
}

/* New pages, which are present and which no transfer has used. */
void perf_renew(struct perf_run *run)
{
	area_renew(run, &run->source);
	area_renew(run, &run->sink);
}

/* Eight bytes of a payload. They depend on which it is and where they lie, in every byte. */
static uint64_t area_pattern(uint64_t number, uint64_t offset)
{
	uint64_t word = ((number + 1) * 0xd1342543de82ef95 + offset) * 0x9e3779b97f4a7c15;

	return htole64(word ^ word >> 32);
}

static void area_fill_slot(char *slot, size_t size, uint64_t number, uint64_t flip)
{
	uint64_t word;
	size_t offset;

	for (offset = 0; size - offset >= sizeof(word); offset += sizeof(word)) {
		word = area_pattern(number, offset) ^ flip;
		memcpy(slot + offset, &word, sizeof(word));
	}
	word = area_pattern(number, offset) ^ flip;
	memcpy(slot + offset, &word, size - offset);
}

/* A sink starts with every bit wrong, so that a byte that never arrives cannot pass. */
void perf_fill(struct perf_run *run, uint64_t count)
{
	for (uint64_t i = 0; i < count; i++) {
		if (run->source.bytes)
			area_fill_slot(run->source.bytes + i * run->stride, run->plan.size,
				       run->done + i, 0);
		if (run->sink.bytes)
			area_fill_slot(run->sink.bytes + i * run->stride, run->plan.size,
				       run->done + i, UINT64_MAX);
	}
}

static void area_check_bytes(struct perf_run *run, const char *slot, uint64_t number, size_t offset)
{
	uint64_t word = area_pattern(number, offset);
	const unsigned char *wanted = (unsigned char *)&word;
	const unsigned char *got = (const unsigned char *)slot + offset;

	for (size_t i = 0; i < MIN(sizeof(word), run->plan.size - offset); i++)
		if (got[i] != wanted[i])
			link_abort(&run->link,
				   "wrong data: byte %zu of message %" PRIu64
				   " is 0x%02x, not 0x%02x",
				   offset + i, number, got[i], wanted[i]);
}

static void area_check_slot(struct perf_run *run, const char *slot, uint64_t number)
{
	uint64_t word;
	size_t offset;

	for (offset = 0; run->plan.size - offset >= sizeof(word); offset += sizeof(word)) {
		memcpy(&word, slot + offset, sizeof(word));
		if (word != area_pattern(number, offset))
			break;
	}
	area_check_bytes(run, slot, number, offset);
}

void perf_check(struct perf_run *run, uint64_t count)
{
	for (uint64_t i = 0; run->sink.bytes && i < count; i++)
		area_check_slot(run, run->sink.bytes + i * run->stride, run->done + i);
}
