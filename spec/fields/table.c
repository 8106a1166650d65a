/* Every field of a spec. The canonical form follows this order, so rows are never moved. */
#include "base/units.h"
#include "spec/fields/fields.h"
#include "spec/spec.h"

/* What a plan can hold. */
#define GRANTS_MAX 64
#define BANDS_MAX 256
#define WRITABLE_MAX 64

/* Each pattern is tried on each file, and each destination or rule on each connection. */
#define PATTERNS_MAX 10000
#define RULES_MAX 1000
#define PRELOADS_MAX 64 /* as in the executor */

/* Each step has a toolchain of its own. */
#define STEPS_MAX 64

#define TIB (1024 * GIB)
#define SECOND 1000
#define HOUR (3600 * SECOND)

#define IN_FILE(member) .offset = offsetof(struct spec_file, member)
#define FETCHED (KIND(SOURCE_GIT) | KIND(SOURCE_URL) | KIND(SOURCE_IMAGE))

static const struct spec_field file_fields[] = {
    {"git", SHAPE_ONE, &type_repository, IN_FILE(git), .kinds = KIND(SOURCE_GIT),
     .help = "A git repository to take files from. The lock pins the commit.",
     .example = "https://example.org/lib.git"},
    {"ref", SHAPE_ONE, &type_line, IN_FILE(ref), .kinds = KIND(SOURCE_GIT),
     .help = "The tag, branch or commit to take. Without it, the repository's default branch.",
     .example = "v1.2.0"},
    {"url", SHAPE_ONE, &type_url, IN_FILE(url), .kinds = KIND(SOURCE_URL),
     .help = "A file to download. The lock pins its SHA-256.",
     .example = "https://example.org/data.tar.zst"},
    {"unpack", SHAPE_ONE, &type_flag, IN_FILE(unpack), .kinds = KIND(SOURCE_URL),
     .fallback = "false",
     .help = "Whether the download is a tar or zip archive whose content goes to `to`.",
     .example = "true"},
    {"image", SHAPE_ONE, &type_image, IN_FILE(image), .kinds = KIND(SOURCE_IMAGE),
     .help = "An OCI image to take files from, named as for `base`. The lock pins its digest.",
     .example = "registry.example.org/tool:2"},
    {"from", SHAPE_ONE, &type_host_path, IN_FILE(from), .kinds = KIND(SOURCE_LOCAL),
     .help = "A local file or folder. Of each file, only its content and whether it is executable "
             "count. Whoever gets the image can read it, so a folder goes without what git "
             "ignores, and a credential in it is an error.",
     .example = "app/"},
    {"from", SHAPE_ONE, &type_inner_path, IN_FILE(from), .kinds = FETCHED,
     .help = "The file or folder to take from the repository, archive or image. Without it, all.",
     .example = "/usr/bin/tool"},
    {"to", SHAPE_ONE, &type_guest_path, IN_FILE(to), .is_required = true,
     .help = "What the file or folder becomes. Missing parent folders are made.",
     .example = "/app"},
    {"exclude", SHAPE_SET, &type_exclude, IN_FILE(exclude), .most = PATTERNS_MAX,
     .help = "What to leave out of a folder. A pattern with no slash matches a name at any depth, "
             "and any other is matched from the top of the folder.",
     .example = "[\"*.log\", /tests]"},
    {0},
};

static const struct record file_record = {
    .noun = "an entry of files",
    .fields = file_fields,
    .kind_keys = (const char *const[]){"from", "git", "url", "image", NULL},
    .kind_offset = offsetof(struct spec_file, source),
};

#define FILE_ENTRIES .record = &file_record, .item_size = sizeof(struct spec_file)
#define IN_STEP(member) .offset = offsetof(struct spec_step, member)

