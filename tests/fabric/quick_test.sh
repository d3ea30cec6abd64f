#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# libfabric's own programs and the MPI cases, unmodified, in a guest.
set -u
source tests/driver/tap.sh
source tests/fabric/common.sh

fi_info_lists_the_provider() {
	local listing

	listing=$(fi_info -p xcomm)
	[[ $listing == *"provider: xcomm"*"type: FI_EP_RDM"* ]]
}

# An empty /dev/xcomm would open, so the namespace gets a /dev without it.
without_the_device() {
	# shellcheck disable=SC2016 # for the inner shell
	unshare --mount bash -c 'mount -t tmpfs tmpfs /dev && exec "$@"' - "$@"
}

without_the_module_only_others_are_listed() {
	local listing

	listing=$(FI_LOG_LEVEL=warn FI_PROVIDER=xcomm,udp without_the_device fi_info 2>&1)
	[[ $listing == *"the xcomm module is not loaded"* ]]
	[[ $listing == *"provider: udp"* && $listing != *"provider: xcomm"* ]]
}

tap_plan 8
tap_test fi_info_lists_the_provider fi_info_lists_the_provider
tap_test without_the_module_only_others_are_listed without_the_module_only_others_are_listed
tap_test pingpong_tagged_rdma carried rdma $((1 << 20)) pingpong -m tagged -c -I 8 -S 65536
tap_test pingpong_msg_tcp carried tcp 1024 pingpong -m msg -c -I 8 -S 64
for transport in "${transports[@]}"; do
	tap_test "mpi_cases_$transport" mpi_cases "$transport" 2
done
tap_test mpi_dead_rank_rdma carried rdma 4 mpi_dead_rank
tap_end
