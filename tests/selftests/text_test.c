// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The library's functions between text and addresses, transports and statuses. */
#include <errno.h>
#include <limits.h>
#include <net/if.h>
#include <netinet/in.h>
#include <string.h>

#include <xcomm/xcomm.h>

#include "kselftest_harness.h"

#define UNTOUCHED 0x5a

static bool untouched(const void *output, size_t size)
{
	for (size_t i = 0; i < size; i++)
		if (((const unsigned char *)output)[i] != UNTOUCHED)
			return false;
	return true;
}

static const char *text_of(const struct sockaddr_storage *addr)
{
	static char text[XCOMM_SOCKADDR_TEXT_SIZE];

	return xcomm_sockaddr_text((const struct sockaddr *)addr, text, sizeof(text)) ?
		       "(refused)" :
		       text;
}

TEST(an_address_reads_back_in_its_plain_form)
{
	static const struct {
		const char *typed, *plain;
	} cases[] = {
		{ "192.0.2.1:7000", "192.0.2.1:7000" },
		{ " \t192.0.2.1:7000 \r\n", "192.0.2.1:7000" },
		{ "192.0.2.1:0", "192.0.2.1:0" },
		{ "192.0.2.1:65535", "192.0.2.1:65535" },
		{ "192.0.2.1:0080", "192.0.2.1:80" },
		{ "[2001:DB8:0:0::1]:7000", "[2001:db8::1]:7000" },
		{ "[fe80::1%lo]:7000", "[fe80::1%lo]:7000" },
		{ "[fe80::1%1]:7000", "[fe80::1%lo]:7000" },
	};
	struct sockaddr_storage addrs[4];

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		ASSERT_EQ(1, xcomm_resolve(cases[i].typed, addrs, ARRAY_SIZE(addrs)))
		TH_LOG("for '%s'", cases[i].typed);
		EXPECT_STREQ(cases[i].plain, text_of(&addrs[0]));
	}
}

TEST(a_scoped_address_has_its_port_and_interface)
{
	struct sockaddr_storage addr;
	const struct sockaddr_in6 *ipv6 = (struct sockaddr_in6 *)&addr;

	ASSERT_EQ(1, xcomm_resolve("[fe80::1%lo]:7000", &addr, 1));
	EXPECT_EQ(AF_INET6, ipv6->sin6_family);
	EXPECT_EQ(htons(7000), ipv6->sin6_port);
	EXPECT_EQ(if_nametoindex("lo"), ipv6->sin6_scope_id);
}

TEST(a_port_alone_is_the_wildcard_of_both_families)
{
	struct sockaddr_storage addrs[4];

	ASSERT_EQ(2, xcomm_resolve(":7000", addrs, ARRAY_SIZE(addrs)));
	EXPECT_STREQ("[::]:7000", text_of(&addrs[0]));
	EXPECT_STREQ("0.0.0.0:7000", text_of(&addrs[1]));
}

TEST(a_star_is_the_wildcard_of_both_families)
{
	struct sockaddr_storage addrs[4];

	ASSERT_EQ(2, xcomm_resolve(" *:7000\n", addrs, ARRAY_SIZE(addrs)));
	EXPECT_STREQ("[::]:7000", text_of(&addrs[0]));
	EXPECT_STREQ("0.0.0.0:7000", text_of(&addrs[1]));
}

TEST(no_more_addresses_are_stored_than_there_is_room_for)
{
	static const char *const texts[] = { ":7000", "*:7000", " 7000\r", "localhost:7000" };
	struct sockaddr_storage addrs[2];

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		memset(addrs, UNTOUCHED, sizeof(addrs));
		EXPECT_EQ(-EINVAL, xcomm_resolve(texts[i], addrs, 0));
		EXPECT_EQ(1, xcomm_resolve(texts[i], addrs, 1));
		EXPECT_TRUE(untouched(&addrs[1], sizeof(addrs[1])));
	}
}

