// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Sending requests and resets until they have arrived. An id outlives its connection for that. Its
 * work item does all the sending, since the connection manager makes an address handle each time.
 */
#include <linux/hashtable.h>
#include <linux/rhashtable.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>

#include "transport/ud/ud.h"

/* To one host, so that a rush does not make its queue longer than the timeout. */
#define MAX_SENDING 32
/* Each round sends twice, and waits twice as long as the last. */
#define FIRST_TIMEOUT_MS 250
#define MAX_ROUNDS 4
/* The work item ends each round, long before the connection manager would give up. */
#define CM_RETRIES 15
/* Those that only wait to deliver a reset. Beyond this, keepalive must tell the peer. */
#define MAX_RELEASED 65536
/* A request can claim any address. Beyond this, clients on further hosts must come again. */
#define MAX_UNATTACHED_HOSTS 4096

static_assert(sizeof(struct xcomm_ud_message) <= IB_CM_SIDR_REQ_PRIVATE_DATA_SIZE);

static const struct rhashtable_params id_params = {
	.head_offset = offsetof(struct xcomm_ud_id, node),
	.key_offset = offsetof(struct xcomm_ud_id, key),
	.key_len = sizeof(struct xcomm_ud_key),
	.automatic_shrinking = true,
};

static struct kmem_cache *id_cache;
/* All guarded by xcomm_ud_lock. */
static struct rhashtable ids;
static unsigned int nr_released;
static unsigned int nr_unattached_hosts;

int xcomm_ud_ids_init(void)
{
	int err;

	id_cache = KMEM_CACHE(xcomm_ud_id, SLAB_ACCOUNT);
	err = id_cache ? rhashtable_init(&ids, &id_params) : -ENOMEM;
	if (err)
		kmem_cache_destroy(id_cache);
	return err;
}

void xcomm_ud_ids_exit(void)
{
	rhashtable_destroy(&ids);
	kmem_cache_destroy(id_cache);
}

static void id_drop_request(struct xcomm_ud_id *id)
{
	kfree(id->request);
	id->request = NULL;
	id->nr_timeouts = 0;
	id->awaits_reply = false;
}

static void id_fail(struct xcomm_ud_id *id, int err, u8 reject_reason)
{
	if (!id->error && !id->is_released) {
		id->error = err;
		id->reject_reason = reject_reason;
	}
	id_drop_request(id);
}

static void id_take_reply(struct xcomm_ud_id *id, const struct ib_cm_event *event)
{
	enum ib_cm_sidr_status status = event->param.sidr_rep_rcvd.status;

	if (id->sending != XCOMM_UD_REQUEST || status != IB_SIDR_SUCCESS)
		id->peer_has_it = false;
	if (status != IB_SIDR_SUCCESS)
		id_fail(id, -ECONNREFUSED,
			status == IB_SIDR_REJECT ? *(const u8 *)event->private_data : 0);
	id_drop_request(id);
}

/* The resets that wait behind this one would only meet the same silence. */
static void id_give_up(struct xcomm_ud_id *id)
{
	struct xcomm_ud_id *other;

	id->host->is_stale = true;
	id->peer_has_it = false;
	id_fail(id, -ETIMEDOUT, 0);
	list_for_each_entry(other, &id->host->waiting, turn_link)
		other->peer_has_it &= !other->is_released;
	xcomm_ud_id_kick(id);
}

static int id_event(struct ib_cm_id *cm_id, const struct ib_cm_event *event)
{
	struct xcomm_ud_id *id;

	/* ib_destroy_cm_id() does not wait for the report of a failed send, so all may be gone. */
	if (event->event != IB_CM_SIDR_REP_RECEIVED)
		return 0;

	id = cm_id->context;
	mutex_lock(&xcomm_ud_lock);
	id_take_reply(id, event);
	if (id->error)
		xcomm_ud_id_kick(id);
	mod_delayed_work(xcomm_ud_wq, &id->work, 0);
	mutex_unlock(&xcomm_ud_lock);
	return 0;
}

