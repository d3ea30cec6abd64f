// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The provider's hints, addresses and queues. */
#include <arpa/inet.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>

#include "nodes.h"
#include "support/child.h"

static int getinfo_status(struct fi_info *hints)
{
	struct fi_info *info = NULL;
	int status = fi_getinfo(API, NULL, NULL, 0, hints, &info);

	fi_freeinfo(hints);
	fi_freeinfo(info);
	return status;
}

static bool becomes_readable(int fd, int timeout_ms)
{
	return poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, timeout_ms) == 1;
}

/* The change is to the test's variable "hints". */
#define EXPECT_REFUSED(change) \
	(hints = hints_for(ALL_CAPS), (change), CHECK_EQ(-FI_ENODATA, getinfo_status(hints)))

TEST_F(nodes, hints_that_cannot_be_met_give_no_data)
{
	struct fi_info *hints;

	ASSERT_EQ(0, getinfo_status(hints_for(ALL_CAPS)));
	EXPECT_REFUSED(hints->caps = FI_MSG | FI_TRIGGER);
	EXPECT_REFUSED(hints->caps = FI_TAGGED | FI_HMEM);
	EXPECT_REFUSED(hints->addr_format = FI_SOCKADDR_IB);
	EXPECT_REFUSED(hints->ep_attr->type = FI_EP_MSG);
	EXPECT_REFUSED(hints->ep_attr->tx_ctx_cnt = 2);
	EXPECT_REFUSED(hints->ep_attr->rx_ctx_cnt = FI_SHARED_CONTEXT);
	EXPECT_REFUSED(hints->tx_attr->msg_order = FI_ORDER_WAW);
	EXPECT_REFUSED(hints->tx_attr->op_flags = FI_COMMIT_COMPLETE);
	EXPECT_REFUSED(hints->tx_attr->inject_size = 4097);
	EXPECT_REFUSED(hints->rx_attr->comp_order = FI_ORDER_SAS);
	EXPECT_REFUSED(hints->rx_attr->iov_limit = 1025);
	EXPECT_REFUSED(hints->domain_attr->mr_mode = FI_MR_ALLOCATED);
	EXPECT_REFUSED(hints->domain_attr->cq_data_size = 9);
	EXPECT_REFUSED(hints->domain_attr->cntr_cnt = 1 << 20);
	EXPECT_REFUSED(hints->domain_attr->name = strdup("other"));
	EXPECT_REFUSED(hints->fabric_attr->name = strdup("other"));

	setenv("XCOMM_TRANSPORTS", "pigeon", 1);
	EXPECT_EQ(-FI_ENODATA, getinfo_status(hints_for(ALL_CAPS)));
}

TEST_F(nodes, messages_alone_need_no_mode)
{
	struct fi_info *hints = hints_for(FI_TAGGED), *info;

	hints->mode = FI_CONTEXT | FI_CONTEXT2;
	hints->domain_attr->mr_mode = 0;
	hints->domain_attr->threading = FI_THREAD_DOMAIN;
	hints->rx_attr->op_flags = FI_COMPLETION;
	info = info_for(hints, NULL, NULL, 0);
	EXPECT_EQ(FI_TAGGED | FI_SEND | FI_RECV | FI_LOCAL_COMM | FI_REMOTE_COMM, info->caps);
	EXPECT_EQ(0, info->mode);
	EXPECT_EQ(0, info->domain_attr->mr_mode);
	EXPECT_EQ(FI_THREAD_DOMAIN, info->domain_attr->threading);
	EXPECT_EQ(FI_COMPLETION, info->rx_attr->op_flags);
	EXPECT_TRUE(info->ep_attr->mem_tag_format >> 63);
	/* What it answers must be acceptable as hints. */
	EXPECT_EQ(0, getinfo_status(info));
}

TEST_F(nodes, objects_in_use_do_not_close)
{
	node_open(&self->a, "local");
	EXPECT_EQ(-FI_EBUSY, fi_close(&self->a.tx->fid));
	EXPECT_EQ(-FI_EBUSY, fi_close(&self->a.av->fid));
	EXPECT_EQ(-FI_EBUSY, fi_close(&self->a.domain->fid));
	EXPECT_EQ(-FI_EBUSY, fi_close(&self->a.fabric->fid));
}

