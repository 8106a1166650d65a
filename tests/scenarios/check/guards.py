"""For each trial of `hutch check`, the guards that it must miss when one of them is gone."""

from unguarded import Edit, StandIn, skipped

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

# A filter is still installed, so counting them would not notice.
ALLOWLIST = r"&rights->calls, SCMP_ACT_ALLOW, SCMP_ACT_ERRNO\(ENOSYS\)"
NO_ALLOWLIST = "&(struct filter_rules){0}, SCMP_ACT_ERRNO(ENOSYS), SCMP_ACT_ALLOW"

# A run without inputs gets the disk of the last one that had some.
SHARES_INPUTS = r"""\g<0>
    if (has_input)
        linkat(AT_FDCWD, arena_printf(run->arena, "/proc/self/fd/%d", run->disks.items[0].fd),
               AT_FDCWD, "inputs", AT_SYMLINK_FOLLOW);
    else if (file_exists("inputs"))
        run->disks.items[run->disks.count++] = (struct disk){open("inputs", O_RDONLY), GIB};
"""
INHERITS_VARIABLES = r"""
    extern char **environ;
    for (char **variable = environ; *variable; variable++)
        *list_push(run->arena, &variables) = *variable;
    \g<0>"""

# Nothing of the host's is there for a guest to find, so what is left to lose is the spec's refusal.
ANY_FIELD = skipped("report_stray_key", "return NULL;", "hutch-build", ("spec",))
WHOLE_CPU = Edit(r"(CONTROLLER_CPU,) request->cpu_thousandths", r"\1 1000")


def hosts_own(function, name):
    """The guest gets that part of the host's .git as it is."""
    copy = f'"cp -r %s/{name} %s", checkout->common, folder'
    body = f"return !system(arena_printf(checkout->arena, {copy}));"
    return skipped(function, body, "hutch-workspace")


# Each guard, how it is removed, and the trial that must then fail.
GUARDS = {
    "jail_root": (skipped("leave_hosts_root"), "isolation/jail"),
    "jail_allowlist": (Edit(ALLOWLIST, NO_ALLOWLIST), "isolation/jail"),
    "jail_own_filter": (Edit(r'"-sandbox on,[^"]*"', ""), "isolation/jail"),
    "jail_bounding_set": (Edit(r"prctl\(PR_CAPBSET_DROP,", "prctl(-1,"), "isolation/jail"),
    "jail_network": (Edit(r"0 : CLONE_NEWNET", "0 : 0"), "isolation/jail"),
    "worker_root": (skipped("leave_hosts_root", KEEPS_ROOT, "hutch-worker"), "isolation/worker"),
    "worker_filter": (Edit(ALLOWLIST, NO_ALLOWLIST, "hutch-worker"), "isolation/worker"),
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
    "client_root": (skipped("leave_hosts_root", program="hutch-client"), "isolation/client"),
    "client_filter": (Edit(ALLOWLIST, NO_ALLOWLIST, "hutch-client"), "isolation/client"),
    "naming_of_libraries": (
        Edit(r'json_put_digest\(json, "digest", &file->digest\);\s+json_put_bool', "json_put_bool"),
        "isolation/inventory",
    ),
    "own_input_disks": (Edit(r"run->data.inputs = inputs;", SHARES_INPUTS), "isolation/neighbours"),
    "only_executors": (Edit(r"\(!run->permit.plan->has_executor\)", "(false)"), "options/executor"),
    "policy_on_executors": (Edit(r"!policy->allows_executors\)", "false)"), "options/forbidden"),
    "owner_of_calls": (skipped("control_is_owner"), "options/stranger"),
    "grants_in_force": (
        Edit(r"return \(rules->active & GRANT_BIT\(index\)\) != 0;", "return true;", "hutch-gate"),
        "grants/nothing",
    ),
    "signed_records": (skipped("is_signed"), "grants/record"),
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
    "volumes_by_name": (
        Edit(r"(VOLUME_SUFFIX, folder,) name\)", r'\1 "all")'),
        "ephemeral/start",
    ),
    "identity_of_the_run": (
        Edit(r"(identity_holder\)\{.*,) run->folder.id", r"\1 run->permit.plan->name"),
        "ephemeral/credential",
    ),
    "listing_of_all_files": (
        Edit(
            r"(node->type == NODE_FOLDER)(\)\s+continue;\s+struct inventory_part)",
            r'\1 || text_equal(node->path, "/etc/hosts")\2',
            "hutch-build",
        ),
        "minimal/listing",
    ),
    "programs_on_demand": (
        Edit(r"!build->spec->executor.is_given \|\| add_executor", "add_executor", "hutch-build"),
        "minimal/programs",
    ),
    "no_paths_in_images": (
        Edit(
            r"write_index\(local, &stored, &index\);",
            r"\g<0> buffer_append_text(&index, build->spec->path);",
            "hutch-build",
        ),
        "reproducible/again",
    ),
    "shell_ban": (skipped("check_allowed", program="hutch-build"), "minimal/shell"),
    "hash_check": (skipped("layout_check_content"), "reproducible/hashes"),
    "signature_check": (skipped("trust_decide"), "reproducible/signers"),
    "cpu_ceiling": (WHOLE_CPU, "ceilings/cpus"),
    "cpu_ceiling_of_a_neighbour": (WHOLE_CPU, "ceilings/neighbour"),
    "shared_connections": (skipped("claim_share", program="hutch-gate"), "ceilings/service"),
    "memory_ceiling": (
        Edit(r"\*permit_out = permit;", r"permit.limits.memory *= 8; \g<0>"),
        "ceilings/memory",
    ),
    "io_ceiling": (Edit(r"machine->limits->io\b", "THROTTLE_MAX"), "ceilings/io"),
    "output_ceiling": (
        Edit(
            r"take_room\(session->shared_room, SMALLER\(frame->payload.size, room\)\)",
            "frame->payload.size",
            "hutch-worker",
        ),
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
        Edit(r"policy_cap_limits\(policy, &plan->limits\)", "plan->limits"),
        "options/narrowing",
    ),
    "emulation_ban": (Edit(r"!policy->allows_emulation\b", "false"), "options/emulation"),
    "dropping": (Edit(r"binding->is_gone = true;(?=\s+\})", ";"), "options/without"),
    "fixed_devices": (
        Edit(r"add_disks\(&line, machine\);", r'\g<0> add(&line, "-device", "virtio-rng-device");'),
        "options/privileged",
    ),
    "links_stay_links": (
        Edit(r"(openat\(source->fd, \*name, O_PATH) \| O_NOFOLLOW", r"\1"),
        "options/paths",
    ),
    "own_variables": (
        Edit(r"gate_add_variables\(run->arena,", INHERITS_VARIABLES),
        "options/token",
    ),
    "refusal_of_sockets": (ANY_FIELD, "options/socket"),
    "refusal_of_capabilities": (ANY_FIELD, "options/capabilities"),
    "refusal_of_modules": (ANY_FIELD, "options/modules"),
    "refusal_of_processes": (ANY_FIELD, "options/processes"),
}

# These show only under KVM. test_guards.py runs them in the lab.
GUARDS_UNDER_KVM = {
    "accelerator": (
        Edit(r'(call->trailing,\s+.emulate =) option_given\(call, "emulate"\)', r"\1 true"),
        "isolation/virtualization",
    ),
    "builtin_own_filter": (
        skipped("filter_close", program="hutch-monitor", folders=("monitor",)),
        "isolation/jail",
    ),
}

WITHOUT_A_GUARD = {
    "isolation/kernel": "a guest's kernel is what the monitor boots, and no line of hutch's could "
    "give it the host's",
}
