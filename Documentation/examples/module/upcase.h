/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The protocol between xcomm_upcase.ko and its clients, such as ../upcase.c. */
#ifndef UPCASE_H
#define UPCASE_H

#include <linux/types.h>

#define UPCASE_MAX_LENGTH (1024 * 1024)

/* The ids of two active messages, each a header with no payload. */
#define UPCASE_REQUEST 1
#define UPCASE_REPLY 2

/* Put the first @length bytes of the client's region @key into upper case. */
struct upcase_request {
	__le64 key;
	__le64 length;
};

struct upcase_reply {
	__le32 error; /* zero or a positive errno */
};

#endif
