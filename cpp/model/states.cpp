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

// None if the reactant needs a site that the unit lacks.
std::optional<State> after(const Recipe& recipe, State state, Role role) {
    const Reaction& reaction = recipe.reactions[role.reaction];
    const Reactant& reactant =
        role.side == Role::partner ? *reaction.how.partner : reaction.reactants[role.side];
    change(state, reactant.site, -1);
    State others = state;
    for (const auto& [old_type, new_type] : reactant.activation_map) {
        if (others.count(old_type) == 0) {
            if (reactant.needs_map) return {};
            continue;
        }
        change(others, old_type, -1), change(state, old_type, -1);
        change(state, new_type, +1);
    }
    change(state, reactant.becomes, +1);
    if (reaction.bonds && reactant.becomes == no_site)
        state.species = State::listed, state.own = -1;
    const auto is_half = [&](const auto& entry) { return recipe.is_half(entry.first); };
    if (state.own >= 0)
        state.species = std::ranges::any_of(state.sites, is_half) ? State::listed : state.own;
    return state;
}

// Errs towards "can": a site type can bond if some chain of changes ends in one that does.
std::vector<bool> bonding_species(const Recipe& recipe) {
    std::vector<std::vector<SiteType>> sources(recipe.site_types);
    std::vector<SiteType> found;
    for (const Reaction& reaction : recipe.reactions)
        for (const Reactant& reactant : reaction.reactants) {
            if (reaction.bonds || recipe.is_half(reactant.becomes)) found.push_back(reactant.site);
            if (reactant.becomes != no_site) sources[reactant.becomes].push_back(reactant.site);
            for (const auto& [old_type, new_type] : reactant.activation_map)
                if (new_type != no_site) sources[new_type].push_back(old_type);
        }
    std::vector<bool> bonds(recipe.site_types), species;
    while (!found.empty()) {
        const SiteType type = found.back();
        found.pop_back();
        if (!bonds[type]) found.insert(found.end(), sources[type].begin(), sources[type].end());
        bonds[type] = true;
    }
    for (const Species& one : recipe.species)
        species.push_back(std::ranges::any_of(one.sites, [&](SiteType t) { return bonds[t]; }));
    return species;
}

// By species. What trickles in, or is produced in bulk, counts as endless.
std::vector<double> supplies(const Recipe& recipe) {
    std::vector<double> molecules;
    for (const Species& species : recipe.species) molecules.push_back(double(species.count));
    for (const Feed& feed : recipe.feeds)
        for (const auto& [species, added] : feed.add)
            molecules[species] += feed.duration > 0 ? never : double(added) * feed.repeat;
    for (const Reaction& reaction : recipe.reactions)
        for (const auto& [species, made] : reaction.produces)
            if (made > 16) molecules[species] = never;
    return molecules;
}

}  // namespace

int32_t State::count(SiteType type) const {
    const auto entry = std::ranges::lower_bound(sites, std::pair{type, 0});
    return entry != sites.end() && entry->first == type ? entry->second : 0;
}

bool StateMachine::carries_on(const Recipe& recipe, const State& state, Role role) const {
    const Reaction& reaction = recipe.reactions[role.reaction];
    if (state.species < 0 || !reaction.bonds || recipe.is_live) return false;
    const Reactant& reactant = reaction.reactants[role.side];
    int32_t active = 0;
    bool is_new = false;
    const State bonded = *after(recipe, state, role);
    for (const auto& [type, count] : bonded.sites) {
        if (roles[type].empty()) continue;
        active += count;
        is_new = count > state.count(type) - (type == reactant.site);
    }
    return active == 1 && is_new;
}

std::vector<State> StateMachine::arriving(const Recipe& recipe, int64_t max_listed) const {
    std::vector<State> arrivals;
    std::vector<bool> is_monomer(recipe.species.size());
    for (size_t s = 0; s < recipe.species.size(); ++s) {
        State& state = arrivals.emplace_back(State{int32_t(s), {}});
        for (SiteType type : recipe.species[s].sites) change(state, type, +1);
        for (const auto& [type, count] : state.sites)
            for (Role role : roles[type])
                is_monomer[s] = is_monomer[s] || carries_on(recipe, state, role);
    }
    // An initiator that shares the chain ends' states needs no channels of its own.
    const bool grows_chains = std::ranges::count(is_monomer, true) > 0;
    const std::vector<double> supply = supplies(recipe);
    // What a feed takes out must be told apart from all else.
    std::vector<bool> is_removed(arrivals.size());
    for (const Feed& feed : recipe.feeds)
        for (uint32_t species : feed.remove) is_removed[species] = true;
    for (size_t s = 0; s < arrivals.size(); ++s)
        if (recipe.is_live)
            arrivals[s].own = int32_t(s);
        else if (is_removed[s])
            continue;
        else if (!can_bond[s])
            arrivals[s].species = State::never_bonds;
        else if (grows_chains && !is_monomer[s] && supply[s] < double(max_listed))
            arrivals[s].species = State::listed;
    return arrivals;
}

StateMachine::StateMachine(const Recipe& recipe, int64_t max_listed)
    : can_bond(bonding_species(recipe)), roles(recipe.site_types), carriers(recipe.site_types) {
    for (uint32_t r = 0; r < recipe.reactions.size(); ++r) {
        const Reaction& reaction = recipe.reactions[r];
        for (uint32_t side = 0; side < reaction.reactants.size(); ++side)
            roles[reaction.reactants[side].site].push_back({r, side});
        if (reaction.how.partner) roles[reaction.how.partner->site].push_back({r, Role::partner});
    }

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
    for (const State& state : arriving(recipe, max_listed))
        untouched.push_back(number_of(state, untouched.size()));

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
                if (const std::optional<State> to = after(recipe, state, role))
                    next[from][role] = number_of(*to, origin[from]);
            }
        }
    }

    // Chain ends are picked far more often than initiators and cores.
    for (SiteType type = 0; type < recipe.site_types; ++type)
        std::ranges::stable_sort(carriers[type], {}, [&](uint32_t s) {
            return std::pair{states[s].count(type), states[s].species != State::listed};
        });
}

}  // namespace polysim
