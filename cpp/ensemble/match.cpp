#include "ensemble/match.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "support/errors.h"

namespace polysim {
namespace {

// Follows the links past the taken places, and shortens them on the way.
size_t first_free(std::vector<size_t>& next, size_t place) {
    while (next[place] != place) place = next[place] = next[next[place]];
    return place;
}

}  // namespace

std::vector<int64_t> match_nearest(std::span<const double> targets,
                                   std::span<const double> tolerances,
                                   std::span<const double> masses) {
    require(targets.size() == tolerances.size(), "each target needs a tolerance");
    require(std::ranges::is_sorted(masses), "masses must ascend");
    constexpr double far = std::numeric_limits<double>::infinity();

    // Mass i has place i + 1, between two ends that are never taken.
    const size_t end = masses.size() + 1;
    std::vector<size_t> down(end + 1);
    std::iota(down.begin(), down.end(), 0);
    std::vector<size_t> up = down;

    std::vector<int64_t> matches(targets.size(), -1);
    for (size_t t = 0; t < targets.size(); ++t) {
        const auto lighter = size_t(std::ranges::lower_bound(masses, targets[t]) - masses.begin());
        const size_t below = first_free(down, lighter), above = first_free(up, lighter + 1);
        const double short_by = below > 0 ? targets[t] - masses[below - 1] : far;
        const double over_by = above < end ? masses[above - 1] - targets[t] : far;
        const size_t place = short_by < over_by ? below : above;
        if (place == 0 || place == end || !(std::min(short_by, over_by) <= tolerances[t])) continue;
        down[place] = place - 1;
        up[place] = place + 1;
        matches[t] = int64_t(place - 1);
    }
    return matches;
}

}  // namespace polysim