static int id_send(struct xcomm_ud_id *id, const struct xcomm_ud_message *message, u8 round)
{
	const struct rdma_route *route = &id->host->cm_id->route;
	struct ib_cm_sidr_req_param param = {
		.path = route->path_rec,
		.sgid_attr = route->addr.dev_addr.sgid_attr,
		.service_id = cpu_to_be64(XCOMM_UD_SERVICE_ID),
		.timeout_ms = FIRST_TIMEOUT_MS << round,
		.max_cm_retries = CM_RETRIES,
		.private_data = message,
		.private_data_len = sizeof(*message),
	};
	struct ib_cm_id *cm_id = ib_create_cm_id(id->host->cm_id->device, id_event, id);

	if (IS_ERR(cm_id))
		return PTR_ERR(cm_id);
	id->cm_id = cm_id;
	return ib_send_cm_sidr_req(cm_id, &param);
}

/* Its type is zero if there is nothing to send. */
static struct xcomm_ud_message id_next_message(const struct xcomm_ud_id *id)
{
	struct xcomm_ud_message reset = {
		.id = cpu_to_le64(id->key.id),
		.type = id->key.is_server ? XCOMM_UD_RESET_BY_SERVER : XCOMM_UD_RESET_BY_CLIENT,
		.reject_reason = id->reject_reason,
	};

	if (id->request && !id->error)
		return *id->request;
	return id->is_released && id->peer_has_it ? reset : (struct xcomm_ud_message){};
}

/* One that has had its turn keeps it for as long as it has anything to send. */
static bool id_take_turn(struct xcomm_ud_id *id, u8 type)
{
	struct xcomm_ud_host *host = id->host;
	struct xcomm_ud_id *next;

	host->nr_sending -= !!id->sending;
	id->sending = host->ah && host->nr_sending < MAX_SENDING ? type : 0;
	host->nr_sending += !!id->sending;

	if (!type || id->sending)
		list_del_init(&id->turn_link);
	else if (list_empty(&id->turn_link))
		list_add_tail(&id->turn_link, &host->waiting);

	next = list_first_entry_or_null(&host->waiting, struct xcomm_ud_id, turn_link);
	if (next && host->ah && host->nr_sending < MAX_SENDING)
		mod_delayed_work(xcomm_ud_wq, &next->work, 0);
	return id->sending;
}

static void id_count_host(struct xcomm_ud_host *host, bool is_unattached)
{
	nr_unattached_hosts += is_unattached - host->is_unattached;
	host->is_unattached = is_unattached;
}

static void id_leave_host(struct xcomm_ud_id *id)
{
	list_del(&id->link);
	if (list_empty(&id->host->ids)) {
		id_count_host(id->host, false);
		hash_del(&id->host->node);
	}
	xcomm_ud_host_put(id->host);
	id->host = NULL;
}

/* Only itself and code under the lock queue it, so once it is unlisted nothing does. */
static void id_work(struct work_struct *work)
{
	struct xcomm_ud_id *id = container_of(work, struct xcomm_ud_id, work.work);
	struct xcomm_ud_message message;
	bool may_send;
	u8 round;

	if (id->cm_id)
		ib_destroy_cm_id(id->cm_id);
	id->cm_id = NULL;

	mutex_lock(&xcomm_ud_lock);
	if (id->awaits_reply && ++id->nr_timeouts >= MAX_ROUNDS)
		id_give_up(id);
	/* This run sees every change so far. Another would pass for a timeout. */
	cancel_delayed_work(&id->work);
	message = id_next_message(id);
	may_send = id->host && id_take_turn(id, message.type);
	id->peer_has_it |= may_send;
	id->awaits_reply = may_send;
	round = id->nr_timeouts;
	if (!message.type && (id->is_released || id->error) && id->host)
		id_leave_host(id);
	if (!message.type && id->is_released) {
		rhashtable_remove_fast(&ids, &id->node, id_params);
		nr_released--;
		kmem_cache_free(id_cache, id);
	}
	mutex_unlock(&xcomm_ud_lock);

	if (!may_send)
		return;
	/* A reset has nobody to fail, and without it the peer would wait for its keepalive. */
	if (!id_send(id, &message, round) || message.type != XCOMM_UD_REQUEST) {
		queue_delayed_work(xcomm_ud_wq, &id->work,
				   msecs_to_jiffies(2 * FIRST_TIMEOUT_MS << round));
		return;
	}
	mutex_lock(&xcomm_ud_lock);
	id->peer_has_it = false;
	id_fail(id, -ENOMEM, 0);
	xcomm_ud_id_kick(id);
	mutex_unlock(&xcomm_ud_lock);
}

