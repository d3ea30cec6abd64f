// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A program's engine runs in the first of these that is there:
 *
 *   - Its own thread: one more thread of the process, which never leaves the kernel. It has
 *     the process's cgroups, CPUs and memory policy, and moves, stops and freezes with it.
 *   - A kthread in the process's cgroups: while the process is stopped, after it has changed its
 *     memory policy, or if Linux is too old for the former. It lasts only while there is
 *     sustained work, since joining a cgroup holds up every fork, and no cgroup counts as frozen
 *     while it has a kthread.
 *   - A work item, which nobody is charged for. It is all that kernel consumers have.
 *
 * If a thread gets no CPU, or the program is frozen, the work item steps in so that peers
 * still hear from it. It then rests for many times as long as it has worked.
 */
#include <linux/kthread.h>
#include <linux/sched/signal.h>
#include <linux/task_work.h>

#include "api/api.h"
#include "compat/task.h"

#define LEAST_PATIENCE msecs_to_jiffies(20)
/* For a user with few workers, and with many: well within a short keepalive, and the default. */
#define USUAL_PATIENCE (HZ / 4)
#define MOST_PATIENCE (4 * HZ)
#define REST_FACTOR 256
/* What the work item does in a second, before it makes a kthread. */
#define LIGHT_WORK_NS (5 * NSEC_PER_MSEC)
#define WORKERS_PER_ALLOWANCE 16

static struct xcomm_background *worker_background(struct xcomm_worker *worker)
{
	return &worker->engine.background;
}

static struct task_struct *background_find_thread(struct xcomm_background *bg)
	__must_hold(&bg->lock)
{
	struct task_struct *own = bg->has_old_policy ? NULL : bg->own_thread;

	if (own && (!task_is_stopped_or_traced(own) || xcomm_task_is_freezing(own)))
		return own;
	return bg->kthread;
}

static void background_dispatch(struct xcomm_background *bg) __must_hold(&bg->lock)
{
	struct task_struct *thread = background_find_thread(bg);

	if (!bg->is_due)
		return;
	if (thread)
		wake_up_process(thread);
	/* It looks whether the policies agree again. */
	if (bg->has_old_policy && bg->own_thread && bg->own_thread != current)
		wake_up_process(bg->own_thread);
	if ((!thread && !bg->is_frozen) || time_after_eq(jiffies, bg->due_since + bg->patience))
		queue_work(bg->wq, &bg->work);
	else if (!timer_pending(&bg->timer))
		mod_timer(&bg->timer, jiffies + LEAST_PATIENCE);
}

void xcomm_background_wake(struct xcomm_worker *worker)
{
	struct xcomm_background *bg = worker_background(worker);
	unsigned long flags;

	spin_lock_irqsave(&bg->lock, flags);
	if (!bg->is_due) {
		bg->is_due = true;
		bg->due_since = jiffies;
		background_dispatch(bg);
	}
	spin_unlock_irqrestore(&bg->lock, flags);
}

static void background_timeout(struct timer_list *timer)
{
	struct xcomm_background *bg = container_of(timer, struct xcomm_background, timer);
	unsigned long flags;

	spin_lock_irqsave(&bg->lock, flags);
	background_dispatch(bg);
	spin_unlock_irqrestore(&bg->lock, flags);
}

static bool background_take_due(struct xcomm_background *bg)
{
	bool was_due;

	spin_lock_irq(&bg->lock);
	was_due = bg->is_due;
	bg->is_due = false;
	spin_unlock_irq(&bg->lock);
	return was_due;
}

static u64 background_run_in_mm(struct xcomm_worker *worker)
{
	struct xcomm_mm_guard guard;
	u64 spent;

	xcomm_mm_ctx_enter(&worker->ctx->mm_ctx, &guard);
	spent = worker_background(worker)->run(worker);
	xcomm_mm_ctx_leave(&worker->ctx->mm_ctx, &guard);
	return spent;
}

/* Its last step: nothing waits for it earlier, since it may be stopped or frozen. */
static void own_thread_killed(void *arg)
{
	struct xcomm_background *bg = worker_background(arg);

	spin_lock_irq(&bg->lock);
	bg->own_thread = NULL;
	background_dispatch(bg);
	spin_unlock_irq(&bg->lock);
	queue_work(xcomm_cleanup_wq, &bg->reap_work);
}

/* Sending the signal would end the whole process. Taking it ends only such a thread. */
static void own_thread_end(void)
{
	struct sighand_struct *sighand = rcu_dereference_protected(current->sighand, true);

	spin_lock_irq(&sighand->siglock);
	sigaddset(&current->pending.signal, SIGKILL);
	recalc_sigpending();
	spin_unlock_irq(&sighand->siglock);
}

