// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* xcomm move: giving a live endpoint another transport, from outside its program. */
#include <stdio.h>

#include <xcomm/xcomm.h>

#include "admin/admin.h"
#include "commands.h"
#include "options.h"

static void move_print_help(void)
{
	puts("Usage: xcomm move ID rdma|ud\n"
	     "\n"
	     "Ask the endpoint with this ID in 'xcomm show endpoints' to move to that transport.\n"
	     "Its program notices nothing. It stays where it is if the peer declines, or if it\n"
	     "would exceed rc_endpoints; that listing shows the outcome. Needs root.");
}

void move_main(int argc, char **argv)
{
	static const struct option options[] = { { HELP_OPTION }, {} };
	static const char *const names[] = { "ID", "the transport", NULL };
	static const char *const choices[] = { "rdma", "ud", NULL };
	uint32_t transport;
	char **operands;
	uint64_t id;

	next_option(argc, argv, options, move_print_help);
	operands = take_operands(argc, argv, names);
	id = parse_count("ID", operands[0], 1, UINT64_MAX);
	transport = parse_choice("move", operands[1], choices) ? XCOMM_TRANSPORT_UD :
								 XCOMM_TRANSPORT_RDMA;
	admin_ask(XCOMM_CMD_MOVE_ENDPOINT,
		  (struct admin_arg[]){ { XCOMM_A_ID, &id, sizeof(id) },
					{ XCOMM_A_TRANSPORT, &transport, sizeof(transport) },
					{} });
}
