#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Changes the interfaces in copies of the checkout. The check must refuse what is
# incompatible, and say what it is; and must pass each way to grow that the manual allows.
# shellcheck disable=SC2016,SC2317 # sed's $, and the tests are called by name
set -u
# shellcheck source=tools/vm/common.sh
source "$(dirname "$0")/../../tools/vm/common.sh"
source "$top/tests/driver/tap.sh"

scratch=$(mktemp -d) || exit
trap 'rm -r "$scratch"' EXIT

types=uapi/xcomm/types.h
header=lib/xcomm/xcomm.h
exports=kernel/include/linux/xcomm.h
wire=kernel/proto/wire/wire.h

# change [FILE SED-SCRIPT]...: enters a fresh copy, and edits it.
change() {
	cd "$top"
	rsync -aR --delete Makefile VERSION kernel lib uapi tools/{cli,make,vm} tests/{abi,driver,fuzz,shim} \
		"$scratch"
	cd "$scratch"
	while (($#)); do
		sed -Ei.before "$2" "$1"
		! cmp -s "$1"{,.before} || die "'$2' changes nothing in $1"
		shift 2
	done
}

# at_end "struct NAME" TEXT: a script that adds the text to that struct, or enum.
at_end() {
	printf '/^%s \\{/,/^}/s/^}/%s\\n}/' "$1" "$2"
}

# A script that makes a field of each struct's first reserved element.
use_reserve='s/(\w+) __reserved\[([0-9]+)\]/\1 novelty, __reserved[\2 - 1]/'

# refused RECORD WORDS [FILE SED-SCRIPT]...
refused() {
	local said

	change "${@:3}"
	! said=$(tests/abi/check "$1") || die "the check passed"
	[[ $said == *"$2"* ]] || die "the check did not say '$2', but: $said"
}

# allowed RECORD [FILE SED-SCRIPT]...
allowed() {
	local said

	change "${@:2}"
	said=$(tests/abi/check "$1") || die "the check failed: $said"
}

library_grows() {
	allowed "$1" \
		$header '/^int xcomm_wake/a int xcomm_novelty(void);' \
		$header "$(at_end 'struct xcomm_region_attr' 'uint64_t novelty;')" \
		$header "$use_reserve" \
		$types "$(at_end 'enum xcomm_atomic_op' XCOMM_ATOMIC_NOVELTY)" \
		$types "$(at_end 'struct xcomm_worker_attr' '__aligned_u64 novelty;')" \
		lib/internal.h '/^\tpid_t creator;/i long novelty;' \
		lib/worker.c '$a int xcomm_novelty(void) { return 0; }' \
		lib/libxcomm.map '$a XCOMM_NEXT { global: xcomm_novelty; } XCOMM_1;'
}

refuses() {
	tap_test "refuses $1" refused "${@:2}"
}

tap_plan 37

refuses "a symbol that is gone" symbols.xml 'xcomm_fence@@XCOMM_1' lib/libxcomm.map '/xcomm_fence;/d'
refuses "another symbol version" symbols.xml 'Removed function' lib/libxcomm.map 's/XCOMM_1/XCOMM_0/'
refuses "another soname" symbols.xml 'SONAME changed' tools/make/programs.mk 's/libxcomm.so.0/libxcomm.so.9/'
wider='/^int xcomm_wait\(/,+1s/unsigned int max/size_t max/'
refuses "a wider parameter" symbols.xml 'xcomm_wait' $header "$wider" lib/poll.c "$wider"
tap_test "allows new symbols" library_grows symbols.xml

refuses "a lost declaration" library.txt 'function xcomm_wake:' $header '/^int xcomm_wake/d'
refuses "a shorter text" library.txt 'XCOMM_SOCKADDR_TEXT_SIZE = 80' $header 's/(TEXT_SIZE) 80/\1 64/'
refuses "a longer region" library.txt 'struct xcomm_region: aligned' $header 's/__reserved\[/&2 + /'
refuses "a change for 32 bits only" library.txt '32-bit struct xcomm_region_attr: aligned' \
	$header 's/^\tuint64_t offset;/\tuint64_t offset __attribute__((aligned(8)));/'
tap_test "allows the library's structs to grow" library_grows library.txt

refuses "another ioctl number" uapi.txt XCOMM_IOC_WAKE uapi/xcomm/ioctl.h 's/0x11\)/0x7f)/'
refuses "another flag" uapi.txt 'XCOMM_SPACE(1) =' $types 's/(SPACE_SHIFT) 24/\1 23/'
refuses "another device" uapi.txt '"/dev/xcomm"' uapi/xcomm/ioctl.h 's|"/dev/xcomm"|"/dev/x"|'
refuses "an attribute in the middle" uapi.txt 'XCOMM_A_PID =' uapi/xcomm/netlink.h '/^\tXCOMM_A_UID,/a \\tXCOMM_A_GID,'
refuses "swapped fields" uapi.txt 'struct xcomm_sqe, offset 64: __u64 key' \
	uapi/xcomm/ring.h 's/u64 key;/u64 region;/; t; s/u64 region;/u64 key;/'
refuses "a lost member of a union" uapi.txt '__u16 atomic_op' uapi/xcomm/ring.h '/__u16 atomic_op;/d'
refuses "a longer completion" uapi.txt 'struct xcomm_completion: aligned' $types '/^\t__u16 flags;/a __u64 novelty;'
refuses "a shorter struct" uapi.txt 'struct xcomm_ioc_accept: aligned to 8, size at least' \
	uapi/xcomm/ioctl.h '/^\t__aligned_u64 request;/,/^}/c };'
refuses "a new field that differs for 32 bits" uapi.txt 'differs for 32-bit' \
	$types "$(at_end 'struct xcomm_worker_attr' 'long novelty[2];')"
refuses "a new field with padding" uapi.txt Wpadded $types "$(at_end 'struct xcomm_worker_attr' '__u32 novelty;')"
tap_test "allows the uapi to grow" allowed uapi.txt \
	$types "$(at_end 'struct xcomm_worker_attr' '__aligned_u64 novelty;')" \
	$types "$use_reserve" \
	$types '/^#define XCOMM_NOTIFY/a #define XCOMM_NOVELTY (1U << 20)' \
	uapi/xcomm/ioctl.h '/^#define XCOMM_IOC_WAKE/a #define XCOMM_IOC_NOVELTY _IO(XCOMM_IOC_TYPE, 0x7f)' \
	uapi/xcomm/netlink.h "$(at_end 'enum xcomm_genl_attr' '\tXCOMM_A_NOVELTY')"

refuses "an export that is gone" exports.txt 'function xcomm_fence:' kernel/api/post.c '/XCOMM\(xcomm_fence\)/d'
refuses "another signature" exports.txt 'function xcomm_cancel:' $exports 's/^void (xcomm_cancel)/int \1/'
refuses "another callback" exports.txt 'has_room' $exports 's/bool (\(\*has_room)/int \1/'
tap_test "allows the exports to grow" allowed exports.txt \
	$exports 's/u64 opaque\[[0-9]+\];/u32 novelty; u64 opaque[999];/' \
	$exports '/^void xcomm_cancel/a void xcomm_novelty(void);' \
	kernel/api/post.c '$a EXPORT_SYMBOL_XCOMM(xcomm_novelty);'

refuses "a frame type in the middle" wire.txt 'true: PROVEN:' $wire 's/each\(PROVEN,/each(NOVELTY, xcomm_frame, 0, NULL, NULL, 0) &/'
refuses "swapped fields of a frame" wire.txt 'true: CREDIT' $wire 's/le64 bytes;/le64 headers;/; t; s/le64 headers;/le64 bytes;/'
refuses "a stricter decoder" wire.txt 'the sample "BYE, in answer"' $wire 's/(BYE, xcomm_frame), 1/\1, 0/'
refuses "the end of this version" wire.txt 'the sample "greeting"' $wire 's/(WIRE_...EST) [0-9]+/\1 99/'
refuses "another worker address" wire.txt 'the sample "worker address"' \
	kernel/proto/wire/destination.c 's/ports\[i \+ 1\]/ports[3 - i]/'
refuses "another tcp record" wire.txt 'true: tcp write:' kernel/transport/tcp/wire.h 's/(TCP_WRITE =) 2/\1 3/'
refuses "another rdma header" wire.txt 'true: rdma packet header:' kernel/transport/rdma/wire.h 's/(STARVED BIT).0./\1(2)/'
tap_test "allows a later version" allowed wire.txt \
	$wire 's/(WIRE_NEWEST) [0-9]+/\1 99/' \
	$wire '/^\teach\(.*\)$/s/$/ each(NOVELTY, xcomm_frame, 0, NULL, NULL, 0)/'

refuses "another option" command.txt 'option of show: pid' tools/cli/admin/show.c 's/"pid", /"process", /'
refuses "another JSON key" command.txt 'JSON: age_ms' tools/cli/admin/schema.c 's/"age_ms"/"age"/'
refuses "another setting" command.txt 'setting peer_memory' kernel/quota/settings.c 's/"peer_memory"/"peers"/'

rewritten_records_pass() {
	change uapi/xcomm/ioctl.h 's/0x11\)/0x7f)/'
	tests/abi/record
	tests/abi/check >/dev/null
	! grep -rF -e "$scratch" -e /tmp/ -e /usr/ tests/abi/records
}

tap_test "rewritten records pass, and name no path" rewritten_records_pass
tap_end
