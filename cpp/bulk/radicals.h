#pragma once

#include "model/recipe.h"

namespace polysim {

// Divides each rate by `scale` for every radical that it needs. That makes `scale` times as many
// radicals, which live that much longer, and leaves every steady flux as it was. Laws see the
// radicals as they would be in bulk.
Recipe with_scaled_radicals(Recipe recipe, const std::vector<SiteType>& radicals, double scale);

}  // namespace polysim
