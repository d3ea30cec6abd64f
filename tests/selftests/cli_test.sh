#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# The xcomm command, as a user runs it.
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
fixed_port=$XCOMM_TEST_ADDR:7000
rdma_device=${XCOMM_TEST_RDMA}0
# More chunks than are in flight at once, and a last one that would fit a ring entry.
big_size=$(((${XCOMM_TEST_SLOW:-0} ? 5 : 9) * 1048576 + 17))

# transfer FROM TO: both sides succeed in silence.
transfer() {
	serve xcomm recv "$any_port" "$2"
	finish_transfer "$1"
}

finish_transfer() {
	expect_run 0 '' xcomm send "$address" "$1"
	expect_exit server 0
}

# Returns with both sides waiting for more from the FIFO "feed". The sender
# cannot have read this much before the receiver has taken the first chunk.
start_half_a_transfer() {
	mkfifo feed
	start client xcomm send "$address" feed
	exec {feed}>feed
	head -c 4300000 /dev/zero >&"$feed"
}

# Returns with an endless transfer held up by the FIFO "drain".
start_stalled_transfer() {
	mkfifo drain
	serve xcomm recv "$any_port" drain
	start client xcomm send "$address" /dev/zero
	exec {drain}<drain
	cmp -n 4096 /dev/zero - <&"$drain"
}

# perf OPTION...: leaves the client's output in "result".
perf() {
	serve xcomm perf --listen "$any_port"
	: >result
	output=result expect_run 0 '' xcomm perf "$address" "$@"
	expect_exit server 0
}

# Prints how much COUNTER of the transport in use has grown between two files of stats.
growth() {
	jq -s "map(.$XCOMM_TRANSPORTS.$1) | .[1] - .[0]" before after
}

a_big_file_arrives_whole_and_without_a_copy() {
	xcomm stats --json >before
	transfer "$big" copy
	xcomm stats --json >after
	cmp "$big" copy
	# Its name goes too.
	expect_equal $((big_size + 3)) "$(growth bytes_sent)"
	expect_equal $((big_size + 3)) "$(growth bytes_sent_zero_copy)"
}

an_empty_file_arrives() {
	: >empty
	transfer empty copy
	cmp empty copy
}

dev_null_is_read_and_written_in_place() {
	echo old >copy
	transfer /dev/null copy
	cmp /dev/null copy
	transfer "$small" /dev/null
	[[ -c /dev/null ]]
}

a_dash_is_standard_input_or_output() {
	echo first >copy
	output=copy serve xcomm recv "$any_port" -
	input=<(cat "$small") finish_transfer -
	cmp copy <(echo first && cat "$small")
}

dev_stdout_is_appended_to() {
	echo first >copy
	output=copy serve xcomm recv "$any_port" /dev/stdout
	finish_transfer "$small"
	cmp copy <(echo first && cat "$small")
}

# For a server that cannot say so.
await_listener() {
	local end=$((SECONDS + patience))

	until [[ $(xcomm show listeners) == *"$fixed_port"* ]]; do
		((SECONDS < end)) || fail "the server did not start"
	done
}

closed_descriptors_leave_the_file_alone() {
	local closed

	for closed in '2>&-' '>&- 2>&-' '<&- 2>&-' '<&- >&- 2>&-'; do
		start server with "$closed" xcomm recv "$fixed_port" copy
		await_listener
		expect_run 0 '' with "$closed" xcomm send "$fixed_port" "$small"
		expect_exit server 0
		cmp "$small" copy
		rm copy
	done
}

a_closed_standard_input_is_not_an_empty_file() {
	local send=(xcomm send "$fixed_port")

	expect_run 1 'xcomm send: cannot read standard input: Bad file descriptor' \
		with '<&-' "${send[@]}" -
	expect_run 1 'xcomm send: cannot read /dev/stdin: No such device*' \
		with '<&-' "${send[@]}" /dev/stdin
	expect_run 1 'xcomm send: cannot read standard input: Bad file descriptor' with '<&-' \
		unshare --mount sh -c 'mount -t tmpfs tmpfs /proc && exec "$@"' sh "${send[@]}" -
}

