# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# make [KDIR=...]                          the modules, the libraries, the command and the man pages
# make modules | programs | man            only some of them
# make docs                                the manual, as build/docs/index.html
# make install | uninstall | deb | rpm     see Documentation/installing.rst
# make check | test | test-full            the three tiers; see Documentation/testing.rst
# make demo | lint | format                see the same
# make faults | fuzz | soak [KERNEL=kcsan] the long tests; see Documentation/stress.rst
# make coverage [ONLY=...]                 the lines that the tests reach; see the same
# make bench [ONLY=...] [PEER=...]         xcomm beside UCX; see Documentation/performance.rst
# make abi-records                         see Documentation/compatibility.rst
# make clean

O ?= build
PREFIX ?= /usr/local

all: modules programs man
install: install-modules install-programs install-man install-system
uninstall: uninstall-modules uninstall-programs uninstall-man uninstall-system
clean: clean-modules clean-programs

remove_if_empty = for dir in $(1); do test ! -d $$dir || rmdir --ignore-fail-on-non-empty $$dir; done

include tools/make/modules.mk
include tools/make/programs.mk
include tools/make/tests.mk
include tools/make/examples.mk
include tools/make/fabric.mk
include tools/make/ucp.mk
include tools/make/system.mk
include tools/make/docs.mk

deb:
	@tools/install-packages deb
	@tools/build-debs $(O)/deb

rpm:
	@tools/build-rpms $(O)/rpm

demo:
	@tools/install-packages guest
	@tools/demo

check test:
	@tools/install-packages guest checked docs lint mpi
	@tests/run $@

test-full: export DURATION ?= 300
test-full:
	@tools/install-packages guest checked docs lint mpi coverage deb packaging foreign
	@tests/run full
	@tests/coverage
	@tests/9p/run
	@tests/stress/run fuzz
	@tests/stress/run soak
	@KERNEL=kcsan tests/stress/run soak

test-packaging:
	@tools/install-packages guest checked deb packaging
	@ONLY=packaging tests/run full

test-foreign:
	@tools/install-packages guest checked foreign
	@ONLY="arm64-rxe ppc64el-rxe s390x-rxe byte-order" tests/run full

faults fuzz soak:
	@tools/install-packages guest checked
	@tests/stress/run $@

coverage:
	@tools/install-packages guest checked coverage
	@tests/coverage

abi-records:
	@tools/install-packages guest checked
	@tests/abi/record

bench:
	@tools/install-packages bench $(if $(PEER),,guest mpi)
	@tools/bench/run

lint:
	@tools/install-packages docs lint mpi
	@tools/lint/run $(ONLY)

format:
	@tools/install-packages lint
	@tools/lint/format

.PHONY: all install uninstall clean deb rpm demo check test test-full test-packaging test-foreign
.PHONY: faults fuzz soak abi-records coverage bench lint format
.DELETE_ON_ERROR:
