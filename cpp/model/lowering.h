#pragma once

#include "model/recipe.h"

namespace polysim {

// Whether some reaction, or the tank, has to know which units are bonded as the run goes on. One
// reverse of chain growth need not, if the compiled tables allow it: see `Model::unzipping`.
bool needs_live_topology(const Recipe& recipe);
bool has_reverse(const Recipe& recipe);

// The same chemistry in reactions between sites alone, each with its `Mechanism`.
//
// With `is_live`, each half of a bond that can break is a site of a hidden type on its unit. A
// unit's state then tells which bonds it has, and a bond is picked as any site is. A reverse, an
// arrival and a departure become reactions of their own, after those of the recipe. Throws RunError
// if that makes too many.
Recipe lowered(Recipe recipe, bool is_live);

}  // namespace polysim
