#include "bulk/radicals.h"

#include <algorithm>

#include "support/errors.h"

namespace polysim {

Recipe with_scaled_radicals(Recipe recipe, const std::vector<SiteType>& radicals, double scale) {
    check_site_types(recipe, radicals);
    require(scale >= 1 && scale <= 1e20, "scale out of range");
    const auto slow = [&](double& rate, SiteType needed) {
        if (rate > 0 && std::ranges::count(radicals, needed))
            rate = std::max(rate / scale, least_rate);
    };
    for (Reaction& reaction : recipe.reactions)
        for (const Reactant& reactant : reaction.reactants) {
            slow(reaction.rate, reactant.site);
            for (const auto& entry : reactant.activation_map)
                slow(reaction.reverse.rate, entry.second);
        }
    for (Formulas::Term& term : recipe.formulas.terms)
        if (term.operation == Formulas::Operation::sites &&
            std::ranges::count(radicals, SiteType(term.a)))
            term.value /= scale;
    return recipe;
}

}  // namespace polysim
