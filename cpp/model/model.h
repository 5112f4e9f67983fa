#pragma once

#include <array>

#include "model/recipe.h"

namespace polysim {

// The tables that the event loop reads. A model never changes, so threads may share one.
//
// Units of one state form a pool. A counter is a weighted sum of pool sizes: the free sites of
// one type, the pairs that lie within one unit, or the sites in a group of pools.

struct Change {
    uint32_t counter;
    int32_t by;
};

// Positions in one of the model's arrays.
struct Range {
    uint32_t begin = 0, end = 0;
};

// What a reaction does to a unit of one pool.
struct Move {
    uint32_t from, to;
    uint32_t sites;  // how many of the unit's sites can take this place in the reaction
    Range changes;   // beyond the channel's own
    uint32_t reaction;
    uint16_t addition;  // if this is the unit's first bond
    bool bonds, was_bonded;
    bool is_stored;  // false if `to` is only counted: its units have no bond, or cannot react
};

// One way for a molecule to get its first bond.
struct Addition {
    uint16_t species, label;
    bool comes_last;  // its site is the reaction's second
    double mass, mass_loss;
};

// One reactant of a channel.
struct Side {
    uint32_t counter;
    uint32_t first_move;
    uint32_t first_group;  // counter of the first top-level group, if `levels` is not 0
    uint8_t levels;        // of groups above the moves
    uint8_t rivals;        // pools that share the picks about evenly, if there are few; otherwise 0
    bool is_fixed;         // one pool of unbonded molecules, so there is nothing to draw
};

// A reaction. Its propensity is rate * (n[0] * (n[1] - is_like) - n[within_unit]).
struct alignas(64) Channel {
    double rate = 0;
    std::array<Side, 2> sides{};
    uint32_t within_unit = 0;
    Range changes;  // those that every event of this channel makes
    bool is_like = false, is_pair = false, bonds = false, produces = false;
};

struct Carrier {
    uint32_t pool;
    int32_t sites;
};

struct Model {
    static constexpr uint32_t always_zero = 0, always_one = 1;  // counters
    static constexpr uint32_t group_size = 16;

    Recipe recipe;
    std::vector<Channel> channels;
    std::vector<Move> moves;  // the first is no move, the partner in one-site reactions
    std::vector<Addition> additions;
    std::vector<Change> changes;
    std::vector<int32_t> pool_species;              // negative for bonded units
    std::vector<std::vector<Change>> charges;       // by species: what one molecule adds
    std::vector<std::vector<Carrier>> carriers;     // by site type
    std::vector<uint32_t> site_counters;            // by site type; always_zero if it has none
    std::vector<std::vector<uint32_t>> dependents;  // by counter: channels, ascending
    std::vector<uint32_t> first_subgroup;           // by counter, for groups of groups
    std::vector<bool> can_rise;                     // by counter

    // Throws RunError if the recipe needs too large a table.
    explicit Model(Recipe tables);
};

}  // namespace polysim
