// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Usage: job-ranks SIZE FIRST COUNT CASE
 *
 * Runs COUNT of a job's SIZE ranks, from FIRST on. The ranks of all nodes map the file
 * "board", through which they learn each other's addresses, as from a launcher.
 */
#include <limits.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "../checkpoint.h"
#include "ranks.h"
#include "support/child.h"

struct board {
	atomic_uint arrivals; /* at all barriers so far */
	struct xcomm_address addresses[];
};

unsigned int rank, nr_ranks;
static struct board *board;
static const struct job_case *chosen;

void barrier(void)
{
	unsigned int seen = ++board->arrivals, wanted = (seen + nr_ranks - 1) / nr_ranks * nr_ranks;

	if (seen == wanted)
		syscall(SYS_futex, &board->arrivals, FUTEX_WAKE, INT_MAX, NULL);
	for (; seen < wanted; seen = board->arrivals)
		syscall(SYS_futex, &board->arrivals, FUTEX_WAIT, seen, NULL);
}

void all_checkpoint(void)
{
	barrier();
	if (!rank)
		checkpoint();
	barrier();
}

void open_as_a_rank(struct side *side)
{
	side_open(side, "", NULL);
}

const struct xcomm_address *address_of_rank(unsigned int other)
{
	return &board->addresses[other];
}

xcomm_handle connect_to_rank(struct side *side, unsigned int other)
{
	CHECK_EQ(0, xcomm_connect_worker(side->worker, address_of_rank(other), NULL, &side->ep));
	return side->ep;
}

xcomm_handle source_of_rank(unsigned int other)
{
	return xcomm_address_peer(address_of_rank(other));
}

void exchange(struct side *side, unsigned int other, size_t size)
{
	struct op *recv = post_recv(side, .handle = source_of_rank(other), .size = size);
	struct op *send = post_send(side, .size = size, .seed = 1 + rank);

	CHECK(received(recv, 1 + other));
	CHECK_EQ(0, finish(send));
}

static void run_rank(const struct job *job)
{
	struct side side;

	rank = job->size;
	name_case("rank %u", rank);
	open_as_a_rank(&side);
	CHECK_EQ(0, xcomm_worker_address(side.worker, 0, NULL, &board->addresses[rank]));
	barrier();
	chosen->run(&side);
	barrier();
	side_close(&side);
}

static const struct job_case *find_case(const char *name)
{
	static const struct job_case *const groups[] = { backlog_cases, cluster_cases,
							 network_cases, NULL };

	for (const struct job_case *const *group = groups; *group; group++)
		for (const struct job_case *next = *group; next->run; next++)
			if (!strcmp(next->name, name))
				return next;
	errx(2, "there is no case %s", name);
}

static void map_board(void)
{
	size_t size = sizeof(*board) + nr_ranks * sizeof(board->addresses[0]);
	int fd = open("board", O_RDWR);

	CHECK_EQ(0, ftruncate(fd, size));
	board = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	CHECK(board != MAP_FAILED);
}

int main(int argc, char **argv)
{
	int status;

	if (argc != 5)
		errx(2, "usage: job-ranks SIZE FIRST COUNT CASE");
	nr_ranks = atoi(argv[1]);
	chosen = find_case(argv[4]);
	setlinebuf(stdout);
	map_board();
	for (int i = 0; i < atoi(argv[3]); i++)
		spawn(run_rank, .size = atoi(argv[2]) + i);
	while (wait(&status) > 0)
		if (status)
			errx(1, "a rank ended with the wait status %#x", status);
	return 0;
}
