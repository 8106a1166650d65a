# hutch-client, which links as little as it can.

PROGRAMS += $(BUILD)/bin/hutch-client

$(BUILD)/bin/hutch-client: $(call objects,cli/client/main.c) $(LIBRARIES)
	$(call link,$(SMALL_LIBS) $(SHA256_LIB))
