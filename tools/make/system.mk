# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# The group xcomm, and /dev/xcomm for its members.

# udev and systemd look here and in /usr/lib, whatever PREFIX is.
SYSTEMDIR ?= /usr/local/lib

udev_rule = $(DESTDIR)$(SYSTEMDIR)/udev/rules.d/60-xcomm.rules
sysusers_file = $(DESTDIR)$(SYSTEMDIR)/sysusers.d/xcomm.conf
tmpfiles_file = $(DESTDIR)$(SYSTEMDIR)/tmpfiles.d/xcomm.conf
system_files = $(udev_rule) $(sysusers_file) $(tmpfiles_file)

install-system:
	install -D -m 644 dist/xcomm.rules $(udev_rule)
	install -D -m 644 dist/xcomm.sysusers $(sysusers_file)
	install -D -m 644 dist/xcomm.tmpfiles $(tmpfiles_file)
ifndef DESTDIR
	systemd-sysusers $(sysusers_file)
	systemd-tmpfiles --create $(tmpfiles_file)
	test ! -S /run/udev/control || udevadm control --reload
endif

uninstall-system:
	rm -f $(system_files)
	$(call remove_if_empty,$(dir $(system_files)) $(DESTDIR)$(SYSTEMDIR)/udev)
ifndef DESTDIR
	rm -f /dev/xcomm
	! getent group xcomm >/dev/null || groupdel xcomm
endif

.PHONY: install-system uninstall-system
