/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* MPI tests for two or more ranks. Every rank runs every case; a failed check aborts the job. */
#ifndef MPI_CASES_H
#define MPI_CASES_H

#include <stdbool.h>
#include <stdlib.h>

#include <mpi.h>

#define CHECK(condition) check(condition, #condition, __FILE__, __LINE__)
#define WORLD MPI_COMM_WORLD

/* In ints: well above every transport's rendezvous threshold. */
#define LARGE (128 * 1024)

struct mpi_case {
	const char *name;
	void (*run)(void);
};

/* clang-format off */
#define CASE(function) { #function, function }
/* clang-format on */

/* Each ends with an empty case. */
extern const struct mpi_case message_cases[], collective_cases[], window_cases[], failure_cases[];
extern const struct mpi_case job_cases[];

/* The ranks form a ring. */
extern int rank, size, left, right;

void check(bool holds, const char *text, const char *file, int line);

/* The ints from @first on. */
int *sequence(int count, int first);
bool is_sequence(const int *values, int count, int first);

void all_to_all(void);

#endif
