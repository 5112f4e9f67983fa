#include "engine/propensities.h"

#include <cmath>

namespace polysim {
namespace {

// Wider bands mean fewer updates and more null events. Zero always lies outside the band of a
// positive count, so a channel with no reactant has a ceiling of exactly zero.
int64_t slack_for(int64_t count) {
    return count < 4 ? 0 : std::max(count / 64, int64_t(std::sqrt(double(count)) / 2));
}

}  // namespace

Propensities::Propensities(const Model& model)
    : model_(model), counters_(model.dependents.size()), tree_(model.channels.size()) {
    for (const auto& channels : model.dependents) ancestors_.push_back(tree_.ancestors(channels));
    clear();
}

void Propensities::clear() {
    constexpr int64_t widest = std::numeric_limits<int64_t>::max();
    for (size_t c = 0; c < counters_.size(); ++c)
        counters_[c] = model_.dependents[c].empty() ? Counter{0, -widest, widest} : Counter{};
    counters_[Model::always_zero] = {0, 0, 0};
    counters_[Model::always_one] = {1, 1, 1};
    tree_.clear();
    mean_wait_ = std::numeric_limits<double>::infinity();
}

void Propensities::move_band(uint32_t counter) {
    set_band(counter, slack_for(count(counter)));
}

void Propensities::set_band(uint32_t number, int64_t slack) {
    Counter& counter = counters_[number];
    counter.low = counter.value - slack;
    counter.high = counter.value + (model_.can_rise[number] ? slack : 0);
    for (uint32_t c : model_.dependents[number]) {
        const Channel& channel = model_.channels[c];
        tree_.set(c, std::max(0.0, formula(channel, counters_[channel.sides[0].counter].high,
                                           counters_[channel.sides[1].counter].high,
                                           counters_[channel.within_unit].low)));
    }
    tree_.add_up(ancestors_[number]);
    mean_wait_ = tree_.total() > 0 ? 1 / tree_.total() : std::numeric_limits<double>::infinity();
}

void Propensities::tighten(uint32_t number) {
    const Channel& channel = model_.channels[number];
    if (channel.within_unit == Model::always_zero || of(channel) > tree_.leaf(number) / 4) return;
    set_band(channel.sides[0].counter, 0);
    set_band(channel.sides[1].counter, 0);
    set_band(channel.within_unit, 0);
}

}  // namespace polysim
