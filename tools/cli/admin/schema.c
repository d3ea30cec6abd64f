// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <xcomm/netlink.h>
#include <xcomm/types.h>

#include "admin/schema.h"
#include "util.h"

#define ONE_OF(list) .type = CHOICE, .inside = { .names = list, .count = ARRAY_SIZE(list) }
#define BITS_OF(list) .type = BITS, .inside = { .names = list, .count = ARRAY_SIZE(list) }
#define NEST_OF(list) .type = NEST, .inside = { .fields = list, .count = ARRAY_SIZE(list) }

static const char *const rights[] = { "local_write", "remote_read", "remote_write", "remote_atomic",
				      "remote_map" };

static const char *const port_states[] = {
	[XCOMM_PORT_DOWN] = "down",
	[XCOMM_PORT_STARTING] = "starting",
	[XCOMM_PORT_ACTIVE] = "active",
};

static const char *const fabrics[] = {
	[XCOMM_FABRIC_INFINIBAND] = "infiniband",
	[XCOMM_FABRIC_ROCE] = "roce",
	[XCOMM_FABRIC_IWARP] = "iwarp",
};

static const char *const purposes[] = {
	[XCOMM_PURPOSE_ACCEPT] = "accept",
	[XCOMM_PURPOSE_ASK] = "ask",
	[XCOMM_PURPOSE_ADDRESS] = "address",
	[XCOMM_PURPOSE_LANES] = "lanes",
};

static const char *const states[] = {
	[XCOMM_STATE_CONNECTING] = "connecting", [XCOMM_STATE_HANDSHAKE] = "handshake",
	[XCOMM_STATE_READY] = "ready",		 [XCOMM_STATE_CLOSING] = "closing",
	[XCOMM_STATE_ENDED] = "ended",
};

static const char *const channels[] = {
	[XCOMM_CREDIT_FOR_TAG] = "tag",	    [XCOMM_CREDIT_FOR_STREAM] = "stream",
	[XCOMM_CREDIT_FOR_AM] = "am",	    [XCOMM_CREDIT_FOR_RMA] = "rma",
	[XCOMM_CREDIT_FOR_REPLY] = "reply",
};

static const char *const memory_types[] = {
	[XCOMM_MEMORY_HOST] = "host",
	[XCOMM_MEMORY_DMABUF] = "dmabuf",
};

static const char *const kinds[] = {
	[XCOMM_KIND_SEND] = "send",
	[XCOMM_KIND_RECV] = "recv",
	[XCOMM_KIND_PROBE] = "probe",
	[XCOMM_KIND_STREAM_SEND] = "stream_send",
	[XCOMM_KIND_STREAM_RECV] = "stream_recv",
	[XCOMM_KIND_STREAM_SHUTDOWN] = "stream_shutdown",
	[XCOMM_KIND_STREAM_READY] = "stream_ready",
	[XCOMM_KIND_AM_SEND] = "am_send",
	[XCOMM_KIND_PUT] = "put",
	[XCOMM_KIND_GET] = "get",
	[XCOMM_KIND_ATOMIC] = "atomic",
	[XCOMM_KIND_FLUSH] = "flush",
	[XCOMM_KIND_FENCE] = "fence",
	[XCOMM_KIND_REGION_CLOSED] = "region_close",
};

static const char *const held[] = {
	[XCOMM_HELD_UNEXPECTED] = "unexpected",
	[XCOMM_HELD_CLAIMED] = "claimed",
	[XCOMM_HELD_AM] = "active_message",
};

static const char *const waits[] = {
	[XCOMM_WAITS_FOR_MESSAGE] = "message",
	[XCOMM_WAITS_FOR_RECEIVE] = "receive",
	[XCOMM_WAITS_FOR_PEER_RECEIVE] = "peer_receive",
	[XCOMM_WAITS_FOR_CREDIT] = "credit",
	[XCOMM_WAITS_FOR_PEER] = "peer",
	[XCOMM_WAITS_FOR_CONNECTION] = "connection",
	[XCOMM_WAITS_FOR_TRANSFER] = "transfer",
	[XCOMM_WAITS_FOR_PAGE] = "page",
	[XCOMM_WAITS_FOR_FENCE] = "fence",
	[XCOMM_WAITS_FOR_ARENA] = "arena",
	[XCOMM_WAITS_FOR_REGION_USERS] = "region_users",
};

