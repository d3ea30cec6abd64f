// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The counters of the whole machine. */
#include "admin/commands.h"

static const u8 counter_attrs[XCOMM_NR_COUNTERS] = {
	[XCOMM_BYTES_SENT] = XCOMM_A_COUNTERS_BYTES_SENT,
	[XCOMM_BYTES_SENT_ZERO_COPY] = XCOMM_A_COUNTERS_BYTES_SENT_ZERO_COPY,
	[XCOMM_BYTES_RECEIVED] = XCOMM_A_COUNTERS_BYTES_RECEIVED,
	[XCOMM_MESSAGES_SENT] = XCOMM_A_COUNTERS_MESSAGES_SENT,
	[XCOMM_MESSAGES_RECEIVED] = XCOMM_A_COUNTERS_MESSAGES_RECEIVED,
	[XCOMM_CONNECTIONS] = XCOMM_A_COUNTERS_CONNECTIONS,
	[XCOMM_AM_DROPPED] = XCOMM_A_COUNTERS_AM_DROPPED,
	[XCOMM_BYTES_ONE_SIDED] = XCOMM_A_COUNTERS_BYTES_ONE_SIDED,
	[XCOMM_ACCESSES_SERVED] = XCOMM_A_COUNTERS_ACCESSES_SERVED,
	[XCOMM_BYTES_SENT_COPIED] = XCOMM_A_COUNTERS_BYTES_SENT_COPIED,
	[XCOMM_BYTES_BUFFERED] = XCOMM_A_COUNTERS_BYTES_BUFFERED,
	[XCOMM_ERRORS] = XCOMM_A_COUNTERS_ERRORS,
	[XCOMM_FAILED_ATTEMPTS] = XCOMM_A_COUNTERS_FAILED_ATTEMPTS,
	[XCOMM_FALLBACKS] = XCOMM_A_COUNTERS_FALLBACKS,
	[XCOMM_AUTH_FAILURES] = XCOMM_A_COUNTERS_AUTH_FAILURES,
	[XCOMM_MOVES] = XCOMM_A_COUNTERS_MOVES,
};

static const u8 gauge_attrs[XCOMM_NR_GAUGES] = {
	[XCOMM_CONTEXTS] = XCOMM_A_USAGE_CONTEXTS,
	[XCOMM_WORKERS] = XCOMM_A_USAGE_WORKERS,
	[XCOMM_ENDPOINTS] = XCOMM_A_USAGE_ENDPOINTS,
	[XCOMM_PINNED_BYTES] = XCOMM_A_USAGE_PINNED_BYTES,
	[XCOMM_UNEXPECTED_BYTES] = XCOMM_A_USAGE_UNEXPECTED_BYTES,
	[XCOMM_REGIONS] = XCOMM_A_USAGE_REGIONS,
};

void xcomm_put_counters(struct xcomm_record *record, const u64 *counters)
{
	for (unsigned int i = 0; i < XCOMM_NR_COUNTERS; i++)
		xcomm_put_u64(record, counter_attrs[i], counters[i]);
}

static void stats_put_transport(struct xcomm_record *record,
				const struct xcomm_transport *transport)
{
	struct nlattr *nest = xcomm_nest_begin(record, XCOMM_A_TOTALS);
	u64 counters[XCOMM_NR_COUNTERS];

	for (unsigned int i = 0; i < XCOMM_NR_COUNTERS; i++)
		counters[i] = xcomm_counter_read(transport->id, i);
	xcomm_put_string(record, XCOMM_A_COUNTERS_NAME, transport->name);
	xcomm_put_counters(record, counters);
	xcomm_nest_end(record, nest);
}

static void stats_put_usage(struct xcomm_record *record)
{
	struct nlattr *nest = xcomm_nest_begin(record, XCOMM_A_USAGE);

	for (unsigned int i = 0; i < XCOMM_NR_GAUGES; i++)
		xcomm_put_u64(record, gauge_attrs[i], xcomm_gauge_read(i));
	xcomm_nest_end(record, nest);
}

int xcomm_get_stats(struct sk_buff *request, struct genl_info *info)
{
	struct xcomm_record record;
	int err = xcomm_reply_begin(&record, info);

	if (err)
		return err;
	for (u8 id = XCOMM_TRANSPORT_NONE + 1; id < XCOMM_NR_TRANSPORTS; id++)
		stats_put_transport(&record, xcomm_transport_get(id));
	stats_put_usage(&record);
	return xcomm_reply_end(&record, info);
}
