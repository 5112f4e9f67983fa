#pragma once

#include "kinetics/method.h"

namespace polysim {

// Gillespie's direct method, for a few channels whose counts are small or change fast. It works
// out every propensity at every step, and so has nothing to keep up to date.
class Stepper final : public Kinetics {
  public:
    static constexpr size_t max_channels = 32;

    // No channel may be searched.
    Stepper(Contents& contents, Topology& topology, Random& random);

    void take_over() override;
    void restart() override;
    bool advance(Reach reach, Effort& effort, Paths& paths) override;

  private:
    // Its ceiling is rate * tops[first] * (tops[second] - is_like).
    struct Term {
        double rate, is_like;
        uint32_t first, second;
    };

    template <bool has_inflow>
    bool advance_with(Reach reach, Effort& effort);
    void update(uint32_t counter);

    std::vector<Term> terms_;
    std::vector<double> tops_;  // by counter: its count, and what may arrive unannounced
    double wait_ = 0;           // until the next pick, in mean waits
};

}  // namespace polysim
