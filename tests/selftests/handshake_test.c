// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The handshake over tcp, with the test on the path between the two sides, or as a stranger. */
#include <poll.h>

#include "support/files.h"
#include "support/fixture.h"
#include "support/wire.h"

#define KEY .auth_key = "the key"
#define RECORD_HEADER 8
#define WELCOME_AT(field) (RECORD_HEADER + offsetof(struct xcomm_frame_welcome, field))

/* The client speaks at the even ones. */
enum step {
	GREETING,
	ANSWER,
	HELLO,
	WELCOME,
	NR_STEPS
};

static const size_t lengths[NR_STEPS] = {
	8 + sizeof(struct xcomm_greeting),
	16 + sizeof(struct xcomm_answer),
	RECORD_HEADER + sizeof(struct xcomm_frame_hello),
	RECORD_HEADER + sizeof(struct xcomm_frame_welcome),
};

FIXTURE(path)
{
	struct side client, server;
	struct xcomm_ep_attr attr;
	union address address; /* where the client finds the test */
	int listener;
	int fds[2]; /* to the client, and to the server */
	u8 said[NR_STEPS][128];
};

FIXTURE_VARIANT(path)
{
	uint32_t flags;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(path, clear) {};
FIXTURE_VARIANT_ADD(path, encrypted) { XCOMM_EP_ENCRYPT };
/* clang-format on */

FIXTURE_SETUP(path)
{
	socklen_t size = sizeof(self->address);

	self->attr = *EP_ATTR(KEY, .flags = variant->flags);
	side_open(&self->client, "tcp", NULL);
	side_open(&self->server, "tcp", NULL);
	start_listening(&self->server, XCOMM_LISTEN_ACCEPT, &self->attr);

	self->address = test_address(0);
	self->listener = socket(AF_INET, SOCK_STREAM, 0);
	ASSERT_EQ(0, bind(self->listener, &self->address.any, size));
	ASSERT_EQ(0, listen(self->listener, 1));
	ASSERT_EQ(0, getsockname(self->listener, &self->address.any, &size));
}

FIXTURE_TEARDOWN(path)
{
	close_sides(_metadata, &self->client, &self->server);
}

static int dial(union address address)
{
	int fd = socket(AF_INET, SOCK_STREAM, 0);

	CHECK_EQ(0, connect(fd, &address.any, sizeof(address)));
	return fd;
}

static void intercept(FIXTURE_DATA(path) * self)
{
	start_connecting(&self->client, self->address, &self->attr);
	self->fds[0] = accept(self->listener, NULL, NULL);
	self->fds[1] = dial(self->server.address);
}

static void hang_up(FIXTURE_DATA(path) * self)
{
	close(self->fds[0]);
	close(self->fds[1]);
}

/* Returns false if the side has ended the connection instead. */
static bool hear(int fd, void *bytes, size_t length)
{
	CHECK_EQ(1, poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, ms_until(deadline())));
	return recv(fd, bytes, length, MSG_WAITALL) == (ssize_t)length;
}

static bool hear_step(FIXTURE_DATA(path) * self, enum step step)
{
	return hear(self->fds[step % 2], self->said[step], lengths[step]);
}

static void tell_step(FIXTURE_DATA(path) * self, enum step step, size_t length)
{
	send(self->fds[!(step % 2)], self->said[step], length, MSG_NOSIGNAL);
}

static bool relay(FIXTURE_DATA(path) * self, enum step first, enum step end)
{
	for (enum step step = first; step < end; step++) {
		if (!hear_step(self, step))
			return false;
		tell_step(self, step, lengths[step]);
	}
	return true;
}

/* All but padding, and what only further lanes use. In the clear nothing binds WELCOME's id. */
static bool is_checked(enum step step, size_t at, bool is_encrypted)
{
	if (step == ANSWER)
		return at <= 8 || at >= 16;
	if (step != WELCOME || at < WELCOME_AT(source))
		return true;
	if (!is_encrypted)
		return at >= WELCOME_AT(proof.signature);
	return at < WELCOME_AT(endpoint) || at >= WELCOME_AT(proof);
}

