#include "kinetics/contents.h"

#include <algorithm>
#include <cmath>

#include "support/errors.h"

namespace polysim {
namespace {

// How many molecules may arrive unannounced beside this many. More would mean fewer windows, but
// higher ceilings.
int64_t allowance_for(int64_t count) {
    if (count < 4) return 0;
    return std::min(count / 4, std::max(count / 1024, 4 * int64_t(std::sqrt(double(count)))));
}

// Of those before the window's last.
int64_t arrived_by(const Inflow& inflow, double time) {
    int64_t here = inflow.arrived, late = inflow.last;
    const auto narrow = [&](int64_t k) {
        if (k > here && k < late) (inflow.time_of(k) <= time ? here : late) = k;
    };
    const double share = std::min((time - inflow.start) / inflow.duration, 1.0);
    const auto guess = int64_t(share * double(inflow.molecules));
    narrow(guess), narrow(guess + 1);
    while (late - here > 1) narrow(here + (late - here) / 2);
    return here;
}

}  // namespace

void Contents::reset() {
    counts.assign(model_->counters(), 0);
    counts[Model::always_one] = 1;
    expected.assign(model_->counters(), 0);
    charged_.assign(model_->recipe.species.size(), 0);
    fed_ = charged_;
    news.clear();
    has_other_news = false;
    inflows_.clear();
    dilutions_.clear();
    next_arrival_ = never;
    clock = changed_at = load_ = volume_ = 0;
    events = non_events = failures = 0;
    is_stuck = false;
    for (uint32_t s = 0; s < charged_.size(); ++s) charge(s, model_->recipe.species[s].count);
}

void Contents::add(uint32_t number, int64_t molecules) {
    const Species& species = model_->recipe.species[number];
    const auto sites = double(std::max<size_t>(species.sites.size(), 1));
    if ((load_ += double(molecules) * sites * sites) > 4e18)
        throw RunError("species." + species.name +
                       ": the reactor holds more sites than 64 bits can count; lower the amounts");
    charged_[number] += molecules;
    for (Change change : model_->charges[number]) counts[change.counter] += change.by * molecules;
}

void Contents::charge(uint32_t species, int64_t molecules) {
    add(species, molecules);
    news.emplace_back(species, molecules);
}

void Contents::feed(uint32_t species, int64_t molecules) {
    charge(species, molecules);
    fed_[species] += molecules;
}

void Contents::remove(uint32_t species) {
    for (uint32_t p = 0; p < model_->pools.size(); ++p) {
        if (model_->pools[p].species != int32_t(species)) continue;
        const int64_t molecules = counts[Model::first_pool + p];
        charged_[species] -= molecules;
        for (const auto [counter, by] : model_->changes_in(model_->pools[p].weights))
            counts[counter] -= by * molecules;
    }
    has_other_news = true;
}

void Contents::add_volume(double volume, double duration) {
    dilutions_.push_back({volume, changed_at, duration});
    std::erase_if(dilutions_, [&](const Dilution& one) {
        const bool is_over = one.start + one.duration <= changed_at;
        if (is_over) volume_ += one.volume;
        return is_over;
    });
    has_other_news = true;
}

double Contents::fed_volume(double time) const {
    double volume = volume_;
    for (const auto [whole, start, duration] : dilutions_)
        volume += whole * std::clamp((time - start) / duration, 0.0, 1.0);
    return volume;
}

bool Contents::is_swelling() const {
    return std::ranges::any_of(
        dilutions_, [&](const Dilution& one) { return clock < one.start + one.duration; });
}

void Contents::start_inflow(uint32_t feed, uint32_t species, int64_t molecules, double duration) {
    open_window(inflows_.emplace_back(Inflow{feed, species, molecules, changed_at, duration}));
    news.emplace_back(species, 0);
}

void Contents::open_window(Inflow& inflow) {
    int64_t allowance = inflow.molecules - inflow.arrived - 1;
    const auto& changes = model_->charges[inflow.species];
    for (const auto [counter, by] : changes) {
        if (model_->is_read[counter])
            allowance = std::min(allowance, allowance_for(counts[counter] / by));
        // A law can be steep in a conversion, and cannot make this window any narrower.
        if (model_->is_read_by_law[counter])
            allowance = std::min(allowance, charged_[inflow.species] / 1024);
    }
    for (const auto [counter, by] : changes)
        if (model_->is_read[counter]) expected[counter] += by * allowance;
    inflow.last = inflow.arrived + allowance + 1;
    if (allowance > 0) next_arrival_ = std::min(next_arrival_, inflow.time_of(inflow.arrived + 1));
}

double Contents::window_end() const {
    double end = never;
    for (const Inflow& inflow : inflows_) end = std::min(end, inflow.time_of(inflow.last));
    return end;
}

double Contents::inflow_end() const {
    double end = never;
    for (const Inflow& inflow : inflows_) end = std::min(end, inflow.time_of(inflow.molecules));
    return end;
}

void Contents::add_arrivals(double time) {
    next_arrival_ = never;
    for (Inflow& inflow : inflows_) {
        const int64_t more = arrived_by(inflow, time) - inflow.arrived;
        add(inflow.species, more);
        fed_[inflow.species] += more;
        for (const auto [counter, by] : model_->charges[inflow.species])
            if (model_->is_read[counter]) expected[counter] -= by * more;
        if ((inflow.arrived += more) + 1 < inflow.last)
            next_arrival_ = std::min(next_arrival_, inflow.time_of(inflow.arrived + 1));
    }
}

void Contents::turn_windows(double time) {
    catch_up(clock = changed_at = time);
    for (Inflow& inflow : inflows_) {
        if (inflow.time_of(inflow.last) > clock) continue;
        feed(inflow.species, 1);
        if (++inflow.arrived < inflow.molecules) open_window(inflow);
    }
    std::erase_if(inflows_, [](const Inflow& one) { return one.arrived == one.molecules; });
}

bool Contents::is_flowing(uint32_t feed) const {
    return std::ranges::find(inflows_, feed, &Inflow::feed) != inflows_.end();
}

bool Contents::can_react() const {
    return !is_stuck && std::ranges::any_of(model_->channels, [&](const Channel& channel) {
        return channel.propensity(counts.data()) > 0;
    });
}

bool Contents::may_react() const {
    return !inflows_.empty() || can_react();
}

int64_t Contents::free_sites(SiteType type) const {
    int64_t sites = 0;
    for (const auto [counter, by] : model_->site_sums[type]) sites += by * counts[counter];
    return sites;
}

std::vector<int64_t> Contents::free_sites() const {
    std::vector<int64_t> sites;
    for (SiteType type = 0; type < model_->recipe.shown_types(); ++type)
        sites.push_back(free_sites(type));
    return sites;
}

ConversionGauge::Reading Contents::reading_for(const ConversionGauge& gauge) const {
    int64_t sites = 0;
    for (SiteType type : gauge.of()) sites += free_sites(type);
    return {sites, charged_, fed_};
}

}  // namespace polysim
