#pragma once

#include <compare>
#include <map>

#include "model/recipe.h"

namespace polysim {

// All that decides what a unit can do next. Units in one state are interchangeable.
struct State {
    // A bonded unit's species is in the bond log, so bonded units of all species share states.
    static constexpr int32_t bonded = -1;

    int32_t species = bonded;
    std::vector<std::pair<SiteType, int32_t>> sites;  // (type, how many are free), by type

    int32_t count(SiteType type) const;
    auto operator<=>(const State&) const = default;
};

// One place in a reaction that a site type can take.
struct Role {
    uint32_t reaction, side;
    auto operator<=>(const Role&) const = default;
};

// Every state that the reactions can lead to. State i is the untouched molecule of species i.
struct StateMachine {
    std::vector<State> states;
    std::vector<std::vector<Role>> roles;         // by site type
    std::vector<std::map<Role, uint32_t>> next;   // by state
    std::vector<std::vector<uint32_t>> carriers;  // by site type: its states, likeliest first

    // Throws RunError if there are too many states.
    explicit StateMachine(const Recipe& recipe);
};

}  // namespace polysim
