/*
 * A search with backtracking. Needs that only one package can meet come first, breadth first, so
 * that a choice between alternatives is made as late as possible and with the most known.
 */
#include "builder/debian/solver.h"

#include "base/suggest.h"
#include "base/text.h"
#include "builder/debian/installation.h"
#include "builder/debian/relation.h"

/* Alternatives that may be tried. A whole desktop takes a few dozen; this bounds the stack too. */
#define TRIES_MAX 10000
#define PROVIDERS_SHOWN_MAX 12

/* What the search knows of one package. */
struct solver_node {
    const struct debian_package *package;
    struct clauses depends, conflicts;
    struct solver_node *needed_by;
    bool is_chosen;
    const char *flaw; /* why it can never be installed, whatever else is chosen; or NULL */
};

struct solver_nodes LIST_OF(struct solver_node *);

struct solver_need {
    struct solver_node *owner; /* NULL for a wanted package */
    const struct clause *clause;
    struct solver_nodes candidates;
};

struct solver {
    struct arena *arena;
    const struct debian_index *index;
    struct map nodes;
    struct solver_nodes chosen;
    struct LIST_OF(struct solver_need) needs;
    struct LIST_OF(struct solver_need) bans; /* what each chosen package conflicts with */
    size_t tries;

    /* The last dead end. It is hopeless if no other choice beside `blamed` would avoid it. */
    const char *dead_end;
    struct solver_node *blamed;
    bool is_hopeless;
};

static struct solver_node *node_for(struct solver *solver, const struct debian_package *package)
{
    struct solver_node *node = map_get(&solver->nodes, package->name);
    struct error err;

    if (node)
        return node;
    node = arena_new(solver->arena, struct solver_node);
    node->package = package;
    if (!relation_parse(solver->arena, package->depends, &node->depends, &err) ||
        !relation_parse(solver->arena, package->conflicts, &node->conflicts, &err))
        node->flaw = arena_printf(solver->arena, "in %s, %s", package->name, err.message);
    map_put(solver->arena, &solver->nodes, package->name, node);
    return node;
}

/* The packages that fit CLAUSE: for each alternative the real one, then those that provide it. */
static struct solver_need need_for(struct solver *solver, struct solver_node *owner,
                                   const struct clause *clause)
{
    struct solver_need need = {owner, clause, {0}};

    LIST_EACH (relation, &clause->relations) {
        const struct debian_package *real = map_get(&solver->index->newest, relation->name);
        const struct debian_providers *others = map_get(&solver->index->providers, relation->name);
        if (real && relation_accepts(relation, real->version))
            *list_push(solver->arena, &need.candidates) = node_for(solver, real);
        for (size_t i = 0; others && i < others->count; i++)
            if (relation_accepts(relation, others->items[i].version))
                *list_push(solver->arena, &need.candidates) =
                    node_for(solver, others->items[i].package);
    }
    return need;
}

static struct solver_node *chosen_candidate(const struct solver_need *need,
                                            const struct solver_node *except)
{
    LIST_EACH (candidate, &need->candidates)
        if ((*candidate)->is_chosen && *candidate != except)
            return *candidate;
    return NULL;
}

static bool serves_only_installation(const struct solver_node *owner, const struct clause *clause)
{
    LIST_EACH (relation, &clause->relations)
        if (debian_serves_only_installation(owner->package->name, relation->name))
            return true;
    return false;
}

/* "python3-numpy -> python3 -> libc6" */
static const char *chain_to(struct solver *solver, const struct solver_node *node)
{
    const char *chain = node->package->name;

    for (node = node->needed_by; node; node = node->needed_by)
        chain = arena_printf(solver->arena, "%s -> %s", node->package->name, chain);
    return chain;
}

static bool fail(struct solver *solver, struct solver_node *blamed, bool is_hopeless,
                 const char *why)
{
    solver->dead_end = why;
    solver->blamed = blamed;
    solver->is_hopeless = is_hopeless;
    if (is_hopeless && blamed)
        blamed->flaw = why;
    return false;
}

static bool fail_for_conflict(struct solver *solver, const struct solver_need *ban,
                              struct solver_node *banned)
{
    return fail(solver, NULL, false,
                arena_printf(solver->arena, "%s conflicts with %s, by its rule against \"%s\"",
                             chain_to(solver, ban->owner), chain_to(solver, banned),
                             ban->clause->text));
}

static bool fail_for_absence(struct solver *solver, const struct solver_need *need)
{
    const char *name = need->clause->relations.items[0].name;
    const struct debian_package *offered = map_get(&solver->index->newest, name);
    const char *reason = offered ? arena_printf(solver->arena, "but %s has %s %s", offered->suite,
                                                name, offered->version)
                                 : "which no package provides";

    return fail(solver, need->owner, true,
                arena_printf(solver->arena, "%s needs %s, %s", chain_to(solver, need->owner),
                             need->clause->text, reason));
}

static bool choose(struct solver *solver, struct solver_node *node, struct solver_node *needed_by)
{
    if (node->flaw)
        return fail(solver, node, true, node->flaw);
    node->is_chosen = true;
    node->needed_by = needed_by;
    *list_push(solver->arena, &solver->chosen) = node;

    LIST_EACH (clause, &node->conflicts)
        *list_push(solver->arena, &solver->bans) = need_for(solver, node, clause);
    LIST_EACH (clause, &node->depends)
        if (!serves_only_installation(node, clause))
            *list_push(solver->arena, &solver->needs) = need_for(solver, node, clause);
    return true;
}

