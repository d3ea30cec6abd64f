// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The names of transports and statuses. */
#include <string.h>
#include <strings.h>

#include "internal.h"
#include "words.h"

#define SEPARATORS ", \t\r\n\v\f"

static const char *const transport_names[] = {
	[XCOMM_TRANSPORT_NONE] = "none", [XCOMM_TRANSPORT_LOCAL] = "local",
	[XCOMM_TRANSPORT_RDMA] = "rdma", [XCOMM_TRANSPORT_TCP] = "tcp",
	[XCOMM_TRANSPORT_UD] = "ud",
};

static const struct {
	int status;
	const char *text;
} meanings[] = {
	{ 0, "Success" },
	{ -ECONNREFUSED, "Rejected by the listener" },
	{ -EKEYREJECTED, "The two sides do not have the same key" },
	{ -EBADE, "The listener has no key, so it could be anybody" },
	{ -ENOPROTOOPT, "Encryption needs the tcp transport and the kernel's tls module" },
	{ -EPERM, "Not permitted, as by this host's firewall or a cgroup's rules" },
	{ -EILSEQ, "A variable such as XCOMM_ENCRYPT has a bad value; see 'xcomm config'" },
	{ -EHOSTUNREACH, "No transport found a listener" },
	{ -ECONNRESET, "The peer closed by force, or the connection was lost" },
	{ -ECONNABORTED, "An administrator ended the connection" },
	{ -ESHUTDOWN, "The peer closed or exited, or the worker is shutting down" },
	{ -EOWNERDEAD, "The peer was killed by a signal" },
	{ -ETIMEDOUT, "The peer did not answer in time" },
	{ -ECANCELED, "Cancelled" },
	{ -EMSGSIZE, "The message was truncated" },
	{ -ENOMSG, "No message matches" },
	{ -EFAULT, "The buffer is not accessible" },
	{ -EREMOTEIO, "The peer gave the message up" },
	{ -ENOENT, "No handler for the active message, or no such entry" },
	{ -EPROTO, "The peer broke the protocol" },
	{ -EPROTONOSUPPORT, "Unknown transport, or a peer without wire version 2 (0.1.0 has 1)" },
	{ -ENODEV, "The RDMA device is missing or was removed" },
	{ -EBADF, "No such handle" },
	{ -E2BIG, "Too many segments, entries or bytes" },
	{ -ENODATA, "End of stream" },
	{ -EPIPE, "This direction of the stream is shut down or broken" },
	{ -ENOKEY, "The key is wrong or damaged" },
	{ -EKEYREVOKED, "The key's region has been closed" },
	{ -ERANGE, "Out of range" },
	{ -EACCES, "Access is not permitted" },
	{ -EDOM, "The word is not aligned" },
	{ -EBADFD, "The descriptor is no dma-buf" },
	{ -EMEDIUMTYPE, "The dma-buf's exporter does not allow this" },
	{ -ENOPKG, "The xcomm module is not loaded, or /dev/xcomm is missing" },
	{ -ENXIO, "Unknown host or interface" },
	{ -EAGAIN, "Too much is outstanding; take completions, and see 'xcomm show workers'" },
	{ -ENOSPC, "The worker or context has too many of these; see REFUSALS in 'xcomm config'" },
	{ -ETOOMANYREFS, "The user has too many of these; see user_* in 'xcomm config'" },
	{ -EDQUOT, "The user's memory is used up; see user_memory in 'xcomm config'" },
	{ -ENOBUFS, "The worker's memory for peers is used up; see peer_memory in 'xcomm config'" },
	{ -ENOLCK, "The locked-memory limit is too low; raise 'ulimit -l'" },
	{ -EUSERS, "The peer has reached a limit; see REFUSALS in its 'xcomm config'" },
};

static uint8_t find_transport(const char *name, size_t length)
{
	for (unsigned int id = XCOMM_TRANSPORT_NONE + 1; id < ARRAY_SIZE(transport_names); id++)
		if (!strncasecmp(name, transport_names[id], length) && !transport_names[id][length])
			return id;
	return XCOMM_TRANSPORT_NONE;
}

/* Returns how many there are. */
static int read_transports(const char *text, uint8_t *list)
{
	size_t count = 0;

	for (text += strspn(text, SEPARATORS); *text; text += strspn(text, SEPARATORS)) {
		size_t length = strcspn(text, SEPARATORS);
		uint8_t id = find_transport(text, length);

		if (id == XCOMM_TRANSPORT_NONE)
			return -EPROTONOSUPPORT;
		if (!memchr(list, id, count))
			list[count++] = id;
		text += length;
	}
	return count;
}

