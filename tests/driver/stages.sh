# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# Sourced by tests/run: where each stage's programs run.

# in_guest [OPTION...] -- COMMAND...
in_guest() {
	tools/vm/run --timeout "${TIMEOUT:-1800}" "$@"
}

# in_stage STAGE PREFIX COMMAND...: a stage may leave files whose names start with PREFIX.
in_stage() {
	local stage=$1 prefix=$2 command=(-- "${@:3}")

	case $stage in
	lint | abi | fuzz | driver | model | install | packaging) "${@:3}" ;;
	counting) in_guest --count-instructions "${command[@]}" ;;
	scarcity) in_guest --rdma none --memory 256M "${command[@]}" ;;
	ipv4) in_guest --no-ipv6 "${command[@]}" ;;
	numa) in_guest --numa "${command[@]}" ;;
	hosts) in_guest --peer-kernel 6.1 --peer-command echo_server "${command[@]}" ;;
	fabric) tests/fabric/fetch-debian13 && tests/ucp/programs/build && in_guest --fabric-tests "${command[@]}" ;;
	fabric-full) in_guest --fabric-tests "${command[@]}" ;;
	fabric-debug) in_guest --fabric-tests --kernel debug "${command[@]}" ;;
	ucp) in_guest --fabric-tests -- tests/ucp/on xcomm "${@:3}" ;;
	ucp-debug) in_guest --fabric-tests --kernel debug -- tests/ucp/on xcomm "${@:3}" ;;
	ucp-reference) in_guest --fabric-tests -- tests/ucp/on ucx "${@:3}" ;;
	ucp-programs) tests/ucp/programs/build conda && in_guest --fabric-tests --memory 4G "${command[@]}" ;;
	old-library | new-library)
		tests/abi/build-release || return
		# shellcheck disable=SC2016,SC2154 # the guest's PATH; common.sh sets $out
		in_guest -- bash -c 'PATH=$0:$PATH exec "$@"' "$out/release/$stage" "${@:3}"
		;;
	mpis) tests/fabric/fetch-mpis && in_guest --fabric-tests --memory 4G "${command[@]}" ;;
	fabric-hosts)
		in_guest --fabric-tests --peer-command "tests/fabric/remote-shell --serve 3" "${command[@]}"
		;;
	# In Linux 6.12, rxe works only in the first network namespace.
	jobs | jobs-full) in_guest --fabric-tests --kernel 7.3 --memory 4G "${command[@]}" ;;
	byte-order)
		in_guest --peer-kernel s390x --peer-command "tests/hosts/byte_order_test.sh --serve" \
			"${command[@]}"
		;;
	coverage-*) in_guest --kernel debug --rdma "${stage#*-}" --coverage "$prefix.counts" "${command[@]}" ;;
	*) in_guest --kernel "${stage%-*}" --rdma "${stage##*-}" "${command[@]}" ;;
	esac
}
