// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The calls of fi_atomic(3), each on one integer, float or double. */
#include <rdma/fi_atomic.h>

#include "op.h"

/* Each is an array of one, or NULL. */
struct descs {
	void **operand, **compare, **result;
};

/* What every form of the calls comes down to. */
struct request {
	uint64_t family; /* zero, FI_FETCH_ATOMIC or FI_COMPARE_ATOMIC */
	enum fi_datatype datatype;
	enum fi_op op;
	const void *operand;
	const void *compare;
	void *result;
	fi_addr_t addr;
	struct fi_rma_ioc at;
	void *context;
	struct descs descs;
};

enum number {
	SIGNED,
	UNSIGNED,
	FLOATING,
};

static const struct {
	size_t size;
	enum number number;
} datatypes[] = {
	[FI_INT8] = { 1, SIGNED },     [FI_UINT8] = { 1, UNSIGNED },  [FI_INT16] = { 2, SIGNED },
	[FI_UINT16] = { 2, UNSIGNED }, [FI_INT32] = { 4, SIGNED },    [FI_UINT32] = { 4, UNSIGNED },
	[FI_INT64] = { 8, SIGNED },    [FI_UINT64] = { 8, UNSIGNED }, [FI_FLOAT] = { 4, FLOATING },
	[FI_DOUBLE] = { 8, FLOATING },
};

#define NONE (-FI_EOPNOTSUPP)
/* clang-format off */
#define EITHER_SIGN(op, floating) { XCOMM_ATOMIC_##op, XCOMM_ATOMIC_##op, floating }
/* clang-format on */

/* An &enum xcomm_atomic_op for each kind of number. Reading adds an integer zero. */
static const int ops[][FLOATING + 1] = {
	[FI_MIN] = { XCOMM_ATOMIC_MIN, XCOMM_ATOMIC_UMIN, XCOMM_ATOMIC_FMIN },
	[FI_MAX] = { XCOMM_ATOMIC_MAX, XCOMM_ATOMIC_UMAX, XCOMM_ATOMIC_FMAX },
	[FI_SUM] = EITHER_SIGN(ADD, XCOMM_ATOMIC_FADD),
	[FI_PROD] = EITHER_SIGN(MUL, XCOMM_ATOMIC_FMUL),
	[FI_LOR] = EITHER_SIGN(LOGICAL_OR, NONE),
	[FI_LAND] = EITHER_SIGN(LOGICAL_AND, NONE),
	[FI_BOR] = EITHER_SIGN(OR, NONE),
	[FI_BAND] = EITHER_SIGN(AND, NONE),
	[FI_LXOR] = EITHER_SIGN(LOGICAL_XOR, NONE),
	[FI_BXOR] = EITHER_SIGN(XOR, NONE),
	[FI_ATOMIC_READ] = EITHER_SIGN(ADD, XCOMM_ATOMIC_ADD),
	[FI_ATOMIC_WRITE] = EITHER_SIGN(SWAP, XCOMM_ATOMIC_SWAP),
	[FI_CSWAP] = EITHER_SIGN(COMPARE_SWAP, NONE),
};

static size_t size_of(enum fi_datatype datatype)
{
	return datatype < count_of(datatypes) ? datatypes[datatype].size : 0;
}

static int translate(uint64_t family, enum fi_datatype datatype, enum fi_op op)
{
	bool has_compare = family == FI_COMPARE_ATOMIC, needs_compare = op == FI_CSWAP;

	if (!size_of(datatype) || op >= count_of(ops) || has_compare != needs_compare ||
	    (op == FI_ATOMIC_READ && !family))
		return NONE;
	return ops[op][datatypes[datatype].number];
}

static int load(const struct xfi_ep *ep, const void *value, void **desc, size_t size,
		uint64_t *wide)
{
	struct xfi_hmem *hmem = NULL;
	int err = 0;

	*wide = 0;
	if (value && xfi_is_hmem(ep, desc, 1))
		err = xfi_hmem_new(&(struct iovec){ (void *)value, size }, desc, 1,
				   XFI_HMEM_SOURCE | XFI_HMEM_COPY, &hmem);
	if (value && !err)
		memcpy(xfi_low_bytes(wide, size), hmem ? hmem->flat.iov_base : value, size);
	free(hmem);
	return err;
}

/* The old value comes in the completion, so the CPU writes it. */
static int place_result(const struct xfi_ep *ep, struct xfi_call *call, void **desc)
{
	int err;

	if (!xfi_is_hmem(ep, desc, 1))
		return 0;
	err = xfi_hmem_new(&(struct iovec){ call->result, call->length }, desc, 1, XFI_HMEM_COPY,
			   &call->hmem);
	if (!err)
		call->result = call->hmem->flat.iov_base;
	return err;
}

