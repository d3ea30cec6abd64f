#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# xcomm check, route, top, monitor, config and stats, and the tracepoints.
# shellcheck disable=SC2317 # the tests are called by name
set -u
here=$(realpath "$(dirname "$0")")
# shellcheck source=tests/driver/tap.sh
source "$here/../driver/tap.sh"
# shellcheck source=tests/selftests/support/command.sh
source "$here/support/command.sh"
# shellcheck source=tests/selftests/support/plan.sh
source "$here/support/plan.sh"

any_port=$XCOMM_TEST_ADDR:0
device=${XCOMM_TEST_RDMA}0
tracing=/sys/kernel/tracing

# expect_lines FILE PATTERN...: each extended regular expression matches a line.
expect_lines() {
	local pattern

	for pattern in "${@:2}"; do
		grep -Eq -e "$pattern" "$1" || fail "no '$pattern' in: $(<"$1")"
	done
}

send_a_file() {
	head -c 100000 /dev/zero >file
	serve xcomm recv "$any_port" /dev/null
	expect_run 0 '' xcomm send "$address" file
	expect_exit server 0
}

add_link() {
	ip link add xc9 type dummy
	at_exit "ip link del xc9"
	rdma link add spare type "$XCOMM_TEST_RDMA" netdev xc9
	at_exit "rdma link del spare"
}

start_monitor() {
	local line

	output=events start monitor xcomm monitor "$@"
	read -r -t "$patience" -u "${log[monitor]}" line
	expect_equal "monitoring connections" "$line"
}

check_passes_on_a_working_host() {
	local class=

	[[ $XCOMM_TEST_RDMA != rxe ]] || class='"class",'
	xcomm check --json >result
	expect_json result "map(.check) == [\"module\", \"permission\", \"memlock\",
		\"rdma $device/1\", \"software\", $class \"tcp\", \"local\"] and all(.result == \"ok\")"
}

check_of_a_peer_tries_each_pair_of_devices_that_has_a_route() {
	add_link
	ip link set xc9 addrgenmode none
	ip link set xc9 up
	serve xcomm check --listen "$any_port"
	output=report expect_run 1 'xcomm check: 2 of the checks failed' xcomm check "$address"
	expect_exit server 0 'the other host has finished*'
	expect_lines report "^peer +ok +xcomm [0-9.]+ on Linux $(uname -r | cut -d . -f 1)" \
		"^$device to $device/1 +ok +every operation worked" '^tcp to tcp +ok' \
		'^peer spare/1 +failed +it cannot be reached: It has no IP address'
	! grep '^spare to' report
}

infiniband_without_ipoib_is_named() {
	local class=$PWD/class

	mkdir -p class/mlx5_0/ports/1
	echo InfiniBand >class/mlx5_0/ports/1/link_layer
	echo '4: ACTIVE' >class/mlx5_0/ports/1/state
	mount --bind "$class" /sys/class/infiniband
	at_exit "umount /sys/class/infiniband"
	XCOMM_TRANSPORTS=all xcomm perf 127.0.0.1:1 2>said && fail "somebody listens"
	expect_lines said '^xcomm: mlx5_0 is not used, since InfiniBand needs an IPoIB'
	XCOMM_TRANSPORTS=local,tcp expect_run 1 'xcomm perf: *' xcomm perf 127.0.0.1:1
}

devices_are_listed() {
	xcomm show devices >table
	expect_lines table '^DEVICE +PORT +STATE +FABRIC +SOFTWARE +INTERFACE' \
		"^$device +1 +active +(roce|iwarp) +true +$XCOMM_TEST_NETDEV"
}

check_names_a_port_that_is_down_or_has_no_address() {
	add_link
	output=down expect_run 1 'xcomm check: 1 of the checks failed' xcomm check
	expect_lines down '^rdma spare/1 +failed +the port is down; .*ip link set' "^rdma $device/1 +ok"
	ip link set xc9 addrgenmode none
	ip link set xc9 up
	output=bare expect_run 1 'xcomm check: 1 of the checks failed' xcomm check
	expect_lines bare "^rdma spare/1 +failed +the port has no IP address; .*'ip address add'"
}

