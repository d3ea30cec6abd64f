#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Usage, in a guest, after tests/ucp/programs/build: tests/ucp/programs/quick_test.sh [PATTERN]
#
# A sample of full_test.sh. Three seeds in a row give each program every transport.
set -u
source tests/ucp/programs/programs.sh

# turn OFFSET
turn() {
	echo "${transports[(XCOMM_TEST_SEED + $1) % 3]}"
}

run_tests "${1-}" "openmpi4 $(turn 0)" "perftest $(turn 1)" "hello_world $(turn 2) -w"
