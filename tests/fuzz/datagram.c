// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The ud transport's sessions. The input is a script: what two sides send, and which datagrams the
 * network loses, repeats, delays or forges. Unless one was forged, every byte must arrive once and
 * in order as soon as the network behaves.
 */
#include "transport/ud/session.h"

#define MAX_DATAGRAM 1024
#define MAX_UNDER_WAY 64
#define MAX_ROUNDS 2000

enum action {
	SEND,
	TRANSMIT,
	ARRIVE,
	REPEAT,
	LOSE,
	FORGE,
	TICK,
	NR_ACTIONS
};

struct datagram {
	size_t length;
	union {
		struct xcomm_ud_header header;
		u8 bytes[MAX_DATAGRAM];
	};
};

struct side {
	struct xcomm_ud_session session;
	struct side *peer;
	size_t bytes_sent, bytes_received;
	struct datagram inbound[MAX_UNDER_WAY];
	unsigned int nr_inbound;
};

static struct world {
	const u8 *script, *end;
	unsigned long now;
	size_t memory; /* that optional charges may take */
	bool was_forged;
} world;

static u8 next_byte(void)
{
	return world.script < world.end ? *world.script++ : 0;
}

int xcomm_account_charge(struct xcomm_account *account, u64 bytes, bool optional)
{
	if (account->used + bytes > world.memory)
		return -EDQUOT;
	account->used += bytes;
	return 0;
}

void xcomm_account_add(struct xcomm_account *account, s64 bytes)
{
	account->used += bytes;
}

static u8 byte_at(size_t position)
{
	return position % 251;
}

static int deliver(struct xcomm_ud_session *session, const void *frames, size_t length)
{
	struct side *side = container_of(session, struct side, session);

	assert(length && length <= XCOMM_MAX_FRAME);
	for (const u8 *at = frames; length--; at++)
		assert(*at == byte_at(side->bytes_received++) || world.was_forged);
	return 0;
}

static void send_frame(struct side *side)
{
	static u8 staging[XCOMM_MAX_FRAME];
	u8 choice = next_byte();
	size_t length = 1 + (choice & 1 ? choice * 33 : choice) % XCOMM_MAX_FRAME;
	u8 *room = xcomm_ud_session_reserve(&side->session, length, staging);

	/* A reservation may be left unused. */
	if (!room || choice == 2)
		return;
	for (size_t i = 0; i < length; i++)
		room[i] = byte_at(side->bytes_sent++);
	assert(!xcomm_ud_session_commit(&side->session, length, staging));
}

static void transmit(struct side *side)
{
	struct side *peer = side->peer;

	while (peer->nr_inbound < MAX_UNDER_WAY && xcomm_ud_session_has_output(&side->session)) {
		struct datagram *datagram = &peer->inbound[peer->nr_inbound++];

		datagram->length =
			xcomm_ud_session_output(&side->session, &datagram->header, world.now);
		assert(datagram->length <= sizeof(datagram->header) + side->session.max_payload);
		assert(side->session.next_seq - side->session.acked <= XCOMM_UD_WINDOW);
	}
}

static int arrive(struct side *side, unsigned int index)
{
	struct datagram *datagram = &side->inbound[index];
	int err = xcomm_ud_session_input(&side->session, &datagram->header, datagram->length,
					 world.now, deliver);

	assert(!err || (err == -EPROTO && world.was_forged));
	return err;
}

static void take_away(struct side *side, unsigned int index)
{
	memmove(&side->inbound[index], &side->inbound[index + 1],
		(--side->nr_inbound - index) * sizeof(side->inbound[0]));
}

static void tick(struct side *side)
{
	unsigned long deadline;

	if (xcomm_ud_session_deadline(&side->session, &deadline) &&
	    !time_before(world.now, deadline))
		xcomm_ud_session_expire(&side->session, world.now);
}

static int meddle(struct side *side, enum action action)
{
	unsigned int index = next_byte() % side->nr_inbound;
	int err = 0;

	if (action == FORGE) {
		u8 *at = &side->inbound[index].bytes[next_byte() % sizeof(struct xcomm_ud_header)];

		*at = next_byte();
		world.was_forged = true;
	}
	if (action == ARRIVE || action == REPEAT)
		err = arrive(side, index);
	if (action == ARRIVE || action == LOSE)
		take_away(side, index);
	return err;
}

static int act(struct side *side, enum action action)
{
	if (action == SEND) {
		send_frame(side);
	} else if (action == TRANSMIT) {
		transmit(side);
	} else if (action == TICK) {
		world.now += next_byte();
		tick(side);
	} else if (side->nr_inbound) {
		return meddle(side, action);
	}
	return 0;
}

static bool has_rested(struct side *side)
{
	unsigned long deadline;

	return !side->nr_inbound && !xcomm_ud_session_has_output(&side->session) &&
	       !xcomm_ud_session_deadline(&side->session, &deadline);
}

static void check_progress(struct side *sides)
{
	for (int round = 0; !has_rested(&sides[0]) || !has_rested(&sides[1]); round++) {
		struct side *side = &sides[round % 2];

		assert(round < MAX_ROUNDS);
		for (; side->nr_inbound; take_away(side, 0))
			arrive(side, 0);
		world.now += HZ / 10;
		tick(side);
		transmit(side);
	}
	for (struct side *side = sides; side < sides + 2; side++)
		assert(side->bytes_sent == side->peer->bytes_received && !side->session.nr_queued);
}

/* The numbers start just before they wrap. */
static void open_side(struct side *side, struct side *peer, struct xcomm_account *account)
{
	struct xcomm_ud_session *session = &side->session;

	xcomm_ud_session_init(session, account);
	session->max_payload = (next_byte() & 1 ? MAX_DATAGRAM : XCOMM_UD_LEAST_DATAGRAM) -
			       sizeof(struct xcomm_ud_header);
	session->acked = -20;
	session->next_seq = session->acked;
	session->recovery_end = session->acked;
	session->expected = session->acked;
	session->serial = -30;
	session->echo = session->serial;
	side->peer = peer;
	side->bytes_sent = 0;
	side->bytes_received = 0;
	side->nr_inbound = 0;
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	static struct side sides[2];
	struct xcomm_account account = {};
	int err = 0;

	world = (struct world){ .script = data, .end = data + size, .now = -1000 };
	world.memory = next_byte() * SZ_2K;
	for (int i = 0; i < 2; i++)
		open_side(&sides[i], &sides[!i], &account);
	while (!err && world.script < world.end) {
		u8 choice = next_byte();

		/* Only a script that ends in zero forges, or few would reach the last check. */
		if (choice / 2 % NR_ACTIONS != FORGE || !data[size - 1])
			err = act(&sides[choice % 2], choice / 2 % NR_ACTIONS);
	}
	if (!world.was_forged)
		check_progress(sides);
	for (int i = 0; i < 2; i++)
		xcomm_ud_session_destroy(&sides[i].session);
	assert(!account.used);
	return 0;
}
