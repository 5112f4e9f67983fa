#pragma once

#include <set>

#include "engine/runner.h"
#include "graphs/graphs.h"
#include "graphs/moments.h"

namespace polysim {

// Counts the changes to which graphs a seed gives. Data sets record it, so that one is never
// continued by an engine that would draw differently.
inline constexpr int stream_version = 1;

struct Simulation {
    Graphs graphs;
    StopReason reason;
    std::vector<Snapshot> snapshots;  // those that were reached, and then the end
    std::vector<Moments> moments;     // one for each that was asked for and reached
    std::vector<uint32_t> unfired_feeds;
    double bytes;
};

// Runs copy 0.
Simulation simulate(const Model& model, uint64_t seed, Schedule schedule, MemoryLimit memory_limit,
                    const Poll& poll);

// Copies run in order until the first of these bounds is reached.
struct BatchRequest {
    uint64_t seed, first_copy;
    uint64_t max_copies, max_graphs, max_work;
    uint32_t min_degree = 0;  // keep only graphs in which some unit has this many bonds
};

struct Batch {
    Graphs graphs;
    uint64_t copies = 0, events = 0;
    uint64_t work = 0;                 // about one for each event; the same on every machine
    std::vector<double> unbonded;      // by species, in proportion to the graphs kept
    std::set<uint32_t> unfired_feeds;  // in any copy
    double bytes = 0;                  // that the largest copy needed
};

Batch simulate_copies(const Model& model, const BatchRequest& request, MemoryLimit memory_limit,
                      const Poll& poll);

}  // namespace polysim
