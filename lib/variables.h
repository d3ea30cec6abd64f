/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The variables that the library reads, which the command lists and passes on. */
#ifndef XCOMM_LIB_VARIABLES_H
#define XCOMM_LIB_VARIABLES_H

enum variable {
	VARIABLE_TRANSPORTS,
	VARIABLE_ENCRYPT,
	VARIABLE_INTERFACE,
	VARIABLE_DEVICES,
	VARIABLE_LANES,
	VARIABLE_TRAFFIC_CLASS,
	VARIABLE_RNDV_THRESHOLD,
	VARIABLE_ZCOPY_THRESHOLD,
	VARIABLE_KEEPALIVE,
	VARIABLE_CONNECT_TIMEOUT,
	NR_VARIABLES
};

static const struct {
	const char *name;
	const char *takes;
} variables[NR_VARIABLES] = {
	{ "XCOMM_TRANSPORTS",
	  "a list of local, rdma, ud and tcp; or all, or ^ and those to leave out" },
	{ "XCOMM_ENCRYPT", "always, tcp or never" },
	{ "XCOMM_INTERFACE", "the name of one of this host's network interfaces" },
	{ "XCOMM_DEVICES", "a list of this host's RDMA devices, such as mlx5_0,mlx5_1" },
	{ "XCOMM_LANES", "a number from 1 to 4" },
	{ "XCOMM_TRAFFIC_CLASS", "a number from 0 to 255, which is four times the DSCP" },
	{ "XCOMM_RNDV_THRESHOLD", "a size such as 64k, or never" },
	{ "XCOMM_ZCOPY_THRESHOLD", "a size such as 64k, or never" },
	{ "XCOMM_KEEPALIVE", "a time such as 500ms, 30s or 5min, or never" },
	{ "XCOMM_CONNECT_TIMEOUT", "a time such as 500ms, 30s or 5min, or never" },
};

#endif
