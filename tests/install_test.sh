#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Installs into a scratch directory, as a packager would, and uses the result without
# what it was built from. The modules' objects are those of the 6.1 guest.
set -u
# shellcheck source=tools/vm/common.sh
source "$(dirname "$0")/../tools/vm/common.sh"
source "$top/tests/driver/tap.sh"

kernel=$("$top/tools/vm/kernel" 6.1) || exit
scratch=$(mktemp -d) || exit
trap 'rm -rf "$scratch"' EXIT
root=$scratch/root
prefix=/opt/xcomm
modules=$root/lib/modules/$(<"$kernel/release")

export LD_LIBRARY_PATH=$root$prefix/lib

installed_pkg_config() {
	PKG_CONFIG_LIBDIR=$root$prefix/lib/pkgconfig PKG_CONFIG_SYSROOT_DIR=$root pkg-config "$@"
}

install_from_copy() {
	"$top/tools/vm/modules" 6.1 make -s -j"$(nproc)" install \
		O="$scratch/build" KDIR="$kernel/build" DESTDIR="$root" PREFIX="$prefix" >/dev/null
	rm -r "$scratch/build"
}

module_is_under_its_release() {
	local release

	release=$(<"$kernel/release")
	[[ $(modinfo -F vermagic "$root/lib/modules/$release/updates/xcomm.ko") == "$release "* ]]
}

# Kbuild writes beside the sources, so this builds a copy.
example_module_builds() {
	cp -r "$top/Documentation/examples/module" "$scratch/example"
	make -s -C "$scratch/example" KDIR="$kernel/build" XCOMM_DIR="$modules/xcomm"
	[[ $(modinfo -F depends "$scratch/example/xcomm_upcase.ko") == xcomm ]]
}

ninep_module_has_its_alias() {
	[[ $(modinfo -F alias "$modules/updates/9pnet_xcomm.ko") == 9p-xcomm ]]
}

exports_are_gpl_only_and_in_the_selftest() {
	local symbol kind namespace

	grep -q xcomm_connect "$modules/xcomm/Module.symvers"
	while read -r _ symbol _ kind namespace; do
		[[ "$kind $namespace" == "EXPORT_SYMBOL_GPL XCOMM" ]] || die "$symbol: $kind $namespace"
		grep -qw "$symbol" "$top"/tests/module/*.c || die "tests/module/ does not call $symbol"
	done <"$modules/xcomm/Module.symvers"
}

recorded_exports_are_in_the_module() {
	local recorded

	recorded=$(sed -n 's/^function \(\w*\):.*/\1/p' "$top/tests/abi/records/exports.txt")
	[[ -n $recorded ]]
	! grep -vxFf <(cut -f 2 "$modules/xcomm/Module.symvers") <<<"$recorded"
}

versions_agree() {
	local version

	version=$(<"$top/VERSION")
	[[ $(installed_pkg_config --modversion xcomm) == "$version" ]]
	[[ $("$root$prefix/bin/xcomm" --version) == *"$version"* ]]
	grep -qxF "PACKAGE_VERSION=\"$version\"" "$top/dkms.conf"
	[[ $(head -n 1 "$top/debian/changelog") == "xcomm ($version) "* ]]
}

exported_functions() {
	nm -D --defined-only --without-symbol-versions "$root$prefix/lib/libxcomm.so" |
		awk '$2 == "T" { print $3 }'
}

# Naming every exported function also shows that each is declared, with C linkage.
cxx_program() {
	echo '#include <xcomm/xcomm.h>'
	echo 'void (*functions[])() = {'
	exported_functions | sed 's/.*/reinterpret_cast<void (*)()>(&),/'
	echo '};'
	echo 'int main() { return !functions[0]; }'
}

cxx_builds_and_runs() {
	cxx_program >"$scratch/program.cc"
	# shellcheck disable=SC2046 # lists of flags
	g++ -std=c++11 -pedantic -Wall -Wextra -Werror -o "$scratch/program" "$scratch/program.cc" \
		$(installed_pkg_config --cflags --libs xcomm)
	"$scratch/program"
}