static const struct spec_field step_fields[] = {
    {"packages", SHAPE_SET, &type_package, IN_STEP(packages),
     .help = "Debian packages for this step alone, beside a shell and the usual small tools.",
     .example = "[gcc, libc6-dev]"},
    {"files", SHAPE_RECORDS, FILE_ENTRIES, IN_STEP(files),
     .help = "Files for this step alone, written like the spec's own `files`.",
     .example = "[{from: src/, to: /src}]"},
    {"uses", SHAPE_SET, &type_installer, IN_STEP(uses),
     .help = "Which of the spec's libraries the step sees, at the same paths as in the image.",
     .example = "[npm]"},
    {"run", SHAPE_ONE, &type_script, IN_STEP(run), .is_required = true,
     .help = "A script for `sh`. It has no network, and only what it leaves in `/out` is kept.",
     .example = "gcc -O2 -static -o /out/scan /src/scan.c"},
    {0},
};

static const struct record step_record = {.noun = "a build step", .fields = step_fields};

#define IN_KERNEL(member) .offset = offsetof(struct spec_kernel, member)

static const struct spec_field kernel_fields[] = {
    {"profile", SHAPE_ONE, &type_profile, IN_KERNEL(profile), .fallback = "standard",
     .help = "The set of features to start from.", .example = "minimal"},
    {"features", SHAPE_SET, &type_feature, IN_KERNEL(features),
     .help = "Features to add. Grants add those that they need by themselves.",
     .example = "[ipv6]"},
    {0},
};

static const struct record kernel_record = {.noun = "kernel", .fields = kernel_fields};

#define IN_LIMITS(member) .offset = offsetof(struct spec_limits, member)

static const struct spec_field limit_fields[] = {
    {"cpus", SHAPE_ONE, &type_cpus, IN_LIMITS(cpus), .fallback = "1", .least = 10, .most = 64000,
     .least_boots = true, .help = "How many processors the guest may keep busy. Fractions count.",
     .example = "0.5"},
    {"memory", SHAPE_ONE, &type_size, IN_LIMITS(memory), .fallback = "256MiB", .least = 32 * MIB,
     .most = TIB, .least_boots = true,
     .help = "Memory for the guest's kernel and the application. The guest's RAM is this plus "
             "`scratch`.",
     .example = "512MiB"},
    {"scratch", SHAPE_ONE, &type_size, IN_LIMITS(scratch), .fallback = "64MiB", .least = MIB,
     .most = TIB, .least_boots = true,
     .help = "Room for the writable folders, such as `/tmp`, and for outputs. It is RAM, and is "
             "gone when the run ends.",
     .example = "256MiB"},
    {"time", SHAPE_ONE, &type_time_limit, IN_LIMITS(time), .fallback = "10m",
     .help = "How long a run may last; then it ends with status 124. A server may say `none`, "
             "unless the host's policy forbids it.",
     .example = "90s"},
    {"grace", SHAPE_ONE, &type_duration, IN_LIMITS(grace), .least = SECOND, .most = 60 * SECOND,
     .help = "How long the guest has, at a limit or a forced stop, to end the application, sync "
             "volumes and hand back outputs. Without it, 10 seconds.",
     .example = "30s"},
    {"output", SHAPE_ONE, &type_size, IN_LIMITS(output), .fallback = "256MiB", .least = 1,
     .help = "How much the application may write to stdout and stderr together.",
     .example = "1MiB"},
    {"io", SHAPE_ONE, &type_speed, IN_LIMITS(io), .fallback = "50MiB/s", .least = 64 * KIB,
     .most = TIB, .least_boots = true,
     .help = "How fast the guest may read and write, over all of its disks.", .example = "10MiB/s"},
    {"forks", SHAPE_ONE, &type_count, IN_LIMITS(forks), .most = 1000,
     .help = "How many forks of a run may be alive at once, forks of forks included. Without it, "
             "none.",
     .example = "8"},
    {0},
};

static const struct record limits_record = {.noun = "limits", .fields = limit_fields};

