#pragma once

#include "model/recipe.h"

namespace polysim {

// Takes out of each rate law the factors that read only the distance, and those that read only the
// molecules' sizes and have a bound, and notes them in the reaction's `Mechanism`. They never
// change, so they are bounded once and tightly, and what is left is often a constant.
void split_laws(Recipe& recipe);

}  // namespace polysim
