// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <stdlib.h>

#include "node.h"

#define DRAIN_TAG 0xd0

struct fi_info *hints_for(uint64_t caps)
{
	struct fi_info *hints = fi_allocinfo();

	CHECK(hints);
	hints->caps = caps;
	hints->ep_attr->type = FI_EP_RDM;
	hints->domain_attr->mr_mode = FI_MR_ALLOCATED | FI_MR_PROV_KEY;
	hints->fabric_attr->prov_name = strdup("xcomm");
	return hints;
}

struct fi_info *info_for(struct fi_info *hints, const char *host, const char *service,
			 uint64_t flags)
{
	struct fi_info *info;

	CHECK_EQ(0, fi_getinfo(API, host, service, flags, hints, &info));
	fi_freeinfo(hints);
	return info;
}

/* Loading the providers is slow, so it is done before the harness forks for each test. */
static void __attribute__((constructor)) load_providers(void)
{
	struct fi_info *providers;

	CHECK_EQ(0, setenv("FI_PROVIDER", "xcomm", 1));
	CHECK_EQ(0, fi_getinfo(API, NULL, NULL, FI_PROV_ATTR_ONLY, NULL, &providers));
	fi_freeinfo(providers);
}

static struct fid_cq *open_queue(struct node *node, uint64_t directions)
{
	struct fi_cq_attr attr = { .size = 4,
				   .format = FI_CQ_FORMAT_TAGGED,
				   .wait_obj = FI_WAIT_FD };
	struct fid_cq *cq;

	CHECK_EQ(0, fi_cq_open(node->domain, &attr, &cq, NULL));
	CHECK_EQ(0, fi_ep_bind(node->ep, &cq->fid, directions | node->bind_flags));
	return cq;
}

void node_open(struct node *node, const char *transport)
{
	struct fi_av_attr av_attr = {};

	CHECK_EQ(0, setenv("XCOMM_TRANSPORTS", transport, 1));
	if (!node->info)
		node->info = info_for(hints_for(ALL_CAPS), NULL, NULL, 0);
	av_attr.type = node->info->domain_attr->av_type;
	CHECK_EQ(0, fi_fabric(node->info->fabric_attr, &node->fabric, NULL));
	CHECK_EQ(0, fi_domain(node->fabric, node->info, &node->domain, NULL));
	CHECK_EQ(0, fi_av_open(node->domain, &av_attr, &node->av, NULL));
	CHECK_EQ(0, fi_endpoint(node->domain, node->info, &node->ep, NULL));
	CHECK_EQ(0, fi_ep_bind(node->ep, &node->av->fid, 0));
	node->tx = open_queue(node, FI_TRANSMIT | (node->one_queue ? FI_RECV : 0));
	node->rx = node->one_queue ? node->tx : open_queue(node, FI_RECV);
	if (node->counted) {
		CHECK_EQ(0, fi_cntr_open(node->domain,
					 &(struct fi_cntr_attr){ .wait_obj = FI_WAIT_FD },
					 &node->counter, NULL));
		CHECK_EQ(0, fi_ep_bind(node->ep, &node->counter->fid, node->counted));
	}
	CHECK_EQ(0, fi_enable(node->ep));
}

void node_close(struct node *node)
{
	if (!node->ep)
		return;
	CHECK_EQ(0, fi_close(&node->ep->fid));
	if (node->counter)
		CHECK_EQ(0, fi_close(&node->counter->fid));
	if (node->rx != node->tx)
		CHECK_EQ(0, fi_close(&node->rx->fid));
	CHECK_EQ(0, fi_close(&node->tx->fid));
	CHECK_EQ(0, fi_close(&node->av->fid));
	CHECK_EQ(0, fi_close(&node->domain->fid));
	CHECK_EQ(0, fi_close(&node->fabric->fid));
	fi_freeinfo(node->info);
	*node = (struct node){};
}

fi_addr_t introduce(struct node *to, const struct node *whom)
{
	char name[FI_NAME_MAX];
	size_t length = sizeof(name);

	CHECK_EQ(0, fi_getname(&whom->ep->fid, name, &length));
	CHECK_EQ(1, fi_av_insert(to->av, name, 1, &to->peer, 0, NULL));
	return to->peer;
}

void open_pair(struct node *a, struct node *b, const char *transport)
{
	node_open(a, transport);
	node_open(b, transport);
	introduce(a, b);
	introduce(b, a);
}

struct fi_cq_err_entry next_entry(struct fid_cq *cq)
{
	struct fi_cq_err_entry entry = {};
	ssize_t count = fi_cq_sread(cq, &entry, 1, NULL, ms_until(deadline()));

	if (count == -FI_EAVAIL) {
		count = fi_cq_readerr(cq, &entry, 0);
		CHECK(entry.err);
	}
	CHECK_EQ(1, count);
	return entry;
}

struct fi_cq_err_entry expect_at(const char *where, struct fid_cq *cq, void *context, int err)
{
	struct fi_cq_err_entry entry = next_entry(cq);

	check_equal(where, "the error", err, entry.err);
	check_equal(where, "the context", (uintptr_t)context, (uintptr_t)entry.op_context);
	return entry;
}

bool is_empty(struct fid_cq *cq)
{
	return fi_cq_read(cq, NULL, 0) == -FI_EAGAIN;
}

void drain(struct node *from)
{
	struct fi_msg_tagged msg = { .addr = from->peer, .tag = DRAIN_TAG, .context = from };

	CHECK_EQ(0, fi_tsendmsg(from->ep, &msg, FI_TRANSMIT_COMPLETE | FI_COMPLETION));
	expect(from->tx, from, 0);
}
