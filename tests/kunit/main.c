// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "compat/export.h"
#include "suite.h"

unsigned int first_seed = 1;
module_param_named(seed, first_seed, uint, 0444);
MODULE_PARM_DESC(seed, "The first seed of each randomised test");

MODULE_DESCRIPTION("KUnit suites for xcomm");
MODULE_IMPORT_NS(XCOMM_NAMESPACE);
MODULE_LICENSE("Dual BSD/GPL");
