# hutch itself starts quickly because it loads only small libraries.

PROGRAMS += $(BUILD)/bin/hutch

$(BUILD)/bin/hutch: $(call objects,cli/front/main.c) $(LIBRARIES)
	$(call link,-lyaml -lpsl -lcjson -lsodium -lseccomp -lutf8proc $(SHA256_LIB))