TEST(a_name_gives_each_of_its_addresses_once)
{
	struct sockaddr_storage addrs[8];
	int count = xcomm_resolve("localhost:7000", addrs, ARRAY_SIZE(addrs));
	int loopbacks = 0;

	for (int i = 0; i < count; i++)
		loopbacks += !strcmp("127.0.0.1:7000", text_of(&addrs[i]));
	EXPECT_EQ(1, loopbacks);
}

TEST(a_bad_address_gives_its_cause_and_stores_nothing)
{
	static const struct {
		const char *typed;
		int status;
	} cases[] = {
		{ "", -EINVAL },
		{ ":", -EINVAL },
		{ "70000", -ERANGE },
		{ "192.0.2.1", -EINVAL },
		{ "192.0.2.1:", -EINVAL },
		{ "192.0.2.1:-1", -EINVAL },
		{ "192.0.2.1:http", -EINVAL },
		{ "192.0.2.1:70 00", -EINVAL },
		{ "192.0.2.1 :7000", -EINVAL },
		{ "192.0.2:7000", -EINVAL },
		{ "192.0.2.256:7000", -EINVAL },
		{ "192.0.2.010:7000", -EINVAL },
		{ "tcp://192.0.2.1:7000", -EINVAL },
		{ "2001:db8::1:7000", -EINVAL },
		{ "::1:7000", -EINVAL },
		{ "[::1]", -EINVAL },
		{ "[::1:7000", -EINVAL },
		{ "[]:7000", -EINVAL },
		{ "[*]:7000", -EINVAL },
		{ "*", -EINVAL },
		{ "[192.0.2.1]:7000", -EINVAL },
		{ "192.0.2.1:65536", -ERANGE },
		{ "192.0.2.1:18446744073709558616", -ERANGE },
		{ "[fe80::1%absent0]:7000", -ENXIO },
		/* Not a possible name, so no server is asked. */
		{ "no..host:7000", -ENXIO },
	};
	struct sockaddr_storage addr;

	memset(&addr, UNTOUCHED, sizeof(addr));
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		EXPECT_EQ(cases[i].status, xcomm_resolve(cases[i].typed, &addr, 1))
		TH_LOG("for '%s'", cases[i].typed);
	}
	EXPECT_TRUE(untouched(&addr, sizeof(addr)));
}

TEST(an_overlong_host_is_refused)
{
	struct sockaddr_storage addr;
	char text[4096];

	memset(text, 'a', sizeof(text));
	memcpy(text + sizeof(text) - sizeof(":1"), ":1", sizeof(":1"));
	EXPECT_EQ(-EINVAL, xcomm_resolve(text, &addr, 1));
}

TEST(only_ip_addresses_have_a_text)
{
	const struct sockaddr_storage addr = { .ss_family = AF_UNIX };
	char text[XCOMM_SOCKADDR_TEXT_SIZE];

	memset(text, UNTOUCHED, sizeof(text));
	EXPECT_EQ(-EAFNOSUPPORT,
		  xcomm_sockaddr_text((const struct sockaddr *)&addr, text, sizeof(text)));
	EXPECT_TRUE(untouched(text, sizeof(text)));
}

TEST(a_text_that_does_not_fit_is_not_written)
{
	struct sockaddr_storage addr;
	char text[sizeof("192.0.2.1:7000")];

	ASSERT_EQ(1, xcomm_resolve("192.0.2.1:7000", &addr, 1));
	memset(text, UNTOUCHED, sizeof(text));
	EXPECT_EQ(-ERANGE, xcomm_sockaddr_text((struct sockaddr *)&addr, text, sizeof(text) - 1));
	EXPECT_TRUE(untouched(text, sizeof(text)));
	ASSERT_EQ(0, xcomm_sockaddr_text((struct sockaddr *)&addr, text, sizeof(text)));
	EXPECT_STREQ("192.0.2.1:7000", text);
}

