// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "ninep.h"
#include "stream.h"

#define MSIZE MIB
#define RLERROR 7
#define ROOT_FID 0
#define QID_DIRECTORY 0x80

struct qid {
	uint8_t type;
	uint32_t version;
	uint64_t path;
} NINEP_WIRE;

struct attributes {
	uint64_t valid;
	struct qid qid;
	uint32_t mode, uid, gid;
	uint64_t links, device, size, other[12];
} NINEP_WIRE;

static const struct qid root_qid = { QID_DIRECTORY, 0, 1 }, file_qid = { 0, 0, 2 };

const char *mock_options = "";

/* Of the latest call. */
static char body[MSIZE];
static int kernel_log;

void send_bytes(struct side *server, const void *bytes, size_t size)
{
	CHECK_EQ(0, finish(post_stream_send(server, .buf = (char *)bytes, .size = size)));
}

static void reply(struct side *server, uint8_t type, uint16_t tag, const void *bytes, size_t size)
{
	struct {
		struct ninep_header header;
		char body[sizeof(struct attributes)];
	} message = { .header = { sizeof(message.header) + size, type, tag } };

	memcpy(message.body, bytes, size);
	send_bytes(server, &message, message.header.size);
}

static uint32_t number_at(size_t offset, size_t size)
{
	uint32_t number = 0;

	memcpy(&number, body + offset, size);
	return le32toh(number);
}

struct statfs_reply statfs_reply(uint16_t tag, uint64_t blocks)
{
	return (struct statfs_reply){ .header = { sizeof(struct statfs_reply), TSTATFS + 1, tag },
				      .blocks = blocks };
}

static struct attributes attributes_of(uint32_t fid)
{
	return (struct attributes){ .valid = 0x7ff,
				    .qid = fid == ROOT_FID ? root_qid : file_qid,
				    .mode = 0700 | (fid == ROOT_FID ? S_IFDIR : S_IFREG),
				    .links = 1,
				    .size = FILE_SIZE };
}

const char *file_contents(void)
{
	static const char *contents;

	return contents = contents ?: pattern_buffer(FILE_SIZE, 1);
}

static void answer_read(struct side *server, struct ninep_call call)
{
	uint32_t count = MIN(call.count, FILE_SIZE - MIN(call.offset, FILE_SIZE));
	struct NINEP_WIRE {
		struct ninep_header header;
		uint32_t count;
		char data[];
	} *message = (void *)blank_buffer(sizeof(*message) + count);

	message->header =
		(struct ninep_header){ sizeof(*message) + count, TREAD + 1, call.header.tag };
	message->count = count;
	memcpy(message->data, file_contents() + call.offset, count);
	send_bytes(server, message, message->header.size);
}

/* Only for the latest call, unless it is a flush, a read or a write. */
void answer_call(struct side *server, struct ninep_call call)
{
	uint8_t type = call.header.type + 1;
	uint16_t tag = call.header.tag;
	struct attributes attributes;
	char bytes[32] = "";

	switch (call.header.type) {
	case TVERSION:
		return reply(server, type, tag, body, call.header.size - sizeof(call.header));
	case TATTACH:
		return reply(server, type, tag, &root_qid, sizeof(root_qid));
	case TGETATTR:
		attributes = attributes_of(number_at(0, 4));
		return reply(server, type, tag, &attributes, sizeof(attributes));
	case TWALK:
		/* One name, or none. */
		memcpy(bytes, body + 8, 2);
		memcpy(bytes + 2, &file_qid, sizeof(file_qid));
		return reply(server, type, tag, bytes, 2 + bytes[0] * sizeof(file_qid));
	case TLOPEN:
		memcpy(bytes, &file_qid, sizeof(file_qid));
		return reply(server, type, tag, bytes, sizeof(file_qid) + 4);
	case TREAD:
		return answer_read(server, call);
	case TWRITE:
		return reply(server, type, tag, &(uint32_t){ htole32(call.count) }, 4);
	case TCLUNK:
	case TFLUSH:
		return reply(server, type, tag, bytes, 0);
	case TXATTRWALK:
		return reply(server, RLERROR, tag, &(uint32_t){ htole32(ENODATA) }, 4);
	default:
		fail(HERE, "an unexpected call of type %u", call.header.type);
	}
}

static int receive(struct side *server, void *bytes, size_t size)
{
	return finish(post_stream_recv(server, .buf = bytes, .size = size, .flags = XCOMM_WAITALL));
}