# expect_page SECTION NAME TEXT...: man renders it with no warning, and with each TEXT.
expect_page() {
	local page text

	page=$(MANWIDTH=80 man --warnings -M "$root$prefix/share/man" "$1" "$2" 2>"$scratch/warnings") ||
		die "there is no page $2($1)"
	[[ ! -s $scratch/warnings ]] || die "$2($1): $(<"$scratch/warnings")"
	for text in "${@:3}"; do
		[[ $page == *"$text"* ]] || die "$2($1) lacks '$text'"
	done
}

every_function_has_a_page() {
	local names name

	names=$(exported_functions | grep .)
	for name in $names; do
		expect_page 3 "$name" "$name - " '#include <xcomm/xcomm.h>' "$name(" ');'
	done
	expect_page 3type xcomm_completion 'struct xcomm_completion {' 'user_data;'
	expect_page 7 xcomm 'TAGGED MESSAGES' 'ACTIVE MESSAGES' REGIONS
}

every_command_is_on_its_page() {
	local commands

	mapfile -t commands < <("$root$prefix/bin/xcomm" --help | sed -n 's/^  \([a-z]\+\) .*/xcomm \1/p')
	((${#commands[@]}))
	expect_page 1 xcomm "${commands[@]}"
}

# With no module here, it is listed but offers nothing.
libfabric_loads_the_provider() {
	[[ $(FI_PROVIDER_PATH=$root$prefix/lib/libfabric fi_info --list) == *xcomm:* ]]
}

# Its libucp is then the one that a program for UCX gets, and only then.
run_finds_the_private_libucp() {
	local ours=$root$prefix/lib/xcomm/ucp/libucp.so.0

	echo 'void ucp_get_version(void); int main(void) { return !ucp_get_version; }' |
		gcc -w -x c -o "$scratch/for-ucx" - -Wl,--no-as-needed -lucp
	[[ $(ldd "$scratch/for-ucx") != *"$ours"* ]]
	eval "$("$root$prefix/bin/xcomm" run --ucx --env)"
	[[ $(ldd "$scratch/for-ucx" | grep -o '/.*libucp[^ ]*') == "$ours" ]]
	"$scratch/for-ucx"
}

# expect_completions LINE WORDS
expect_completions() {
	local COMP_WORDS COMP_CWORD COMPREPLY

	mapfile -t COMP_WORDS <<<"${1// /$'\n'}"
	COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
	_xcomm "$root$prefix/bin/xcomm" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
	[[ ${COMPREPLY[*]} == "$2" ]] || die "'$1' gave '${COMPREPLY[*]}'"
}

bash_completes() {
	# shellcheck source=dist/xcomm.bash
	source "$root$prefix/share/bash-completion/completions/xcomm"
	expect_completions 'xcomm s' 'send show stats'
	expect_completions 'xcomm --v' --version
	expect_completions 'xcomm show re' 'regions requests'
	expect_completions 'xcomm stats -' '--count --help --interval --json --prometheus --watch'
	expect_completions 'xcomm run --u' --ucx
	expect_completions 'xcomm perf --wait ' 'poll sleep'
	expect_completions 'xcomm perf host:1 --test am_' 'am_lat am_bw'
	expect_completions 'xcomm perf --size ' ''
	expect_completions 'xcomm nonsense -' ''
}

uninstall_leaves_no_file() {
	make -s -C "$top" uninstall KDIR=/nonexistent DESTDIR="$root" PREFIX="$prefix"
	! find "$root" -mindepth 1 \( ! -type d -o -name '*xcomm*' ! -path "$root$prefix" \) | grep .
}

tap_plan 14
tap_test make_install install_from_copy
tap_test module_is_under_its_release module_is_under_its_release
tap_test example_module_builds example_module_builds
tap_test ninep_module_has_its_alias ninep_module_has_its_alias
tap_test exports_are_gpl_only_and_in_the_selftest exports_are_gpl_only_and_in_the_selftest
tap_test recorded_exports_are_in_the_module recorded_exports_are_in_the_module
tap_test versions_agree versions_agree
tap_test cxx_builds_and_runs cxx_builds_and_runs
tap_test every_function_has_a_page every_function_has_a_page
tap_test every_command_is_on_its_page every_command_is_on_its_page
tap_test libfabric_loads_the_provider libfabric_loads_the_provider
tap_test run_finds_the_private_libucp run_finds_the_private_libucp
tap_test bash_completes bash_completes
tap_test uninstall_leaves_no_file uninstall_leaves_no_file
tap_end
