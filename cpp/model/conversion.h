#pragma once

#include <span>

#include "model/recipe.h"

namespace polysim {

// Follows the conversion of some site types, so that the kinetics do not have to.
class ConversionGauge {
  public:
    // What it is read from. The spans are by species.
    struct Reading {
        int64_t free_sites;
        std::span<const int64_t> charged, fed;
    };

    // With `count_future_feeds`, the whole is what the recipe will have charged in the end.
    ConversionGauge(const Recipe& recipe, std::vector<SiteType> of, bool count_future_feeds);

    const std::vector<SiteType>& of() const { return of_; }
    int most_used_by(const Reaction& reaction) const;  // in one event

    int64_t sites_on(std::span<const int64_t> molecules) const;  // by species, untouched
    double read(const Reading& reading) const;

    // 0 if the conversion has reached `fraction`. Otherwise it cannot do so in fewer events of
    // the reactions that use its sites.
    uint64_t events_until(double fraction, const Reading& reading) const;

  private:
    struct Tally {
        double gone, whole;
    };
    struct Carrier {
        uint32_t species;
        int64_t sites;
        double planned;  // molecules that the feeds will bring, if those count
    };
    Tally tally(const Reading& reading) const;
    bool is_counted(SiteType type) const;

    std::vector<SiteType> of_;
    std::vector<Carrier> carriers_;
    int most_per_event_ = 0;
    bool has_flow_ = false;  // a molecule that leaves can change it by any amount
};

}  // namespace polysim
