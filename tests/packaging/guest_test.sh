#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Usage: PART=install|upgrade|make tests/packaging/guest_test.sh
#
# In a 6.12 guest, after build_test.sh: installs xcomm into a Debian system that
# cannot see the checkout, uses it as an ordinary user, and removes it.
# The system is an overlay, whose upper layer shows what has been left.
set -u
top=$(realpath "$(dirname "$0")/../..")
source "$top/tests/driver/tap.sh"
source "$top/tests/packaging/root.sh"
source "$top/tests/selftests/support/command.sh"

work=$(realpath "$LD_LIBRARY_PATH/../packaging")
part=${PART-}
root=/tmp/root
changes=/tmp/changes
old=$(<"$top/VERSION")
new=$old.1
packages=(xcomm-dkms libxcomm0 libxcomm-dev xcomm-tools xcomm-libfabric xcomm-ucx)

start_system() {
	local kernel dir

	kernel=$(realpath /run/kernel)
	rmmod xcomm
	# Scripts fork much, which takes two emulated CPUs longer than one.
	echo 0 >/sys/devices/system/cpu/cpu1/online
	modprobe overlay
	mkdir "$root" "$changes" /tmp/overlay
	[[ $part != upgrade ]] || tar -C "$changes" -xf "$work/installed.tar"
	mount -t overlay -o "lowerdir=$work/base/,upperdir=$changes,workdir=/tmp/overlay" none "$root"
	for dir in /dev /proc /sys "${kernel%/*}"; do
		mount --rbind "$dir" "$root$dir"
	done
	mount -t tmpfs none "$root/run"
	mount -t tmpfs none "$root/tmp"
	cp -r "$work"/{"$old","$new"} "$root/tmp"
	printf '#!/bin/sh\nexec /usr/sbin/chroot %s /usr/sbin/modprobe "$@"\n' "$root" >/tmp/modprobe
	chmod +x /tmp/modprobe
	echo /tmp/modprobe >/proc/sys/kernel/modprobe
	in_root /lib/systemd/systemd-udevd --daemon &>/tmp/udevd.log
	! in_root test -e "$top/Makefile"
}

as_user() {
	in_root setpriv --reuid=nobody --regid=nogroup --init-groups env -C /tmp "$@"
}

expect_node() {
	expect_equal "660 root xcomm" "$(in_root stat -c '%a %U %G' /dev/xcomm)"
}

# DKMS's script takes modules from such an archive, if there is one, instead of compiling.
install_packages() {
	install -D -t "$root/usr/share/xcomm-dkms" "$work/xcomm-$1.dkms.tar.gz"
	in_root dpkg --install --recursive "/tmp/$1" &>/tmp/log || fail "$(</tmp/log)"
	rm -r "$root/usr/share/xcomm-dkms"
	expect_equal "$1" "$(in_root modinfo -F version xcomm)"
	expect_node
}

an_outsider_cannot_load_it() {
	as_user xcomm check >/tmp/result && fail "the check passed"
	grep -q '^permission  *failed .*join its group' /tmp/result
	[[ ! -e /sys/module/xcomm ]]
}

# a_member_uses_it VERSION
a_member_uses_it() {
	in_root usermod --append --groups xcomm nobody
	[[ ! -e /sys/module/xcomm ]]
	as_user xcomm check --json >/tmp/result
	expect_json /tmp/result 'all(.result == "ok") and any(.check == "rdma rxe0/1")'
	expect_equal "$1 xcomm $1" "$(</sys/module/xcomm/version) $(as_user xcomm --version)"
	expect_node
}

