"""Each trial of `hutch check` has a guard to lose, and each guard is still where its row says."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from guards import GUARDS, GUARDS_UNDER_KVM, WITHOUT_A_GUARD
from unguarded import skipped

pytestmark = pytest.mark.quick

ROWS = GUARDS | GUARDS_UNDER_KVM


def all_trials():
    """Where no probe may boot, the report still names each trial."""
    policy = Path(os.environ["XDG_CONFIG_HOME"], "hutch/policy.json")
    policy.parent.mkdir(parents=True)
    policy.write_text('{"emulation": false}')
    done = subprocess.run(["hutch", "check", "--emulate", "--format", "json"], capture_output=True)
    properties = json.loads(done.stdout)["properties"]
    return {f"{entry['name']}/{trial['name']}" for entry in properties for trial in entry["trials"]}


def test_each_trial_has_a_row_or_a_reason():
    guarded = {trial for _, trial in ROWS.values()}
    assert all_trials() == guarded | set(WITHOUT_A_GUARD)
    assert not guarded & set(WITHOUT_A_GUARD)


def test_each_row_still_applies(subtests):
    for guard, (removal, _) in ROWS.items():
        with subtests.test(guard):
            assert removal.source()


def test_an_edit_that_no_longer_applies_is_noticed():
    with pytest.raises(AssertionError, match="matches 0 places"):
        skipped("no_such_function").source()
