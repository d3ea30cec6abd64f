/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* /dev/xcomm: a consumer of the exported API, on behalf of programs. See worker_file.h. */
#ifndef XCOMM_DEV_DEV_H
#define XCOMM_DEV_DEV_H

int xcomm_dev_init(void);
void xcomm_dev_exit(void);

#endif
