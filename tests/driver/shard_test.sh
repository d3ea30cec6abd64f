#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# A program that the plan or the sharding dropped would never fail.
# shellcheck disable=SC2317 # the tests are called by name
set -u
cd "$(dirname "$0")/../.." || exit
source tests/driver/tap.sh
source tests/driver/tiers.sh

SEED=1

shard() {
	awk -f tests/driver/shard.awk "$1" -
}

each_planned_program_is_in_one_shard() {
	diff <(tier_full | sort -u) \
		<(tier_full | shard tests/times | awk '{ for (i = 4; i <= NF; i++) print $3, $i }' | sort)
}

shards_are_of_about_equal_length() {
	diff <(plan s a b:tcp c d | shard <(printf 's %s\n' 'a 99' 'b 199' 'c 79' 'd 19')) - <<-EOF
		200 s.1 s b:tcp
		200 s.2 s a c d
	EOF
}

six_seeds_run_every_selftest_whole_and_under_the_checkers() {
	local name planned

	planned=$(tier_test)
	for name in $(selftests); do
		grep -qxE "6.12-rxe $name(:brief)?" <<<"$planned"
	done
	planned=$(for SEED in {1..6}; do tier_test; done)
	for name in $(selftests); do
		grep -qxF "6.12-rxe $name" <<<"$planned"
	done
	# The checkers watch the kernel, and the tools ask nothing new of it.
	for name in $(selftests | grep -vxFf <(xargs -n 1 <<<"$tool_tests")); do
		grep -q "^debug-rxe $name:" <<<"$planned"
	done
}

three_seeds_rotate_through_every_transport() {
	[[ $(for SEED in 7 8 9; do rotated '' a b; done | sort | xargs) == "$(echo {a,b}:{local,rdma,tcp})" ]]
}

six_seeds_run_each_test_of_libucp_on_every_transport() {
	diff <(for SEED in {1..6}; do tier_test; done | grep '^ucp ' | sort) \
		<(ucp_tests | sed 's/.*/ucp &:local\nucp &:rdma\nucp &:tcp/' | sort)
}

tests=(six_seeds_run_each_test_of_libucp_on_every_transport
	each_planned_program_is_in_one_shard shards_are_of_about_equal_length
	six_seeds_run_every_selftest_whole_and_under_the_checkers three_seeds_rotate_through_every_transport)
tap_plan ${#tests[@]}
for test in "${tests[@]}"; do
	tap_test "$test" "$test"
done
tap_end
