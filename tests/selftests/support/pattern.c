// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "check.h"
#include "pattern.h"

#define BLANK 0xee

static uint64_t word_at(size_t offset, uint64_t seed)
{
	return (seed * 0xd1342543de82ef95 + offset + 1) * 0x9e3779b97f4a7c15;
}

void fill_pattern(void *buf, size_t size, uint64_t seed)
{
	size_t offset = 0;
	uint64_t word;

	for (; offset + sizeof(word) <= size; offset += sizeof(word)) {
		word = word_at(offset, seed);
		memcpy(buf + offset, &word, sizeof(word));
	}
	word = word_at(offset, seed);
	memcpy(buf + offset, &word, size - offset);
}

bool has_pattern(const void *buf, size_t size, uint64_t seed)
{
	size_t offset = 0;
	uint64_t word;

	for (; offset + sizeof(word) <= size; offset += sizeof(word)) {
		memcpy(&word, buf + offset, sizeof(word));
		if (word != word_at(offset, seed))
			return false;
	}
	word = word_at(offset, seed);
	return !memcmp(buf + offset, &word, size - offset);
}

void fill_blank(void *buf, size_t size)
{
	memset(buf, BLANK, size);
}

bool is_blank(const void *buf, size_t size)
{
	return !size || (*(const unsigned char *)buf == BLANK && !memcmp(buf, buf + 1, size - 1));
}

char *pattern_buffer(size_t size, uint64_t seed)
{
	char *buf = malloc(size + 1);

	CHECK(buf);
	fill_pattern(buf, size, seed);
	return buf;
}

char *blank_buffer(size_t size)
{
	char *buf = malloc(size + 2 * GUARD_SIZE);

	CHECK(buf);
	fill_blank(buf, size + 2 * GUARD_SIZE);
	return buf + GUARD_SIZE;
}

bool guards_are_blank(const char *buf, size_t size)
{
	return is_blank(buf - GUARD_SIZE, GUARD_SIZE) && is_blank(buf + size, GUARD_SIZE);
}

struct iovec *scatter(size_t size, size_t count, unsigned int seed)
{
	struct iovec *iov = calloc(count, sizeof(*iov));

	for (size_t i = 0; i < count; i++) {
		size_t length = i % 5 == 1 ? 0 : rand_r(&seed) % (2 * size / (count - i) + 1);

		if (i == count - 1)
			length = size;
		iov[i] = (struct iovec){ .iov_base = blank_buffer(length), .iov_len = length };
		size -= length;
	}
	return iov;
}

struct iovec *scatter_bytes(const char *bytes, size_t size, size_t count, unsigned int seed)
{
	struct iovec *iov = scatter(size, count, seed);

	for (size_t i = 0; i < count; bytes += iov[i++].iov_len)
		memcpy(iov[i].iov_base, bytes, iov[i].iov_len);
	return iov;
}

bool segments_hold(const struct iovec *iov, size_t count, const char *bytes)
{
	for (size_t i = 0; i < count; bytes += iov[i++].iov_len)
		if (memcmp(iov[i].iov_base, bytes, iov[i].iov_len) ||
		    !guards_are_blank(iov[i].iov_base, iov[i].iov_len))
			return false;
	return true;
}

size_t random_size(unsigned int *seed, size_t limit)
{
	size_t bound = limit >> 3 * (rand_r(seed) % 6);

	return 1 + rand_r(seed) % (bound ?: 1);
}

static void *map_anonymous(size_t size, int protection, int flags)
{
	void *pages = mmap(NULL, size, protection, flags | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	CHECK(pages != MAP_FAILED);
	return pages;
}

char *map_pages(size_t size, int protection)
{
	return map_anonymous(size, protection, MAP_PRIVATE);
}

void *map_shared(size_t size)
{
	return map_anonymous(size, PROT_READ | PROT_WRITE, MAP_SHARED);
}