static bool is_whole(const struct request *request)
{
	return request->at.count == 1 && (request->operand || request->op == FI_ATOMIC_READ) &&
	       (request->result || !request->family) &&
	       (request->compare || request->op != FI_CSWAP);
}

static ssize_t post(struct fid_ep *fid, const struct request *request, uint64_t flags)
{
	struct xfi_call call = {
		.kind = FI_ATOMIC | (request->family ? FI_READ : FI_WRITE),
		.flags = flags,
		.addr = request->addr,
		.context = request->context,
		.length = size_of(request->datatype),
		.result = request->result,
	};
	const void *operand = request->op == FI_ATOMIC_READ ? NULL : request->operand;
	int op = translate(request->family, request->datatype, request->op);
	struct xfi_ep *ep = xfi_ep_of(fid);
	const struct descs *descs = &request->descs;
	uint64_t value, compare;
	int err;

	if (op < 0)
		return op;
	if (!is_whole(request))
		return -FI_EINVAL;
	err = load(ep, operand, descs->operand, call.length, &value);
	err = err ?: load(ep, request->compare, descs->compare, call.length, &compare);
	err = err ?: place_result(ep, &call, descs->result) ?: xfi_begin(ep, &call);
	if (err)
		return err;
	err = xcomm_atomic(ep->worker, call.peer, op, call.length, value, compare, request->at.key,
			   request->at.addr, call.user_data, call.xcomm_flags);
	return xfi_end(ep, &call, err);
}

/* NULL unless the list is one element. */
static void *only(const struct fi_ioc *list, size_t count)
{
	return count == 1 && list && list->count == 1 ? list->addr : NULL;
}

static void *only_desc(struct fid_ep *fid, void **desc, size_t count)
{
	return count == 1 && xfi_is_hmem(xfi_ep_of(fid), desc, 1) ? *desc : NULL;
}

static ssize_t post_msg(struct fid_ep *fid, uint64_t family, const struct fi_msg_atomic *msg,
			const void *compare, void **compare_desc, void *result, void **result_desc,
			uint64_t flags)
{
	struct request request = {
		.family = family,
		.datatype = msg->datatype,
		.op = msg->op,
		.operand = only(msg->msg_iov, msg->iov_count),
		.compare = compare,
		.result = result,
		.addr = msg->addr,
		.context = msg->context,
		.descs = { msg->desc, compare_desc, result_desc },
	};

	if (flags & ~(XFI_TX_FLAGS | FI_MORE | FI_FENCE))
		return -FI_EBADFLAGS;
	if (msg->rma_iov_count != 1)
		return -FI_EINVAL;
	request.at = *msg->rma_iov;
	return post(fid, &request, flags);
}

static ssize_t plain(struct fid_ep *fid, const void *buf, size_t count, void *desc, fi_addr_t to,
		     uint64_t offset, uint64_t key, enum fi_datatype datatype, enum fi_op op,
		     void *context)
{
	struct request request = {
		0,	 datatype,
		op,	 buf,
		NULL,	 NULL,
		to,	 { offset, count, key },
		context, { .operand = &desc },
	};

	return post(fid, &request, xfi_ep_of(fid)->tx.op_flags);
}

static ssize_t plainv(struct fid_ep *fid, const struct fi_ioc *iov, void **desc, size_t count,
		      fi_addr_t to, uint64_t offset, uint64_t key, enum fi_datatype datatype,
		      enum fi_op op, void *context)
{
	return plain(fid, only(iov, count), 1, only_desc(fid, desc, count), to, offset, key,
		     datatype, op, context);
}

static ssize_t plainmsg(struct fid_ep *fid, const struct fi_msg_atomic *msg, uint64_t flags)
{
	return post_msg(fid, 0, msg, NULL, NULL, NULL, NULL, flags);
}

static ssize_t inject(struct fid_ep *fid, const void *buf, size_t count, fi_addr_t to,
		      uint64_t offset, uint64_t key, enum fi_datatype datatype, enum fi_op op)
{
	struct request request = {
		0, datatype, op, buf, NULL, NULL, to, { offset, count, key }, NULL, {},
	};

	return post(fid, &request, XFI_INJECT_CALL);
}

static ssize_t fetch(struct fid_ep *fid, const void *buf, size_t count, void *desc, void *result,
		     void *result_desc, fi_addr_t to, uint64_t offset, uint64_t key,
		     enum fi_datatype datatype, enum fi_op op, void *context)
{
	struct request request = {
		FI_FETCH_ATOMIC,
		datatype,
		op,
		buf,
		NULL,
		result,
		to,
		{ offset, count, key },
		context,
		{ &desc, NULL, &result_desc },
	};

