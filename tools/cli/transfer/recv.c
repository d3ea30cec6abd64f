// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* xcomm recv: keeps receives posted for several chunks, and writes them out in order. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdalign.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "commands.h"
#include "options.h"
#include "transfer/output.h"
#include "transfer/progress.h"
#include "report.h"
#include "transfer/transfer.h"

struct receiver {
	struct link link;
	struct output output;
	struct progress progress;
	const char *directory; /* or NULL, if the file has been named */
	bool may_replace;
	char name[NAME_MAX + 1]; /* the sender's */
	/* By user data. Receives match in order, but need not complete so. */
	struct arrival {
		bool complete;
		size_t length;
		uint64_t file_size;
	} arrivals[NR_CHUNKS];

	alignas(4096) char chunks[NR_CHUNKS][CHUNK_SIZE];
};

static void recv_print_help(void)
{
	printf("Usage: xcomm recv ADDRESS FILE|DIRECTORY [OPTION...]\n"
	       "\n"
	       "Listen on ADDRESS for one 'xcomm send', and write what it sends to FILE, or to\n"
	       "standard output for -. A regular file appears under its name only when it is\n"
	       "whole; devices and pipes are written in place. In a DIRECTORY the file gets\n"
	       "the sender's name for it. A new file has the sender's permissions, less the umask.\n"
	       "\n"
	       "  --force                     replace a file of that name in the DIRECTORY\n"
	       "\n%s",
	       LINK_HELP("tcp") ADDRESS_HELP);
}

static void recv_post_receive(struct receiver *receiver, unsigned int index)
{
	receiver->arrivals[index].complete = false;
	link_recv(&receiver->link, receiver->chunks[index], CHUNK_SIZE, TAG_CHUNK, index, 0);
}

static void recv_note_arrival(struct receiver *receiver, const struct xcomm_completion *done)
{
	receiver->arrivals[done->user_data] = (struct arrival){
		.complete = true,
		.length = done->length,
		.file_size = done->imm,
	};
}

/* Also ends the program if the sender has gone. */
static void recv_note_ready_arrivals(struct receiver *receiver)
{
	const struct xcomm_completion *done;

	while ((done = link_next(&receiver->link, false)))
		recv_note_arrival(receiver, done);
}

static void recv_check_output(struct receiver *receiver, ssize_t result)
{
	if (result < 0)
		link_abort(&receiver->link, "cannot write %s: %s", receiver->output.name,
			   strerror(-result));
}

static void recv_open_in_directory(struct receiver *receiver, size_t length)
{
	const char *name = receiver->name;
	int err;

	if (!length)
		link_abort(&receiver->link, "standard input has no name; give 'xcomm recv' a FILE");
	if (strlen(name) != length || strchr(name, '/') || !strcmp(name, ".") ||
	    !strcmp(name, ".."))
		link_abort(&receiver->link, "'%s' is no name for a file in a directory", name);
	err = output_open_in(&receiver->output, receiver->directory, name, receiver->may_replace);
	if (err == -EEXIST)
		link_abort(&receiver->link, "%s exists; give 'xcomm recv' --force to replace it",
			   receiver->output.name);
	recv_check_output(receiver, err);
}

static void recv_learn_of_file(struct receiver *receiver)
{
	const struct xcomm_completion *done;

	link_recv(&receiver->link, receiver->name, NAME_MAX, TAG_FILE, TAG_FILE, 0);
	done = link_next(&receiver->link, true);
	if (receiver->directory)
		recv_open_in_directory(receiver, done->length);
	recv_check_output(receiver, output_take_mode(&receiver->output, done->imm));
}

static void recv_wait_for_reader(struct receiver *receiver)
{
	int err;

	while ((err = output_wait_for_reader(&receiver->output)) == -EINTR)
		recv_note_ready_arrivals(receiver);
	recv_check_output(receiver, err);
}

static void recv_write_chunk(struct receiver *receiver, const char *chunk, size_t length)
{
	while (length) {
		ssize_t written = output_write(&receiver->output, chunk, length);

		if (written != -EINTR) {
			recv_check_output(receiver, written);
			progress_add(&receiver->progress, written);
			chunk += written;
			length -= written;
		}
		recv_note_ready_arrivals(receiver);
	}
}

/* Returns the size that the sender gave at the end. */
static uint64_t recv_receive_file(struct receiver *receiver)
{
	for (unsigned int index = 0; index < NR_CHUNKS; index++)
		recv_post_receive(receiver, index);
	for (unsigned int index = 0;; index = (index + 1) % NR_CHUNKS) {
		const struct arrival *arrival = &receiver->arrivals[index];

		while (!arrival->complete)
			recv_note_arrival(receiver, link_next(&receiver->link, true));
		if (!arrival->length)
			return arrival->file_size;
		receiver->progress.expected = arrival->file_size;
		recv_write_chunk(receiver, receiver->chunks[index], arrival->length);
		recv_post_receive(receiver, index);
	}
}

static void recv_store_file(struct receiver *receiver)
{
	uint64_t size = recv_receive_file(receiver);

	if (size != receiver->progress.done)
		link_abort(&receiver->link, "%" PRIu64 " bytes arrived, but %" PRIu64 " were sent",
			   receiver->progress.done, size);
	recv_check_output(receiver, output_finish(&receiver->output));
	link_send(&receiver->link, NULL, 0, TAG_STORED, 0, 0, XCOMM_QUIET);
}

void recv_main(int argc, char **argv)
{
	static const struct option options[] = { { "force", no_argument, NULL, 'f' },
						 { OPEN_OPTION },
						 { KEY_FILE_OPTION },
						 { ENCRYPT_OPTION },
						 { HELP_OPTION },
						 {} };
	static const char *const names[] = { "ADDRESS", "FILE", NULL };
	static struct receiver receiver;
	const struct option *option;
	char **operands;
	int err;

	while ((option = next_option(argc, argv, options, recv_print_help)))
		receiver.may_replace |= !link_take_option(&receiver.link, option);
	operands = take_operands(argc, argv, names);
	link_init(&receiver.link, operands[0], XCOMM_EP_ENCRYPT_TCP);
	err = output_open(&receiver.output, operands[1]);
	if (err == -EISDIR) {
		receiver.directory = operands[1];
		err = faccessat(AT_FDCWD, operands[1], W_OK | X_OK, AT_EACCESS) ? -errno : 0;
	}
	if (err)
		die("cannot write %s: %s", receiver.output.name, strerror(-err));

	link_listen(&receiver.link, &transfer_service);
	link_accept(&receiver.link, &transfer_service);
	link_stop_listening(&receiver.link);
	recv_learn_of_file(&receiver);
	recv_wait_for_reader(&receiver);
	progress_start(&receiver.progress, receiver.output.fd);
	recv_store_file(&receiver);
	progress_finish(&receiver.progress, "received", receiver.link.transport);
	link_close(&receiver.link);
}
