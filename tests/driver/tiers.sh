# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash disable=SC2046,SC2086 # lists of names
#
# Sourced by tests/run: what each tier runs. Each function tier_* prints lines
# "STAGE PROGRAM[:OPTION,...]"; run-programs has the options, and stages.sh the stages.

# Where the transports differ most.
transport_tests="close_test connect_test death_test rma_test send_test"
# Those of programs, which ask nothing of the module that others do not.
tool_tests="cat_test cli_test diod_test examples_test key_test perf_test run_test"
# What lies above the transports: matching, the interface and the tools.
upper_tests="address_test admin_test cgroup_test entry_test ioctl_test isolation_test length_test
	matching_test netlink_test probe_test quota_test ring_test show_test stall_test text_test
	tuning_test wait_test $tool_tests"
# They need rxe.
rxe_tests="choice_test crowd_test move_test"
# Those that reach kernel/compat/.
compat_tests="9p_test buffer_test connect_test device_test dmabuf_test module_test namespace_test
	netlink_test region_test ring_test rma_test send_test auth_test share_test pin_cache_test
	direct_test mapping_test"
# Those that pages, alignment or the byte order could affect.
foreign_tests="9p_test address_test am_test atomic_test buffer_test connect_test dmabuf_test entry_test
	ioctl_test limits_test module_test netlink_test region_test ring_test rma_test send_test stream_test
	direct_test mapping_test"
polled_tests="am_test matching_test stream_test $transport_tests"
# Those that ud runs in the tier "test".
ud_tests="am_test atomic_test auth_test buffer_test keepalive_test stream_test $transport_tests"
# That tier runs one of these whole, and a sample of the others.
slow_tests="cat_test cli_test crowd_test diod_test length_test perf_test"
# Those that XCOMM_WORKER_DIRECT changes most.
direct_tests="am_test matching_test probe_test wait_test close_test death_test rma_test send_test"
# They add much time to a count of lines, and hardly a line.
uncounted_tests="buffer_test cat_test examples_test isolation_test length_test perf_test probe_test
	text_test wait_test"

