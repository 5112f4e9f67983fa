#pragma once

#include <map>
#include <set>

#include "graphs/graphs.h"
#include "run/runner.h"

namespace polysim {

// Counts the changes to which graphs a seed gives. Data sets record it, so that one is never
// continued by an engine that would draw differently.
inline constexpr int stream_version = 3;

// Copies of a reactor, which run in order until the first of the bounds is reached.
//
// What a copy gives depends on the seed, the series and its own number alone. Copy 0 of series 0
// is the one that users look into: only it is sure to keep the time, and takes a schedule.
struct Request {
    uint64_t seed = 0, series = 0, first_copy = 0;
    uint64_t max_copies = 1, max_graphs = ~uint64_t{0}, max_work = ~uint64_t{0};
    bool fills_lanes = false;  // go past `max_work` for the copies that lanes have already begun
    uint32_t min_degree = 0;   // keep only graphs in which some unit has this many bonds
    Schedule schedule;
    Method method = Method::automatic;
};

struct Batch {
    Batch() = default;
    Batch(Batch&&) = default;

    Graphs graphs;
    std::vector<SiteType> bonded_types;  // the columns of its free sites
    uint64_t copies = 0, events = 0;
    uint64_t work = 0;      // about one for each event; the same on every machine
    uint64_t examined = 0;  // molecules, of which `min_degree` let the graphs through
    uint64_t stalled = 0;   // copies in which nothing more could react, short of stop.conversion
    // Of the whole reactors, each in proportion to the share of its molecules that was examined.
    double polymer_mass = 0, gel_mass = 0;
    // By label, for the species that can bond: molecules, in the same proportion.
    std::map<uint16_t, double> unreacted;
    // Likewise, the mass of the groups that they carry.
    std::map<uint16_t, double> unreacted_groups;
    std::set<uint32_t> unfired_feeds;  // in any copy
    double bytes = 0;                  // that the largest copy needed
    Paths paths;

    // Of the last copy.
    StopReason reason = StopReason::exhausted;
    std::vector<Snapshot> snapshots;  // those that were reached, and then the end
    std::vector<Moments> moments;     // one for each that was asked for and reached
};

// The one way into the engine.
Batch simulate(const Model& model, const Request& request, MemoryLimit memory_limit,
               const Poll& poll);

}  // namespace polysim
