#pragma once

#include "engine/assembler.h"
#include "engine/lookahead.h"
#include "support/random.h"

namespace polysim {

// The counts in one well-stirred reactor, and Gillespie's direct method on them.
// How a run is cut into calls of `react` has no effect on it.
class Reactor {
  public:
    explicit Reactor(const Model& model);

    // Back to the recipe's first moment, keeping the memory.
    void reset(uint64_t seed, uint64_t copy);

    // Makes up to `picks` picks, none later than `horizon`. True if it made them all.
    bool react(uint64_t picks, double horizon);

    // Moves the clock to a horizon that `react` stopped at, before molecules are added there.
    void wait_until(double time);

    // Adds untouched molecules. Throws RunError before any count can overflow.
    void charge(uint32_t species, int64_t molecules);

    const Model& model() const { return model_; }
    const BondLog& log() const { return assembler_.log(); }
    Random& random() { return random_; }
    double time() const { return changed_at_; }  // of the last reaction or feed
    uint64_t picks() const { return picks_; }
    uint64_t events() const { return events_; }
    int64_t free_sites(SiteType type) const;
    int64_t charged_sites(SiteType type) const { return charged_sites_[type]; }
    std::vector<int64_t> free_sites() const;
    std::vector<int64_t> unbonded() const;  // by species
    bool can_react() const;

    // Throws std::logic_error unless the counters and ceilings agree with the pools.
    void check_invariants() const;

  private:
    enum class Tree { one_leaf, shallow, deep };
    template <Tree tree>
    bool react_with(uint64_t picks, double horizon);

    const Model& model_;
    Propensities propensities_;
    std::vector<uint64_t> pool_sizes_;
    Assembler assembler_;
    std::vector<int64_t> charged_sites_;  // by site type
    double load_ = 0;                     // an upper bound on every counter
    Random random_;
    Lookahead lookahead_;
    double clock_ = 0, changed_at_ = 0;
    double wait_ = 0;  // until the next pick, in mean waits
    uint64_t picks_ = 0, events_ = 0;
};

}  // namespace polysim
