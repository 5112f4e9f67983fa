#pragma once

#include "kinetics/ceilings.h"
#include "kinetics/method.h"

namespace polysim {

// Gillespie's direct method with thinning, for any model, however many channels it has.
//
// A channel is picked by its ceiling. A pick that lands between the true propensity and the
// ceiling is a null event: time passes and nothing reacts.
class Picker final : public Kinetics {
  public:
    Picker(Contents& contents, Topology& topology, Random& random, Laws* laws, bool is_forced);

    void take_over() override;
    void restart() override;
    bool advance(Reach reach, Effort& effort, Paths& paths) override;

    const Ceilings& ceilings() const { return ceilings_; }

  private:
    // The tree is walked for this many picks at once, so that the walks overlap.
    static constexpr size_t ahead = 16;

    void look_ahead();
    template <bool has_laws>
    bool advance_with(Reach reach, Effort& effort, Paths& paths);

    Laws* const laws_;  // null if the model has none
    Ceilings ceilings_;
    double wait_ = 0;  // until the next pick, in mean waits
    // If the tree changes first, the same random numbers are walked again.
    double uniforms_[ahead]{}, targets_[ahead]{};
    uint32_t channels_[ahead]{};
    size_t next_ = ahead, found_ = ahead, depth_ = ahead;
    uint64_t leaves_set_ = 0;  // when they were found
};

}  // namespace polysim
