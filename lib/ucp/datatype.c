// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Datatypes. xcomm takes contiguous buffers and short iovs as they are, and the rest is copied. */
#include "request.h"

_Static_assert(sizeof(ucp_dt_iov_t) == sizeof(struct iovec) &&
		       offsetof(ucp_dt_iov_t, length) == offsetof(struct iovec, iov_len),
	       "xcomm gets the program's own array");

/* Its address and UCP_DATATYPE_GENERIC make the datatype. */
struct generic {
	ucp_generic_dt_ops_t ops;
	void *context;
};

static struct generic *generic_of(ucp_datatype_t datatype)
{
	if ((datatype & UCP_DATATYPE_CLASS_MASK) != UCP_DATATYPE_GENERIC)
		return NULL;
	return (struct generic *)(uintptr_t)(datatype - UCP_DATATYPE_GENERIC);
}

ucs_status_t ucp_dt_create_generic(const ucp_generic_dt_ops_t *ops, void *context,
				   ucp_datatype_t *datatype)
{
	struct generic *generic = malloc(sizeof(*generic));

	if (!generic)
		return UCS_ERR_NO_MEMORY;
	*generic = (struct generic){ *ops, context };
	*datatype = (uintptr_t)generic + UCP_DATATYPE_GENERIC;
	return UCS_OK;
}

void ucp_dt_destroy(ucp_datatype_t datatype)
{
	free(generic_of(datatype));
}

/* Leaves a buffer that xucp_buffer_close() can take, even if it fails. */
ucs_status_t xucp_buffer_open(struct xucp_buffer *buffer, const void *addr, size_t count,
			      ucp_datatype_t datatype, bool is_source)
{
	struct generic *generic = generic_of(datatype);
	const ucp_dt_iov_t *iov = addr;

	*buffer =
		(struct xucp_buffer){ .addr = (void *)addr, .count = count, .datatype = datatype };
	if (xucp_is_contiguous(datatype)) {
		buffer->length = count * (datatype >> UCP_DATATYPE_SHIFT);
	} else if (datatype == UCP_DATATYPE_IOV) {
		for (size_t i = 0; i < count; i++)
			buffer->length += iov[i].length;
	} else if (generic) {
		buffer->state = is_source ? generic->ops.start_pack(generic->context, addr, count) :
					    generic->ops.start_unpack(generic->context,
								      buffer->addr, count);
		buffer->length = generic->ops.packed_size(buffer->state);
	} else {
		xucp_log(UCS_LOG_LEVEL_ERROR, "this operation cannot take the datatype %#llx",
			 (unsigned long long)datatype);
		return UCS_ERR_INVALID_PARAM;
	}
	return UCS_OK;
}

/* Copies between @bytes and the next part of an iov. */
static void copy_segments(struct xucp_buffer *buffer, char *bytes, size_t length, bool to_bytes)
{
	while (length) {
		const ucp_dt_iov_t *segment = (ucp_dt_iov_t *)buffer->addr + buffer->segment;
		size_t part = MIN(length, segment->length - buffer->segment_done);
		char *place = (char *)segment->buffer + buffer->segment_done;

		if (part)
			memcpy(to_bytes ? bytes : place, to_bytes ? place : bytes, part);
		bytes += part;
		length -= part;
		buffer->segment_done += part;
		if (buffer->segment_done == segment->length) {
			buffer->segment++;
			buffer->segment_done = 0;
		}
	}
}

static ucs_status_t pack_generic(struct xucp_buffer *buffer, const struct generic *generic)
{
	while (buffer->done < buffer->length) {
		size_t part = generic->ops.pack(buffer->state, buffer->done,
						buffer->bounce + buffer->done,
						buffer->length - buffer->done);

		if (!part)
			return xucp_invalid("the datatype packed %zu bytes of its %zu",
					    buffer->done, buffer->length);
		buffer->done += part;
	}
	return UCS_OK;
}

ucs_status_t xucp_buffer_flatten(struct ucp_worker *worker, struct xucp_buffer *buffer,
				 bool is_source)
{
	const struct generic *generic = generic_of(buffer->datatype);

	if (!generic && (xucp_is_contiguous(buffer->datatype) || buffer->count <= XCOMM_MAX_IOV))
		return UCS_OK;
	buffer->bounce = xucp_alloc(worker, buffer->length);
	if (!buffer->bounce)
		return UCS_ERR_NO_MEMORY;
	if (is_source && generic)
		return pack_generic(buffer, generic);
	if (is_source)
		copy_segments(buffer, buffer->bounce, buffer->length, true);
	return UCS_OK;
}

/* The bytes must fit. */
ucs_status_t xucp_buffer_append(struct xucp_buffer *buffer, const void *bytes, size_t length)
{
	const struct generic *generic = generic_of(buffer->datatype);
	size_t offset = buffer->done;

	if (!length)
		return UCS_OK;
	buffer->done += length;
	if (generic)
		return generic->ops.unpack(buffer->state, offset, bytes, length);
	if (xucp_is_contiguous(buffer->datatype))
		memcpy(buffer->addr + offset, bytes, length);
	else
		copy_segments(buffer, (char *)bytes, length, false);
	return UCS_OK;
}

/* xcomm has written @received bytes, or as many as fit. */
ucs_status_t xucp_buffer_close(struct xucp_buffer *buffer, size_t received)
{
	const struct generic *generic = generic_of(buffer->datatype);
	ucs_status_t status = UCS_OK;

	if (buffer->bounce) {
		status = xucp_buffer_append(buffer, buffer->bounce, MIN(received, buffer->length));
		xucp_free(buffer->bounce);
	}
	if (generic)
		generic->ops.finish(buffer->state);
	return status;
}

ucs_status_t ucp_dt_query(ucp_datatype_t datatype, struct ucp_datatype_attr *attr_p)
{
	struct xucp_datatype_attr *attr = (struct xucp_datatype_attr *)attr_p;
	const void *addr = FIELD_OR(attr, XUCP_DATATYPE_ATTR_BUFFER, buffer, NULL);
	size_t count = FIELD_OR(attr, XUCP_DATATYPE_ATTR_COUNT, count, 1);
	struct xucp_buffer buffer;
	ucs_status_t status;

	if (!(attr->field_mask & XUCP_DATATYPE_ATTR_SIZE))
		return UCS_OK;
	if (!xucp_is_contiguous(datatype) && !(attr->field_mask & XUCP_DATATYPE_ATTR_BUFFER))
		return xucp_invalid("this datatype has no size without a buffer");
	status = xucp_buffer_open(&buffer, addr, count, datatype, true);
	if (!status)
		attr->packed_size = buffer.length;
	xucp_buffer_close(&buffer, 0);
	return status;
}
