#include "model/lowering.h"

#include <algorithm>
#include <map>
#include <set>

#include "model/factors.h"
#include "support/errors.h"

namespace polysim {
namespace {

using Action = Mechanism::Action;

bool makes_bond(const Reaction& reaction) {
    return reaction.bonds && !reaction.breaking;
}

// Bonds that break in the same ways share their two hidden types. Returns the first of each such
// pair, by kind.
std::map<int32_t, std::set<SiteType>> add_halves(Recipe& recipe) {
    std::set<int32_t> broken;
    for (const Reaction& reaction : recipe.reactions)
        if (reaction.breaking && reaction.rate > 0) broken.insert(reaction.breaking->kind);
    std::map<int32_t, std::set<SiteType>> by_kind;
    std::map<int32_t, SiteType> shared;
    recipe.halves.assign(2 * recipe.reactions.size(), no_site);
    for (size_t r = 0; r < recipe.reactions.size(); ++r) {
        Reaction& reaction = recipe.reactions[r];
        const bool is_reversible = reaction.reverse.rate > 0;
        if (!makes_bond(reaction) || !(is_reversible || broken.contains(reaction.kind))) continue;
        const SiteType first =
            is_reversible ? recipe.site_types
                          : shared.try_emplace(reaction.kind, recipe.site_types).first->second;
        recipe.site_types = std::max(recipe.site_types, first + 2);
        by_kind[reaction.kind].insert(first);
        for (int side : {0, 1})
            recipe.halves[2 * r + side] = reaction.reactants[side].becomes = first + side;
    }
    return by_kind;
}

// The unit that must have some sites is the one that is picked, so that few tries fail.
Reaction reverse_of(const Reaction& forward) {
    std::array<Reactant, 2> sides;
    for (size_t side = 0; side < 2; ++side) {
        const Reactant& made = forward.reactants[side];
        sides[side] = {made.becomes, made.site, {}, true};
        for (const auto& [old_type, new_type] : made.activation_map)
            sides[side].activation_map.emplace_back(new_type, old_type);
    }
    const bool picks_second = !sides[1].activation_map.empty();
    Reaction reverse{{sides[picks_second]}, forward.reverse.rate, false, 0, {},
                     forward.reverse.law,   forward.name};
    reverse.how = {Action::cut, sides[!picks_second]};
    reverse.how.is_reverse = true;
    return reverse;
}

// The site that the reaction hands from one unit to the other, if that is all that its maps do.
std::optional<SiteType> growing_site(const Reaction& reaction) {
    for (size_t side = 0; side < 2; ++side) {
        const Reactant &holder = reaction.reactants[side], &monomer = reaction.reactants[!side];
        if (holder.activation_map.empty() && monomer.activation_map.size() == 1 &&
            monomer.activation_map[0].second == holder.site)
            return holder.site;
    }
    return {};
}

// Without halves, every chain end is tried, and its site goes back to the unit before.
Reaction unzipping_of(const Reaction& forward) {
    const SiteType end = *growing_site(forward);
    Reaction reverse = reverse_of(forward);
    reverse.reactants = {{end, end, {}}};
    reverse.how.partner.reset();
    return reverse;
}

// In an exchange the unit that leaves is picked, and the other does not change.
Reaction on_halves(Reaction reaction, SiteType first) {
    const std::array<SiteType, 2> ends = reaction.breaking->ends;
    if (std::exchange(reaction.bonds, false)) {
        const int leaves = ends[1] != no_site;
        reaction.reactants[0].becomes = first + leaves;
        reaction.reactants.push_back({first + leaves, ends[leaves], {}});
        reaction.how.action = Action::exchange;
    } else {
        reaction.reactants.push_back({first, ends[0], {}});
        reaction.how = {Action::cut, Reactant{first + 1, ends[1], {}}};
    }
    reaction.how.halves = {first, first + 1};
    return reaction;
}

void add_tank(Recipe& recipe) {
    const double rate = 1 / recipe.tank->residence_time;
    const SiteType presence = recipe.site_types++;
    for (Species& species : recipe.species) species.sites.push_back(presence);
    recipe.reactions.push_back({{{presence, presence, {}}}, rate, false, 0, {}});
    recipe.reactions.back().how.action = Action::leave;
    for (const auto& [species, molecules] : recipe.tank->inflow) {
        recipe.reactions.push_back({{}, rate * molecules, false, 0, {{species, 1}}});
        recipe.reactions.back().how.action = Action::arrive;
    }
}

}  // namespace

bool needs_live_topology(const Recipe& recipe) {
    size_t reverses = 0;
    for (const Reaction& reaction : recipe.reactions) {
        if (reaction.breaking || reaction.distance) return true;
        if (reaction.reverse.rate > 0 && (++reverses > 1 || !growing_site(reaction))) return true;
    }
    return recipe.tank.has_value();
}

bool has_reverse(const Recipe& recipe) {
    return std::ranges::any_of(recipe.reactions,
                               [](const Reaction& r) { return r.reverse.rate > 0; });
}

Recipe lowered(Recipe recipe, bool is_live) {
    const size_t given = recipe.reactions.size();
    recipe.is_live = is_live;
    const SiteType shown = recipe.site_types;
    const auto by_kind = is_live ? add_halves(recipe) : decltype(add_halves(recipe)){};
    recipe.half_types = recipe.site_types - shown;
    for (size_t r = 0; r < given; ++r) {
        if (recipe.reactions[r].name.empty()) recipe.reactions[r].name = std::to_string(r);
        const Reaction reaction = recipe.reactions[r];
        if (reaction.reverse.rate > 0)
            recipe.reactions.push_back(is_live ? reverse_of(reaction) : unzipping_of(reaction));
        if (!reaction.breaking) continue;
        recipe.reactions[r] = {{}, 0, false, 0, {}};
        if (const auto found = by_kind.find(reaction.breaking->kind); found != by_kind.end())
            for (SiteType first : found->second) {
                recipe.reactions.push_back(on_halves(reaction, first));
                if (recipe.reactions.size() > max_reactions) break;
            }
    }
    if (recipe.tank) add_tank(recipe);
    if (recipe.reactions.size() > max_reactions)
        throw RunError("reactions: with their reverses, there are too many");
    recipe.hidden_types = recipe.site_types - shown;
    if (!recipe.group_masses.empty()) recipe.group_masses.resize(size_t(recipe.site_types));
    split_laws(recipe);
    return recipe;
}

}  // namespace polysim
