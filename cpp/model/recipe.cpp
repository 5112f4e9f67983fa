#include "model/recipe.h"

#include <set>

#include "support/errors.h"

namespace polysim {
namespace {

bool within(double value, double high) {
    return value >= 0 && value <= high;
}

void check_amounts(const Recipe& recipe, const Amounts& amounts) {
    for (const auto& [species, molecules] : amounts)
        require(species < recipe.species.size() && molecules >= 0, "amount out of range");
}

void check_conversion(const Recipe& recipe, const std::optional<Conversion>& conversion) {
    if (!conversion) return;
    require(within(conversion->fraction, 1), "conversion out of range");
    check_site_types(recipe, conversion->of);
}

void check_reactant(const Recipe& recipe, const Reactant& reactant) {
    const auto check_product = [&](SiteType type) {
        if (type != no_site) check_site_types(recipe, {type});
    };
    check_site_types(recipe, {reactant.site});
    check_product(reactant.becomes);
    std::set<SiteType> keys;
    for (const auto& [old_type, new_type] : reactant.activation_map) {
        check_site_types(recipe, {old_type});
        check_product(new_type);
        require(keys.insert(old_type).second, "activation map repeats a key");
    }
}

void check_bonds(const Recipe& recipe, const Reaction& reaction) {
    const auto [rate, law] = reaction.reverse;
    require(within(rate, highest_rate) && law >= Formulas::none &&
                law < int64_t(recipe.formulas.terms.size()) && reaction.kind >= 0,
            "reverse or kind out of range");
    require(rate == 0 || (reaction.bonds && !reaction.breaking), "only a new bond has a reverse");
    for (const Reactant& reactant : reaction.reactants) {
        require(!reaction.bonds || reactant.becomes == no_site, "a site that bonds is consumed");
        for (const auto& entry : reactant.activation_map)
            require(rate == 0 || entry.second != no_site, "a reverse cannot undo a removal");
    }
    if (reaction.breaking) {
        const auto [first, second] = reaction.breaking->ends;
        for (SiteType end : {first, second})
            if (end != no_site) check_site_types(recipe, {end});
        require(!reaction.bonds || (first == no_site) != (second == no_site),
                "one unit must leave");
    }
    if (!reaction.distance) return;
    const auto [low, high, near] = *reaction.distance;
    require(low <= high && high <= max_distance && near >= -1 && near <= 1,
            "distance out of range");
    require(reaction.reactants.size() + reaction.breaking.has_value() == 2 &&
                (low > 0 || (reaction.breaking && !reaction.bonds)),
            "a distance is between two units, or from a helper to a bond");
}

}  // namespace

Recipe with_numbers(Recipe recipe, const Numbers& numbers) {
    const auto set = [](auto& rows, auto field, const auto& values) {
        require(values.empty() || values.size() == rows.size(),
                "the numbers do not fit the recipe");
        for (size_t i = 0; i < values.size(); ++i) rows[i].*field = values[i];
    };
    set(recipe.species, &Species::count, numbers.counts);
    set(recipe.species, &Species::mass, numbers.masses);
    set(recipe.species, &Species::label, numbers.labels);
    set(recipe.reactions, &Reaction::rate, numbers.rates);
    size_t next = 0;
    for (Feed& feed : recipe.feeds)
        for (auto& amount : feed.add)
            if (next++ < numbers.fed.size()) amount.second = numbers.fed[next - 1];
    require(numbers.fed.empty() || numbers.fed.size() == next, "the numbers do not fit the feeds");
    require(!numbers.stop_conversion || recipe.stop.conversion,
            "there is no conversion to stop at");
    if (numbers.stop_conversion) recipe.stop.conversion->fraction = *numbers.stop_conversion;
    recipe.stop.time = numbers.stop_time.value_or(recipe.stop.time);
    return recipe;
}

void check_site_types(const Recipe& recipe, const std::vector<SiteType>& types) {
    for (SiteType type : types)
        require(type >= 0 && type < recipe.site_types, "site type out of range");
}

void check_tables(const Recipe& recipe) {
    require(recipe.site_types >= 0 && recipe.site_types <= 1 << 24, "too many site types");
    require(recipe.species.size() <= max_species, "too many species");
    require(recipe.reactions.size() <= max_reactions, "too many reactions");
    for (const Species& species : recipe.species) {
        require(species.count >= 0 && within(species.mass, never), "species out of range");
        require(species.sites.size() <= max_sites, "too many sites");
        check_site_types(recipe, species.sites);
    }
    for (const Reaction& reaction : recipe.reactions) {
        const size_t order = reaction.reactants.size();
        require(reaction.breaking ? order == 1 || (order == 0 && !reaction.bonds)
                                  : order == 2 || (order == 1 && !reaction.bonds),
                "wrong number of reactants");
        check_bonds(recipe, reaction);
        require(
            reaction.rate == 0 || (reaction.rate >= least_rate && reaction.rate <= highest_rate),
            "rate out of range");
        require(within(reaction.mass_loss, never), "mass loss out of range");
        require(
            reaction.law >= Formulas::none && reaction.law < int64_t(recipe.formulas.terms.size()),
            "law out of range");
        for (const Reactant& reactant : reaction.reactants) check_reactant(recipe, reactant);
        check_amounts(recipe, reaction.produces);
    }
    for (const Feed& feed : recipe.feeds) {
        require(within(feed.time, never) && within(feed.duration, 1e200), "feed out of range");
        require(within(feed.every, 1e200) && within(feed.volume, 1e200) && feed.repeat > 0 &&
                    (feed.repeat == 1 || !feed.conversion),
                "feed out of range");
        for (uint32_t species : feed.remove)
            require(species < recipe.species.size(), "species out of range");
        check_amounts(recipe, feed.add);
        check_conversion(recipe, feed.conversion);
    }
    recipe.formulas.check(recipe.site_types);
    for (const auto& types : recipe.formulas.conversions) check_site_types(recipe, types);
    require(recipe.group_masses.empty() || recipe.group_masses.size() == size_t(recipe.site_types),
            "the groups do not fit the site types");
    for (double mass : recipe.group_masses) require(within(mass, never), "group out of range");
    if (recipe.tank) {
        require(recipe.tank->residence_time >= 1e-100 && recipe.tank->residence_time <= 1e100,
                "residence time out of range");
        for (const auto& [species, molecules] : recipe.tank->inflow)
            require(species < recipe.species.size() && within(molecules, 1e18),
                    "inflow out of range");
    }
    require(within(recipe.stop.time, never), "stop time out of range");
    check_conversion(recipe, recipe.stop.conversion);
}

}  // namespace polysim
