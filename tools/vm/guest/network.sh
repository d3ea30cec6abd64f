# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash disable=SC2154 # the job sets the rest
#
# The guest's links, and the RDMA device on each.

has_ipv6=
[[ ! -d /proc/sys/net/ipv6 ]] || has_ipv6=1

# add_link NETDEV IPV4 IPV6: the RDMA device is numbered like the link.
add_link() {
	ip -batch - <<-EOF
		address add $2/24 dev $1
		${has_ipv6:+address add $3/64 dev $1 nodad}
		link set $1 up
	EOF
	[[ $rdma == none ]] || rdma link add "$rdma${1#xc}" type "$rdma" netdev "$1"
}

set_up_network() {
	# An older rxe looks its checksum up by name, and so has no dependency on it.
	[[ $rdma != rxe ]] || modprobe --quiet crc32_generic || true
	case $rdma in
	rxe) modprobe -a dummy rdma_rxe rdma_ucm ;;
	siw) modprobe -a dummy siw rdma_ucm ;;
	none) modprobe dummy ;;
	esac
	# Link-local addresses too should be usable at once.
	[[ -z $has_ipv6 ]] || echo 0 >/proc/sys/net/ipv6/conf/default/accept_dad
	ip -batch - <<-EOF
		link set lo up
		link add xc0 type dummy
	EOF
	export XCOMM_TEST_NETDEV=xc0 XCOMM_TEST_ADDR=192.0.2.1 XCOMM_TEST_ADDR6=2001:db8::1
	export XCOMM_TEST_RDMA=$rdma
	add_link xc0 "$XCOMM_TEST_ADDR" "$XCOMM_TEST_ADDR6"
}

set_up_peer_links() {
	local link networks=([1]=198.51.100 [2]=203.0.113) other=$((3 - node))

	modprobe virtio_net
	for link in 1 2; do
		ip link set "eth$((link - 1))" name "xc$link"
		add_link "xc$link" "${networks[link]}.$node" "2001:db8:$link::$node"
		export "XCOMM_TEST_LINK${link}_ADDR=${networks[link]}.$node"
		export "XCOMM_TEST_LINK${link}_PEER=${networks[link]}.$other"
	done
}
