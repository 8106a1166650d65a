# The jail's tests run this in place of QEMU. It has no sanitizers, which a jail would refuse.
$(BUILD)/tests/unit/launch/jail_test: $(BUILD)/tests/unit/launch/jail-probe

$(BUILD)/tests/unit/launch/jail-probe: tests/unit/launch/jail_probe.c
	@mkdir -p $(@D)
	@echo "  compile  $<"
	$(QUIET)$(CC) $(LANGUAGE) $(WARNINGS) -O1 -o $@ $<
