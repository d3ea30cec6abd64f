// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A remote read by active messages. A large reply goes from the server's page cache
 * to a buffer that the client allocates once it knows the length.
 *
 *	rpc --listen :7000 FILE
 *	rpc HOST:7000 OFFSET
 */
#include <endian.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <xcomm/xcomm.h>

/* The ids. Each header is one little-endian word: the offset, and an errno or zero. */
enum {
	CALL,
	REPLY
};

static struct xcomm_worker *worker;

static void check(int status)
{
	if (status < 0)
		errx(1, "%s", xcomm_strerror(status));
}

static int send_word(xcomm_handle ep, uint32_t id, uint64_t word, const void *data, size_t length)
{
	word = htole64(word);
	return xcomm_am_send(worker, ep, id, &word, sizeof(word), data, length, 0, XCOMM_QUIET);
}

static uint64_t word_of(const struct xcomm_am *am)
{
	return am->header_length == 8 ? le64toh(*(const uint64_t *)am->data) : UINT64_MAX;
}

static void answer(const struct xcomm_completion *event, const char *file, size_t size)
{
	const struct xcomm_am *am = xcomm_am_of(worker, event);
	uint64_t offset = word_of(am);

	check(xcomm_msg_discard(worker, am->msg, 0, XCOMM_QUIET | XCOMM_MORE));
	if (offset > size)
		check(send_word(event->handle, REPLY, ERANGE, NULL, 0));
	else
		check(send_word(event->handle, REPLY, 0, file + offset, size - offset));
}

static void serve(const struct sockaddr_storage *addr, const char *name, const char *path)
{
	int fd = open(path, O_RDONLY);
	struct xcomm_completion done;
	xcomm_handle listener;
	const char *file;
	size_t size;

	if (fd < 0)
		err(1, "%s", path);
	size = lseek(fd, 0, SEEK_END);
	file = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);
	if (file == MAP_FAILED)
		err(1, "%s", path);

	check(xcomm_am_set_handler(worker, CALL, 0));
	check(xcomm_listen(worker, (const struct sockaddr *)addr, sizeof(*addr),
			   XCOMM_LISTEN_ACCEPT, NULL, &listener));
	fprintf(stderr, "listening on %s\n", name);
	for (;;) {
		if (xcomm_wait(worker, &done, 1, -1) < 1)
			continue;
		if (done.kind == XCOMM_KIND_AM)
			answer(&done, file, size);
		else if (done.kind == XCOMM_KIND_ERROR)
			check(xcomm_ep_close(worker, done.handle, 0, XCOMM_FORCE));
	}
}

static struct xcomm_completion wait_for(enum xcomm_kind kind)
{
	struct xcomm_completion done = { 0 };

	while (done.kind != kind) {
		check(xcomm_wait(worker, &done, 1, -1));
		check(done.status);
	}
	return done;
}

static void call(const struct sockaddr_storage *addr, uint64_t offset)
{
	struct xcomm_completion event;
	const struct xcomm_am *reply;
	xcomm_handle ep;
	void *data;

	check(xcomm_am_set_handler(worker, REPLY, 0));
	check(xcomm_connect(worker, (const struct sockaddr *)addr, sizeof(*addr), NULL, &ep));
	check(send_word(ep, CALL, offset, NULL, 0));

	event = wait_for(XCOMM_KIND_AM);
	reply = xcomm_am_of(worker, &event);
	if (word_of(reply))
		errx(1, "the server says: %s", strerror(word_of(reply)));
	data = malloc(reply->length);
	if (!data)
		err(1, "malloc");
	/* The same call takes a small payload from the arena, or a large one from the server. */
	check(xcomm_msg_recv(worker, reply->msg, data, reply->length, 0, 0));
	fwrite(data, 1, wait_for(XCOMM_KIND_RECV).length, stdout);
	free(data);
}

int main(int argc, char **argv)
{
	int server = argc == 4 && !strcmp(argv[1], "--listen");
	struct xcomm_context *context;
	struct sockaddr_storage addr;

	if (argc != 3 + server || xcomm_resolve(argv[1 + server], &addr, 1) < 0)
		errx(2, "usage: rpc --listen HOST:PORT FILE, or rpc HOST:PORT OFFSET");
	check(xcomm_context_create(NULL, &context));
	check(xcomm_worker_create(context, NULL, &worker));
	if (server)
		serve(&addr, argv[2], argv[3]);
	else
		call(&addr, strtoull(argv[2], NULL, 0));
	xcomm_worker_destroy(worker);
	xcomm_context_destroy(context);
}
