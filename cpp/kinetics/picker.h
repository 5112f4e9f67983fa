#pragma once

#include "kinetics/ceilings.h"
#include "kinetics/method.h"

namespace polysim {

// Gillespie's direct method with thinning, for any model.
//
// A channel is picked by its ceiling. A pick that lands between the true propensity and the
// ceiling is a null event: time passes and nothing reacts. The ceilings seldom change, so the
// processor works on several picks at once.
class Picker {
  public:
    static constexpr uint64_t steps_in_turn = 1024;

    Picker(Contents& contents, Topology& topology, Random& random, bool is_forced);

    // Call before the first step, and whenever another method has changed the contents.
    void take_over();
    // Call after a feed, before the news are cleared.
    void restart();

    // Returns false if it stopped at the horizon. It also stops when its turn is over.
    bool advance(Reach reach, Effort& effort, Paths& paths);

    const Ceilings& ceilings() const { return ceilings_; }

  private:
    template <bool is_shallow>
    bool advance_with(Reach reach, uint64_t& picks_left);
    void follow_news();

    const Model& model_;
    Contents& contents_;
    Topology& topology_;
    Random& random_;
    Ceilings ceilings_;
    double wait_ = 0;  // until the next pick, in mean waits
};

}  // namespace polysim
