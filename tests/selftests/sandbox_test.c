// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A program gets through xcomm only what it could get through a socket, on every transport. */
#include <fcntl.h>
#include <linux/bpf.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "support/cgroup.h"
#include "support/files.h"
#include "support/fixture.h"
#include "support/netlink.h"
#include "support/raw.h"
#include "support/settings.h"

#define PORT 7021
#define OTHER_PORT 7022

/* Landlock's rights and rules for TCP, which Debian 12's headers lack. */
#define MAY_BIND 1
#define MAY_CONNECT 2
#define RULE_NET_PORT 2

/* A connection that a filter drops shows only by its silence. */
#define BRIEFLY EP_ATTR(.connect_timeout_ms = 300)

static int connect_result(struct side *side, union address address,
			  const struct xcomm_ep_attr *attr)
{
	return xcomm_connect(side->worker, &address.any, sizeof(address), attr, &side->ep) ?:
		       connect_status(side);
}

static int listen_result(struct side *side, unsigned int port)
{
	return try_listen(side, test_address(port), XCOMM_LISTEN_ACCEPT, NULL);
}

/* Allows those rights for that one port, and nothing else. */
static void enter_landlock(uint64_t rights, unsigned int port)
{
	uint64_t handled[] = { 0, MAY_BIND | MAY_CONNECT }, rule[] = { rights, port };
	int fd = syscall(SYS_landlock_create_ruleset, handled, sizeof(handled), 0);

	CHECK(fd >= 0);
	CHECK(!rights || !syscall(SYS_landlock_add_rule, fd, RULE_NET_PORT, rule, 0));
	CHECK_EQ(0, prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	CHECK_EQ(0, syscall(SYS_landlock_restrict_self, fd, 0));
}

TEST_F(apart, landlock_decides_port_by_port)
{
	struct side *client = &self->client, *server = &self->server;
	struct xcomm_address address;

	ASSERT_EQ(0, listen_result(server, OTHER_PORT));
	ASSERT_EQ(0, xcomm_worker_address(server->worker, 0, NULL, &address));
	enter_landlock(MAY_BIND | MAY_CONNECT, PORT);

	EXPECT_EQ(-EACCES, connect_result(client, test_address(OTHER_PORT), NULL));
	EXPECT_EQ(-EACCES, xcomm_connect_worker(client->worker, &address, NULL, &client->ep));
	EXPECT_EQ(-EACCES, listen_result(client, OTHER_PORT + 1));
	EXPECT_EQ(-EACCES, xcomm_worker_address(client->worker, 0, NULL, &address));

	ASSERT_EQ(0, listen_result(server, PORT));
	join_listener(client, server, NULL);
	EXPECT_TRUE(transfer_works(client, server, LARGE));
}

TEST_F(guest, allowed_port_in_an_address_does_not_open_the_others)
{
	struct side *client = &self->client, *server = &self->server;
	struct xcomm_address address;
	const size_t tcp_port = 6;

	side_open(client, "local", NULL);
	side_open(server, "local,tcp", NULL);
	ASSERT_EQ(0, xcomm_worker_address(server->worker, 0, NULL, &address));
	memcpy(address.opaque + tcp_port, &(uint16_t){ htole16(PORT) }, sizeof(uint16_t));
	enter_landlock(MAY_CONNECT, PORT);
	ASSERT_EQ(0, xcomm_connect_worker(client->worker, &address, NULL, &client->ep));
	EXPECT_EQ(-EKEYREJECTED, connect_status(client));
}

/* As in a container. */
TEST_F(apart, sandbox_that_allows_sockets_changes_nothing)
{
	struct side *client = &self->client, *server = &self->server;
	struct xcomm_address address;

	ASSERT_EQ(0, prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	ASSERT_EQ(0, xcomm_worker_address(server->worker, 0, NULL, &address));
	ASSERT_EQ(0, xcomm_connect_worker(client->worker, &address, NULL, &client->ep));
	EXPECT_TRUE(transfer_works(client, server, SMALL));

	ASSERT_EQ(0, try_listen(server, ip_address("::", 0), XCOMM_LISTEN_ACCEPT, NULL));
	EXPECT_EQ(0, connect_result(client, test_address6(port_of(server->address)), NULL));
	EXPECT_EQ(-EHOSTUNREACH, connect_result(client, ip_address("203.0.113.9", PORT), NULL));
}

TEST_F(apart, seccomp_filter_on_connect_applies)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_connect, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = { ARRAY_SIZE(code), code };

	ASSERT_EQ(0, listen_result(&self->server, PORT));
	ASSERT_EQ(0, prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program));
	EXPECT_EQ(-EPERM, connect_result(&self->client, test_address(PORT), NULL));
}

