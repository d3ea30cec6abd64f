// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Pages on loan to a scripted connection: windows, reads, writes and lent payloads. */
#include <linux/highmem.h>

#include "scripted_internal.h"
#include "transport/windows.h"

static struct scripted_loan *find_loan(struct scripted_end *end, const struct xcomm_io *io)
{
	struct scripted_loan *map;

	list_for_each_entry(map, &end->maps, link)
		if (map->io == io)
			return map;
	return NULL;
}

static struct scripted_loan *borrow(struct scripted_end *end, struct xcomm_io *io)
{
	struct scripted_loan *map;
	unsigned int nr = 0;

	list_for_each_entry(map, &end->maps, link)
		nr++;
	scripted_require(nr < XCOMM_MAX_IOS, "too many loans");
	scripted_require(!find_loan(end, io), "pages were lent twice");
	scripted_require(io->pages.length && io->pages.nr <= end->conn.dma_limits.max_pages,
			 "a loan had no bytes, or too many pages");

	map = kzalloc(sizeof(*map), SCRIPTED_GFP);
	map->io = io;
	map->state = LOAN_MOVING;
	list_add_tail(&map->link, &end->maps);
	return map;
}

static void loan_free(struct scripted_loan *map)
{
	list_del(&map->link);
	kfree(map);
}

void scripted_loans_free(struct scripted_end *end)
{
	struct scripted_loan *map, *next;

	list_for_each_entry_safe(map, next, &end->maps, link)
		loan_free(map);
}

void scripted_loans_flush(struct scripted_end *end)
{
	struct scripted_loan *map;

	list_for_each_entry(map, &end->maps, link) {
		if (map->state != LOAN_REVOKED)
			continue;
		map->state = LOAN_OVER;
		scripted_end_wake(end);
	}
}

struct xcomm_io *scripted_loan_take_back(struct scripted_end *end)
{
	struct scripted_loan *map;

	list_for_each_entry(map, &end->maps, link) {
		struct xcomm_io *io = map->io;

		if (map->state == LOAN_OVER) {
			loan_free(map);
			return io;
		}
	}
	return NULL;
}

static bool end_has_loan(struct scripted_end *end, const void *bytes, size_t length)
{
	struct scripted_loan *map;

	list_for_each_entry(map, &end->maps, link) {
		const void *first = page_address(map->io->pages.page[0]) + map->io->pages.offset;

		if (first >= bytes && first < bytes + length)
			return true;
	}
	return false;
}

bool scripted_has_loan(const void *bytes, size_t length)
{
	struct scripted_link *link;
	bool found = false;

	mutex_lock(&scripted_lock);
	list_for_each_entry(link, &scripted_links, link)
		found |= end_has_loan(&link->client, bytes, length) ||
			 end_has_loan(&link->server, bytes, length);
	mutex_unlock(&scripted_lock);
	return found;
}

static void load(struct scripted_end *end, struct scripted_packet *packet, struct xcomm_io *io)
{
	packet->map = borrow(end, io);
	packet->pages = kmemdup(&io->pages, sizeof(io->pages), SCRIPTED_GFP);
	packet->window = io->window;
}

int scripted_commit_pages(struct xcomm_conn *conn, size_t length, struct xcomm_io *io)
{
	struct scripted_end *end = scripted_enter(conn);
	struct scripted_packet *packet = NULL;

	if (!scripted_call_fails(end->link->stage, SCRIPTED_COMMIT_PAGES))
		packet = scripted_queue_reserved(end, length + io->pages.length);
	if (packet)
		load(end, packet, io);
	mutex_unlock(&scripted_lock);
	return packet ? 0 : -ENOMEM;
}

int scripted_expose(struct xcomm_conn *conn, struct xcomm_io *io)
{
	struct scripted_end *end = scripted_enter(conn);
	bool fails = scripted_call_fails(end->link->stage, SCRIPTED_EXPOSE);

	scripted_unreserve(end);
	if (!fails) {
		borrow(end, io)->state = LOAN_WINDOW;
		io->window = (struct xcomm_window){ .addr = SZ_4G, .key = ++end->last_key };
	}
	mutex_unlock(&scripted_lock);
	return fails ? -ENOMEM : 0;
}

