/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Tracepoints. They name objects as netlink does, and show no key, address or payload. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM xcomm

#if !defined(XCOMM_PROTO_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define XCOMM_PROTO_TRACE_H

#include <linux/tracepoint.h>

#include "core/ep.h"
#include "core/handle.h"
#include "proto/wire/wire.h"

/* clang-format off */
#define XCOMM_STATES(each) \
	each(DIALING) each(GREETING) each(JOINING) each(READY) each(DRAINING) each(DEAD)
#define XCOMM_TRANSPORTS(each) \
	each(NONE) each(LOCAL) each(RDMA) each(TCP) each(UD)
#define XCOMM_KINDS(each) \
	each(INVALID) each(SEND) each(RECV) each(PROBE) each(DISCARD) each(REQUEST) \
	each(CONNECTED) each(ERROR) each(CLOSED) each(STREAM_SEND) each(STREAM_RECV) \
	each(STREAM_SHUTDOWN) each(STREAM_READY) each(AM_SEND) each(AM) each(PUT) each(GET) \
	each(ATOMIC) each(FLUSH) each(FENCE) each(REGION_CLOSED)

/* perf can only print an enum whose values it is told. */
#define xcomm_define_state(name) TRACE_DEFINE_ENUM(XCOMM_EP_##name);
#define xcomm_define_transport(name) TRACE_DEFINE_ENUM(XCOMM_TRANSPORT_##name);
#define xcomm_define_frame(name, ...) TRACE_DEFINE_ENUM(XCOMM_FRAME_##name);
#define xcomm_define_kind(name) TRACE_DEFINE_ENUM(XCOMM_KIND_##name);
XCOMM_STATES(xcomm_define_state)
XCOMM_TRANSPORTS(xcomm_define_transport)
XCOMM_FRAMES(xcomm_define_frame)
XCOMM_KINDS(xcomm_define_kind)

#define xcomm_state_symbol(name) { XCOMM_EP_##name, #name },
#define xcomm_transport_symbol(name) { XCOMM_TRANSPORT_##name, #name },
#define xcomm_frame_symbol(name, ...) { XCOMM_FRAME_##name, #name },
#define xcomm_kind_symbol(name) { XCOMM_KIND_##name, #name },
#define xcomm_show(value, list, symbol) __print_symbolic(value, list(symbol) { -1, "?" })

TRACE_EVENT(xcomm_ep_state,
	TP_PROTO(const struct xcomm_ep *ep),
	TP_ARGS(ep),
	TP_STRUCT__entry(
		__field(u64, ep)
		__field(int, status)
		__field(u8, state)
		__field(u8, transport)
	),
	TP_fast_assign(
		__entry->ep = xcomm_handle_number(ep->handle.id);
		__entry->status = ep->status;
		__entry->state = ep->state;
		__entry->transport = ep->info.transport;
	),
	TP_printk("ep=%llu state=%s transport=%s status=%d", __entry->ep,
		  xcomm_show(__entry->state, XCOMM_STATES, xcomm_state_symbol),
		  xcomm_show(__entry->transport, XCOMM_TRANSPORTS, xcomm_transport_symbol),
		  __entry->status)
);

TRACE_EVENT(xcomm_attempt_failed,
	TP_PROTO(const struct xcomm_ep *ep, u8 transport, int status),
	TP_ARGS(ep, transport, status),
	TP_STRUCT__entry(
		__field(u64, ep)
		__field(int, status)
		__field(u8, transport)
	),
	TP_fast_assign(
		__entry->ep = xcomm_handle_number(ep->handle.id);
		__entry->status = status;
		__entry->transport = transport;
	),
	TP_printk("ep=%llu transport=%s status=%d", __entry->ep,
		  xcomm_show(__entry->transport, XCOMM_TRANSPORTS, xcomm_transport_symbol),
		  __entry->status)
);

/* What a transport reports. */
DECLARE_EVENT_CLASS(xcomm_upcall,
	TP_PROTO(const struct xcomm_lane *lane, int value),
	TP_ARGS(lane, value),
	TP_STRUCT__entry(
		__field(u64, ep)
		__field(int, value)
		__field(u8, lane)
		__field(u8, transport)
	),
	TP_fast_assign(
		__entry->ep = xcomm_handle_number(lane->ep->handle.id);
		__entry->value = value;
		__entry->lane = lane->index;
		__entry->transport = lane->conn->transport->id;
	),
	TP_printk("ep=%llu lane=%u transport=%s value=%d", __entry->ep, __entry->lane,
		  xcomm_show(__entry->transport, XCOMM_TRANSPORTS, xcomm_transport_symbol),
		  __entry->value)
);

