/* Takes stock of what a build really made, for the inventory. */
#pragma once

#include "builder/hermetic/context.h"
#include "builder/image/inventory.h"
#include "builder/kernel/kernel.h"
#include "builder/root/root.h"
#include "verify/plan.h"

MUST_USE bool inventory_take(const struct build *build, const struct plan *plan,
                             const struct kernel *kernel, const struct root *root,
                             struct inventory *inventory_out, struct error *err);

/* Gives the kernel and each of Debian's packages the source package that LOCK has for it. */
void inventory_name_sources(const struct lock *lock, struct inventory *inventory);
