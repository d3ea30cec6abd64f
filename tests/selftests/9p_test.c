// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* 9pnet_xcomm.ko against a mock server: order, interruption, and what may go wrong. */
#include <errno.h>
#include <fcntl.h>
#include <mntent.h>
#include <sys/mount.h>
#include <sys/vfs.h>

#include "support/files.h"
#include "support/fixture.h"
#include "support/modules.h"
#include "support/ninep.h"
#include "support/stream.h"

/* As in kernel/9p/conn.h. */
#define NR_SENDS 16
#define WRITE_SIZE (100 * KIB)
#define FAIL_PAGE_ALLOC "/sys/kernel/debug/fail_page_alloc/"

static void answer_caller(struct side *server, struct caller caller, uint64_t blocks)
{
	struct statfs_reply reply = statfs_reply(caller.tag, blocks);

	send_bytes(server, &reply, sizeof(reply));
}

static bool mount_works(struct side *server)
{
	struct caller caller = start_caller(server, 77);

	answer_caller(server, caller, 77);
	return !await_exit(caller.pid);
}

/* Every call fails at once, and the unmount needs no server. */
static void check_dead_mount(const char *message)
{
	struct statfs result;

	CHECK(was_logged(message));
	CHECK_EQ(EIO, statfs(MOUNT_POINT, &result) ? errno : 0);
	CHECK_EQ(0, umount(MOUNT_POINT));
}

TEST_F(apart, replies_in_any_order_and_any_pieces_find_their_callers)
{
	struct statfs_reply replies[NR_SENDS + 4];
	struct caller callers[ARRAY_SIZE(replies)];
	const char *bytes = (const char *)replies;
	size_t sent = 0;

	mount_mock(&self->server, variant->transport);
	EXPECT_EQ(variant->id, query(&self->server, self->server.ep).transport);
	for (size_t i = 0; i < ARRAY_SIZE(callers); i++) {
		callers[i] = start_caller(&self->server, i + 1);
		replies[ARRAY_SIZE(replies) - 1 - i] = statfs_reply(callers[i].tag, i + 1);
	}

	/* Pieces that cut headers and bodies, and then many replies in one. */
	for (size_t size = 1; size < 20; sent += size++)
		ASSERT_EQ(0, finish(post_stream_send(&self->server, .buf = (char *)bytes + sent,
						     .size = size, .flags = XCOMM_ACK)));
	send_bytes(&self->server, bytes + sent, sizeof(replies) - sent);

	for (size_t i = 0; i < ARRAY_SIZE(callers); i++)
		EXPECT_EQ(0, await_exit(callers[i].pid));
	unmount_mock(&self->server);
}

/* Tells the server that it is done by a statfs(). */
static void read_and_check(int fd, size_t size)
{
	char *got = blank_buffer(size);
	struct statfs result;

	CHECK_EQ(size, pread(fd, got, size, 0));
	CHECK(!memcmp(got, file_contents(), size));
	fstatfs(fd, &result);
}

static void write_and_read(const struct job *job)
{
	int fd = open(MOUNT_POINT "/file", O_RDWR);

	if (job->extra)
		write_file("/proc/self/make-it-fail", "1");
	CHECK_EQ(job->size, write(fd, file_contents(), job->size));
	read_and_check(fd, job->size);
}

/* Returns the number of calls that it took. */
static unsigned int serve_write(struct side *server, size_t size)
{
	unsigned int nr_calls = 0;

	for (size_t offset = 0; offset < size; nr_calls++) {
		struct ninep_call call = await_call(server, TWRITE);

		CHECK_EQ(offset, call.offset);
		CHECK(call.count <= size - offset);
		CHECK(!memcmp(call.data, file_contents() + offset, call.count));
		offset += call.count;
		answer_call(server, call);
	}
	return nr_calls;
}

/* Its files are closed once the server has gone. */
static void serve_reads_and_go(struct side *server, pid_t reader)
{
	await_call(server, TSTATFS);
	side_close(server);
	CHECK_EQ(0, await_exit(reader));
}

