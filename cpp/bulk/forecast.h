#pragma once

#include "model/recipe.h"
#include "support/poll.h"

namespace polysim {

inline constexpr int32_t max_forecast_types = 1000;

// Where a recipe's rate equations end. See RateEquations for the sums.
struct Forecast {
    double time = 0;
    // False if nothing ends the run before its radicals have all but stopped adding units.
    bool has_stopped = false;
    double events = 0, growth = 0, chains = 0, squares = 0;
    double early_radicals = 0;  // the effective number while the first tenth of the units is added
    // By site type.
    std::vector<double> mean_sites, lifetimes;
};

// Follows the feeds to the stop, or to the time `until` if that is earlier. The other arguments
// are those of RateEquations. Throws RunError if the equations cannot be followed.
Forecast forecast(const Recipe& recipe, const std::vector<SiteType>& radicals, double size,
                  bool has_few_radicals, double until, const Poll& poll);

}  // namespace polysim
