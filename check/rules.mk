# The probe's recipe, and the headers that it takes from guest/, are compiled into hutch.

PROBE_PATHS := check/probe/hutch.yaml $(sort $(wildcard check/probe/src/*.[ch])) \
	guest/wire.h guest/relay/link.h guest/relay/paths.h

GENERATED += $(BUILD)/generated/probe-files.inc

$(BUILD)/generated/probe-files.inc: FORCE
	$(call update_if_changed,printf 'PROBE_FILE("%s")\n' $(PROBE_PATHS))

$(BUILD)/obj/check/images.o: $(PROBE_PATHS)