static const char *const limits[] = {
	[XCOMM_LIMIT_PEER_MEMORY] = "peer_memory",
	[XCOMM_LIMIT_USER_MEMORY] = "user_memory",
	[XCOMM_LIMIT_CGROUP] = "memory.max",
};

static const char *const events[] = {
	[XCOMM_EVENT_CONNECTED] = "connected",
	[XCOMM_EVENT_CLOSED] = "closed",
	[XCOMM_EVENT_FAILED] = "failed",
};

static const char *const units[] = {
	[XCOMM_UNIT_COUNT] = "count",
	[XCOMM_UNIT_BYTES] = "bytes",
	[XCOMM_UNIT_MS] = "ms",
};

static const struct field counters[] = {
	[XCOMM_A_COUNTERS_NAME] = { "name", .type = TEXT },
	[XCOMM_A_COUNTERS_BYTES_SENT] = { "bytes_sent", .type = U64 },
	[XCOMM_A_COUNTERS_BYTES_SENT_ZERO_COPY] = { "bytes_sent_zero_copy", .type = U64 },
	[XCOMM_A_COUNTERS_BYTES_RECEIVED] = { "bytes_received", .type = U64 },
	[XCOMM_A_COUNTERS_MESSAGES_SENT] = { "messages_sent", .type = U64 },
	[XCOMM_A_COUNTERS_MESSAGES_RECEIVED] = { "messages_received", .type = U64 },
	[XCOMM_A_COUNTERS_CONNECTIONS] = { "connections", .type = U64 },
	[XCOMM_A_COUNTERS_AM_DROPPED] = { "am_dropped", .type = U64 },
	[XCOMM_A_COUNTERS_BYTES_ONE_SIDED] = { "bytes_one_sided", .type = U64 },
	[XCOMM_A_COUNTERS_ACCESSES_SERVED] = { "accesses_served", .type = U64 },
	[XCOMM_A_COUNTERS_BYTES_SENT_COPIED] = { "bytes_sent_copied", .type = U64 },
	[XCOMM_A_COUNTERS_BYTES_BUFFERED] = { "bytes_buffered", .type = U64 },
	[XCOMM_A_COUNTERS_ERRORS] = { "errors", .type = U64 },
	[XCOMM_A_COUNTERS_FAILED_ATTEMPTS] = { "failed_attempts", .type = U64 },
	[XCOMM_A_COUNTERS_FALLBACKS] = { "fallbacks", .type = U64 },
	[XCOMM_A_COUNTERS_AUTH_FAILURES] = { "auth_failures", .type = U64 },
	[XCOMM_A_COUNTERS_MOVES] = { "moves", .type = U64 },
};

static const struct field usage[] = {
	[XCOMM_A_USAGE_CONTEXTS] = { "contexts", .type = U64 },
	[XCOMM_A_USAGE_WORKERS] = { "workers", .type = U64 },
	[XCOMM_A_USAGE_ENDPOINTS] = { "endpoints", .type = U64 },
	[XCOMM_A_USAGE_PINNED_BYTES] = { "pinned_bytes", .type = U64 },
	[XCOMM_A_USAGE_UNEXPECTED_BYTES] = { "unexpected_bytes", .type = U64 },
	[XCOMM_A_USAGE_REGIONS] = { "regions", .type = U64 },
};

static const struct field parts[] = {
	[XCOMM_A_USED] = { "used", .type = U64 },
	[XCOMM_A_DEVICE] = { "device", .type = TEXT },
	[XCOMM_A_PORT] = { "port", .type = U32 },
	[XCOMM_A_TRANSPORT] = { "transport", .type = TRANSPORT },
	[XCOMM_A_STATUS] = { "error", .type = ERRNO },
	[XCOMM_A_CHANNEL] = { "channel", ONE_OF(channels) },
	[XCOMM_A_MESSAGES] = { "messages", .type = U64 },
	[XCOMM_A_LENGTH] = { "bytes", .type = U64 },
	[XCOMM_A_NAME] = { "name", .type = TEXT },
	[XCOMM_A_MAXIMUM] = { "max", .type = U64 },
};

