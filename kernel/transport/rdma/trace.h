/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What rdma_cm and the adapter say, in their own numbers. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM xcomm

#if !defined(XCOMM_TRANSPORT_RDMA_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define XCOMM_TRANSPORT_RDMA_TRACE_H

#include <linux/tracepoint.h>
#include <rdma/rdma_cm.h>

/* clang-format off */
TRACE_EVENT(xcomm_rdma_cm_event,
	TP_PROTO(u32 qp, const struct rdma_cm_event *event),
	TP_ARGS(qp, event),
	TP_STRUCT__entry(
		__field(u32, qp)
		__field(int, event)
		__field(int, status)
	),
	TP_fast_assign(
		__entry->qp = qp;
		__entry->event = event->event;
		__entry->status = event->status;
	),
	TP_printk("qp=%u event=%d status=%d", __entry->qp, __entry->event, __entry->status)
);

TRACE_EVENT(xcomm_rdma_completion,
	TP_PROTO(u32 qp, const struct ib_wc *wc),
	TP_ARGS(qp, wc),
	TP_STRUCT__entry(
		__field(u32, qp)
		__field(int, opcode)
		__field(int, status)
		__field(u32, vendor_err)
		__field(u32, bytes)
	),
	TP_fast_assign(
		__entry->qp = qp;
		__entry->opcode = wc->status ? -1 : wc->opcode;
		__entry->status = wc->status;
		__entry->vendor_err = wc->status ? wc->vendor_err : 0;
		__entry->bytes = wc->status ? 0 : wc->byte_len;
	),
	TP_printk("qp=%u opcode=%d status=%d vendor_err=%#x bytes=%u", __entry->qp,
		  __entry->opcode, __entry->status, __entry->vendor_err, __entry->bytes)
);

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH transport/rdma
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
