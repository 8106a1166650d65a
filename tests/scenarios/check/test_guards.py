"""With any one guard removed, `hutch check` reports the matching property as failed."""

import os
import shutil
import subprocess
import unittest
from pathlib import Path

import pytest
from checks import NETWORK_TRIALS, Check, has_cgroups
from unguarded import REPO, Edit, StandIn, build, skipped

pytestmark = [pytest.mark.needs("cc", "flock"), pytest.mark.timeout(1800)]

NO_CIPHER = """
#include <sodium.h>
#include <string.h>
#define STREAM(name) crypto_secretstream_xchacha20poly1305_##name
typedef unsigned long long size;

int STREAM(push)(STREAM(state) *state, unsigned char *out, size *out_size, const unsigned char *in,
                 size in_size, const unsigned char *more, size more_size, unsigned char tag)
{
    memset(out, tag, STREAM(ABYTES));
    memcpy(out + STREAM(ABYTES), in, in_size);
    return 0;
}

int STREAM(pull)(STREAM(state) *state, unsigned char *out, size *out_size, unsigned char *tag,
                 const unsigned char *in, size in_size, const unsigned char *more, size more_size)
{
    *tag = in[0];
    memcpy(out, in + STREAM(ABYTES), in_size - STREAM(ABYTES));
    return 0;
}
"""

KEEPS_ROOT = 'return syscall(SYS_open, "/", 0) >= 0 && chroot(".") == 0;'


def hosts_own(function, name):
    """The guest gets that part of the host's .git as it is."""
    copy = f'"cp -r %s/{name} %s", checkout->common, folder'
    body = f"return !system(arena_printf(checkout->arena, {copy}));"
    return skipped(function, body, "hutch-workspace")


# Each guard, how it is removed, and the trial that must then fail.
GUARDS = {
    "jail_root": (skipped("leave_hosts_root"), "isolation/jail"),
    "jail_filter": (skipped("filter_install"), "isolation/jail"),
    "jail_network": (Edit(r"0 : CLONE_NEWNET", "0 : 0"), "isolation/jail"),
    "worker_root": (skipped("leave_hosts_root", KEEPS_ROOT, "hutch-worker"), "isolation/worker"),
    "worker_filter": (skipped("filter_install", program="hutch-worker"), "isolation/worker"),
    "worker_environment": (
        Edit(r"environment : no_environment", "environment : environ"),
        "isolation/worker",
    ),
    "worker_descriptors": (
        Edit(
            r"records.fd : -1\},\n(.*)WORKER_FD_COUNT",
            r"records.fd : -1, run->audit.fd},\n\1 WORKER_FD_COUNT + 1",
        ),
        "isolation/worker",
    ),
    "client_jail": (skipped("jail_close", program="hutch-client"), "isolation/client"),
    "only_executors": (Edit(r"\(!run->permit.plan->has_executor\)", "(false)"), "options/executor"),
    "policy_on_executors": (Edit(r"!policy->allows_executors\)", "false)"), "options/forbidden"),
    "owner_of_calls": (skipped("control_is_owner"), "options/stranger"),
    "allowlist": (skipped("covers", program="hutch-gate"), "grants/scope"),
    "reading_by_default": (
        Edit(r"if \(gate_reads_by_default\(grant, rule->text\)\)", "if (false)", "hutch-gate"),
        "options/fronting",
    ),
    "specificity": (skipped("specificity", "return 0;", "hutch-gate"), "options/overlap"),
    "secret_places": (skipped("goes_into_field", program="hutch-gate"), "ephemeral/secret"),
    "masking": (skipped("mask_copy", "return 0;", "hutch-gate"), "ephemeral/secret"),
    "revocation": (skipped("enforce_permit", "return;"), "grants/revocation"),
    "lasting_revocation": (skipped("mark_checkpoints"), "ephemeral/resume"),
    "hashed_variables": (Edit(r"GRANT_ENV \? NULL", "GRANT_SECRET ? NULL"), "ephemeral/variable"),
    "screen": (
        skipped(
            "screen_filter", "buffer_append(out, data.data, data.size); return;", "hutch-worker"
        ),
        "isolation/terminal",
    ),
    "output_grants": (skipped("output_is_in_force", program="hutch-worker"), "grants/outputs"),
    "own_folders_in_inputs": (
        Edit(r"if \(reserved_by_identity\(&screen->own, status\)", "if (false"),
        "options/keys",
    ),
    "own_folders_in_outputs": (skipped("reserve_within"), "options/policy"),
    "own_folders_in_the_jail": (skipped("pin_in_place"), "options/policy"),
    "credentials_by_name": (skipped("input_screen_name"), "options/credentials"),
    "credentials_by_content": (skipped("input_screen_content"), "options/credentials"),
    "repositories": (skipped("output_check_place", program="hutch-worker"), "options/hooks"),
    "ignored_on_the_way_in": (
        skipped("is_ignored", "return false;", "hutch-workspace"),
        "options/checkout",
    ),
    "own_settings_for_git": (hosts_own("write_git_config", "config"), "options/checkout"),
    "reachable_history": (hosts_own("write_pack", "objects"), "options/checkout"),
    "repositories_by_name": (
        Edit(r"return judge_place\(set, change\);", "return NULL;", "hutch-build"),
        "options/changes",
    ),
    "repositories_by_shape": (
        skipped("change_set_check_repositories", "return;", "hutch-build"),
        "options/changes",
    ),
    "conflicts": (skipped("conflict", "return;", "hutch-build"), "options/apply"),
    "ignored_on_the_way_back": (
        Edit(r"is_dropped = !found.mode &&", "is_dropped = false &&", "hutch-worker"),
        "options/report",
    ),
    "size_of_a_report": (
        Edit(r": writer->room\)", ": UINT64_MAX)", "hutch-worker"),
        "options/report",
    ),
    "volume_owners": (skipped("volume_owner_admit"), "ephemeral/volume"),
    "shell_ban": (skipped("check_allowed", program="hutch-build"), "minimal/shell"),
    "hash_check": (skipped("layout_check_content"), "reproducible/hashes"),
    "signature_check": (skipped("trust_decide"), "reproducible/signers"),
    "cpu_ceiling": (
        Edit(r"(CONTROLLER_CPU,) request->cpu_thousandths", r"\1 1000"),
        "ceilings/cpus",
    ),
    "memory_ceiling": (
        Edit(r"\*permit_out = permit;", r"permit.limits.memory *= 8; \g<0>"),
        "ceilings/memory",
    ),
    "io_ceiling": (Edit(r"machine->limits->io\b", "THROTTLE_MAX"), "ceilings/io"),
    "output_ceiling": (
        Edit(r"session->output_limit -", "UINT64_MAX -", "hutch-worker"),
        "ceilings/output",
    ),
    "time_ceiling": (skipped("grace_set_time_limit", "return;"), "ceilings/time"),
    "admission": (skipped("admission_claim", "*claim_out = -1; return true;"), "ceilings/node"),
    "teardown": (skipped("run_folder_remove", "return;"), "ephemeral/end"),
    "tie_to_the_launcher": (
        Edit(r"prctl\(PR_SET_PDEATHSIG, SIGKILL\) == 0 && poll", "poll"),
        "ephemeral/kill",
    ),
    "encryption": (StandIn(NO_CIPHER, "hutch-launch"), "ephemeral/checkpoint"),
    "narrowing_of_limits": (Edit(r"wanted > limits->value\[i\]", "false"), "options/flags"),
    "narrowing_to_a_band": (Edit(r"is_active = is_in_band &&", "is_active ="), "options/narrowing"),
    "narrowing_to_the_policy": (
        Edit(r"SMALLER\((plan->limits.value\[i\]), policy->run_caps.value\[i\]\)", r"\1"),
        "options/narrowing",
    ),
    "emulation_ban": (Edit(r"!policy->allows_emulation\b", "false"), "options/emulation"),
}


