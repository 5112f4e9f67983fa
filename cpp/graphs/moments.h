#pragma once

#include "graphs/bond_log.h"
#include "model/model.h"
#include "support/poll.h"

namespace polysim {

// In a well-stirred reactor only the gel closes this many independent cycles. Two would be too
// few: with 400 chains, one reactor in a thousand has a small molecule with two.
inline constexpr uint32_t gel_cycle_rank = 3;

// Sums over the molecules that have a bond.
struct Moments {
    double molecules = 0, mass = 0, mass_squared = 0;  // of the sol
    double gel_mass = 0;
    std::vector<int64_t> units;  // by species, in sol and gel
};

// Replays the log once, however many marks there are. They must ascend.
std::vector<Moments> moments_at(const std::vector<LogMark>& marks, const BondLog& log,
                                const Model& model, const Poll& poll);

}  // namespace polysim