a_closed_standard_output_takes_no_data() {
	local cause='cannot write standard output: Bad file descriptor' command

	expect_run 1 "xcomm recv: $cause" with '>&-' xcomm recv "$any_port" -
	expect_run 1 'xcomm recv: cannot write /dev/stdout: No such device*' \
		with '>&-' xcomm recv "$any_port" /dev/stdout
	expect_run 1 '' with '2>&-' xcomm recv "$any_port" /dev/stderr
	for command in --version check config stats 'show devices' "route $XCOMM_TEST_ADDR" top; do
		# shellcheck disable=SC2086 # some have an operand
		expect_run 1 "xcomm*: $cause" with '>&-' xcomm $command
	done
	serve xcomm perf --listen "$any_port"
	expect_run 1 "xcomm perf: $cause" with '>&-' xcomm perf "$address" --iters 1 --warmup 0
	expect_exit server 0
}

a_slow_pipe_is_not_held_back() {
	local feed drain line word

	mkfifo feed drain
	serve xcomm recv "$any_port" drain
	start client xcomm send "$address" feed
	exec {feed}>feed {drain}<drain
	for word in one two; do
		echo "$word" >&"$feed"
		read -r -t "$patience" -u "$drain" line
		expect_equal "$word" "$line"
	done
	exec {feed}>&-
	expect_exit client 0
	expect_exit server 0
	[[ -p drain ]]
}

dev_zero_flows_until_the_reader_leaves() {
	start_stalled_transfer
	cmp -n "$big_size" /dev/zero - <&"$drain"
	exec {drain}<&-
	expect_exit server 1 'xcomm recv: cannot write drain: Broken pipe'
	expect_exit client 1 'xcomm send: the receiver failed: cannot write drain: Broken pipe'
}

a_file_gets_its_name_only_when_whole() {
	mkdir out
	serve xcomm recv "$any_port" out/copy
	start_half_a_transfer
	expect_files
	exec {feed}>&-
	expect_exit client 0
	expect_files copy
	expect_exit server 0
}

a_replaced_file_keeps_its_mode_and_owner() {
	echo old >copy
	chown 12:34 copy
	chmod 750 copy
	transfer "$small" copy
	cmp "$small" copy
	expect_equal '750 12:34' "$(stat -c '%a %u:%g' copy)"
}

a_symlink_is_followed_to_a_new_file_with_the_usual_mode() {
	mkdir links out
	ln -s ../out/copy links/second
	ln -s links/second first
	umask 027
	transfer "$small" first
	[[ -L first && -L links/second ]]
	cmp "$small" out/copy
	expect_equal 640 "$(stat -c %a out/copy)"
}

a_directory_gets_the_senders_name_and_mode() {
	mkdir in out
	install -m 4775 "$small" 'in/a program'
	umask 027
	transfer 'in/a program' out
	cmp "$small" 'out/a program'
	expect_equal 750 "$(stat -c %a 'out/a program')"

	serve xcomm recv "$any_port" out
	expect_run 1 'xcomm send: the receiver failed: standard input has no name*' xcomm send "$address" -
	expect_exit server 1 'xcomm recv: standard input has no name*'
	expect_files 'a program'
}

a_senders_name_replaces_nothing_unasked_and_follows_no_link() {
	mkdir out
	echo old >elsewhere
	ln -s ../elsewhere out/small
	serve xcomm recv "$any_port" out
	expect_run 1 'xcomm send: the receiver failed: out/small exists;*--force*' xcomm send "$address" "$small"
	expect_exit server 1 'xcomm recv: out/small exists;*'

	serve xcomm recv "$any_port" out --force
	finish_transfer "$small"
	cmp "$small" out/small
	expect_equal old "$(<elsewhere)"

	serve xcomm recv "$any_port" out
	start_half_a_transfer
	echo first >out/feed
	exec {feed}>&-
	expect_exit server 1 'xcomm recv: cannot write out/feed: File exists'
	expect_exit client 1 'xcomm send: the receiver failed:*'
	expect_equal first "$(<out/feed)"
}

a_full_disk_is_named_on_both_sides() {
	local cause='cannot write out/copy: No space left on device'

	mkdir out
	mount -t tmpfs -o size=256k tmpfs out
	at_exit 'umount --lazy out'
	serve xcomm recv "$any_port" out/copy
	expect_run 1 "xcomm send: the receiver failed: $cause" xcomm send "$address" /dev/zero
	expect_exit server 1 "xcomm recv: $cause"
	expect_files
}