TEST_F(nodes, an_endpoint_says_what_it_lacks)
{
	struct fid_stx *shared;
	struct fid_ep *ep;
	size_t length = 0;

	node_open(&self->a, "local");
	ASSERT_EQ(0, fi_endpoint(self->a.domain, self->a.info, &ep, NULL));
	EXPECT_EQ(-FI_EOPBADSTATE, fi_recv(ep, NULL, 0, NULL, FI_ADDR_UNSPEC, NULL));
	EXPECT_EQ(-FI_ENOAV, fi_enable(ep));
	ASSERT_EQ(0, fi_ep_bind(ep, &self->a.av->fid, 0));
	EXPECT_EQ(-FI_ENOCQ, fi_enable(ep));
	EXPECT_EQ(-FI_ETOOSMALL, fi_getname(&ep->fid, NULL, &length));
	EXPECT_EQ(FI_NAME_MAX, length);
	EXPECT_EQ(-FI_ENOSYS, fi_stx_context(self->a.domain, NULL, &shared, NULL));
	EXPECT_EQ(0, fi_close(&ep->fid));
}

TEST_F(nodes, inserting_10000_addresses_opens_no_connection)
{
	enum {
		COUNT = 10000
	};
	char(*names)[FI_NAME_MAX] = calloc(COUNT, FI_NAME_MAX);
	fi_addr_t *addrs = calloc(COUNT, sizeof(*addrs));
	size_t length = FI_NAME_MAX;

	open_pair(&self->a, &self->b, "tcp");
	for (int i = 0; i < COUNT; i++)
		ASSERT_EQ(0, fi_getname(&self->b.ep->fid, names[i], &length));
	ASSERT_EQ(COUNT, fi_av_insert(self->a.av, names, COUNT, addrs, 0, NULL));
	EXPECT_EQ(0, usage(XCOMM_A_USAGE_ENDPOINTS));

	self->a.peer = addrs[COUNT - 1];
	drain(&self->a);
	EXPECT_EQ(2, usage(XCOMM_A_USAGE_ENDPOINTS));
}

TEST_F(nodes, a_removed_address_loses_its_index)
{
	struct node *a = &self->a;
	char name[FI_NAME_MAX], found[FI_NAME_MAX];
	size_t length = sizeof(name);
	fi_addr_t first = 0;

	open_pair(a, &self->b, "tcp");
	drain(a);
	ASSERT_EQ(1, introduce(a, a));
	ASSERT_EQ(0, fi_av_remove(a->av, &first, 1, 0));
	EXPECT_EQ(-FI_EINVAL, fi_inject(a->ep, NULL, 0, first));
	EXPECT_EQ(-FI_EINVAL, fi_av_lookup(a->av, first, found, &length));
	EXPECT_EQ(-FI_EINVAL, fi_av_remove(a->av, &first, 1, 0));

	/* The index now leads to the new owner. */
	ASSERT_EQ(first, introduce(a, a));
	ASSERT_EQ(0, fi_getname(&a->ep->fid, name, &length));
	ASSERT_EQ(0, fi_av_lookup(a->av, first, found, &length));
	EXPECT_EQ(0, memcmp(name, found, length));
	ASSERT_EQ(0, fi_recv(a->ep, NULL, 0, NULL, first, CONTEXT(1)));
	ASSERT_EQ(0, fi_inject(a->ep, NULL, 0, first));
	expect(a->rx, CONTEXT(1), 0);
}

TEST_F(pair, two_endpoints_have_one_connection_which_outlasts_a_removed_address)
{
	struct node *a = &self->a, *b = &self->b;

	for (int round = 0; round < 3; round++) {
		drain(a);
		ASSERT_EQ(0, fi_av_remove(a->av, &a->peer, 1, 0));
		drain(b);
		EXPECT_EQ(2, usage(XCOMM_A_USAGE_ENDPOINTS));
		introduce(a, b);
	}
	drain(a);
	ASSERT_EQ(0, fi_av_remove(a->av, &a->peer, 1, 0));
	node_close(b);
	WAIT_UNTIL(is_empty(a->tx) && !usage(XCOMM_A_USAGE_ENDPOINTS));
}