static void spoil_or_cut(FIXTURE_DATA(path) * self, enum step step, size_t at, bool cuts)
{
	name_case("step %d, %s at byte %zu", step, cuts ? "cut" : "spoilt", at);
	intercept(self);
	CHECK(relay(self, GREETING, step) && hear_step(self, step));
	self->said[step][at] ^= 1;
	tell_step(self, step, cuts ? at : lengths[step]);

	/* A spoilt length would have a side wait for more. */
	if (cuts || step >= HELLO)
		shutdown(self->fds[!(step % 2)], SHUT_WR);
	if (step < WELCOME)
		CHECK(!relay(self, step + 1, NR_STEPS));
	hang_up(self);

	CHECK(connect_status(&self->client));
	CHECK_EQ(0, finish(post_close(&self->client)));
	if (step == WELCOME) {
		await_accepted(&self->server);
		CHECK_EQ(0, finish(post_close(&self->server, .flags = XCOMM_FORCE)));
	}
	CHECK_EQ(0, events_waiting(&self->server, XCOMM_KIND_CONNECTED));
}

TEST_F(path, handshake_that_is_spoilt_or_cut_at_any_byte_lets_nobody_in)
{
	size_t stride = getenv("XCOMM_TEST_BRIEF") ? 13 : 1;
	size_t first = atoi(required_env("XCOMM_TEST_SEED")) % stride;

	for (enum step step = GREETING; step < NR_STEPS; step++) {
		for (size_t at = first; at < lengths[step]; at += stride) {
			if (is_checked(step, at, variant->flags))
				spoil_or_cut(self, step, at, false);
			if (at < stride || at % 8 == 7)
				spoil_or_cut(self, step, at, true);
		}
	}
	join_listener(&self->client, &self->server, &self->attr);
}

TEST_F(path, recorded_handshake_serves_neither_side_again)
{
	intercept(self);
	ASSERT_TRUE(relay(self, GREETING, NR_STEPS));
	ASSERT_EQ(0, connect_status(&self->client));
	await_accepted(&self->server);
	hang_up(self);

	intercept(self);
	for (enum step step = GREETING; step < NR_STEPS; step++) {
		u8 fresh[sizeof(self->said[step])];

		EXPECT_EQ(step < WELCOME, hear(self->fds[step % 2], fresh, lengths[step]));
		tell_step(self, step, lengths[step]);
	}
	EXPECT_EQ(-EKEYREJECTED, connect_status(&self->client));
	EXPECT_EQ(0, events_waiting(&self->server, XCOMM_KIND_CONNECTED));
	hang_up(self);
}

/* Takes what the client sends, until that is @least bytes. */
static size_t overhear(FIXTURE_DATA(path) * self, u8 *bytes, size_t room, size_t least)
{
	size_t length = 0;

	while (length < least) {
		ssize_t got = recv(self->fds[0], bytes + length, room - length, 0);

		CHECK(got > 0);
		length += got;
	}
	return length;
}

TEST_F(path, only_encryption_hides_a_message_and_shows_a_changed_one)
{
	struct op *send_op, *recv_op = post_recv(&self->server, .size = SMALL);
	u8 bytes[2 * SMALL];
	size_t length;

	intercept(self);
	ASSERT_TRUE(relay(self, GREETING, NR_STEPS));
	await_accepted(&self->server);
	send_op = post_send(&self->client, .size = SMALL);
	length = overhear(self, bytes, sizeof(bytes), SMALL);
	EXPECT_EQ(!variant->flags, !!memmem(bytes, length, send_op->args.buf, 64));

	bytes[SMALL / 2] ^= 1;
	ASSERT_EQ(length, send(self->fds[1], bytes, length, 0));
	if (variant->flags) {
		EXPECT_EQ(-EPROTO, await_event(&self->server, XCOMM_KIND_ERROR).status);
		EXPECT_TRUE(is_pending(recv_op));
	} else {
		EXPECT_EQ(0, finish(recv_op));
	}
	hang_up(self);
}

TEST_F(path, frame_slipped_in_behind_hello_does_not_pass_for_an_encrypted_one)
{
	struct xcomm_frame_short forged = { .head = HEAD(SHORT, 0, forged, 0) };
	struct op *recv_op = post_recv(&self->server, .size = SMALL);

	intercept(self);
	ASSERT_TRUE(relay(self, GREETING, HELLO) && hear_step(self, HELLO));
	self->said[HELLO][4] += sizeof(forged);
	memcpy(self->said[HELLO] + lengths[HELLO], &forged, sizeof(forged));
	tell_step(self, HELLO, lengths[HELLO] + sizeof(forged));
	EXPECT_EQ(!variant->flags, hear_step(self, WELCOME));
	EXPECT_TRUE(variant->flags ? is_pending(recv_op) : !finish(recv_op));
	hang_up(self);
}

/* Returns the reason of the rejection, or zero. */
static u8 knock_with(int fd, const struct xcomm_greeting *greeting)
{
	u8 hello[8 + sizeof(*greeting)] = "xcomm?\1", answer[16 + sizeof(struct xcomm_answer)];

	memcpy(hello + 8, greeting, sizeof(*greeting));
	CHECK_EQ(sizeof(hello), send(fd, hello, sizeof(hello), 0));
	CHECK(hear(fd, answer, sizeof(answer)));
	return answer[8];
}

TEST_F(guest, client_of_an_open_listener_cannot_pose_as_another_worker)
{
	struct side *client = &self->client, *server = &self->server;
	struct wire wire = {};
	struct op *recv_op;

	side_open(client, "tcp", NULL);
	side_open(server, "tcp", NULL);
	start_listening(server, XCOMM_LISTEN_ACCEPT, NULL);
	recv_op = post_recv(server, .handle = peer_of(client), .size = SMALL);
	wire.claims = peer_of(client);

	EXPECT_FALSE(wire_join(&wire, server->address));
	join_listener(client, server, NULL);
	EXPECT_FALSE(wire_join(&wire, server->address));
	EXPECT_EQ(0, events_waiting(server, XCOMM_KIND_CONNECTED));
	EXPECT_TRUE(delivered(post_send(client, .size = SMALL), recv_op));
}

TEST_F(guest, peer_of_the_first_release_is_told_that_the_versions_differ)
{
	struct xcomm_greeting greeting = wire_greeting();
	int fd;

	side_open(&self->server, "tcp", NULL);
	start_listening(&self->server, XCOMM_LISTEN_ACCEPT, EP_ATTR(KEY));
	greeting.oldest = 1;
	greeting.newest = 1;
	fd = dial(self->server.address);
	EXPECT_EQ(XCOMM_REJECT_VERSION, knock_with(fd, &greeting));
	close(fd);
	EXPECT_EQ(0, system("dmesg | grep -q 'speaks wire version 1, and this host version 2'"));
}

TEST_F(guest, job_keeps_running_in_a_flood_of_strangers)
{
	struct side *client = &self->client, *server = &self->server;
	uint64_t failures = counter("tcp", XCOMM_A_COUNTERS_AUTH_FAILURES);
	struct xcomm_greeting greeting = wire_greeting();
	const int nr = scaled(400, 40);

	side_open(client, "tcp", NULL);
	side_open(server, "tcp", WORKER_ATTR(.max_handshakes = 2));
	start_listening(server, XCOMM_LISTEN_ACCEPT, EP_ATTR(KEY));
	join_listener(client, server, EP_ATTR(KEY));
	greeting.flags = XCOMM_GREETING_KEYED;

	/* Each round leaves one that is silent, and one that has been turned away but stays. */
	for (int i = 0; i < nr; i++) {
		dial(server->address);
		memcpy(greeting.mac, &i, sizeof(i));
		ASSERT_EQ(XCOMM_REJECT_KEY, knock_with(dial(server->address), &greeting));
		if (i % 20 == 0)
			ASSERT_TRUE(transfer_works(client, server, LARGE));
	}
	EXPECT_EQ(2, usage(XCOMM_A_USAGE_ENDPOINTS));
	EXPECT_EQ(failures + nr, counter("tcp", XCOMM_A_COUNTERS_AUTH_FAILURES));
	join_listener(client, server, EP_ATTR(KEY));
}

static void wait_for_ever(const struct job *job)
{
	struct xcomm_completion event;
	struct side side;

	side_open(&side, "tcp", NULL);
	CHECK_EQ(0, try_listen(&side, job->address, XCOMM_LISTEN_ACCEPT, EP_ATTR(KEY)));
	stop_self();
	xcomm_wait(side.worker, &event, 1, -1);
}

static long count_files(void)
{
	return number_in_file("/proc/sys/fs/file-nr", "");
}

TEST_F(guest, strangers_leave_no_files_with_a_server_that_never_wakes)
{
	pid_t server = spawn(wait_for_ever, .address = test_address(7041));
	struct xcomm_greeting greeting = wire_greeting();
	long files;

	await_stop(server);
	resume(server);
	await_sleep(server);
	files = count_files();
	for (int i = 0; i < 200; i++) {
		int fd = dial(test_address(7041));

		ASSERT_EQ(XCOMM_REJECT_KEY, knock_with(fd, &greeting));
		close(fd);
	}
	/* Each CPU adds its count to the total in steps of 32. */
	WAIT_UNTIL(count_files() < files + 130);
	kill_child(server);
}

TEST_HARNESS_MAIN
