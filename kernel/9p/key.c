// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A mount's key: a logon key that holds the text of the command's key file. */
#include <keys/user-type.h>
#include <linux/ctype.h>
#include <linux/inet.h>
#include <linux/key.h>

#include "9p/key.h"
#include "compat/hex.h"

#ifdef CONFIG_KEYS
static int p9key_parse_key(const struct user_key_payload *payload, u8 *key)
{
	const size_t prefix = strlen(XCOMM_KEY_TEXT_PREFIX);
	const char *text = payload->data;
	size_t length = payload->datalen;

	while (length && isspace(text[length - 1]))
		length--;
	for (; length && isspace(*text); length--)
		text++;
	if (length != prefix + 2 * XCOMM_AUTH_KEY_SIZE ||
	    strncmp(text, XCOMM_KEY_TEXT_PREFIX, prefix) ||
	    hex2bin(key, text + prefix, XCOMM_AUTH_KEY_SIZE))
		return -EINVAL;
	return memchr_inv(key, 0, XCOMM_AUTH_KEY_SIZE) ? 0 : -EINVAL;
}

static int p9key_read_key(const char *name, u8 *to)
{
	struct key *key = request_key(&key_type_logon, name, NULL);
	int err = PTR_ERR_OR_ZERO(key);

	if (err)
		return err;
	down_read(&key->sem);
	err = key_validate(key) ?: p9key_parse_key(user_key_payload_locked(key), to);
	up_read(&key->sem);
	key_put(key);
	return err;
}

/* One that is damaged or revoked fails the mount. Linux passes over one that has expired. */
int xcomm_9p_find_key(struct xcomm_ep_attr *attr, const struct sockaddr_storage *server)
{
	static const char *const formats[] = { "xcomm:%pISpc", "xcomm:%pISc" };
	char name[sizeof("xcomm:[]:65535") + INET6_ADDRSTRLEN];
	int err = -ENOKEY;

	for (size_t i = 0; i < ARRAY_SIZE(formats) && err == -ENOKEY; i++) {
		snprintf(name, sizeof(name), formats[i], server);
		err = p9key_read_key(name, attr->auth_key);
	}
	if (err == -ENOKEY)
		return 0;

	if (err == -EINVAL)
		pr_err("the key %s is not the text of an xcomm key file\n", name);
	else if (err)
		pr_err("cannot use the key %s: %pe\n", name, ERR_PTR(err));
	attr->flags |= XCOMM_EP_ENCRYPT_TCP;
	return err;
}
#else
int xcomm_9p_find_key(struct xcomm_ep_attr *attr, const struct sockaddr_storage *server)
{
	return 0;
}
#endif
