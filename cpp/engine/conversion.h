#pragma once

#include "engine/reactor.h"

namespace polysim {

// Follows the conversion of some site types, so that the event loop does not have to.
class ConversionGauge {
  public:
    // With `count_future_feeds`, the whole is what the recipe will have charged in the end.
    ConversionGauge(const Recipe& recipe, std::vector<SiteType> of, bool count_future_feeds);

    // `fed` is how many molecules of each species the feeds have brought so far.
    double read(const Reactor& reactor, std::span<const int64_t> fed) const;

    // 0 if the conversion has reached `fraction`. Otherwise it cannot do so in fewer events.
    uint64_t events_until(double fraction, const Reactor& reactor,
                          std::span<const int64_t> fed) const;

  private:
    struct Tally {
        double gone, whole;
    };
    struct FedSpecies {
        uint32_t species;
        double sites, molecules;
    };
    Tally tally(const Reactor& reactor, std::span<const int64_t> fed) const;

    std::vector<SiteType> of_;
    std::vector<FedSpecies> future_;
    int most_per_event_ = 0;
};

}  // namespace polysim
