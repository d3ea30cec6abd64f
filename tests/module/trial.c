// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/string.h>

#include "trial.h"

bool trial_check(struct trial *trial, const char *where, const char *text, s64 wanted, s64 seen)
{
	if (seen != wanted && !atomic_xchg(&trial->failed, true)) {
		snprintf(trial->failure, sizeof(trial->failure), "%s: %lld, not %lld, from %s",
			 kbasename(where), seen, wanted, text);
		wake_up_all(&trial->progress);
	}
	return !atomic_read(&trial->failed);
}
