/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Reading the command line. A mistake ends the program with a message. */
#ifndef XCOMM_CLI_OPTIONS_H
#define XCOMM_CLI_OPTIONS_H

#include <getopt.h>
#include <stdbool.h>
#include <stdint.h>

#include "words.h"

#define ADDRESS_HELP                                                                      \
	"ADDRESS is 192.0.2.1:7000, [2001:db8::1]:7000, [fe80::1%eth0]:7000, host:7000\n" \
	"or, to listen on every address, 7000 or :7000. Port 0 picks a free port.\n"      \
	"XCOMM_TRANSPORTS lists the transports to use, best first (local,rdma,ud,tcp).\n" \
	"rxe and siw are used only if it names rdma or ud.\n"

/* Every table of options has one, for which next_option() calls print_help() and exits. */
#define HELP_OPTION "help", no_argument, NULL, 'h'
#define JSON_OPTION "json", no_argument, NULL, 'j'

/* Returns NULL after the last option. */
const struct option *next_option(int argc, char **argv, const struct option *options,
				 void (*print_help)(void));

/* Returns the operands, having checked that there is one for each of the NULL-ended @names. */
char **take_operands(int argc, char **argv, const char *const *names);
void take_no_operands(int argc, char **argv);

/* @option names it in a message. */
uint64_t parse_size(const char *option, const char *text);
uint64_t parse_count(const char *option, const char *text, uint64_t min, uint64_t max);
/* In milliseconds, which a bare number is too. */
uint64_t parse_time(const char *option, const char *text, uint64_t min, uint64_t max);
unsigned int parse_choice(const char *option, const char *text, const char *const *choices);

/* For a command whose only option is --json. */
bool read_json_option(int argc, char **argv, void (*print_help)(void));

#endif
