// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Ends of scripted connections that a test works by hand. */
#include "scripted_internal.h"

struct scripted_end *scripted_raw_connect(u8 id, const union xcomm_sockaddr *addr,
					  const void *greeting)
{
	struct scripted_end *end;

	mutex_lock(&scripted_lock);
	end = &scripted_knock(id, addr, greeting)->client;
	end->raw = true;
	mutex_unlock(&scripted_lock);
	return end;
}

void scripted_raw_listen(u8 id, union xcomm_sockaddr *addr)
{
	mutex_lock(&scripted_lock);
	*addr = scripted_port_open(id, NULL, addr)->addr;
	mutex_unlock(&scripted_lock);
}

struct scripted_end *scripted_raw_answer(void *greeting, u8 reason)
{
	struct scripted_link *link;

	mutex_lock(&scripted_lock);
	link = scripted_raw_knock_take();
	if (link) {
		memcpy(greeting, link->conn_req.greeting, XCOMM_GREETING_SIZE);
		link->server.raw = true;
		if (reason)
			scripted_knock_refuse(link, reason);
		else
			scripted_knock_accept(link);
	}
	mutex_unlock(&scripted_lock);
	return link ? &link->server : NULL;
}

int scripted_raw_status(struct scripted_end *end)
{
	int status;

	mutex_lock(&scripted_lock);
	status = end->conn.reject_reason ?: end->error;
	if (!status && !end->link->accepted)
		status = -EINPROGRESS;
	mutex_unlock(&scripted_lock);
	return status;
}

void scripted_raw_send(struct scripted_end *end, const void *bytes, size_t length)
{
	struct scripted_packet *packet = scripted_packet_alloc(length);

	memcpy(packet->bytes, bytes, length);
	mutex_lock(&scripted_lock);
	list_add_tail(&packet->link, &end->unflushed);
	scripted_end_flush(end);
	mutex_unlock(&scripted_lock);
}

int scripted_raw_receive(struct scripted_end *end, void *frame, size_t room)
{
	struct scripted_packet *packet;
	int result;

	mutex_lock(&scripted_lock);
	packet = scripted_end_take(end);
	result = packet ? packet->length : end->error;
	mutex_unlock(&scripted_lock);

	if (packet) {
		memcpy(frame, packet->bytes, min(room, packet->length));
		scripted_packet_free(packet);
	}
	return result;
}

void scripted_raw_hang_up(struct scripted_end *end)
{
	if (end->state != END_GONE)
		scripted_end_hang_up(end);
	end->state = END_GONE;
}

void scripted_raw_close(struct scripted_end *end)
{
	mutex_lock(&scripted_lock);
	scripted_raw_hang_up(end);
	mutex_unlock(&scripted_lock);
}
