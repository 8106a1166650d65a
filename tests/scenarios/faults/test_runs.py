"""Commands that boot a guest survive a kill and a full disk."""

# @image data busybox
# @needs debugfs e2fsck jq
# @timeout 1200
import commands
import trial

load_tests = trial.loader(commands.RUNS)
