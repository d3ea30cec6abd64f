// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* xcomm send: reads a file into chunks and keeps several in flight. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdalign.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "commands.h"
#include "options.h"
#include "transfer/progress.h"
#include "report.h"
#include "standard.h"
#include "transfer/transfer.h"

/* How long a slow pipe's bytes wait for more to join them. */
#define LINGER_NS (20 * NSEC_PER_MSEC)

/* The user data of a chunk's send is its index. */
#define ID_STORED NR_CHUNKS
#define ID_END (NR_CHUNKS + 1)

struct sender {
	struct link link;
	struct progress progress;
	const char *name;
	const char *base_name; /* empty for standard input */
	mode_t mode;
	int fd;
	bool at_end;
	bool stored;
	size_t in_flight[NR_CHUNKS]; /* zero for a free chunk */

	alignas(4096) char chunks[NR_CHUNKS][CHUNK_SIZE];
};

static void send_print_help(void)
{
	printf("Usage: xcomm send ADDRESS FILE [OPTION...]\n"
	       "\n"
	       "Send FILE, or standard input for -, to the 'xcomm recv' that listens on ADDRESS.\n"
	       "The exit status is 0 only once the receiver has written everything.\n"
	       "\n%s",
	       LINK_HELP("tcp") ADDRESS_HELP);
}

static void send_open_input(struct sender *sender, const char *path)
{
	bool standard = !strcmp(path, "-");
	struct stat status;

	sender->name = standard ? "standard input" : path;
	if (standard && standard_check_input())
		die("cannot read %s: %s", sender->name, strerror(EBADF));
	/* Opening a FIFO must not wait for its writer; poll() does, beside the link. */
	sender->fd = standard ? STDIN_FILENO : open(path, O_RDONLY | O_NOCTTY | O_NONBLOCK);
	if (sender->fd < 0 || fstat(sender->fd, &status))
		die("cannot read %s: %s", sender->name, strerror(errno));
	if (S_ISDIR(status.st_mode))
		die("%s is a directory; pack it first: tar -c DIRECTORY | xcomm send ADDRESS -",
		    sender->name);
	sender->base_name = standard ? "" : basename(path);
	sender->mode = S_ISREG(status.st_mode) && !standard ? status.st_mode & ACCESSPERMS :
							      DEFFILEMODE;
	if (S_ISREG(status.st_mode))
		sender->progress.expected = status.st_size;
}

static void send_complete(struct sender *sender, const struct xcomm_completion *done)
{
	if (done->user_data == ID_STORED) {
		if (!sender->at_end)
			link_abort(&sender->link, "the file was acknowledged before its end");
		sender->stored = true;
	} else if (done->user_data < NR_CHUNKS) {
		progress_add(&sender->progress, sender->in_flight[done->user_data]);
		sender->in_flight[done->user_data] = 0;
	}
}

static void send_complete_ready(struct sender *sender)
{
	const struct xcomm_completion *done;

	while ((done = link_next(&sender->link, false)))
		send_complete(sender, done);
}

/* Watches the link too: a pipe or terminal may stay silent long after the receiver has gone. */
static bool send_wait_for_input(struct sender *sender, int timeout_ms)
{
	struct pollfd fds[] = {
		{ .fd = sender->fd, .events = POLLIN },
		{ .fd = xcomm_worker_fd(sender->link.worker), .events = POLLIN },
	};

	if (poll(fds, ARRAY_SIZE(fds), timeout_ms) < 0 && errno != EINTR)
		link_abort(&sender->link, "cannot wait for %s: %s", sender->name, strerror(errno));
	if (fds[1].revents)
		send_complete_ready(sender);
	return fds[0].revents;
}

static size_t send_read_some(struct sender *sender, char *buf, size_t room)
{
	ssize_t length = read(sender->fd, buf, room);

	if (length < 0 && errno != EINTR && errno != EAGAIN)
		link_abort(&sender->link, "cannot read %s: %s", sender->name, strerror(errno));
	sender->at_end = !length;
	return length < 0 ? 0 : length;
}

static size_t send_fill(struct sender *sender, char *chunk)
{
	int64_t deadline, left = LINGER_NS;
	size_t length = 0;

	send_complete_ready(sender);
	while (!length && !sender->at_end)
		if (send_wait_for_input(sender, -1))
			length = send_read_some(sender, chunk, CHUNK_SIZE);

	deadline = now_ns() + LINGER_NS;
	while (length < CHUNK_SIZE && !sender->at_end && left > 0) {
		if (send_wait_for_input(sender, left / NSEC_PER_MSEC + 1))
			length += send_read_some(sender, chunk + length, CHUNK_SIZE - length);
		left = deadline - now_ns();
	}
	return length;
}

static void send_chunk(struct sender *sender, unsigned int index, size_t length)
{
	/* As a vector, even a file's last few bytes are not copied into the ring. */
	const struct iovec iov = { .iov_base = sender->chunks[index], .iov_len = length };
	struct link *link = &sender->link;

	sender->in_flight[index] = length;
	link_check_post(link, xcomm_tag_sendv(link->worker, link->ep, &iov, 1, TAG_CHUNK,
					      sender->progress.expected, index, 0));
}

static void send_file(struct sender *sender)
{
	struct link *link = &sender->link;
	uint64_t total = 0;

	link_recv(link, NULL, 0, TAG_STORED, ID_STORED, 0);
	link_send(link, sender->base_name, strlen(sender->base_name), TAG_FILE, sender->mode,
		  ID_END, XCOMM_INJECT | XCOMM_QUIET);
	for (unsigned int index = 0; !sender->at_end; index = (index + 1) % NR_CHUNKS) {
		size_t length;

		while (sender->in_flight[index])
			send_complete(sender, link_next(link, true));
		length = send_fill(sender, sender->chunks[index]);
		if (length)
			send_chunk(sender, index, length);
		total += length;
	}
	link_send(link, NULL, 0, TAG_CHUNK, total, ID_END, XCOMM_QUIET);
	while (!sender->stored)
		send_complete(sender, link_next(link, true));
	sender->progress.done = total;
}

void send_main(int argc, char **argv)
{
	static const struct option options[] = {
		{ OPEN_OPTION }, { KEY_FILE_OPTION }, { ENCRYPT_OPTION }, { HELP_OPTION }, {}
	};
	static const char *const names[] = { "ADDRESS", "FILE", NULL };
	static struct sender sender;
	const struct option *option;
	char **operands;

	while ((option = next_option(argc, argv, options, send_print_help)))
		link_take_option(&sender.link, option);
	operands = take_operands(argc, argv, names);
	link_init(&sender.link, operands[0], XCOMM_EP_ENCRYPT_TCP);
	send_open_input(&sender, operands[1]);

	/* Every byte waits for its receive and goes straight into it. */
	sender.link.attr.rndv_threshold = 1;
	link_connect(&sender.link, &transfer_service);
	progress_start(&sender.progress, sender.fd);
	send_file(&sender);
	progress_finish(&sender.progress, "sent", sender.link.transport);
	link_close(&sender.link);
}
