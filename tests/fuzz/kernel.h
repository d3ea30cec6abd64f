/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Stands in for the kernel's headers, so that the decoders build in user space
 * from their own files. Types that they only mention are placeholders.
 */
#ifndef FUZZ_KERNEL_H
#define FUZZ_KERNEL_H

#include <assert.h>
#include <errno.h>
#include <net/if.h>
#include <netinet/in.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <linux/bits.h>
#include <linux/sizes.h>

#include "basics.h"

#define __user
#define U8_MAX 0xff
#define U16_MAX 0xffff
#define U64_MAX (~0ULL)
#define PAGE_SIZE 4096UL
#define PFN_UP(bytes) (((bytes) + PAGE_SIZE - 1) / PAGE_SIZE)
#define offset_in_page(at) ((at) % PAGE_SIZE)
#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define sizeof_field(type, field) sizeof(((type *)0)->field)
#define container_of(pointer, type, field) ((type *)((char *)(pointer)-offsetof(type, field)))
#define min_t(type, a, b) ((type)(a) < (type)(b) ? (type)(a) : (type)(b))
#define min(a, b) ((a) < (b) ? (a) : (b))
#define max(a, b) ((a) > (b) ? (a) : (b))
#define fls64(bits) (64 - __builtin_clzll(bits))
#define mul_u64_u64_shr(a, b, shift) ((u64)((unsigned __int128)(a) * (b) >> (shift)))
#define array_index_nospec(index, size) (assert((index) < (size)), (index))
#define IS_ENABLED(option) 0
#define data_race(value) (value)
#define likely(condition) (condition)
#define unlikely(condition) (condition)
#define WRITE_ONCE(variable, value) ((variable) = (value))
#define DIV_ROUND_UP(n, unit) (((n) + (unit)-1) / (unit))
#define BIT_ULL(n) (1ULL << (n))
#define FIELD_PREP(mask, value) ((u64)(value) << __builtin_ctzll(mask) & (mask))
#define FIELD_GET(mask, word) (((word) & (mask)) >> __builtin_ctzll(mask))
#define IS_ERR(pointer) ((unsigned long)(pointer) >= -4095UL)
#define ERR_PTR(error) ((void *)(long)(error))
#define PTR_ERR(pointer) ((long)(pointer))
#define LIST_POISON1 NULL
#define LIST_POISON2 NULL
#define kzalloc(size, gfp) calloc(1, size)
#define kmalloc(size, gfp) malloc(size)
#define kfree free
#define kref_put(kref, release) abort()
#define HZ 250
#define time_before(a, b) ((long)((a) - (b)) < 0)
#define local_bh_disable()
#define local_bh_enable()

#define dma_addr_t u64
#define pgoff_t unsigned long
#define ktime_t long long
#define spinlock_t int
#define atomic_t int
#define refcount_t int

/* clang-format off */
struct list_head { struct list_head *next, *prev; };
struct hlist_head { struct hlist_node *first; };
struct rb_node { struct rb_node *rb_left, *rb_right; };
struct rb_root { struct rb_node *rb_node; };
struct hlist_node { struct hlist_node *next, **pprev; };

struct completion { int unused; };
struct iov_iter { int unused; };
struct kref { int unused; };
struct mutex { int unused; };
struct timer_list { int unused; };
struct wait_queue_entry { int unused; };
struct ubuf_info { int unused; };
struct work_struct { int unused; };
struct xarray { int unused; };
struct scatterlist { int unused; };
/* clang-format on */

struct dma_buf;
struct vm_area_struct;

struct socket {
	const struct {
		__poll_t (*poll)(void *file, struct socket *sock, void *table);
	} * ops;
};

/* A page is its bytes, so AddressSanitizer sees an access beyond it. */
struct page {
	u8 bytes[PAGE_SIZE];
};

struct bio_vec {
	struct page *bv_page;
	unsigned int bv_len;
	unsigned int bv_offset;
};

#define memcpy_to_page(page, offset, from, length) memcpy((page)->bytes + (offset), from, length)

/* No bitmap of theirs is longer than a word. */
#define DECLARE_BITMAP(name, bits) unsigned long name[(bits) <= 64 ? 1 : -1]
#define test_bit(bit, map) (*(map) >> (bit)&1)
#define __set_bit(bit, map) (*(map) |= BIT(bit))
#define __clear_bit(bit, map) (*(map) &= ~BIT(bit))
#define bitmap_zero(map, bits) (*(map) = 0)
#define find_first_zero_bit(map, bits) (~*(map) ? __builtin_ctzl(~*(map)) : (bits))

static inline const void *memchr_inv(const void *start, int byte, size_t length)
{
	for (const u8 *at = start; length--; at++)
		if (*at != byte)
			return at;
	return NULL;
}

static inline void ipv6_addr_set_v4mapped(__be32 v4, struct in6_addr *v6)
{
	*v6 = (struct in6_addr){ .s6_addr32 = { 0, 0, htonl(0xffff), v4 } };
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

#endif
