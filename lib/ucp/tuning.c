// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What the values of UCX's variables mean for xcomm. */
#include <dirent.h>
#include <net/if.h>

#include "internal.h"
#include "words.h"

#define LOCAL (1U << XCOMM_TRANSPORT_LOCAL)
#define RDMA (1U << XCOMM_TRANSPORT_RDMA)
#define TCP (1U << XCOMM_TRANSPORT_TCP)
#define UD (1U << XCOMM_TRANSPORT_UD)
#define EVERY_TRANSPORT (LOCAL | RDMA | UD | TCP)

#define SEPARATORS ", \t\r\n"
#define RDMA_DEVICES "/sys/class/infiniband/"
#define DEFAULT_AM_RNDV_THRESHOLD (32 << 10)
#define DEFAULT_FAST_RNDV_THRESHOLD (256 << 10)
/* UCX's interval says how often to ask, and xcomm's time when to give a peer up. */
#define LEAST_KEEPALIVE_MS 5000

/* Leaving out one of UCX's transports leaves its siblings, so only some names exclude ours. */
static const struct {
	const char *names;
	unsigned int includes, excludes;
} families[] = {
	{ " all ", EVERY_TRANSPORT, EVERY_TRANSPORT },
	{ " sm shm mm local ", LOCAL, LOCAL },
	{ " posix sysv cma knem xpmem ", LOCAL, 0 },
	{ " ib ", RDMA | UD, RDMA | UD },
	{ " rc rdma ", RDMA, RDMA | UD },
	{ " rc_v rc_verbs rc_x rc_mlx5 ", RDMA, 0 },
	{ " ud ud_v ud_verbs ud_x ud_mlx5 dc dc_x dc_mlx5 srd ", RDMA | UD, 0 },
	{ " tcp ", TCP, TCP },
	{ " self cuda cuda_copy cuda_ipc gdr_copy rocm rocm_copy rocm_ipc rocm_gdr ze ze_copy ", 0,
	  0 },
	{ " gga gga_mlx5 rc_gda ugni sockcm rdmacm ", 0, 0 },
};

/* Steps over a leading ^, which turns a list into that of all the others. */
static bool is_negated(const char **list)
{
	*list = skip_space(*list);
	if (**list != '^')
		return false;
	++*list;
	return true;
}

/* Takes the next name off a list, without a backslash before it or a colon's suffix. */
static bool next_name(const char **list, char name[static 64])
{
	int length;

	*list += strspn(*list, SEPARATORS "\\");
	if (sscanf(*list, "%63[^" SEPARATORS "]%n", name, &length) != 1)
		return false;
	*list += length;
	name[strcspn(name, ":")] = '\0';
	return true;
}

static unsigned int transports_of(const char *name, bool negated)
{
	char word[68];

	snprintf(word, sizeof(word), " %s ", name);
	for (size_t i = 0; i < ARRAY_SIZE(families); i++)
		if (strcasestr(families[i].names, word))
			return negated ? families[i].excludes : families[i].includes;
	xucp_log(UCS_LOG_LEVEL_WARN, "UCX_TLS: there is no transport '%s'", name);
	return 0;
}

static void tune_transports(struct xucp_tuning *tuning, const char *list)
{
	bool negated = is_negated(&list), has_self = false;
	unsigned int named = 0;
	char name[64];

	tuning->lists_transports = !negated && !is_word(list, "all");
	while (next_name(&list, name)) {
		named |= transports_of(name, negated);
		has_self |= is_word(name, "self");
	}
	/* A worker reaches itself on any transport, so self brings no other in. */
	if (!negated && !named && has_self)
		named = LOCAL;
	tuning->unwanted = negated ? named : EVERY_TRANSPORT & ~named;
}

static bool is_listed(const char *list, const char *wanted)
{
	char name[64];

	while (next_name(&list, name))
		if (!strcmp(name, wanted))
			return true;
	return false;
}

/* Returns whether the list has left any out. */
static bool choose_rdma_devices(char *chosen, const char *list, bool negated)
{
	DIR *devices = opendir(RDMA_DEVICES);
	bool left_out = false;
	struct dirent *device;

	while (devices && (device = readdir(devices))) {
		size_t used = strlen(chosen);

		if (device->d_name[0] == '.')
			continue;
		if (is_listed(list, device->d_name) == negated)
			left_out = true;
		else if (used + strlen(device->d_name) + 1 < XCOMM_DEVICE_LIST_SIZE)
			strcat(strcat(chosen, used ? "," : ""), device->d_name);
	}
	if (devices)
		closedir(devices);
	return left_out;
}

