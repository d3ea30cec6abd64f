// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The completions that xcomm_wait_for() has passed over, in order and by their user data. */
#include <search.h>
#include <stdlib.h>

#include "internal.h"

struct xcomm_kept {
	TAILQ_ENTRY(xcomm_kept) link;
	struct xcomm_kept *younger; /* the next with the same user data */
	struct xcomm_kept *youngest; /* of those; only in the oldest, which is in the tree */
	struct xcomm_completion completion;
};

static int kept_compare(const void *left, const void *right)
{
	uint64_t a = ((const struct xcomm_kept *)left)->completion.user_data;
	uint64_t b = ((const struct xcomm_kept *)right)->completion.user_data;

	return (a > b) - (a < b);
}

static int kept_add(struct xcomm_worker *worker, const struct xcomm_completion *completion)
{
	struct xcomm_kept *kept = malloc(sizeof(*kept)), **oldest;

	if (!kept)
		return -ENOMEM;
	*kept = (struct xcomm_kept){ .youngest = kept, .completion = *completion };
	oldest = tsearch(kept, &worker->kept_tree, kept_compare);
	if (!oldest) {
		free(kept);
		return -ENOMEM;
	}
	if (*oldest != kept) {
		(*oldest)->youngest->younger = kept;
		(*oldest)->youngest = kept;
	}
	TAILQ_INSERT_TAIL(&worker->kept, kept, link);
	return 0;
}

/* Without memory it stays the newest, and none may leave the ring until it has a place. */
int xcomm_kept_add(struct xcomm_worker *worker, const struct xcomm_completion *completion)
{
	int err = kept_add(worker, completion);

	worker->unplaced = *completion;
	worker->has_unplaced = err;
	worker->has_kept = true;
	return err;
}

static bool kept_take_placed(struct xcomm_worker *worker, uint64_t user_data,
			     struct xcomm_completion *completion)
{
	const struct xcomm_kept key = { .completion.user_data = user_data };
	struct xcomm_kept **oldest = tfind(&key, &worker->kept_tree, kept_compare), *kept;

	if (!oldest)
		return false;
	kept = *oldest;
	if (kept->younger) {
		kept->younger->youngest = kept->youngest;
		*oldest = kept->younger;
	} else {
		tdelete(kept, &worker->kept_tree, kept_compare);
	}
	TAILQ_REMOVE(&worker->kept, kept, link);
	*completion = kept->completion;
	free(kept);
	return true;
}

bool xcomm_kept_take(struct xcomm_worker *worker, uint64_t user_data,
		     struct xcomm_completion *completion)
{
	bool found = kept_take_placed(worker, user_data, completion);

	if (!found && worker->has_unplaced && worker->unplaced.user_data == user_data) {
		*completion = worker->unplaced;
		worker->has_unplaced = false;
		found = true;
	}
	worker->has_kept = worker->has_unplaced || !TAILQ_EMPTY(&worker->kept);
	return found;
}

int xcomm_kept_take_oldest(struct xcomm_worker *worker, struct xcomm_completion *completions,
			   unsigned int max)
{
	unsigned int count;

	for (count = 0; count < max && worker->has_kept; count++) {
		const struct xcomm_kept *oldest = TAILQ_FIRST(&worker->kept);

		xcomm_kept_take(worker,
				(oldest ? &oldest->completion : &worker->unplaced)->user_data,
				&completions[count]);
	}
	return count;
}

void xcomm_kept_free(struct xcomm_worker *worker)
{
	struct xcomm_completion completion;

	while (worker->has_kept)
		xcomm_kept_take_oldest(worker, &completion, 1);
}