/* It cannot borrow the new one as a kthread does: /proc would keep a pointer to its stack. */
static bool own_thread_has_old_policy(struct xcomm_worker *worker)
{
	struct task_struct *model;
	bool is_old;

	if (num_online_nodes() == 1)
		return false;
	model = xcomm_mm_ctx_get_task(&worker->ctx->mm_ctx);
	if (!model)
		return false;
	is_old = !xcomm_numa_shares_policy(model);
	put_task_struct(model);
	return is_old;
}

/* Called ready to sleep, which it does if this returns false. */
static bool own_thread_step(void *arg)
{
	struct xcomm_worker *worker = arg;
	struct xcomm_background *bg = worker_background(worker);
	bool is_old = own_thread_has_old_policy(worker);
	bool is_retired;

	spin_lock_irq(&bg->lock);
	is_retired = bg->is_retired;
	if (!is_retired)
		bg->own_thread = current;
	bg->has_old_policy = is_old;
	if (is_old)
		background_dispatch(bg);
	spin_unlock_irq(&bg->lock);
	if (is_retired) {
		own_thread_end();
		return false;
	}
	if (is_old || !background_take_due(bg))
		return false;

	__set_current_state(TASK_RUNNING);
	bg->run(worker);
	/* Other threads close their files on the way to user space; this one as if for a signal. */
	if (task_work_pending(current))
		set_thread_flag(TIF_NOTIFY_SIGNAL);
	cond_resched();
	return true;
}

static void own_thread_reap(struct work_struct *work)
{
	struct xcomm_worker *worker =
		container_of(work, struct xcomm_worker, engine.background.reap_work);

	vhost_task_stop(worker_background(worker)->own_task);
	xcomm_worker_put(worker);
}

/* Without it, as at the limit on processes, the others take over. */
void xcomm_background_start(struct xcomm_worker *worker)
{
	struct vhost_task *task;

	if (current->mm != worker->ctx->mm_ctx.mm || !current->mm || current->flags & PF_KTHREAD)
		return;
	task = vhost_task_create(own_thread_step, own_thread_killed, worker, "xcomm");
	if (IS_ERR_OR_NULL(task))
		return;
	worker_background(worker)->own_task = task;
	kref_get(&worker->ref);
	vhost_task_start(task);
}

void xcomm_background_retire(struct xcomm_worker *worker)
{
	struct xcomm_background *bg = worker_background(worker);

	spin_lock_irq(&bg->lock);
	bg->is_retired = true;
	if (bg->own_thread)
		wake_up_process(bg->own_thread);
	if (bg->kthread)
		wake_up_process(bg->kthread);
	bg->own_thread = NULL;
	bg->is_frozen = false;
	spin_unlock_irq(&bg->lock);
}

/* Or a user could have any amount of work for free, by spreading it over many workers. */
static unsigned long background_weight(struct xcomm_worker *worker)
{
	struct xcomm_user *user = worker->ctx->user;

	return user ? DIV_ROUND_UP(atomic_long_read(&user->used[XCOMM_USER_WORKERS]),
				   WORKERS_PER_ALLOWANCE) :
		      0;
}

static unsigned long background_rest_after(struct xcomm_worker *worker, u64 spent)
{
	unsigned long rest =
		min_t(unsigned long, nsecs_to_jiffies(spent * REST_FACTOR), USUAL_PATIENCE);

	rest *= background_weight(worker);
	return clamp_t(unsigned long, rest, LEAST_PATIENCE, MOST_PATIENCE);
}

static bool background_should_serve(struct xcomm_background *bg)
{
	/* Whoever retires it wakes it afterwards, so it needs no lock to see that. */
	return !kthread_should_stop() && !data_race(bg->is_retired) &&
	       !(READ_ONCE(bg->model->flags) & PF_EXITING) && xcomm_shares_cgroups(bg->model) &&
	       !xcomm_task_is_freezing(bg->model);
}

static void background_serve_in_kthread(struct xcomm_worker *worker)
{
	struct xcomm_background *bg = worker_background(worker);
	unsigned long end = jiffies + HZ;
	u64 spent = 0;

	/* Not before: newer kernels set a kthread's affinity as it starts. */
	set_cpus_allowed_ptr(current, &bg->model->cpus_mask);
	for (;;) {
		set_current_state(TASK_IDLE);
		if (!background_should_serve(bg))
			break;
		if (time_after_eq(jiffies, end)) {
			if (spent * background_weight(worker) < LIGHT_WORK_NS / 2)
				break;
			end = jiffies + HZ;
			spent = 0;
		}
		if (background_take_due(bg)) {
			__set_current_state(TASK_RUNNING);
			spent += background_run_in_mm(worker);
			cond_resched();
		} else {
			schedule_timeout(HZ);
		}
	}
	__set_current_state(TASK_RUNNING);
}

