#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Searches every state of the models of <xcomm/direct.h>, with spin. A model that still passed
# without one of its rules would prove nothing about that rule.
#
# To see why one is needed, in a copy of this folder:
#   spin -DWITHOUT=widen -run match.pml && spin -DWITHOUT=widen -t -p match.pml
# shellcheck disable=SC2317 # the tests are called by name
set -u
cd "$(dirname "$0")/../.." || exit
source tests/driver/tap.sh

work=$(mktemp -d) || exit
trap 'rm -rf "$work"' EXIT
cp tests/model/*.pml tests/model/rules.h "$work" && cd "$work" || exit

rules() {
	sed -zn 's/.*mtype = { none,\([^}]*\)}.*/\1/p' "$1.pml" | tr -d ',\0'
}

# search MODEL RULE COMPILER_FLAG HASH_BITS
search() {
	spin "-DWITHOUT=$2" -a "$1.pml"
	cc "$3" -w -DSAFETY -DNOFAIR -DMEMLIM=1024 -o pan pan.c
	./pan -n -m20000 "-w$4" >report
}

# The verifier's exit status tells nothing, and it counts no error if it runs out of room.
holds() {
	search "$1" none -O1 22
	if ! grep -q 'errors: 0$' report || grep -q 'not completed\|too small\|MEMLIM' report; then
		cat report
		return 1
	fi
	grep -o '[0-9].* states, stored' report
}

# Breadth first, since these faults are a few steps deep.
fails_without() {
	search "$1" "$2" -DBFS 19
	grep -q '^pan:1: assertion violated' report || { cat report && false; }
}

tests=()
for file in *.pml; do
	model=${file%.pml}
	tests+=("$model holds")
	for rule in $(rules "$model"); do
		tests+=("$model fails_without $rule")
	done
done
tap_plan ${#tests[@]}
for test in "${tests[@]}"; do
	read -r model check rule <<<"$test"
	tap_test "$test" "$check" "$model" "$rule"
done
tap_end
