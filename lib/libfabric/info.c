// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* fi_getinfo(): what the provider offers, and whether that meets a program's hints. */
#include <limits.h>

#include "gpu.h"

#define MESSAGE_CAPS (FI_MSG | FI_TAGGED)
#define MEMORY_CAPS (FI_RMA | FI_ATOMIC)
#define MESSAGE_MODIFIERS (FI_SEND | FI_RECV)
#define MEMORY_MODIFIERS (FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE)
#define DOMAIN_CAPS (FI_LOCAL_COMM | FI_REMOTE_COMM)
#define TX_CAPS (MESSAGE_CAPS | MEMORY_CAPS | FI_SEND | FI_READ | FI_WRITE | FI_FENCE | FI_HMEM)
#define RX_CAPS                                                                    \
	(MESSAGE_CAPS | MEMORY_CAPS | FI_RECV | FI_REMOTE_READ | FI_REMOTE_WRITE | \
	 FI_DIRECTED_RECV | FI_MULTI_RECV | FI_SOURCE | FI_HMEM)
#define ALL_CAPS (TX_CAPS | RX_CAPS | DOMAIN_CAPS)

/* Regions are pinned, and the kernel chooses their keys. */
#define MR_MODE (FI_MR_ALLOCATED | FI_MR_PROV_KEY)

/* libfabric's way to say that every bit of a tag is a field of its own. */
#define ANY_TAG_FORMAT 0xaaaaaaaaaaaaaaaaULL

/* The two directions share a worker's requests, and writes' notices take a few. */
#define QUEUE_SIZE 65536
#define MAX_WORKERS 1024

static struct fi_tx_attr tx_offer = {
	.caps = TX_CAPS,
	.msg_order = FI_ORDER_SAS,
	.inject_size = XCOMM_MAX_INJECT,
	.size = QUEUE_SIZE,
	.iov_limit = XCOMM_MAX_IOV,
	.rma_iov_limit = 1,
};

static struct fi_rx_attr rx_offer = {
	.caps = RX_CAPS,
	.msg_order = FI_ORDER_SAS,
	.size = QUEUE_SIZE,
	.iov_limit = XCOMM_MAX_IOV,
};

static struct fi_ep_attr ep_offer = {
	.type = FI_EP_RDM,
	.protocol = FI_PROV_SPECIFIC | 1,
	.protocol_version = 1,
	.max_msg_size = SSIZE_MAX,
	.mem_tag_format = ANY_TAG_FORMAT,
	.tx_ctx_cnt = 1,
	.rx_ctx_cnt = 1,
};

static struct fi_domain_attr domain_offer = {
	.name = XFI_NAME,
	.threading = FI_THREAD_SAFE,
	.control_progress = FI_PROGRESS_AUTO,
	.data_progress = FI_PROGRESS_AUTO,
	.resource_mgmt = FI_RM_ENABLED,
	.mr_key_size = sizeof(uint64_t),
	.cq_data_size = sizeof(uint64_t),
	.cntr_cnt = XFI_NR_CNTRS * MAX_WORKERS,
	.cq_cnt = 2 * MAX_WORKERS,
	.ep_cnt = MAX_WORKERS,
	.tx_ctx_cnt = MAX_WORKERS,
	.rx_ctx_cnt = MAX_WORKERS,
	.max_ep_tx_ctx = 1,
	.max_ep_rx_ctx = 1,
	.mr_iov_limit = 1,
	.caps = DOMAIN_CAPS,
};

static struct fi_fabric_attr fabric_offer = { .name = XFI_NAME };

static const struct fi_info offer = {
	.caps = ALL_CAPS,
	.tx_attr = &tx_offer,
	.rx_attr = &rx_offer,
	.ep_attr = &ep_offer,
	.domain_attr = &domain_offer,
	.fabric_attr = &fabric_offer,
};

static bool met(bool holds, const char *attr, const char *field)
{
	if (!holds)
		xfi_info(CORE, "cannot meet the hint %s%s\n", attr, field);
	return holds;
}

/* Each compares a field of the variable ATTR with that of ATTR_offer. */
#define MET(attr, field, holds) met(holds, #attr "_attr->", #field)
#define AT_MOST(attr, field) MET(attr, field, (attr)->field <= attr##_offer.field)
#define SUBSET(attr, field) MET(attr, field, !((attr)->field & ~attr##_offer.field))
#define SAME(attr, field) MET(attr, field, !(attr)->field || (attr)->field == attr##_offer.field)
#define OURS(attr) MET(attr, name, !(attr)->name || !strcmp((attr)->name, XFI_NAME))