static void tune_devices(struct xucp_tuning *tuning, const char *list)
{
	bool negated = is_negated(&list);
	unsigned int ifindex = 0;
	char name[64];

	memset(tuning->devices, 0, sizeof(tuning->devices));
	tuning->without_device = 0;
	tuning->ifindex = 0;
	if (is_word(list, "all") && !negated)
		return;
	if (choose_rdma_devices(tuning->devices, list, negated) && !*tuning->devices)
		tuning->without_device |= RDMA | UD;
	if (negated)
		return;

	while (next_name(&list, name)) {
		if (!if_nametoindex(name) && !is_listed(tuning->devices, name))
			xucp_log(UCS_LOG_LEVEL_WARN, "UCX_NET_DEVICES: there is no device '%s'",
				 name);
		ifindex = ifindex ?: if_nametoindex(name);
	}
	if (!ifindex)
		tuning->without_device |= TCP;
	/* The RDMA devices may be on other interfaces, which the address must then name. */
	if (!*tuning->devices)
		tuning->ifindex = ifindex;
}

/* Of "intra:8k,inter:64k", the second counts. All of UCX's units are binary. */
static bool tune_threshold(__u64 *threshold, const char *text)
{
	static const struct unit units[] = {
		{ "", 1 },	    { "B", 1 },	       { "K", 1 << 10 },   { "KB", 1 << 10 },
		{ "KiB", 1 << 10 }, { "M", 1 << 20 },  { "MB", 1 << 20 },  { "MiB", 1 << 20 },
		{ "G", 1 << 30 },   { "GB", 1 << 30 }, { "GiB", 1 << 30 }, {},
	};
	const char *between_hosts = strcasestr(text, "inter:");
	char value[64] = "auto";
	uint64_t bytes;

	if (between_hosts || !strcasestr(text, "intra:"))
		sscanf(between_hosts ? between_hosts + strlen("inter:") : text, "%63[^,]", value);
	if (is_word(value, "auto"))
		*threshold = 0;
	else if (is_word(value, "inf"))
		*threshold = XCOMM_NEVER;
	else if (read_amount(value, units, &bytes))
		*threshold = bytes ?: XCOMM_ALWAYS;
	else
		return false;
	return true;
}

static bool tune_keepalive(__u32 *ms, const char *text)
{
	static const struct unit nanoseconds[] = {
		{ "ns", 1 },
		{ "us", 1000 },
		{ "ms", 1000000 },
		{ "s", 1000000000 },
		{ "", 1000000000 },
		{ "m", 60000000000 },
		{},
	};
	char *rest;
	double amount = strtod(text, &rest);

	if (is_word(text, "auto") || is_word(text, "inf")) {
		*ms = is_word(text, "inf") ? XCOMM_FOREVER : 0;
		return true;
	}
	for (const struct unit *unit = nanoseconds; unit->name && amount > 0; unit++) {
		if (is_word(rest, unit->name)) {
			amount *= unit->factor / 1e6;
			*ms = MIN(MAX(amount, LEAST_KEEPALIVE_MS), XCOMM_FOREVER);
			return true;
		}
	}
	return false;
}

static bool tune_byte(__u8 *byte, const char *text, uint64_t most)
{
	uint64_t number = 0;
	const char *rest = is_word(text, "auto") ? "" : read_number(text, &number);

	if (!rest || !is_word(rest, "") || number > UINT8_MAX)
		return false;
	*byte = MIN(number, most);
	return true;
}

/* Returns its index, or -1. The list ends with NULL. */
static int find_word(const char *text, const char *const *words)
{
	for (int i = 0; words[i]; i++)
		if (is_word(text, words[i]))
			return i;
	return -1;
}

static bool tune_scheme(__u8 *scheme, const char *text)
{
	static const char *const schemes[] = {
		[XCOMM_SCHEME_AUTO] = "auto",
		[XCOMM_SCHEME_GET] = "get_zcopy",
		[XCOMM_SCHEME_PUT] = "put_zcopy",
		"get_ppln",
		"put_ppln",
		"am",
		"rkey_ptr",
		NULL,
	};
	int index = find_word(text, schemes);

	if (index >= 0)
		*scheme = index <= XCOMM_SCHEME_PUT ? index : XCOMM_SCHEME_AUTO;
	return index >= 0;
}

/* As in UCX, there is one level for the whole process. */
static bool tune_log_level(const char *text)
{
	static const char *const levels[] = { "fatal", "error", "warn", "diag", "info",
					      "debug", "trace", "req",	"data", "async",
					      "func",  "poll",	NULL };
	int level = find_word(text, levels);

	if (level >= 0)
		__atomic_store_n(&xucp_log_level, level, __ATOMIC_RELAXED);
	return level >= 0;
}

