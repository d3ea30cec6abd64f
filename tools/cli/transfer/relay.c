// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * One loop serves both directions, and sleeps only in poll(), so neither holds up
 * the other. Bytes are sent from the chunk that they were read into, and written
 * from the one that received them, without waiting for more to join them.
 */
#include <errno.h>
#include <poll.h>
#include <stdalign.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/queue.h>
#include <unistd.h>

#include "transfer/relay.h"

#define CHUNK_SIZE (256 << 10)
#define NR_CHUNKS 4
/* More than the module holds unread for one stream. */
#define REST_SIZE (2 << 20)
/* Once the connection has ended: for the output to take a cut stream, or the input to end. */
#define GRACE_NS NSEC_PER_SEC

/* A receive, and then the bytes that wait for the output. Its address is the user data. */
struct arrival {
	STAILQ_ENTRY(arrival) next;
	char *data;
	size_t size;
	size_t length;
	size_t written;
	bool complete;
	bool last;
};

struct relay {
	struct link *link;
	struct relay_ends *ends;
	enum relay_outcome outcome;
	char *cause;

	/* From the input to the stream. */
	char *idle[NR_CHUNKS];
	unsigned int nr_idle;
	bool input_ended;
	bool shut_down;

	/* From the stream to the output. */
	STAILQ_HEAD(, arrival) queue; /* in the order posted */
	struct arrival arrivals[NR_CHUNKS + 1];
	bool stream_whole; /* its end has arrived */
	bool output_full;
	bool output_ended;

	int loss; /* the first failure of the connection or of an operation */
	bool incomplete; /* it has cost bytes, in either direction */
	int64_t deadline_ns;

	alignas(4096) char to_send[NR_CHUNKS][CHUNK_SIZE];
	char received[NR_CHUNKS][CHUNK_SIZE];
	char rest[REST_SIZE];
};

static void relay_fail_link(struct relay *relay, int status)
{
	if (relay->outcome)
		return;
	relay->outcome = RELAY_LINK_FAILED;
	link_describe(relay->link, status, relay->cause, LINK_CAUSE_SIZE);
}

static void relay_fail_end(struct relay *relay, const char *verb, const char *name, int err)
{
	if (relay->outcome)
		return;
	relay->outcome = RELAY_END_FAILED;
	snprintf(relay->cause, LINK_CAUSE_SIZE, "cannot %s %s: %s", verb, name, strerror(-err));
}

static void relay_check_post(struct relay *relay, int err)
{
	if (err)
		relay_fail_link(relay, err);
}

static void relay_post_receive(struct relay *relay, struct arrival *arrival, char *data,
			       size_t size, uint32_t flags)
{
	*arrival = (struct arrival){ .data = data, .size = size };
	STAILQ_INSERT_TAIL(&relay->queue, arrival, next);
	relay_check_post(relay, xcomm_stream_recv(relay->link->worker, relay->link->ep, data, size,
						  (uintptr_t)arrival, XCOMM_MORE | flags));
}

/* Only the rest of the stream tells whether the peer had finished, and the output may be slow. */
static void relay_note_loss(struct relay *relay, int status)
{
	if (relay->loss)
		return;
	relay->loss = status;
	relay_post_receive(relay, &relay->arrivals[NR_CHUNKS], relay->rest, REST_SIZE,
			   XCOMM_WAITALL);
}

static void relay_note_arrival(struct relay *relay, const struct xcomm_completion *done)
{
	struct arrival *arrival = (struct arrival *)(uintptr_t)done->user_data;

	arrival->complete = true;
	arrival->length = done->length;
	arrival->last = done->status;
	if (done->status == -ENODATA) {
		relay->stream_whole = true;
	} else if (done->status && !relay->stream_whole) {
		relay->incomplete = true;
		relay_note_loss(relay, done->status);
	}
}

static void relay_complete(struct relay *relay, const struct xcomm_completion *done)
{
	switch (done->kind) {
	case XCOMM_KIND_STREAM_RECV:
		relay_note_arrival(relay, done);
		return;
	case XCOMM_KIND_STREAM_SEND:
		relay->idle[relay->nr_idle++] = (char *)(uintptr_t)done->user_data;
		relay->incomplete |= done->status != 0;
		break;
	case XCOMM_KIND_STREAM_SHUTDOWN:
		relay->shut_down = true;
		break;
	case XCOMM_KIND_ERROR:
		if (done->handle == relay->link->ep)
			break;
		/* fall through */
	case XCOMM_KIND_REQUEST:
	case XCOMM_KIND_CONNECTED:
		/* A client that lost the race for the listener. */
		link_filter(relay->link, done);
		return;
	default:
		return;
	}
	if (done->status)
		relay_note_loss(relay, done->status);
}

static void relay_read_input(struct relay *relay)
{
	char *chunk = relay->idle[relay->nr_idle - 1];
	ssize_t length = read(relay->ends->input, chunk, CHUNK_SIZE);
	struct link *link = relay->link;

	if (length > 0) {
		relay->nr_idle--;
		relay_check_post(relay, xcomm_stream_send(link->worker, link->ep, chunk, length,
							  (uintptr_t)chunk, XCOMM_MORE));
	} else if (!length) {
		relay->input_ended = true;
		relay_check_post(relay,
				 xcomm_stream_shutdown(link->worker, link->ep, 0, XCOMM_MORE));
	} else if (errno != EINTR && errno != EAGAIN) {
		relay_fail_end(relay, "read", relay->ends->input_name, -errno);
	}
}

