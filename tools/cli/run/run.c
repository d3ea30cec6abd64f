// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* xcomm run: a job on the libfabric provider or on libucp, and what xcomm carried meanwhile. */
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <xcomm/xcomm.h>

#include "admin/admin.h"
#include "commands.h"
#include "link/explain.h"
#include "format/json.h"
#include "run/interface.h"
#include "options.h"
#include "report.h"
#include "text.h"

/* As in a shell. */
#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127

static void run_print_help(void)
{
	puts("Usage: xcomm run [--ucx] COMMAND [ARGUMENT...]\n"
	     "       xcomm run [--ucx] --env\n"
	     "\n"
	     "Run a command, as in 'xcomm run mpirun -n 4 ./app', with the variables that make Open\n"
	     "MPI and MPICH use xcomm. Then say what xcomm carried on this host meanwhile.\n"
	     "\n"
	     "  --ucx  put xcomm's libucp in the place of UCX's, for any program that was built for\n"
	     "         UCX. Its peers need the same. Without this, MPI goes through libfabric\n"
	     "  --env  print the variables, for a batch script");
}

/* Each rank would fail for the same cause, and its MPI would not name it. */
static void run_check_context(void)
{
	struct xcomm_context *context;
	int err = xcomm_context_create(NULL, &context);

	if (err)
		explain_context(err);
	xcomm_context_destroy(context);
}

static pid_t run_start(char **command, const sigset_t *mask)
{
	posix_spawnattr_t attr;
	pid_t child;
	int err;

	posix_spawnattr_init(&attr);
	posix_spawnattr_setsigmask(&attr, mask);
	posix_spawnattr_setflags(&attr, POSIX_SPAWN_SETSIGMASK);
	err = posix_spawnp(&child, *command, NULL, &attr, command, environ);
	posix_spawnattr_destroy(&attr);
	if (!err)
		return child;
	complain("cannot run %s: %s", *command, strerror(err));
	exit(err == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

/* Returns its wait status. What a terminal sends reaches it anyway, and must not come twice. */
static int run_to_its_end(char **command)
{
	static const int passed[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM };
	sigset_t awaited, before;
	siginfo_t info;
	pid_t child;
	int status;

	sigemptyset(&awaited);
	sigaddset(&awaited, SIGCHLD);
	for (size_t i = 0; i < ARRAY_SIZE(passed); i++)
		sigaddset(&awaited, passed[i]);
	signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_BLOCK, &awaited, &before);

	child = run_start(command, &before);
	while (!waitpid(child, &status, WNOHANG))
		if (sigwaitinfo(&awaited, &info) > 0 && info.si_signo != SIGCHLD &&
		    (info.si_code != SI_KERNEL || info.si_signo == SIGHUP))
			kill(child, info.si_signo);
	return status;
}

static uint64_t run_growth(struct json_object *before, struct json_object *after, const char *name)
{
	return json_number(after, name) - json_number(before, name);
}

static void run_report(const struct interface *interface, struct json_object *before,
		       struct json_object *after)
{
	struct json_object *now;
	char text[256] = "";
	size_t i = 0;

	json_for_each(now, after) {
		struct json_object *then = json_object_array_get_idx(before, i++);

		if (run_growth(then, now, "connections") || run_growth(then, now, "messages_sent"))
			text_add(text, sizeof(text), ", ", "%s in %" PRIu64 " messages over %s",
				 amount(run_growth(then, now, "bytes_sent")).text,
				 run_growth(then, now, "messages_sent"), json_string(now, "name"));
	}
	if (*text)
		complain("this host sent %s", text);
	else
		complain("warning: xcomm carried nothing on this host; %s, and MPICH %s",
			 interface->why_unused,
			 "does so within a host only with MPIR_CVAR_NOLOCAL=1");
}

static noreturn void run_exit_like(int status)
{
	sigset_t fatal;

	if (WIFEXITED(status))
		exit(WEXITSTATUS(status));
	setrlimit(RLIMIT_CORE, &(struct rlimit){});
	signal(WTERMSIG(status), SIG_DFL);
	sigemptyset(&fatal);
	sigaddset(&fatal, WTERMSIG(status));
	sigprocmask(SIG_UNBLOCK, &fatal, NULL);
	raise(WTERMSIG(status));
	exit(EXIT_FAILURE);
}

void run_main(int argc, char **argv)
{
	static const struct option options[] = { { "env", no_argument, NULL, 'e' },
						 { "ucx", no_argument, NULL, 'u' },
						 { HELP_OPTION },
						 {} };
	const struct interface *interface = &libfabric_interface;
	const struct option *option;
	struct json_object *before;
	bool prints = false;
	int own = 1, status;

	/* The options after the command's name are its own. */
	while (own < argc && argv[own][0] == '-' && strcmp(argv[own - 1], "--"))
		own++;
	while ((option = next_option(own, argv, options, run_print_help))) {
		if (option->val == 'u')
			interface = &ucx_interface;
		else
			prints = true;
	}
	if (prints) {
		take_no_operands(argc, argv);
		interface_print_variables(interface);
		return;
	}
	if (optind == argc)
		die_usage("COMMAND is missing");

	run_check_context();
	interface_set_variables(interface, argv + optind);
	before = admin_ask(XCOMM_CMD_GET_STATS, NULL);
	status = run_to_its_end(argv + optind);
	run_report(interface, json_get(before, "totals"),
		   json_get(admin_ask(XCOMM_CMD_GET_STATS, NULL), "totals"));
	run_exit_like(status);
}