# selftests [SUFFIX]: the names of all, or of those in C or in shell.
selftests() {
	basename -a tests/selftests/*_test.${1-*} | cut -d . -f 1
}

ucp_tests() {
	basename -s .c tests/ucp/*_test.c
}

# without "NAME..." NAME...: the latter, less the former.
without() {
	printf '%s\n' "${@:2}" | grep -vxFf <(printf '%s\n' $1)
}

# plan STAGE PROGRAM...
plan() {
	printf "$1 %s\n" "${@:2}"
}

# with OPTIONS PROGRAM...
with() {
	printf "%s:$1\n" "${@:2}"
}

# rotated OPTIONS PROGRAM...: gives each one transport. Three seeds in a row give it all three.
rotated() {
	local transports=(local rdma tcp) turn=$SEED program

	for program in "${@:2}"; do
		echo "$program:${transports[turn++ % 3]}${1:+,$1}"
	done
}

# one_of PROGRAM...: the seed chooses.
one_of() {
	echo "${@:SEED % $# + 1:1}"
}

# half_of PROGRAM...: the next seed gives the others.
half_of() {
	printf '%s\n' "$@" | sed -n "$((SEED % 2 + 1))~2p"
}

plan_static() {
	plan lint tools/lint/run
	plan abi tests/abi/check
	plan fuzz tests/fuzz/run
	plan driver tests/driver/{count,shard}_test.sh
	plan model tests/model/model_test.sh
	plan counting tests/stress/instructions_test.sh
}

# What needs a guest of its own kind.
plan_special() {
	plan install tests/install_test.sh
	plan counting growth_test
	plan scarcity scarcity_test
	plan ipv4 ipv4_test
	plan numa numa_test
	plan hosts hosts_test:local,rdma,tcp,ud
	plan fabric fi_{object,message,memory,option,hmem}_test tests/fabric/{quick,debian13}_test.sh
	plan fabric tests/ucp/programs/quick_test.sh
	plan debug-rxe tests/driver/run-kunit {adapter,peer,call,fifo,unwind}_test
	plan debug-siw iwarp_test
}

tier_check() {
	plan_static
	plan 6.12-rxe $transport_tests $(with brief $(selftests sh))
	plan 6.12-rxe $(rotated brief $(without "$transport_tests" $(selftests c)))
}

tier_test() {
	local sampled

	sampled=$(without "$(one_of $slow_tests)" $slow_tests)
	plan_static
	plan_special
	plan jobs $(with brief $(one_of tests/jobs/*_test.sh))
	plan ucp $(half_of $(rotated '' $(ucp_tests)))
	plan 6.12-rxe $(without "$sampled" $(selftests)) $(with brief $sampled)
	plan 6.12-rxe $(half_of $(rotated poll $polled_tests) $(with ud $ud_tests))
	plan 6.12-rxe $(with local,direct,brief $direct_tests)
	plan debug-rxe fault_test:local,rdma,tcp,ud,brief $(rotated brief $transport_tests)
	plan debug-rxe $(with ud,lossy,brief connect_test $(one_of close_test death_test rma_test send_test))
	plan debug-rxe $(half_of $(rotated brief $(without "$transport_tests $upper_tests choice_test crowd_test" $(selftests))))
	plan debug-rxe $(with local,brief $(half_of choice_test crowd_test $(without "$tool_tests" $upper_tests)))
	plan debug-siw $(with rdma $(half_of $(without death_test $transport_tests)))
	plan 6.1-rxe $(half_of $compat_tests move_test:brief)
	plan 7.3-rxe $(without "$(half_of $compat_tests)" $compat_tests) move_test:brief $(rotated brief sandbox_test)
}

tier_full() {
	local architecture

	plan_static
	plan_special
	plan abi tests/abi/changes_test.sh
	plan old-library examples_test diod_test
	plan new-library examples_test
	plan 6.12-rxe $(selftests) $(with poll $polled_tests) $(with local,direct $(without direct_test $(selftests c)))
	plan 6.1-rxe $(without sandbox_test $(selftests)) # its Landlock knows no TCP
	plan 7.3-rxe $(selftests)
	plan 6.12-rxe $(with ud $(without pin_cache_test $(selftests c)))
	plan debug-rxe fault_test:{local,rdma,tcp,ud} $(with brief $(selftests))
	plan debug-rxe $(with ud,lossy,brief $(without "$upper_tests pin_cache_test" $(selftests c)))
	plan debug-siw $(with rdma,brief $(without "$upper_tests $rxe_tests" $(selftests))) fault_test:rdma
	plan fabric-full tests/fabric/full_test.sh
	plan fabric-debug fi_hmem_test
	plan ucp $(ucp_tests)
	plan ucp-debug $(rotated '' $(ucp_tests))
	plan ucp-reference $(with tcp $(without ucp_own_test $(ucp_tests)))
	plan ucp-programs tests/ucp/programs/full_test.sh
	plan mpis tests/fabric/mpis_test.sh
	plan fabric-hosts tests/fabric/hosts_test.sh
	plan jobs tests/jobs/*_test.sh
	plan jobs-full tests/jobs/large.sh
	plan packaging tests/packaging/run
	for architecture in arm64 ppc64el s390x; do
		plan $architecture-rxe $foreign_tests
	done
	plan byte-order tests/hosts/byte_order_test.sh
}

tier_coverage() {
	plan coverage-rxe $(with brief $(without "$uncounted_tests" $(selftests)) {adapter,peer,call,fifo,unwind}_test)
	plan coverage-rxe tests/driver/run-kunit fault_test:local,rdma,tcp,ud $(with ud,brief $ud_tests)
	plan coverage-siw iwarp_test $(with rdma $(without death_test $transport_tests))
}