/* A package that cannot do without a flawed one has that flaw too. */
static void blame_upwards(struct solver *solver, size_t first_chosen)
{
    for (size_t i = solver->chosen.count; solver->is_hopeless && i > first_chosen + 1; i--)
        if (solver->chosen.items[i - 1] == solver->blamed)
            fail(solver, solver->blamed->needed_by, true, solver->dead_end);
}

/* Meets every need from FIRST on that leaves no choice, and then looks for conflicts. */
static bool propagate(struct solver *solver, size_t first)
{
    for (size_t i = first; i < solver->needs.count; i++) {
        struct solver_need need = solver->needs.items[i];
        if (need.candidates.count == 0)
            return fail_for_absence(solver, &need);
        if (need.candidates.count > 1 || need.candidates.items[0]->is_chosen)
            continue;
        if (!choose(solver, need.candidates.items[0], need.owner))
            return fail(solver, need.owner, true, solver->dead_end);
    }
    LIST_EACH (ban, &solver->bans) {
        struct solver_node *banned = chosen_candidate(ban, ban->owner);
        if (banned)
            return fail_for_conflict(solver, ban, banned);
    }
    return true;
}

static bool search(struct solver *solver, size_t first);

/* Tries one alternative for the need at INDEX, and takes back all that followed if it fails. */
static bool try_candidate(struct solver *solver, size_t index, struct solver_node *candidate)
{
    size_t chosen = solver->chosen.count, needs = solver->needs.count, bans = solver->bans.count;

    if (choose(solver, candidate, solver->needs.items[index].owner) && propagate(solver, needs) &&
        search(solver, index + 1))
        return true;
    blame_upwards(solver, chosen);
    while (solver->chosen.count > chosen)
        solver->chosen.items[--solver->chosen.count]->is_chosen = false;
    solver->needs.count = needs;
    solver->bans.count = bans;
    return false;
}

static bool search(struct solver *solver, size_t first)
{
    while (first < solver->needs.count && chosen_candidate(&solver->needs.items[first], NULL))
        first++;
    if (first == solver->needs.count)
        return true;

    struct solver_need need = solver->needs.items[first];
    const char *first_dead_end = NULL;
    bool is_hopeless = true;
    LIST_EACH (candidate, &need.candidates) {
        if (++solver->tries > TRIES_MAX)
            return fail(solver, NULL, true, solver->dead_end ? solver->dead_end : "");
        if (try_candidate(solver, first, *candidate))
            return true;
        if (solver->is_hopeless && solver->blamed != *candidate)
            return false; /* the fault lies with an earlier choice */
        is_hopeless = is_hopeless && solver->is_hopeless;
        first_dead_end = first_dead_end ? first_dead_end : solver->dead_end;
    }
    return fail(solver, need.owner, is_hopeless, first_dead_end);
}

static bool refuse_unknown(const struct debian_index *index, const char *name, struct error *err)
{
    struct suggestion suggestion = {.typed = name};

    LIST_EACH (row, &index->rows)
        suggestion_consider(&suggestion, (*row)->name);
    error_set(err, ERROR_MISSING, "Debian has no package named %s", text_printable(name).s);
    if (suggestion.best)
        return error_help(err, "did you mean %s?", text_printable(suggestion.best).s);
    return error_help(err, "`apt-cache search WORD` finds a package's name");
}

static bool refuse_virtual(struct solver *solver, const struct solver_need *need, struct error *err)
{
    struct strings names = {0};

    for (size_t i = 0; i < SMALLER(need->candidates.count, PROVIDERS_SHOWN_MAX); i++)
        *list_push(solver->arena, &names) = need->candidates.items[i]->package->name;
    error_set(err, ERROR_INVALID, "%s is a virtual package, which %zu packages provide",
              need->clause->text, need->candidates.count);
    return error_help(err, "name one of them: %s", strings_join(solver->arena, &names, ", "));
}

/* A wanted name is the package of that name, or else its only provider, or a wanted provider. */
static bool want(struct solver *solver, const struct strings *wanted, const char *name,
                 struct error *err)
{
    struct clause *clause = arena_new(solver->arena, struct clause);

    clause->text = name;
    list_push(solver->arena, &clause->relations)->name = name;

    struct solver_need need = need_for(solver, NULL, clause);
    if (need.candidates.count == 0)
        return refuse_unknown(solver->index, name, err);
    if (need.candidates.count > 1 && !map_get(&solver->index->newest, name)) {
        LIST_EACH (candidate, &need.candidates)
            if (strings_contain(wanted, (*candidate)->package->name))
                return true;
        return refuse_virtual(solver, &need, err);
    }
    need.candidates.count = 1;
    *list_push(solver->arena, &solver->needs) = need;
    return true;
}

bool solver_solve(struct arena *arena, const struct debian_index *index,
                  const struct strings *wanted, struct solver_choices *choices_out,
                  struct error *err)
{
    struct solver solver = {.arena = arena, .index = index};

    LIST_EACH (name, wanted)
        if (!want(&solver, wanted, *name, err))
            return false;
    if (!propagate(&solver, 0) || !search(&solver, 0)) {
        if (solver.tries > TRIES_MAX)
            return error_set(err, ERROR_INVALID, "no choice of packages was found in %d tries. %s",
                             TRIES_MAX, solver.dead_end);
        return error_set(err, ERROR_INVALID, "these packages can't be installed: %s",
                         solver.dead_end);
    }

    *choices_out = (struct solver_choices){0};
    LIST_EACH (node, &solver.chosen)
        *list_push(arena, choices_out) = (struct solver_choice){
            (*node)->package, (*node)->needed_by ? (*node)->needed_by->package : NULL};
    return true;
}
