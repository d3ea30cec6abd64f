#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# xcomm run, with commands that are no MPI, and the messages about variables.
# shellcheck disable=SC2317,SC2016 # the tests are called by name, and have inner shells
set -u
here=$(realpath "$(dirname "$0")")
# shellcheck source=tests/driver/tap.sh
source "$here/../driver/tap.sh"
# shellcheck source=tests/selftests/support/command.sh
source "$here/support/command.sh"
# shellcheck source=tests/selftests/support/plan.sh
source "$here/support/plan.sh"

nothing='xcomm run: warning: xcomm carried nothing on this host; *'

the_commands_status_and_arguments_pass_through() {
	expect_run 7 "$nothing" xcomm run sh -c 'exit 7'
	output=said expect_run 0 "$nothing" xcomm run -- printf '%s|' --env '' 'a b'
	expect_equal '--env||a b|' "$(<said)"
	expect_run 127 'xcomm run: cannot run absent: No such file or directory' xcomm run absent
	expect_run 2 'xcomm run: COMMAND is missing*' xcomm run
}

a_signal_reaches_the_command_and_its_death_is_repeated() {
	start job xcomm run sh -c 'echo started >&2; exec sleep 100'
	read -r -t "$patience" -u "${log[job]}" _
	kill -TERM "${pid[job]}"
	expect_exit job 143 "$nothing"
}

it_says_what_was_carried() {
	echo words >file
	serve xcomm recv "$XCOMM_TEST_ADDR:0" copy
	expect_run 0 'xcomm run: this host sent * in * messages over local' \
		xcomm run xcomm send "$address" file
	expect_exit server 0
}

the_printed_variables_are_those_of_a_run() {
	local ours="$LD_LIBRARY_PATH/libfabric"

	export FI_PROVIDER_PATH="/it's \$odd" FI_PROVIDER=tcp
	(eval "$(xcomm run --env)" && env) | grep -E '^(FI|OMPI|MPIR)_' | sort >printed
	xcomm run env 2>/dev/null | grep -E '^(FI|OMPI|MPIR)_' | sort | diff printed -
	grep -qxF "FI_PROVIDER_PATH=$(realpath "$ours"):/it's \$odd" printed
	grep -qx FI_PROVIDER=xcomm printed
}

open_mpi_passes_the_variables_on_unless_it_is_given_its_own() {
	printf '#!/bin/sh\necho "$OMPI_MCA_mca_base_env_list"\n' >mpirun
	chmod +x mpirun
	expect_equal 'FI_PROVIDER;FI_PROVIDER_PATH;XCOMM_TRANSPORTS' "$(xcomm run ./mpirun 2>/dev/null)"
	expect_equal '' "$(xcomm run ./mpirun -x NAME 2>said)"
	grep -q "add '-x XCOMM_TRANSPORTS'" said
}

with_ucx_the_library_is_preloaded_and_passed_on() {
	local ours

	ours=$(realpath "$LD_LIBRARY_PATH/ucp")
	printf '#!/bin/sh\necho "$LD_PRELOAD $LD_LIBRARY_PATH $OMPI_MCA_mca_base_env_list"\n' >oshrun
	chmod +x oshrun
	expect_equal "libm.so.6:$ours/libucp.so.0 $ours:$LD_LIBRARY_PATH LD_PRELOAD;LD_LIBRARY_PATH;XCOMM_TRANSPORTS" \
		"$(LD_PRELOAD=libm.so.6 xcomm run --ucx ./oshrun 2>/dev/null)"
	xcomm run --ucx ./oshrun -x NAME >/dev/null 2>said
	grep -q "add '-x LD_PRELOAD'" said
	(eval "$(xcomm run --ucx --env)" && env) | grep -E '^(LD|OMPI|MPIR)_' | sort >printed
	xcomm run --ucx env 2>/dev/null | grep -E '^(LD|OMPI|MPIR)_' | sort | diff printed -
}

with_ucx_a_library_that_cannot_be_preloaded_is_an_error() {
	mkdir 'a b'
	cp "$LD_LIBRARY_PATH/libxcomm.so.0" 'a b'
	LD_LIBRARY_PATH='a b' expect_run 1 '*libucp.so.0 is not installed*' xcomm run --ucx true
	cp -r "$LD_LIBRARY_PATH/ucp" 'a b'
	LD_LIBRARY_PATH='a b' expect_run 1 '*its path has a space or a colon' xcomm run --ucx true
}

a_bad_or_misspelt_variable_is_named() {
	XCOMM_KEEPALIVE=30 expect_run 1 'xcomm: XCOMM_KEEPALIVE takes a time such as *' xcomm run true
	XCOMM_LANE=2 xcomm run true 2>said
	grep -q "^xcomm: ignoring the variable XCOMM_LANE; 'xcomm config' lists" said
	XCOMM_LANES=2 xcomm config >table
	grep -Eq '^XCOMM_LANES +2 +a number from 1 to 4' table
}

on_every_guest local it_says_what_was_carried
on local the_commands_status_and_arguments_pass_through \
	a_signal_reaches_the_command_and_its_death_is_repeated the_printed_variables_are_those_of_a_run \
	open_mpi_passes_the_variables_on_unless_it_is_given_its_own a_bad_or_misspelt_variable_is_named \
	with_ucx_the_library_is_preloaded_and_passed_on with_ucx_a_library_that_cannot_be_preloaded_is_an_error
run_plan "$@"
tap_end
