#pragma once

#include <algorithm>
#include <array>
#include <span>

#include "model/conversion.h"
#include "model/states.h"
#include "support/compiler.h"

namespace polysim {

// The tables that kinetics and assembly read. A model never changes, so threads may share one.
//
// Units of one state form a pool. A counter is a weighted sum of pool sizes: one pool, the free
// sites of one type, the pairs that lie within one unit, or the sites in a group of pools.

struct Change {
    uint32_t counter;
    int32_t by;
};

// Positions in one of the model's arrays.
struct Range {
    uint32_t begin = 0, end = 0;
};

struct Pool {
    int32_t species;  // negative as in State
    bool is_stored;   // its units are listed, and can still react or have sites that may change
    // Those sites of a listed unit, as columns of `Model::bonded_types` with their numbers.
    Range sites{};
    double group_mass = 0;  // of the groups on them, in any pool
    Range weights{};        // what one unit adds to the counters, where a run needs that
};

// One way for a chain to grow by a unit.
struct Letter {
    uint16_t species;
    double mass;         // that the chain gains
    int32_t noted_kind;  // as in `Model::noted_kinds`
};

// What a reaction does to a unit of one pool.
struct Move {
    uint32_t from = 0, to = 0;
    uint32_t sites = 0;   // how many of the unit's sites can take this place in the reaction
    Range changes;        // beyond the channel's own
    int32_t letter = -1;  // if the unit is a monomer that carries a chain on
};

// One reaction between units of given pools or, if it is searched, of any pools.
// This is what each event reads, and fills one cache line.
struct alignas(64) Channel {
    double rate = 0;
    uint32_t first = 0, second = 0, within_unit = 0;  // counters
    bool is_like = false;
    bool is_simple = true;  // an event does nothing but `changes`
    std::array<Change, 4> changes{};
    Range all_changes;  // the same, and any that did not fit

    POLYSIM_INLINE double propensity(int64_t firsts, int64_t seconds, int64_t within) const {
        return rate * (double(firsts) * double(seconds - is_like) - double(within));
    }
    POLYSIM_INLINE double propensity(const int64_t* counts) const {
        return propensity(counts[first], counts[second], counts[within_unit]);
    }
};

// One reactant of a channel.
struct Side {
    uint32_t first_move = 0;   // the only one, unless the channel is searched
    uint32_t first_group = 0;  // counter of the first top-level group, if `levels` is not 0
    uint32_t levels = 0;       // of groups above the moves
};

// The rest of a channel.
struct Route {
    static constexpr uint32_t none = ~0u;

    uint32_t reaction = 0;
    std::array<Side, 2> sides{};
    bool is_searched = false;
    uint32_t undone_by = none;  // a channel that takes both units back to their pools
    uint32_t law = 0;
    bool is_tried = false;  // by `Topology::attempt`
};

// A factor on the rates of some channels, which changes as a run goes on.
struct Law {
    uint32_t term = 0;
    double most = 1;  // beyond this a propensity could overflow
    std::vector<uint32_t> channels{};
    bool is_local = false;  // it reads the reactants, so the kinetics know only its ceiling
};

// The thresholds of compiling. Tests lower them.
struct Limits {
    // A reaction gets a channel for each pair of pools, or if one of its sites is on more pools
    // than this, one searched channel.
    size_t max_pools = 32;
    int64_t max_listed = 1 << 20;  // see StateMachine
    bool is_live = false;          // even if the recipe could do without the live topology
};

struct Model {
    static constexpr uint32_t always_zero = 0, always_one = 1, unused = 2;  // counters
    static constexpr uint32_t first_pool = 3;                               // its counter
    static constexpr uint32_t group_size = 16;
    static constexpr uint32_t no_law = 0;  // the first, whose value is 1
    static constexpr uint32_t no_pool = ~0u;
    // What the counter of a reaction with a distance gives to a pair at its best distance.
    static constexpr double heaviest_pair = 1024;

