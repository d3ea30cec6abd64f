// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What trace.h includes comes first, so that only its own tracepoints are made here. */
#include "core/ep.h"
#include "core/handle.h"
#include "proto/wire/wire.h"

#define CREATE_TRACE_POINTS
#include "proto/trace.h"
