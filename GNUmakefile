# `make` compiles; `make help` lists the rest.
#
# Sources are found by folder, so a new file needs no edit here. A folder with rules of its own
# keeps them in a rules.mk.

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDARY:
.SUFFIXES:
MAKEFLAGS += --no-print-directory

# release, sanitize (AddressSanitizer and UBSan) or fuzz (those, and libFuzzer).
MODE ?= release
BUILD ?= $(if $(filter release,$(MODE)),build,build/$(MODE))
QUIET := $(if $(V),,@)
JOBS ?= $(shell nproc)

WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wformat=2 -Wvla -Wundef -Wwrite-strings \
	-Wstrict-prototypes -Wmissing-prototypes -Wimplicit-fallthrough $(if $(WERROR),-Werror)
LANGUAGE := -std=c11 -D_GNU_SOURCE -I. -I$(BUILD)/generated
SANITIZERS := -DHUTCH_SANITIZE -fsanitize=address,undefined -fno-sanitize-recover=all
CFLAGS ?= $(if $(filter release,$(MODE)),-O2 -g,-O1 -g1)
CFLAGS_release := -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=3 -fstack-protector-strong \
	-fstack-clash-protection -fcf-protection -ffunction-sections -fdata-sections
CFLAGS_sanitize := $(SANITIZERS) -fno-omit-frame-pointer
CFLAGS_fuzz := $(CFLAGS_sanitize) -fsanitize=fuzzer-no-link
ALL_CFLAGS = $(LANGUAGE) $(WARNINGS) -fPIE -pthread '-ffile-prefix-map=$(CURDIR)=.' \
	$(CFLAGS_$(MODE)) $(CPPFLAGS) $(CFLAGS)
ALL_LDFLAGS = -pie -Wl,-z,relro,-z,now,-z,noexecstack,--as-needed,--gc-sections $(LDFLAGS)

SMALL_LIBS := -lsodium -lcjson -lzstd -lseccomp -lsystemd -lutf8proc
LAUNCH_LIBS := $(SMALL_LIBS) -lcrypto
HUTCH_LIBS := -lyaml -lpsl -larchive -lcurl -lgit2 -lz -lssl $(LAUNCH_LIBS)

# libcrypto takes longer to load than all the rest together, and 400 KiB of each process. So programs
# that start often, and want only its SHA-256, link that in, where the system has the archive.
SHA256_LIB = $(or $(filter /%,$(shell $(CC) -print-file-name=libcrypto.a)),-lcrypto)

sources = $(sort $(shell find $(wildcard $(1)) /dev/null -name '*.c' ! -name main.c))
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))

# The launcher links only its own library, so it can't come to depend on the rest.
LAUNCH_SOURCES := $(call sources,base verify launch)
HUTCH_SOURCES := $(filter-out check/probe/%,$(call sources,spec builder workspace check cli))
PROGRAMS := $(BUILD)/bin/hutch-build $(BUILD)/bin/hutch-launch
LIBRARIES := $(BUILD)/libhutch.a $(BUILD)/liblaunch.a
GENERATED := $(BUILD)/versions.ok $(BUILD)/generated/cli-commands.inc \
	$(BUILD)/generated/launch-commands.inc

-include $(filter-out tests/%,$(wildcard */rules.mk */*/rules.mk))
include tests/rules.mk

all: $(PROGRAMS) ## compile the programs into build/bin

define link
	@mkdir -p $(@D)
	@echo "  link     $@"
	$(QUIET)$(CC) $(ALL_CFLAGS) $(ALL_LDFLAGS) -o $@ $(filter %.o,$^) $(filter %.a,$^) $(1)
endef

# Runs a command, and replaces the target with its output only if that differs.
define update_if_changed
	@mkdir -p $(@D) && new=$@.$$$$ && { $(1); } >$$new && { cmp -s $$new $@ && rm $$new || mv $$new $@; }
endef

$(BUILD)/bin/hutch-build: $(call objects,cli/main.c) $(LIBRARIES)
	$(call link,$(HUTCH_LIBS))

$(BUILD)/bin/hutch-launch: $(call objects,launch/main.c) $(BUILD)/liblaunch.a
	$(call link,$(SMALL_LIBS) $(SHA256_LIB))

$(BUILD)/libhutch.a: $(call objects,$(HUTCH_SOURCES)) $(HUTCH_OBJECTS)
$(BUILD)/liblaunch.a: $(call objects,$(LAUNCH_SOURCES))
$(BUILD)/%.a:
	$(QUIET)rm -f $@ && $(AR) qcsD $@ $(filter %.o,$^)

$(BUILD)/obj/%.o: %.c | $(GENERATED)
	@mkdir -p $(@D)
	@echo "  compile  $<"
	$(QUIET)$(CC) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/versions.ok: scripts/check-versions
	@LLHTTP_SOURCES=$(LLHTTP_SOURCES) scripts/check-versions $(CC) $(CPPFLAGS)
	@mkdir -p $(@D) && touch $@

command_list = for name in $(sort $(basename $(notdir $(wildcard $(1)/commands/*.c)))); \
	do echo "$(2)($$name)"; done

$(BUILD)/generated/cli-commands.inc: FORCE
	$(call update_if_changed,$(call command_list,cli,COMMAND))

$(BUILD)/generated/launch-commands.inc: FORCE
	$(call update_if_changed,$(call command_list,launch,LAUNCH_COMMAND))

demo: ## install what is missing, then lock, build, verify and boot recipes/hello
	@scripts/install-packages build
	@$(MAKE) -j$(JOBS) all
	@scripts/demo $(BUILD)

compile_commands.json: FORCE ## write the compilation database for editors
	$(call update_if_changed,scripts/compile-commands $(CC) $(ALL_CFLAGS))

clean: ## remove what make built; hutch's cache stays
	rm -rf build compile_commands.json

help: ## show this list
	@sed -n 's/^\([a-z_.-]*\):.*## /\1|/p' $(filter-out %.d,$(MAKEFILE_LIST)) | sort | \
		awk -F'|' '{ printf "  %-22s %s\n", $$1, $$2 }'

.PHONY: all demo clean help FORCE

-include $(shell find $(BUILD)/obj $(BUILD)/tidy -name '*.d' 2>/dev/null)