static int background_kthread(void *arg)
{
	struct xcomm_background *bg = worker_background(arg);

	background_serve_in_kthread(arg);
	spin_lock_irq(&bg->lock);
	bg->kthread = NULL;
	background_dispatch(bg);
	spin_unlock_irq(&bg->lock);
	return 0;
}

static void background_join_kthread(struct xcomm_background *bg)
{
	if (!bg->last_kthread)
		return;
	kthread_stop(bg->last_kthread);
	put_task_struct(bg->last_kthread);
	put_task_struct(bg->model);
	bg->last_kthread = NULL;
}

/* Linux does not check that the cgroups still exist, so the model must not leave them meanwhile. */
static bool background_follow(struct task_struct *task, struct task_struct *model)
{
	struct mutex *lock = xcomm_task_exit_lock(model);
	bool has_joined;

	if (!lock || !mutex_trylock(lock))
		return false;
	has_joined = !(READ_ONCE(model->flags) & PF_EXITING) &&
		     !cgroup_attach_task_all(model, task);
	mutex_unlock(lock);
	set_user_nice(task, task_nice(model));
	return has_joined;
}

/* It must not join by itself: it could be throttled with the locks that every fork needs. */
static bool background_start_kthread(struct xcomm_worker *worker, struct task_struct *model)
{
	struct xcomm_background *bg = worker_background(worker);
	struct task_struct *task;

	background_join_kthread(bg);
	task = kthread_create(background_kthread, worker, "xcomm");
	if (IS_ERR(task))
		return false;
	if (!background_follow(task, model)) {
		kthread_stop(task);
		return false;
	}
	bg->model = get_task_struct(model);
	bg->last_kthread = get_task_struct(task);
	spin_lock_irq(&bg->lock);
	bg->kthread = task;
	spin_unlock_irq(&bg->lock);
	wake_up_process(task);
	return true;
}

static bool background_is_sustained(struct xcomm_background *bg, u64 spent)
{
	if (time_after(jiffies, bg->window + HZ)) {
		bg->window = jiffies;
		bg->spent = 0;
	}
	bg->spent += spent;
	return bg->spent > LIGHT_WORK_NS;
}

/* Returns false if nobody can be charged, as while the program is frozen. */
static bool background_hand_over(struct xcomm_worker *worker)
{
	struct task_struct *model = xcomm_mm_ctx_get_task(&worker->ctx->mm_ctx);
	bool has_started;

	if (!model)
		return false;
	has_started = !xcomm_task_is_freezing(model) && background_start_kthread(worker, model);
	put_task_struct(model);
	return has_started;
}

static void background_work(struct work_struct *work)
{
	struct xcomm_worker *worker =
		container_of(work, struct xcomm_worker, engine.background.work);
	struct xcomm_background *bg = worker_background(worker);
	bool is_alone, is_frozen = false;
	u64 spent;

	/* The run before may have queued this, before it set the time to rest. */
	spin_lock_irq(&bg->lock);
	is_alone = !background_find_thread(bg) && !bg->is_frozen;
	if (!is_alone && time_before(jiffies, bg->due_since + bg->patience)) {
		background_dispatch(bg);
		spin_unlock_irq(&bg->lock);
		return;
	}
	is_alone = !background_find_thread(bg) && !bg->is_retired;
	spin_unlock_irq(&bg->lock);

	if (!background_take_due(bg))
		return;
	spent = background_run_in_mm(worker);
	if (is_alone && background_is_sustained(bg, spent * background_weight(worker)))
		is_frozen = !background_hand_over(worker);

	spin_lock_irq(&bg->lock);
	bg->is_frozen = is_frozen;
	bg->patience = background_rest_after(worker, spent);
	spin_unlock_irq(&bg->lock);
}

void xcomm_background_init(struct xcomm_worker *worker, struct workqueue_struct *wq,
			   u64 (*run)(struct xcomm_worker *worker))
{
	struct xcomm_background *bg = worker_background(worker);

	bg->run = run;
	bg->wq = wq;
	bg->patience = LEAST_PATIENCE;
	bg->window = jiffies;
	spin_lock_init(&bg->lock);
	INIT_WORK(&bg->work, background_work);
	INIT_WORK(&bg->reap_work, own_thread_reap);
	timer_setup(&bg->timer, background_timeout, 0);
}

void xcomm_background_stop(struct xcomm_worker *worker)
{
	struct xcomm_background *bg = worker_background(worker);

	/* The first waits for one that makes a kthread, which may queue it again as it ends. */
	timer_shutdown_sync(&bg->timer);
	cancel_work_sync(&bg->work);
	background_join_kthread(bg);
	cancel_work_sync(&bg->work);
}