/* Programs often copy all their capabilities to both directions. */
static bool can_meet_tx(const struct fi_tx_attr *tx)
{
	return MET(tx, caps, !(tx->caps & ~ALL_CAPS)) &&
	       MET(tx, op_flags, !(tx->op_flags & ~XFI_TX_FLAGS)) && SUBSET(tx, msg_order) &&
	       SUBSET(tx, comp_order) && AT_MOST(tx, inject_size) && AT_MOST(tx, size) &&
	       AT_MOST(tx, iov_limit) && AT_MOST(tx, rma_iov_limit);
}

static bool can_meet_rx(const struct fi_rx_attr *rx)
{
	return MET(rx, caps, !(rx->caps & ~ALL_CAPS)) &&
	       MET(rx, op_flags, !(rx->op_flags & ~XFI_RX_FLAGS)) && SUBSET(rx, msg_order) &&
	       SUBSET(rx, comp_order) && AT_MOST(rx, size) && AT_MOST(rx, iov_limit);
}

static bool can_meet_ep(const struct fi_ep_attr *ep)
{
	return SAME(ep, type) && SAME(ep, protocol) && AT_MOST(ep, protocol_version) &&
	       AT_MOST(ep, max_msg_size) && AT_MOST(ep, max_order_raw_size) &&
	       AT_MOST(ep, max_order_war_size) && AT_MOST(ep, max_order_waw_size) &&
	       AT_MOST(ep, tx_ctx_cnt) && AT_MOST(ep, rx_ctx_cnt) &&
	       MET(ep, auth_key_size, ep->auth_key_size <= XCOMM_AUTH_KEY_SIZE);
}

static bool can_meet_domain(const struct fi_domain_attr *domain)
{
	return OURS(domain) && SUBSET(domain, caps) && AT_MOST(domain, cq_data_size) &&
	       AT_MOST(domain, ep_cnt) && AT_MOST(domain, tx_ctx_cnt) &&
	       AT_MOST(domain, rx_ctx_cnt) && AT_MOST(domain, max_ep_tx_ctx) &&
	       AT_MOST(domain, max_ep_rx_ctx) && AT_MOST(domain, max_ep_stx_ctx) &&
	       AT_MOST(domain, max_ep_srx_ctx) && AT_MOST(domain, cntr_cnt) &&
	       AT_MOST(domain, mr_iov_limit) &&
	       MET(domain, auth_key_size, domain->auth_key_size <= XCOMM_AUTH_KEY_SIZE);
}

static bool can_register(const struct fi_info *hints)
{
	const struct fi_domain_attr *domain = hints->domain_attr;

	return !domain || ((domain->mr_mode & MR_MODE) == MR_MODE &&
			   (!domain->mr_key_size || domain->mr_key_size >= sizeof(uint64_t)));
}

/* Only its descriptor tells that a buffer is in a device. */
static bool registers_hmem(const struct fi_info *hints)
{
	return !hints->domain_attr || (hints->domain_attr->mr_mode & FI_MR_HMEM);
}

bool xfi_can_meet(const struct fi_info *hints)
{
	const struct fi_fabric_attr *fabric = hints->fabric_attr;

	return met(!(hints->caps & ~ALL_CAPS), "", "caps") &&
	       (!hints->ep_attr || can_meet_ep(hints->ep_attr)) &&
	       (!hints->tx_attr || can_meet_tx(hints->tx_attr)) &&
	       (!hints->rx_attr || can_meet_rx(hints->rx_attr)) &&
	       (!hints->domain_attr || can_meet_domain(hints->domain_attr)) &&
	       (!fabric || OURS(fabric)) &&
	       MET(domain, mr_mode, !(hints->caps & MEMORY_CAPS) || can_register(hints)) &&
	       MET(domain, mr_mode, !(hints->caps & FI_HMEM) || registers_hmem(hints));
}

/*
 * A program gets the primary capabilities that it names or, if it names none, all it can use.
 * FI_SOURCE, FI_FENCE and FI_HMEM cost time in every operation, so they must be named.
 */
