# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash disable=SC2154 # command.sh sets the address
#
# Serving the directory "export" with diod, and mounting it on "mnt". Needs command.sh.

ninep_module=${XCOMM_TEST_MODULE%/*}/9p/9pnet_xcomm.ko
ninep_parameters=/sys/module/9pnet_xcomm/parameters

# diod_command DIRECTORY
diod_command() {
	echo "diod -f -n -N -r 0 -w 1 -e $1"
}

# Between two guests, where each packet is slow to emulate. Their link cannot gather, so a frame
# above a page would need contiguous memory, and be dropped each time while there is none.
use_large_frames() {
	ip link set xc1 mtu 3000
}

load_ninep() {
	[[ -d $ninep_parameters ]] || insmod "$ninep_module"
}

unload_ninep() {
	[[ ! -d $ninep_parameters ]] || rmmod 9pnet_xcomm
}

serve_export() {
	mkdir export
	serve xcomm cat --listen "$XCOMM_TEST_ADDR:0" --keep-open \
		--exec "exec $(diod_command "$PWD/export")"
}

kill_server() {
	local server=${pid[server]}

	unset "pid[server]"
	kill -KILL "$server"
	wait "$server" 2>/dev/null || true
}

# The test may have done it already.
unmount_at_exit() {
	at_exit "umount --quiet --lazy '$PWD/$1' || true"
}

# give_mounts_the_key SERVER: until the test ends.
give_mounts_the_key() {
	at_exit "keyctl unlink $(keyctl add logon "xcomm:$1" "$XCOMM_KEY" @u) &>/dev/null"
}

# mount_9p TRANSPORT ADDRESS EXPORT DIRECTORY [OPTIONS]
mount_9p() {
	load_ninep
	mkdir -p "$4"
	give_mounts_the_key "$2"
	echo "$1" >"$ninep_parameters/transports"
	mount -t 9p -o "trans=xcomm,port=${2##*:},uname=root,aname=$3${5:+,$5}" "${2%:*}" "$4"
	unmount_at_exit "$4"
}

# mount_export [OPTIONS]
mount_export() {
	mount_9p "$XCOMM_TRANSPORTS" "$address" "$PWD/export" mnt "$@"
}
