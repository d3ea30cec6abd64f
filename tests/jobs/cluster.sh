# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# Sourced, in a guest, by the tests of whole jobs. It makes a cluster whose nodes are network
# namespaces, and runs jobs there as an ordinary user. Documentation/jobs.rst is its manual.
source tests/driver/tap.sh
source tests/selftests/support/command.sh
source tests/fabric/common.sh

user=61000
memlock_kib=8192
job_seconds=$((${XCOMM_TEST_SLOW:-0} ? 600 : 120))
network=198.51.100
checkpoints=()
nr_nodes=0
more_bridges=0

# The checkout may be out of the user's reach, so the user sees the programs elsewhere.
prepare_guest() {
	mkdir -p /run/{build,jobs,uts}
	mountpoint -q /run/build || mount --bind "$LD_LIBRARY_PATH/.." /run/build
	mountpoint -q /run/jobs || mount --bind tests/jobs /run/jobs
	export PATH=/run/build/bin:/run/build/tests:$PATH LD_LIBRARY_PATH=/run/build/lib
	export FI_PROVIDER_PATH=/run/build/lib/libfabric SHELL=/bin/bash
	chgrp "$user" /dev/xcomm
	chmod g+rw /dev/xcomm
	echo '+cpu +cpuset' >/sys/fs/cgroup/cgroup.subtree_control
	# For xcomm monitor, which must lose no event.
	echo $((8 << 20)) >/proc/sys/net/core/rmem_max
	# rxe stands in for an adapter, which jobs would use unasked.
	xcomm config software_rdma 1
	modprobe -a bridge dummy veth sch_netem
}

# root_on NODE COMMAND...
root_on() {
	nsenter --net="/run/netns/node$1" --uts="/run/uts/node$1" "${@:2}"
}

# on NODE COMMAND...: as the user, in the node's cgroup.
on() (
	echo 0 >"/sys/fs/cgroup/node$1/cgroup.procs"
	ulimit -l "$memlock_kib"
	exec nsenter --net="/run/netns/node$1" --uts="/run/uts/node$1" --setuid="$user" --setgid="$user" "${@:2}"
)

address_of() {
	echo "$network.$1"
}

container_bridges() {
	local i

	for ((i = 0; i < more_bridges; i++)); do
		echo "link add br$i up type bridge"
		echo "link add container$i up master br$i type dummy"
		echo "address add 172.$((18 + i)).0.1/16 dev br$i"
	done
}

# The idle bridges are older than the real link, as on a host whose containers start early.
add_node() {
	local node=$1

	ip netns add "node$node"
	touch "/run/uts/node$node"
	unshare --uts="/run/uts/node$node" hostname "node$node"
	mkdir "/sys/fs/cgroup/node$node"
	ip -netns "node$node" -batch - <<-EOF
		link set lo up
		link add docker0 up type bridge
		address add 172.17.0.1/16 dev docker0
		link add virbr0 up type bridge
		address add 192.168.122.1/24 dev virbr0
		$(container_bridges)
		link add eth0 up type veth peer name port$node netns switch
		address add $(address_of "$node")/24 dev eth0
	EOF
	ip -netns switch link set "port$node" master switch up
	root_on "$node" rdma link add "rxe$node" type rxe netdev eth0
}

# The monitor is ready once it has said so.
watch_node() {
	output=connections.$1 start "monitor$1" nsenter --net="/run/netns/node$1" xcomm monitor --json
	read -r -t "$patience" -u "${log[monitor$1]}" _ || fail "the monitor did not start"
}

end_processes_of() {
	echo 1 >"/sys/fs/cgroup/node$1/cgroup.kill"
	while grep -qx 'populated 1' "/sys/fs/cgroup/node$1/cgroup.events"; do
		sleep 0.05
	done
}

remove_cluster() {
	local node

	# Bash would announce each death.
	exec 2>/dev/null
	for ((node = 1; node <= nr_nodes; node++)); do
		end_processes_of "$node"
	done
	for ((node = 1; node <= nr_nodes; node++)); do
		rmdir "/sys/fs/cgroup/node$node"
		root_on "$node" rdma link delete "rxe$node"
		umount "/run/uts/node$node"
	done
	ip -all netns delete
}

