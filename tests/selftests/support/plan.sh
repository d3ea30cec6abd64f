# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# Which of a script's tests run on which transports and in which guests.

plan=()

# on_every_guest "TRANSPORTS..." TEST...: plans each test once with each value of XCOMM_TRANSPORTS.
on_every_guest() {
	local test transports

	for test in "${@:2}"; do
		for transports in $1; do
			plan+=("$test $transports")
		done
	done
}

# The same, for tests that one guest is enough for.
on() {
	[[ -n ${XCOMM_TEST_BRIEF-} ]] || on_every_guest "$@"
}

# run_plan [PATTERN]: runs the planned tests, or those that match a regular expression.
run_plan() {
	local entry test

	mapfile -t plan < <(printf '%s\n' "${plan[@]}" | grep -E "${1-}")
	tap_plan "${#plan[@]}"
	for entry in "${plan[@]}"; do
		test=${entry% *}
		export XCOMM_TRANSPORTS=${entry#* }
		tap_test "${test//_/ } ($XCOMM_TRANSPORTS)" in_sandbox "$test"
	done
}
