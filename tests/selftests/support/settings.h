/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The module's settings and quotas, by name. */
#ifndef SUPPORT_SETTINGS_H
#define SUPPORT_SETTINGS_H

#include <stdbool.h>
#include <stdint.h>

uint64_t setting(const char *name);
uint64_t refusals(const char *name);
uint64_t all_refusals(void);
void restore_settings(void);

/* How much of a quota is in use, as the first of the user's workers shows it. */
uint64_t quota_used(unsigned int uid, const char *name);
bool has_workers(unsigned int uid);

#endif
