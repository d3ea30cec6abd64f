// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/nospec.h>
#include <linux/uaccess.h>

#include "dev/ioctl.h"

#define MAX_SIZE 4096

static int ioctl_read_size(const void __user *from, size_t oldest_size, u32 *size)
{
	if (get_user(*size, (const u32 __user *)from))
		return -EFAULT;
	if (*size < oldest_size)
		return -EINVAL;
	return *size > MAX_SIZE ? -E2BIG : 0;
}

long xcomm_dispatch(const struct xcomm_command *commands, size_t nr, void *file, unsigned int cmd,
		    unsigned long arg)
{
	const struct xcomm_command *command;
	struct xcomm_call call;
	int err;

	if (cmd != _IO(XCOMM_IOC_TYPE, _IOC_NR(cmd)) || _IOC_NR(cmd) >= nr)
		return -ENOTTY;
	command = &commands[array_index_nospec(_IOC_NR(cmd), nr)];
	if (!command->run)
		return -ENOTTY;
	if (!command->size)
		return command->run(file, NULL);

	call.user = (void __user *)arg;
	err = ioctl_read_size(call.user, command->oldest_size, &call.user_size);
	if (err)
		return err;
	err = copy_struct_from_user(&call.arg, command->size, call.user, call.user_size);
	return err ?: command->run(file, &call);
}

int xcomm_call_reply(const struct xcomm_call *call, size_t size)
{
	size = min3(size, (size_t)call->user_size, sizeof(call->arg));
	return copy_to_user(call->user, &call->arg, size) ? -EFAULT : 0;
}

int xcomm_check_bare_handle(const struct xcomm_ioc_handle *arg)
{
	if (arg->flags)
		return -EOPNOTSUPP;
	return arg->arg ? -EINVAL : 0;
}

int xcomm_read_sized(void *to, size_t size, size_t oldest_size, u64 from)
{
	const void __user *user = u64_to_user_ptr(from);
	u32 user_size;

	if (!from) {
		memset(to, 0, size);
		return 0;
	}
	return ioctl_read_size(user, oldest_size, &user_size) ?:
		       copy_struct_from_user(to, size, user, user_size);
}

int xcomm_write_sized(u64 to, const void *from, size_t size, size_t oldest_size)
{
	void __user *user = u64_to_user_ptr(to);
	u32 user_size;
	int err = ioctl_read_size(user, oldest_size, &user_size);

	if (err)
		return err;

	size = min_t(size_t, size, user_size);
	if (copy_to_user(user + sizeof(u32), from + sizeof(u32), size - sizeof(u32)) ||
	    clear_user(user + size, user_size - size))
		return -EFAULT;
	return 0;
}
