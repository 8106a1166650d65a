/* Go, C compilers and make in RUN. */
#include "spec/init/dockerfile/run.h"

static void note_outputs(struct run_state *run)
{
    struct strings outputs = run_values(run, "-o");

    LIST_EACH (output, &outputs) {
        if (text_ends_with(*output, "/") ||
            stage_has_folder(run->translator, run->stage, run_path(run, *output)))
            outline_add(run->translator->outline, &run->stage->folders, run_path(run, *output));
        else
            run_writes(run, *output);
    }
}

/* A step has no network, so the module's dependencies must be vendored. */
static void bring_go(struct run_state *run)
{
    struct stage_script *script = &run->stage->script;
    const struct variable *cgo = variables_find(&run->variables, "CGO_ENABLED");
    bool uses_cgo = cgo && text_equal(cgo->value, "1");

    LIST_EACH (token, &run->command->tokens)
        uses_cgo |= text_equal(token->text, "CGO_ENABLED=1");
    if (uses_cgo)
        outline_add(run->translator->outline, &script->packages, "build-essential");
    for (const char *folder = run->folder; !script->uses_go;
         folder = path_parent(run->arena, folder)) {
        const char *manifest = run_local(run, path_join(run->arena, folder, "go.mod"));
        if (manifest)
            go_await_vendor(run->translator->outline, path_parent(run->arena, manifest), folder,
                            &script->files);
        script->uses_go = manifest || text_equal(folder, "/");
    }
    script->has_tools = true;
}

void run_go(struct run_state *run)
{
    struct strings operands = run_operands(run, "-o -ldflags -tags -gcflags");
    const char *action = operand_at(&operands, 0), *package = operand_at(&operands, 1);

    if (word_is_among(action, "mod env clean")
            ? !text_equal(package, "init")
            : text_equal(action, "get") && (!*package || *package == '.')) {
        run_pass_over(run, action, "a build step takes the modules from vendor/");
    } else if (text_equal(action, "get") || strchr(package, '@')) {
        run_mark(run,
                 "a build has no network; require the module in go.mod, and run go mod vendor");
    } else {
        bring_go(run);
        note_outputs(run);
        if (text_equal(action, "install") && !variables_find(&run->variables, "GOBIN"))
            *list_push(run->arena, &run->variables) =
                (struct variable){.name = "GOBIN", .value = "/go/bin"};
        run_in_step(run, "go", false);
    }
}

void run_compiler(struct run_state *run)
{
    struct outline *outline = run->translator->outline;
    struct stage_script *script = &run->stage->script;

    if (word_is_among(run->program, "make cmake") && run_has(run, "install --install")) {
        run_mark(run,
                 "a build step can't install into the base; run this in one with DESTDIR=/out");
        return;
    }
    if (text_equal(run->stage->facts.family, "golang"))
        bring_go(run);
    outline_add(outline, &script->packages, "build-essential");
    if (word_is_among(run->program, "cmake clang rustc"))
        outline_add(outline, &script->packages, run->program);
    script->has_tools = true;
    note_outputs(run);
    run_in_step(run, run->program, false);
}