	return post(fid, &request, xfi_ep_of(fid)->tx.op_flags);
}

static ssize_t fetchv(struct fid_ep *fid, const struct fi_ioc *iov, void **desc, size_t count,
		      struct fi_ioc *resultv, void **result_desc, size_t result_count, fi_addr_t to,
		      uint64_t offset, uint64_t key, enum fi_datatype datatype, enum fi_op op,
		      void *context)
{
	return fetch(fid, only(iov, count), 1, only_desc(fid, desc, count),
		     only(resultv, result_count), only_desc(fid, result_desc, result_count), to,
		     offset, key, datatype, op, context);
}

static ssize_t fetchmsg(struct fid_ep *fid, const struct fi_msg_atomic *msg, struct fi_ioc *resultv,
			void **result_desc, size_t result_count, uint64_t flags)
{
	return post_msg(fid, FI_FETCH_ATOMIC, msg, NULL, NULL, only(resultv, result_count),
			result_desc, flags);
}

static ssize_t cswap(struct fid_ep *fid, const void *buf, size_t count, void *desc,
		     const void *compare, void *compare_desc, void *result, void *result_desc,
		     fi_addr_t to, uint64_t offset, uint64_t key, enum fi_datatype datatype,
		     enum fi_op op, void *context)
{
	struct request request = {
		FI_COMPARE_ATOMIC,
		datatype,
		op,
		buf,
		compare,
		result,
		to,
		{ offset, count, key },
		context,
		{ &desc, &compare_desc, &result_desc },
	};

	return post(fid, &request, xfi_ep_of(fid)->tx.op_flags);
}

static ssize_t cswapv(struct fid_ep *fid, const struct fi_ioc *iov, void **desc, size_t count,
		      const struct fi_ioc *comparev, void **compare_desc, size_t compare_count,
		      struct fi_ioc *resultv, void **result_desc, size_t result_count, fi_addr_t to,
		      uint64_t offset, uint64_t key, enum fi_datatype datatype, enum fi_op op,
		      void *context)
{
	return cswap(fid, only(iov, count), 1, only_desc(fid, desc, count),
		     only(comparev, compare_count), only_desc(fid, compare_desc, compare_count),
		     only(resultv, result_count), only_desc(fid, result_desc, result_count), to,
		     offset, key, datatype, op, context);
}

static ssize_t cswapmsg(struct fid_ep *fid, const struct fi_msg_atomic *msg,
			const struct fi_ioc *comparev, void **compare_desc, size_t compare_count,
			struct fi_ioc *resultv, void **result_desc, size_t result_count,
			uint64_t flags)
{
	return post_msg(fid, FI_COMPARE_ATOMIC, msg, only(comparev, compare_count), compare_desc,
			only(resultv, result_count), result_desc, flags);
}

static int valid(uint64_t family, enum fi_datatype datatype, enum fi_op op, size_t *count)
{
	if (translate(family, datatype, op) < 0)
		return -FI_EOPNOTSUPP;
	*count = 1;
	return 0;
}

static int plain_valid(struct fid_ep *fid, enum fi_datatype datatype, enum fi_op op, size_t *count)
{
	return valid(0, datatype, op, count);
}

static int fetch_valid(struct fid_ep *fid, enum fi_datatype datatype, enum fi_op op, size_t *count)
{
	return valid(FI_FETCH_ATOMIC, datatype, op, count);
}

static int cswap_valid(struct fid_ep *fid, enum fi_datatype datatype, enum fi_op op, size_t *count)
{
	return valid(FI_COMPARE_ATOMIC, datatype, op, count);
}

int xfi_query_atomic(struct fid_domain *domain, enum fi_datatype datatype, enum fi_op op,
		     struct fi_atomic_attr *attr, uint64_t flags)
{
	if (flags && flags != FI_FETCH_ATOMIC && flags != FI_COMPARE_ATOMIC)
		return -FI_EBADFLAGS;
	attr->size = size_of(datatype);
	return valid(flags, datatype, op, &attr->count);
}

struct fi_ops_atomic xfi_atomic_ops = {
	.size = sizeof(xfi_atomic_ops),
	.write = plain,
	.writev = plainv,
	.writemsg = plainmsg,
	.inject = inject,
	.readwrite = fetch,
	.readwritev = fetchv,
	.readwritemsg = fetchmsg,
	.compwrite = cswap,
	.compwritev = cswapv,
	.compwritemsg = cswapmsg,
	.writevalid = plain_valid,
	.readwritevalid = fetch_valid,
	.compwritevalid = cswap_valid,
};