static const struct field attributes[] = {
	[XCOMM_A_TOTALS] = { "totals", NEST_OF(counters), .repeats = true },
	[XCOMM_A_USAGE] = { "usage", NEST_OF(usage) },
	[XCOMM_A_ID] = { "id", .type = U64 },
	[XCOMM_A_UID] = { "uid", .type = U32 },
	[XCOMM_A_PID] = { "pid", .type = U32 },
	[XCOMM_A_COMMAND] = { "command", .type = TEXT },
	[XCOMM_A_WORKER] = { "worker", .type = HEX },
	[XCOMM_A_EXITED] = { "exited", .type = BOOL },
	[XCOMM_A_QUOTA] = { "quotas", NEST_OF(parts), .repeats = true },
	[XCOMM_A_DEVICE] = { "device", .type = TEXT },
	[XCOMM_A_PORT] = { "port", .type = U32 },
	[XCOMM_A_PORT_STATE] = { "state", ONE_OF(port_states) },
	[XCOMM_A_FABRIC] = { "fabric", ONE_OF(fabrics) },
	[XCOMM_A_SOFTWARE] = { "software", .type = BOOL },
	[XCOMM_A_INTERFACE] = { "interface", .type = TEXT },
	[XCOMM_A_LOCAL] = { "local", .type = ADDRESS },
	[XCOMM_A_REMOTE] = { "remote", .type = ADDRESS },
	[XCOMM_A_TRANSPORT] = { "transport", .type = TRANSPORT },
	[XCOMM_A_PURPOSE] = { "purpose", ONE_OF(purposes) },
	[XCOMM_A_BINDING] = { "ports", NEST_OF(parts), .repeats = true },
	[XCOMM_A_PENDING] = { "pending", .type = U32 },
	[XCOMM_A_STATE] = { "state", ONE_OF(states) },
	[XCOMM_A_STATUS] = { "error", .type = ERRNO },
	[XCOMM_A_ACCEPTED] = { "accepted", .type = BOOL },
	[XCOMM_A_AGE_MS] = { "age_ms", .type = U64 },
	[XCOMM_A_PEER] = { "peer", .type = HEX },
	[XCOMM_A_ATTEMPT] = { "failed_transports", NEST_OF(parts), .repeats = true },
	[XCOMM_A_LANE] = { "lanes", NEST_OF(parts), .repeats = true },
	[XCOMM_A_CREDIT] = { "credits", NEST_OF(parts), .repeats = true },
	[XCOMM_A_UNREAD] = { "unread_bytes", .type = U64 },
	[XCOMM_A_COUNTERS] = { "counters", NEST_OF(counters) },
	[XCOMM_A_LENGTH] = { "bytes", .type = U64 },
	[XCOMM_A_ACCESS] = { "access", BITS_OF(rights) },
	[XCOMM_A_MEMORY_TYPE] = { "memory", ONE_OF(memory_types) },
	[XCOMM_A_USERS] = { "users", .type = U32 },
	[XCOMM_A_KIND] = { "kind", ONE_OF(kinds) },
	[XCOMM_A_HELD] = { "kind", ONE_OF(held) },
	[XCOMM_A_WAITS_FOR] = { "waits_for", ONE_OF(waits) },
	[XCOMM_A_ENDPOINT] = { "endpoint", .type = U64 },
	[XCOMM_A_TAG] = { "tag", .type = HEX },
	[XCOMM_A_MASK] = { "mask", .type = HEX },
	[XCOMM_A_SPACE] = { "space", .type = U32 },
	[XCOMM_A_EVENT] = { "event", ONE_OF(events) },
	[XCOMM_A_NAME] = { "name", .type = TEXT },
	[XCOMM_A_UNIT] = { "unit", ONE_OF(units) },
	[XCOMM_A_VALUE] = { "value", .type = U64 },
	[XCOMM_A_DEFAULT] = { "default", .type = U64 },
	[XCOMM_A_REFUSALS] = { "refusals", .type = U64 },
	[XCOMM_A_MINIMUM] = { "min", .type = U64 },
	[XCOMM_A_MAXIMUM] = { "max", .type = U64 },
	[XCOMM_A_LIMIT] = { "limit", ONE_OF(limits) },
	[XCOMM_A_PEER_LIMIT] = { "peer_limit", ONE_OF(limits) },
	[XCOMM_A_ON_DEMAND] = { "on_demand", .type = BOOL },
	[XCOMM_A_KEYED] = { "keyed", .type = BOOL },
	[XCOMM_A_ENCRYPTED] = { "encrypted", .type = BOOL },
	[XCOMM_A_REACH] = { "transports", .type = TRANSPORT, .repeats = true },
};

const struct schema message_schema = { .fields = attributes, .count = ARRAY_SIZE(attributes) };
