# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# The manual's examples, for the tests. They are built as a user builds them: with
# pkg-config, against an installed library, and with nothing else of the checkout.

staged := $(abspath $(O))/staged
staged_pkg_config = PKG_CONFIG_SYSROOT_DIR=$(staged) PKG_CONFIG_PATH= \
	PKG_CONFIG_LIBDIR=$(staged)$(LIBDIR)/pkgconfig $(PKG_CONFIG)
staged_library := $(staged)$(LIBDIR)/$(soname)

examples := $(patsubst Documentation/examples/%.c,$(O)/examples/example-%,$(wildcard Documentation/examples/*.c))

define build_as_user
@mkdir -p $(@D)
$(CC) -Wall -Wextra $(werror) $(CFLAGS) $(LDFLAGS) -o $@ $< $$($(staged_pkg_config) --cflags --libs xcomm)
endef

examples: $(examples)

$(staged_library): $(library) $(wildcard uapi/xcomm/*.h lib/xcomm/*.h) lib/xcomm.pc.in
	$(MAKE) install-library DESTDIR=$(staged)

$(O)/examples/example-upcase: Documentation/examples/module/upcase.h
$(examples): $(O)/examples/example-%: Documentation/examples/%.c $(staged_library)
	$(build_as_user)

$(O)/tests/narrow: tests/i386/narrow.c $(staged_library)
	$(build_as_user)

# The kernel's headers for x86 serve both widths.
i386-programs:
	$(MAKE) O=$(O)/i386 CC="$(CC) -m32 -idirafter /usr/include/x86_64-linux-gnu" \
		examples $(O)/i386/tests/narrow

test-programs: $(if $(filter x86_64-%,$(shell $(CC) -dumpmachine)),i386-programs)

.PHONY: examples i386-programs