/* diod's are all shorter than what the transport reads ahead. */
TEST_F(apart, long_messages_arrive_whole)
{
	pid_t child;

	mount_mock(&self->server, variant->transport);
	child = spawn(write_and_read, .size = FILE_SIZE);
	EXPECT_EQ(1, serve_write(&self->server, FILE_SIZE));
	serve_reads_and_go(&self->server, child);
	EXPECT_EQ(0, umount(MOUNT_POINT));
}

/* For tasks that ask for it. Returns false in a stock kernel, which cannot. */
static bool fail_large_allocations(bool on)
{
	if (access(FAIL_PAGE_ALLOC, F_OK))
		return false;
	write_file(FAIL_PAGE_ALLOC "task-filter", "Y");
	write_file(FAIL_PAGE_ALLOC "min-order", "3");
	write_file(FAIL_PAGE_ALLOC "ignore-gfp-wait", on ? "N" : "Y");
	write_file(FAIL_PAGE_ALLOC "times", "-1");
	write_file(FAIL_PAGE_ALLOC "verbose", "0");
	write_file(FAIL_PAGE_ALLOC "probability", on ? "100" : "0");
	return true;
}

TEST_F(guest, calls_get_shorter_when_there_is_no_contiguous_memory)
{
	bool failing = fail_large_allocations(true);
	pid_t child;

	mount_mock(&self->server, "local");
	child = spawn(write_and_read, .size = WRITE_SIZE, .extra = failing ? "fail" : NULL);
	EXPECT_EQ(failing ? 7 : 1, serve_write(&self->server, WRITE_SIZE));
	serve_reads_and_go(&self->server, child);
	EXPECT_EQ(0, umount(MOUNT_POINT));
	fail_large_allocations(false);
}

static struct ninep_call kill_and_await_flush(struct side *server, struct caller caller)
{
	struct ninep_call flush;

	CHECK_EQ(0, kill(caller.pid, SIGKILL));
	flush = await_call(server, TFLUSH);
	CHECK_EQ(caller.tag, flush.flushed_tag);
	return flush;
}

TEST_F(guest, a_killed_caller_is_flushed_whether_or_not_its_reply_comes)
{
	mount_mock(&self->server, "local");
	for (int replied = 0; replied <= 1; replied++) {
		struct caller caller = start_caller(&self->server, 1);
		struct ninep_call flush = kill_and_await_flush(&self->server, caller);

		if (replied)
			answer_caller(&self->server, caller, 1);
		answer_call(&self->server, flush);
		EXPECT_EQ(SIGKILL, await_exit(caller.pid));
		EXPECT_TRUE(mount_works(&self->server));
	}
	unmount_mock(&self->server);
}

static void open_and_read(const struct job *job)
{
	read_and_check(open(MOUNT_POINT "/file", O_RDONLY), job->size);
}

TEST_F(guest, the_late_reply_to_a_killed_reader_leaves_nothing_wrong_in_the_cache)
{
	struct side *server = &self->server;
	struct ninep_call read, flush;
	pid_t victim;

	mock_options = "cache=loose,ignoreqv";
	mount_mock(server, "local");
	victim = spawn(open_and_read, .size = 4 * KIB);
	read = await_call(server, TREAD);
	flush = kill_and_await_flush(server, (struct caller){ victim, read.header.tag });
	answer_call(server, read);
	answer_call(server, flush);

	serve_reads_and_go(server, spawn(open_and_read, .size = 4 * KIB));
	EXPECT_EQ(SIGKILL, await_exit(victim));
	EXPECT_EQ(0, umount(MOUNT_POINT));
}

static void open_and_write(const struct job *job)
{
	int fd = open(MOUNT_POINT "/file", O_WRONLY);
	struct statfs result;

	CHECK(fd >= 0);
	CHECK_EQ(0, statfs(MOUNT_POINT, &result));
	stop_self();
	CHECK_EQ(job->size, write(fd, blank_buffer(job->size), job->size));
	stop_self();
}

static bool proc_file_has(pid_t pid, const char *name, const char *wanted)
{
	char path[32], text[2048] = "";
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
	fd = open(path, O_RDONLY);
	CHECK(read(fd, text, sizeof(text) - 1) >= 0);
	close(fd);
	return strstr(text, wanted);
}