TEST_F(nodes, an_error_entry_is_no_longer_than_in_the_version_that_was_asked_for)
{
	const size_t length = offsetof(struct fi_cq_err_entry, err_data_size) + sizeof(size_t);
	struct fi_cq_err_entry *entry = (void *)blank_buffer(2 * length);
	struct fi_info *hints = hints_for(ALL_CAPS), *info;

	ASSERT_EQ(0, fi_getinfo(0, NULL, NULL, 0, hints, &info));
	ASSERT_EQ(0, fi_getinfo(fi_version(), NULL, NULL, 0, hints, &info));
	node_open(&self->a, "local");
	ASSERT_EQ(0, fi_recv(self->a.ep, NULL, 0, NULL, FI_ADDR_UNSPEC, CONTEXT(1)));
	ASSERT_EQ(0, fi_cancel(&self->a.ep->fid, CONTEXT(1)));
	WAIT_UNTIL(fi_cq_read(self->a.rx, NULL, 0) == -FI_EAVAIL);
	entry->err_data_size = 0;
	/* Not fi_cq_readerr(), which later headers have write to the struct themselves. */
	ASSERT_EQ(1, self->a.rx->ops->readerr(self->a.rx, entry, 0));
	EXPECT_EQ(FI_ECANCELED, entry->err);
	EXPECT_TRUE(is_blank((char *)entry + length, length));
}

TEST_F(nodes, a_bad_address_fails_alone)
{
	struct fi_av_attr attr = { .type = FI_AV_MAP, .flags = FI_EVENT };
	struct fi_eq_err_entry error = {};
	char names[2][FI_NAME_MAX] = {};
	size_t length = FI_NAME_MAX;
	struct fi_eq_entry done;
	fi_addr_t addrs[2];
	struct fid_av *av;
	struct fid_eq *eq;
	uint32_t event;
	int errors[2];

	node_open(&self->a, "local");
	ASSERT_EQ(0, fi_getname(&self->a.ep->fid, names[1], &length));
	EXPECT_EQ(1, fi_av_insert(self->a.av, names, 2, addrs, FI_SYNC_ERR, errors));
	EXPECT_EQ(FI_ADDR_NOTAVAIL, addrs[0]);
	EXPECT_EQ(FI_EINVAL, errors[0]);
	EXPECT_EQ(0, errors[1]);

	ASSERT_EQ(0, fi_eq_open(self->a.fabric, &(struct fi_eq_attr){}, &eq, NULL));
	ASSERT_EQ(0, fi_av_open(self->a.domain, &attr, &av, NULL));
	EXPECT_EQ(-FI_ENOEQ, fi_av_insert(av, names, 2, addrs, 0, NULL));
	ASSERT_EQ(0, fi_av_bind(av, &eq->fid, 0));
	ASSERT_EQ(0, fi_av_insert(av, names, 2, addrs, 0, CONTEXT(7)));
	ASSERT_EQ(-FI_EAVAIL, fi_eq_read(eq, &event, &done, sizeof(done), 0));
	ASSERT_EQ(sizeof(error), fi_eq_readerr(eq, &error, 0));
	EXPECT_EQ(FI_EINVAL, error.err);
	ASSERT_EQ(sizeof(done), fi_eq_read(eq, &event, &done, sizeof(done), 0));
	EXPECT_EQ(FI_AV_COMPLETE, event);
	EXPECT_EQ(CONTEXT(7), done.context);
	EXPECT_EQ(1, done.data);
	EXPECT_EQ(0, fi_close(&av->fid));
	EXPECT_EQ(0, fi_close(&eq->fid));
}

TEST_F(nodes, a_node_and_a_service_reach_an_endpoint)
{
	const char *host = required_env("XCOMM_TEST_ADDR");
	struct node *client = &self->a, *server = &self->b;
	struct sockaddr_in name;
	size_t length = sizeof(name);

	server->info = info_for(hints_for(ALL_CAPS), host, "7000", FI_SOURCE);
	node_open(server, "rdma");
	client->info = info_for(hints_for(ALL_CAPS), host, "7000", 0);
	node_open(client, "rdma");
	ASSERT_EQ(FI_SOCKADDR_IN, client->info->addr_format);
	ASSERT_EQ(1, fi_av_insert(client->av, client->info->dest_addr, 1, &client->peer, 0, NULL));

	/* The client chose no address, and still has one to be answered at. */
	ASSERT_EQ(0, fi_getname(&client->ep->fid, &name, &length));
	EXPECT_STREQ(host, inet_ntoa(name.sin_addr));
	introduce(server, client);
	ASSERT_EQ(0, fi_recv(server->ep, NULL, 0, NULL, server->peer, CONTEXT(1)));
	ASSERT_EQ(0, fi_inject(client->ep, NULL, 0, client->peer));
	expect(server->rx, CONTEXT(1), 0);
	drain(server);
}

