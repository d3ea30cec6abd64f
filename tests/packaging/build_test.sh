#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Builds the Debian packages in two versions, and has DKMS compile in a chroot, which
# takes an emulated guest too long: first Debian 12's DKMS, and then Debian 13's.
# Nothing here loads a module or opens the device.
# It leaves what guest_test.sh needs in $out/packaging.
set -u
# shellcheck source=tools/vm/common.sh
source "$(dirname "$0")/../../tools/vm/common.sh"
source "$top/tools/vm/apt.sh"
source "$top/tests/driver/tap.sh"
source "$top/tests/packaging/root.sh"

((EUID == 0)) || die "a chroot needs root"
kernel=$("$top/tools/vm/kernel" 6.12) || exit
release=$(<"$kernel/release")
work=$out/packaging
root=$work/chroot
old=$(<"$top/VERSION")
new=$old.1
devel=/var/lib/dkms/xcomm/kernel-$release-x86_64/devel

# The mounts exist only while the command runs.
in_chroot() {
	# shellcheck disable=SC2016 # for the inner shell
	root=$root unshare --mount bash -ec "$(declare -f in_root)"'
		mount -t proc proc "$root/proc"
		mount --bind -o ro "$cache" "$root$cache"
		in_root "$@"' - "$@"
}

make_chroot() {
	local base

	base=$(cached_root "$kernel")
	rm -rf "$work"
	mkdir -p "$work"
	ln -s "$base" "$work/base"
	cp -a "$base" "$root"
}

