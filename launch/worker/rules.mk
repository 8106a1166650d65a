# hutch-worker, which links as little as it can.

PROGRAMS += $(BUILD)/bin/hutch-worker

$(BUILD)/bin/hutch-worker: $(call objects,launch/worker/main.c) $(BUILD)/liblaunch.a
	$(call link,$(LAUNCH_LIBS))
