// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Usage: bench-alltoall RANKS
 *
 * Starts RANKS processes, which know each other's addresses. Prints the milliseconds from their
 * first connect until each has had a message from every other.
 */
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench.h"

#define MAX_RANKS 256

struct job {
	pthread_barrier_t barrier;
	struct xcomm_address addresses[MAX_RANKS];
};

static struct job *job;

static void run_rank(int rank, int ranks)
{
	/* In an emulator, all the ranks share two slow CPUs. */
	struct xcomm_ep_attr attr = {
		.size = sizeof(attr),
		.flags = XCOMM_EP_SHARED,
		.connect_timeout_ms = 300000,
		.attempt_timeout_ms = 60000,
	};
	struct xcomm_worker *worker = open_worker();
	xcomm_handle ep;

	check(xcomm_worker_address(worker, 0, &attr, &job->addresses[rank]));
	pthread_barrier_wait(&job->barrier);
	for (int i = 1; i < ranks; i++) {
		check(xcomm_tag_recv(worker, XCOMM_ANY_SOURCE, NULL, 0, 0, 0, 0, 0));
		check(xcomm_connect_worker(worker, &job->addresses[(rank + i) % ranks], &attr,
					   &ep));
		check(xcomm_tag_send(worker, ep, NULL, 0, 0, 0, 0, XCOMM_QUIET));
	}
	for (int i = 1; i < ranks; i++)
		await(worker, XCOMM_KIND_RECV);
	pthread_barrier_wait(&job->barrier);
	exit(0);
}

int main(int argc, char **argv)
{
	int ranks = argc == 2 ? atoi(argv[1]) : 0, status;
	pthread_barrierattr_t shared;
	double start;

	if (ranks < 2 || ranks > MAX_RANKS)
		errx(2, "usage: bench-alltoall RANKS, from 2 to %d", MAX_RANKS);
	job = mmap(NULL, sizeof(*job), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (job == MAP_FAILED)
		err(1, "mmap");
	pthread_barrierattr_init(&shared);
	pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
	pthread_barrier_init(&job->barrier, &shared, ranks + 1);

	for (int rank = 0; rank < ranks; rank++) {
		pid_t child = fork();

		if (child < 0)
			err(1, "fork");
		if (!child)
			run_rank(rank, ranks);
	}
	pthread_barrier_wait(&job->barrier);
	start = now_us();
	pthread_barrier_wait(&job->barrier);
	printf("%.0f\n", (now_us() - start) / 1000);
	while (wait(&status) > 0)
		if (status)
			errx(1, "a rank has failed");
	return 0;
}