check_names_a_missing_device_and_a_failed_transfer() {
	output=inside expect_run 1 'xcomm check: 3 of the checks failed' unshare --net xcomm check
	expect_lines inside "^device +failed .* serve only the host's network namespace" \
		"^tcp +failed +a transfer to itself failed: .*lo up"
	rdma link del "$device"
	at_exit "rdma link add $device type $XCOMM_TEST_RDMA netdev $XCOMM_TEST_NETDEV"
	output=none expect_run 1 'xcomm check: 1 of the checks failed' xcomm check
	expect_lines none "^device +failed +there is no RDMA device; .*'rdma link add"
}

check_names_what_an_ordinary_user_lacks() {
	local as_user

	prepare_user 64
	output=low expect_run 0 '' "${as_user[@]}" ./xcomm check
	expect_lines low '^memlock +warning +only 64.0 KiB.*limits.conf' \
		"^rdma $device/1 +warning +a transfer to itself was copied"
	chmod o-rw /dev/xcomm
	output=shut expect_run 1 'xcomm check: 1 of the checks failed' "${as_user[@]}" ./xcomm check
	expect_lines shut '^permission +failed +no access to /dev/xcomm; join its group'
	expect_run 1 'xcomm close: no permission; run as root*' "${as_user[@]}" ./xcomm close 1
}

unloading_ends_a_monitor_and_fails_the_check() {
	start_monitor
	rmmod xcomm
	at_exit "insmod '$XCOMM_TEST_MODULE'"
	expect_exit monitor 1 'xcomm monitor: the module was unloaded'
	output=result expect_run 1 'xcomm check: 1 of the checks failed' xcomm check
	expect_lines result "^module +failed +not loaded; run 'modprobe xcomm'"
}

only_whoever_may_open_the_device_loads_the_module() {
	local as_user numbers

	numbers=$(awk '$1 == "c" { print $NF }' "$here/../../dist/xcomm.tmpfiles")
	prepare_user 8192
	load_on_demand "$XCOMM_TEST_MODULE"
	rmmod xcomm
	at_exit "rm /dev/xcomm; rmmod xcomm; insmod '$XCOMM_TEST_MODULE'"
	mknod -m 660 /dev/xcomm c "${numbers%:*}" "${numbers#*:}"
	output=shut expect_run 1 'xcomm check: 1 of the checks failed' "${as_user[@]}" ./xcomm check
	expect_lines shut '^permission +failed +no access to /dev/xcomm; join its group'
	[[ ! -e /sys/module/xcomm ]]
	chgrp 65534 /dev/xcomm
	output=table expect_run 0 '' "${as_user[@]}" ./xcomm show devices
	expect_lines table "^$device "
}

# expect_route ADDRESS PATTERN
expect_route() {
	xcomm route "$1" >table
	expect_lines table "$2"
}

route_names_the_device_and_the_transports() {
	local own=$XCOMM_TEST_ADDR own6=$XCOMM_TEST_ADDR6 rdma=rdma,ud

	[[ $XCOMM_TEST_RDMA != siw ]] || rdma=rdma
	expect_route " $own"$'\r' "^$own +$own +$device +1 +local,$rdma,tcp$"
	expect_route "${own6%1}99" "^${own6%1}99 +$own6 +$device +1 +$rdma,tcp$"
	expect_route "[$own6]:7000" "^$own6 .* local,$rdma,tcp$"
	expect_route 127.0.0.1 '^127.0.0.1 +127.0.0.1 +- +- +local,tcp$'
	xcomm route 203.0.113.77 --json >result
	expect_json result '. == [{address: "203.0.113.77", transports: []}]'
	expect_run 2 "xcomm route: bad address '10.1.2': write it like*" xcomm route 10.1.2
	expect_run 1 'xcomm route: *the wildcard address names no host' xcomm route ::
}

