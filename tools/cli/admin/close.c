// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* xcomm close: ending an endpoint from outside its program. */
#include <stdio.h>

#include "admin/admin.h"
#include "commands.h"
#include "options.h"

static void close_print_help(void)
{
	puts("Usage: xcomm close ID\n"
	     "\n"
	     "Close the endpoint with this ID in 'xcomm show endpoints', by force. Its program\n"
	     "gets ECONNABORTED, and its peer ECONNRESET. Needs root.");
}

void close_main(int argc, char **argv)
{
	static const struct option options[] = { { HELP_OPTION }, {} };
	static const char *const names[] = { "ID", NULL };
	uint64_t id;

	next_option(argc, argv, options, close_print_help);
	id = parse_count("ID", take_operands(argc, argv, names)[0], 1, UINT64_MAX);
	admin_ask(XCOMM_CMD_CLOSE_ENDPOINT,
		  (struct admin_arg[]){ { XCOMM_A_ID, &id, sizeof(id) }, {} });
}
