#include "engine/conversion.h"

#include <map>

namespace polysim {

ConversionGauge::ConversionGauge(const Recipe& recipe, std::vector<SiteType> of,
                                 bool count_future_feeds)
    : of_(std::move(of)) {
    std::ranges::sort(of_);
    of_.erase(std::unique(of_.begin(), of_.end()), of_.end());
    const auto is_counted = [&](SiteType type) { return std::ranges::binary_search(of_, type); };

    for (const Reaction& reaction : recipe.reactions) {
        int lost = 0;
        for (const Reactant& reactant : reaction.reactants) {
            lost += is_counted(reactant.site);
            for (const auto& entry : reactant.activation_map) lost += is_counted(entry.first);
        }
        most_per_event_ = std::max(most_per_event_, lost);
    }

    if (!count_future_feeds) return;
    std::map<uint32_t, double> planned;
    for (const Feed& feed : recipe.feeds)
        for (const auto& [species, molecules] : feed.add) planned[species] += double(molecules);
    for (const auto& [species, molecules] : planned) {
        const auto sites = std::ranges::count_if(recipe.species[species].sites, is_counted);
        if (sites > 0) future_.push_back({species, double(sites), molecules});
    }
}

ConversionGauge::Tally ConversionGauge::tally(const Reactor& reactor,
                                              std::span<const int64_t> fed) const {
    int64_t charged = 0, left = 0;
    for (SiteType type : of_) {
        charged += reactor.charged_sites(type);
        left += reactor.free_sites(type);
    }
    double to_come = 0;
    for (const FedSpecies& planned : future_)
        to_come += planned.sites * (planned.molecules - double(fed[planned.species]));
    return {double(charged - left), double(charged) + to_come};
}

double ConversionGauge::read(const Reactor& reactor, std::span<const int64_t> fed) const {
    const auto [gone, whole] = tally(reactor, fed);
    return whole > 0 ? gone / whole : 0;
}

uint64_t ConversionGauge::events_until(double fraction, const Reactor& reactor,
                                       std::span<const int64_t> fed) const {
    const auto [gone, whole] = tally(reactor, fed);
    // Dividing makes 9,000 of 10,000 equal to 0.9, which multiplying would not.
    if ((whole > 0 ? gone / whole : 0) >= fraction) return 0;
    if (most_per_event_ == 0) return std::numeric_limits<uint64_t>::max();
    return uint64_t(std::clamp((fraction * whole - gone) / most_per_event_, 1.0, 1e18));
}

}  // namespace polysim
