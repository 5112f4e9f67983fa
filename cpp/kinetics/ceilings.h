#pragma once

#include "kinetics/laws.h"
#include "kinetics/sum_tree.h"

namespace polysim {

// A sum tree over ceilings of the channels' propensities.
//
// Each counter has a narrow band around its value, and a leaf holds the largest propensity that
// the bands allow. The tree is touched only when a counter leaves its band.
class Ceilings {
  public:
    struct Band {
        int64_t low;
        uint64_t width;

        POLYSIM_INLINE bool holds(int64_t count) const { return uint64_t(count - low) <= width; }
    };

    // Bands reach at least `least_slack` to either side, which only tests want.
    // `laws` is null if the model has none.
    Ceilings(const Contents& contents, Laws* laws, int64_t least_slack);

    // Puts every band around its counter.
    void rebuild();
    void move_band(uint32_t counter);

    // The laws are bounded only when the next pick needs them, since the run may end first.
    void outdate_laws() { are_laws_outdated_ = true; }
    bool are_laws_outdated() const { return are_laws_outdated_; }
    void bound_laws();

    // Call after a null event. Where most pairs lie within one unit a ceiling can be far too
    // high, or positive when nothing can react; this brings it down.
    void tighten(uint32_t channel);

    const SumTree& tree() const { return tree_; }
    const Band* bands() const { return bands_.data(); }
    double mean_wait() const { return mean_wait_; }  // between picks; infinite if none is left
    uint64_t leaves_set() const { return leaves_set_; }

  private:
    int64_t slack_for(int64_t count) const;
    void set_band(uint32_t counter, int64_t slack);
    void set_leaf(uint32_t channel);
    void renew(uint32_t counter, int64_t slack);
    void add_up(std::span<const uint32_t> nodes);

    const Model& model_;
    const Contents& contents_;
    Laws* const laws_;
    bool are_laws_outdated_ = true;
    const int64_t least_slack_;
    std::vector<Band> bands_;
    std::vector<int64_t> tops_;  // by counter: the band's top, and what may arrive unannounced
    SumTree tree_;
    std::vector<std::vector<uint32_t>> ancestors_;  // by counter
    std::vector<uint32_t> all_ancestors_;
    double mean_wait_ = 0;
    uint64_t leaves_set_ = 0;
};

}  // namespace polysim
