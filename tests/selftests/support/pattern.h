/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Buffers whose every byte can be checked. They live until the test's process ends. */
#ifndef SUPPORT_PATTERN_H
#define SUPPORT_PATTERN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/uio.h>
#include <unistd.h>

#define KIB ((size_t)1024)
#define MIB (1024 * KIB)
#define PAGE ((size_t)getpagesize())

/* Blank bytes on each side of a buffer from blank_buffer(). */
#define GUARD_SIZE 64

/* The bytes depend on the seed and on their offset, so misplaced ones show. */
void fill_pattern(void *buf, size_t size, uint64_t seed);
bool has_pattern(const void *buf, size_t size, uint64_t seed);

void fill_blank(void *buf, size_t size);
bool is_blank(const void *buf, size_t size);

char *pattern_buffer(size_t size, uint64_t seed);
char *blank_buffer(size_t size);
bool guards_are_blank(const char *buf, size_t size);

/* Cuts @size into @count guarded segments of uneven lengths, some of them empty. */
struct iovec *scatter(size_t size, size_t count, unsigned int seed);
struct iovec *scatter_bytes(const char *bytes, size_t size, size_t count, unsigned int seed);
/* Also checks the guards. */
bool segments_hold(const struct iovec *iov, size_t count, const char *bytes);

/* From 1 to @limit, with each order of magnitude about as likely. */
size_t random_size(unsigned int *seed, size_t limit);

/* Private anonymous pages that have never been touched. */
char *map_pages(size_t size, int protection);
/* Pages that a child of this process shares. */
void *map_shared(size_t size);

#endif
