#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# The command's key: where it comes from, whom it keeps out, and where it never shows.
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

any_port=$XCOMM_TEST_ADDR:0
# As version 1 of the key file has it. It must keep opening.
known_key=$XCOMM_KEY
unset XCOMM_KEY XDG_CONFIG_HOME
export HOME=home

receive() {
	echo secret words >file
	serve "$@" "$any_port" copy
}

# expect_arrival SENDER...
expect_arrival() {
	expect_run 0 '' "$@" "$address" file
	expect_exit server 0
	cmp file copy
}

one_user_needs_no_setup_and_a_stranger_does_not_use_up_the_receiver() {
	receive xcomm recv
	expect_equal '700 600' "$(stat -c %a home/.config/xcomm{,/key} | xargs)"
	[[ $(<home/.config/xcomm/key) =~ ^xcomm-key-1:[0-9a-f]{64}$ ]]
	expect_run 1 "xcomm send: $address asks for another key than that in $PWD/other/xcomm/key; paste*" \
		env XDG_CONFIG_HOME="$PWD/other" xcomm send "$address" file
	expect_run 1 "xcomm send: $address asks for a key; paste*" xcomm send --open "$address" file
	expect_arrival xcomm send
}

an_open_listener_admits_anybody_who_knows_that_it_is_open() {
	receive xcomm recv --open
	expect_run 1 "xcomm send: $address has no key, so it could be anybody; give --open*" \
		xcomm send "$address" file
	rm -r home
	expect_arrival xcomm send --open
	[[ ! -e home ]]
}

a_terminal_gets_a_line_that_works_at_the_other_end() {
	local line

	echo secret words >file
	mkfifo screen
	output=screen start server script -qec "xcomm recv $XCOMM_TEST_ADDR:7000 copy" /dev/null
	exec 5<screen
	until [[ ${line-} == *XCOMM_KEY=* ]]; do
		read -r -t "$patience" -u 5 line
	done
	line=${line%$'\r'}
	HOME=elsewhere expect_run 0 '' bash -c "${line% FILE} file"
	expect_exit server 0
	cmp file copy
	[[ ! -e elsewhere ]]
}

a_saved_key_may_have_crlf_a_bom_or_capitals() {
	local digits=${known_key#*:}

	umask 077
	printf '\xef\xbb\xbf %s \r\n\r\n' "xcomm-key-1:${digits^^}" >saved
	receive env XCOMM_KEY="$known_key" xcomm recv
	expect_arrival xcomm send --key-file saved
}

a_bad_key_is_named_and_never_quoted() {
	local send=(xcomm send "$XCOMM_TEST_ADDR:7000" /dev/null)

	XCOMM_KEY=${known_key%?} expect_run 1 'xcomm send: XCOMM_KEY is damaged: * digits' "${send[@]}"
	XCOMM_KEY=${known_key/1:/2:} expect_run 1 '*a later version of xcomm; upgrade this one' "${send[@]}"
	XCOMM_KEY=password expect_run 1 '*XCOMM_KEY is no xcomm key, which starts with xcomm-key-1:' "${send[@]}"
	expect_run 2 "*--key-file takes a file's name;*" "${send[@]}" --key-file "$known_key"
	echo "$known_key" >public
	chmod 644 public
	expect_run 1 "*public is open to all users; run 'chmod 600' on it" "${send[@]}" --key-file public
	HOME=/proc/none expect_run 1 '*cannot make the key file /proc/none/*give --key-file FILE*' "${send[@]}"
	HOME='' expect_run 1 '*since HOME is not set; give --key-file*' "${send[@]}"
	expect_run 2 '*give either --open or --key-file*' "${send[@]}" --open --key-file x
	expect_run 2 "*--encrypt takes always, tcp or never, not 'maybe'*" "${send[@]}" --encrypt maybe
}

commands_that_start_together_make_one_key() {
	local i

	for i in 1 2 3 4; do
		start "client$i" xcomm cat "$XCOMM_TEST_ADDR:7000"
	done
	receive xcomm recv
	for i in 1 2 3 4; do
		expect_exit "client$i" 1 'xcomm cat: nobody is listening*'
	done
	expect_equal key "$(ls home/.config/xcomm)"
	expect_arrival xcomm send
}

# stream OPTION...: leaves in "shown" all that others could see of a stream.
stream() {
	: >shown
	# shellcheck disable=SC2016 # for the server's shell
	XCOMM_KEY=$known_key serve xcomm cat --listen "$any_port" "$@" \
		--exec 'xcomm show endpoints --json; xcomm show listeners --json; env; ps e -ww -p $PPID; ps ax; dmesg'
	XCOMM_KEY=$known_key output=shown expect_run 0 '' xcomm cat "$address" "$@"
	expect_exit server 0
}

a_stream_is_encrypted_and_its_key_shows_nowhere() {
	stream
	grep -Eq '"encrypted": *true' shown
	grep -q "${known_key#*:}" shown && fail "the key shows"
	stream --encrypt never
	grep -Eq '"encrypted": *false' shown
	XCOMM_TRANSPORTS=rdma expect_run 1 'xcomm cat: cannot encrypt the connection*' \
		xcomm cat --encrypt always "$XCOMM_TEST_ADDR:7000"
}

a_mount_needs_the_servers_key_and_is_encrypted() {
	local mount

	export XCOMM_KEY=$known_key
	serve_export
	load_ninep
	mkdir mnt
	echo tcp >"$ninep_parameters/transports"
	mount=(mount -t 9p -o "trans=xcomm,port=${address##*:},uname=root,aname=$PWD/export" "${address%:*}" mnt)
	"${mount[@]}" 2>/dev/null && fail "it mounted without the key"
	XCOMM_KEY=damaged give_mounts_the_key "${address%:*}"
	"${mount[@]}" 2>/dev/null && fail "it mounted with a damaged key"
	dmesg | tail | grep -q 'is not the text of an xcomm key file'

	give_mounts_the_key "${address%:*}"
	"${mount[@]}"
	unmount_at_exit mnt
	echo words >mnt/file
	expect_equal words "$(<export/file)"
	dmesg | tail | grep -q "connected to $address over tcp, with a key, encrypted"
	umount mnt
	kill_server
	unload_ninep
}

on_every_guest tcp one_user_needs_no_setup_and_a_stranger_does_not_use_up_the_receiver \
	a_mount_needs_the_servers_key_and_is_encrypted
on rdma one_user_needs_no_setup_and_a_stranger_does_not_use_up_the_receiver
on local an_open_listener_admits_anybody_who_knows_that_it_is_open a_bad_key_is_named_and_never_quoted \
	a_saved_key_may_have_crlf_a_bom_or_capitals commands_that_start_together_make_one_key
on tcp a_terminal_gets_a_line_that_works_at_the_other_end a_stream_is_encrypted_and_its_key_shows_nowhere
run_plan "$@"
tap_end
