// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A server in the kernel, shaped like a filesystem's: a request comes as an active
 * message, and the bulk data moves by get and put. Each step starts in the
 * callback of the one before, so it has no thread and no lock.
 */
#include <linux/ctype.h>
#include <linux/in.h>
#include <linux/module.h>
#include <linux/scatterlist.h>
#include <linux/slab.h>
#include <linux/xcomm.h>
#include <net/net_namespace.h>

#include "upcase.h"

#define MAX_JOBS 64

static ushort port = 7100;
module_param(port, ushort, 0444);
MODULE_PARM_DESC(port, "The port to listen on (7100)");

struct job {
	struct xcomm_req req; /* each step uses it in turn */
	xcomm_handle client;
	struct xcomm_remote remote;
	u64 length;
	struct sg_table table;
	struct bio_vec *bvecs;
};

static struct xcomm_worker *worker;
static const void *arena;
/* Only callbacks touch it, and they run one at a time. */
static unsigned int nr_jobs;

static struct job *job_of(struct xcomm_req *req)
{
	return container_of(req, struct job, req);
}

static void free_job(struct xcomm_req *req)
{
	struct job *job = job_of(req);
	struct scatterlist *sg;
	unsigned int i;

	for_each_sgtable_sg(&job->table, sg, i)
		if (sg_page(sg))
			__free_page(sg_page(sg));
	sg_free_table(&job->table);
	kfree(job->bvecs);
	kfree(job);
	nr_jobs--;
}

static void reply(struct job *job, int status)
{
	struct upcase_reply answer = { .error = cpu_to_le32(-status) };
	struct kvec vec = { &answer, sizeof(answer) };
	struct iov_iter header;

	iov_iter_kvec(&header, ITER_SOURCE, &vec, 1, sizeof(answer));
	iov_iter_kvec(&job->req.iter, ITER_SOURCE, NULL, 0, 0);
	job->req.flags = 0;
	job->req.done = free_job;
	/* A request that is refused has no callback. */
	if (xcomm_am_send(worker, job->client, UPCASE_REPLY, &header, &job->req))
		free_job(&job->req);
}

static int use_pages(struct job *job, unsigned int direction)
{
	return xcomm_sg_iter(&job->req.iter, direction, job->table.sgl, job->table.nents,
			     job->bvecs);
}

static void put_done(struct xcomm_req *req)
{
	reply(job_of(req), req->completion.status);
}

static int convert_and_put(struct job *job)
{
	struct scatterlist *sg;
	unsigned int i;

	for_each_sgtable_sg(&job->table, sg, i)
		for (char *c = sg_virt(sg), *end = c + sg->length; c < end; c++)
			*c = isascii(*c) ? toupper(*c) : *c;

	/* The reply must not overtake the data. */
	job->req.flags = XCOMM_ACK;
	job->req.done = put_done;
	return use_pages(job, ITER_SOURCE) ?:
		       xcomm_put(worker, job->client, &job->remote, 0, 0, &job->req);
}

static void get_done(struct xcomm_req *req)
{
	int err = req->completion.status ?: convert_and_put(job_of(req));

	if (err)
		reply(job_of(req), err);
}

static int allocate_pages(struct job *job)
{
	unsigned int i, nr = DIV_ROUND_UP(job->length, PAGE_SIZE);
	struct scatterlist *sg;

	job->bvecs = kcalloc(nr, sizeof(*job->bvecs), GFP_NOIO);
	if (!job->bvecs || sg_alloc_table(&job->table, nr, GFP_NOIO))
		return -ENOMEM;

	for_each_sgtable_sg(&job->table, sg, i) {
		struct page *page = alloc_page(GFP_NOIO | __GFP_ZERO);

		if (!page)
			return -ENOMEM;
		sg_set_page(sg, page, min_t(u64, job->length - i * PAGE_SIZE, PAGE_SIZE), 0);
	}
	return 0;
}

static int get(struct job *job)
{
	int err;

	/* A refusal would be one more job, for as long as the client does not take it. */
	if (nr_jobs > MAX_JOBS) {
		xcomm_ep_close(worker, job->client, 0, XCOMM_FORCE);
		return -EBUSY;
	}
	if (!job->length || job->length > UPCASE_MAX_LENGTH)
		return -EINVAL;

	job->req.done = get_done;
	err = allocate_pages(job) ?: use_pages(job, ITER_DEST);
	return err ?: xcomm_get(worker, job->client, &job->remote, &job->req);
}

static void message_released(struct xcomm_req *req)
{
	int err = get(job_of(req));

	if (err)
		reply(job_of(req), err);
}

/* A message stays in the arena until it is released, which takes a request. */
static void start_job(xcomm_handle client, const struct xcomm_am *am)
{
	const struct upcase_request *request = (const void *)am->data;
	struct job *job = kzalloc(sizeof(*job), GFP_NOIO | __GFP_NOFAIL);

	nr_jobs++;
	job->client = client;
	if (am->header_length == sizeof(*request)) {
		job->remote.key = le64_to_cpu(request->key);
		job->length = le64_to_cpu(request->length);
	}
	job->req.done = message_released;
	if (xcomm_msg_discard(worker, am->msg, &job->req))
		free_job(&job->req);
}

static void on_event(void *priv, const struct xcomm_completion *event)
{
	if (event->kind == XCOMM_KIND_AM)
		start_job(event->handle, arena + event->imm);
	else if (event->kind == XCOMM_KIND_ERROR)
		xcomm_ep_close(worker, event->handle, 0, XCOMM_FORCE);
}

static int start_listening(void)
{
	struct sockaddr_storage addr = { .ss_family = AF_INET };
	xcomm_handle listener;

	((struct sockaddr_in *)&addr)->sin_port = htons(port);
	arena = xcomm_am_arena(worker);
	if (IS_ERR(arena))
		return PTR_ERR(arena);
	return xcomm_am_set_handler(worker, UPCASE_REQUEST, 0) ?:
		       xcomm_listen(worker, &addr, XCOMM_LISTEN_ACCEPT, NULL, &listener);
}

static int __init upcase_init(void)
{
	static const struct xcomm_worker_ops ops = { .event = on_event };
	struct xcomm_context *ctx = xcomm_context_create(&init_net, NULL);
	int err;

	if (IS_ERR(ctx))
		return PTR_ERR(ctx);

	/* The worker holds the context from here on. */
	worker = xcomm_worker_create(ctx, NULL, &ops, NULL);
	xcomm_context_destroy(ctx);
	if (IS_ERR(worker))
		return PTR_ERR(worker);

	err = start_listening();
	if (err)
		xcomm_worker_destroy(worker);
	return err;
}
module_init(upcase_init);

/* Each job that is left fails at its current step, and frees itself. */
static void __exit upcase_exit(void)
{
	xcomm_worker_destroy(worker);
}
module_exit(upcase_exit);

MODULE_DESCRIPTION("An example of a kernel server on xcomm");
/* MODULE_IMPORT_NS(), in a form that kernels before and after 6.13 accept. */
MODULE_INFO(import_ns, "XCOMM");
MODULE_LICENSE("Dual BSD/GPL");
