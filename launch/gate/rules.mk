# hutch-gate. It links the system's c-ares and llhttp. Debian 12 has no llhttp library, so there it is
# compiled from the sources that node-llhttp installs.

LLHTTP_SOURCES ?= $(patsubst %/llhttp.c,%,$(wildcard /usr/share/llhttp/llhttp.c))
LLHTTP_LIBS ?= $(if $(LLHTTP_SOURCES),,-lllhttp)
LLHTTP_OBJECTS := $(if $(LLHTTP_SOURCES),$(patsubst %,$(BUILD)/obj/llhttp/%.o,api http llhttp))

GATE_LIBS := -lcares $(LLHTTP_LIBS)

LANGUAGE += $(if $(LLHTTP_SOURCES),-isystem /usr/share/include/llhttp)
PROGRAMS += $(BUILD)/bin/hutch-gate

$(BUILD)/libllhttp.a: $(LLHTTP_OBJECTS)

$(BUILD)/bin/hutch-gate: $(call objects,launch/gate/main.c) $(BUILD)/liblaunch.a $(BUILD)/libllhttp.a
	$(call link,-lssl $(LAUNCH_LIBS) $(GATE_LIBS))

$(BUILD)/obj/llhttp/%.o: $(LLHTTP_SOURCES)/%.c | $(GENERATED)
	@mkdir -p $(@D)
	@echo "  compile  $<"
	$(QUIET)$(CC) $(ALL_CFLAGS) -w -DLLHTTP_STRICT_MODE=1 -c -o $@ $<
