#include "run/lanes.h"

#include <cstring>

namespace polysim {
namespace {

constexpr size_t max_channels = 255;  // a tape holds bytes, and one value means no event
// Every live channel costs time at every step, which the sum tree's do not.
constexpr size_t max_live_channels = 64;
// Larger reactors have counts that suit picks and leaps, and are seldom wanted by the dozen.
constexpr int64_t max_molecules = 1 << 18;
constexpr size_t max_turns = (1 << 20) / steps_at_once;

}  // namespace

bool Lanes::suit(const Model& model, Method method) {
    if (model.tries_channels || model.recipe.tank) return false;
    const auto& feeds = model.recipe.feeds;
    double molecules = 0;
    const auto count = [&](uint32_t species, int64_t amount) {
        // Doubles count a solvent's sites exactly, too.
        molecules += double(amount) * (model.can_bond[species] ? 1 : 1e-6);
    };
    for (uint32_t s = 0; s < model.recipe.species.size(); ++s)
        count(s, model.recipe.species[s].count);
    for (const Feed& feed : feeds)
        for (const auto& [species, amount] : feed.add)
            count(species, amount), molecules += double(amount) * (feed.repeat - 1);
    const auto is_plain = [&](const Route& route) {
        return !route.is_searched && model.recipe.reactions[route.reaction].produces.empty();
    };
    return (method == Method::automatic || method == Method::lanes) && molecules <= max_molecules &&
           model.channels.size() <= max_channels && model.counters() <= 4 * max_channels &&
           std::ranges::all_of(model.routes, is_plain) && model.recipe.formulas.terms.empty() &&
           std::ranges::none_of(feeds, [](const Feed& feed) {
               return feed.duration > 0 || feed.volume > 0 || !feed.remove.empty();
           });
}

Lanes::Lanes(const Model& model, Method method)
    : model_(model),
      is_forced_(method == Method::lanes),
      budget_(uint32_t(model.counters())),
      rows_(model.counters() + 1),
      sums_(model.channels.size()),
      changes_by_row_(rows_.size()) {
    lanes_.reserve(lane_count);
    for (size_t l = 0; l < lane_count; ++l) lanes_.emplace_back(model);
    steps_.no_event = lane_number_base + max_channels;
    steps_.budget = budget_;
    steps_.is_timed = model.is_timed;
    steps_.rows = rows_.data();
    steps_.sums = sums_.data();
}

Lanes::Lane* Lanes::find(uint64_t copy) {
    return copy - first_copy_ < copies_ ? &lanes_[copy - first_copy_] : nullptr;
}

void Lanes::run(Key key, uint64_t copies, const Poll& poll) {
    first_copy_ = key.copy;
    staying_ = copies_ = std::min<uint64_t>(copies, lane_count);
    std::ranges::fill(rows_, LaneRow{});
    for (size_t l = 0; l < copies_; ++l, ++key.copy) {
        Lane& lane = lanes_[l];
        lane.contents.reset();
        lane.contents.news.clear();  // a Runner's reset charges the same
        lane.course.reset();
        lane.tape.clear();
        lane.deliveries.clear();
        lane.has_left = false;
        StreamName{key, 2 * uint64_t(Use::lanes)}.seed(steps_.generators, l, 0);
        steer(l);
        find_live(l);
    }
    for (size_t turn = 1; staying_ > 0; ++turn) {
        if (std::exchange(is_list_stale_, false)) list_channels();
        kernels().step_lanes(steps_);
        // Most channels that die do so early, as when the initiator is used up.
        const bool is_time_to_look = std::has_single_bit(turn) || turn % 64 == 0;
        for (size_t l = 0; l < copies_; ++l) {
            if (!lanes_[l].has_left) read_tape(l, is_time_to_look);
            if (!lanes_[l].has_left && turn == max_turns) read_counts(l), leave(l);
        }
        if (turn % 64 == 0) poll(0);
    }
}

// Lets the course act on the lane's contents, and sets the lane going on its next leg.
void Lanes::steer(size_t l) {
    Lane& lane = lanes_[l];
    const Leg leg = lane.course.ending() ? Leg{} : lane.course.next_leg(lane.contents);
    if (!lane.contents.news.empty())
        lane.deliveries.push_back({lane.tape.size(), std::exchange(lane.contents.news, {})});
    if (lane.course.ending()) return leave(l);
    for (size_t c = 0; c < budget_; ++c) rows_[c].of[l] = double(lane.contents.counts[c]);
    rows_[budget_].of[l] = double(std::min<uint64_t>(leg.events, uint64_t{1} << 52));
    steps_.clock.of[l] = lane.contents.clock;
    steps_.horizon.of[l] = leg.horizon;
}

void Lanes::leave(size_t l) {
    lanes_[l].has_left = true;
    rows_[budget_].of[l] = 0;
    --staying_;
}

void Lanes::read_counts(size_t l) {
    Contents& contents = lanes_[l].contents;
    for (size_t c = 0; c < budget_; ++c) contents.counts[c] = int64_t(rows_[c].of[l]);
    contents.clock = contents.changed_at = steps_.clock.of[l];
    contents.events = lanes_[l].tape.size();
}

void Lanes::read_tape(size_t l, bool is_time_to_look) {
    Lane& lane = lanes_[l];
    uint8_t* const channels = lane.tape.extend(steps_at_once);
    for (size_t w = 0; w < steps_at_once / 8; ++w)
        std::memcpy(channels + 8 * w, &steps_.tape[w][l], 8);
    const bool stands_still = channels[steps_at_once - 1] == max_channels;
    if (stands_still)
        lane.tape.resize(
            size_t(std::find(channels, channels + steps_at_once, max_channels) - lane.tape.data()));
    const bool is_due = rows_[budget_].of[l] == 0;
    if (!stands_still && !is_due && !is_time_to_look) return;

    const size_t deliveries = lane.deliveries.size();
    read_counts(l);
    if (stands_still && !is_due) lane.course.reach_horizon(lane.contents);
    if (stands_still || is_due) steer(l);
    if (is_time_to_look || lane.deliveries.size() > deliveries) find_live(l);
}

void Lanes::find_live(size_t l) {
    Lane& lane = lanes_[l];
    if (lane.has_left) return;
    is_present_.resize(budget_);
    for (size_t c = 0; c < budget_; ++c) is_present_[c] = lane.contents.counts[c] > 0;
    lane.is_live.assign(model_.channels.size(), false);
    size_t live = 0;
    for (size_t before = ~size_t{0}; std::exchange(before, live) != live;)
        for (size_t c = 0; c < model_.channels.size(); ++c) {
            const Channel& channel = model_.channels[c];
            if (lane.is_live[c] || !is_present_[channel.first] || !is_present_[channel.second])
                continue;
            lane.is_live[c] = true, ++live;
            for (const auto [counter, by] : model_.changes_in(channel.all_changes))
                is_present_[counter] |= by > 0;
        }
    is_list_stale_ = true;
    // With one channel and no clock, there is nothing left to draw.
    if (!is_forced_ && ((live <= 1 && !model_.is_timed) || live > max_live_channels)) leave(l);
}

// A channel that is dead in a lane adds zero to its sums, and so changes nothing there.
void Lanes::list_channels() {
    channels_.clear();
    for (auto& changes : changes_by_row_) changes.clear();
    steps_.first_number = steps_.no_event;
    for (uint32_t c = 0; c < model_.channels.size(); ++c) {
        if (std::ranges::none_of(lanes_,
                                 [&](const Lane& one) { return !one.has_left && one.is_live[c]; }))
            continue;
        const Channel& channel = model_.channels[c];
        const double number = lane_number_base + c;
        (channels_.empty() ? steps_.first_number : channels_.back().number_after) = number;
        channels_.push_back({channel.rate, double(channel.is_like), steps_.no_event, channel.first,
                             channel.second});
        for (const auto [counter, by] : model_.changes_in(channel.all_changes))
            changes_by_row_[counter].push_back({number, double(by)});
        if (model_.is_watched[c]) changes_by_row_[budget_].push_back({number, -1});
    }
    updates_.clear();
    changes_.clear();
    for (uint32_t row = 0; row < rows_.size(); ++row) {
        if (changes_by_row_[row].empty()) continue;
        updates_.push_back({row, uint32_t(changes_by_row_[row].size())});
        changes_.insert(changes_.end(), changes_by_row_[row].begin(), changes_by_row_[row].end());
    }
    steps_.channels = channels_.data(), steps_.channel_count = channels_.size();
    steps_.updates = updates_.data(), steps_.update_count = updates_.size();
    steps_.changes = changes_.data();
}

}  // namespace polysim
