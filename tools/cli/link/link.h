/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A connection between two xcomm commands. Any failure ends the program with a message. */
#ifndef XCOMM_CLI_LINK_H
#define XCOMM_CLI_LINK_H

#include <getopt.h>
#include <setjmp.h>
#include <stdbool.h>
#include <stdnoreturn.h>

#include <xcomm/xcomm.h>

#include "link/key.h"
#include "util.h"

/* The link's own tag and user data, for the message of link_abort(). */
#define LINK_ABORT UINT64_MAX
#define LINK_CAUSE_SIZE 256

/* Who may be at the other end. Each command's table has these, for link_take_option(). */
/* clang-format off */
#define OPEN_OPTION "open", no_argument, NULL, 'O'
#define KEY_FILE_OPTION "key-file", required_argument, NULL, 'K'
#define ENCRYPT_OPTION "encrypt", required_argument, NULL, 'E'
#define LINK_HELP(encryption)									\
	"Both ends need the same key: that in XCOMM_KEY or, made on first use, the file\n"	\
	"~/.config/xcomm/key. On a terminal the listener prints a line for the other end.\n"	\
	"\n"											\
	"  --key-file FILE             use the key in FILE, and make it if need be\n"		\
	"  --open                      use no key, so the other end may be anybody\n"		\
	"  --encrypt always|tcp|never  always keeps off rdma, which is not encrypted ("		\
	encryption ")\n\n"
/* clang-format on */

/* What a pair of commands does together. */
struct service {
	uint64_t id; /* the client's id, by which a listener knows its peer from a stray */
	const char *server_command;
	const char *client_command;
	const char *client_operands; /* after the address */
	const char *server_role;
	const char *client_role;
};

/* Operations may be outstanding at exit, so a link must be static, like their buffers. */
struct link {
	/* The caller's to set, after link_init(). */
	struct xcomm_ep_attr attr;
	uint32_t worker_flags;
	bool spin;
	struct link *front; /* the one that listens for it, if that is another */
	jmp_buf *on_failure; /* if set, a failure goes there after its message, without a worker */

	bool is_open;
	bool has_chosen_encryption;
	const char *key_file;
	const struct key *key; /* NULL if it is open */

	const char *address;
	struct sockaddr_storage addrs[8];
	unsigned int nr_addrs;

	struct xcomm_context *context;
	struct xcomm_worker *worker;
	xcomm_handle listener;
	xcomm_handle ep;
	const char *peer_role;
	const char *transport;
	char peer_failure[LINK_CAUSE_SIZE];

	/* Collected, and not yet handed out from @next on. */
	struct xcomm_completion batch[64];
	unsigned int next;
	unsigned int collected;
};

/* link_setup.c. Connecting or accepting again moves the link to a new endpoint. */
/* Before link_init(). Returns whether the option was one of the three above. */
bool link_take_option(struct link *link, const struct option *option);
/* @encryption is the XCOMM_EP_* flag for a link with a key, unless the user has chosen. */
void link_init(struct link *link, const char *address, uint32_t encryption);
void link_connect(struct link *link, const struct service *service);
void link_listen(struct link *link, const struct service *service);
/* Gives @link a worker of its own, on which it can accept the clients of @front. */
void link_stand_behind(struct link *link, struct link *front);
void link_accept(struct link *link, const struct service *service);
void link_stop_listening(struct link *link);

/* These post an operation whose user data is @id. */
void link_send(struct link *link, const void *buf, size_t length, uint64_t tag, uint64_t imm,
	       uint64_t id, uint32_t flags);
void link_recv(struct link *link, void *buf, size_t length, uint64_t tag, uint64_t id,
	       uint32_t flags);
void link_check_post(struct link *link, int err);

/* The next successful operation, valid until the next call; without @wait, NULL if none. */
const struct xcomm_completion *link_next(struct link *link, bool wait);

/* As link_next(), but for any completion or event, failed or not. */
const struct xcomm_completion *link_next_raw(struct link *link, bool wait);

/* Deals with events and failures. Returns true if @completion is a successful operation. */
bool link_filter(struct link *link, const struct xcomm_completion *completion);

/* Fails on both sides, with the same cause. */
noreturn void __printf(2, 3) link_abort(struct link *link, const char *format, ...);

/* Puts the end of the connection, or an operation's failure with @status, into words. */
void link_describe(const struct link *link, int status, char *text, size_t size);

/* Delivers what was sent, and destroys the worker. Returns the status of the close. */
int link_close(struct link *link);

#endif
