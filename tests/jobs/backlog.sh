# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash disable=SC2154 # cluster.sh has the variables
#
# Sourced after cluster.sh, by the tests whose receivers fall behind.

# shows NODE WHAT PATTERN
shows() {
	[[ $(root_on "$1" xcomm show "$2") == *$3* ]]
}

expect_no_oom_kill() {
	expect_equal "0 0" "$(cgroup_count 1 memory.events oom_kill) $(cgroup_count 2 memory.events oom_kill)"
}

# sender_waits_for_a_late_receiver TRANSPORT MEMORY CASE
sender_waits_for_a_late_receiver() {
	nodes 2
	limit 1 memory.max "$2"
	limit 2 memory.max "$2"
	at_checkpoints "[[ -n \${CONTROL-} ]] || await shows 2 workers 'held back by memory.max'" true
	XCOMM_TRANSPORTS=$1 mpi "1 1" "$3"
	expect_no_oom_kill
	expect_connections "$1=1"
}
