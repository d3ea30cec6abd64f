/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A mock 9P2000.L server that a test steps through, and programs that use its mount. */
#ifndef SUPPORT_NINEP_H
#define SUPPORT_NINEP_H

#include "child.h"

#define MOUNT_POINT "/run/mock"
#define FILE_SIZE (600 * KIB + 1)

enum ninep_type {
	RLERROR = 7,
	TSTATFS = 8,
	TLOPEN = 12,
	TGETATTR = 24,
	TXATTRWALK = 30,
	TVERSION = 100,
	TATTACH = 104,
	TFLUSH = 108,
	TWALK = 110,
	TREAD = 116,
	TWRITE = 118,
	TCLUNK = 120,
};

/* For what is on the wire. Such structs are meant to be sent as plain bytes. */
#define NINEP_WIRE __attribute__((packed, scalar_storage_order("little-endian")))
#pragma GCC diagnostic ignored "-Wscalar-storage-order"

struct ninep_header {
	uint32_t size;
	uint8_t type;
	uint16_t tag;
} NINEP_WIRE;

struct ninep_call {
	struct ninep_header header;
	uint16_t flushed_tag;
	uint32_t offset, count; /* of a read or write */
	const char *data; /* of a write, until the next call */
};

struct statfs_reply {
	struct ninep_header header;
	uint32_t type, block_size;
	uint64_t blocks, other[5];
	uint32_t name_length;
} NINEP_WIRE;

struct statfs_reply statfs_reply(uint16_t tag, uint64_t blocks);

/* Of every file, whatever is written to it. */
const char *file_contents(void);

/* Answers every call until one of this type comes. */
struct ninep_call await_call(struct side *server, enum ninep_type type);
void answer_call(struct side *server, struct ninep_call call);
/* Answers every call until the connection ends, and returns how it did. */
int serve_to_the_end(struct side *server);
void send_bytes(struct side *server, const void *bytes, size_t size);

void set_9p_parameter(const char *name, const char *value);
/* These two return zero or an errno. */
int try_9p_parameter(const char *name, const char *value);
int try_mount(const char *host, const char *options);

/* In a namespace of its own, so that a test that fails leaves no mount behind. */
void own_the_mount_point(void);
/* Further options for the mounts below. */
extern const char *mock_options;
/* Starts to mount the server's address, in a child that exits with the errno. */
pid_t start_mount(struct side *server);
/* Accepts the mount that @mounter makes, and serves it until that has exited. */
void serve_mount(struct side *server, pid_t mounter);
/* Opens the side, listens, and has it mounted over that transport. */
void mount_mock(struct side *server, const char *transport);
void unmount_mock(struct side *server);

/* A child in statfs(), and its call. It succeeds if it gets @blocks, or for zero EIO. */
struct caller {
	pid_t pid;
	uint16_t tag;
};

struct caller start_caller(struct side *server, uint64_t blocks);

/* Whether the kernel has logged this text since it was last asked, or since watch_log(). */
void watch_log(void);
bool was_logged(const char *text);

#endif
