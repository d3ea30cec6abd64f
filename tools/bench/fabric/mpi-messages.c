// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Usage: mpirun -n 2 bench-mpi-messages
 *
 * Prints the median of half a round trip of 8 bytes in microseconds, the rate of such messages,
 * and the MB/s of messages of 1 MiB. The last two are one-way flows.
 */
#include <mpi.h>

#include "../bench.h"

#define ROUND_TRIPS 2000
#define WINDOW 64
#define LARGE (1 << 20)
#define LARGE_WINDOW 8

static int rank;

static void pass_word(int from)
{
	uint64_t word = 0;

	if (rank == from)
		MPI_Send(&word, sizeof(word), MPI_BYTE, !rank, 1, MPI_COMM_WORLD);
	else
		MPI_Recv(&word, sizeof(word), MPI_BYTE, from, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static double latency_us(void)
{
	static double samples[ROUND_TRIPS];

	for (int i = 0; i < ROUND_TRIPS; i++) {
		double before = now_us();

		pass_word(0);
		pass_word(1);
		samples[i] = (now_us() - before) / 2;
	}
	return median(samples, ROUND_TRIPS);
}

/* The first window is not timed. The receiver answers each. */
static double messages_per_s(char *buf, int size, int window, int nr_windows)
{
	MPI_Request requests[WINDOW];
	double start = 0;

	for (int round = -1; round < nr_windows; round++) {
		if (!round)
			start = now_us();
		for (int i = 0; i < window; i++) {
			if (rank)
				MPI_Irecv(buf + i * size, size, MPI_BYTE, 0, 2, MPI_COMM_WORLD,
					  &requests[i]);
			else
				MPI_Isend(buf + i * size, size, MPI_BYTE, 1, 2, MPI_COMM_WORLD,
					  &requests[i]);
		}
		MPI_Waitall(window, requests, MPI_STATUSES_IGNORE);
		pass_word(1);
	}
	return 1e6 * window * nr_windows / (now_us() - start);
}

int main(int argc, char **argv)
{
	static char buf[LARGE_WINDOW * LARGE];
	double latency, rate, large_rate;

	memset(buf, 1, sizeof(buf));
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	latency = latency_us();
	rate = messages_per_s(buf, 8, WINDOW, 100);
	large_rate = messages_per_s(buf, LARGE, LARGE_WINDOW, 16);
	if (!rank)
		printf("%.2f %.0f %.1f\n", latency, rate, large_rate * LARGE / 1e6);
	MPI_Finalize();
	return 0;
}
