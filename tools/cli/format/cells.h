/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The members of records, in the short forms that tables show. */
#ifndef XCOMM_CLI_CELLS_H
#define XCOMM_CLI_CELLS_H

#include "format/table.h"

cell_writer write_size, write_age, write_list, write_owner, write_path;

#endif
