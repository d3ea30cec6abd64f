// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <stdlib.h>

#include <netlink/genl/ctrl.h>

#include "check.h"
#include "netlink.h"

struct asker *open_asker(void)
{
	struct asker *asker = calloc(1, sizeof(*asker));
	struct nl_sock *sock = nl_socket_alloc();
	const int on = 1;

	CHECK(asker && sock);
	CHECK_EQ(0, genl_connect(sock));
	asker->sock = sock;
	asker->fd = nl_socket_get_fd(sock);
	asker->family = genl_ctrl_resolve(sock, XCOMM_GENL_NAME);
	CHECK(asker->family > 0);
	CHECK_EQ(0, setsockopt(asker->fd, SOL_NETLINK, NETLINK_EXT_ACK, &on, sizeof(on)));
	CHECK_EQ(0, setsockopt(asker->fd, SOL_NETLINK, NETLINK_CAP_ACK, &on, sizeof(on)));
	return asker;
}

void close_asker(struct asker *asker)
{
	nl_socket_free(asker->sock);
	free(asker);
}

struct nl_msg *new_request(struct asker *asker, int command, int flags)
{
	struct nl_msg *request = nlmsg_alloc();

	CHECK(request && genlmsg_put(request, 0, 0, asker->family, 0, NLM_F_REQUEST | flags,
				     command, XCOMM_GENL_VERSION));
	return request;
}

static void note_end(struct asker *asker, struct nlmsghdr *last)
{
	bool is_error = last->nlmsg_type == NLMSG_ERROR;
	struct nlattr *why;

	why = nlmsg_find_attr(last, is_error ? sizeof(struct nlmsgerr) : sizeof(int),
			      NLMSGERR_ATTR_MSG);
	asker->ended = true;
	asker->status = *(int *)nlmsg_data(last);
	asker->why = why ? nla_get_string(why) : NULL;
}

void read_page(struct asker *asker)
{
	struct nlmsghdr *message = (struct nlmsghdr *)asker->bytes;
	int left;

	asker->length = recv(asker->fd, asker->bytes, sizeof(asker->bytes), 0);
	CHECK(asker->length > 0);
	asker->ended = false;
	asker->status = 0;
	for (left = asker->length; nlmsg_ok(message, left); message = nlmsg_next(message, &left))
		if (message->nlmsg_type == NLMSG_ERROR || message->nlmsg_type == NLMSG_DONE)
			note_end(asker, message);
}

void send_request(struct asker *asker, struct nl_msg *request)
{
	CHECK(send(asker->fd, nlmsg_hdr(request), nlmsg_hdr(request)->nlmsg_len, 0) > 0);
	nlmsg_free(request);
}

int read_answer(struct asker *asker)
{
	read_page(asker);
	/* A dump's empty first message. */
	if (!asker->ended && asker->length == NLMSG_HDRLEN + GENL_HDRLEN)
		read_page(asker);
	return asker->status;
}

int ask(struct asker *asker, struct nl_msg *request)
{
	send_request(asker, request);
	return read_answer(asker);
}

void start_dump(struct asker *asker, int command)
{
	CHECK_EQ(0, ask(asker, new_request(asker, command, NLM_F_DUMP)));
}

size_t visit_page(struct asker *asker, void (*visit)(struct nlmsghdr *record, void *arg), void *arg)
{
	struct nlmsghdr *message = (struct nlmsghdr *)asker->bytes;
	size_t count = 0;

	CHECK_EQ(0, asker->status);
	for (int left = asker->length; nlmsg_ok(message, left);
	     message = nlmsg_next(message, &left)) {
		if (message->nlmsg_type != asker->family)
			continue;
		if (visit)
			visit(message, arg);
		count++;
	}
	return count;
}

uint64_t u64_in(struct nlmsghdr *record, int type)
{
	struct nlattr *attr = nlmsg_find_attr(record, GENL_HDRLEN, type);

	CHECK(attr);
	return nla_get_u64(attr);
}

int set_setting(const char *name, uint64_t value)
{
	struct asker *asker = open_asker();
	struct nl_msg *request = new_request(asker, XCOMM_CMD_SET_SETTING, NLM_F_ACK);

	CHECK_EQ(0, nla_put_string(request, XCOMM_A_NAME, name));
	CHECK_EQ(0, nla_put_u64(request, XCOMM_A_VALUE, value));
	return ask(asker, request);
}

int ask_to_move(uint64_t ep, uint32_t transport)
{
	struct asker *asker = open_asker();
	struct nl_msg *request = new_request(asker, XCOMM_CMD_MOVE_ENDPOINT, 0);
	int status;

	CHECK_EQ(0, nla_put_u64(request, XCOMM_A_ID, ep << 4 >> 4));
	CHECK_EQ(0, nla_put_u32(request, XCOMM_A_TRANSPORT, transport));
	status = ask(asker, request);
	close_asker(asker);
	return status;
}