the_sender_fails_if_even_the_last_bytes_are_not_written() {
	serve xcomm recv "$any_port" /dev/full
	input=<(echo few) expect_run 1 '*receiver failed: *No space left*' xcomm send "$address" -
	expect_exit server 1 '*No space left*'
}

a_read_error_is_named_on_both_sides() {
	local cause='cannot read /proc/self/mem: Input/output error'

	mkdir out
	serve xcomm recv "$any_port" out/copy
	expect_run 1 "xcomm send: $cause" xcomm send "$address" /proc/self/mem
	expect_exit server 1 "xcomm recv: the sender failed: $cause"
	expect_files
}

a_killed_sender_leaves_the_old_file() {
	mkdir out
	echo old >out/copy
	serve xcomm recv "$any_port" out/copy
	start_half_a_transfer
	expect_killed client KILL
	expect_exit server 1 'xcomm recv: the sender went away*'
	expect_files copy
	expect_equal old "$(<out/copy)"
}

a_killed_receiver_leaves_nothing_and_ends_a_waiting_sender() {
	mkdir out
	serve xcomm recv "$any_port" out/copy
	start_half_a_transfer
	expect_killed server KILL
	expect_exit client 1 'xcomm send: the receiver went away*'
	expect_files
}

a_killed_sender_ends_a_stalled_receiver() {
	start_stalled_transfer
	expect_killed client KILL
	expect_exit server 1 'xcomm recv: the sender went away*'
}

# Without /proc a draft needs a name, as on filesystems that lack O_TMPFILE.
a_named_draft_is_renamed_or_removed() {
	local recv=(unshare --mount sh -c 'mount -t tmpfs tmpfs /proc && exec "$@"' sh xcomm recv)

	mkdir out
	serve "${recv[@]}" "$any_port" out/copy
	compgen -G 'out/.xcomm-*' >/dev/null
	finish_transfer "$small"
	serve "${recv[@]}" "$any_port" out/copy
	start_half_a_transfer
	expect_killed server TERM
	expect_exit client 1 'xcomm send: the receiver went away*'
	expect_files copy
	cmp "$small" out/copy
}

add_rdma_device() {
	[[ -e /sys/class/infiniband/$rdma_device ]] ||
		rdma link add "$rdma_device" type "$XCOMM_TEST_RDMA" netdev "$XCOMM_TEST_NETDEV"
}

a_removed_device_ends_both_sides_and_a_new_one_is_used() {
	local advice='no RDMA device serves that address; add one*'

	at_exit add_rdma_device
	start_stalled_transfer
	rdma link delete "$rdma_device"
	# One side may see the other's end before the removal itself.
	expect_exit client 1 'xcomm send: @(lost the receiver: *removed|the receiver went away*)'
	expect_exit server 1 'xcomm recv: @(lost the sender: *removed|the sender went away*)'
	expect_run 1 "xcomm recv: cannot listen on *: $advice" xcomm recv "$any_port" copy
	expect_run 1 "xcomm send: cannot connect to *: $advice" xcomm send "$fixed_port" "$small"
	add_rdma_device
	transfer "$small" copy
	cmp "$small" copy
}

