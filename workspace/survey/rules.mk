# hutch-workspace, which keeps git out of the launcher.

PROGRAMS += $(BUILD)/bin/hutch-workspace

$(BUILD)/bin/hutch-workspace: $(call objects,workspace/survey/main.c) $(LIBRARIES)
	$(call link,$(LAUNCH_LIBS))