monitor_prints_each_end_of_a_connection() {
	start_monitor --count 4 --json
	send_a_file
	expect_exit monitor 0
	jq -e -s "map(.event) == [\"connected\", \"connected\", \"closed\", \"closed\"] and
		all(.transport == \"$XCOMM_TRANSPORTS\" and .command == \"xcomm\") and
		(map(.counters.bytes_sent) | max >= 100000)" events >/dev/null || fail "$(<events)"
}

monitor_gives_the_reason_for_a_failure() {
	start_monitor --count 1
	expect_run 1 'xcomm send: nobody is listening*' xcomm send "$XCOMM_TEST_ADDR:7000" /dev/null
	expect_exit monitor 0
	expect_lines events "^[-0-9]+T[:.0-9]+Z failed +id=[0-9]+ remote=$XCOMM_TEST_ADDR:7000 \
error=EHOSTUNREACH pid=[0-9]+ \(tcp: no listener\) owner=root:xcomm$"
}

top_puts_the_busy_endpoints_first() {
	start_monitor --count 4
	serve xcomm cat --listen "$any_port" --keep-open --exec 'exec cat >/dev/null'
	mkfifo silence
	exec {silence}<>silence
	input=silence start idle xcomm cat "$address"
	input=/dev/zero start busy xcomm cat "$address"
	expect_exit monitor 0
	xcomm top --count 1 --json >result
	expect_json result 'length == 4 and (.[:2] | map(.bytes_sent_per_s > 0) | sort == [false, true])
		and (.[:2] | all(.bytes_sent_per_s + .bytes_received_per_s > 0))
		and (.[2:] | all(.bytes_sent_per_s + .bytes_received_per_s == 0))'
	expect_killed idle KILL
	expect_killed busy KILL
	kill -KILL "${pid[server]}"
	wait "${pid[server]}" 2>/dev/null || true
	unset 'pid[server]'
	exec {silence}<&-
}

config_reads_what_people_type() {
	at_exit 'xcomm config peer_memory default'
	xcomm config ' Peer-Memory' '1 GiB '
	xcomm config peer_memory --json >result
	expect_json result 'length == 1 and .[0].value == 1073741824 and .[0].default == 536870912'
	xcomm config >table
	expect_lines table '^keepalive_ms +30 s +30 s +100 ms +24 h' '^peer_memory +1 GiB +512 MiB +64 KiB +64 TiB'
	expect_run 2 "xcomm config: peer_memory takes from 64 KiB to 64 TiB, not '1k'*" \
		xcomm config peer_memory 1k
	expect_run 2 "xcomm config: keepalive_ms takes a time from 100 ms to *, not '5ms'*" \
		xcomm config peer_memory=1T keepalive_ms=5ms
	expect_equal 'options xcomm peer_memory=1073741824' "$(xcomm config --modprobe)"
	at_exit 'xcomm config keepalive_ms=default'
	xcomm config peer_memory=1.5GiB keepalive_ms=5s
	expect_equal 'options xcomm peer_memory=1610612736 keepalive_ms=5000' "$(xcomm config --modprobe)"
	expect_run 1 "xcomm config: there is no setting 'speed'*" xcomm config speed 1
}

every_setting_can_be_given_to_the_module() {
	local options

	options=$(xcomm config --json | jq -r 'map("\(.name)=\(.max)") | join(" ")')
	rmmod xcomm
	at_exit "rmmod xcomm; insmod '$XCOMM_TEST_MODULE'"
	expect_run 1 'insmod: *' insmod "$XCOMM_TEST_MODULE" peer_memory=1GB
	# shellcheck disable=SC2086 # a list
	insmod "$XCOMM_TEST_MODULE" $options
	xcomm config --json >result
	expect_json result 'all(.value == .max)'
	rmmod xcomm
	insmod "$XCOMM_TEST_MODULE" peer_memory=2GiB keepalive_ms=5s software_rdma=on
	expect_equal 'options xcomm peer_memory=2147483648 keepalive_ms=5000 software_rdma=1' \
		"$(xcomm config --modprobe)"
}

show_picks_a_process_and_stats_repeat() {
	serve xcomm recv 0 /dev/null
	xcomm show listeners --pid "${pid[server]}" --json >own
	expect_json own 'length == 1'
	expect_equal '[]' "$(xcomm show listeners --pid $$ --json)"
	expect_equal 3 "$(xcomm stats --watch --interval 0.01s --count 3 --json | grep -c usage)"
}

mistakes_are_explained() {
	expect_run 2 "xcomm show: show takes devices, workers, * or requests, not 'all'*" xcomm show all
	expect_run 1 'xcomm close: *there is no such endpoint' xcomm close 99999999
	expect_run 2 'xcomm stats: choose one of*' xcomm stats --json --prometheus
	expect_equal '[]' "$(xcomm show Regions --json)"
}

prometheus_gets_help_and_a_type_for_each_metric() {
	send_a_file
	xcomm stats --prometheus >metrics
	expect_lines metrics '^# TYPE xcomm_bytes_sent_total counter$' '^xcomm_pinned_bytes [0-9]+$' \
		'^xcomm_bytes_sent_total\{transport="tcp"\} [1-9][0-9]{5,}$'
	awk '/^# HELP / { name = $3; next }
		/^# TYPE / && $3 == name { next }
		$0 !~ "^" name "(\\{[a-z]+=\"[a-z_]+\"\\})? [0-9]+$" { exit 1 }' metrics
}

# With one CPU, since an emulated one can trip over code that another is patching.
switch_tracepoints() {
	echo 0 >/sys/devices/system/cpu/cpu1/online
	echo "$1" >$tracing/events/xcomm/enable
	echo 1 >/sys/devices/system/cpu/cpu1/online
}

tracepoints_follow_a_transfer_and_a_failure() {
	: >$tracing/trace
	at_exit 'switch_tracepoints 0'
	switch_tracepoints 1
	send_a_file
	expect_run 1 '*nobody is listening*' xcomm send "$address" file
	cp $tracing/trace trace
	expect_lines trace 'xcomm_ep_state: ep=[0-9]+ state=READY transport=TCP status=0' \
		'xcomm_ep_state: .* state=DRAINING transport=NONE status=-113' \
		'xcomm_attempt_failed: .* transport=TCP status=-111' \
		'xcomm_conn_established: ep=[0-9]+ lane=0 transport=TCP' \
		'xcomm_conn_failed: .* transport=TCP value=-111' 'xcomm_conn_closed: .* transport=TCP' \
		'xcomm_conn_io_done: .* transport=TCP value=[1-9]' \
		'xcomm_frame_sent: ep=[0-9]+ lane=0 frame=RNDV' 'xcomm_frame_received: .* frame=FIN' \
		'xcomm_match_(expected|late): worker=0x5[0-9a-f]{15} source=0x5.* space=0 tag=0x' \
		'xcomm_request_failed: .* kind=RECV status=-[0-9]+'
	# perf parses these, and cannot look an enum up.
	! grep 'XCOMM_' $tracing/events/xcomm/*/format || fail "a format has a name for a number"
	expect_lines $tracing/events/xcomm/xcomm_ep_state/format '"LOCAL".*"RDMA".*"TCP".*"UD"'
}

tracepoints_show_what_the_adapter_says() {
	: >$tracing/trace
	at_exit 'switch_tracepoints 0'
	switch_tracepoints 1
	send_a_file
	cp $tracing/trace trace
	# Those are RDMA_CM_EVENT_ESTABLISHED and IB_WC_RECV.
	expect_lines trace 'xcomm_rdma_cm_event: qp=[1-9][0-9]* event=9 status=0' \
		'xcomm_rdma_completion: qp=[1-9][0-9]* opcode=128 status=0 vendor_err=0(x0)? bytes=[1-9]'
}

on_every_guest rdma \
	tracepoints_show_what_the_adapter_says \
	check_passes_on_a_working_host \
	devices_are_listed \
	monitor_prints_each_end_of_a_connection \
	unloading_ends_a_monitor_and_fails_the_check \
	only_whoever_may_open_the_device_loads_the_module
on tcp \
	check_names_a_port_that_is_down_or_has_no_address \
	check_names_a_missing_device_and_a_failed_transfer \
	check_of_a_peer_tries_each_pair_of_devices_that_has_a_route \
	infiniband_without_ipoib_is_named \
	check_names_what_an_ordinary_user_lacks \
	route_names_the_device_and_the_transports \
	monitor_gives_the_reason_for_a_failure \
	top_puts_the_busy_endpoints_first \
	config_reads_what_people_type \
	every_setting_can_be_given_to_the_module \
	show_picks_a_process_and_stats_repeat \
	mistakes_are_explained \
	prometheus_gets_help_and_a_type_for_each_metric \
	tracepoints_follow_a_transfer_and_a_failure

run_plan "$@"
tap_end