static void open_with_key(struct node *node, const char *key, bool in_domain)
{
	struct fi_info *hints = hints_for(ALL_CAPS);

	*(in_domain ? &hints->domain_attr->auth_key : &hints->ep_attr->auth_key) =
		(uint8_t *)strdup(key);
	*(in_domain ? &hints->domain_attr->auth_key_size : &hints->ep_attr->auth_key_size) =
		strlen(key);
	node->info = info_for(hints, required_env("XCOMM_TEST_ADDR"), NULL, FI_SOURCE);
	node_open(node, "tcp");
}

TEST_F(nodes, an_auth_key_keeps_others_out)
{
	struct node *client = &self->a, *server = &self->b;

	open_with_key(server, "ours", true);
	open_with_key(client, "theirs", false);
	introduce(client, server);
	ASSERT_EQ(0, fi_send(client->ep, "x", 1, NULL, client->peer, CONTEXT(1)));
	expect(client->tx, CONTEXT(1), FI_EKEYREJECTED);
	node_close(client);

	open_with_key(client, "ours", false);
	introduce(client, server);
	drain(client);
}

TEST_F(nodes, an_event_queue_keeps_what_a_program_writes)
{
	struct fi_eq_attr attr = { .flags = FI_WRITE, .wait_obj = FI_WAIT_FD };
	struct fi_eq_entry written = { .data = 42 }, read = {};
	struct fid_eq *eq;
	uint32_t event;
	int fd;

	node_open(&self->a, "local");
	ASSERT_EQ(0, fi_eq_open(self->a.fabric, &attr, &eq, NULL));
	ASSERT_EQ(0, fi_control(&eq->fid, FI_GETWAIT, &fd));
	EXPECT_EQ(-FI_EAGAIN, fi_eq_sread(eq, &event, &read, sizeof(read), 1, 0));
	ASSERT_EQ(sizeof(written), fi_eq_write(eq, FI_NOTIFY, &written, sizeof(written), 0));
	EXPECT_EQ(-FI_ETOOSMALL, fi_eq_read(eq, &event, &read, 1, 0));
	EXPECT_EQ(sizeof(read), fi_eq_read(eq, &event, &read, sizeof(read), FI_PEEK));
	EXPECT_TRUE(becomes_readable(fd, 0));
	EXPECT_EQ(sizeof(read), fi_eq_sread(eq, &event, &read, sizeof(read), -1, 0));
	EXPECT_EQ(42, read.data);
	EXPECT_FALSE(becomes_readable(fd, 0));
	EXPECT_EQ(0, fi_close(&eq->fid));
}

TEST_F(nodes, no_wait_object_takes_the_place_of_a_closed_standard_descriptor)
{
	struct fi_eq_attr eq_attr = { .wait_obj = FI_WAIT_FD };
	struct fi_cq_attr cq_attr = { .wait_obj = FI_WAIT_FD };
	struct fid_eq *eq;
	struct fid_cq *cq;
	int err, taken;

	node_open(&self->a, "local");
	close_stdio();
	err = fi_eq_open(self->a.fabric, &eq_attr, &eq, NULL) ?:
		      fi_cq_open(self->a.domain, &cq_attr, &cq, NULL);
	taken = restore_stdio();
	ASSERT_EQ(0, taken);
	ASSERT_EQ(0, err);
	EXPECT_EQ(0, fi_close(&cq->fid));
	EXPECT_EQ(0, fi_close(&eq->fid));
}

