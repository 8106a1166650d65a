/* The changes that could run code on the host, or in its CI, before anyone means to run any. */
#include "base/credential.h"
#include "base/folder.h"
#include "base/text.h"
#include "launch/disks/reserved_name.h"
#include "workspace/change_set.h"

/* Parts of folded paths. One with no slash before it ends a name, and with none after begins one.
 */
static const struct {
    const char *what, *parts[12];
} risks[] = {
    {"git's hook managers run it",
     {"/.husky/", "/.githooks/", "/.pre-commit-config.", "/.overcommit.yml/", "/lefthook",
      "/.lefthook", "/.lintstagedrc", "/lint-staged.config.", "/.simple-git-hooks.", "/.huskyrc"}},
    {"it names filters, drivers or repositories for git",
     {"/.gitattributes/", "/.gitmodules/", "/.lfsconfig/"}},
    {"it decides which of your files git adds, and the next guest gets", {"/.gitignore/"}},
    {"an editor takes tasks or settings from it",
     {"/.vscode/", ".code-workspace/", "/.idea/", "/.zed/", "/.devcontainer", "/.dir-locals",
      "/.exrc/", "/.nvim", "/.lazy.lua/", ".sublime-project/", "/.helix/"}},
    {"a coding agent takes hooks, servers or orders from it",
     {"/.claude/", "/.codex/", "/.cursor", "/.gemini/", "/.mcp.json/", "/agents.md/", "/claude.md/",
      "/gemini.md/"}},
    {"CI runs it",
     {"/.github/", "/.gitlab-ci.yml/", "/.gitlab/", "/.circleci/", "/.travis.yml/", "/jenkinsfile/",
      "/azure-pipelines."}},
    {"CI runs it",
     {"/.buildkite/", "/.forgejo/", "/.gitea/", "/.woodpecker", "/.drone.yml/",
      "/bitbucket-pipelines.yml/", "/.ci/"}},
    {"a shell reads it on entering the folder, or at its start",
     {"/.envrc", "/.direnv/", "mise.toml/", "/.mise/", "/.tool-versions/", "/shell.nix/",
      "/flake.nix/", "/.bashrc/", "/.zshrc/", "/.bash_profile/", "/.profile/"}},
    {"a package manager runs its scripts, or obeys it",
     {"/package.json/", "/.npmrc/", "/.yarnrc", "/.yarn/", "/.pnpmfile.", "/binding.gyp/",
      "/node_modules/", "/composer.json/", "/gemfile/", ".gemspec/"}},
    {"a package manager runs its scripts, or obeys it",
     {"/setup.py/", "/setup.cfg/", "/pyproject.toml/", "/build.rs/", "/cargo.toml/", "/.cargo/",
      "/rust-toolchain", "/pom.xml/", "/.mvn/"}},
    {"it says which packages are installed",
     {"/package-lock.json/", "/yarn.lock/", "/pnpm-lock.yaml/", "/uv.lock/", "/poetry.lock/",
      "/requirements.txt/", "/cargo.lock/", "/go.mod/", "/gemfile.lock/"}},
    {"a build tool runs it",
     {"/makefile/", "/gnumakefile/", "/cmakelists.txt/", "/justfile/", "/taskfile.", "/rakefile/",
      ".gradle/", ".gradle.kts/", "/gradlew", "/mvnw"}},
    {"tools load it without being asked",
     {"/conftest.py/", "/tox.ini/", "/noxfile.py/", "/sitecustomize.py/", ".pth/", "/.gdbinit/",
      "/.rprofile/", "/.eslintrc", "/.prettierrc", ".config.js/", ".config.ts/"}},
    {"tools load it without being asked",
     {".config.mjs/", ".config.cjs/", ".config.mts/", "/__pycache__/"}},
};

/* After another name, ".." may climb out of wherever a link of that name leads. */
static const char *judge_link(struct arena *arena, const struct path_change *link)
{
    const struct bytes *content = &link->sides[SIDE_AFTER].content;
    const char *target = arena_copy(arena, content->data, content->size);
    struct strings names = strings_split(arena, target, "/");
    size_t depth = strings_split(arena, link->path, "/").count - 1;
    bool leaves = *target == '/';

    LIST_EACH (name, &names) {
        if (text_equal(*name, ".."))
            leaves |= depth-- == 0;
        else if (!text_equal(*name, "."))
            depth = 0;
    }
    if (leaves)
        return "the link leaves the folder";
    return reserved_by_name(reserved_fold(arena, target)) || credential_by_name(target)
               ? "the link leads to a repository's own files, or to a credential"
               : NULL;
}

const char *change_risk(const struct change_set *set, const struct path_change *change)
{
    AUTO_ARENA struct arena arena = {0};
    bool is_link = change->sides[SIDE_AFTER].kind == PATH_LINK;

    if (!path_is_file_or_link(&change->sides[SIDE_AFTER]))
        return NULL;
    LIST_EACH (hook, &set->summary.hooks)
        if (!**hook || path_is_within(change->path, *hook) ||
            (is_link && path_is_within(*hook, change->path)))
            return "this checkout's settings have git run it, or read it";

    const char *folded = reserved_fold(&arena, change->path);
    for (size_t i = 0; i < COUNT_OF(risks); i++)
        for (const char *const *part = risks[i].parts; *part; part++)
            if (strstr(folded, *part))
                return risks[i].what;
    return is_link ? judge_link(&arena, change) : NULL;
}