/* The reader of a stream that was cut gets no end of file before the cause has been told. */
static void relay_end_output(struct relay *relay)
{
	struct relay_ends *ends = relay->ends;
	int err = 0;

	relay->output_ended = true;
	if (relay->stream_whole && !ends->keep_output)
		err = async_writer_end(&ends->output);
	if (err)
		relay_fail_end(relay, "write", ends->output_name, err);
}

/* Returns true once the output has all of it. */
static bool relay_write_arrival(struct relay *relay, struct arrival *arrival)
{
	struct relay_ends *ends = relay->ends;

	while (arrival->written < arrival->length) {
		ssize_t written = async_writer_write(&ends->output,
						     arrival->data + arrival->written,
						     arrival->length - arrival->written);

		if (written > 0) {
			arrival->written += written;
			continue;
		}
		if (written == -EAGAIN)
			relay->output_full = true;
		else if (written == -EPIPE && ends->reader_may_leave)
			relay_end_output(relay);
		else
			relay_fail_end(relay, "write", ends->output_name, written);
		return false;
	}
	return true;
}

/* Returns how many receives it posted again. */
static unsigned int relay_write_output(struct relay *relay)
{
	unsigned int posted = 0;

	while (!relay->output_ended && !relay->output_full && !relay->outcome) {
		struct arrival *arrival = STAILQ_FIRST(&relay->queue);

		if (!arrival->complete || !relay_write_arrival(relay, arrival))
			break;
		STAILQ_REMOVE_HEAD(&relay->queue, next);
		if (arrival->last) {
			relay_end_output(relay);
			break;
		}
		relay_post_receive(relay, arrival, arrival->data, arrival->size, 0);
		posted++;
	}
	return posted;
}

/* A peer may close in good order without waiting for the end of an input that has no more. */
static bool relay_has_finished(struct relay *relay)
{
	bool failed = relay->incomplete || (relay->loss && relay->loss != -ESHUTDOWN);

	if (relay->output_ended && failed)
		relay_fail_link(relay, relay->loss);
	return relay->outcome ||
	       (relay->output_ended && relay->shut_down && relay->nr_idle == NR_CHUNKS);
}

/* Returns the time limit for poll(). A whole stream is written out however long that takes. */
static int relay_grace_left_ms(struct relay *relay)
{
	if (!relay->loss || (relay->stream_whole && !relay->output_ended)) {
		relay->deadline_ns = 0;
		return -1;
	}
	if (!relay->deadline_ns)
		relay->deadline_ns = now_ns() + GRACE_NS;
	return MAX(relay->deadline_ns - now_ns(), 0) / NSEC_PER_MSEC;
}

static void relay_wait_and_read(struct relay *relay)
{
	const struct relay_ends *ends = relay->ends;
	bool may_read = !relay->input_ended && !relay->incomplete && relay->nr_idle;
	struct pollfd fds[] = {
		{ .fd = may_read ? ends->input : -1, .events = POLLIN },
		{ .fd = relay->output_full ? ends->output.fd : -1, .events = POLLOUT },
		{ .fd = xcomm_worker_fd(relay->link->worker), .events = POLLIN },
	};
	int ready = poll(fds, ARRAY_SIZE(fds), relay_grace_left_ms(relay));

	if (!ready)
		relay_fail_link(relay, relay->loss);
	else if (ready < 0 && errno != EINTR)
		relay_fail_end(relay, "wait for", ends->input_name, -errno);
	if (fds[0].revents)
		relay_read_input(relay);
	if (fds[1].revents)
		relay->output_full = false;
}

/* One batch, so that an endless flow of arrivals cannot keep the input waiting. */
static void relay_catch_up(struct relay *relay)
{
	struct link *link = relay->link;

	do {
		const struct xcomm_completion *done = link_next_raw(link, false);

		if (done)
			relay_complete(relay, done);
	} while (link->next < link->collected);
	/* One receive is behind all the others, so it can share a system call with the reply. */
	if (relay_write_output(relay) > 1 || relay->loss)
		relay_check_post(relay, xcomm_submit(link->worker));
}

static void relay_start(struct relay *relay)
{
	STAILQ_INIT(&relay->queue);
	for (unsigned int i = 0; i < NR_CHUNKS; i++) {
		relay->idle[relay->nr_idle++] = relay->to_send[i];
		relay_post_receive(relay, &relay->arrivals[i], relay->received[i], CHUNK_SIZE, 0);
	}
	/* The first relay_catch_up() may find completions left over, and make no system call. */
	relay_check_post(relay, xcomm_submit(relay->link->worker));
}

/* Sends complete before they are delivered, so the close can still fail. */
static void relay_close_link(struct relay *relay)
{
	int status;

	if (relay->outcome) {
		xcomm_worker_destroy(relay->link->worker);
		return;
	}
	status = link_close(relay->link);
	if (status && status != -ESHUTDOWN)
		relay_fail_link(relay, status);
}

enum relay_outcome relay_run(struct link *link, struct relay_ends *ends, char *cause)
{
	/* Not the heap: only the pages that are used cost anything, and all go back at the end. */
	struct relay *relay = mmap(NULL, sizeof(*relay), PROT_READ | PROT_WRITE,
				   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	enum relay_outcome outcome;

	if (relay == MAP_FAILED) {
		snprintf(cause, LINK_CAUSE_SIZE, "cannot allocate buffers: %s", strerror(errno));
		xcomm_worker_destroy(link->worker);
		return RELAY_LINK_FAILED;
	}
	relay->link = link;
	relay->ends = ends;
	relay->cause = cause;
	relay_start(relay);
	for (relay_catch_up(relay); !relay_has_finished(relay); relay_catch_up(relay))
		relay_wait_and_read(relay);
	relay_close_link(relay);
	outcome = relay->outcome;
	munmap(relay, sizeof(*relay));
	return outcome;
}
