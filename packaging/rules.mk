# Manual pages, installation, the source archive and the Debian packages.

PREFIX ?= /usr/local
VERSION := $(shell sed -n 's/.*HUTCH_VERSION "\(.*\)"/\1/p' base/version.h)
MANUAL := $(BUILD)/manual

# The profile is for the folder that this script is in.
PROGRAMS += $(BUILD)/bin/load-apparmor-profile

$(BUILD)/bin/load-apparmor-profile: packaging/load-apparmor-profile
	$(QUIET)install -D -m 755 $< $@

$(BUILD)/tools/write-manual: $(call objects,cli/manual/main.c) $(LIBRARIES)
	$(call link,$(HUTCH_LIBS))

$(MANUAL)/hutch.1: $(BUILD)/tools/write-manual
	$(QUIET)rm -rf $(MANUAL) && $< $(MANUAL)

manual: $(MANUAL)/hutch.1 ## write the manual pages and shell completions into build/manual

commands-page: manual ## write docs/commands.md anew
	cp $(MANUAL)/commands.md docs/commands.md

install: install-launcher ## install everything under DESTDIR and PREFIX (/usr/local)
	@packaging/install builder "$(BUILD)" "$(DESTDIR)$(PREFIX)"

install-launcher: all manual ## install only what a host needs to run images
	@packaging/install launcher "$(BUILD)" "$(DESTDIR)$(PREFIX)"
	@packaging/install monitor "$(BUILD)" "$(DESTDIR)$(PREFIX)"
	@if [ -z "$(DESTDIR)" ] && [ "$$(id -u)" = 0 ] && \
		grep -qsx 1 /proc/sys/kernel/apparmor_restrict_unprivileged_userns; then \
		"$(PREFIX)/lib/hutch/load-apparmor-profile"; fi

dist: ## write the committed sources to build/hutch-VERSION.tar.gz
	@mkdir -p $(BUILD)
	git archive --prefix=hutch-$(VERSION)/ -o $(BUILD)/hutch-$(VERSION).tar.gz HEAD

deb: all manual ## write the Debian packages hutch, hutch-launch and hutch-monitor into build/
	@packaging/deb "$(BUILD)" $(VERSION)

.PHONY: manual commands-page install install-launcher dist deb
