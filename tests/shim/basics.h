/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* As much of the kernel's vocabulary as a program needs to include the wire's layouts. */
#ifndef SHIM_BASICS_H
#define SHIM_BASICS_H

#include <endian.h>
#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>

#define u8 __u8
#define u16 __u16
#define u32 __u32
#define u64 __u64
#define s16 __s16
#define s32 __s32
#define s64 __s64

#define __packed __attribute__((packed))

#define cpu_to_le16 htole16
#define cpu_to_le32 htole32
#define cpu_to_le64 htole64
#define le16_to_cpu le16toh
#define le32_to_cpu le32toh
#define le64_to_cpu le64toh

#endif
