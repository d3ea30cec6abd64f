# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

xcomm-root := $(abspath $(src))

subdir-ccflags-y := -I$(xcomm-root)/kernel -I$(xcomm-root)/kernel/include -I$(xcomm-root)/uapi
subdir-ccflags-y += -I$(abspath $(obj))/kernel
subdir-ccflags-y += -DXCOMM_VERSION='"$(shell cat $(xcomm-root)/VERSION)"'

# A vendor's RDMA stack. Only NOSTDINC_FLAGS comes before the kernel's own headers.
ifdef OFED_DIR
$(foreach file,Module.symvers include/rdma/ib_verbs.h, \
	$(if $(wildcard $(OFED_DIR)/$(file)),,$(error OFED_DIR: there is no $(OFED_DIR)/$(file))))
NOSTDINC_FLAGS += -I$(OFED_DIR)/include -I$(OFED_DIR)/include/uapi
subdir-ccflags-y += $(addprefix -include ,$(wildcard $(OFED_DIR)/include/linux/compat-2.6.h))
KBUILD_EXTRA_SYMBOLS += $(OFED_DIR)/Module.symvers
endif

obj-m += kernel/

# tools/vm/modules asks for these, which only the guests load.
ifdef XCOMM_TEST_MODULES
obj-m += tests/exporter/ tests/module/ tests/tarpit/ Documentation/examples/module/
obj-m += $(if $(CONFIG_KUNIT),tests/kunit/)
# Distributions set CONFIG_KUNIT too, and their xcomm.ko must not export its insides.
subdir-ccflags-y += $(if $(CONFIG_KUNIT),-DXCOMM_KUNIT)
# These need the header that kernel/ generates.
$(obj)/tests/exporter $(obj)/tests/kunit: | $(obj)/kernel
endif
