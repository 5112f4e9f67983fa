#include "kinetics/ceilings.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace polysim {

Ceilings::Ceilings(const Contents& contents, Laws* laws, int64_t least_slack)
    : model_(contents.model()),
      contents_(contents),
      laws_(laws),
      least_slack_(least_slack),
      bands_(model_.counters(), {0, ~uint64_t{0}}),
      tops_(model_.counters()),
      tree_(model_.channels.size()) {
    tops_[Model::always_one] = 1;
    for (const auto& channels : model_.dependents) ancestors_.push_back(tree_.ancestors(channels));
    std::vector<uint32_t> channels(model_.channels.size());
    std::iota(channels.begin(), channels.end(), 0);
    all_ancestors_ = tree_.ancestors(channels);
}

// Wider bands mean fewer updates and more null events. Zero always lies outside the band of a
// positive count, so a channel with no reactant has a ceiling of exactly zero.
int64_t Ceilings::slack_for(int64_t count) const {
    const int64_t slack = std::max(count / 64, int64_t(std::sqrt(double(count)) * 0.75));
    return std::max(count < 3 ? 0 : slack, count > 0 ? least_slack_ : 0);
}

void Ceilings::set_band(uint32_t counter, int64_t slack) {
    const int64_t count = contents_.counts[counter];
    const int64_t low = std::max(count - slack, std::min<int64_t>(count, 1));
    const int64_t high = count + (model_.can_rise[counter] ? slack : 0);
    bands_[counter] = {low, uint64_t(high - low)};
    tops_[counter] = high + contents_.expected[counter];
}

void Ceilings::set_leaf(uint32_t c) {
    const Channel& channel = model_.channels[c];
    const double own = channel.propensity(tops_[channel.first], tops_[channel.second],
                                          bands_[channel.within_unit].low);
    tree_.set(c, std::max(0.0, laws_ ? own * laws_->range(c).high : own));
    ++leaves_set_;
}

void Ceilings::add_up(std::span<const uint32_t> nodes) {
    tree_.add_up(nodes);
    mean_wait_ = tree_.total() > 0 ? 1 / tree_.total() : std::numeric_limits<double>::infinity();
}

void Ceilings::bound_laws() {
    for (bool may_narrow : {true, false}) {
        for (uint32_t counter : model_.law_counters) {
            set_band(counter,
                     may_narrow ? laws_->narrowed(slack_for(contents_.counts[counter])) : 0);
            laws_->bands[counter] = {double(bands_[counter].low), double(tops_[counter])};
        }
        if (laws_->bound(may_narrow)) break;
    }
    for (uint32_t c = 0; c < model_.channels.size(); ++c) set_leaf(c);
    add_up(all_ancestors_);
    are_laws_outdated_ = false;
}

void Ceilings::rebuild() {
    are_laws_outdated_ = true;
    for (uint32_t counter = 0; counter < bands_.size(); ++counter)
        if (!model_.dependents[counter].empty())
            set_band(counter, slack_for(contents_.counts[counter]));
    for (uint32_t c = 0; c < model_.channels.size(); ++c) set_leaf(c);
    add_up(all_ancestors_);
}

void Ceilings::renew(uint32_t counter, int64_t slack) {
    if (!model_.is_read[counter]) return;
    set_band(counter, slack);
    if (laws_ && (model_.is_read_by_law[counter] || laws_->is_any_suspended()))
        return outdate_laws();
    for (uint32_t c : model_.dependents[counter]) set_leaf(c);
    add_up(ancestors_[counter]);
}

void Ceilings::move_band(uint32_t counter) {
    renew(counter, slack_for(contents_.counts[counter]));
}

void Ceilings::tighten(uint32_t number) {
    const Channel& channel = model_.channels[number];
    if (!channel.is_like && channel.within_unit == Model::always_zero) return;
    const double most = laws_ ? laws_->range(number).high : 1;
    if (most * channel.propensity(contents_.counts.data()) > tree_.leaf(number) / 4) return;
    for (uint32_t counter : {channel.first, channel.second, channel.within_unit}) renew(counter, 0);
}

}  // namespace polysim
