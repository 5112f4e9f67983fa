#pragma once

#include <vector>

#include "support/poll.h"

namespace polysim {

// Beads on Gaussian springs, each of which stands for some units.
//
// Given its neighbours, a bead lies at their weighted mean plus independent noise. Putting that in
// its place leaves a smaller network, whose units' squared positions are a quadratic form with the
// same pattern as its springs.
class Springs {
  public:
    void clear();
    uint32_t add_bead(double units);
    void join(uint32_t a, uint32_t b);

    // The sum over all pairs of units of their mean squared distance. `known` is a part of it that
    // is already summed, and is included. Uses the network up.
    double pair_sum(double units, double known, const Poll& poll);

  private:
    struct Tie {
        uint32_t other;
        double stiffness, square;  // the latter is the quadratic form's entry
    };
    struct Bead {
        std::vector<Tie> ties;  // none once it is eliminated
        double units, square;
    };

    double eliminate(uint32_t bead, double units);
    double eliminate_up_to(size_t ties, double units, const Poll& poll);
    std::vector<uint32_t> number_rest() const;
    double solve_rest(double units);
    double sample_rest(double units, double known, const Poll& poll);

    std::vector<Bead> beads_;
    std::vector<uint32_t> places_, waiting_;
    size_t used_ = 0, left_ = 0;
};

}  // namespace polysim
