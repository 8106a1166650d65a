# The kit's files and the released kits are compiled into hutch, byte for byte.

KIT_PATHS := $(sort $(shell find $(wildcard guest) /dev/null -name '*.[ch]' -o -name '*.py') \
	$(wildcard kernels/*.config kernels/*/*.config kernels/*/*.features kernels/*/*.patch) \
	$(filter-out %~ %.orig %.rej,$(wildcard builder/kit/steps/*.*) \
		$(shell find builder/kit/root -type f)))
KIT_RELEASES := $(sort $(wildcard builder/kit/released/*.kit) \
	$(shell find builder/kit/released/root-1 -type f))

GENERATED += $(BUILD)/generated/kit-files.inc

$(BUILD)/generated/kit-files.inc: FORCE
	$(call update_if_changed,printf '%s\n' $(foreach path,$(KIT_PATHS) $(KIT_RELEASES), \
		'EMBED("$(path:builder/kit/%=%)"$(COMMA) "$(path)")'))
COMMA := ,

$(BUILD)/obj/builder/kit/shipped.o: $(KIT_PATHS) $(KIT_RELEASES)

$(BUILD)/tools/release-kit: $(call objects,builder/kit/main.c) $(LIBRARIES)
	@mkdir -p $(@D)
	$(QUIET)$(CC) $(ALL_CFLAGS) $(ALL_LDFLAGS) -o $@ $^ $(LAUNCH_LIBS)

release-kit: $(BUILD)/tools/release-kit ## keep today's kit in every later hutch; run it for a release
	@$< builder/kit/released

.PHONY: release-kit
