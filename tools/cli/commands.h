/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The subcommands. Each gets its own name as argv[0], and returns only on success. */
#ifndef XCOMM_CLI_COMMANDS_H
#define XCOMM_CLI_COMMANDS_H

void send_main(int argc, char **argv);
void recv_main(int argc, char **argv);
void cat_main(int argc, char **argv);
void perf_main(int argc, char **argv);
void run_main(int argc, char **argv);
void stats_main(int argc, char **argv);
void show_main(int argc, char **argv);
void route_main(int argc, char **argv);
void top_main(int argc, char **argv);
void monitor_main(int argc, char **argv);
void check_main(int argc, char **argv);
void config_main(int argc, char **argv);
void close_main(int argc, char **argv);
void move_main(int argc, char **argv);

#endif