static int id_add(struct xcomm_ud_id *id, const struct xcomm_ud_route *route)
{
	id->host = xcomm_ud_host_get(route, !id->key.is_server ||
						    nr_unattached_hosts < MAX_UNATTACHED_HOSTS);
	if (IS_ERR(id->host))
		return PTR_ERR(id->host);
	if (list_empty(&id->host->ids))
		id_count_host(id->host, id->key.is_server);
	list_add_tail(&id->link, &id->host->ids);
	if (!rhashtable_lookup_insert_fast(&ids, &id->node, id_params))
		return 0;
	id_leave_host(id);
	return -ENOMEM;
}

struct xcomm_ud_id *xcomm_ud_id_create(struct xcomm_ud_key key, const struct xcomm_ud_route *route)
{
	struct xcomm_ud_id *id = kmem_cache_zalloc(id_cache, GFP_KERNEL);
	unsigned int noio;
	int err;

	if (!id)
		return ERR_PTR(-ENOMEM);
	id->key = key;
	id->peer_has_it = key.is_server;
	INIT_LIST_HEAD(&id->turn_link);
	INIT_DELAYED_WORK(&id->work, id_work);

	/* Reclaim may wait for a filesystem's engine, which takes this lock too. */
	noio = memalloc_noio_save();
	mutex_lock(&xcomm_ud_lock);
	err = id_add(id, route);
	mutex_unlock(&xcomm_ud_lock);
	memalloc_noio_restore(noio);
	if (!err)
		return id;
	kmem_cache_free(id_cache, id);
	return ERR_PTR(err);
}

bool xcomm_ud_id_exists(struct xcomm_ud_key key)
{
	bool exists;

	mutex_lock(&xcomm_ud_lock);
	exists = rhashtable_lookup_fast(&ids, &key, id_params);
	mutex_unlock(&xcomm_ud_lock);
	return exists;
}

struct xcomm_ud_host *xcomm_ud_id_attach(struct xcomm_ud_id *id, struct xcomm_poller *owner)
{
	struct xcomm_ud_host *host;

	mutex_lock(&xcomm_ud_lock);
	host = id->error ? NULL : id->host;
	if (host) {
		kref_get(&host->ref);
		id_count_host(host, false);
		id->owner = owner;
	}
	mutex_unlock(&xcomm_ud_lock);
	return host;
}

int xcomm_ud_id_check(struct xcomm_ud_id *id, u8 *reject_reason)
{
	int err;

	mutex_lock(&xcomm_ud_lock);
	*reject_reason = id->reject_reason;
	err = id->error ?: id->host->ah ? 0 : -EINPROGRESS;
	mutex_unlock(&xcomm_ud_lock);
	return err;
}

void xcomm_ud_id_request(struct xcomm_ud_id *id, struct xcomm_ud_message *request)
{
	mutex_lock(&xcomm_ud_lock);
	if (request || id->request)
		mod_delayed_work(xcomm_ud_wq, &id->work, 0);
	id_drop_request(id);
	id->request = request;
	mutex_unlock(&xcomm_ud_lock);
}

void xcomm_ud_id_release(struct xcomm_ud_id *id, u8 reject_reason)
{
	mutex_lock(&xcomm_ud_lock);
	id_drop_request(id);
	id->owner = NULL;
	id->reject_reason = reject_reason;
	id->is_released = true;
	id->peer_has_it &= nr_released++ < MAX_RELEASED;
	xcomm_ud_id_kick(id);
	mutex_unlock(&xcomm_ud_lock);
}

void xcomm_ud_id_reset_by_peer(struct xcomm_ud_key key, u8 reject_reason)
{
	struct xcomm_ud_id *id;

	mutex_lock(&xcomm_ud_lock);
	id = rhashtable_lookup_fast(&ids, &key, id_params);
	if (id) {
		id->peer_has_it = false;
		id_fail(id, -ECONNRESET, reject_reason);
		xcomm_ud_id_kick(id);
	}
	mutex_unlock(&xcomm_ud_lock);
}
