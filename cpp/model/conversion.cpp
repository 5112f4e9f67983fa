#include "model/conversion.h"

#include <algorithm>

namespace polysim {

ConversionGauge::ConversionGauge(const Recipe& recipe, std::vector<SiteType> of,
                                 bool count_future_feeds)
    : of_(std::move(of)) {
    std::ranges::sort(of_);
    of_.erase(std::unique(of_.begin(), of_.end()), of_.end());
    for (const Reaction& reaction : recipe.reactions)
        most_per_event_ = std::max(most_per_event_, most_used_by(reaction));

    has_flow_ = recipe.tank.has_value();

    std::vector<double> planned(recipe.species.size());
    if (count_future_feeds)
        for (const Feed& feed : recipe.feeds)
            for (const auto& [species, molecules] : feed.add)
                planned[species] += double(molecules) * feed.repeat;
    for (uint32_t s = 0; s < recipe.species.size(); ++s)
        if (const auto sites = std::ranges::count_if(
                recipe.species[s].sites, [&](SiteType type) { return is_counted(type); }))
            carriers_.push_back({s, sites, planned[s]});
}

bool ConversionGauge::is_counted(SiteType type) const {
    return std::ranges::binary_search(of_, type);
}

int ConversionGauge::most_used_by(const Reaction& reaction) const {
    int lost = 0;
    for (const Reactant& reactant : reaction.reactants) {
        lost += is_counted(reactant.site);
        for (const auto& entry : reactant.activation_map) lost += is_counted(entry.first);
    }
    if (reaction.how.partner)
        for (const auto& entry : reaction.how.partner->activation_map)
            lost += is_counted(entry.first);
    return lost + reaction.how.is_flow();
}

int64_t ConversionGauge::sites_on(std::span<const int64_t> molecules) const {
    int64_t sites = 0;
    for (const Carrier& carrier : carriers_) sites += carrier.sites * molecules[carrier.species];
    return sites;
}

ConversionGauge::Tally ConversionGauge::tally(const Reading& reading) const {
    int64_t charged = 0;
    double to_come = 0;
    for (const auto& [species, sites, planned] : carriers_) {
        charged += sites * reading.charged[species];
        if (planned > 0) to_come += double(sites) * (planned - double(reading.fed[species]));
    }
    return {double(charged - reading.free_sites), double(charged) + to_come};
}

double ConversionGauge::read(const Reading& reading) const {
    const auto [gone, whole] = tally(reading);
    return whole > 0 ? gone / whole : 0;
}

uint64_t ConversionGauge::events_until(double fraction, const Reading& reading) const {
    const auto [gone, whole] = tally(reading);
    // Dividing makes 9,000 of 10,000 equal to 0.9, which multiplying would not.
    if ((whole > 0 ? gone / whole : 0) >= fraction) return 0;
    if (has_flow_) return 1;
    if (most_per_event_ == 0) return std::numeric_limits<uint64_t>::max();
    return uint64_t(std::clamp((fraction * whole - gone) / most_per_event_, 1.0, 1e18));
}

}  // namespace polysim
