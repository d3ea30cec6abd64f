# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash disable=SC2154 # cluster.sh has the variables
#
# Sourced after cluster.sh: the tests of the network that come in two sizes. Those that
# take a SCALE divide by it both the default time limits and the work.
source tests/selftests/support/diod.sh

# ranks_connect_all_to_all_on_rdma RANKS-PER-NODE
ranks_connect_all_to_all_on_rdma() {
	nodes 4
	XCOMM_TRANSPORTS=rdma,tcp ranks "$1 $1 $1 $1" all_to_all
	expect_connections rdma=$((4 * $1 * (4 * $1 - 1)))
}

shorten_limits() {
	configure keepalive_ms $((30000 / $1))
	configure close_timeout_ms $((30000 / $1))
}

# a_file_crosses_a_slow_link SCALE TRANSPORT: on rdma only at full size, as a chunk does not scale.
a_file_crosses_a_slow_link() {
	nodes 2
	shorten_limits "$1"
	link 2 rate 120kbit
	head -c $((600000 / $1)) /dev/urandom >file
	export XCOMM_TRANSPORTS=$2
	serve on 2 xcomm recv '*:7000' copy
	on 1 xcomm send "$(address_of 2):7000" file
	expect_exit server 0
	cmp file copy
	expect_connections "$2=1"
}

# many_flows_share_a_link SCALE TRANSPORT FLOWS
many_flows_share_a_link() {
	nodes 2
	shorten_limits "$1"
	at_checkpoints "link 1 rate 8mbit"
	FLOWS=$3 FLOW_KIB=$((102400 / $1 / $3)) XCOMM_TRANSPORTS=$2 ranks "1 1" many_flows
	expect_connections "$2=$3"
}

# sends_outlast_their_sender_on_a_slow_link SCALE
sends_outlast_their_sender_on_a_slow_link() {
	nodes 2
	shorten_limits "$1"
	at_checkpoints "link 2 rate 128kbit"
	BLOCKS=$((1000 / $1)) XCOMM_TRANSPORTS=tcp ranks "1 1" sender_exits_early
	expect_connections tcp=1
}

# a_mount_waits_for_its_network SCALE
a_mount_waits_for_its_network() {
	nodes 2
	shorten_limits "$1"
	mkdir export mnt
	at_exit unload_ninep
	load_ninep
	echo tcp >"$ninep_parameters/transports"
	expect_equal 0 "$(<"$ninep_parameters/keepalive_ms")"
	serve nsenter --net=/run/netns/node2 xcomm cat --listen "$(address_of 2):564" --keep-open \
		--exec "exec $(diod_command "$PWD/export")"
	give_mounts_the_key "$(address_of 2)"
	root_on 1 mount -t 9p -o "trans=xcomm,port=564,uname=root,aname=$PWD/export" "$(address_of 2)" mnt
	unmount_at_exit mnt
	outage 2 $((40 / $1))
	echo kept >mnt/file
	expect_equal kept "$(<export/file)"
	umount mnt
	kill_server
	expect_connections tcp=1
}
