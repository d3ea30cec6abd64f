// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Reading and changing the quotas and defaults. */
#include "admin/commands.h"
#include "admin/walk.h"
#include "quota/settings.h"

int xcomm_dump_settings(struct sk_buff *skb, struct netlink_callback *cb)
{
	struct xcomm_record record;

	for (; cb->args[0] < XCOMM_NR_SETTINGS; cb->args[0]++) {
		const struct xcomm_setting *setting = &xcomm_settings[cb->args[0]];

		xcomm_record_begin_in_dump(&record, skb, cb);
		xcomm_put_string(&record, XCOMM_A_NAME, setting->name);
		xcomm_put_u32(&record, XCOMM_A_UNIT, setting->unit);
		xcomm_put_u64(&record, XCOMM_A_VALUE, xcomm_setting(cb->args[0]));
		xcomm_put_u64(&record, XCOMM_A_DEFAULT, setting->initial);
		xcomm_put_u64(&record, XCOMM_A_MINIMUM, setting->least);
		xcomm_put_u64(&record, XCOMM_A_MAXIMUM, setting->most);
		xcomm_put_u64(&record, XCOMM_A_REFUSALS, atomic_long_read(&setting->refusals));
		if (xcomm_record_end(&record))
			return xcomm_dump_result(skb, -EMSGSIZE);
	}
	return 0;
}

static struct xcomm_setting *setting_find(const struct nlattr *name)
{
	for (unsigned int i = 0; i < XCOMM_NR_SETTINGS; i++)
		if (!nla_strcmp(name, xcomm_settings[i].name))
			return &xcomm_settings[i];
	return NULL;
}

int xcomm_set_setting(struct sk_buff *request, struct genl_info *info)
{
	struct xcomm_setting *setting;
	u64 value;

	if (GENL_REQ_ATTR_CHECK(info, XCOMM_A_NAME) || GENL_REQ_ATTR_CHECK(info, XCOMM_A_VALUE))
		return xcomm_refuse(info, -EINVAL, "a setting needs a name and a value");
	setting = setting_find(info->attrs[XCOMM_A_NAME]);
	value = nla_get_u64(info->attrs[XCOMM_A_VALUE]);
	if (!setting)
		return xcomm_refuse(info, -ENOENT, "there is no such setting");
	if (!xcomm_setting_allows(setting, value))
		return xcomm_refuse(info, -ERANGE, "the value is outside the setting's range");
	WRITE_ONCE(setting->chosen, value);
	return 0;
}