static bool is_in_a_write(pid_t pid)
{
	return proc_file_has(pid, "stack", "p9_client_zc_rpc");
}

/* A large send lasts until it is received, so a server that does not read holds them all. */
TEST_F(guest, calls_queue_behind_a_slow_server_and_an_unsent_one_needs_no_flush)
{
	pid_t writers[NR_SENDS + 2], last;

	mount_mock(&self->server, "local");
	for (size_t i = 0; i < ARRAY_SIZE(writers); i++) {
		writers[i] = spawn(open_and_write, .size = WRITE_SIZE + i);
		answer_caller(
			&self->server,
			(struct caller){ .tag = await_call(&self->server, TSTATFS).header.tag }, 1);
		await_stop(writers[i]);
	}
	for (size_t i = 0; i < ARRAY_SIZE(writers); i++) {
		resume(writers[i]);
		WAIT_UNTIL(is_in_a_write(writers[i]) && proc_file_has(writers[i], "stat", ") D "));
	}

	last = writers[NR_SENDS + 1];
	ASSERT_EQ(0, kill(last, SIGKILL));
	WAIT_UNTIL(!is_in_a_write(last));

	for (size_t i = 0; i <= NR_SENDS; i++) {
		struct ninep_call call = await_call(&self->server, TWRITE);

		EXPECT_EQ(WRITE_SIZE + i, call.count);
		answer_call(&self->server, call);
		await_stop(writers[i]);
	}
	EXPECT_TRUE(mount_works(&self->server));

	side_close(&self->server);
	for (size_t i = 0; i < ARRAY_SIZE(writers); i++)
		kill_child(writers[i]);
	EXPECT_EQ(0, umount(MOUNT_POINT));
}

static const struct bad_reply {
	const char *logged;
	uint32_t size; /* as the header gives it; zero for the true one */
	size_t cut; /* the stream ends after this many bytes */
	uint8_t type;
	uint16_t tag;
} bad_replies[] = {
	{ .logged = "of 4097 bytes is longer than the 4096 allowed", .size = 4097 },
	{ .logged = "of 4294967295 bytes is longer", .size = UINT32_MAX },
	{ .logged = "of 6 bytes is shorter than its header", .size = 6 },
	{ .logged = "broke off after 3 bytes", .cut = 3 },
	{ .logged = "broke off after 30 bytes", .cut = 30 },
	{ .logged = "has the unknown tag 999", .tag = 999 },
	{ .logged = "has the unknown tag 65535", .tag = 65535 },
	{ .logged = "of type 121 answers a request of type 8", .type = TCLUNK + 1 },
};

static void send_bad_reply(struct side *server, const struct bad_reply *bad, uint16_t tag)
{
	struct {
		struct statfs_reply reply;
		char excess[2 * 4096];
	} message = { .reply = statfs_reply(bad->tag ?: tag, 1) };
	struct ninep_header *header = &message.reply.header;

	header->size = bad->size ?: header->size;
	header->type = bad->type ?: header->type;
	memset(message.excess, 0xee, sizeof(message.excess));
	send_bytes(server, &message, bad->cut ?: sizeof(message));
	/* It completes as it may: the client is quick to reset the connection. */
	if (bad->cut)
		finish(post_shutdown(server));
}

TEST_F(guest, a_bad_reply_ends_the_connection_and_fails_every_call)
{
	watch_log();
	for (size_t i = 0; i < ARRAY_SIZE(bad_replies); i++) {
		struct caller victim, bystander;

		name_case("a reply %s", bad_replies[i].logged);
		mount_mock(&self->server, "local");
		victim = start_caller(&self->server, 0);
		bystander = start_caller(&self->server, 0);
		send_bad_reply(&self->server, &bad_replies[i], victim.tag);

		ASSERT_EQ(-ECONNRESET, await_event(&self->server, XCOMM_KIND_ERROR).status);
		ASSERT_EQ(0, await_exit(victim.pid));
		ASSERT_EQ(0, await_exit(bystander.pid));
		check_dead_mount(bad_replies[i].logged);
	}
}

