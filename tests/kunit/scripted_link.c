// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The scripted transport's wire: packets on their way between two ends. */
#include "progress.h"
#include "proto/wire/wire.h"
#include "scripted_internal.h"

LIST_HEAD(scripted_links);

struct scripted_packet *scripted_packet_alloc(size_t length)
{
	struct scripted_packet *packet = kvmalloc(struct_size(packet, bytes, length), SCRIPTED_GFP);

	*packet = (struct scripted_packet){ .length = length };
	INIT_LIST_HEAD(&packet->link);
	return packet;
}

void scripted_packet_free(struct scripted_packet *packet)
{
	list_del(&packet->link);
	kfree(packet->pages);
	kvfree(packet);
}

static void drop_all(struct list_head *packets)
{
	struct scripted_packet *packet, *next;

	list_for_each_entry_safe(packet, next, packets, link)
		scripted_packet_free(packet);
}

static void end_init(struct scripted_end *end, struct scripted_link *link,
		     struct scripted_end *peer, enum scripted_state state)
{
	const struct script *script = &link->stage->script;

	end->conn.transport = &link->stage->transport;
	end->conn.local = link->conn_req.local;
	end->conn.remote = link->conn_req.remote;
	end->conn.dma_limits.max_pages = script->max_io_pages ?: XCOMM_PAGES_MAX;
	end->conn.keeps_page_refs = script->keeps_page_refs;
	end->link = link;
	end->peer = peer;
	end->state = state;
	INIT_LIST_HEAD(&end->unflushed);
	INIT_LIST_HEAD(&end->inbox);
	INIT_LIST_HEAD(&end->maps);
}

struct scripted_link *scripted_link_alloc(struct scripted_stage *stage,
					  const union xcomm_sockaddr *addr, const void *greeting)
{
	struct scripted_link *link = kzalloc(sizeof(*link), SCRIPTED_GFP);

	link->stage = stage;
	link->conn_req.transport = &stage->transport;
	link->conn_req.local = *addr;
	link->conn_req.remote = *addr;
	memcpy(link->conn_req.greeting, greeting, XCOMM_GREETING_SIZE);
	end_init(&link->client, link, &link->server, END_KNOCKING);
	end_init(&link->server, link, &link->client, END_UNANSWERED);
	list_add(&link->link, &scripted_links);
	return link;
}

static void end_free(struct scripted_end *end)
{
	scripted_unreserve(end);
	drop_all(&end->unflushed);
	drop_all(&end->inbox);
	scripted_loans_free(end);
}

void scripted_link_free(struct scripted_link *link)
{
	end_free(&link->client);
	end_free(&link->server);
	list_del(&link->link);
	kfree(link);
}

void scripted_end_wake(struct scripted_end *end)
{
	if (end->loop)
		xcomm_poller_wake(&end->source);
	if (end->raw || end->hold)
		progress_note();
}

static void end_fail(struct scripted_end *end, int err)
{
	end->error = end->error ?: err;
	scripted_end_wake(end);
}

void scripted_link_cut(struct scripted_link *link, int err)
{
	drop_all(&link->client.inbox);
	drop_all(&link->server.inbox);
	end_fail(&link->client, link->client.state == END_KNOCKING ? -EHOSTUNREACH : err);
	end_fail(&link->server, err);
}

void scripted_end_flush(struct scripted_end *end)
{
	if (end->error || end->peer->error) {
		drop_all(&end->unflushed);
	} else if (!list_empty(&end->unflushed)) {
		list_splice_tail_init(&end->unflushed, &end->peer->inbox);
		scripted_end_wake(end->peer);
	}
}

/* What was flushed still arrives, up to the first packet that needs a loan. */
void scripted_end_hang_up(struct scripted_end *end)
{
	struct scripted_packet *packet, *next;
	bool dropping = false;

	list_for_each_entry_safe(packet, next, &end->peer->inbox, link) {
		dropping |= !!packet->map;
		if (dropping)
			scripted_packet_free(packet);
	}
	drop_all(&end->unflushed);
	drop_all(&end->inbox);
	end_fail(end->peer, -ECONNRESET);
}

bool scripted_end_is_held(struct scripted_end *end)
{
	struct scripted_packet *packet =
		list_first_entry_or_null(&end->inbox, struct scripted_packet, link);

	if (end->hold == SCRIPTED_HOLD_CLOSED)
		return end->state == END_CLOSED;
	if (!packet || !end->hold)
		return false;
	if (end->hold == SCRIPTED_HOLD_ALL)
		return true;
	return end->hold == (packet->kind == PACKET_FRAME ? packet->bytes[0] : SCRIPTED_HOLD_DMA);
}

/* The next frame, which the caller frees, after the reads and writes before it; or NULL. */
struct scripted_packet *scripted_end_take(struct scripted_end *end)
{
	while (!list_empty(&end->inbox) && !scripted_end_is_held(end) &&
	       !scripted_packet_is_lost(end->link)) {
		struct scripted_packet *packet =
			list_first_entry(&end->inbox, struct scripted_packet, link);

		list_del_init(&packet->link);
		if (end->peer->stalled || packet->map)
			scripted_end_wake(end->peer);
		if (packet->pages && !scripted_move_pages(end, packet))
			scripted_link_cut(end->link, -EPROTO);
		if (packet->kind == PACKET_FRAME) {
			scripted_require(end->peer->raw ||
						 xcomm_frame_check(packet->bytes, packet->length) ==
							 packet->length,
					 "a malformed frame was sent");
			return packet;
		}
		scripted_packet_free(packet);
	}
	return NULL;
}

unsigned int scripted_nr_open(void)
{
	struct scripted_link *link;
	unsigned int nr = 0;

	mutex_lock(&scripted_lock);
	list_for_each_entry(link, &scripted_links, link)
		nr += link->client.state != END_GONE || link->server.state != END_GONE;
	mutex_unlock(&scripted_lock);
	return nr;
}

struct scripted_end *scripted_newest_client(void)
{
	struct scripted_link *link;

	mutex_lock(&scripted_lock);
	link = list_first_entry(&scripted_links, struct scripted_link, link);
	mutex_unlock(&scripted_lock);
	return &link->client;
}

struct scripted_end *scripted_peer(struct scripted_end *end)
{
	return end->peer;
}

void scripted_hold(struct scripted_end *end, unsigned int what)
{
	mutex_lock(&scripted_lock);
	end->hold = what;
	scripted_end_wake(end);
	mutex_unlock(&scripted_lock);
}

bool scripted_is_holding(struct scripted_end *end)
{
	bool held;

	mutex_lock(&scripted_lock);
	held = scripted_end_is_held(end);
	mutex_unlock(&scripted_lock);
	return held;
}

void scripted_cut(struct scripted_end *end)
{
	mutex_lock(&scripted_lock);
	scripted_link_cut(end->link, -ECONNRESET);
	mutex_unlock(&scripted_lock);
}
