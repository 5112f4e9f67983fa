#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace polysim {

// Each target in turn takes the nearest mass that is still free, if that is within its tolerance.
// `masses` must ascend. Returns a position in `masses` for each target, or -1.
std::vector<int64_t> match_nearest(std::span<const double> targets,
                                   std::span<const double> tolerances,
                                   std::span<const double> masses);

}  // namespace polysim
