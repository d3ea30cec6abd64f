#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# A counter that overlooked a failure would turn every other test green.
set -u
cd "$(dirname "$0")/../.." || exit
source tests/driver/tap.sh

# counts "PASSED FAILED" LOG [RUNNER_STATUS]
counts() {
	local counted

	counted=$(printf '%b' "$2" |
		awk -f tests/driver/count.awk -v label=l -v programs=p -v runner_status="${3:-0}")
	[[ "$(grep -c ^passed <<<"$counted") $(grep -c ^failed <<<"$counted")" == "$1" ]] ||
		{ echo "$counted" && false; }
}

# program_counts "PASSED FAILED" OUTPUT [STATUS]
program_counts() {
	counts "$1" "--- begin p\n$2\n--- end p, status ${3:-0}\n"
}

suite='KTAP version 1\n1..1\n    KTAP version 1\n    1..2\n    ok 1 a\n'

tap_plan 16
tap_test passes program_counts "2 0" '1..2\nok 1 a\n# not ok\nok 2 b'
tap_test failure program_counts "1 1" '1..2\nok 1 a\nnot ok 2 b' 1
tap_test skip program_counts "0 1" '1..1\nok 1 a # SKIP no device'
tap_test unmet_plan program_counts "1 1" '1..2\nok 1 a'
tap_test no_plan program_counts "1 1" 'ok 1 a'
tap_test empty_plan program_counts "0 1" '1..0'
tap_test bail_out program_counts "1 1" '1..1\nok 1 a\nBail out!'
tap_test crash_after_results program_counts "1 1" '1..1\nok 1 a' 139
tap_test suites program_counts "4 0" "$suite    ok 2 b\nok 1 s\n$suite    ok 2 b\nok 1 t"
tap_test failed_case program_counts "1 1" "$suite    not ok 2 b\nnot ok 1 s"
tap_test failed_suite program_counts "2 1" "$suite    ok 2 b\nnot ok 1 s"
tap_test missing_case program_counts "1 1" "${suite}ok 1 s"
tap_test parameters program_counts "3 0" "$suite        ok 1 x\n        ok 2 y\n    ok 2 b\nok 1 s"
tap_test unfinished counts "1 1" '--- begin p\n1..1\nok 1 a\n'
tap_test never_ran counts "0 1" ''
tap_test guest_failure counts "1 1" '--- begin p\n1..1\nok 1 a\n--- end p, status 0\n' 125
tap_end
