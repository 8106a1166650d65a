"""Commands that write keys, policy, specs and images survive a kill and a full disk."""

# @needs docker-registry e2fsck zstd
import commands
import trial

load_tests = trial.loader(commands.WITHOUT_BUILDS)
