# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# The kernel modules, which Kbuild builds in place. DKMS uses this file alone.

KDIR ?= /lib/modules/$(shell uname -r)/build

# To Kbuild, O names the kernel's own output directory.
MAKEOVERRIDES := $(filter-out O=%,$(MAKEOVERRIDES))

# Debian's kernel.release is not what `uname -r` prints; this is.
release = $(shell sed -n 's/.*UTS_RELEASE "\(.*\)"/\1/p' $(KDIR)/include/generated/utsrelease.h)

# A vendor's RDMA stack has a tree for each kernel, and "default" for the running one.
ofed_trees = */$(release) $(release) $(if $(filter $(release),$(shell uname -r)),default)
OFED_DIR ?= $(dir $(firstword $(wildcard $(ofed_trees:%=/usr/src/ofa_kernel/%/Module.symvers))))

modules:
	@test -e $(KDIR)/Makefile || { \
		echo "No kernel headers in $(KDIR): install them, or set KDIR." >&2; exit 1; }
	$(MAKE) -C $(KDIR) M=$(CURDIR) $(if $(OFED_DIR),OFED_DIR=$(abspath $(OFED_DIR))) modules

# What other modules build against. The symbols' versions belong to one kernel.
DEVELDIR ?= /lib/modules/$(release)/xcomm
updates_dir = $(DESTDIR)/lib/modules/$(release)/updates

install-devel: modules
	install -D -m 644 -t $(DESTDIR)$(DEVELDIR) Module.symvers
	install -D -m 644 -t $(DESTDIR)$(DEVELDIR)/include/linux kernel/include/linux/xcomm.h
	install -D -m 644 -t $(DESTDIR)$(DEVELDIR)/include/xcomm uapi/xcomm/types.h

# DKMS copies a checkout with whatever was built in it, and DKMS 3.2 does not clean the copy.
dkms:
	$(MAKE) -f tools/make/modules.mk clean-modules
	$(MAKE) -f tools/make/modules.mk install-devel DESTDIR= DEVELDIR=devel

install-modules: install-devel
	install -D -m 644 -t $(updates_dir) $$(find kernel -name '*.ko')
	$(if $(DESTDIR),,depmod $(release))

# From every kernel, since the one that they were built for may have lost its headers.
uninstall-modules:
	for module in $(wildcard $(DESTDIR)/lib/modules/*/updates/xcomm.ko); do \
		dir=$${module%/updates/*}; \
		rm -rf $$module $$dir/updates/9pnet_xcomm.ko $$dir/xcomm && \
		rmdir --ignore-fail-on-non-empty $$dir/updates \
		$(if $(DESTDIR),,&& depmod $${dir##*/}) || exit; \
	done

clean-modules:
	$(if $(wildcard $(KDIR)/Makefile),$(MAKE) -C $(KDIR) M=$(CURDIR) clean, \
		@echo "No kernel headers in $(KDIR): set KDIR to clean the modules too.")

.PHONY: modules dkms install-devel install-modules uninstall-modules clean-modules