static int show(struct raw *raw, int fd)
{
	return call(raw->worker, XCOMM_IOC_PERMIT, IOC(handle, .handle = fd));
}

static int raw_open_at(struct raw *raw, unsigned long command, unsigned int port)
{
	uint32_t flags = command == XCOMM_IOC_LISTEN ? XCOMM_LISTEN_ACCEPT : 0;

	return call(raw->worker, command,
		    IOC(open, .flags = flags, .addr = test_address(port).reported));
}

TEST_F(guest, program_without_the_library_cannot_skip_its_sandbox)
{
	union address allowed = test_address(PORT);
	int older = socket(AF_INET, SOCK_STREAM, 0), fd;
	struct raw raw;

	side_open(&self->server, "local,tcp", NULL);
	ASSERT_EQ(0, listen_result(&self->server, PORT));
	ASSERT_EQ(0, listen_result(&self->server, OTHER_PORT));
	ASSERT_EQ(0, connect(older, &self->server.address.any, sizeof(allowed)));
	raw_open(&raw, NULL);
	enter_landlock(MAY_CONNECT, PORT);

	EXPECT_EQ(-ENOTSOCK, raw_open_at(&raw, XCOMM_IOC_CONNECT, OTHER_PORT));
	EXPECT_EQ(-ENOTSOCK, raw_open_at(&raw, XCOMM_IOC_LISTEN, 0));
	EXPECT_EQ(-EINVAL, show(&raw, older));
	EXPECT_EQ(-EINVAL, show(&raw, socket(AF_INET, SOCK_DGRAM, 0)));
	EXPECT_EQ(-ENOTSOCK, show(&raw, raw.context));

	fd = socket(AF_INET, SOCK_STREAM, 0);
	ASSERT_EQ(0, connect(fd, &allowed.any, sizeof(allowed)));
	ASSERT_EQ(0, show(&raw, fd));
	EXPECT_EQ(-EACCES, raw_open_at(&raw, XCOMM_IOC_LISTEN, PORT));
	for (int i = 0; i < XCOMM_MAX_PERMITS; i++)
		ASSERT_EQ(0, show(&raw, fd));
	EXPECT_EQ(-E2BIG, show(&raw, fd));
	ASSERT_EQ(0, raw_open_at(&raw, XCOMM_IOC_CONNECT, OTHER_PORT));
	EXPECT_EQ(-EHOSTUNREACH, raw_next(&raw).status);
	EXPECT_EQ(-ENOTSOCK, raw_open_at(&raw, XCOMM_IOC_CONNECT, PORT));
	raw_close(&raw);
}

TEST_F(guest, administrator_can_require_permits_of_all)
{
	struct raw raw;

	raw_open(&raw, NULL);
	ASSERT_EQ(0, set_setting("require_permits", 1));
	EXPECT_EQ(-ENOTSOCK, raw_open_at(&raw, XCOMM_IOC_CONNECT, PORT));
	join_locally(&self->client, &self->server);
	restore_settings();
	raw_close(&raw);
}

/* Gives the process a cgroup with a program that returns @verdict. */
static void enter_cgroup_with(enum bpf_prog_type type, enum bpf_attach_type hook, int verdict)
{
	const struct bpf_insn code[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K, .imm = verdict },
					 { .code = BPF_JMP | BPF_EXIT } };
	static const char license[] = "GPL";
	static union bpf_attr load, attach;

	load.prog_type = type;
	load.expected_attach_type = hook;
	load.insn_cnt = ARRAY_SIZE(code);
	load.insns = (uintptr_t)code;
	load.license = (uintptr_t)license;
	enter_own_cgroup();
	attach.target_fd = open(cgroup_file(getpid(), ""), O_RDONLY);
	attach.attach_bpf_fd = syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof(load));
	attach.attach_type = hook;
	CHECK_EQ(0, syscall(SYS_bpf, BPF_PROG_ATTACH, &attach, sizeof(attach)));
}

/* What a client is told when a filter drops its packets. */
static int dropped(const char *transport)
{
	return strcmp(transport, "tcp") ? -EPERM : -ETIMEDOUT;
}

/* Likewise when the filter is the server's. siw sends through TCP, which waits in vain. */
static int dropped_on_arrival(const char *transport)
{
	return uses_adapter(transport) ? -ETIMEDOUT : dropped(transport);
}