static void fail_to_move(const struct job *job)
{
	int fd = open(MOUNT_POINT "/file", O_RDWR);
	char *buf = blank_buffer(job->size);

	/* Linux 6.12 drops the error of an uncached write, whatever the transport. */
	if (job->extra)
		CHECK(write(fd, buf, job->size) <= 0);
	else
		CHECK_EQ(-1, read(fd, buf, job->size));
}

TEST_F(guest, a_reply_cannot_claim_bytes_that_never_moved)
{
	static const struct {
		enum ninep_type call, type;
		uint32_t size, words[2];
	} lies[] = {
		{ TREAD, RLERROR, 23, { 0, 8 } },
		{ TWRITE, RLERROR, 15, { 0, 8 } },
		{ TWRITE, TWRITE + 1, 11, { 4 * KIB + 1 } },
	};

	watch_log();
	for (size_t i = 0; i < ARRAY_SIZE(lies); i++) {
		struct {
			struct ninep_header header;
			uint32_t words[4];
		} NINEP_WIRE reply = {
			{ .size = lies[i].size, .type = lies[i].type },
			{ lies[i].words[0], lies[i].words[1] },
		};
		pid_t child;

		name_case("lie %zu", i);
		mount_mock(&self->server, "local");
		child = spawn(fail_to_move, .size = 4 * KIB,
			      .extra = lies[i].call == TWRITE ? "write" : NULL);
		reply.header.tag = await_call(&self->server, lies[i].call).header.tag;
		send_bytes(&self->server, &reply, lies[i].size);
		ASSERT_EQ(-ECONNRESET, await_event(&self->server, XCOMM_KIND_ERROR).status);
		ASSERT_EQ(0, await_exit(child));
		check_dead_mount("claims more than its request moved");
	}
}

TEST_F(guest, a_second_reply_or_one_after_the_flush_has_an_unknown_tag)
{
	watch_log();
	for (int flushed = 0; flushed <= 1; flushed++) {
		struct caller caller;

		mount_mock(&self->server, "local");
		caller = start_caller(&self->server, 5);
		if (flushed)
			answer_call(&self->server, kill_and_await_flush(&self->server, caller));
		else
			answer_caller(&self->server, caller, 5);
		ASSERT_EQ(flushed ? SIGKILL : 0, await_exit(caller.pid));

		answer_caller(&self->server, caller, 6);
		ASSERT_EQ(-ECONNRESET, await_event(&self->server, XCOMM_KIND_ERROR).status);
		check_dead_mount("has the unknown tag");
	}
}

TEST_F(apart, a_server_that_goes_fails_the_waiting_call_and_its_port_then_refuses)
{
	struct caller caller;

	watch_log();
	mount_mock(&self->server, variant->transport);
	caller = start_caller(&self->server, 0);
	ASSERT_EQ(0, xcomm_listener_close(self->server.worker, self->server.listener));
	ASSERT_EQ(0, finish(post_close(&self->server, .flags = XCOMM_FORCE)));
	EXPECT_EQ(0, await_exit(caller.pid));
	check_dead_mount("the server reset the connection");

	EXPECT_EQ(ECONNREFUSED, WEXITSTATUS(await_exit(start_mount(&self->server))));
	EXPECT_TRUE(was_logged("nobody listens"));
}

TEST_F(guest, a_mount_can_be_rejected_or_killed_while_it_waits)
{
	struct side *server = &self->server;
	pid_t mounter;

	watch_log();
	own_the_mount_point();
	set_9p_parameter("transports", "local");
	side_open(server, "local", NULL);
	start_listening(server, XCOMM_LISTEN_ASK, NULL);

	mounter = start_mount(server);
	ASSERT_EQ(0, xcomm_reject(server->worker, await_event(server, XCOMM_KIND_REQUEST).handle));
	EXPECT_EQ(ECONNREFUSED, WEXITSTATUS(await_exit(mounter)));
	EXPECT_TRUE(was_logged("the server rejected the connection"));

	mounter = start_mount(server);
	await_event(server, XCOMM_KIND_REQUEST);
	kill_child(mounter);
}

