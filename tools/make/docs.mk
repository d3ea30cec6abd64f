# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# The manual as HTML, and the man pages. Only the first needs Sphinx.

MANDIR ?= $(DATADIR)/man
RST2MAN ?= rst2man
# Any kernel's will do. Debian's headers of 7.3 lack it, but those of an older kernel may be there.
KERNEL_DOC ?= $(firstword $(wildcard $(addsuffix /scripts/kernel-doc,/usr/lib/linux-kbuild-* $(KDIR))))

docs:
	@tools/install-packages docs
	sphinx-build -q -E -W --keep-going -n Documentation $(O)/docs

man: $(O)/man/man1/xcomm.1 $(O)/man/man7/xcomm.7 $(O)/man/man3.roff

# rst2man's tables are narrow boxes, which groff breaks in the middle or tries to keep on a page.
plain_tables = -e 's/^center;$$/nokeep;/' -e 's/^|l|l|\.$$/l lx./' -e 's/^_$$/.sp/' -e '/^\.TH /a .ad l\n.nh'
print_statuses = sed -nE '/DOC: Statuses/,/\*\//{/DOC:/d; s/^ \*( |$$)//p}' uapi/xcomm/types.h

$(O)/man/man1/xcomm.1: Documentation/man/xcomm.1.rst
$(O)/man/man7/xcomm.7: Documentation/man/xcomm.7.rst uapi/xcomm/types.h
$(O)/man/man1/xcomm.1 $(O)/man/man7/xcomm.7: $(wildcard Documentation/*.rst) tools/make/docs.mk
	@mkdir -p $(@D)
	$(print_statuses) | sed '/^\.\. statuses$$/r /dev/stdin' Documentation/man/$(@F).rst | \
		(cd Documentation/man && $(RST2MAN) --halt=warning --strip-comments \
		--syntax-highlight=none) >$@
	sed -i $(plain_tables) $@

$(O)/man/man3.roff: lib/xcomm/xcomm.h uapi/xcomm/types.h tools/make/man3.awk VERSION
	@test -n "$(KERNEL_DOC)" || { \
		echo "The man pages need a kernel's kernel-doc script: set KERNEL_DOC." >&2; exit 1; }
	rm -rf $(@D)/man3 && mkdir -p $(@D)/man3
	$(KERNEL_DOC) -man -no-doc-sections $(filter %.h,$^) >$@
	awk -v dir=$(@D)/man3 -v version=$(version) -f tools/make/man3.awk $@

man_dirs = $(addprefix $(DESTDIR)$(MANDIR)/man,1 3 7)

install-man: man
	for section in man1 man3 man7; do \
		install -D -m 644 -t $(DESTDIR)$(MANDIR)/$$section $(O)/man/$$section/* || exit; \
	done

uninstall-man:
	rm -f $(addprefix $(DESTDIR)$(MANDIR)/,man1/xcomm.1 man3/xcomm_*.3 man3/xcomm_*.3type man7/xcomm.7)
	$(call remove_if_empty,$(man_dirs))

.PHONY: docs man install-man uninstall-man