/* Returns false, and changes nothing, if the variable takes no such value. */
bool xucp_tune(struct xucp_tuning *tuning, enum xucp_variable variable, const char *text)
{
	switch (variable) {
	case XUCP_TLS:
		tune_transports(tuning, text);
		return true;
	case XUCP_NET_DEVICES:
		tune_devices(tuning, text);
		return true;
	case XUCP_RNDV_THRESH:
		return tune_threshold(&tuning->attr.rndv_threshold, text);
	case XUCP_RNDV_SEND_NBR_THRESH:
		return tune_threshold(&tuning->fast_rndv_threshold, text);
	case XUCP_ZCOPY_THRESH:
		return tune_threshold(&tuning->attr.zcopy_threshold, text);
	case XUCP_RNDV_SCHEME:
		return tune_scheme(&tuning->attr.scheme, text);
	case XUCP_MAX_RNDV_RAILS:
		return tune_byte(&tuning->attr.max_lanes, text, XCOMM_MAX_LANES);
	case XUCP_KEEPALIVE_INTERVAL:
		return tune_keepalive(&tuning->attr.keepalive_ms, text);
	case XUCP_IB_TRAFFIC_CLASS:
		return tune_byte(&tuning->attr.traffic_class, text, UINT8_MAX);
	default:
		return tune_log_level(text);
	}
}

/* xcomm's own variables win, and fill in only what is left at zero. */
bool xucp_is_left_to(const char *variable)
{
	const char *text = secure_getenv(variable);

	return text && !is_word(text, "");
}

static ucs_status_t list_transports(const struct xucp_tuning *tuning, uint8_t *list)
{
	static const uint8_t order[] = { XCOMM_TRANSPORT_LOCAL, XCOMM_TRANSPORT_RDMA,
					 XCOMM_TRANSPORT_UD, XCOMM_TRANSPORT_TCP };
	unsigned int wanted = EVERY_TRANSPORT & ~(tuning->unwanted | tuning->without_device);

	if (xucp_is_left_to("XCOMM_TRANSPORTS") ||
	    (wanted == EVERY_TRANSPORT && !tuning->lists_transports && !*tuning->devices))
		return UCS_OK;
	for (size_t i = 0; i < ARRAY_SIZE(order); i++)
		if (wanted & 1U << order[i])
			*list++ = order[i];
	if (!wanted)
		xucp_log(UCS_LOG_LEVEL_ERROR, "UCX_TLS and UCX_NET_DEVICES leave no transport");
	return wanted ? UCS_OK : UCS_ERR_NO_DEVICE;
}

/* As in UCX, a threshold that has been set for all sends counts for these too. */
static uint64_t fast_eager_limit(const struct xucp_tuning *tuning)
{
	if (tuning->attr.rndv_threshold || xucp_is_left_to("XCOMM_RNDV_THRESHOLD") ||
	    tuning->fast_rndv_threshold == XCOMM_ALWAYS)
		return 0;
	return tuning->fast_rndv_threshold ?: DEFAULT_FAST_RNDV_THRESHOLD;
}

ucs_status_t xucp_tuning_apply(const struct xucp_tuning *tuning, struct ucp_context *context,
			       struct xcomm_context_attr *attr)
{
	const struct xcomm_ep_attr *tuned = &tuning->attr;
	uint64_t threshold;

	context->attr = (struct xcomm_ep_attr){
		.size = sizeof(context->attr),
		.flags = XCOMM_EP_ORDERED_AM,
		.close_timeout_ms = XCOMM_FOREVER,
		.scheme = tuned->scheme,
		.rndv_threshold = xucp_is_left_to("XCOMM_RNDV_THRESHOLD") ? 0 :
									    tuned->rndv_threshold,
		.zcopy_threshold =
			xucp_is_left_to("XCOMM_ZCOPY_THRESHOLD") ? 0 : tuned->zcopy_threshold,
		.max_lanes = xucp_is_left_to("XCOMM_LANES") ? 0 : tuned->max_lanes,
		.keepalive_ms = xucp_is_left_to("XCOMM_KEEPALIVE") ? 0 : tuned->keepalive_ms,
		.traffic_class = xucp_is_left_to("XCOMM_TRAFFIC_CLASS") ? 0 : tuned->traffic_class,
	};
	threshold = context->attr.rndv_threshold ?: DEFAULT_AM_RNDV_THRESHOLD;
	context->am_rndv_from = threshold == XCOMM_ALWAYS ? 1 : threshold;
	context->inject_below = MIN(context->am_rndv_from, XCOMM_MAX_INJECT + 1);
	context->eager_below = fast_eager_limit(tuning);
	context->ifindex = xucp_is_left_to("XCOMM_INTERFACE") ? 0 : tuning->ifindex;
	if (!xucp_is_left_to("XCOMM_DEVICES"))
		memcpy(attr->devices, tuning->devices, sizeof(attr->devices));
	return list_transports(tuning, attr->transports);
}
