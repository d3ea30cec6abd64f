# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# libxcomm and the xcomm command.

BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
PKG_CONFIG ?= pkg-config
CFLAGS ?= -O2 -g

version := $(file < VERSION)
soname := libxcomm.so.0
cli_packages := libnl-genl-3.0 json-c smartcols

# The tests set WERROR. Its stamp has them compile again what was built without it.
werror := $(if $(WERROR),-Werror)
werror_stamp := $(if $(WERROR),$(O)/obj/werror)

# Kept apart from CFLAGS and LDLIBS, which belong to whoever runs make.
cflags = -std=gnu11 -Wall -Wextra -D_GNU_SOURCE -Iuapi -Ilib
# Otherwise __u64 is no long long on powerpc.
cflags += -D__SANE_USERSPACE_TYPES__
cflags += $(werror)
# Only what waits for the library may link to it.
ldlibs = $(if $(filter $(library),$^),-L$(O)/lib -lxcomm)

objects_of = $(patsubst %.c,$(O)/obj/%.o,$(wildcard $(1)))
system_cflags = $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(1)))
link = $(CC) $(CFLAGS) $(LDFLAGS) -o $@ $(filter %.o,$^) $(ldlibs) $(LDLIBS)

library := $(O)/lib/libxcomm.so
lib_objects := $(call objects_of,lib/*.c)
cli_objects := $(call objects_of,tools/cli/*.c tools/cli/*/*.c)

programs: $(library) $(O)/bin/xcomm

# The dependencies name the variable, since the tests spell the same directory as a full path.
$(O)/obj/%.o: %.c $(wildcard tools/make/*.mk) $(werror_stamp)
	@mkdir -p $(@D)
	$(if $(WERROR),,@rm -f $(O)/obj/werror)
	$(CC) $(cflags) $(CPPFLAGS) $(CFLAGS) -MMD -MP -MT '$$(O)/obj/$*.o' -c -o $@ $<

$(O)/obj/werror:
	@mkdir -p $(@D) && touch $@

# So that an operation that needs no system call is one function. Packing a
# completion's fields into vectors takes more instructions than it saves.
lto := -flto=auto -fno-tree-slp-vectorize
$(lib_objects): cflags += -fPIC -fno-semantic-interposition -fno-plt $(lto)
$(O)/lib/$(soname): $(lib_objects) lib/libxcomm.map
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $(lto) -shared -Wl,-soname,$(soname) -Wl,--no-undefined \
		-Wl,--version-script=lib/libxcomm.map -o $@ $(lib_objects)

$(library): $(O)/lib/$(soname)
	ln -sf $(soname) $@

$(cli_objects): VERSION
# Callbacks have the parameters of their type, as in the kernel.
$(cli_objects): cflags += -Wno-unused-parameter
$(cli_objects): cflags += -DXCOMM_VERSION='"$(version)"'
$(cli_objects): cflags += -Itools/cli $(call system_cflags,$(cli_packages))
$(O)/bin/xcomm: $(cli_objects) $(library)
	@mkdir -p $(@D)
	$(link) $(shell $(PKG_CONFIG) --libs $(cli_packages)) -pthread

completions_dir = $(DESTDIR)$(DATADIR)/bash-completion/completions

install-programs: programs install-library
	install -D -t $(DESTDIR)$(BINDIR) $(O)/bin/xcomm
	install -D -m 644 dist/xcomm.bash $(completions_dir)/xcomm

install-library: $(library)
	install -D -m 644 -t $(DESTDIR)$(INCLUDEDIR)/xcomm $(wildcard uapi/xcomm/*.h lib/xcomm/*.h)
	install -D -m 644 -t $(DESTDIR)$(LIBDIR) $(O)/lib/$(soname)
	ln -sf $(soname) $(DESTDIR)$(LIBDIR)/libxcomm.so
	sed -e 's|@PREFIX@|$(PREFIX)|' -e 's|@LIBDIR@|$(LIBDIR)|' \
		-e 's|@INCLUDEDIR@|$(INCLUDEDIR)|' -e 's|@VERSION@|$(version)|' lib/xcomm.pc.in | \
		install -D -m 644 /dev/stdin $(DESTDIR)$(LIBDIR)/pkgconfig/xcomm.pc
	$(if $(DESTDIR),,ldconfig)

uninstall-programs:
	rm -f $(DESTDIR)$(BINDIR)/xcomm $(completions_dir)/xcomm \
		$(addprefix $(DESTDIR)$(LIBDIR)/,$(soname) libxcomm.so pkgconfig/xcomm.pc)
	rm -rf $(DESTDIR)$(INCLUDEDIR)/xcomm
	$(call remove_if_empty,$(completions_dir) $(dir $(completions_dir)) $(DESTDIR)$(LIBDIR)/pkgconfig)
	$(if $(DESTDIR),,ldconfig)

# O may be a directory that holds other things.
clean-programs:
	rm -rf $(addprefix $(O)/,bin coverage deb docs examples fuzz lib logs man obj packaging release staged tests)
	rm -rf $(addprefix $(O)/,arm64 i386 ppc64el s390x)

-include $(lib_objects:.o=.d) $(cli_objects:.o=.d)

.PHONY: programs install-library install-programs uninstall-programs clean-programs