stray_tcp_clients_do_not_end_the_receiver() {
	local socket silent

	serve xcomm recv "$any_port" copy
	socket=/dev/tcp/${address/://}
	: <>"$socket"
	printf '%0200d' 0 >"$socket"
	exec {silent}<>"$socket"
	finish_transfer "$small"
	exec {silent}<&-
	cmp "$small" copy
}

another_commands_client_is_rejected() {
	serve xcomm recv "$any_port" copy
	expect_run 1 "xcomm perf: $address rejected the connection; check*" xcomm perf "$address"
	finish_transfer "$small"
	cmp "$small" copy
}

a_port_alone_serves_both_families() {
	local host

	for host in "$XCOMM_TEST_ADDR" "[$XCOMM_TEST_ADDR6]"; do
		serve xcomm recv :0 /dev/null
		address=$host:${address##*:}
		finish_transfer "$small"
	done
}

a_star_serves_both_families() {
	local host

	for host in "$XCOMM_TEST_ADDR" "[$XCOMM_TEST_ADDR6]"; do
		serve xcomm recv '*:0' /dev/null
		address=$host:${address##*:}
		finish_transfer "$small"
	done
}

each_address_of_a_name_is_tried() {
	local host

	printf '%s both\n' "$XCOMM_TEST_ADDR" "$XCOMM_TEST_ADDR6" >hosts
	for host in "$XCOMM_TEST_ADDR" "[$XCOMM_TEST_ADDR6]"; do
		serve xcomm recv "$host:0" /dev/null
		expect_run 0 '' unshare --mount sh -c 'mount --bind hosts /etc/hosts && exec "$@"' \
			sh env RESOLV_MULTI=on xcomm send "both:${address##*:}" "$small"
		expect_exit server 0
	done
}

progress_shows_on_a_terminal() {
	serve xcomm recv "$any_port" /dev/null
	output=screen expect_run 0 '' script -qec "xcomm send $address $big" /dev/null
	expect_exit server 0
	[[ $(<screen) == *' MiB ('*'%), '*$'\r''sent '*' MiB over rdma in '* ]] || fail "$(<screen)"
}

nobody_listening_is_explained() {
	expect_run 1 "xcomm send: nobody is listening on $fixed_port (*); start 'xcomm recv' there*" \
		xcomm send "$fixed_port" "$small"
}

an_address_without_a_route_is_explained() {
	expect_run 1 'xcomm send: cannot reach 203.0.113.9:7000 (*tcp: no route); check*' \
		xcomm send 203.0.113.9:7000 "$small"
}

a_port_that_cannot_be_had_is_explained() {
	serve xcomm recv "$any_port" /dev/null
	expect_run 1 '*: the port is in use; choose*' xcomm perf --listen "$address"
	finish_transfer /dev/null
	expect_run 1 '*: it is not an address of this host; use*' xcomm recv 203.0.113.9:0 /dev/null
	expect_run 1 '*: no permission for so low a port (choose*' \
		setpriv --bounding-set=-net_bind_service xcomm recv "$XCOMM_TEST_ADDR:80" /dev/null
}

a_missing_module_is_explained() {
	local advice="the xcomm module is not loaded; run 'modprobe xcomm' as root"

	rmmod xcomm
	at_exit "insmod '$XCOMM_TEST_MODULE'"
	expect_run 1 "xcomm send: $advice" xcomm send "$fixed_port" "$small"
	expect_run 1 "xcomm stats: $advice" xcomm stats
}

# The checkout may be out of an ordinary user's reach, so that user runs a copy.
an_ordinary_user_is_told_about_permission_and_sees_stats() {
	local as_user=(setpriv --reuid=65534 --regid=65534 --clear-groups env LD_LIBRARY_PATH=.)
	local command

	command=$(command -v xcomm)
	cp "$command" "${command%/*}"/../lib/libxcomm.so.* .
	chmod -R a+rX .
	expect_run 1 'xcomm recv: no permission to open /dev/xcomm; run as root*' \
		"${as_user[@]}" ./xcomm recv "$any_port" /dev/null
	expect_run 0 '' "${as_user[@]}" ./xcomm stats
}

a_bad_address_is_explained() {
	expect_run 2 "xcomm send: bad address '192.0.2.1': write it like*" xcomm send 192.0.2.1 -
	expect_run 2 "xcomm recv: bad address ':70000': use a port from 0*" xcomm recv :70000 -
	expect_run 1 "xcomm perf: unknown host or interface in 'no..host:1'*" xcomm perf no..host:1
}

the_list_of_transports_is_read_leniently_or_explained() {
	XCOMM_TRANSPORTS=udp expect_run 1 "xcomm recv: unknown transport in XCOMM_TRANSPORTS='udp';*" \
		xcomm recv "$any_port" /dev/null
	XCOMM_TRANSPORTS=$'RDMA, tcp \r' perf --iters 1 --json
	expect_json result '.transport == "rdma"'
	XCOMM_TRANSPORTS='' perf --iters 1 --json
	expect_json result '.transport == "local"'
}

a_bad_file_is_explained_before_connecting() {
	expect_run 1 'xcomm send: cannot read absent: No such file*' xcomm send "$fixed_port" absent
	expect_run 1 'xcomm send: . is a directory; pack it*' xcomm send "$fixed_port" .
	expect_run 1 'xcomm recv: cannot write absent/f: No such file*' xcomm recv "$any_port" absent/f
}

control_characters_are_shown_as_text() {
	expect_run 1 'xcomm send: cannot read a\\x0a\\x1b\[2J\\xffé: No such*' \
		env LC_ALL=C.UTF-8 xcomm send "$fixed_port" $'a\n\e[2J\xffé'
}

a_mistake_on_the_command_line_is_named() {
	expect_run 2 "xcomm: a command is missing; see 'xcomm --help'" xcomm
	expect_run 2 "xcomm: unknown command 'sned'*" xcomm sned
	expect_run 2 "xcomm send: FILE is missing; see 'xcomm send --help'" xcomm send :1
	expect_run 2 "xcomm recv: unexpected argument 'b'*" xcomm recv :1 a b
	expect_run 2 "xcomm stats: unknown option '--xml'*" xcomm stats --xml
	expect_run 2 'xcomm perf: --size needs a value*' xcomm perf :1 --size
	expect_run 2 "xcomm perf: unknown test 'ping'*" xcomm perf :1 --test ping
	expect_run 2 "xcomm perf: --size takes *, not '1,5M'*" xcomm perf :1 --size 1,5M
	expect_run 2 "xcomm perf: --size takes *, not '1.5'*" xcomm perf :1 --size 1.5
	expect_run 2 'xcomm perf: --size takes the smaller size first*' xcomm perf :1 --size 1M..8
	expect_run 2 "xcomm perf: --size takes *, not '17179869184G'*" xcomm perf :1 --size 17179869184G
	expect_run 2 "xcomm perf: --iters takes *, not '0'*" xcomm perf :1 --iters 0
	expect_run 2 "xcomm perf: --wait takes poll or sleep, not 'spin'*" xcomm perf :1 --wait spin
	expect_run 2 'xcomm perf: give --size to the client*' xcomm perf --listen :1 --size 8
}

help_and_version_go_to_standard_output() {
	local command

	expect_equal "xcomm $(<"$here/../../VERSION")" "$(xcomm --version)"
	expect_equal "$(xcomm --version)" "$(xcomm version)"
	expect_equal "$(xcomm top --help)" "$(xcomm help top)"
	xcomm help >overview
	for command in send recv cat perf stats; do
		[[ $(<overview) == *$'\n'"  $command "* ]]
		[[ $(xcomm "$command" --help) == "Usage: xcomm $command "* ]]
	done
	output=/dev/full expect_run 1 'xcomm: cannot write standard output: No space*' xcomm --help
}

perf_reports_latency() {
	perf --test tag_lat --size 8 --iters 50 --json
	expect_json result ".transport == \"$XCOMM_TRANSPORTS\" and .latency_us > 0 and
		.p99_us >= .latency_us and .mb_per_s > 0 and .messages_per_s > 0"
}

perf_moves_all_the_data_that_it_counts() {
	xcomm stats --json >before
	perf --test tag_bw --size 64k --iters 20 --warmup 3 --window 4 --wait sleep --json
	xcomm stats --json >after
	expect_equal 23 $(($(growth bytes_received) / 65536))
	expect_json result '.size == 65536 and
		(.mb_per_s * 1e6 / .size / .messages_per_s | . > 0.999 and . < 1.001)'
}

perf_reads_sizes_as_people_write_them() {
	local typed

	for typed in 1M:1048576 ' 2 KiB :2048' 3kB:3000 0:0; do
		perf --size "${typed%:*}" --iters 1 --warmup 0
		[[ $(<result) == "tag_lat over rdma: ${typed#*:} bytes, "*'MB/s (10^6 bytes)'* ]] ||
			fail "$(<result)"
	done
}

# expect_zero_copy_messages COUNT OPTION...: of the four in two round trips.
expect_zero_copy_messages() {
	xcomm stats --json >before
	perf --size 2k --iters 2 --warmup 0 "${@:2}"
	xcomm stats --json >after
	expect_equal "$1" $(($(growth bytes_sent_zero_copy) / 2048))
}

perf_tunes_both_sides() {
	expect_zero_copy_messages 4 --rndv-threshold 1k --scheme put --lanes 2
	expect_zero_copy_messages 0 --rndv-threshold never --zcopy-threshold never
}

perf_refuses_a_size_beyond_memory() {
	serve xcomm perf --listen "$any_port"
	expect_run 1 'xcomm perf: not enough memory for*' xcomm perf "$address" --size 1000G
	expect_exit server 1 'xcomm perf: the client failed: not enough memory for*'
}

stats_has_every_counter() {
	xcomm stats --json >result
	expect_json result 'keys == ["local", "quotas", "rdma", "tcp", "ud", "usage"] and
		all(del(.quotas)[][]; type == "number") and
		all(.local, .rdma, .tcp, .ud; keys == ["accesses_served", "am_dropped", "auth_failures", "bytes_buffered",
			"bytes_one_sided", "bytes_received", "bytes_sent", "bytes_sent_copied",
			"bytes_sent_zero_copy", "connections", "errors", "failed_attempts", "fallbacks",
			"messages_received", "messages_sent", "moves"]) and
		(.usage | keys == ["contexts", "endpoints", "pinned_bytes", "regions",
			"unexpected_bytes", "workers"])'
	xcomm stats >table
	grep -Eq '^  bytes_sent_zero_copy( +[0-9]+){4}$' table
	grep -Eq '^  workers +[0-9]+$' table
}

on_every_guest rdma \
	a_big_file_arrives_whole_and_without_a_copy \
	a_killed_sender_ends_a_stalled_receiver \
	a_removed_device_ends_both_sides_and_a_new_one_is_used \
	perf_reports_latency
on_every_guest tcp stray_tcp_clients_do_not_end_the_receiver
on "tcp local" \
	a_big_file_arrives_whole_and_without_a_copy \
	a_killed_sender_ends_a_stalled_receiver \
	perf_reports_latency
on "rdma tcp local" \
	an_empty_file_arrives \
	a_full_disk_is_named_on_both_sides \
	a_killed_receiver_leaves_nothing_and_ends_a_waiting_sender \
	another_commands_client_is_rejected \
	a_port_alone_serves_both_families \
	a_star_serves_both_families \
	nobody_listening_is_explained \
	perf_moves_all_the_data_that_it_counts
on rdma \
	dev_null_is_read_and_written_in_place \
	a_dash_is_standard_input_or_output \
	dev_stdout_is_appended_to \
	a_slow_pipe_is_not_held_back \
	dev_zero_flows_until_the_reader_leaves \
	a_file_gets_its_name_only_when_whole \
	a_replaced_file_keeps_its_mode_and_owner \
	a_symlink_is_followed_to_a_new_file_with_the_usual_mode \
	the_sender_fails_if_even_the_last_bytes_are_not_written \
	a_read_error_is_named_on_both_sides \
	a_killed_sender_leaves_the_old_file \
	a_named_draft_is_renamed_or_removed \
	progress_shows_on_a_terminal \
	perf_reads_sizes_as_people_write_them \
	perf_tunes_both_sides \
	perf_refuses_a_size_beyond_memory
# siw would own this TCP port, and such a client crashes it: see transport-rdma.rst.
[[ $XCOMM_TEST_RDMA == siw ]] || on rdma,tcp stray_tcp_clients_do_not_end_the_receiver
on local,rdma,tcp \
	a_directory_gets_the_senders_name_and_mode \
	a_senders_name_replaces_nothing_unasked_and_follows_no_link \
	closed_descriptors_leave_the_file_alone \
	a_closed_standard_input_is_not_an_empty_file \
	a_closed_standard_output_takes_no_data \
	each_address_of_a_name_is_tried \
	nobody_listening_is_explained \
	an_address_without_a_route_is_explained \
	a_port_that_cannot_be_had_is_explained \
	an_ordinary_user_is_told_about_permission_and_sees_stats \
	a_bad_address_is_explained \
	the_list_of_transports_is_read_leniently_or_explained \
	a_bad_file_is_explained_before_connecting \
	control_characters_are_shown_as_text \
	a_mistake_on_the_command_line_is_named \
	help_and_version_go_to_standard_output \
	stats_has_every_counter \
	a_missing_module_is_explained

samples=$(mktemp -d)
big=$samples/big
small=$samples/small
head -c "$big_size" /dev/urandom >"$big"
head -c 100000 "$big" >"$small"

run_plan "$@"
rm -r "$samples"
tap_end