TEST_F(guest, local_says_that_a_server_is_on_another_host)
{
	watch_log();
	own_the_mount_point();
	set_9p_parameter("transports", "local");
	EXPECT_EQ(EHOSTUNREACH, try_mount("192.0.2.7", "port=564"));
	EXPECT_TRUE(was_logged("over local: the address is another host's"));
}

TEST_F(guest, a_bad_address_or_port_is_named)
{
	static const char *const hosts[] = { "server", "192.0.2", "192.0.2.256", "192.0.2.1:564",
					     "[2001:db8::1]" };

	watch_log();
	own_the_mount_point();
	for (size_t i = 0; i < ARRAY_SIZE(hosts); i++) {
		name_case("%s", hosts[i]);
		ASSERT_EQ(EINVAL, try_mount(hosts[i], "port=564"));
		ASSERT_TRUE(was_logged("is not a numeric IPv4 or IPv6 address"));
	}
	EXPECT_EQ(EINVAL, try_mount(NULL, "port=564"));
	EXPECT_EQ(EINVAL, try_mount(required_env("XCOMM_TEST_ADDR"), "port=abc"));
	EXPECT_EQ(EINVAL, try_mount(required_env("XCOMM_TEST_ADDR"), "port=0"));
	EXPECT_TRUE(was_logged("the port must be a number from 1 to 65535"));
}

TEST_F(guest, privport_is_refused_by_name)
{
	static const char *const options[] = { "privport", "privport,port=565",
					       "port=565,privport" };
	const char *host = required_env("XCOMM_TEST_ADDR");

	watch_log();
	own_the_mount_point();
	for (size_t i = 0; i < ARRAY_SIZE(options); i++) {
		name_case("%s", options[i]);
		ASSERT_EQ(EINVAL, try_mount(host, options[i]));
		ASSERT_TRUE(was_logged("the option privport is not supported"));
	}

	name_case("the word in another option's value");
	mock_options = "aname=privport";
	mount_mock(&self->server, "local");
	unmount_mock(&self->server);
}

static void mount_ipv6(const struct job *job)
{
	CHECK_EQ(0, try_mount(required_env("XCOMM_TEST_ADDR6"), job->extra));
}

static bool mount_shows(const char *option)
{
	FILE *mounts = setmntent("/proc/self/mounts", "r");
	struct mntent *entry;
	bool found = false;

	while ((entry = getmntent(mounts)))
		found |= !strcmp(entry->mnt_dir, MOUNT_POINT) && hasmntopt(entry, option);
	endmntent(mounts);
	return found;
}

TEST_F(guest, ipv6_the_default_port_and_the_second_transport_work)
{
	struct side *server = &self->server;

	own_the_mount_point();
	side_open(server, "tcp", NULL);
	set_9p_parameter("transports", "LOCAL tcp,local\n");
	for (int port = 564; port <= 565; port++) {
		ASSERT_EQ(0, try_listen(server, test_address6(port), XCOMM_LISTEN_ACCEPT, NULL));
		serve_mount(server, spawn(mount_ipv6, .extra = port == 564 ? "" : "port=565"));
		EXPECT_TRUE(mount_shows("trans=xcomm"));
		EXPECT_EQ(port == 565, mount_shows(port == 565 ? "port=565" : "port"));
		EXPECT_TRUE(mount_works(server));
		unmount_mock(server);
	}
}

TEST_F(guest, a_bad_list_of_transports_changes_nothing)
{
	int fd = open("/sys/module/9pnet_xcomm/parameters/transports", O_RDONLY);
	char text[32] = "";

	watch_log();
	set_9p_parameter("transports", "tcp,rdma");
	EXPECT_EQ(EINVAL, try_9p_parameter("transports", "local,tc"));
	EXPECT_TRUE(was_logged("there is no transport \"tc\""));
	EXPECT_EQ(EINVAL, try_9p_parameter("transports", ",\n"));
	EXPECT_LT(0, read(fd, text, sizeof(text) - 1));
	EXPECT_STREQ("tcp,rdma\n", text);
}

int main(int argc, char **argv)
{
	load_module_until_exit("kernel/9p", "9pnet_xcomm");
	return test_harness_run(argc, argv);
}