#define XCOMM_UPCALL_EVENT(name) DEFINE_EVENT(xcomm_upcall, name, \
	TP_PROTO(const struct xcomm_lane *lane, int value), TP_ARGS(lane, value))

XCOMM_UPCALL_EVENT(xcomm_conn_established);
XCOMM_UPCALL_EVENT(xcomm_conn_failed);
XCOMM_UPCALL_EVENT(xcomm_conn_closed);
XCOMM_UPCALL_EVENT(xcomm_conn_io_done);

DECLARE_EVENT_CLASS(xcomm_frame,
	TP_PROTO(const struct xcomm_lane *lane, const struct xcomm_frame *frame),
	TP_ARGS(lane, frame),
	TP_STRUCT__entry(
		__field(u64, ep)
		__field(u16, size)
		__field(u8, lane)
		__field(u8, frame)
		__field(u8, arg)
	),
	TP_fast_assign(
		__entry->ep = xcomm_handle_number(lane->ep->handle.id);
		__entry->size = le16_to_cpu(frame->size);
		__entry->lane = lane->index;
		__entry->frame = frame->type;
		__entry->arg = frame->arg;
	),
	TP_printk("ep=%llu lane=%u frame=%s arg=%u size=%u", __entry->ep, __entry->lane,
		  xcomm_show(__entry->frame, XCOMM_FRAMES, xcomm_frame_symbol), __entry->arg,
		  __entry->size)
);

DEFINE_EVENT(xcomm_frame, xcomm_frame_sent,
	TP_PROTO(const struct xcomm_lane *lane, const struct xcomm_frame *frame),
	TP_ARGS(lane, frame)
);

DEFINE_EVENT(xcomm_frame, xcomm_frame_received,
	TP_PROTO(const struct xcomm_lane *lane, const struct xcomm_frame *frame),
	TP_ARGS(lane, frame)
);

DECLARE_EVENT_CLASS(xcomm_matching,
	TP_PROTO(const struct xcomm_worker *worker, const struct xcomm_envelope *envelope),
	TP_ARGS(worker, envelope),
	TP_STRUCT__entry(
		__field(u64, worker)
		__field(u64, source)
		__field(u64, tag)
		__field(u8, space)
	),
	TP_fast_assign(
		__entry->worker = worker->id;
		__entry->source = envelope->source;
		__entry->tag = envelope->tag;
		__entry->space = envelope->space;
	),
	TP_printk("worker=0x%llx source=0x%llx space=%u tag=0x%llx", __entry->worker,
		  __entry->source, __entry->space, __entry->tag)
);

DEFINE_EVENT(xcomm_matching, xcomm_match_expected,
	TP_PROTO(const struct xcomm_worker *worker, const struct xcomm_envelope *envelope),
	TP_ARGS(worker, envelope)
);

DEFINE_EVENT(xcomm_matching, xcomm_match_missed,
	TP_PROTO(const struct xcomm_worker *worker, const struct xcomm_envelope *envelope),
	TP_ARGS(worker, envelope)
);

DEFINE_EVENT(xcomm_matching, xcomm_match_late,
	TP_PROTO(const struct xcomm_worker *worker, const struct xcomm_envelope *envelope),
	TP_ARGS(worker, envelope)
);

TRACE_EVENT(xcomm_request_failed,
	TP_PROTO(const struct xcomm_worker *worker, const struct xcomm_completion *result),
	TP_ARGS(worker, result),
	TP_STRUCT__entry(
		__field(u64, worker)
		__field(u64, ep)
		__field(int, status)
		__field(u16, kind)
	),
	TP_fast_assign(
		__entry->worker = worker->id;
		__entry->ep = xcomm_handle_type(result->handle) == XCOMM_HANDLE_EP ?
			      xcomm_handle_number(result->handle) : 0;
		__entry->status = result->status;
		__entry->kind = result->kind;
	),
	TP_printk("worker=0x%llx ep=%llu kind=%s status=%d", __entry->worker, __entry->ep,
		  xcomm_show(__entry->kind, XCOMM_KINDS, xcomm_kind_symbol), __entry->status)
);
/* clang-format on */

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH proto
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