static const struct cgroup_rule {
	enum bpf_prog_type type;
	enum bpf_attach_type hook;
	int verdict;
	bool drops;
	int connect_status;
	int listen_status;
} cgroup_rules[] = {
	{ BPF_PROG_TYPE_CGROUP_SOCK_ADDR, BPF_CGROUP_INET4_CONNECT, 0, false, -EPERM, 0 },
	{ BPF_PROG_TYPE_CGROUP_SOCK_ADDR, BPF_CGROUP_INET4_CONNECT, 1, false, 0, 0 },
	{ BPF_PROG_TYPE_CGROUP_SOCK_ADDR, BPF_CGROUP_INET4_BIND, 0, false, 0, -EPERM },
	{ BPF_PROG_TYPE_CGROUP_SOCK, BPF_CGROUP_INET_SOCK_CREATE, 0, false, -EPERM, -EPERM },
	{ BPF_PROG_TYPE_CGROUP_SKB, BPF_CGROUP_INET_EGRESS, 0, true, 0, 0 },
};

static void try_under_rule(const struct job *job)
{
	const struct cgroup_rule *rule = job->extra;
	struct side side;

	/* The rule counts that holds at the call, and not as the context was made. */
	side_open(&side, job->transport, NULL);
	enter_cgroup_with(rule->type, rule->hook, rule->verdict);
	CHECK_EQ(rule->drops ? dropped(job->transport) : rule->connect_status,
		 connect_result(&side, job->address, rule->drops ? BRIEFLY : NULL));
	CHECK_EQ(rule->listen_status, listen_result(&side, 0));
}

TEST_F(apart, cgroups_programs_apply)
{
	ASSERT_EQ(0, listen_result(&self->server, 0));
	for (size_t i = 0; i < ARRAY_SIZE(cgroup_rules); i++) {
		name_case("rule %zu", i);
		EXPECT_EQ(0, await_exit(spawn(try_under_rule, .transport = variant->transport,
					      .address = self->server.address,
					      .extra = (void *)&cgroup_rules[i])));
	}
}

static void listen_behind_a_filter(const struct job *job)
{
	struct side side;

	enter_cgroup_with(BPF_PROG_TYPE_CGROUP_SKB, BPF_CGROUP_INET_INGRESS, 0);
	side_open(&side, job->transport, NULL);
	CHECK_EQ(0, listen_result(&side, PORT));
	stop_self();
}

TEST_F(apart, listeners_cgroup_keeps_clients_out)
{
	pid_t server = spawn(listen_behind_a_filter, .transport = variant->transport);
	bool is_roce = uses_adapter(variant->transport) && !rdma_is_siw();

	await_stop(server);
	EXPECT_EQ(is_roce ? -EHOSTUNREACH : dropped_on_arrival(variant->transport),
		  connect_result(&self->client, test_address(PORT), is_roce ? NULL : BRIEFLY));
	kill_child(server);
}

static void retry_while_stopped(const struct job *job)
{
	struct side side;

	enter_cgroup_with(BPF_PROG_TYPE_CGROUP_SKB, BPF_CGROUP_INET_EGRESS, 0);
	side_open(&side, "tcp", NULL);
	start_connecting(&side, job->address, NULL);
	stop_self();
}

/* Each attempt soon ends, and a work item makes the next one's socket. */
TEST_F(guest, later_attempts_of_a_stopped_program_are_in_its_cgroup)
{
	uint64_t failed = counter("tcp", XCOMM_A_COUNTERS_FAILED_ATTEMPTS);
	const char *retries = "/proc/sys/net/ipv4/tcp_syn_retries";
	pid_t client;

	ASSERT_EQ(0, unshare(CLONE_NEWNET));
	run("ip link set lo up");
	write_file(retries, "1");
	if (!access("/proc/sys/net/ipv4/tcp_syn_linear_timeouts", F_OK))
		write_file("/proc/sys/net/ipv4/tcp_syn_linear_timeouts", "0");
	side_open(&self->server, "tcp", NULL);
	ASSERT_EQ(0,
		  try_listen(&self->server, ip_address("127.0.0.1", 0), XCOMM_LISTEN_ACCEPT, NULL));
	client = spawn(retry_while_stopped, .address = self->server.address);
	await_stop(client);
	WAIT_UNTIL(counter("tcp", XCOMM_A_COUNTERS_FAILED_ATTEMPTS) >= failed + 2);
	EXPECT_EQ(0, events_waiting(&self->server, XCOMM_KIND_CONNECTED));
	kill_child(client);
}

FIXTURE(firewall)
{
	struct side client, server;
};

