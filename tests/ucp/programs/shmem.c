// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* An OpenSHMEM program for two or more PEs. PE 0 names each case that passed. */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include <shmem.h>

/* In longs: well above every transport's rendezvous threshold. */
#define LARGE (64 * 1024)
#define ROUNDS 20

#define EXPECT(condition) expect(condition, #condition, __LINE__)
#define RUN(function) run(function, #function)

static int me, nr_pes, before, after;

static void expect(bool holds, const char *text, int line)
{
	if (holds)
		return;
	fprintf(stderr, "%s:%d: PE %d: %s is false\n", __FILE__, line, me, text);
	shmem_global_exit(EXIT_FAILURE);
}

static long *numbered(long *words, long first)
{
	EXPECT(words);
	for (long i = 0; i < LARGE; i++)
		words[i] = first + i;
	return words;
}

static bool is_numbered(const long *words, long first)
{
	long i = 0;

	while (i < LARGE && words[i] == first + i)
		i++;
	return i == LARGE;
}

static void put_and_get(long *symmetric)
{
	long *own = numbered(malloc(LARGE * sizeof(*own)), me + 1);

	numbered(symmetric, -1);
	shmem_barrier_all();
	shmem_long_put(symmetric, own, LARGE, after);
	shmem_barrier_all();
	EXPECT(is_numbered(symmetric, before + 1));
	shmem_long_get_nbi(numbered(own, 0), symmetric, LARGE, after);
	shmem_quiet();
	EXPECT(is_numbered(own, me + 1));
	shmem_barrier_all();
	free(own);
}

static void heap_is_written_and_read(void)
{
	long *words = shmem_malloc(LARGE * sizeof(*words));

	put_and_get(words);
	shmem_free(words);
}

static void static_data_is_written_and_read(void)
{
	static long words[LARGE];

	put_and_get(words);
}

static void flag_follows_its_data_past_a_fence(void)
{
	static long words[LARGE], flag;
	long *own = malloc(sizeof(words));

	for (long round = 1; round <= 3; round++) {
		shmem_long_put_nbi(words, numbered(own, round), LARGE, after);
		shmem_fence();
		shmem_long_p(&flag, round, after);
		shmem_long_wait_until(&flag, SHMEM_CMP_EQ, round);
		EXPECT(is_numbered(words, round));
		shmem_barrier_all();
	}
	free(own);
}

static void atomics_lose_no_update(void)
{
	/* With an int, Open MPI 4.1's compare-and-swap overruns its stack on any library. */
	static long sum, tickets, drawn, winners, owner = -1;
	long total = ROUNDS * nr_pes;

	for (int round = 0; round < ROUNDS; round++) {
		shmem_long_atomic_add(&sum, 3, 0);
		shmem_long_atomic_add(&drawn, shmem_long_atomic_fetch_inc(&tickets, 0), 0);
	}
	if (shmem_long_atomic_compare_swap(&owner, -1, me, 0) == -1)
		shmem_long_atomic_inc(&winners, 0);
	shmem_barrier_all();
	EXPECT(shmem_long_g(&sum, 0) == 3 * total);
	EXPECT(shmem_long_g(&drawn, 0) == total * (total - 1) / 2);
	EXPECT(shmem_long_atomic_fetch(&winners, 0) == 1);
}

static void lock_guards_a_counter(void)
{
	static long lock, counter;

	for (int round = 0; round < ROUNDS; round++) {
		shmem_set_lock(&lock);
		shmem_long_p(&counter, shmem_long_g(&counter, 0) + 1, 0);
		shmem_quiet();
		shmem_clear_lock(&lock);
	}
	shmem_barrier_all();
	EXPECT(shmem_long_g(&counter, 0) == ROUNDS * nr_pes);
}

static void run(void (*function)(void), const char *name)
{
	function();
	shmem_barrier_all();
	if (!me)
		printf("passed: %s\n", name);
}

int main(void)
{
	shmem_init();
	setlinebuf(stdout);
	me = shmem_my_pe();
	nr_pes = shmem_n_pes();
	before = (me + nr_pes - 1) % nr_pes;
	after = (me + 1) % nr_pes;

	RUN(heap_is_written_and_read);
	RUN(static_data_is_written_and_read);
	RUN(flag_follows_its_data_past_a_fence);
	RUN(atomics_lose_no_update);
	RUN(lock_guards_a_counter);
	shmem_finalize();
	return 0;
}
