#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# In a guest whose clock counts instructions: an 8-byte message may cost at most 5% more
# than the table says, for its sender and receiver together. Lower a figure that has fallen.
# shellcheck disable=SC2317 # the tests are called by name
set -u
source tests/driver/tap.sh

# The transport, the messages at a time, and the instructions for each.
costs=(
	"local 1 4793"
	"local 64 3726"
	"tcp 1 18293"
	"tcp 64 4056"
	"rdma 1 39228"
	"rdma 64 4722"
)

costs_no_more_than() {
	local us count

	us=$(XCOMM_TRANSPORTS=$1 bench-loop "$XCOMM_TEST_ADDR:0" 6400 burst "$2")
	count=$((10#${us/./}))
	echo "$count instructions, against $3"
	((count > 0 && count * 100 <= $3 * 105))
}

tap_plan ${#costs[@]}
for row in "${costs[@]}"; do
	read -r transport burst recorded <<<"$row"
	tap_test "a message over $transport, $burst at a time" costs_no_more_than "$transport" "$burst" "$recorded"
done
tap_end