TEST_F(pair, a_wait_object_wakes_even_if_the_other_queue_fetched_the_entry)
{
	struct node *a = &self->a, *b = &self->b;
	struct fid *rx = &b->rx->fid;
	int fd;

	ASSERT_EQ(0, fi_control(rx, FI_GETWAIT, &fd));
	ASSERT_EQ(0, fi_recv(b->ep, NULL, 0, NULL, FI_ADDR_UNSPEC, CONTEXT(1)));
	ASSERT_EQ(0, fi_trywait(b->fabric, &rx, 1));
	EXPECT_FALSE(becomes_readable(fd, 0));
	ASSERT_EQ(0, fi_inject(a->ep, NULL, 0, a->peer));
	ASSERT_TRUE(becomes_readable(fd, ms_until(deadline())));

	EXPECT_TRUE(is_empty(b->tx));
	EXPECT_TRUE(becomes_readable(fd, 0));
	EXPECT_EQ(-FI_EAGAIN, fi_trywait(b->fabric, &rx, 1));
	expect(b->rx, CONTEXT(1), 0);
	ASSERT_EQ(0, fi_trywait(b->fabric, &rx, 1));
	EXPECT_FALSE(becomes_readable(fd, 0));
}

struct sleeper {
	struct fid_cq *cq;
	atomic_int thread;
	ssize_t result;
};

static void *sleep_on_queue(void *arg)
{
	struct fi_cq_tagged_entry entry;
	struct sleeper *sleeper = arg;

	sleeper->thread = gettid();
	sleeper->result = fi_cq_sread(sleeper->cq, &entry, 1, NULL, -1);
	return NULL;
}

TEST_F(nodes, a_signal_or_a_timeout_ends_a_wait)
{
	struct fi_cq_tagged_entry entry;
	struct sleeper sleeper = {};
	pthread_t thread;

	node_open(&self->a, "local");
	EXPECT_EQ(-FI_EAGAIN, fi_cq_sread(self->a.rx, &entry, 1, NULL, 1));
	sleeper.cq = self->a.rx;
	ASSERT_EQ(0, pthread_create(&thread, NULL, sleep_on_queue, &sleeper));
	WAIT_UNTIL(sleeper.thread);
	await_sleep(sleeper.thread);
	ASSERT_EQ(0, fi_cq_signal(self->a.rx));
	ASSERT_EQ(0, pthread_join(thread, NULL));
	EXPECT_EQ(-FI_EAGAIN, sleeper.result);
}

TEST_F(nodes, polling_finds_each_entry_after_a_read_that_did_not_poll)
{
	struct node *a = &self->a, *b = &self->b;
	struct fi_cq_tagged_entry entry;

	open_pair(a, b, "local");
	for (int i = 1; i <= 2; i++)
		ASSERT_EQ(0, fi_recv(b->ep, NULL, 0, NULL, FI_ADDR_UNSPEC, CONTEXT(i)));
	for (int i = 1; i <= 2; i++) {
		ASSERT_EQ(0, fi_inject(a->ep, NULL, 0, a->peer));
		WAIT_UNTIL(fi_cq_read(b->rx, &entry, 1) == 1);
		EXPECT_EQ(CONTEXT(i), entry.op_context);
	}

	/* What a new operation completes at once, the very next read finds. */
	ASSERT_EQ(0, fi_trecvmsg(b->ep, &(struct fi_msg_tagged){}, FI_PEEK));
	EXPECT_EQ(-FI_EAVAIL, fi_cq_read(b->rx, &entry, 1));
}

/* More than the queue's size, and than the worker's ring. */
TEST_F(nodes, a_full_completion_queue_loses_nothing)
{
	enum {
		COUNT = 1200
	};
	struct node *a = &self->a, *b = &self->b;

	open_pair(a, b, "local");
	for (int i = 1; i <= COUNT; i++) {
		ASSERT_EQ(0, fi_trecv(b->ep, NULL, 0, NULL, b->peer, 1, 0, CONTEXT(i)));
		ASSERT_EQ(0, fi_tinjectdata(a->ep, NULL, 0, i, a->peer, 1));
	}
	drain(a);
	EXPECT_TRUE(is_empty(b->tx));
	for (int i = 1; i <= COUNT; i++)
		ASSERT_EQ(i, expect(b->rx, CONTEXT(i), 0).data);
	EXPECT_TRUE(is_empty(b->rx));
}

TEST_HARNESS_MAIN