bool scripted_revoke(struct xcomm_conn *conn, struct xcomm_io *io)
{
	struct scripted_end *end = scripted_enter(conn);
	bool late = end->link->stage->script.revokes_late;
	struct scripted_loan *map = find_loan(end, io);

	scripted_unreserve(end);
	if (scripted_require(map && map->state == LOAN_WINDOW, "no such window was open")) {
		map->state = LOAN_REVOKED;
		if (!late)
			loan_free(map);
	}
	mutex_unlock(&scripted_lock);
	return !late;
}

static void queue_copy(struct scripted_end *end, struct xcomm_io *io, bool write)
{
	struct scripted_packet *packet = scripted_packet_alloc(0);

	scripted_require(write || io->pages.writable, "a read into pages that are not writable");
	packet->kind = write ? PACKET_WRITE : PACKET_READ;
	load(end, packet, io);
	list_add_tail(&packet->link, &end->unflushed);

	if (write && end->conn.keeps_page_refs) {
		packet->map->state = LOAN_OVER;
		packet->map = NULL;
		scripted_end_wake(end);
	}
}

static int start_copy(struct xcomm_conn *conn, struct xcomm_io *io, enum scripted_call call)
{
	struct scripted_end *end = scripted_enter(conn);
	bool fails = scripted_call_fails(end->link->stage, call);

	scripted_unreserve(end);
	if (!fails)
		queue_copy(end, io, call == SCRIPTED_WRITE);
	mutex_unlock(&scripted_lock);
	return fails ? -ENOMEM : 0;
}

int scripted_write(struct xcomm_conn *conn, struct xcomm_io *io)
{
	return start_copy(conn, io, SCRIPTED_WRITE);
}

int scripted_read(struct xcomm_conn *conn, struct xcomm_io *io)
{
	return start_copy(conn, io, SCRIPTED_READ);
}

static void copy_pages(const struct xcomm_pages *to, size_t to_offset,
		       const struct xcomm_pages *from, size_t from_offset, size_t length)
{
	for (size_t done = 0; done < length;) {
		struct bio_vec dst = xcomm_pages_piece(to, to_offset + done, length - done);
		struct bio_vec src = xcomm_pages_piece(from, from_offset + done, dst.bv_len);

		memcpy_page(dst.bv_page, dst.bv_offset, src.bv_page, src.bv_offset, src.bv_len);
		done += src.bv_len;
	}
}

static void fill_frame(struct scripted_packet *packet)
{
	const struct xcomm_pages *pages = packet->pages;
	u8 *payload = packet->bytes + packet->length - pages->length;

	for (size_t done = 0; done < pages->length;) {
		struct bio_vec piece = xcomm_pages_piece(pages, done, pages->length - done);

		memcpy_from_page(payload + done, piece.bv_page, piece.bv_offset, piece.bv_len);
		done += piece.bv_len;
	}
}

static const struct xcomm_io *find_window(struct scripted_end *end, u32 key)
{
	struct scripted_loan *map;

	list_for_each_entry(map, &end->maps, link)
		if (map->state == LOAN_WINDOW && map->io->window.key == key)
			return map->io;
	return NULL;
}

static bool use_window(struct scripted_end *end, const struct scripted_packet *packet)
{
	const struct xcomm_io *io = find_window(end, packet->window.key);
	bool write = packet->kind == PACKET_WRITE;
	size_t length = packet->pages->length;
	u64 offset;

	if (!io || io->pages.writable != write)
		return false;
	offset = packet->window.addr - io->window.addr;
	if (offset > io->pages.length || length > io->pages.length - offset)
		return false;

	if (write)
		copy_pages(&io->pages, offset, packet->pages, 0, length);
	else
		copy_pages(packet->pages, 0, &io->pages, offset, length);
	return true;
}

/* As @packet arrives at @to. Returns false if it names no window that allows it. */
bool scripted_move_pages(struct scripted_end *to, struct scripted_packet *packet)
{
	bool moved = true;

	if (packet->kind == PACKET_FRAME)
		fill_frame(packet);
	else if (to->raw)
		moved = packet->window.key != SCRIPTED_BAD_KEY;
	else
		moved = scripted_require(use_window(to, packet), "a copy missed its window");

	if (moved && packet->map)
		packet->map->state = LOAN_OVER;
	return moved;
}