int xcomm_parse_transports(const char *text, uint8_t *transports)
{
	static const uint8_t order[] = { XCOMM_TRANSPORT_LOCAL, XCOMM_TRANSPORT_RDMA,
					 XCOMM_TRANSPORT_UD, XCOMM_TRANSPORT_TCP };
	uint8_t named[XCOMM_MAX_TRANSPORTS] = {}, others[XCOMM_MAX_TRANSPORTS] = {};
	bool excludes = *skip_space(text) == '^';
	int count = is_word(text, "all") ? 0 : read_transports(skip_space(text) + excludes, named);
	size_t nr_others = 0;

	for (size_t i = 0; i < ARRAY_SIZE(order); i++) {
		/* Whoever leaves rdma out wants no use of the adapters. */
		bool goes_with_rdma = order[i] == XCOMM_TRANSPORT_UD &&
				      memchr(named, XCOMM_TRANSPORT_RDMA, sizeof(named));

		if (!memchr(named, order[i], sizeof(named)) && !goes_with_rdma)
			others[nr_others++] = order[i];
	}
	if (count < 0 || (excludes && (!count || !nr_others)))
		return -EPROTONOSUPPORT;
	memcpy(transports, excludes ? others : named, sizeof(named));
	return 0;
}

int xcomm_parse_encryption(const char *text)
{
	static const struct {
		const char *word;
		int flags;
	} words[] = {
		{ "always", XCOMM_CONTEXT_ENCRYPT },
		{ "yes", XCOMM_CONTEXT_ENCRYPT },
		{ "on", XCOMM_CONTEXT_ENCRYPT },
		{ "true", XCOMM_CONTEXT_ENCRYPT },
		{ "1", XCOMM_CONTEXT_ENCRYPT },
		{ "tcp", XCOMM_CONTEXT_ENCRYPT_TCP },
		{ "never", 0 },
		{ "no", 0 },
		{ "off", 0 },
		{ "false", 0 },
		{ "0", 0 },
		{ "", 0 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (is_word(text, words[i].word))
			return words[i].flags;
	return -EILSEQ;
}

const char *xcomm_transport_name(unsigned int transport)
{
	if (transport >= ARRAY_SIZE(transport_names))
		transport = XCOMM_TRANSPORT_NONE;
	return transport_names[transport];
}

const char *xcomm_kind_name(unsigned int kind)
{
	static const char *const names[] = {
		[XCOMM_KIND_INVALID] = "invalid",
		[XCOMM_KIND_SEND] = "send",
		[XCOMM_KIND_RECV] = "recv",
		[XCOMM_KIND_PROBE] = "probe",
		[XCOMM_KIND_DISCARD] = "discard",
		[XCOMM_KIND_REQUEST] = "request",
		[XCOMM_KIND_CONNECTED] = "connected",
		[XCOMM_KIND_ERROR] = "error",
		[XCOMM_KIND_CLOSED] = "closed",
		[XCOMM_KIND_STREAM_SEND] = "stream_send",
		[XCOMM_KIND_STREAM_RECV] = "stream_recv",
		[XCOMM_KIND_STREAM_SHUTDOWN] = "stream_shutdown",
		[XCOMM_KIND_STREAM_READY] = "stream_ready",
		[XCOMM_KIND_AM_SEND] = "am_send",
		[XCOMM_KIND_AM] = "am",
		[XCOMM_KIND_PUT] = "put",
		[XCOMM_KIND_GET] = "get",
		[XCOMM_KIND_ATOMIC] = "atomic",
		[XCOMM_KIND_FLUSH] = "flush",
		[XCOMM_KIND_FENCE] = "fence",
		[XCOMM_KIND_REGION_CLOSED] = "region_closed",
	};

	return names[kind < ARRAY_SIZE(names) ? kind : XCOMM_KIND_INVALID];
}

const char *xcomm_strerror(int status)
{
	const char *text;

	for (size_t i = 0; i < ARRAY_SIZE(meanings); i++)
		if (meanings[i].status == status)
			return meanings[i].text;
	/* Unlike strerror(), this never returns a buffer that a later call reuses. */
	text = status < 0 ? strerrordesc_np(-(unsigned int)status) : NULL;
	return text ? text : "Unknown status";
}