# nodes COUNT: joins that many by a switch. Node N has the address $network.N on eth0.
nodes() {
	chown "$user" .
	mkfifo -m 666 reached proceed
	at_exit remove_cluster
	ip netns add switch
	ip -netns switch link add switch up type bridge
	while ((nr_nodes < $1)); do
		add_node $((++nr_nodes))
		watch_node "$nr_nodes"
	done
	connections_before=$(all_connections)
}

# link NODE [NETEM-OPTION...]: as in "link 1 delay 5ms loss 1% rate 8mbit", in both
# directions. With no option the link is perfect again.
link() {
	tc -netns "node$1" qdisc replace dev eth0 root netem limit 100000 "${@:2}"
	tc -netns switch qdisc replace dev "port$1" root netem limit 100000 "${@:2}"
}

# outage NODE SECONDS: returns as it starts.
outage() {
	link "$1" loss 100%
	(sleep "$2" && link "$1") 3<&- 4<&- &
}

# drop_rdma NODE: as a firewall would, with no word to the sender.
drop_rdma() {
	tc -netns switch qdisc add dev "port$1" ingress
	tc -netns switch filter add dev "port$1" ingress protocol ip u32 \
		match ip protocol 17 0xff match ip dport 4791 0xffff action drop
}

# configure SETTING VALUE: until the test ends.
configure() {
	undo+="; xcomm config $1 default"
	xcomm config "$1" "$2"
}

# packets_sent NODE
packets_sent() {
	ip -netns "node$1" -json -statistics link show eth0 | jq '.[0].stats64.tx.packets'
}

# limit NODE FILE VALUE: sets a file of the node's cgroup, such as memory.max or cpu.max.
limit() {
	echo "${*:3}" >"/sys/fs/cgroup/node$1/$2"
}

# cgroup_count NODE FILE KEY
cgroup_count() {
	sed -n "s/^$3 //p" "/sys/fs/cgroup/node$1/$2"
}

# await COMMAND...
await() {
	local limit=$((SECONDS + job_seconds))

	until "$@"; do
		((SECONDS < limit)) || fail "gave up waiting for: $*"
		sleep 0.2
	done
}

# at_checkpoints COMMAND...: the next job waits for one of these at each of its checkpoints.
at_checkpoints() {
	checkpoints=("$@")
}

show_stall() {
	local node

	for ((node = 1; node <= nr_nodes; node++)); do
		root_on "$node" xcomm show endpoints | head -n 20
		root_on "$node" xcomm show requests | head -n 20
	done
}