static int next_call(struct side *server, struct ninep_call *call)
{
	int status = receive(server, &call->header, sizeof(call->header));

	if (status)
		return status;
	CHECK(call->header.size > sizeof(call->header) && call->header.size <= MSIZE);
	CHECK_EQ(0, receive(server, body, call->header.size - sizeof(call->header)));
	call->flushed_tag = number_at(0, 2);
	call->offset = number_at(4, 4);
	call->count = number_at(12, 4);
	call->data = body + 16;
	return 0;
}

struct ninep_call await_call(struct side *server, enum ninep_type type)
{
	struct ninep_call call;

	for (;;) {
		CHECK_EQ(0, next_call(server, &call));
		if (call.header.type == type)
			return call;
		CHECK(call.header.type != TFLUSH && call.header.type != TWRITE);
		answer_call(server, call);
	}
}

int serve_to_the_end(struct side *server)
{
	struct ninep_call call;
	int status;

	while (!(status = next_call(server, &call)))
		answer_call(server, call);
	return status;
}

int try_9p_parameter(const char *name, const char *value)
{
	char path[80];
	int fd, err;

	snprintf(path, sizeof(path), "/sys/module/9pnet_xcomm/parameters/%s", name);
	fd = open(path, O_WRONLY);
	CHECK(fd >= 0);
	err = write(fd, value, strlen(value)) < 0 ? errno : 0;
	close(fd);
	return err;
}

void set_9p_parameter(const char *name, const char *value)
{
	CHECK_EQ(0, try_9p_parameter(name, value));
}

int try_mount(const char *host, const char *options)
{
	char all[160];

	snprintf(all, sizeof(all), "trans=xcomm,access=any,noxattr,msize=%zu,%s", MSIZE, options);
	return mount(host, MOUNT_POINT, "9p", 0, all) ? errno : 0;
}

static void mount_and_exit(const struct job *job)
{
	char option[64];

	snprintf(option, sizeof(option), "port=%u,%s", port_of(job->address), mock_options);
	_exit(try_mount(required_env("XCOMM_TEST_ADDR"), option));
}

pid_t start_mount(struct side *server)
{
	return spawn(mount_and_exit, .address = server->address);
}

/* A mount ends by asking for the root's attributes. */
void serve_mount(struct side *server, pid_t mounter)
{
	await_accepted(server);
	answer_call(server, await_call(server, TGETATTR));
	CHECK_EQ(0, await_exit(mounter));
}

void own_the_mount_point(void)
{
	CHECK(!mkdir(MOUNT_POINT, 0700) || errno == EEXIST);
	CHECK_EQ(0, unshare(CLONE_NEWNS));
}

void mount_mock(struct side *server, const char *transport)
{
	own_the_mount_point();
	side_close(server);
	side_open(server, transport, NULL);
	start_listening(server, XCOMM_LISTEN_ACCEPT, NULL);
	set_9p_parameter("transports", transport);
	serve_mount(server, start_mount(server));
}

static void unmount(const struct job *job)
{
	(void)job;
	CHECK_EQ(0, umount(MOUNT_POINT));
}

void unmount_mock(struct side *server)
{
	pid_t child = spawn(unmount, NULL);

	CHECK_EQ(-ENODATA, serve_to_the_end(server));
	CHECK_EQ(0, await_exit(child));
}

static void call_statfs(const struct job *job)
{
	struct statfs result = {};

	CHECK_EQ(job->size ? 0 : EIO, statfs(MOUNT_POINT, &result) ? errno : 0);
	CHECK_EQ(job->size, result.f_blocks);
}

struct caller start_caller(struct side *server, uint64_t blocks)
{
	pid_t pid = spawn(call_statfs, .size = blocks);

	return (struct caller){ pid, await_call(server, TSTATFS).header.tag };
}

void watch_log(void)
{
	kernel_log = open("/dev/kmsg", O_RDONLY | O_NONBLOCK);
	CHECK(kernel_log >= 0);
	CHECK(lseek(kernel_log, 0, SEEK_END) >= 0);
}

bool was_logged(const char *text)
{
	char record[8192];
	ssize_t length;

	while ((length = read(kernel_log, record, sizeof(record))) > 0)
		if (memmem(record, length, text, strlen(text)))
			return true;
	return false;
}
