# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# make [KDIR=...] [XCOMM_DIR=...]: builds xcomm_upcase.ko against an installed xcomm.

KDIR ?= /lib/modules/$(shell uname -r)/build
XCOMM_DIR ?= /lib/modules/$(shell uname -r)/xcomm

modules clean:
	$(MAKE) -C $(KDIR) M=$(CURDIR) KCPPFLAGS=-I$(abspath $(XCOMM_DIR))/include \
		KBUILD_EXTRA_SYMBOLS=$(abspath $(XCOMM_DIR))/Module.symvers $@

.PHONY: modules clean
