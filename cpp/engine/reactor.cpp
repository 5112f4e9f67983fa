#include "engine/reactor.h"

#include <cmath>

#include "support/errors.h"

namespace polysim {

Reactor::Reactor(const Model& model)
    : model_(model),
      propensities_(model),
      pool_sizes_(model.pool_species.size()),
      assembler_(model),
      charged_sites_(model.recipe.site_types) {}

void Reactor::reset(uint64_t seed, uint64_t copy) {
    propensities_.clear();
    std::ranges::fill(pool_sizes_, 0);
    assembler_.clear();
    std::ranges::fill(charged_sites_, 0);
    load_ = 0;
    picks_ = events_ = 0;
    random_.start(seed, copy);
    lookahead_.clear();
    wait_until(0);
    for (uint32_t s = 0; s < model_.recipe.species.size(); ++s)
        charge(s, model_.recipe.species[s].count);
}

// The wait has no memory, so a fresh one is as good as what was left of the old one.
void Reactor::wait_until(double time) {
    clock_ = changed_at_ = time;
    wait_ = random_.exponential();
}

void Reactor::charge(uint32_t number, int64_t molecules) {
    const Species& species = model_.recipe.species[number];
    const auto sites = double(std::max<size_t>(species.sites.size(), 1));
    if ((load_ += double(molecules) * sites * sites) > 4e18)
        throw RunError("species." + species.name +
                       ": the reactor holds more sites than 64 bits can count; lower the amounts");
    pool_sizes_[number] += uint64_t(molecules);
    for (SiteType type : species.sites) charged_sites_[type] += molecules;
    for (Change change : model_.charges[number])
        propensities_.add(change.counter, change.by * molecules);
}

int64_t Reactor::free_sites(SiteType type) const {
    if (model_.site_counters[type] != Model::always_zero)
        return propensities_.count(model_.site_counters[type]);
    int64_t sites = 0;
    for (Carrier carrier : model_.carriers[type])
        sites += int64_t(pool_sizes_[carrier.pool]) * carrier.sites;
    return sites;
}

std::vector<int64_t> Reactor::free_sites() const {
    std::vector<int64_t> sites;
    for (SiteType type = 0; type < model_.recipe.site_types; ++type)
        sites.push_back(free_sites(type));
    return sites;
}

std::vector<int64_t> Reactor::unbonded() const {
    std::vector<int64_t> molecules(model_.recipe.species.size());
    for (size_t p = 0; p < pool_sizes_.size(); ++p)
        if (model_.pool_species[p] >= 0)
            molecules[model_.pool_species[p]] += int64_t(pool_sizes_[p]);
    return molecules;
}

bool Reactor::can_react() const {
    return std::ranges::any_of(
        model_.channels, [&](const Channel& channel) { return propensities_.of(channel) > 0; });
}

void Reactor::check_invariants() const {
    const auto sites_by_pool = [&](SiteType type) {
        std::vector<double> sites(pool_sizes_.size());
        for (Carrier carrier : model_.carriers[type]) sites[carrier.pool] = carrier.sites;
        return sites;
    };
    for (uint32_t r = 0; r < model_.channels.size(); ++r) {
        const Channel& channel = model_.channels[r];
        const auto& reactants = model_.recipe.reactions[r].reactants;
        const auto a = sites_by_pool(reactants.front().site);
        const auto b = sites_by_pool(reactants.back().site);
        double first = 0, last = 0, within = 0;
        for (size_t p = 0; p < pool_sizes_.size(); ++p) {
            first += double(pool_sizes_[p]) * a[p];
            last += double(pool_sizes_[p]) * b[p];
            within += double(pool_sizes_[p]) * a[p] * b[p];
        }
        const double expected = channel.rate * (channel.is_pair ? first * last - within : first);
        if (std::abs(propensities_.of(channel) - expected) > 1e-12 * expected)
            throw std::logic_error("a propensity disagrees with the pools");
        if (propensities_.of(channel) > propensities_.ceilings().leaf(r))
            throw std::logic_error("a propensity is above its ceiling");
    }
}

}  // namespace polysim
