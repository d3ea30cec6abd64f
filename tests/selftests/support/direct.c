// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "direct.h"
#include "op.h"

#define WARM_UP_SPACE XCOMM_SPACE(201)

void join_directly(struct side *client, struct side *server)
{
	side_open(client, "local", DIRECT);
	side_open(server, "local,tcp", DIRECT);
	join(client, server, NULL);
}

static void warm_up(struct side *side)
{
	for (int i = 0; i < 16; i++) {
		struct op *recv = post_recv(side, .handle = side->ep, .flags = WARM_UP_SPACE);

		CHECK_EQ(0, finish(post_send(side, .flags = WARM_UP_SPACE | XCOMM_SYNC)));
		CHECK_EQ(0, finish(recv));
	}
}

void connect_directly(struct side *side, const struct job *job)
{
	side_open(side, "local", DIRECT);
	start_connecting(side, job->address, NULL);
	CHECK_EQ(0, connect_status(side));
	warm_up(side);
}

void accept_directly(struct side *side)
{
	await_accepted(side);
	warm_up(side);
}

struct xcomm_direct *direct_area(const struct side *side)
{
	struct xcomm_direct *area = mmap(NULL, sizeof(*area), PROT_READ | PROT_WRITE, MAP_SHARED,
					 xcomm_worker_fd(side->worker), XCOMM_DIRECT_OFFSET);

	CHECK(area != MAP_FAILED);
	return area;
}

int open_fifos(const struct xcomm_direct *area)
{
	int count = 0;

	for (int i = 0; i < XCOMM_DIRECT_ENDPOINTS / 32; i++)
		count += __builtin_popcount(area->open[i]);
	return count;
}

int peer_mappings(struct iovec *mappings, int most)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	unsigned long start, end;
	char line[512];
	int count = 0;

	CHECK(maps);
	while (fgets(line, sizeof(line), maps)) {
		if (!strstr(line, "[xcomm-peer]"))
			continue;
		start = strtoul(line, NULL, 16);
		end = strtoul(strchr(line, '-') + 1, NULL, 16);
		if (count < most)
			mappings[count] = (struct iovec){ (void *)start, end - start };
		count++;
	}
	fclose(maps);
	return count;
}
