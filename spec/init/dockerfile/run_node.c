/* npm, Yarn, pnpm and Node.js itself in RUN. */
#include "spec/init/dockerfile/run.h"

#define VALUE_OPTIONS \
    "--omit --only --include --prefix --cache --registry --loglevel --network-timeout -w " \
    "--workspace --filter"

static void run_with_node(struct run_state *run, const char *program)
{
    run->stage->script.has_tools = run->stage->script.uses_node = true;
    run_in_step(run, program, false);
}

void run_node(struct run_state *run)
{
    if (run_has(run, "prisma patch-package"))
        run_mark(run, "this changes node_modules, which hutch takes from the lock alone");
    else if (run_has(run, "install") ||
             (!run->stage->node.folder && !text_equal(run->program, "node")))
        run_mark(
            run,
            "this would download; add the package to package.json, and what it fetches to files");
    else
        run_with_node(run, word_is_among(run->program, "node npx")
                               ? run->program
                               : arena_printf(run->arena, "npx %s", run->program));
}

static bool omits_dev(const struct run_state *run)
{
    struct strings omitted = run_values(run, "--omit"), only = run_values(run, "--only");
    const struct variable *mode = variables_find(&run->variables, "NODE_ENV");
    bool is_production = mode && text_equal(mode->value, "production");

    LIST_EACH (token, &run->command->tokens)
        is_production |= text_equal(token->text, "NODE_ENV=production");
    if (run_has(run, "--include=dev --production=false --prod=false"))
        return false;
    return is_production || strings_contain(&omitted, "dev") ||
           text_starts_with(operand_at(&only, 0), "prod") ||
           run_has(run, "--production --production=true --prod -P");
}

static void install(struct run_state *run)
{
    struct strings prefix = run_values(run, "--prefix");
    const char *place = run_path(run, operand_at(&prefix, 0));
    const char *manifest = run_manifest(run, path_join(run->arena, place, "package.json"));
    struct node_needs *node = &run->stage->node;

    if (!manifest) {
        run_mark(run, "the context has no file that becomes package.json in %s", place);
        return;
    }
    const char *folder = path_parent(run->arena, manifest);
    if (node->folder && !text_equal(node->folder, folder)) {
        run_mark(run, "a spec has one lock for npm, and this is a second; join them as workspaces");
        return;
    }
    struct strings omitted = run_values(run, "--omit");
    if (run_values(run, "-w --workspace --filter").count > 0 ||
        strings_contain(&omitted, "optional") || run_has(run, "--no-optional"))
        translator_pass_over(run->translator, "the choice of packages",
                             "hutch installs those of all workspaces, and the optional ones");
    *node = (struct node_needs){folder, place, !omits_dev(run), !run_has(run, "--ignore-scripts")};

    /* npm runs this script after it installs. Many only set up git's hooks. */
    const char *prepare = node_script(run->translator->outline, folder, "prepare");
    if (!prepare || !node->with_scripts)
        return;
    if (strstr(prepare, "husky") || strstr(prepare, "hook")) {
        translator_pass_over(run->translator, "the prepare script",
                             "an image has no hooks of git's");
        return;
    }
    run->stage->script.has_tools = run->stage->script.uses_node = true;
    script_add(run->translator, "npm run prepare", place, &run->variables);
}

static void add_packages(struct run_state *run, const struct strings *operands, size_t first)
{
    for (size_t i = first; i < operands->count; i++) {
        const char *name = operands->items[i];

        if (word_is_among(arena_copy(run->arena, name, strcspn(name, "@")),
                          "npm yarn pnpm corepack"))
            translator_pass_over(run->translator, name, REASON_INSTALLER);
        else {
            run_mark(run, "hutch installs only what a lock pins; add %s to package.json", name);
            return;
        }
    }
}

void run_npm(struct run_state *run)
{
    struct strings operands = run_operands(run, VALUE_OPTIONS);
    const char *action = operand_at(&operands, 0);
    bool is_npm = text_equal(run->program, "npm");

    if (word_is_among(action, "install i ci clean-install add global") && operands.count > 1)
        add_packages(run, &operands, text_equal(action, "global") ? 2 : 1);
    else if (word_is_among(action, "install i ci clean-install") || (!*action && !is_npm))
        install(run);
    else if (text_equal(action, "prune"))
        run->stage->node.with_dev &= !omits_dev(run);
    else if (word_is_among(action, "cache config set fetch store audit ls rebuild"))
        run_pass_over(run, action, REASON_INSTALLER);
    else if (word_is_among(action, "run run-script test exec") &&
             (is_npm || !run_has(run, "--filter -r")))
        run_with_node(run, "npm");
    else if (!is_npm && run->stage->node.folder && run->words.count == 1 &&
             node_script(run->translator->outline, run->stage->node.folder, action))
        run_with_node(run, "npm run");
    else
        run_mark(run, "init does not know this use of %s; a build step can run npm", run->program);
}
