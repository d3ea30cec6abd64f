// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The scripted transport's place in the module's table, and its script. */
#include "scripted_internal.h"

DEFINE_MUTEX(scripted_lock); /* guards all of the scripted transport */
static struct scripted_stage stages[XCOMM_NR_TRANSPORTS];
static const char *first_breach;

/* These two operations are not told which transport they belong to. */
#define DEFINE_ENTRY_POINTS(name, ID)                                                \
	static struct xcomm_port *listen_##name(struct xcomm_loop *loop,             \
						const union xcomm_sockaddr *addr,    \
						const struct xcomm_params *params)   \
	{                                                                            \
		return scripted_listen(XCOMM_TRANSPORT_##ID, loop, addr);            \
	}                                                                            \
	static struct xcomm_conn *connect_##name(struct xcomm_loop *loop,            \
						 const union xcomm_sockaddr *addr,   \
						 const u8 *greeting,                 \
						 const struct xcomm_params *params)  \
	{                                                                            \
		return scripted_connect(XCOMM_TRANSPORT_##ID, loop, addr, greeting); \
	}

DEFINE_ENTRY_POINTS(local, LOCAL)
DEFINE_ENTRY_POINTS(rdma, RDMA)
DEFINE_ENTRY_POINTS(tcp, TCP)

/* No connection has this device, so a server can offer a further lane on it. */
static int route_to_spare(struct xcomm_domain *domain, const union xcomm_sockaddr *addr, bool local,
			  bool software, struct xcomm_link *found)
{
	*found = (struct xcomm_link){ .place.device = "spare", .adapter.id = 1 };
	return 0;
}

static const struct xcomm_transport template = {
	.name = "scripted",
	.zcopy_threshold = SCRIPTED_ZCOPY_THRESHOLD,
	.rndv_threshold = SCRIPTED_RNDV_THRESHOLD,
	.read_limit = SCRIPTED_GET_LIMIT,
	.unlisten = scripted_unlisten,
	.accept = scripted_accept,
	.reject = scripted_reject,
	.close = scripted_close,
	.reserve = scripted_reserve,
	.commit = scripted_commit,
	.commit_pages = scripted_commit_pages,
	.flush = scripted_flush,
	.expose = scripted_expose,
	.revoke = scripted_revoke,
	.write = scripted_write,
	.read = scripted_read,
	.route = route_to_spare,
};

static void install(u8 id, typeof(template.listen) listen, typeof(template.connect) connect)
{
	struct scripted_stage *stage = &stages[id];

	*stage = (struct scripted_stage){ .transport = template };
	stage->transport.id = id;
	stage->transport.listen = listen;
	stage->transport.connect = connect;
	stage->real = xcomm_transport_replace(id, &stage->transport);
}

void scripted_install(void)
{
	first_breach = NULL;
	install(XCOMM_TRANSPORT_LOCAL, listen_local, connect_local);
	install(XCOMM_TRANSPORT_RDMA, listen_rdma, connect_rdma);
	install(XCOMM_TRANSPORT_TCP, listen_tcp, connect_tcp);
}

const char *scripted_uninstall(void)
{
	struct scripted_link *link, *next;

	for (u8 id = XCOMM_TRANSPORT_LOCAL; id <= XCOMM_TRANSPORT_TCP; id++)
		xcomm_transport_replace(id, stages[id].real);

	mutex_lock(&scripted_lock);
	scripted_require(!scripted_has_ports(), "a port was left open");
	list_for_each_entry_safe(link, next, &scripted_links, link) {
		scripted_require(link->server.state != END_UNANSWERED, "a knock got no answer");
		scripted_require(link->client.state == END_GONE && link->server.state == END_GONE,
				 "a connection was left open");
		scripted_link_free(link);
	}
	mutex_unlock(&scripted_lock);
	return first_breach;
}

struct scripted_stage *scripted_stage(u8 id)
{
	return &stages[id];
}

bool scripted_require(bool kept, const char *breach)
{
	if (!kept && !first_breach)
		first_breach = breach;
	return kept;
}

void scripted_set(u8 id, const struct script *script)
{
	mutex_lock(&scripted_lock);
	stages[id].script = *script;
	stages[id].nr_calls = 0;
	stages[id].nr_packets = 0;
	stages[id].struck = false;
	mutex_unlock(&scripted_lock);
}

bool scripted_has_struck(u8 id)
{
	return READ_ONCE(stages[id].struck);
}

bool scripted_call_fails(struct scripted_stage *stage, enum scripted_call call)
{
	if (!(stage->script.failing & call))
		return false;
	if (stage->script.fail_at && ++stage->nr_calls != stage->script.fail_at)
		return false;
	WRITE_ONCE(stage->struck, true);
	return true;
}

bool scripted_packet_is_lost(struct scripted_link *link)
{
	if (++link->stage->nr_packets != link->stage->script.lose_at)
		return false;
	WRITE_ONCE(link->stage->struck, true);
	scripted_link_cut(link, -ECONNRESET);
	return true;
}

static void relent_end(struct scripted_end *end)
{
	end->hold = SCRIPTED_HOLD_NOTHING;
	if (end->raw)
		scripted_raw_hang_up(end);
	scripted_end_wake(end);
}

void scripted_relent(void)
{
	struct scripted_link *link;

	mutex_lock(&scripted_lock);
	for (u8 id = 0; id < XCOMM_NR_TRANSPORTS; id++)
		stages[id].script = (struct script){};
	scripted_raw_ports_close();
	list_for_each_entry(link, &scripted_links, link) {
		relent_end(&link->client);
		relent_end(&link->server);
	}
	mutex_unlock(&scripted_lock);
}
