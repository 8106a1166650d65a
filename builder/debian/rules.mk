# The mirror for hosts whose apt does not use Debian. Its security archive ends in "-security".

DEFAULT_MIRROR ?= $(shell scripts/default-mirror)

GENERATED += $(BUILD)/generated/default-mirror.h

$(BUILD)/generated/default-mirror.h: FORCE
	$(call update_if_changed,echo '#define DEFAULT_MIRROR "$(DEFAULT_MIRROR:%/=%)"')
