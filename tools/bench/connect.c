// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Usage: bench-connect open|keyed|encrypted|rdma_cm IP
 *
 * Prints the median microseconds of a connect: for xcomm until the server has the
 * first message, and for plain rdma_cm, with its queue pair, until it is established.
 * Both sides sleep while they wait, and each connection is closed before the next.
 */
#include <pthread.h>
#include <rdma/rdma_cma.h>
#include <stdio.h>
#include <string.h>

#include "bench.h"

#define ROUNDS 201
#define RDMA_CM_PORT "18516"

static double samples[ROUNDS];

static void time_xcomm(const char *kind, const char *ip)
{
	struct xcomm_ep_attr attr = {
		.size = sizeof(attr),
		.flags = strcmp(kind, "encrypted") ? 0 : XCOMM_EP_ENCRYPT,
		.auth_key = { strcmp(kind, "open") != 0 },
	};
	struct xcomm_worker *client = open_worker(), *server = open_worker();
	struct xcomm_info info;
	struct sockaddr *addr;
	char text[64], byte;

	snprintf(text, sizeof(text), "%s:0", ip);
	addr = listen_on(server, text, &attr, &info);
	for (int i = 0; i < ROUNDS; i++) {
		xcomm_handle ep;
		double start;

		check(xcomm_tag_recv(server, XCOMM_ANY_SOURCE, &byte, 1, 0, 0, 0, 0));
		start = now_us();
		check(xcomm_connect(client, addr, sizeof(info.local), &attr, &ep));
		check(xcomm_tag_send(client, ep, "x", 1, 0, 0, 0, XCOMM_QUIET));
		await(server, XCOMM_KIND_RECV);
		samples[i] = now_us() - start;

		check(xcomm_ep_close(client, ep, 0, 0));
		check(xcomm_ep_close(server, await(server, XCOMM_KIND_ERROR).handle, 0, 0));
		await(server, XCOMM_KIND_CLOSED);
		await(client, XCOMM_KIND_CLOSED);
	}
}

static void check_cm(int result)
{
	if (result)
		err(1, "rdma_cm");
}

static struct rdma_cm_id *create_id(struct rdma_addrinfo *addr)
{
	struct ibv_qp_init_attr attr = {
		.qp_type = IBV_QPT_RC,
		.cap = { .max_send_wr = 16,
			 .max_recv_wr = 16,
			 .max_send_sge = 1,
			 .max_recv_sge = 1 },
	};
	struct rdma_cm_id *id;

	check_cm(rdma_create_ep(&id, addr, NULL, &attr));
	return id;
}

static struct rdma_addrinfo *look_up(const char *ip, int flags)
{
	struct rdma_addrinfo hints = { .ai_flags = flags, .ai_port_space = RDMA_PS_TCP }, *addr;

	check_cm(rdma_getaddrinfo(ip, RDMA_CM_PORT, &hints, &addr));
	return addr;
}

static void *accept_one(void *listener)
{
	struct rdma_cm_id *id;

	check_cm(rdma_get_request(listener, &id));
	check_cm(rdma_accept(id, NULL));
	return id;
}

static void time_rdma_cm(const char *ip)
{
	struct rdma_cm_id *listener = create_id(look_up(ip, RAI_PASSIVE));
	struct rdma_addrinfo *addr = look_up(ip, 0);

	check_cm(rdma_listen(listener, 1));
	for (int i = 0; i < ROUNDS; i++) {
		struct rdma_cm_id *id;
		pthread_t server;
		void *accepted;
		double start;

		check(-pthread_create(&server, NULL, accept_one, listener));
		start = now_us();
		id = create_id(addr);
		check_cm(rdma_connect(id, NULL));
		samples[i] = now_us() - start;

		check(-pthread_join(server, &accepted));
		rdma_destroy_ep(accepted);
		rdma_destroy_ep(id);
	}
}

int main(int argc, char **argv)
{
	if (argc != 3)
		errx(2, "usage: bench-connect open|keyed|encrypted|rdma_cm IP");

	if (!strcmp(argv[1], "rdma_cm"))
		time_rdma_cm(argv[2]);
	else
		time_xcomm(argv[1], argv[2]);
	printf("%.1f\n", median(samples, ROUNDS));
	return 0;
}
