# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# Sourced, at the top of the checkout, by what builds the module's decoders for user space.

# tests/fuzz/kernel.h has what the decoders use of these.
empty_headers=(compat/config.h net/ipv6.h linux/{bitmap,bvec,highmem,if,in,in6,ktime}.h
	linux/{minmax,mm,module,mutex,net,nospec,poll,spinlock,string,uio,wait}.h
	linux/{bitfield,compiler,completion,kernel,kref,poison,refcount,scatterlist,skbuff,slab}.h
	linux/{bitops,jiffies,math64,rbtree,timer,xarray}.h rdma/rdma_cm.h)

# shim_prepare DIRECTORY: sets $shim_cc to a compiler, which keeps those headers there.
shim_prepare() {
	mkdir -p "$1"/include/{compat,linux,net,rdma}
	touch "${empty_headers[@]/#/$1/include/}"
	ln -sf "$(tools/vm/kernel source)/tools/include/linux/list.h" "$1/include/linux"
	ln -sf "$PWD/tests/fuzz/verbs.h" "$1/include/rdma/ib_verbs.h"
	# Headers in the kernel's style name a struct before they declare it.
	# shellcheck disable=SC2034 # for the caller
	shim_cc=(clang-14 -std=gnu2x -Wall -Werror -Wno-visibility -D_GNU_SOURCE
		-include tests/fuzz/kernel.h -I"$1/include" -Itests/shim -Ikernel -Ikernel/include -Iuapi)
}
