/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef XCOMM_CORE_CHANNEL_H
#define XCOMM_CORE_CHANNEL_H

/* Kinds of message that never wait for each other. The values travel on the wire. */
enum xcomm_channel_id {
	XCOMM_CHANNEL_TAG,
	XCOMM_CHANNEL_STREAM,
	XCOMM_CHANNEL_AM,
	XCOMM_CHANNEL_RMA, /* puts, and requests that need an answer */
	XCOMM_CHANNEL_REPLY, /* the data of gets */
	XCOMM_NR_CHANNELS
};

#endif