    Recipe recipe;                // lowered, if it has to be
    std::optional<Recipe> given;  // then, as it came
    std::vector<Pool> pools;
    std::vector<Channel> channels;
    std::vector<Route> routes;  // by channel
    std::vector<Move> moves;    // the first is no move, the partner in one-site reactions
    std::vector<Change> changes;

    std::vector<Letter> letters;
    bool letters_come_first = false;  // the monomer has its reaction's first site

    std::vector<uint32_t> untouched;                // by species: the pool in which it arrives
    std::vector<bool> can_bond;                     // by species
    std::vector<std::vector<Change>> charges;       // by species: what one molecule adds
    std::vector<std::vector<Change>> site_sums;     // by site type: counters and their weights
    std::vector<std::vector<uint32_t>> dependents;  // by counter: channels, ascending
    std::vector<uint32_t> first_subgroup;           // by counter, for groups of groups
    std::vector<bool> can_rise;                     // by counter
    std::vector<uint8_t> is_read;                   // by counter: by a channel or by a law

    std::vector<SiteType> bonded_types;  // that a listed unit can have free
    // By species: its sites that no reaction touches, as in Pool, and its mass with their groups.
    std::vector<Range> fixed_sites;
    std::vector<double> unit_masses;
    bool has_fixed_sites = false, has_groups = false;

    // By reaction: the kind of its bond if graphs record that, and otherwise -1.
    std::vector<int32_t> noted_kinds;
    bool notes_kinds = false;

    bool tries_channels = false;
    bool tries_all = false;          // any event can change a counter that the topology keeps
    uint32_t largest = always_zero;  // such a counter, for the size of the largest molecule
    // The channel that takes the last unit off a chain that is kept as a length, and the channel
    // that it undoes. A try that fails changes nothing, so leaps may take many at once.
    uint32_t unzipping = Route::none, zipping = Route::none;
    // For a live topology, by pool: its state, and where each role takes it.
    std::vector<State> states;
    using Transition = std::pair<Role, uint32_t>;
    std::vector<std::vector<Transition>> transitions;

    std::vector<Law> laws;
    Interval distances{1, 1};                       // of all reactions whose laws read theirs
    std::vector<uint32_t> law_terms, law_counters;  // that they need, without constants
    std::vector<uint8_t> is_read_by_law;            // by counter
    std::vector<ConversionGauge> law_gauges;
    bool laws_read_time = false;
    bool laws_read_products = false;  // a reaction makes molecules whose conversion they read

    std::optional<ConversionGauge> stop_gauge;
    std::vector<std::optional<ConversionGauge>> feed_gauges;  // by feed
    std::vector<uint32_t> timed_feeds;
    // By channel: whether its events bring the stop, or a feed, nearer.
    std::vector<uint8_t> is_watched;
    bool is_timed = false;  // the clock can change the course of a run

    // Throws RunError if the recipe needs too large a table.
    explicit Model(Recipe tables, Limits limits = {});

    bool may_lead(uint32_t c) const { return channels[c].is_simple || c == unzipping; }
    bool has_laws() const { return laws.size() > 1; }
    size_t counters() const { return dependents.size(); }
    std::span<const Change> changes_in(Range range) const {
        return {changes.data() + range.begin, changes.data() + range.end};
    }
    bool is_listed(uint32_t species) const {
        return pools[untouched[species]].species == State::listed;
    }

    // `no_pool` if a unit of this one cannot play the role.
    POLYSIM_INLINE uint32_t next(uint32_t pool, Role role) const {
        const auto& own = transitions[pool];
        const auto found = own.size() < 8
                               ? std::ranges::find(own, role, &Transition::first)
                               : std::ranges::lower_bound(own, role, {}, &Transition::first);
        return found != own.end() && found->first == role ? found->second : no_pool;
    }

    // Marks the channels that can raise this conversion.
    void watch(const ConversionGauge& gauge, std::vector<uint8_t>& marks) const;
};

}  // namespace polysim
