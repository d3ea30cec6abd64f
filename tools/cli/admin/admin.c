// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>

#include <xcomm/ioctl.h>

#include "admin/admin.h"
#include "format/json.h"
#include "admin/record.h"
#include "report.h"

/* The most that the kernel puts into one page of a dump. */
#define PAGE_BYTES 32768
/* The system's rmem_max may allow less. */
#define MONITOR_BUFFER_BYTES (4 << 20)

struct session {
	struct nl_sock *sock;
	int family;
	admin_visitor *visit;
	void *arg;
	bool has_enough;
};

static int admin_check(int result)
{
	if (result < 0)
		die("cannot ask the module over netlink: %s", nl_geterror(result));
	return result;
}

static int admin_on_record(struct nl_msg *message, void *arg)
{
	struct nlmsghdr *header = nlmsg_hdr(message);
	struct session *session = arg;
	struct json_object *record;

	if (header->nlmsg_flags & NLM_F_MULTI && !nlmsg_attrlen(header, GENL_HDRLEN))
		return NL_OK;
	record = record_decode(header);
	session->has_enough = !session->visit(record, session->arg);
	json_object_put(record);
	return NL_OK;
}

/* libnl does not read the kernel's explanation. It follows the capped request. */
static int admin_on_error(struct sockaddr_nl *from, struct nlmsgerr *error, void *arg)
{
	struct nlmsghdr *header = (void *)error - NLMSG_HDRLEN;
	struct nlattr *why = nlmsg_find_attr(header, sizeof(*error), NLMSGERR_ATTR_MSG);

	if (error->error == -EPERM)
		die("no permission; run as root, or with CAP_NET_ADMIN");
	die("%s", why ? nla_get_string(why) : strerror(-error->error));
}

/* A dump that fails part of the way says so in its last message. */
static int admin_on_finish(struct nl_msg *message, void *arg)
{
	struct nlattr *why = nlmsg_find_attr(nlmsg_hdr(message), sizeof(int), NLMSGERR_ATTR_MSG);
	int status = *(int *)nlmsg_data(nlmsg_hdr(message));

	if (status < 0 && why)
		die("%s", nla_get_string(why));
	if (status < 0)
		die("the module could not finish the list: %s", strerror(-status));
	return NL_STOP;
}

static void admin_turn_on(struct session *session, int option)
{
	const int on = 1;

	if (setsockopt(nl_socket_get_fd(session->sock), SOL_NETLINK, option, &on, sizeof(on)))
		admin_check(-nl_syserr2nlerr(errno));
}

/* Whoever may open the device loads the module by that. The family would let anyone. */
static bool admin_load_module(void)
{
	int fd = open(XCOMM_DEVICE_PATH, O_RDWR | O_CLOEXEC);

	return fd >= 0 && !close(fd);
}

/* Returns false without the module. */
static bool admin_find_family(struct session *session)
{
	session->sock = nl_socket_alloc();
	admin_check(session->sock ? genl_connect(session->sock) : -NLE_NOMEM);
	session->family = genl_ctrl_resolve(session->sock, XCOMM_GENL_NAME);
	if (session->family == -NLE_OBJ_NOTFOUND && admin_load_module())
		session->family = genl_ctrl_resolve(session->sock, XCOMM_GENL_NAME);
	return session->family != -NLE_OBJ_NOTFOUND && admin_check(session->family);
}

static void admin_open_session(struct session *session)
{
	if (!admin_find_family(session))
		die_without_module();
	admin_turn_on(session, NETLINK_EXT_ACK);
	admin_turn_on(session, NETLINK_CAP_ACK);
	admin_check(nl_socket_set_msg_buf_size(session->sock, PAGE_BYTES));
	admin_check(nl_socket_modify_cb(session->sock, NL_CB_VALID, NL_CB_CUSTOM, admin_on_record,
					session));
	admin_check(nl_socket_modify_cb(session->sock, NL_CB_FINISH, NL_CB_CUSTOM, admin_on_finish,
					NULL));
	admin_check(nl_socket_modify_err_cb(session->sock, NL_CB_CUSTOM, admin_on_error, NULL));
}

/* Returns after the acknowledgment, or the end of a dump. */
static void admin_request(struct session *session, int command, int flags,
			  const struct admin_arg *args)
{
	struct nl_msg *message = nlmsg_alloc();

	if (!message || !genlmsg_put(message, NL_AUTO_PORT, NL_AUTO_SEQ, session->family, 0, flags,
				     command, XCOMM_GENL_VERSION))
		admin_check(-NLE_NOMEM);
	for (; args && args->type; args++)
		admin_check(nla_put(message, args->type, args->length, args->data));
	admin_check(nl_send_auto(session->sock, message));
	nlmsg_free(message);
	admin_check(nl_recvmsgs_default(session->sock));
}

bool admin_module_is_loaded(void)
{
	struct session session = {};
	bool loaded = admin_find_family(&session);

	nl_socket_free(session.sock);
	return loaded;
}

static bool admin_keep(struct json_object *record, void *arg)
{
	*(struct json_object **)arg = json_object_get(record);
	return true;
}

struct json_object *admin_ask(enum xcomm_genl_cmd command, const struct admin_arg *args)
{
	struct json_object *reply = NULL;
	struct session session = { .visit = admin_keep, .arg = &reply };

	admin_open_session(&session);
	admin_request(&session, command, 0, args);
	nl_socket_free(session.sock);
	return reply;
}

void admin_dump(enum xcomm_genl_cmd command, admin_visitor *visit, void *arg)
{
	struct session session = { .visit = visit, .arg = arg };

	admin_open_session(&session);
	admin_request(&session, command, NLM_F_DUMP, NULL);
	nl_socket_free(session.sock);
}

static bool admin_append(struct json_object *record, void *array)
{
	json_append(array, json_object_get(record));
	return true;
}

struct json_object *admin_collect(enum xcomm_genl_cmd command)
{
	struct json_object *records = json_new_array();

	admin_dump(command, admin_append, records);
	return records;
}

void admin_monitor(void (*started)(void), admin_visitor *visit, void *arg)
{
	struct session session = { .visit = visit, .arg = arg };

	admin_open_session(&session);
	admin_check(nl_socket_set_buffer_size(session.sock, MONITOR_BUFFER_BYTES, 0));
	nl_socket_disable_seq_check(session.sock);
	admin_request(&session, XCOMM_CMD_MONITOR, 0, NULL);
	started();
	while (!session.has_enough) {
		int result = nl_recvmsgs_default(session.sock);

		/* That is how libnl spells ENOBUFS. */
		if (result == -NLE_NOMEM)
			complain("events came faster than they were read, and some are lost");
		else
			admin_check(result);
	}
	nl_socket_free(session.sock);
}