uint64_t xfi_caps_for(const struct fi_info *hints)
{
	uint64_t caps = hints->caps ?: FI_DIRECTED_RECV | FI_MULTI_RECV;

	if (!(caps & (MESSAGE_CAPS | MEMORY_CAPS)))
		caps |= MESSAGE_CAPS | (can_register(hints) ? MEMORY_CAPS : 0);
	if ((caps & MESSAGE_CAPS) && !(caps & MESSAGE_MODIFIERS))
		caps |= MESSAGE_MODIFIERS;
	if ((caps & MEMORY_CAPS) && !(caps & MEMORY_MODIFIERS))
		caps |= MEMORY_MODIFIERS;
	return caps | DOMAIN_CAPS;
}

int xfi_read_auth_key(uint8_t *to, const uint8_t *key, size_t size)
{
	static const uint8_t zeros[XCOMM_AUTH_KEY_SIZE];

	if (!key || !size)
		return 0;
	if (!memcmp(key, zeros, size)) {
		xfi_warn(CORE, "an auth_key of only zeros would let anybody in\n");
		return -FI_EINVAL;
	}
	memcpy(to, zeros, sizeof(zeros));
	memcpy(to, key, size);
	return 0;
}

/* Programs pass the result on as it is, so it must not lose the key of their hints. */
static int copy_auth_key(uint8_t **to, size_t *to_size, const uint8_t *key, size_t size)
{
	*to_size = size;
	if (!key || !size)
		return 0;
	*to = malloc(size);
	if (!*to)
		return -FI_ENOMEM;
	memcpy(*to, key, size);
	return 0;
}

static int copy_auth_keys(struct fi_info *info, const struct fi_info *hints)
{
	const struct fi_domain_attr *domain = hints->domain_attr;
	const struct fi_ep_attr *ep = hints->ep_attr;

	if (domain && copy_auth_key(&info->domain_attr->auth_key, &info->domain_attr->auth_key_size,
				    domain->auth_key, domain->auth_key_size))
		return -FI_ENOMEM;
	return ep ? copy_auth_key(&info->ep_attr->auth_key, &info->ep_attr->auth_key_size,
				  ep->auth_key, ep->auth_key_size) :
		    0;
}

static void fit_domain(struct fi_domain_attr *domain, const struct fi_domain_attr *hint)
{
	domain->threading = hint->threading ?: domain->threading;
	domain->control_progress = hint->control_progress ?: domain->control_progress;
	domain->data_progress = hint->data_progress ?: domain->data_progress;
	domain->av_type = hint->av_type;
}

static void fit(struct fi_info *info, const struct fi_info *hints)
{
	info->caps = xfi_caps_for(hints);
	info->tx_attr->caps &= info->caps;
	info->rx_attr->caps &= info->caps;
	if (info->caps & MEMORY_CAPS)
		info->domain_attr->mr_mode = MR_MODE;
	if (info->caps & FI_HMEM)
		info->domain_attr->mr_mode |= FI_MR_HMEM;
	if (hints->tx_attr)
		info->tx_attr->op_flags = hints->tx_attr->op_flags;
	if (hints->rx_attr)
		info->rx_attr->op_flags = hints->rx_attr->op_flags;
	if (hints->ep_attr && hints->ep_attr->mem_tag_format)
		info->ep_attr->mem_tag_format = hints->ep_attr->mem_tag_format;
	if (hints->domain_attr)
		fit_domain(info->domain_attr, hints->domain_attr);
}

static bool module_works(void)
{
	struct xcomm_context *context;

	if (xfi_context_create(&context))
		return false;
	xcomm_context_destroy(context);
	return true;
}

int xfi_getinfo(uint32_t version, const char *node, const char *service, uint64_t flags,
		const struct fi_info *hints, struct fi_info **info)
{
	static const struct fi_info no_hints;
	struct fi_info *made;
	int err;

	if (!hints)
		hints = &no_hints;
	/* Before 1.5, modes and error entries were different. MPICH 4 lists providers with zero. */
	if (!met(!version || version >= FI_VERSION(1, 5), "", "version") || !xfi_can_meet(hints) ||
	    !module_works())
		return -FI_ENODATA;
	/* An MPI then asks again without, and copies through host memory itself. */
	if ((hints->caps & FI_HMEM) && !met(xfi_gpus_are_served(), "", "FI_HMEM"))
		return -FI_ENODATA;

	made = fi_dupinfo(&offer);
	if (!made)
		return -FI_ENOMEM;
	fit(made, hints);
	err = copy_auth_keys(made, hints) ?: xfi_name_info(made, node, service, flags, hints);
	if (err)
		fi_freeinfo(made);
	else
		*info = made;
	return err;
}