packages_build() {
	"$top/tools/build-debs" "$work/$old" &>"$work/$old.log" || die "see $work/$old.log"
	copy_checkout "$work/next"
	sed -i "s/${old//./\\.}/$new/" "$work"/next/{VERSION,dkms.conf,debian/changelog}
	O=build "$work/next/tools/build-debs" "$work/$new" &>"$work/$new.log" || die "see $work/$new.log"
	rm -r "$work"/next "$work"/*/*-dbgsym_*.deb
}

no_package_offers_libucp_to_others() {
	local files

	files=$(dpkg-deb --ctrl-tarfile "$work/$old"/xcomm-ucx_*.deb | tar -t)
	[[ $files == *control* && $files != *shlibs* && $files != *triggers* ]]
}

lintian_has_nothing_to_say() {
	lintian --allow-root --display-info --pedantic --fail-on error,warning,info,pedantic \
		"$work/$old"/*.{dsc,deb}
}

# without_complaint COMMAND...: in the chroot. DKMS succeeds after some failures, such as a hook's.
without_complaint() {
	in_chroot "$@" &>"$work/dkms.log" ||
		die "$(cat "$work/dkms.log" && find "$root/var/lib/dkms" -name make.log -exec tail -n 20 {} +)"
	! grep -E 'Warning|Error|Deprecated|bad exit status' "$work/dkms.log" || die "DKMS complained"
}

# expect_devel DIRECTORY: of the chroot.
expect_devel() {
	grep -q 'xcomm_tag_send' "$root$1/Module.symvers"
	cmp "$top/kernel/include/linux/xcomm.h" "$root$1/include/linux/xcomm.h"
	cmp "$top/uapi/xcomm/types.h" "$root$1/include/xcomm/types.h"
}

# expect_installed VERSION
expect_installed() {
	[[ $(in_chroot dkms status) == "xcomm/$1, $release, x86_64: installed" ]]
	[[ $(in_chroot modinfo -k "$release" -F version xcomm) == "$1" ]]
	[[ $(in_chroot modinfo -k "$release" -F signer 9pnet_xcomm) == DKMS* ]]
	expect_devel "$devel"
}

expect_removed() {
	local left

	left=$(find "$root"/{var/lib/dkms,lib/modules} -path "$root/*xcomm*")
	[[ -z $left ]] || die "left: $left"
}

# installing_compiles VERSION
installing_compiles() {
	cp -r "$work/$1" "$root/tmp"
	without_complaint dpkg --install --recursive "/tmp/$1"
	expect_installed "$1"
}

# installing_compiles_for_the_guest VERSION
installing_compiles_for_the_guest() {
	installing_compiles "$1"
	in_chroot dkms mktarball "xcomm/$1" -k "$release" --archive "/tmp/xcomm-$1.dkms.tar.gz" >/dev/null
	mv "$root/tmp/xcomm-$1.dkms.tar.gz" "$work"
}

# The guest that upgrades starts from this. DKMS's key is not xcomm's to remove.
save_installation() {
	rsync -a --checksum --compare-dest="$work/base/" \
		--exclude={/dev,/tmp,'/var/lib/dkms/mok.*'} "$root/" "$work/installed"
	find "$work/installed" -type d -empty -delete
	tar -C "$work/installed" -cf "$work/installed.tar" .
	rm -r "$work/installed"
}

example_module_builds() {
	rm -rf "$root/tmp/example"
	cp -r "$root/usr/share/doc/libxcomm-dev/examples/module" "$root/tmp/example"
	in_chroot make -s -C /tmp/example KDIR="$kernel/build" XCOMM_DIR="$devel"
	[[ $(modinfo -F depends "$root/tmp/example/xcomm_upcase.ko") == xcomm ]]
}

package_is_purged() {
	without_complaint dpkg --purge xcomm-dkms
	expect_removed
}

clone_is_added() {
	copy_checkout "$root/tmp/clone"
	without_complaint dkms add /tmp/clone
}

clone_installs() {
	without_complaint dkms build "xcomm/$old" -k "$release"
	without_complaint dkms install "xcomm/$old" -k "$release"
	expect_installed "$old"
}

clone_is_removed() {
	without_complaint dkms remove "xcomm/$old" --all
	rm -rf "$root/usr/src/xcomm-$old"
	expect_removed
}

dkms_is_upgraded() {
	local package

	package=$(cached_dkms trixie)
	in_chroot dpkg --install "$package" &>"$work/dpkg.log" || die "$(<"$work/dpkg.log")"
	[[ $(in_chroot dkms --version) == dkms-3.2.* ]]
}

# clone_builds KERNEL: sets $built.
clone_builds() {
	local kernel release

	kernel=$("$top/tools/vm/kernel" "$1")
	release=$(<"$kernel/release")
	without_complaint dkms build "xcomm/$old" -k "$release" --kernelsourcedir "$kernel/build"
	expect_devel "/var/lib/dkms/xcomm/$old/$release/x86_64/devel"
	built=$root/var/lib/dkms/xcomm/$old/$release/x86_64/module
	[[ $(modinfo -F vermagic "$built"/xcomm.ko*) == "$release "* ]]
	[[ $(modinfo -F vermagic "$built"/9pnet_xcomm.ko*) == "$release "* ]]
}

# This vendor has renamed a function, and moved it to a module of its own.
mock_ofed() {
	local ofed

	ofed=$root/usr/src/ofa_kernel/x86_64/$(<"$("$top/tools/vm/kernel" 6.1)/release")
	mkdir -p "$ofed"/include/{rdma,linux}
	echo '#define VENDOR(name) vendor_##name' >"$ofed/include/linux/compat-2.6.h"
	printf '%s\n' '#define ib_register_client VENDOR(ib_register_client)' \
		'#include_next <rdma/ib_verbs.h>' >"$ofed/include/rdma/ib_verbs.h"
	printf '0x1234abcd\t%s\tvendor_core\tEXPORT_SYMBOL\t\n' vendor_ib_register_client ib_unregister_client \
		>"$ofed/Module.symvers"
}

clone_builds_against_a_vendors_stack() {
	mock_ofed
	clone_builds 6.1
	[[ $(modprobe --dump-modversions "$built"/xcomm.ko* | grep -c '^0x1234abcd') == 2 ]]
	[[ $(modinfo -F depends "$built"/xcomm.ko*) == *vendor_core* ]]
}

rpms_have_each_part() {
	local listed part

	"$top/tools/build-rpms" "$work/rpm" --nodeps &>"$work/rpm.log" || die "see $work/rpm.log"
	listed=$(rpm --query --package --queryformat '[%{=NAME} %{FILENAMES}\n]' "$work"/rpm/*.rpm)
	for part in 'xcomm-dkms .*/dkms.conf' 'xcomm-dkms .*/60-xcomm.rules' 'libxcomm .*/libxcomm.so.0' \
		'libxcomm-devel .*/xcomm.pc' 'xcomm-tools /usr/bin/xcomm' 'xcomm-libfabric .*/libxcomm-fi.so' \
		'xcomm-ucx .*/xcomm/ucp/libucp.so.0'; do
		grep -qx "$part" <<<"$listed" || die "there is no $part"
	done
	! rpm --query --package --provides "$work"/rpm/*.rpm | grep libucp
}

# The chroot has no rpm, so this runs the package's scripts as rpm would.
rpm_compiles_and_is_removed() {
	rpm2cpio "$work"/rpm/xcomm-dkms-*.rpm | cpio --quiet -id -D "$root" './usr/src/*'
	without_complaint sh -ec "$(rpm --query --package --queryformat '%{POSTTRANS}' "$work"/rpm/xcomm-dkms-*.rpm)"
	expect_installed "$old"
	without_complaint sh -ec "$(rpm --query --package --queryformat '%{PREUN}' "$work"/rpm/xcomm-dkms-*.rpm)"
	rm -r "$root/usr/src/xcomm-$old"
	expect_removed
}

# As after make, with the modules that the other guests load.
pack_built_checkout() {
	local modules

	modules=$("$top/tools/vm/modules" 6.12)
	copy_checkout "$work/source"
	make -s -C "$work/source" -j"$(nproc)" O=build programs man
	(cd "$modules" && cp --parents Module.symvers kernel/{xcomm,9p/9pnet_xcomm}.ko "$work/source")
	strip -g "$work"/source/kernel/{,9p/}*.ko
	tar -C "$work" -cf "$work/source.tar" source
	rm -r "$work/source" "$root"
}

tap_plan 23
tap_test make_chroot make_chroot
tap_test packages_build packages_build
tap_test no_package_offers_libucp_to_others no_package_offers_libucp_to_others
tap_test lintian_has_nothing_to_say lintian_has_nothing_to_say
tap_test installing_compiles installing_compiles_for_the_guest "$old"
tap_test save_installation save_installation
tap_test upgrading_compiles installing_compiles_for_the_guest "$new"
tap_test example_module_builds example_module_builds
tap_test package_is_purged package_is_purged
tap_test clone_is_added clone_is_added
tap_test clone_builds_for_7.3 clone_builds 7.3
tap_test clone_builds_for_6.1_against_a_vendors_stack clone_builds_against_a_vendors_stack
tap_test clone_is_removed clone_is_removed
tap_test dkms_is_upgraded_to_debian_13s dkms_is_upgraded
tap_test debian_13_installing_compiles installing_compiles "$old"
tap_test debian_13_example_module_builds example_module_builds
tap_test debian_13_package_is_purged package_is_purged
tap_test debian_13_clone_is_added clone_is_added
tap_test debian_13_clone_installs clone_installs
tap_test debian_13_clone_is_removed clone_is_removed
tap_test rpms_have_each_part rpms_have_each_part
tap_test rpm_compiles_and_is_removed rpm_compiles_and_is_removed
tap_test pack_built_checkout pack_built_checkout
tap_end
