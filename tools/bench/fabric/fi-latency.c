// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Usage: bench-fi-latency ITERATIONS [self]
 *
 * Prints the median of half a round trip of 8 tagged bytes through the provider,
 * in microseconds. It does what `xcomm perf --test tag_lat` does through libxcomm.
 * With "self" one endpoint sends to itself, as in bench-loop, and the figure is for a message.
 */
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <rdma/fi_cm.h>
#include <rdma/fi_tagged.h>

#include "../bench.h"

#define WARM_UP 200
#define MESSAGES_PER_SAMPLE 64

struct side {
	struct fid_av *av;
	struct fid_cq *cq;
	struct fid_ep *ep;
	fi_addr_t peer;
	uint64_t word;
};

static void must(ssize_t status)
{
	if (status < 0)
		errx(1, "%s", fi_strerror(-status));
}

static void open_side(struct side *side)
{
	struct fi_info *hints = fi_allocinfo(), *info;
	struct fid_fabric *fabric;
	struct fid_domain *domain;

	hints->caps = FI_TAGGED;
	hints->domain_attr->threading = FI_THREAD_DOMAIN;
	hints->fabric_attr->prov_name = "xcomm";
	must(fi_getinfo(FI_VERSION(1, 5), NULL, NULL, 0, hints, &info));
	must(fi_fabric(info->fabric_attr, &fabric, NULL));
	must(fi_domain(fabric, info, &domain, NULL));
	must(fi_av_open(domain, &(struct fi_av_attr){}, &side->av, NULL));
	must(fi_cq_open(domain, &(struct fi_cq_attr){}, &side->cq, NULL));
	must(fi_endpoint(domain, info, &side->ep, NULL));
	must(fi_ep_bind(side->ep, &side->av->fid, 0));
	must(fi_ep_bind(side->ep, &side->cq->fid, FI_TRANSMIT | FI_RECV));
	must(fi_enable(side->ep));
}

static void exchange_names(struct side *side, int fd)
{
	char name[FI_NAME_MAX];
	size_t length = sizeof(name);

	must(fi_getname(&side->ep->fid, name, &length));
	if (write(fd, name, length) != (ssize_t)length || read(fd, name, length) != (ssize_t)length)
		errx(1, "the other process has gone");
	must(fi_av_insert(side->av, name, 1, &side->peer, 0, NULL));
}

static void send_word(struct side *side)
{
	must(fi_tinject(side->ep, &side->word, sizeof(side->word), side->peer, 1));
}

/* With FI_MORE it shares a system call with the send that follows, as in xcomm perf. */
static void expect_word(struct side *side, uint64_t flags)
{
	struct iovec iov = { &side->word, sizeof(side->word) };
	struct fi_msg_tagged msg = { &iov, .iov_count = 1, .addr = FI_ADDR_UNSPEC, .tag = 1 };

	must(fi_trecvmsg(side->ep, &msg, flags));
}

static void await_word(struct side *side)
{
	struct fi_cq_entry entry;
	ssize_t count;

	do
		count = fi_cq_read(side->cq, &entry, 1);
	while (count == -FI_EAGAIN);
	must(count);
}

static void ping(struct side *side, int iterations)
{
	double *samples = calloc(iterations, sizeof(*samples)), last = 0;

	if (!samples)
		errx(1, "out of memory");
	for (int i = -WARM_UP; i < iterations; i++) {
		double before = last;

		expect_word(side, FI_MORE);
		send_word(side);
		await_word(side);
		last = now_us();
		if (i >= 0)
			samples[i] = (last - before) / 2;
	}
	printf("%.2f\n", median(samples, iterations));
	free(samples);
}

static void pong(struct side *side, int iterations)
{
	expect_word(side, 0);
	for (int i = -WARM_UP; i < iterations; i++) {
		await_word(side);
		expect_word(side, FI_MORE);
		send_word(side);
	}
}

static void loop(struct side *side, int iterations)
{
	char name[FI_NAME_MAX];
	size_t length = sizeof(name);
	int nr_samples = iterations / MESSAGES_PER_SAMPLE + 1;
	double samples[nr_samples];

	open_side(side);
	must(fi_getname(&side->ep->fid, name, &length));
	must(fi_av_insert(side->av, name, 1, &side->peer, 0, NULL));
	for (int i = 0; i < nr_samples; i++) {
		double before = now_us();

		for (int left = MESSAGES_PER_SAMPLE; left; left--) {
			expect_word(side, FI_MORE);
			send_word(side);
			await_word(side);
		}
		samples[i] = (now_us() - before) / MESSAGES_PER_SAMPLE;
	}
	printf("%.3f\n", median(samples, nr_samples));
}

int main(int argc, char **argv)
{
	int iterations = argc >= 2 ? atoi(argv[1]) : 0, fds[2];
	struct side side = {};
	pid_t child;

	if (iterations <= 0)
		errx(2, "usage: bench-fi-latency ITERATIONS [self]");
	if (argc > 2) {
		loop(&side, iterations);
		return 0;
	}
	child = socketpair(AF_UNIX, SOCK_SEQPACKET, 0, fds) ?: fork();
	if (child < 0)
		err(1, "cannot start the other process");
	close(fds[!!child]);
	open_side(&side);
	exchange_names(&side, fds[!child]);
	if (child) {
		ping(&side, iterations);
		close(fds[0]);
		wait(NULL);
	} else {
		pong(&side, iterations);
		/* Exiting could cancel the last send. */
		return read(fds[1], &side.word, 1);
	}
	return 0;
}