#define IN_GRANT(kind, member) \
    .kinds = KIND(SPEC_GRANT_##kind), .offset = offsetof(struct spec_grant, member)

static const struct spec_field grant_fields[] = {
    {"input", SHAPE_ONE, &type_guest_path, IN_GRANT(INPUT, path),
     .help = "Where the guest sees a read-only copy of the host file or folder that is bound at "
             "launch.",
     .example = "/in"},
    {"include", SHAPE_SET, &type_bound_path, IN_GRANT(INPUT, include), .most = RULES_MAX,
     .help = "Files and folders in the bound folder that go in although they look like "
             "credentials.",
     .example = "[test.key]"},
    {"output", SHAPE_ONE, &type_guest_path, IN_GRANT(OUTPUT, path),
     .help = "A folder whose files are handed back when the run ends, beneath the host folder "
             "that is bound at launch.",
     .example = "/out"},
    {"size", SHAPE_ONE, &type_size, IN_GRANT(OUTPUT, size), .fallback = "16MiB", .least = 1,
     .most = TIB, .help = "How much may be handed back.", .example = "1MiB"},
    {"files", SHAPE_ONE, &type_count, IN_GRANT(OUTPUT, files), .least = 1, .most = 1000000,
     .help = "How many files, folders and links may be handed back. Without it, 10,000.",
     .example = "50000"},
    {"volume", SHAPE_ONE, &type_guest_path, IN_GRANT(VOLUME, path),
     .help = "Where the guest mounts a disk that persists between runs, and is bound by name at "
             "launch. A spec may have four, or three beside a workspace.",
     .example = "/cache"},
    {"size", SHAPE_ONE, &type_size, IN_GRANT(VOLUME, size), .fallback = "1GiB", .least = 16 * MIB,
     .most = TIB, .help = "The size of the disk.", .example = "256MiB"},
    {"workspace", SHAPE_ONE, &type_guest_path, IN_GRANT(WORKSPACE, path),
     .help = "Where the guest gets a writable copy of the host folder that is bound at launch. "
             "Its changes are kept for `hutch changes` and `hutch apply`. A spec may have one.",
     .example = "/repo"},
    {"size", SHAPE_ONE, &type_size, IN_GRANT(WORKSPACE, size), .fallback = "2GiB",
     .least = 16 * MIB, .most = TIB,
     .help = "The size of the disk that takes what the guest writes there, ignored files too.",
     .example = "8GiB"},
    {"ignore", SHAPE_SET, &type_exclude, IN_GRANT(WORKSPACE, ignore), .most = RULES_MAX,
     .help = "Untracked files and folders that neither go in nor come back, beside those that the "
             "checkout ignores. The patterns are those of `exclude`.",
     .example = "[node_modules, \"*.pyc\"]"},
    {"include", SHAPE_SET, &type_bound_path, IN_GRANT(WORKSPACE, include), .most = RULES_MAX,
     .help = "Untracked files and folders that go in although they are ignored, or look like "
             "credentials.",
     .example = "[.env.test]"},
    {"env", SHAPE_ONE, &type_variable, IN_GRANT(ENV, variable),
     .help = "A variable whose value is given at launch. The workload can read it, so use "
             "`secret` for a credential.",
     .example = "LOG_LEVEL"},
    {"egress", SHAPE_SET, &type_destination, IN_GRANT(EGRESS, egress), .least = 1,
     .most = RULES_MAX,
     .help = "Where the guest may connect to. `*.example.org` covers every name beneath "
             "`example.org`, but not that name itself.",
     .example = "[\"api.example.org:443\"]"},
    {"requests", SHAPE_SET, &type_request, IN_GRANT(EGRESS, requests), .least = 1,
     .most = RULES_MAX,
     .help = "The only HTTP requests that may pass. `*` is any method; in a path it is the rest "
             "when it comes last, and otherwise stays within one segment.",
     .example = "[\"GET /v1/*\"]"},
    {"rate", SHAPE_ONE, &type_rate, IN_GRANT(EGRESS, rate), .least = 1, .most = 1000000ULL * 3600,
     .help = "How often the guest may connect or, where the gate reads requests, send one.",
     .example = "10/s"},
    {"quota", SHAPE_ONE, &type_count, IN_GRANT(EGRESS, quota), .least = 1, .most = 1000000000,
     .help = "The most HTTP requests that a run and its forks may make with this grant. Later ones "
             "get a 403, "
             "and so does a WebSocket, whose messages would not be counted.",
     .example = "500"},
    {"passthrough", SHAPE_ONE, &type_flag, IN_GRANT(EGRESS, passthrough),
     .help = "Whether the gate leaves HTTP unread, for gRPC, client certificates and pinned keys. "
             "The guest can then reach any site that the same server hosts.",
     .example = "true"},
    {"secret", SHAPE_ONE, &type_variable, IN_GRANT(SECRET, variable),
     .help = "A variable that holds a placeholder. The gate swaps in the real value, which never "
             "enters the guest, in the credentials of requests under the grant named in `for`.",
     .example = "API_TOKEN"},
    {"for", SHAPE_ONE, &type_grant_name, IN_GRANT(SECRET, for_grant), .is_required = true,
     .help = "The `egress` grant whose servers may receive the secret, over TLS.",
     .example = "api"},
    {"header", SHAPE_ONE, &type_header, IN_GRANT(SECRET, header),
     .help = "The one header in which the secret is filled in. Without it or `query`, those are "
             "`Authorization` and the usual headers for API keys.",
     .example = "X-Token"},
    {"query", SHAPE_ONE, &type_parameter, IN_GRANT(SECRET, query),
     .help = "The one parameter of a URL's query in which the secret is filled in.",
     .example = "key"},
    {"prefix", SHAPE_ONE, &type_prefix, IN_GRANT(SECRET, prefix),
     .help = "What the placeholder begins with, for a client that checks the form of its key.",
     .example = "sk-"},
    {"identity", SHAPE_ONE, &type_line, IN_GRANT(IDENTITY, audience),
     .help = "The audience of a short-lived token that tells a service which image and run is "
             "calling. The guest reads it from `/run/hutch/identity/NAME`.",
     .example = "https://api.example.org"},
    {"ttl", SHAPE_ONE, &type_duration, IN_GRANT(IDENTITY, ttl), .fallback = "5m",
     .least = 2 * SECOND, .most = 24 * HOUR,
     .help = "How long each token is valid. It is renewed until the grant is revoked.",
     .example = "1m"},
    {"listen", SHAPE_ONE, &type_port, IN_GRANT(LISTEN, port), .least = 1, .most = UINT16_MAX,
     .help = "A port in the guest, published on the host address that is bound at launch.",
     .example = "8080"},
    {0},
};

static const struct record grant_record = {
    .noun = "a grant",
    .fields = grant_fields,
    .kind_keys = (const char *const[]){"input", "output", "volume", "env", "egress", "secret",
                                       "identity", "listen", "workspace", NULL},
    .kind_offset = offsetof(struct spec_grant, kind),
};

static const struct spec_field grant_entry = {
    "NAME", SHAPE_RECORD, .record = &grant_record,
    .help = "One capability, under the name by which a launch binds, drops or revokes it.",
    .example = "{input: /in}"};

static const struct spec_field band_entry = {"NAME",
                                             SHAPE_SET,
                                             &type_grant_name,
                                             .offset = offsetof(struct spec_band, grants),
                                             .help = "The grants that are in force in this band.",
                                             .example = "[logs, api]"};

static const struct spec_field variable_entry = {
    "NAME",
    SHAPE_ONE,
    &type_text,
    .offset = offsetof(struct spec_variable, value),
    .help = "The variable's value, exactly as it is written.",
    .example = "\"\""};

#define IN_SPEC(member) .offset = offsetof(struct spec, member)

static const struct spec_field pip_fields[] = {
    {"lock", SHAPE_ONE, &type_host_path, IN_SPEC(pip), .is_required = true,
     .help = "A `uv.lock`, a `pylock.toml`, or a requirements file with hashes.",
     .example = "uv.lock"},
    {"packages", SHAPE_SET, &type_package, IN_SPEC(pip_packages),
     .help = "Debian packages that source distributions need to be built. They stay out of the "
             "image.",
     .example = "[gcc, python3-dev]"},
    {0},
};

static const struct record pip_record = {.noun = "pip", .fields = pip_fields};

static const struct spec_field npm_fields[] = {
    {"lock", SHAPE_ONE, &type_host_path, IN_SPEC(npm), .is_required = true,
     .help = "A `package-lock.json`.", .example = "app/package-lock.json"},
    {"dev", SHAPE_ONE, &type_flag, IN_SPEC(npm_dev),
     .help = "Whether the image gets the development dependencies too.", .example = "true"},
    {"scripts", SHAPE_SET, &type_npm_package, IN_SPEC(npm_scripts), .most = RULES_MAX,
     .help = "The packages whose install scripts run, with a compiler and no network.",
     .example = "[better-sqlite3]"},
    {0},
};

static const struct record npm_record = {.noun = "npm", .fields = npm_fields};

static const struct spec_field python_fields[] = {
    {"preload", SHAPE_LIST, &type_module, .offset = offsetof(struct spec_interpreter, preload),
     .most = PRELOADS_MAX,
     .help = "Modules that the interpreter imports before the image's warm snapshot is taken, so "
             "that later runs start with them. Those runs share its address layout and hash seed.",
     .example = "[pandas]"},
    {0},
};

static const struct record python_record = {.noun = "python", .fields = python_fields};

static const struct spec_field executor_fields[] = {
    {"python", SHAPE_RECORD, .record = &python_record, .may_be_absent = true,
     .offset = offsetof(struct spec_executor, python),
     .help = "Gives it an interpreter that keeps its state, for `hutch eval`. That is the image's "
             "`python3`.",
     .example = "{}"},
    {0},
};

static const struct record executor_record = {.noun = "executor", .fields = executor_fields};

static const struct spec_field spec_fields[] = {
    {"hutch", SHAPE_ONE, &type_format, IN_SPEC(format), .is_required = true, .least = 1,
     .most = SPEC_FORMAT, .help = "The version of the spec's format.", .example = "1"},
    {"name", SHAPE_ONE, &type_name, IN_SPEC(name), .is_required = true,
     .help = "What the image is called. It is built as `NAME.hutch`.", .example = "hello"},
    {"base", SHAPE_ONE, &type_image, IN_SPEC(base),
     .help = "An OCI image to start from, in a registry, as `oci:./folder` or as "
             "`docker-archive:./app.tar`. Its environment, "
             "folder and entry point are the defaults.",
     .example = "registry.example.org/team/agent:1.4"},
    {"packages", SHAPE_SET, &type_package, IN_SPEC(packages),
     .help = "Debian packages to put in the image, with those that they depend on. The lock pins "
             "their versions, and none of their scripts runs. `" SPEC_SHELL_TOOLS
             "` stands for a shell and the usual commands.",
     .example = "[python3, ca-certificates]"},
    {"files", SHAPE_RECORDS, FILE_ENTRIES, IN_SPEC(files),
     .help = "Files to put in the image, from beside the spec, a git repository, a download or "
             "another image.",
     .example = "[{from: app/, to: /app}]"},
    {"pip", SHAPE_RECORD, .record = &pip_record, .has_short_form = true,
     .help = "Python libraries to install, from a `uv.lock`, a `pylock.toml`, or a requirements "
             "file with hashes. A path alone stands for `{lock: PATH}`.",
     .example = "requirements.txt"},
    {"npm", SHAPE_RECORD, .record = &npm_record, .has_short_form = true,
     .help = "Node's libraries to install, from a `package-lock.json`. A path alone stands for "
             "`{lock: PATH}`.",
     .example = "app/package-lock.json"},
    {"build", SHAPE_RECORDS, .record = &step_record, .item_size = sizeof(struct spec_step),
     IN_SPEC(build), .most = STEPS_MAX,
     .help = "Steps that make files, each in a locked toolchain with no network. What a step "
             "leaves in `/out` is laid over the image's root.",
     .example = "[{packages: [gcc, libc6-dev], run: \"gcc -static -o /out/scan /src/scan.c\"}]"},
    {"remove", SHAPE_SET, &type_remove, IN_SPEC(remove), .most = PATTERNS_MAX,
     .help = "Files and folders to take out of the finished root. For local ones, use `exclude`.",
     .example = "[/usr/lib/python3*/test]"},
    {"allow", SHAPE_SET, &type_allowance, IN_SPEC(allow),
     .help = "What the image may hold that is otherwise an error.", .example = "[shell]"},
    {"command", SHAPE_LIST, &type_text, IN_SPEC(command), .least = 1,
     .help = "The one program that runs, and its arguments. No shell reads them. It is required "
             "unless `base` supplies it, or there is an `executor`.",
     .example = "[/usr/bin/python3, /app/main.py]"},
    {"executor", SHAPE_RECORD, .record = &executor_record, .may_be_absent = true, IN_SPEC(executor),
     .help = "In place of `command`: lets the run's owner start any command in the guest, and read "
             "and write its files. `{}` gives only that.",
     .example = "{python: {}}"},
    {"arguments", SHAPE_ONE, &type_flag, IN_SPEC(arguments), .fallback = "false",
     .help = "Whether a launch may append arguments to the command.", .example = "true"},
    {"env", SHAPE_NAMED, &type_variable, .entry = &variable_entry,
     .item_size = sizeof(struct spec_variable), IN_SPEC(env),
     .help = "Variables with fixed values. They are stored in the image, so give anything private "
             "or changing through a grant.",
     .example = "{TZ: Europe/Athens}"},
    {"workdir", SHAPE_ONE, &type_guest_path, IN_SPEC(workdir),
     .help = "The folder in which the command starts. Without it, the base's, or `/`.",
     .example = "/app"},
    {"writable", SHAPE_SET, &type_guest_path, IN_SPEC(writable), .most = WRITABLE_MAX,
     .help = "Folders of the root, or of an input, in which the application may write. What it "
             "writes counts against `scratch`, and is gone when the run ends.",
     .example = "[/app]"},
    {"kernel", SHAPE_RECORD, .record = &kernel_record, IN_SPEC(kernel),
     .help = "What the guest's kernel is built with.",
     .example = "{profile: standard, features: [ipv6]}"},
    {"limits", SHAPE_RECORD, .record = &limits_record, IN_SPEC(limits),
     .help = "Ceilings that the host enforces. A launch and the host's policy can lower them, and "
             "never raise them.",
     .example = "{cpus: 1, memory: 256MiB, time: 10m}"},
    {"grants", SHAPE_NAMED, &type_name, .entry = &grant_entry,
     .item_size = sizeof(struct spec_grant), IN_SPEC(grants), .most = GRANTS_MAX,
     .help = "All that the workload may reach, each under a name of your choice. With none, it "
             "has only stdin, stdout and stderr.",
     .example = "{logs: {input: /in}, report: {output: /out}}"},
    {"bands", SHAPE_NAMED, &type_name, .entry = &band_entry, .item_size = sizeof(struct spec_band),
     IN_SPEC(bands), .most = BANDS_MAX, .first_is_default = true,
     .help = "Named subsets of the grants, among which an operator can move a run. The first is "
             "the default. With no bands, all grants are in force.",
     .example = "{observe: [logs], act: [logs, report]}"},
    {0},
};

static const struct record spec_record = {.noun = "a spec", .fields = spec_fields};

const struct spec_field field_spec = {
    "spec", SHAPE_RECORD, .record = &spec_record,
    .help = "What a hutch sandbox runs, and all that it may reach.",
    .example = "{hutch: 1, name: hello, packages: [jq], command: [/usr/bin/jq, .]}"};
