# hutch itself starts quickly because it loads only small libraries.

PROGRAMS += $(BUILD)/bin/hutch

# It needs SHA-256 only to tell that a lock is stale, and libcrypto takes longer to load than all
# the rest together. So those few functions are linked in, where the system has the archive.
STATIC_CRYPTO = $(filter /%,$(shell $(CC) -print-file-name=libcrypto.a))

$(BUILD)/bin/hutch: $(call objects,cli/front/main.c) $(LIBRARIES)
	$(call link,-lyaml -lpsl -lcjson -lsodium -lseccomp -lutf8proc $(or $(STATIC_CRYPTO),-lcrypto))
