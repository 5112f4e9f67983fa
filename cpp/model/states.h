#pragma once

#include <compare>
#include <map>

#include "model/recipe.h"

namespace polysim {

// All that decides what a unit can do next. Units in one state are interchangeable.
struct State {
    // In place of a species. The assembler knows each listed unit, so all share their states:
    // every unit with a bond, and the molecules of scarce species that start or cap chains.
    static constexpr int32_t listed = -1;
    // Of a catalyst or a solvent, nothing matters but its sites.
    static constexpr int32_t never_bonds = -2;

    int32_t species = listed;
    std::vector<std::pair<SiteType, int32_t>> sites;  // (type, how many are free), by type
    int32_t own = -1;  // in a live topology, its species, as long as it may lose all its bonds

    int32_t count(SiteType type) const;
    auto operator<=>(const State&) const = default;
};

// One place in a reaction that a site type can take.
struct Role {
    static constexpr uint32_t partner = 2;  // in place of a side: the other unit of a bond

    uint32_t reaction, side;
    auto operator<=>(const Role&) const = default;
};

// Every state that the reactions can lead to.
struct StateMachine {
    std::vector<State> states;
    std::vector<uint32_t> untouched;              // by species: the state in which it arrives
    std::vector<bool> can_bond;                   // by species
    std::vector<std::vector<Role>> roles;         // by site type
    std::vector<std::map<Role, uint32_t>> next;   // by state, for the roles that it can play
    std::vector<std::vector<uint32_t>> carriers;  // by site type: its states, likeliest first

    // A species is listed from the start only if the reactor gets at most `max_listed` of it.
    // Throws RunError if there are too many states.
    StateMachine(const Recipe& recipe, int64_t max_listed);

    // Whether a molecule in this state is a monomer of chain growth in that role: its first bond
    // makes a new site, and that is then its only one that can react.
    bool carries_on(const Recipe& recipe, const State& state, Role role) const;

  private:
    std::vector<State> arriving(const Recipe& recipe, int64_t max_listed) const;
};

}  // namespace polysim
