// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Runs the cases when a program asks, through debugfs. */
#include <linux/debugfs.h>
#include <linux/in.h>
#include <linux/module.h>
#include <net/net_namespace.h>

#include "cases.h"
#include "mirror.h"

static const struct test_case {
	void (*run)(struct side *side);
	bool for_process;
} cases[] = {
	{ case_listener },
	{ case_worker_address },
	{ case_endpoint },
	{ case_submit_and_poll },
	{ case_batch },
	{ case_nothing_direct },
	{ case_wait_and_wake },
	{ case_cancel_and_fail },
	{ case_shutdown },
	{ case_tagged },
	{ case_stream },
	{ case_active_messages },
	{ case_scatterlist },
	{ case_put_and_get },
	{ case_kernel_region },
	{ case_dmabuf },
	{ case_user_memory, .for_process = true },
};

static DEFINE_MUTEX(lock); /* guards the two below */
static struct trial trial;
static char report[256];

static struct dentry *control_file;

static struct side *open_side(bool for_process)
{
	struct xcomm_context_attr attr = { .transports = { trial.run.transport } };

	return side_open(&trial, for_process ? xcomm_context_create_user(&attr) :
					       xcomm_context_create(&init_net, &attr));
}

static void run_against(const struct test_case *test, const struct sockaddr_storage *mirror)
{
	struct side *side = open_side(test->for_process);

	if (!side)
		return;
	CHECK_EQ(side, 0, xcomm_connect(side->worker, mirror, NULL, &side->ep));
	if (CHECK_EQ(side, side->ep, await_event(side, XCOMM_KIND_CONNECTED).handle))
		test->run(side);
	side_close(side);
}

static void run_against_own_mirror(const struct test_case *test)
{
	struct side *side = open_side(false);
	struct sockaddr_storage addr;
	struct task_struct *thread;

	if (!side)
		return;
	thread = mirror_start(side, &addr);
	if (thread) {
		run_against(test, &addr);
		mirror_join(thread);
	}
	side_close(side);
}

static int run_all(const struct selftest_run *run)
{
	for (const struct test_case *test = cases; test < cases + ARRAY_SIZE(cases); test++) {
		trial = (struct trial){ .run = *run };
		init_waitqueue_head(&trial.progress);

		if (((const struct sockaddr_in *)&run->mirror)->sin_port)
			run_against(test, &run->mirror);
		else
			run_against_own_mirror(test);

		if (atomic_read(&trial.failed)) {
			snprintf(report, sizeof(report), "%ps: %s", test->run, trial.failure);
			return -EIO;
		}
	}
	return 0;
}

static ssize_t control_write(struct file *file, const char __user *from, size_t length, loff_t *pos)
{
	struct selftest_run run;
	int err;

	if (length != sizeof(run))
		return -EINVAL;
	if (copy_from_user(&run, from, sizeof(run)))
		return -EFAULT;

	mutex_lock(&lock);
	report[0] = '\0';
	err = run.only_registers ? register_each_shape() : run_all(&run);
	mutex_unlock(&lock);
	return err ?: length;
}

static ssize_t control_read(struct file *file, char __user *to, size_t length, loff_t *pos)
{
	ssize_t result;

	mutex_lock(&lock);
	result = simple_read_from_buffer(to, length, pos, report, strlen(report));
	mutex_unlock(&lock);
	return result;
}

static const struct file_operations control_ops = {
	.owner = THIS_MODULE,
	.write = control_write,
	.read = control_read,
};

static int __init selftest_init(void)
{
	control_file = debugfs_create_file(SELFTEST_FILE, 0600, NULL, NULL, &control_ops);
	return PTR_ERR_OR_ZERO(control_file);
}
module_init(selftest_init);

static void __exit selftest_exit(void)
{
	debugfs_remove(control_file);
}
module_exit(selftest_exit);

MODULE_DESCRIPTION("Calls each function that xcomm exports");
MODULE_INFO(import_ns, "DMA_BUF");
MODULE_INFO(import_ns, "XCOMM");
MODULE_LICENSE("Dual BSD/GPL");
