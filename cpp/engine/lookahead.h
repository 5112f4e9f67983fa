#pragma once

#include "engine/propensities.h"
#include "support/random.h"

namespace polysim {

// Walks down a deep sum tree for several picks at once, so that the walks overlap and each
// channel's tables are fetched in time. If the tree changes first, the same random numbers are
// walked again, so every pick is the one that it would have been alone.
class Lookahead {
  public:
    // Shallower trees are quicker to walk one pick at a time.
    static constexpr size_t from_channels = 65;

    void clear() { next_ = found_ = drawn; }

    POLYSIM_INLINE uint32_t next(const Model& model, const Propensities& propensities,
                                 Random& random, double& target) {
        if (next_ == found_ || version_ != propensities.ceilings().version()) [[unlikely]]
            find(model, propensities, random);
        target = targets_[next_];
        return channels_[next_++];
    }

  private:
    static constexpr size_t drawn = 64, deepest = 16;

    void find(const Model& model, const Propensities& propensities, Random& random);

    double uniforms_[drawn]{}, targets_[drawn]{};
    uint32_t channels_[drawn]{};
    size_t next_ = drawn, found_ = drawn, depth_ = deepest;
    uint64_t version_ = 0;
};

}  // namespace polysim