FIXTURE_VARIANT(firewall)
{
	const char *transport;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(firewall, local) { "local" };
FIXTURE_VARIANT_ADD(firewall, rdma) { "rdma" };
FIXTURE_VARIANT_ADD(firewall, tcp) { "tcp" };
FIXTURE_VARIANT_ADD(firewall, ud) { "ud" };
/* clang-format on */

FIXTURE_SETUP(firewall)
{
	side_open(&self->client, variant->transport, NULL);
	side_open(&self->server, variant->transport, NULL);
	ASSERT_EQ(0, try_listen(&self->server, ip_address("::", PORT), XCOMM_LISTEN_ACCEPT, NULL));
}

FIXTURE_TEARDOWN(firewall)
{
	CHECK_EQ(0, system("nft flush ruleset"));
	close_sides(_metadata, &self->client, &self->server);
}

static void load_rules(const char *chains)
{
	FILE *nft = popen("nft -f -", "w");

	fprintf(nft, "table inet test {\n%s\n}\n", chains);
	CHECK_EQ(0, pclose(nft));
}

#define CHAIN(hook, rules) "chain " hook " { type filter hook " hook " priority 0; " rules "; }\n"

static void fail_as_the_user(const struct job *job)
{
	struct side side;

	become_user(ORDINARY_USER);
	side_open(&side, job->transport, NULL);
	CHECK_EQ(dropped(job->transport), connect_result(&side, test_address(PORT), BRIEFLY));
	CHECK_EQ(dropped(job->transport), connect_result(&side, test_address6(PORT), BRIEFLY));
}

TEST_F(firewall, rule_for_one_user_stops_only_that_user)
{
	load_rules(CHAIN("output", "meta skuid " STRINGIFY(ORDINARY_USER) " drop"));
	EXPECT_EQ(0, await_exit(spawn(fail_as_the_user, .transport = variant->transport)));
	EXPECT_EQ(0, connect_result(&self->client, test_address(PORT), NULL));
	EXPECT_EQ(0, connect_result(&self->client, test_address6(PORT), NULL));
}

TEST_F(firewall, rule_after_routing_applies_too)
{
	load_rules(CHAIN("postrouting", "meta skuid " STRINGIFY(ORDINARY_USER) " drop"));
	EXPECT_EQ(0, await_exit(spawn(fail_as_the_user, .transport = variant->transport)));
	EXPECT_EQ(0, connect_result(&self->client, test_address(PORT), NULL));
}

/* RDMA never passes the input chain as TCP. */
TEST_F(firewall, rule_for_a_port_stops_clients_on_this_host)
{
	bool is_roce = uses_adapter(variant->transport) && !rdma_is_siw();

	load_rules(CHAIN("input", "tcp dport " STRINGIFY(PORT) " drop"));
	EXPECT_EQ(is_roce ? 0 : dropped_on_arrival(variant->transport),
		  connect_result(&self->client, test_address(PORT), is_roce ? NULL : BRIEFLY));
}

TEST_F(firewall, stateful_firewall_lets_through_what_it_allows)
{
	load_rules(
		CHAIN("input", "policy drop; ct state established accept; ct state invalid drop; "
			       "tcp dport " STRINGIFY(PORT) " ct state new accept")
			CHAIN("output", "ct state invalid drop"));
	for (int i = 0; i < 3; i++) {
		EXPECT_EQ(0, connect_result(&self->client, test_address(PORT), NULL));
		EXPECT_EQ(0, connect_result(&self->client, test_address6(PORT), NULL));
	}
}

TEST_F(guest, tracked_connection_does_not_let_the_next_user_of_its_port_through)
{
	ASSERT_EQ(0, unshare(CLONE_NEWNET));
	run("ip link set lo up");
	run("ip address add %s dev lo", required_env("XCOMM_TEST_ADDR"));
	run("ip address add %s dev lo", required_env("XCOMM_TEST_ADDR6"));
	write_file("/proc/sys/net/ipv4/ip_local_port_range", "40000 40000");
	load_rules(CHAIN("output", "ct state established accept; meta skuid != 0 drop"));
	side_open(&self->client, "local", NULL);
	side_open(&self->server, "local", NULL);
	ASSERT_EQ(0, try_listen(&self->server, ip_address("::", PORT), XCOMM_LISTEN_ACCEPT, NULL));
	ASSERT_EQ(0, connect_result(&self->client, test_address(PORT), NULL));
	ASSERT_EQ(0, connect_result(&self->client, test_address6(PORT), NULL));
	EXPECT_EQ(0, await_exit(spawn(fail_as_the_user, .transport = "local")));
}

TEST_F(firewall, only_tcp_follows_a_redirection)
{
	bool is_tcp = !strcmp(variant->transport, "tcp");

	ASSERT_EQ(0, listen_result(&self->server, OTHER_PORT));
	load_rules("chain nat { type nat hook output priority 0; tcp dport " STRINGIFY(
		OTHER_PORT) " redirect to " STRINGIFY(PORT) "; }");
	EXPECT_EQ(is_tcp ? 0 : -EHOSTUNREACH,
		  connect_result(&self->client, test_address(OTHER_PORT), NULL));
}

TEST_HARNESS_MAIN
