// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <string.h>

#include <netlink/genl/genl.h>

#include <xcomm/xcomm.h>

#include "format/json.h"
#include "admin/record.h"
#include "admin/schema.h"

static struct json_object *record_decode_all(struct nlattr *first, int length,
					     const struct schema *schema);

static struct json_object *record_name(unsigned int value, const struct schema *schema)
{
	if (value < schema->count && schema->names[value])
		return json_object_new_string(schema->names[value]);
	return json_new_format("%u", value);
}

static struct json_object *record_names_of_bits(uint32_t bits, const struct schema *schema)
{
	struct json_object *names = json_new_array();

	for (; bits; bits &= bits - 1)
		json_append(names, record_name(ffs(bits) - 1, schema));
	return names;
}

static struct json_object *record_name_of_errno(int status)
{
	const char *name = strerrorname_np(-status);

	return name ? json_object_new_string(name) : json_new_format("%d", status);
}

static struct json_object *record_text_of_address(struct nlattr *attr)
{
	char text[XCOMM_SOCKADDR_TEXT_SIZE] = "";
	struct sockaddr_storage addr = {};

	nla_memcpy(&addr, attr, sizeof(addr));
	xcomm_sockaddr_text((struct sockaddr *)&addr, text, sizeof(text));
	return json_new_text(text);
}

static struct json_object *record_decode_attr(struct nlattr *attr, const struct field *field)
{
	switch (field->type) {
	case U32:
		return json_object_new_uint64(nla_get_u32(attr));
	case U64:
		return json_object_new_uint64(nla_get_u64(attr));
	case HEX:
		/* Most readers of JSON would round a number of 64 bits. */
		return json_new_format("0x%llx", (unsigned long long)nla_get_u64(attr));
	case BOOL:
		return json_object_new_boolean(nla_get_u8(attr));
	case TEXT:
		return json_new_text(nla_get_string(attr));
	case ADDRESS:
		return record_text_of_address(attr);
	case ERRNO:
		return record_name_of_errno(nla_get_s32(attr));
	case TRANSPORT:
		return json_object_new_string(xcomm_transport_name(nla_get_u32(attr)));
	case CHOICE:
		return record_name(nla_get_u32(attr), &field->inside);
	case BITS:
		return record_names_of_bits(nla_get_u32(attr), &field->inside);
	default:
		return record_decode_all(nla_data(attr), nla_len(attr), &field->inside);
	}
}

static struct json_object *record_decode_all(struct nlattr *first, int length,
					     const struct schema *schema)
{
	struct json_object *object = json_new_object();
	struct nlattr *attr;
	int left;

	nla_for_each_attr(attr, first, length, left) {
		size_t type = nla_type(attr);
		const struct field *field = type < schema->count ? &schema->fields[type] : NULL;

		if (!field || !field->key)
			continue;
		if (field->repeats)
			json_append(json_array_at(object, field->key),
				    record_decode_attr(attr, field));
		else
			json_add(object, field->key, record_decode_attr(attr, field));
	}
	return object;
}

struct json_object *record_decode(struct nlmsghdr *message)
{
	return record_decode_all(nlmsg_attrdata(message, GENL_HDRLEN),
				 nlmsg_attrlen(message, GENL_HDRLEN), &message_schema);
}