# programs_use_it [VARIABLE=VALUE...]
programs_use_it() {
	cp "$top/Documentation/examples/hello.c" "$root/tmp"
	# shellcheck disable=SC2016 # for that shell
	as_user sh -c 'cc -o hello hello.c $(pkg-config --cflags --libs xcomm)'
	serve as_user ./hello --listen "$XCOMM_TEST_ADDR:7000"
	output=answer expect_run 0 '' as_user ./hello "$address"
	expect_exit server 0
	expect_equal 'hello, client' "$(<answer)"
	as_user "$@" fi_info -p xcomm >/tmp/result
	grep -q 'provider: xcomm' /tmp/result
	as_user xcomm run --ucx cat /proc/self/maps >/tmp/result
	grep -q '/xcomm/ucp/libucp\.so\.0$' /tmp/result
}

# As systemd-tmpfiles-setup-dev.service does.
boot() {
	in_root systemd-tmpfiles --prefix=/dev --create --boot
	expect_node
}

the_node_is_back_after_a_boot() {
	rmmod xcomm
	rm /dev/xcomm
	boot
	as_user xcomm show devices >/tmp/result
	grep -q '^rxe0' /tmp/result
}

udev_gives_the_kernels_own_node_to_the_group() {
	rmmod xcomm
	rm /dev/xcomm
	in_root modprobe xcomm
	in_root udevadm settle
	expect_node
	rmmod xcomm
}

# The old module stays loaded until it is removed.
upgrade_packages() {
	in_root usermod --append --groups xcomm nobody
	boot
	as_user xcomm stats >/dev/null
	install_packages "$new"
	expect_equal "$old" "$(</sys/module/xcomm/version)"
	rmmod xcomm
}

# Logs, caches and backups may differ.
nothing_is_left() {
	local path base=$work/base

	while read -r path; do
		case $path in
		var/lib/dpkg/info/*xcomm*) ;;
		var/lib/dpkg/* | var/log/* | var/cache/* | etc/*- | etc/.pwd.lock) continue ;;
		esac
		[[ -d $base/$path ]] || cmp -s "$base/$path" "$changes/$path" || echo "left: $path"
	done < <(find "$changes" -printf '%P\n') >/tmp/left
	[[ ! -s /tmp/left ]] || fail "$(</tmp/left)"
	[[ ! -e /dev/xcomm ]]
}

purge_packages() {
	rmmod xcomm
	in_root dpkg --purge "${packages[@]}" >/dev/null
	nothing_is_left
}

# make_in_checkout TARGET: the modules are built already.
make_in_checkout() {
	tar -C "$root/tmp" -xf "$work/source.tar"
	in_root make -s -C /tmp/source -o modules "$1"
	rm -r "$root/tmp/source"
}

make_uninstall() {
	make_in_checkout uninstall
	nothing_is_left
}

case $part in
install)
	tap_plan 7
	tap_test start_system start_system
	tap_test packages_install install_packages "$old"
	tap_test an_outsider_cannot_load_it an_outsider_cannot_load_it
	tap_test a_member_uses_it a_member_uses_it "$old"
	tap_test programs_use_it in_sandbox programs_use_it
	tap_test the_node_is_back_after_a_boot the_node_is_back_after_a_boot
	tap_test udev_sets_the_group udev_gives_the_kernels_own_node_to_the_group
	;;
upgrade)
	tap_plan 4
	tap_test start_system start_system
	tap_test packages_upgrade upgrade_packages
	tap_test a_member_uses_it a_member_uses_it "$new"
	tap_test purge_leaves_nothing purge_packages
	;;
make)
	tap_plan 8
	tap_test start_system start_system
	tap_test make_install make_in_checkout install
	tap_test an_outsider_cannot_load_it an_outsider_cannot_load_it
	tap_test a_member_uses_it a_member_uses_it "$old"
	tap_test programs_use_it in_sandbox programs_use_it FI_PROVIDER_PATH=/usr/local/lib/libfabric
	tap_test make_install_again make_in_checkout install
	tap_test udev_sets_the_group udev_gives_the_kernels_own_node_to_the_group
	tap_test make_uninstall_leaves_nothing make_uninstall
	;;
*) fail "PART must be install, upgrade or make" ;;
esac
tap_end