def setUpModule():
    subprocess.run(["flock", REPO / "GNUmakefile", "make", "-s", "-C", REPO, "all"], check=True)


class Guards(unittest.TestCase):
    def check(self, removal, *names):
        self.addCleanup(shutil.rmtree, "bin")
        return Check(self, *names, hutch=[build(removal, Path("bin"))])

    def assert_caught(self, removal, trial):
        if trial == "ceilings/cpus" and not has_cgroups():
            self.skipTest("this user has no cgroups, so there is no such guard to remove")
        if trial == "options/stranger" and os.getuid() != 0:
            self.skipTest("only root can act as another user")
        name = trial.split("/")[0]
        check = self.check(removal, trial)
        self.assertIn(trial, check.trials("fails"), check.text)
        self.assertEqual((check.verdicts, check.status), ({name: "fails"}, 1))

    def test_a_gate_that_lets_nothing_through_shows_nothing(self):
        check = self.check(skipped("covers", "return false;", "hutch-gate"), *NETWORK_TRIALS)
        self.assertEqual((check.trials("not shown"), check.status), (NETWORK_TRIALS, 2), check.text)

    def test_a_refusal_for_another_reason_shows_nothing(self):
        check = self.check(Edit(r"policy forbids --emulate", "disk is full"), "options/emulation")
        self.assertEqual((check.trials("holds"), check.status), (set(), 2), check.text)

    def test_a_launcher_that_refuses_everything_shows_nothing(self):
        refusal = 'return error_set(err, ERROR_UNTRUSTED, "no");'
        check = self.check(skipped("trust_decide", refusal), "options")
        self.assertEqual((check.trials("holds"), check.status), (set(), 2), check.text)

    def test_an_edit_that_no_longer_applies_is_noticed(self):
        with self.assertRaisesRegex(AssertionError, "matches 0 places"):
            skipped("no_such_function").source()


for guard, row in GUARDS.items():

    def caught(self, row=row):
        self.assert_caught(*row)

    # A guest reaches a ceiling only on a host with time to spare.
    if row[1].startswith("ceilings/"):
        caught = pytest.mark.slow(pytest.mark.alone(caught))
    setattr(Guards, f"test_without_{guard}", caught)
