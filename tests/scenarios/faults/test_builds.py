"""Commands that lock, build and rebuild survive a kill and a full disk."""

# @timeout 2400
import commands
import trial

load_tests = trial.loader(commands.BUILDS)
