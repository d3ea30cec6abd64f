// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Tuning from the environment. It fills in what a program has left at zero. */
#include <assert.h>
#include <net/if.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "internal.h"
#include "variables.h"
#include "words.h"

#define PREFIX "XCOMM_"
#define SEPARATORS ", \t\r\n"
#define NAME_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-"

static_assert(XCOMM_MAX_LANES == 4, "variables.h says so");

static bool is_known(const char *entry)
{
	size_t length = strcspn(entry, "=");

	for (int id = 0; id < NR_VARIABLES; id++)
		if (!strncmp(entry, variables[id].name, length) && !variables[id].name[length])
			return true;
	return !strncmp(entry, PREFIX "KEY=", length + 1) ||
	       !strncmp(entry, PREFIX "TEST_", strlen(PREFIX "TEST_"));
}

/* A job would otherwise run untuned without a word. */
static void warn_of_unknown(void)
{
	static atomic_flag has_warned = ATOMIC_FLAG_INIT;

	if (atomic_flag_test_and_set(&has_warned))
		return;
	for (char **entry = environ; entry && *entry; entry++)
		if (!strncasecmp(*entry, PREFIX, strlen(PREFIX)) && !is_known(*entry))
			dprintf(STDERR_FILENO,
				"xcomm: ignoring the variable %.*s; 'xcomm config' lists the known ones\n",
				(int)strspn(*entry, NAME_LETTERS), *entry);
}

static bool read_threshold(const char *text, __u64 *threshold)
{
	uint64_t bytes = XCOMM_NEVER;

	if (!is_word(text, "never") && !is_word(text, "inf") && !read_size(text, &bytes))
		return is_word(text, "auto");
	*threshold = bytes ?: XCOMM_ALWAYS;
	return true;
}

static bool read_time(const char *text, __u32 *time)
{
	uint64_t ms = XCOMM_FOREVER;

	if (!is_word(text, "never") && !is_word(text, "inf") && !read_duration(text, &ms))
		return false;
	*time = ms;
	return ms && ms <= XCOMM_FOREVER;
}

static bool read_byte(const char *text, __u8 *byte)
{
	uint64_t number = 0;
	const char *rest = read_number(text, &number);

	*byte = number;
	return rest && is_word(rest, "") && number <= UINT8_MAX;
}

static bool read_interface(const char *text, unsigned int *ifindex)
{
	char name[IF_NAMESIZE + 1], more;

	*ifindex = sscanf(text, "%16s %c", name, &more) == 1 ? if_nametoindex(name) : 0;
	return *ifindex;
}

static bool read_devices(const char *text, char *list)
{
	char name[XCOMM_DEVICE_NAME_SIZE], path[sizeof(name) + 32];
	int used = 0, length;

	for (;
	     sscanf(text + strspn(text, SEPARATORS), "%63[^" SEPARATORS "]%n", name, &length) == 1;
	     text += strspn(text, SEPARATORS) + length) {
		snprintf(path, sizeof(path), "/sys/class/infiniband/%s/node_type", name);
		used += snprintf(list + used, XCOMM_DEVICE_LIST_SIZE - used, "%s%s",
				 used ? "," : "", name);
		if (used >= XCOMM_DEVICE_LIST_SIZE || strchr(name, '/') || access(path, F_OK))
			return false;
	}
	return used;
}

static bool read_variable(struct xcomm_tuning *tuning, enum variable id, const char *text)
{
	struct xcomm_ep_attr *attr = &tuning->attr;

	switch (id) {
	case VARIABLE_ENCRYPT:
		tuning->flags = xcomm_parse_encryption(text);
		return tuning->flags >= 0;
	case VARIABLE_INTERFACE:
		return read_interface(text, &tuning->ifindex);
	case VARIABLE_DEVICES:
		return read_devices(text, tuning->devices);
	case VARIABLE_LANES:
		return read_byte(text, &attr->max_lanes) && attr->max_lanes &&
		       attr->max_lanes <= XCOMM_MAX_LANES;
	case VARIABLE_TRAFFIC_CLASS:
		return read_byte(text, &attr->traffic_class);
	case VARIABLE_RNDV_THRESHOLD:
		return read_threshold(text, &attr->rndv_threshold);
	case VARIABLE_ZCOPY_THRESHOLD:
		return read_threshold(text, &attr->zcopy_threshold);
	case VARIABLE_KEEPALIVE:
		return read_time(text, &attr->keepalive_ms);
	case VARIABLE_CONNECT_TIMEOUT:
		return read_time(text, &attr->connect_timeout_ms);
	default:
		tuning->transports = text;
		return true;
	}
}

/* A status cannot name the variable, and most programs would not know of it. */
int xcomm_tuning_read(struct xcomm_tuning *tuning)
{
	*tuning = (struct xcomm_tuning){};
	warn_of_unknown();
	for (int id = 0; id < NR_VARIABLES; id++) {
		const char *text = secure_getenv(variables[id].name);

		if (!text || is_word(text, "") || read_variable(tuning, id, text))
			continue;
		dprintf(STDERR_FILENO, "xcomm: %s takes %s\n", variables[id].name,
			variables[id].takes);
		return -EILSEQ;
	}
	return 0;
}

const void *xcomm_tuning_apply(const struct xcomm_tuning *tuning, const struct xcomm_ep_attr *attr,
			       union xcomm_any_ep_attr *room)
{
	static const struct xcomm_ep_attr untuned;
	const struct xcomm_ep_attr *tuned = &tuning->attr;
	struct xcomm_ep_attr *to = &room->attr;

	if (!memcmp(tuned, &untuned, sizeof(untuned)) ||
	    (attr &&
	     (attr->size < offsetof(struct xcomm_ep_attr, auth_key) || attr->size > sizeof(*room))))
		return attr;

	*to = (struct xcomm_ep_attr){ .size = sizeof(*to) };
	if (attr)
		memcpy(room, attr, attr->size);
	to->max_lanes = to->max_lanes ?: tuned->max_lanes;
	to->traffic_class = to->traffic_class ?: tuned->traffic_class;
	to->rndv_threshold = to->rndv_threshold ?: tuned->rndv_threshold;
	to->zcopy_threshold = to->zcopy_threshold ?: tuned->zcopy_threshold;
	to->keepalive_ms = to->keepalive_ms ?: tuned->keepalive_ms;
	to->connect_timeout_ms = to->connect_timeout_ms ?: tuned->connect_timeout_ms;
	return room;
}
