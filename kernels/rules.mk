# The table of features, made from the fragments' own headings, for the linter and the launcher:
#   KERNEL_FEATURE("name", "summary", "provides", "signs", "packages", in standard, in full)

GENERATED += $(BUILD)/generated/kernel-features.inc

feature_table = for name in $(sort $(basename $(notdir $(wildcard kernels/features/*.config)))); do \
	heading() { echo "\"$$(sed -n "s/^. $$1: //p" kernels/features/$$name.config)\""; }; \
	is_in() { grep -cx $$name kernels/profiles/$$1.features; }; \
	echo "KERNEL_FEATURE(\"$$name\", $$(heading summary), $$(heading provides), $$(heading signs), \
	$$(heading packages), $$(is_in standard), $$(is_in full))"; done

$(BUILD)/generated/kernel-features.inc: kernels/features $(wildcard kernels/features/* kernels/profiles/*)
	@mkdir -p $(@D) && { $(feature_table); } >$@
