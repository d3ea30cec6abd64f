#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Real work on a 9P mount, with diod as the server; and the manual's example module.
# XCOMM_TEST_FULL=1 makes the work much larger. An argument is a regular expression
# that selects tests.
# shellcheck disable=SC2317 # the tests are called by name
set -u
here=$(realpath "$(dirname "$0")")
# shellcheck source=tests/driver/tap.sh
source "$here/../driver/tap.sh"
# shellcheck source=tests/selftests/support/command.sh
source "$here/support/command.sh"
# shellcheck source=tests/selftests/support/diod.sh
source "$here/support/diod.sh"
# shellcheck source=tests/selftests/support/plan.sh
source "$here/support/plan.sh"

checkout=$(realpath "$here/../..")
rdma_device=${XCOMM_TEST_RDMA}0

if [[ ${XCOMM_TEST_FULL-} ]]; then
	tree=(kernel) file_size=8m
	[[ -z ${XCOMM_TEST_SLOW-} ]] || tree=(kernel/compat) file_size=1m
else
	tree=(kernel/9p) file_size=512k
fi

an_unpacked_tree_is_right_on_both_sides() {
	serve_export
	mount_export
	tar -C mnt -xf "$archive"
	tar -C mnt --compare -f "$archive"
	tar -C export --compare -f "$archive"
	umount mnt
	kill_server
}

# Readers check one set of files while writers fill another. The last job reads at the server.
fio_jobs() {
	cat <<-EOF
		[global]
		thread
		size=$file_size
		fallocate=none
		verify=crc32c
		verify_fatal=1
		verify_state_save=0
		directory=mnt
		end_fsync=1

		[random]
		numjobs=3
		rw=randwrite
		bsrange=4k-128k
		verify_backlog=4

		[sequential]
		rw=write
		bs=128k

		[mapped]
		filename=mapped
		ioengine=mmap
		rw=randwrite
		bs=16k

		[mapped-at-the-server]
		stonewall
		directory=export
		filename=mapped
		rw=read
		bs=16k
	EOF
}

fio_verifies_parallel_io_and_mmap() {
	serve_export
	mount_export cache=mmap,ignoreqv
	fio_jobs >jobs.fio
	fio --output=report jobs.fio || fail "$(grep -E "err=|verify" report)"
	umount mnt
	kill_server
}

# start_load: returns once a writer and a reader are at work, which only an error ends.
start_load() {
	truncate -s 1T export/sparse
	start reader dd if=mnt/sparse of=/dev/null bs=1M status=none
	start writer dd if=/dev/zero of=mnt/written bs=1M status=none
	until [[ -s export/written ]]; do
		kill -0 "${pid[writer]}"
		sleep 0.05
	done
}

expect_load_to_fail() {
	local name fd said

	for name in reader writer; do
		fd=${log[$name]}
		read -r -d '' -t "$patience" -u "$fd" said || (($? == 1)) || fail "the $name hangs"
		# Linux 6.12 leaves a write's error to the next one. dd stops before that if the
		# failure has left it no byte written, and makes up an error of its own.
		[[ $name != writer || $(uname -r) != 6.12.* ]] ||
			said=${said/No space left on device/Input/output error}
		[[ $said == *"Input/output error"* ]] || fail "the $name said: $said"
		expect_exit "$name" 1
	done
	umount mnt
}

io_fails_when_diod_dies() {
	local server

	serve_export
	mount_export
	start_load
	server=$(pgrep -P "${pid[server]}")
	kill -KILL "$server"
	expect_load_to_fail
	kill_server
}

io_fails_when_the_relay_dies() {
	serve_export
	mount_export
	start_load
	kill_server
	expect_load_to_fail
}

io_fails_when_the_device_goes_and_both_modules_unload() {
	at_exit "rdma link add $rdma_device type $XCOMM_TEST_RDMA netdev $XCOMM_TEST_NETDEV"
	serve_export
	mount_export
	start_load
	rdma link delete "$rdma_device"
	expect_load_to_fail
	kill_server
	rmmod 9pnet_xcomm xcomm
	insmod "$XCOMM_TEST_MODULE"
}

the_mount_loads_the_module_and_socat_can_join_diod() {
	mkdir export mnt
	load_on_demand "$XCOMM_TEST_MODULE" "$ninep_module"
	unload_ninep

	# The module tries each transport, and the server listens on only one.
	serve socat "EXEC:xcomm cat --listen $XCOMM_TEST_ADDR\\:0" "EXEC:$(diod_command "$PWD/export")"
	give_mounts_the_key "$XCOMM_TEST_ADDR"
	mount -t 9p -o "trans=xcomm,port=${address##*:},uname=root,aname=$PWD/export" "$XCOMM_TEST_ADDR" mnt
	unmount_at_exit mnt
	cp "$archive" mnt/copy
	cmp "$archive" mnt/copy
	cmp "$archive" export/copy
	umount mnt
	expect_exit server 0
}

the_example_module_serves_a_program() {
	local server=$XCOMM_TEST_ADDR:7100

	at_exit 'xcomm config software_rdma default'
	xcomm config software_rdma on
	insmod "${XCOMM_TEST_MODULE%/kernel/*}/Documentation/examples/module/xcomm_upcase.ko"
	at_exit "rmmod xcomm_upcase"
	head -c 100001 "$archive" >text
	# shellcheck disable=SC2018,SC2019 # ASCII only
	tr a-z A-Z <text >wanted
	input=text output=got expect_run 0 '' example-upcase "$server"
	cmp wanted got
	input=/dev/zero expect_run 1 'example-upcase: *nvalid*' example-upcase "$server"
}

on_every_guest rdma \
	an_unpacked_tree_is_right_on_both_sides \
	io_fails_when_the_device_goes_and_both_modules_unload \
	the_example_module_serves_a_program
on_every_guest tcp the_mount_loads_the_module_and_socat_can_join_diod
on rdma fio_verifies_parallel_io_and_mmap io_fails_when_the_relay_dies
on "tcp local" an_unpacked_tree_is_right_on_both_sides the_example_module_serves_a_program
on tcp io_fails_when_diod_dies
if [[ ${XCOMM_TEST_FULL-} ]]; then
	on "tcp local" fio_verifies_parallel_io_and_mmap io_fails_when_the_relay_dies
	on "rdma local" io_fails_when_diod_dies the_mount_loads_the_module_and_socat_can_join_diod
fi

archive=$(mktemp)
tar -C "$checkout" -cf "$archive" "${tree[@]}"
run_plan "$@"
rm "$archive"
unload_ninep && tap_end
