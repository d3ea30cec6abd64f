/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The module's netlink family, without the command in between. */
#ifndef SUPPORT_NETLINK_H
#define SUPPORT_NETLINK_H

#include <stdbool.h>

#include <netlink/genl/genl.h>

#include <xcomm/netlink.h>

struct asker {
	struct nl_sock *sock;
	int fd;
	int family;

	/* Of the last page. */
	char bytes[32768];
	int length;
	bool ended; /* by an acknowledgment, an error or the end of a dump */
	int status;
	const char *why; /* the extended error message, or NULL */
};

struct asker *open_asker(void);
void close_asker(struct asker *asker);
struct nl_msg *new_request(struct asker *asker, int command, int flags);
/* Both send the request and read the first page. The second returns its status. */
void start_dump(struct asker *asker, int command);
int ask(struct asker *asker, struct nl_msg *request);
/* The halves of ask(). */
void send_request(struct asker *asker, struct nl_msg *request);
int read_answer(struct asker *asker);
void read_page(struct asker *asker);

/* Calls @visit, which may be NULL, for each record of the page; returns how many. */
size_t visit_page(struct asker *asker, void (*visit)(struct nlmsghdr *record, void *arg),
		  void *arg);
uint64_t u64_in(struct nlmsghdr *record, int type);

int set_setting(const char *name, uint64_t value);
/* Only begins the move. */
int ask_to_move(uint64_t ep, uint32_t transport);

#endif
