// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/slab.h>

#include "peer.h"

struct xcomm_greeting peer_greeting(void)
{
	return (struct xcomm_greeting){
		.magic = cpu_to_le32(XCOMM_WIRE_MAGIC),
		.oldest = XCOMM_WIRE_OLDEST,
		.newest = XCOMM_WIRE_NEWEST,
		.flags = XCOMM_GREETING_PATIENT,
		.source = cpu_to_le64(RAW_SOURCE),
		.max_lanes = 1,
	};
}

struct scripted_end *peer_knock(struct rig *rig, const struct xcomm_greeting *greeting)
{
	return scripted_raw_connect(FIRST, &rig->addr, greeting);
}

int peer_await_answer(struct rig *rig, struct scripted_end *peer)
{
	int status;

	AWAIT(rig->test, (status = scripted_raw_status(peer)) != -EINPROGRESS);
	return status;
}

struct scripted_end *peer_be_dialled(struct rig *rig, u8 reason)
{
	struct xcomm_greeting greeting;
	struct scripted_end *peer;

	scripted_raw_listen(FIRST, &rig->addr);
	rig_dial(rig);
	AWAIT(rig->test, (peer = scripted_raw_answer(&greeting, reason)));
	KUNIT_EXPECT_EQ(rig->test, le32_to_cpu(greeting.magic), XCOMM_WIRE_MAGIC);
	KUNIT_EXPECT_EQ(rig->test, le64_to_cpu(greeting.source),
			xcomm_worker_peer(rig->client.worker));
	return peer;
}

void peer_send(struct rig *rig, struct scripted_end *peer, const struct frame_spec *specs,
	       unsigned int nr)
{
	size_t length = 0;
	u8 *packet;

	for (unsigned int i = 0; i < nr; i++)
		length += frame_size(&specs[i]);
	packet = kmalloc(length, GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(rig->test, packet);

	for (size_t at = 0; at < length; at += frame_size(specs++))
		frame_build(specs, packet + at);
	scripted_raw_send(peer, packet, length);
	kfree(packet);
}

static bool receive(struct rig *rig, struct scripted_end *peer, union frame *frame)
{
	int size;

	AWAIT(rig->test, (size = scripted_raw_receive(peer, frame, sizeof(*frame))));
	return size > 0;
}

union frame peer_expect(struct rig *rig, struct scripted_end *peer, enum xcomm_frame_type type)
{
	union frame frame;

	KUNIT_ASSERT_TRUE_MSG(rig->test, receive(rig, peer, &frame), "no frame of type %d", type);
	KUNIT_ASSERT_EQ(rig->test, frame.head.type, type);
	return frame;
}

bool peer_sync(struct rig *rig, struct scripted_end *peer)
{
	union frame frame;

	PEER_SEND(rig, peer, PING);
	while (receive(rig, peer, &frame))
		if (frame.head.type == XCOMM_FRAME_PONG)
			return true;
	return false;
}
