#pragma once

#include "kinetics/laws.h"
#include "topology/topology.h"

namespace polysim {

// Thins a tried channel by what its rate law reads of the reactants themselves.
class Judge final : public Referee {
  public:
    // `laws` is null only if no law reads them.
    Judge(const Contents& contents, Laws* laws, Random& random)
        : contents_(contents), laws_(laws), random_(random) {}

    bool accepts(uint32_t channel, Encounter encounter) override {
        return random_.uniform() < laws_->chance(channel, encounter);
    }

    int64_t count(uint32_t pool) const override {
        return contents_.counts[Model::first_pool + pool];
    }

  private:
    const Contents& contents_;
    Laws* const laws_;
    Random& random_;
};

}  // namespace polysim
