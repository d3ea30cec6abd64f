// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The xcomm command: finds the subcommand and runs it. */
#include <locale.h>
#include <stdio.h>
#include <string.h>

#include "commands.h"
#include "report.h"
#include "standard.h"

static const struct command {
	const char *name;
	const char *summary;
	void (*run)(int argc, char **argv);
} commands[] = {
	{ "send", "send a file to 'xcomm recv'", send_main },
	{ "recv", "receive a file from 'xcomm send'", recv_main },
	{ "cat", "join standard input and output to a stream", cat_main },
	{ "perf", "measure latency and bandwidth", perf_main },
	{ "run", "run an MPI job over xcomm", run_main },
	{ "check", "find what stands between you and RDMA", check_main },
	{ "show", "list devices, listeners, endpoints, requests and more", show_main },
	{ "route", "name the device and transports for an address", route_main },
	{ "stats", "show the module's counters", stats_main },
	{ "top", "show live rates for each endpoint", top_main },
	{ "monitor", "print connection events as they happen", monitor_main },
	{ "close", "close an endpoint by force", close_main },
	{ "move", "move an endpoint to rdma or ud", move_main },
	{ "config", "show or change the quotas and defaults", config_main },
};

static void main_print_help(void)
{
	puts("Usage: xcomm COMMAND [ARGUMENT...]\n"
	     "       xcomm help [COMMAND] | version\n"
	     "\n"
	     "Move data between programs over RDMA, TCP or memory, through the xcomm module.\n");
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		printf("  %-9s%s\n", commands[i].name, commands[i].summary);
	puts("\n'xcomm help COMMAND' describes a command.");
}

static void main_run(int argc, char **argv)
{
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (!strcmp(argv[0], commands[i].name)) {
			report_set_command(commands[i].name);
			commands[i].run(argc, argv);
			return;
		}
	}
	die_usage("unknown %s '%s'", argv[0][0] == '-' ? "option" : "command", argv[0]);
}

int main(int argc, char **argv)
{
	standard_reserve();
	/* Only which characters print: numbers must look the same to every script. */
	setlocale(LC_CTYPE, "");

	if (argc < 2)
		die_usage("a command is missing");
	if (argc > 2 && !strcmp(argv[1], "help"))
		main_run(2, (char *[]){ argv[2], "--help", NULL });
	else if (!strcmp(argv[1], "help") || !strcmp(argv[1], "--help") || !strcmp(argv[1], "-h"))
		main_print_help();
	else if (!strcmp(argv[1], "version") || !strcmp(argv[1], "--version"))
		puts("xcomm " XCOMM_VERSION);
	else
		main_run(argc - 1, argv + 1);
	exit_success();
}
