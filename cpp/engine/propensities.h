#pragma once

#include "engine/sum_tree.h"
#include "model/model.h"

namespace polysim {

// The counters, and a sum tree over the channels' propensities.
//
// Each counter has a narrow band around its value, and a leaf holds the largest propensity that
// the bands allow. The tree is touched only when a counter leaves its band. A pick that lands
// between the true propensity and the leaf's ceiling is a null event: time passes and nothing
// reacts. This is thinning, so the process is exactly that of the direct method.
class Propensities {
  public:
    explicit Propensities(const Model& model);

    // Back to an empty reactor.
    void clear();

    int64_t count(uint32_t counter) const { return counters_[counter].value; }
    void fetch(uint32_t counter) const { prefetch(&counters_[counter]); }
    const SumTree& ceilings() const { return tree_; }
    double mean_wait() const { return mean_wait_; }  // between picks; infinite if none is left

    POLYSIM_INLINE double of(const Channel& channel) const {
        return formula(channel, count(channel.sides[0].counter), count(channel.sides[1].counter),
                       count(channel.within_unit));
    }

    POLYSIM_INLINE void add(uint32_t number, int64_t by) {
        Counter& counter = counters_[number];
        counter.value += by;
        if (counter.value < counter.low || counter.value > counter.high) move_band(number);
    }

    // Call after a null event. Where most pairs lie within one unit a ceiling can be far too
    // high, or positive when nothing can react; this brings it down.
    void tighten(uint32_t channel);

  private:
    struct Counter {
        int64_t value, low, high;
    };

    static POLYSIM_INLINE double formula(const Channel& channel, int64_t first, int64_t second,
                                         int64_t within_unit) {
        return channel.rate *
               (double(first) * double(second - channel.is_like) - double(within_unit));
    }

    void move_band(uint32_t counter);
    void set_band(uint32_t counter, int64_t slack);

    const Model& model_;
    std::vector<Counter> counters_;
    SumTree tree_;
    std::vector<std::vector<uint32_t>> ancestors_;  // by counter
    double mean_wait_ = 0;
};

}  // namespace polysim
