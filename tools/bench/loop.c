// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Usage: bench-loop IP:PORT MESSAGES [LOAD COUNT]
 *
 * A worker that is connected to itself passes 8-byte messages, one at a time. So one
 * thread does all the work of a ping-pong's hop, and hardly ever waits. Prints the
 * median of the microseconds that a message takes, beside COUNT of a LOAD:
 *
 *   posted      receives that nothing matches
 *   unexpected  messages that no receive wants
 *   masked      the same, while the receives ignore a bit, as MPI's do
 *   idle        connections
 *   threads     loops like this one, each with its own worker; the slowest counts
 *   burst       messages at a time, instead of one
 *   polled      none, but with the calls that an MPI makes: a receive, a send and polls
 */
#include <pthread.h>
#include <stdbool.h>

#include "bench.h"

#define MAX_BURST 64
#define MAX_THREADS 64
#define MESSAGES_PER_SAMPLE 64
#define BALL (1ULL << 40)

static const char *address, *load = "";
static unsigned long nr_messages, load_count, burst = 1;
static struct xcomm_context *context;
static pthread_barrier_t start;

struct loop {
	pthread_t thread;
	struct xcomm_worker *worker;
	xcomm_handle ep;
	uint64_t mask;
	double us;
};

static bool load_is(const char *name)
{
	return !strcmp(load, name);
}

static xcomm_handle connect_to_self(struct loop *loop, const struct xcomm_info *info)
{
	xcomm_handle ep;

	check(xcomm_connect(loop->worker, (const struct sockaddr *)&info->local,
			    sizeof(info->local), NULL, &ep));
	await(loop->worker, XCOMM_KIND_CONNECTED);
	await(loop->worker, XCOMM_KIND_CONNECTED);
	return ep;
}

static void add_load(struct loop *loop, const struct xcomm_info *info)
{
	for (uint64_t i = 0; i < load_count; i++) {
		if (load_is("idle"))
			connect_to_self(loop, info);
		if (load_is("posted"))
			check(xcomm_tag_recv(loop->worker, XCOMM_ANY_SOURCE, NULL, 0, i,
					     XCOMM_EXACT_TAG, 0, XCOMM_MORE));
		if (load_is("unexpected") || load_is("masked"))
			check(xcomm_tag_send(loop->worker, loop->ep, NULL, 0, i, 0, 0,
					     XCOMM_MORE | XCOMM_QUIET));
	}
	loop->mask = load_is("masked") ? XCOMM_EXACT_TAG >> 1 : XCOMM_EXACT_TAG;
}

static void pass_polled(struct loop *loop, unsigned long count)
{
	struct xcomm_completion done;
	uint64_t word = 0;

	while (count--) {
		check(xcomm_tag_recv(loop->worker, XCOMM_ANY_SOURCE, &word, sizeof(word), BALL,
				     loop->mask, 0, XCOMM_MORE));
		check(xcomm_tag_send(loop->worker, loop->ep, &word, sizeof(word), BALL, 0, 0,
				     XCOMM_INJECT | XCOMM_QUIET));
		for (int got = 0; !got; check(got))
			got = xcomm_poll(loop->worker, &done, 1);
		check(done.status);
	}
}

static void pass(struct loop *loop, unsigned long count)
{
	struct xcomm_completion done[MAX_BURST];
	uint64_t out = 0, in;

	for (; count >= burst; count -= burst) {
		for (unsigned int i = 0; i < burst; i++)
			check(xcomm_tag_send(loop->worker, loop->ep, &out, sizeof(out), BALL, 0, 0,
					     XCOMM_MORE | XCOMM_QUIET));
		for (unsigned int i = 0; i < burst; i++)
			check(xcomm_tag_recv(loop->worker, XCOMM_ANY_SOURCE, &in, sizeof(in), BALL,
					     loop->mask, 0, XCOMM_MORE));
		for (int left = burst, got; left; left -= got) {
			got = xcomm_spin(loop->worker, done, left, -1);
			check(got);
			for (int i = 0; i < got; i++)
				check(done[i].status);
		}
	}
}

static void *run(void *arg)
{
	void (*pass_some)(struct loop *, unsigned long) = load_is("polled") ? pass_polled : pass;
	size_t nr_samples = nr_messages / MESSAGES_PER_SAMPLE;
	double *samples = calloc(nr_samples, sizeof(*samples));
	struct loop *loop = arg;
	struct xcomm_info info;

	if (!samples)
		err(1, "calloc");
	check(xcomm_worker_create(context, NULL, &loop->worker));
	listen_on(loop->worker, address, NULL, &info);
	loop->ep = connect_to_self(loop, &info);
	add_load(loop, &info);
	pass_some(loop, 8 * MESSAGES_PER_SAMPLE);

	pthread_barrier_wait(&start);
	for (size_t i = 0; i < nr_samples; i++) {
		double before = now_us();

		pass_some(loop, MESSAGES_PER_SAMPLE);
		samples[i] = (now_us() - before) / MESSAGES_PER_SAMPLE;
	}
	loop->us = median(samples, nr_samples);
	free(samples);
	return NULL;
}

int main(int argc, char **argv)
{
	static struct loop loops[MAX_THREADS];
	unsigned long nr_threads = 1;
	double slowest = 0;

	if (argc != 3 && argc != 5)
		errx(2, "usage: bench-loop IP:PORT MESSAGES [LOAD COUNT]");
	address = argv[1];
	nr_messages = strtoul(argv[2], NULL, 10);
	if (argc == 5) {
		load = argv[3];
		load_count = strtoul(argv[4], NULL, 10);
	}
	nr_threads = load_is("threads") ? load_count : 1;
	burst = load_is("burst") ? load_count : 1;
	if (nr_messages < MESSAGES_PER_SAMPLE || !nr_threads || nr_threads > MAX_THREADS ||
	    !burst || MAX_BURST % burst)
		errx(2, "a count is out of range");

	check(xcomm_context_create(NULL, &context));
	pthread_barrier_init(&start, NULL, nr_threads);
	for (unsigned int i = 0; i < nr_threads; i++)
		check(-pthread_create(&loops[i].thread, NULL, run, &loops[i]));
	for (unsigned int i = 0; i < nr_threads; i++) {
		pthread_join(loops[i].thread, NULL);
		slowest = loops[i].us > slowest ? loops[i].us : slowest;
	}
	printf("%.3f\n", slowest);
	return 0;
}
