#include "model/states.h"

#include <algorithm>

#include "support/errors.h"

namespace polysim {
namespace {

// Bounds the time and memory of compiling: transitions, each weighed by its site types.
constexpr size_t max_table_size = 4'000'000;

void change(State& state, SiteType type, int32_t by) {
    if (type == no_site) return;
    auto entry = std::ranges::lower_bound(state.sites, std::pair{type, 0});
    if (entry == state.sites.end() || entry->first != type)
        entry = state.sites.insert(entry, {type, 0});
    if ((entry->second += by) == 0) state.sites.erase(entry);
}

State after(State state, const Reactant& reactant, bool bonds) {
    change(state, reactant.site, -1);
    const State others = state;
    for (const auto& [old_type, new_type] : reactant.activation_map) {
        if (others.count(old_type) == 0) continue;
        change(state, old_type, -1);
        change(state, new_type, +1);
    }
    change(state, reactant.becomes, +1);
    if (bonds) state.species = State::bonded;
    return state;
}

}  // namespace

int32_t State::count(SiteType type) const {
    const auto entry = std::ranges::lower_bound(sites, std::pair{type, 0});
    return entry != sites.end() && entry->first == type ? entry->second : 0;
}

StateMachine::StateMachine(const Recipe& recipe)
    : roles(recipe.site_types), carriers(recipe.site_types) {
    for (uint32_t r = 0; r < recipe.reactions.size(); ++r)
        for (uint32_t side = 0; side < recipe.reactions[r].reactants.size(); ++side)
            roles[recipe.reactions[r].reactants[side].site].push_back({r, side});

    std::map<State, uint32_t> numbers;
    std::vector<size_t> origin;  // a species that leads to each state
    const auto number_of = [&](const State& state, size_t species) {
        const auto [entry, is_new] = numbers.try_emplace(state, uint32_t(states.size()));
        if (is_new) {
            states.push_back(state);
            origin.push_back(species);
        }
        return entry->second;
    };
    for (size_t s = 0; s < recipe.species.size(); ++s) {
        State untouched{int32_t(s), {}};
        for (SiteType type : recipe.species[s].sites) change(untouched, type, +1);
        number_of(untouched, s);
    }

    size_t table_size = 0;
    for (uint32_t from = 0; from < states.size(); ++from) {
        const State state = states[from];
        next.emplace_back();
        for (const auto& [type, count] : state.sites) {
            carriers[type].push_back(from);
            for (Role role : roles[type]) {
                if ((table_size += 1 + state.sites.size()) > max_table_size)
                    throw RunError("species." + recipe.species[origin[from]].name +
                                   ": its sites can be in too many combinations of types; give it "
                                   "fewer sites or fewer different site types");
                const Reaction& reaction = recipe.reactions[role.reaction];
                next[from][role] = number_of(
                    after(state, reaction.reactants[role.side], reaction.bonds), origin[from]);
            }
        }
    }

    // Chain ends are picked far more often than initiators and cores.
    for (SiteType type = 0; type < recipe.site_types; ++type)
        std::ranges::stable_sort(carriers[type], {}, [&](uint32_t s) {
            return std::pair{states[s].count(type), states[s].species != State::bonded};
        });
}

}  // namespace polysim
