#pragma once

#include "model/model.h"
#include "support/random.h"

namespace polysim {

// The two moves of one event of a channel whose propensity is positive. If the channel is
// searched, every pair of sites on different units is equally likely.
std::array<uint32_t, 2> choose_moves(const Model& model, uint32_t channel, const int64_t* counts,
                                     Random& random);

}  // namespace polysim
