/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Frames of any type, right or wrong, from one short description. */
#ifndef XCOMM_KUNIT_FRAME_H
#define XCOMM_KUNIT_FRAME_H

#include "core/handle.h"
#include "proto/wire/wire.h"

/* The source that a raw peer claims to be. Its token is all zeros. */
#define RAW_SOURCE 0x559d71f7ff084737ULL

/* A type ignores the fields that it does not have. */
struct frame_spec {
	u8 type;
	u8 arg;
	u64 id; /* of the message; RELEASE's offer; what turns WELCOME's source from RAW_SOURCE */
	u32 pull;
	u8 channel;
	u8 has_imm;
	u64 tag; /* also a region's key */
	u64 offset; /* also a count of headers, a message's immediate data and ASK's span */
	u64 length; /* also the bytes of BLOCKED, CREDIT, UNUSED and RELEASE */
	u32 flags; /* also what BLOCKED lacks, by default bytes, and whether CREDIT answers */
	u32 key; /* also CREDIT's limit */
	u32 offered; /* RNDV: the length in its offer, which @rest must make room for */
	int rest; /* bytes that follow the fixed part; if negative, that is cut short */
	int lie; /* added to the size in the header */
};

#define FRAME(name, ...)                                \
	{                                               \
		.type = XCOMM_FRAME_##name, __VA_ARGS__ \
	}

/* The start of any frame. */
union frame {
	struct xcomm_frame head;
	struct xcomm_frame_blocked blocked;
	struct xcomm_frame_credit credit;
	struct xcomm_frame_unused unused;
	struct xcomm_frame_short msg;
	struct xcomm_frame_id id;
	struct xcomm_frame_pull pull;
	struct xcomm_frame_data data;
	struct xcomm_frame_end end;
	struct xcomm_frame_offer offer;
	struct xcomm_frame_release release;
	struct xcomm_frame_request request;
	struct xcomm_frame_result result;
	struct xcomm_frame_ask ask;
	struct xcomm_frame_move move;
	struct {
		struct xcomm_frame head;
		__le64 length;
		__le32 access;
	} __packed grant;
	struct {
		struct xcomm_frame head;
		__le64 source;
	} __packed welcome;
	struct {
		struct xcomm_frame_begin begin;
		struct xcomm_wire_offer first_offer;
	} __packed;
};

size_t frame_size(const struct frame_spec *spec);

/* Writes frame_size() bytes. */
void frame_build(const struct frame_spec *spec, void *bytes);

#endif
