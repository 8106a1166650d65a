# hutch-monitor. It is static, so that its jail need hold no file. Sanitizers can't work in there, so
# it is the same program in every mode; the parts that need no KVM get them in the tests' library.

MONITOR_TESTED := $(call sources,monitor/devices) \
	$(addprefix monitor/,boot.c cpuid.c filter.c layers.c mp_table.c state.c)
MONITOR_SOURCES := $(call sources,monitor) monitor/main.c base/error.c
MONITOR_OBJECTS := $(patsubst %.c,$(BUILD)/obj/static/%.o,$(MONITOR_SOURCES))

PROGRAMS += $(BUILD)/bin/hutch-monitor

$(BUILD)/libmonitor.a: $(call objects,$(MONITOR_TESTED))

$(BUILD)/bin/hutch-monitor $(MONITOR_OBJECTS): CFLAGS_$(MODE) := $(CFLAGS_release)
$(BUILD)/bin/hutch-monitor: ALL_LDFLAGS := -static-pie $(filter-out -pie,$(ALL_LDFLAGS))
$(BUILD)/bin/hutch-monitor: $(MONITOR_OBJECTS)
	$(call link)

$(BUILD)/obj/static/%.o: %.c | $(GENERATED)
	@mkdir -p $(@D)
	@echo "  compile  $<"
	$(QUIET)$(CC) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<
