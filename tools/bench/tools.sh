# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# How to run each tool. run_TOOL TRANSPORT TEST BYTES ITERATIONS sets the figures that
# it can in $figure. TEST is a name from "xcomm perf". Servers run on $BENCH_PEER,
# through $BENCH_SHELL, or else here.

# Outstanding messages in a flow, for every tool.
window=64
port=18515
time_limit=${BENCH_TIME_LIMIT:-300}
server_address=${BENCH_PEER:-${XCOMM_TEST_ADDR-}}
# poll or sleep
waiting=poll
# If it is set, ucx_perftest gets xcomm's libucp.
on_xcomm=
declare -A figure

declare -A ucx_transports=([rdma]="rc_verbs,ud_verbs" [tcp]=tcp [local]="posix,sysv,cma"
	[ud]=ud_verbs)
ucx_transports[rdma]=${BENCH_UCX_RDMA:-${ucx_transports[rdma]}}
declare -A ucx_tests=([am_lat]=ucp_am_lat [am_bw]=ucp_am_bw [put_lat]=ucp_put_lat
	[put_bw]=ucp_put_bw [get_lat]=ucp_get [get_bw]=ucp_get [fadd_lat]=ucp_fadd [tag_single]=tag_bw
	[swap_lat]=ucp_swap [cswap_lat]=ucp_cswap [add_bw]=ucp_add)
declare -A perftest_programs=([tag_lat]=ib_send_lat [tag_bw]=ib_write_bw [put_bw]=ib_write_bw
	[get_bw]=ib_read_bw)

die() {
	echo "bench: $*" >&2
	exit 1
}

# serve PORT COMMAND...: some tools say that they wait before they listen, so ask the socket.
serve() {
	local port=$1
	shift

	[[ $* != *"xcomm perf"* ]] || exec "$@" 2>&1
	"$@" >/dev/null &
	trap 'kill "$!"' TERM
	until [[ -n $(ss -Hltn "sport = $port") ]]; do
		kill -0 "$!" 2>/dev/null || exit
		sleep 0.05
	done
	echo "listening on port $port"
	wait "$!"
}

# start_server TRANSPORT COMMAND...: sets $server_log and $server_pid.
start_server() {
	local transport=$1 line script
	shift

	if [[ -z ${BENCH_PEER-} || $transport == local ]]; then
		exec {server_log}< <(serve "$port" "$@")
	else
		script="PATH=${PATH@Q}; $(declare -f serve); serve $port ${*@Q}"
		# shellcheck disable=SC2086 # a command with its options
		exec {server_log}< <(${BENCH_SHELL:-ssh} "$BENCH_PEER" "bash -c ${script@Q}" </dev/null)
	fi
	server_pid=$!
	read -r -u "$server_log" line || true
	[[ $line == "listening on "* ]] || die "the server did not start: $*: $line"
}

end_server() {
	cat <&"$server_log" >&2
	exec {server_log}<&-
	wait "$server_pid" || die "the server failed"
	port=$((port + 1))
}

host_for() {
	if [[ -n ${BENCH_PEER-} && $1 == local ]]; then echo 127.0.0.1; else echo "$server_address"; fi
}

# Further arguments are options. Not jq: in an emulator it takes longer to start than a run lasts.
run_xcomm() {
	local command=(env "XCOMM_TRANSPORTS=$1" timeout "$time_limit" xcomm perf --open) address json name

	[[ $2 != tag_single ]] || set -- "$1" tag_bw "${@:3}" --no-batch
	address=$(host_for "$1"):$port
	start_server "$1" "${command[@]}" --listen "$address"
	json=$("${command[@]}" "$address" --test "$2" --size "$3" --iters "$4" --window "$window" \
		--wait "$waiting" --json "${@:5}") || die "xcomm perf failed"
	end_server
	for name in latency_us p99_us mb_per_s messages_per_s; do
		[[ $json =~ \"$name\":\ *([0-9.]+) ]] || die "xcomm perf gave no $name"
		figure[$name]=${BASH_REMATCH[1]}
	done
}

# ucx_line TEST BYTES ITERATIONS [PERCENTILE]: one test of a batch.
ucx_line() {
	local outstanding=$window

	[[ $1 != *_lat ]] || outstanding=1
	echo "$1-$2 -t ${ucx_tests[$1]:-$1} -s $2 -n $3 -w $((($3 + 9) / 10)) -O $outstanding" \
		"-E $waiting -R ${4:-50}"
}

# ucx_batch TRANSPORT LINES: prints a row for each line, until one fails. Starting it is slow.
ucx_batch() {
	# shellcheck disable=SC2016 # for the shell that runs it
	local command=(env "UCX_TLS=${ucx_transports[$1]}" UCX_LOG_LEVEL=error timeout "$time_limit"
		bash -c 'exec ucx_perftest -b <(echo "$0") "$@"' "$2" -p "$port" -f -v)

	[[ -z $on_xcomm ]] || command=(env "XCOMM_TRANSPORTS=$1" xcomm run --ucx "${command[@]}")
	start_server "$1" "${command[@]}"
	if ! "${command[@]}" "$(host_for "$1")"; then
		echo "bench: ucx_perftest failed" >&2
		# A server that was left polling would slow down the next tool.
		kill "$server_pid" 2>/dev/null || true
	fi
	end_server
}

# Takes the row from $ucx_rows. It has one percentile, and its "MB" is 2^20 bytes.
read_ucx_row() {
	local row

	row=$(awk -F ', *' -v name="$2-$3" '$1 == name { print $3, $5, $7 * 1.048576, $9 }' <<<"$ucx_rows")
	[[ -n $row ]] || return
	read -r 'figure[latency_us]' 'figure[mean_us]' 'figure[mb_per_s]' 'figure[messages_per_s]' <<<"$row"
	figure[p99_us]=${figure[latency_us]}
}

run_ucx() {
	ucx_rows=$(ucx_batch "$1" "$(ucx_line "${@:2}")") && read_ucx_row "$@"
}

# What a failed batch did not reach runs by itself.
run_batched_ucx() {
	read_ucx_row "$@" || run_ucx "$@"
}

# The columns are bytes, iterations, and then least, most and median, or peak, mean and rate.
run_perftest() {
	local command=(timeout "$time_limit" "${perftest_programs[$2]}")
	command+=(--size "$3" --iters "$4" --port "$port" --CPU-freq)
	local row

	[[ $2 == *_lat ]] || command+=(--tx-depth "$window")
	start_server "$1" "${command[@]}"
	row=$("${command[@]}" "$server_address" |
		awk -v size="$3" '$1 == size { print $5, $4 * 1.048576, $5 * 1e6 }')
	end_server
	read -r 'figure[latency_us]' 'figure[mb_per_s]' 'figure[messages_per_s]' <<<"$row"
}

# row CASE UNIT TOOL FIGURE [BYTES]: one line of samples, for report.jq.
row() {
	[[ $4 =~ ^[0-9.]+(e[-+][0-9]+)?$ ]] || die "$3 gave no figure for $1"
	printf '%s\t%s\t%s\t%s\t%s\n' "$1" "$2" "$3" "$4" "${5-}"
}
