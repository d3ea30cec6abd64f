// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* xcomm cat: its options, and what each connection's stream is joined to. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "transfer/child.h"
#include "commands.h"
#include "transfer/server_threads.h"
#include "options.h"
#include "transfer/relay.h"
#include "report.h"
#include "standard.h"

/* A bare stream, with no client id, so that the peer may be any program or kernel module. */
static const struct service cat_service = {
	.server_command = "xcomm cat --listen",
	.client_command = "xcomm cat",
	.server_role = "server",
	.client_role = "client",
};

/* Fixed before there is a second thread. */
static struct {
	const char *address;
	const char *command;
	bool listen;
	bool keep_open;
} options;

/* Guards standard_ends, which the clients of --keep-open have in turn. */
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
static struct relay_ends standard_ends = {
	.input = STDIN_FILENO,
	.input_name = "standard input",
	.output_name = "standard output",
};

static void cat_print_help(void)
{
	printf("Usage: xcomm cat ADDRESS [--exec COMMAND]\n"
	       "       xcomm cat --listen ADDRESS [--exec COMMAND] [--keep-open]\n"
	       "\n"
	       "Copy standard input to a stream, and the stream to standard output, until both\n"
	       "directions have ended.\n"
	       "\n"
	       "  --listen        wait for a client, instead of connecting\n"
	       "  --exec COMMAND  join the stream to this shell command's input and output\n"
	       "  --keep-open     go on listening. With --exec, serve all clients at once, each\n"
	       "                  with its own command; without, serve them in turn\n"
	       "\n%s",
	       LINK_HELP("tcp") ADDRESS_HELP);
}

static void cat_read_options(struct link *link, int argc, char **argv)
{
	static const struct option table[] = { { "listen", optional_argument, NULL, 'l' },
					       { "exec", required_argument, NULL, 'e' },
					       { "keep-open", no_argument, NULL, 'k' },
					       { OPEN_OPTION },
					       { KEY_FILE_OPTION },
					       { ENCRYPT_OPTION },
					       { HELP_OPTION },
					       {} };
	static const char *const address[] = { "ADDRESS", NULL };
	static const char *const nothing[] = { NULL };
	const struct option *option;

	while ((option = next_option(argc, argv, table, cat_print_help))) {
		if (option->val == 'l') {
			options.listen = true;
			options.address = optarg;
		} else if (option->val == 'e') {
			options.command = optarg;
		} else if (!link_take_option(link, option)) {
			options.keep_open = true;
		}
	}
	if (options.address)
		take_operands(argc, argv, nothing);
	else
		options.address = take_operands(argc, argv, address)[0];
	if (options.keep_open && !options.listen)
		die_usage("--keep-open needs --listen");
}

static void cat_open_standard_ends(void)
{
	int err = standard_check_input();

	if (err)
		die("cannot read standard input: %s", strerror(-err));
	err = async_writer_open_standard(&standard_ends.output);
	if (err)
		die("cannot write standard output: %s", strerror(-err));
	standard_ends.keep_output = options.keep_open;
}

static void cat_report_failure(const struct link *link, const char *cause)
{
	if (!options.keep_open)
		die("%s", cause);
	complain("%s: %s", link->address, cause);
}

static void cat_join_standard_ends(struct link *link)
{
	char cause[LINK_CAUSE_SIZE];
	enum relay_outcome outcome;

	pthread_mutex_lock(&turn);
	outcome = relay_run(link, &standard_ends, cause);
	if (outcome == RELAY_END_FAILED)
		die("%s", cause);
	pthread_mutex_unlock(&turn);
	if (outcome)
		cat_report_failure(link, cause);
}

static void cat_relay_child(struct link *link, const struct child *child)
{
	struct relay_ends ends = {
		.input = child->output,
		.output.fd = child->input,
		.input_name = "from the command",
		.output_name = "to the command",
		.reader_may_leave = true,
	};
	char cause[LINK_CAUSE_SIZE];
	bool failed = relay_run(link, &ends, cause);

	if (failed) {
		/* First, so that it does not take a stream that was cut for a whole one. */
		kill(child->pid, SIGTERM);
		cat_report_failure(link, cause);
	}
	async_writer_end(&ends.output);
	close(ends.input);
	if (!child_wait(child, cause, sizeof(cause)) && !failed)
		cat_report_failure(link, cause);
}

static void cat_join_command(struct link *link)
{
	char cause[LINK_CAUSE_SIZE];
	struct child child;
	int err = child_start(&child, options.command);

	if (!err) {
		cat_relay_child(link, &child);
		return;
	}
	xcomm_worker_destroy(link->worker);
	snprintf(cause, sizeof(cause), "cannot start the command: %s", strerror(-err));
	cat_report_failure(link, cause);
}

static void cat_join(struct link *link)
{
	if (options.command)
		cat_join_command(link);
	else
		cat_join_standard_ends(link);
}

void cat_main(int argc, char **argv)
{
	static struct link link;

	cat_read_options(&link, argc, argv);
	link_init(&link, options.address, XCOMM_EP_ENCRYPT_TCP);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	signal(SIGCHLD, SIG_DFL);
	if (!options.command)
		cat_open_standard_ends();

	if (options.listen) {
		link_listen(&link, &cat_service);
		if (options.keep_open)
			server_threads_serve(&link, &cat_service, cat_join);
		link_accept(&link, &cat_service);
		link_stop_listening(&link);
	} else {
		link_connect(&link, &cat_service);
	}
	cat_join(&link);
}