TEST(a_list_of_transports_keeps_its_order_however_it_is_typed)
{
	static const char *const texts[] = {
		"rdma,tcp",   "RDMA, tcp",	"rdma tcp ",
		"rdma,tcp\r", ",rdma,,tcp,",	"rdma,tcp,rdma,tcp,rdma,tcp,rdma,tcp,rdma",
		"^local,ud",  " ^ Local, UD\r",
	};
	const uint8_t wanted[XCOMM_MAX_TRANSPORTS] = { XCOMM_TRANSPORT_RDMA, XCOMM_TRANSPORT_TCP };
	uint8_t got[XCOMM_MAX_TRANSPORTS];

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		memset(got, UNTOUCHED, sizeof(got));
		ASSERT_EQ(0, xcomm_parse_transports(texts[i], got));
		EXPECT_EQ(0, memcmp(wanted, got, sizeof(got)))
		TH_LOG("for '%s'", texts[i]);
	}
}

TEST(leaving_rdma_out_leaves_ud_out_too)
{
	uint8_t got[XCOMM_MAX_TRANSPORTS];

	ASSERT_EQ(0, xcomm_parse_transports("^rdma", got));
	EXPECT_STREQ(((char[]){ XCOMM_TRANSPORT_LOCAL, XCOMM_TRANSPORT_TCP, 0 }), (char *)got);
	ASSERT_EQ(0, xcomm_parse_transports("^local", got));
	EXPECT_STREQ(((char[]){ XCOMM_TRANSPORT_RDMA, XCOMM_TRANSPORT_UD, XCOMM_TRANSPORT_TCP, 0 }),
		     (char *)got);
}

TEST(an_empty_list_of_transports_is_the_default)
{
	const uint8_t wanted[XCOMM_MAX_TRANSPORTS] = {};
	uint8_t got[XCOMM_MAX_TRANSPORTS];

	memset(got, UNTOUCHED, sizeof(got));
	ASSERT_EQ(0, xcomm_parse_transports("All ", got));
	EXPECT_EQ(0, memcmp(wanted, got, sizeof(got)));
	ASSERT_EQ(0, xcomm_parse_transports(" ", got));
	EXPECT_EQ(0, memcmp(wanted, got, sizeof(got)));
}

TEST(an_unknown_transport_spoils_the_whole_list)
{
	static const char *const texts[] = { "udp",	  "tcp,udp", "rdm",
					     "rdmax",	  "none",    "tcp;rdma",
					     "^",	  "^udp",    "^local,rdma,tcp",
					     "tcp,^rdma", "all,tcp" };
	uint8_t got[XCOMM_MAX_TRANSPORTS];

	memset(got, UNTOUCHED, sizeof(got));
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		EXPECT_EQ(-EPROTONOSUPPORT, xcomm_parse_transports(texts[i], got))
		TH_LOG("for '%s'", texts[i]);
	}
	EXPECT_TRUE(untouched(got, sizeof(got)));
}

TEST(every_transport_has_a_name)
{
	EXPECT_STREQ("local", xcomm_transport_name(XCOMM_TRANSPORT_LOCAL));
	EXPECT_STREQ("rdma", xcomm_transport_name(XCOMM_TRANSPORT_RDMA));
	EXPECT_STREQ("tcp", xcomm_transport_name(XCOMM_TRANSPORT_TCP));
	EXPECT_STREQ("none", xcomm_transport_name(XCOMM_TRANSPORT_NONE));
	EXPECT_STREQ("none", xcomm_transport_name(UINT_MAX));
}

TEST(a_status_is_told_in_xcomms_sense_where_it_has_one)
{
	EXPECT_STREQ("Success", xcomm_strerror(0));
	EXPECT_STREQ("Rejected by the listener", xcomm_strerror(-ECONNREFUSED));
	EXPECT_TRUE(strstr(xcomm_strerror(-EDQUOT), "user_memory"));
	EXPECT_STREQ(strerror(EADDRINUSE), xcomm_strerror(-EADDRINUSE));
	EXPECT_STREQ("Unknown status", xcomm_strerror(1));
	EXPECT_STREQ("Unknown status", xcomm_strerror(INT_MIN));
}

TEST_HARNESS_MAIN
