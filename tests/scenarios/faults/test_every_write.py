"""Every command that writes survives a kill and a full disk, at each of its writes."""

# @slow
# @image data busybox
# @needs debugfs docker-registry e2fsck jq zstd
# @timeout 43200
import commands
import trial

load_tests = trial.loader(
    commands.WITHOUT_BUILDS + commands.BUILDS + commands.RUNS, is_sampled=False
)
