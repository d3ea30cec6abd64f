# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# libucp.so.0, for programs that were built for UCX. It is left out if UCX's headers are missing.

UCPDIR ?= $(LIBDIR)/xcomm/ucp

ucp_library := $(O)/lib/ucp/libucp.so.0
ucp_objects := $(call objects_of,lib/ucp/*.c)
has_ucp_headers := $(shell $(CC) $(CPPFLAGS) $(CFLAGS) -fsyntax-only lib/ucp/api.h 2>/dev/null && echo yes)

# A checkout may have been built on another host.
ifneq ($(has_ucp_headers)$(wildcard $(ucp_library)),)
programs: $(ucp_library)
install-programs: install-ucp
endif

# UCP's header and the tables of operations fix the parameters of most functions.
$(ucp_objects): cflags += -Wno-unused-parameter -pthread
$(ucp_objects): cflags += -fPIC -fno-semantic-interposition -fno-plt $(lto)
$(ucp_library): $(ucp_objects) lib/ucp/libucp.map $(library)
	@mkdir -p $(@D)
	$(link) $(lto) -shared -pthread -Wl,-soname,$(@F) -Wl,--no-undefined \
		-Wl,-Bsymbolic-functions -Wl,--version-script=lib/ucp/libucp.map

install-ucp: $(ucp_library)
	install -D -m 644 -t $(DESTDIR)$(UCPDIR) $(ucp_library)

uninstall-programs: uninstall-ucp
uninstall-ucp:
	rm -f $(DESTDIR)$(UCPDIR)/$(notdir $(ucp_library))
	$(call remove_if_empty,$(DESTDIR)$(UCPDIR) $(DESTDIR)$(LIBDIR)/xcomm)

-include $(ucp_objects:.o=.d)

.PHONY: install-ucp uninstall-ucp