# run_job COMMAND...: fails unless it succeeds in time, having reached each checkpoint.
run_job() {
	local news

	{ "$@" 3<&- 4<&- && echo succeeded >&3 || echo "failed with status $?" >&3; } &
	while read -r -t "$job_seconds" -u 3 news && [[ $news == reached ]]; do
		((${#checkpoints[@]} == 0)) || eval "${checkpoints[0]}"
		checkpoints=("${checkpoints[@]:1}")
		echo >&4
	done
	[[ -n $news ]] || show_stall
	[[ $news == succeeded ]] || fail "the job ${news:-stood still for $job_seconds s}"
	((${#checkpoints[@]} == 0)) || fail "the job did not reach: ${checkpoints[0]}"
} 3<>reached 4<>proceed

# start_ranks "RANKS..." CASE
start_ranks() {
	local size=$((${1// /+})) first=0 node=1 count

	install -o "$user" /dev/null board
	for count in $1; do
		on "$node" job-ranks "$size" "$first" "$count" "$2" &
		((first += count, ++node))
	done
	for count in $1; do
		wait -n || return
	done
}

# ranks "RANKS..." CASE: runs a case of tests/jobs/ranks/, with so many ranks on each node.
ranks() {
	run_job start_ranks "$@"
}

# mpirun starts its daemons through these, as it would through sshd.
serve_shells() {
	local node

	for ((node = 2; node <= nr_nodes; node++)); do
		[[ ! -S node$node.shell ]] || continue
		{ on "$node" socat "UNIX-LISTEN:node$node.shell,fork" EXEC:bash,nofork || true; } 2>/dev/null &
		until [[ -S node$node.shell ]]; do
			sleep 0.05
		done
	done
}

# mpi "RANKS..." CASE...: runs cases of tests/fabric/mpi/, over xcomm or over Open MPI's own TCP.
mpi() {
	local node=0 count hosts='' launcher=(xcomm run mpirun)

	touch ran-mpi
	[[ -z ${CONTROL-} ]] ||
		launcher=(mpirun --mca pml ob1 --mca btl "self,tcp" --mca btl_tcp_if_include eth0 --mca osc pt2pt)
	for count in $1; do
		hosts+=,node$((++node)):$count
	done
	serve_shells
	run_job on 1 "${launcher[@]}" --host "${hosts#,}" --mca plm_rsh_agent /run/jobs/remote-shell \
		--leave-session-attached --mca oob_tcp_if_include eth0 --mca mpi_yield_when_idle 1 \
		"$(command -v mpi-cases)" "${@:2}"
}

all_connections() {
	xcomm stats --json | jq '[.[].connections | numbers] | add'
}

# Prints "TRANSPORT NODE ADDRESS WHY" for each connection that a node has made, once the
# monitors have seen both ends of as many as the module has counted.
connections() {
	local counted=$(($(all_connections) - connections_before)) limit=$((SECONDS + patience))

	until (($(awk '/"event": *"connected"/ { n++ } END { print n + 0 }' connections.*) >= counted)); do
		((SECONDS < limit)) || fail "the monitors missed some of $counted ends of connections"
		sleep 0.05
	done
	jq -r 'select(.event == "connected" and (.accepted | not)) |
		"\(.transport) node\(input_filename | split(".")[1]) \(.remote | sub(":[0-9]+$"; "")) \(.why)"' \
		connections.*
}

# expect_connections TRANSPORT=COUNT...: these carried the connections so far, and nothing else did.
expect_connections() {
	local listed

	touch checked
	listed=$(connections | sort)
	[[ -z $listed ]] || uniq -c <<<"$listed"
	[[ -z ${CONTROL-} ]] || set --
	expect_equal "$(xargs -n 1 <<<"$*" | sort | xargs)" \
		"$(awk 'NF { n[$1]++ } END { for (t in n) print t "=" n[t] }' <<<"$listed" | sort | xargs)"
}

run_checked() {
	# For run_on_cluster, since the sandbox goes.
	at_exit '[[ ! -e ran-mpi ]] || touch /run/ran-mpi'
	"$@"
	[[ -e checked ]] || fail "the test did not say which connections it expects"
}

# A failed MPI job is run again without xcomm, which tells a wrong test from a fault.
run_on_cluster() {
	local status

	set +e
	rm -f /run/ran-mpi
	(set -e && in_sandbox run_checked "$@")
	status=$?
	[[ $status != 0 && -e /run/ran-mpi && -z ${CONTROL-} ]] || return "$status"
	(set -e && CONTROL=1 in_sandbox run_checked "$@")
	echo "over Open MPI's own TCP, the same test ends with status $?"
	return "$status"
}

# For the tests that run on each. A brief run takes one, by the seed.
transports=(rdma tcp)
# shellcheck disable=SC2034 # for the tests
[[ -z ${XCOMM_TEST_BRIEF-} ]] || transports=("${transports[XCOMM_TEST_SEED % 2]}")

# run_tests PATTERN "TEST [ARGUMENT...]"...: runs those that match a regular expression.
run_tests() {
	local tests test

	mapfile -t tests < <(printf '%s\n' "${@:2}" | grep -E "$1")
	prepare_guest
	tap_plan ${#tests[@]}
	for test in "${tests[@]}"; do
		SECONDS=0
		# shellcheck disable=SC2086 # with its arguments
		tap_test "${test//_/ }" run_on_cluster $test
		echo "# that took $SECONDS s"
	done
	tap_end
}
