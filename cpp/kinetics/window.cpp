#include "kinetics/window.h"

#include <cmath>

namespace polysim {

Window::Window(const Contents& contents, Laws* laws)
    : model_(contents.model()),
      contents_(contents),
      laws_(laws),
      bands_(model_.counters()),
      flows_(model_.counters()),
      floors_(model_.channels.size()),
      doubts_(model_.channels.size()) {}

void Window::close() {
    for (uint32_t counter : banded_) bands_[counter] = {};
    for (uint32_t lead : leads_) floors_[lead] = 0;
    banded_.clear();
    leads_.clear();
}

// Wider bands would have more doubtful picks, and narrower ones shorter steps.
void Window::widen(uint32_t number, bool to_the_end) {
    const Channel& channel = model_.channels[number];
    for (const auto [counter, by] : channel.changes) {
        if (!model_.is_read[counter]) continue;
        Band& band = bands_[counter];
        if (band.largest_fall + band.largest_rise == 0) banded_.push_back(counter);
        const int64_t count = contents_.counts[counter];
        auto width = int64_t(std::sqrt(double(count)));
        if (laws_ && model_.is_read_by_law[counter]) width = laws_->narrowed(width);
        width = std::max<int64_t>(width, 1);
        if (by > 0) {
            band.up = to_the_end ? int64_t{1} << 20 : width;
            band.largest_rise = std::max<int64_t>(band.largest_rise, by);
        } else {
            band.down = to_the_end ? std::max<int64_t>(count - 1 - channel.is_like, 0)
                                   : std::min(width, count);
            band.largest_fall = std::max<int64_t>(band.largest_fall, -by);
        }
    }
}

void Window::open(std::span<const double> propensities, double total, bool is_forced) {
    close();
    // A run of one channel is so much cheaper than a mix that it is worth some doubtful picks.
    const double highest = std::ranges::max(propensities);
    const double least = highest > 0.98 * total && !is_forced ? highest : total / 8192;
    const auto may_lead = [&](uint32_t c) {
        return propensities[c] > 0 && propensities[c] >= least && model_.may_lead(c);
    };
    for (uint32_t c = 0; c < propensities.size(); ++c)
        for (size_t i = 0; may_lead(c) && i < model_.channels[c].changes.size(); ++i)
            flows_[model_.channels[c].changes[i].counter] += propensities[c];
    // A band spares the picks that change its counter the doubt, and casts it on about one in
    // sqrt(count) of those that read it.
    const auto is_worth_a_band = [&](Change change) {
        double readers = laws_ && model_.is_read_by_law[change.counter] ? total : 0;
        for (uint32_t c : model_.dependents[change.counter]) readers += propensities[c];
        const auto count = double(contents_.counts[change.counter]);
        return !model_.is_read[change.counter] ||
               (count > 8 && flows_[change.counter] * std::sqrt(count) > 1.5 * readers);
    };
    for (uint32_t c = 0; c < propensities.size(); ++c)
        if (may_lead(c) &&
            (is_forced || std::ranges::all_of(model_.channels[c].changes, is_worth_a_band))) {
            widen(c, false);
            leads_.push_back(c);
        }
    for (const Channel& channel : model_.channels)
        for (Change change : channel.changes) flows_[change.counter] = 0;
    bound();
}

void Window::open_for_one_event(uint32_t lead) {
    close();
    leads_.push_back(lead);
    bound();
}

bool Window::open_without_clock(uint32_t lead) {
    if (!model_.channels[lead].is_simple) return false;
    close();
    widen(lead, true);
    leads_.push_back(lead);
    bound();
    doubts_[lead] = 0;
    doubt_ = std::ranges::max(doubts_);
    doubtful_ = Geometric(0);
    return doubt_ == 0;
}

// Where a law cannot be bounded over the bands, the window does without bands and leads.
void Window::bound_laws() {
    for (bool may_narrow : {!banded_.empty(), false}) {
        for (uint32_t c : model_.law_counters) {
            const int64_t count = contents_.counts[c];
            laws_->bands[c] = {double(count - bands_[c].down),
                               double(count + bands_[c].up + contents_.expected[c])};
        }
        if (laws_->bound(may_narrow)) return;
        close();
    }
}

template <bool has_laws>
void Window::bound_with() {
    if constexpr (has_laws) bound_laws();
    const int64_t *counts = contents_.counts.data(), *expected = contents_.expected.data();
    const auto low = [&](uint32_t c) { return counts[c] - bands_[c].down; };
    const auto high = [&](uint32_t c) { return counts[c] + bands_[c].up + expected[c]; };

    floor_ = doubt_ = 0;
    std::erase_if(leads_, [&](uint32_t c) {
        const Channel& channel = model_.channels[c];
        const double own =
            std::max(0.0, channel.propensity(low(channel.first), low(channel.second), 0));
        floor_ += floors_[c] = has_laws ? own * laws_->range(c).low : own;
        return floors_[c] == 0;
    });
    if (leads_.size() > 1) build_slots();
    for (uint32_t c = 0; c < model_.channels.size(); ++c) {
        const Channel& channel = model_.channels[c];
        const double ceiling =
            channel.propensity(high(channel.first), high(channel.second), low(channel.within_unit));
        doubt_ += doubts_[c] =
            std::max(0.0, (has_laws ? ceiling * laws_->range(c).high : ceiling) - floors_[c]);
    }

    doubtful_ = Geometric(floor_ > 0 ? doubt_ / total() : 1);

    edges_.clear();
    const auto shift_for = [](int64_t by) { return uint32_t(std::bit_width(uint64_t(by - 1))); };
    for (uint32_t c : banded_) {
        const Band& band = bands_[c];
        if (band.largest_fall) edges_.push_back({c, shift_for(band.largest_fall), -1, -low(c)});
        if (band.largest_rise) edges_.push_back({c, shift_for(band.largest_rise), +1, high(c)});
    }
    first_room_ = room();
}

uint64_t Window::room() const {
    int64_t room = std::numeric_limits<int32_t>::max();
    for (const auto [counter, shift, sign, limit] : edges_) {
        const int64_t count = contents_.counts[counter] + (sign > 0) * contents_.expected[counter];
        room = std::min(room, ((limit - sign * count) >> shift) + 1);
    }
    return uint64_t(std::max<int64_t>(room, 0));
}

// The floors are lowered to whole multiples of 2^-32 of their sum, so that 32 bits pick exactly.
void Window::build_slots() {
    slot_bits_ = uint32_t(std::bit_width(leads_.size() - 1));
    const size_t count = size_t{1} << slot_bits_;
    const uint64_t whole = uint64_t{1} << 32, full = whole >> slot_bits_;
    floor_ *= 1 - 0x1p-20;
    const double unit = floor_ * 0x1p-32;
    weights_.assign(count, 0);
    uint64_t sum = 0;
    for (size_t i = 0; i < leads_.size(); ++i)
        sum += weights_[i] = uint64_t(floors_[leads_[i]] / unit);
    *std::ranges::max_element(weights_) -= sum - whole;
    for (size_t i = 0; i < leads_.size(); ++i) floors_[leads_[i]] = double(weights_[i]) * unit;

    // Each slot that is not full is filled from the first that has too much.
    slots_.resize(count);
    for (size_t i = 0; i < count; ++i) {
        const auto own = uint16_t(leads_[std::min(i, leads_.size() - 1)]);
        slots_[i] = {0, {own, own}};
    }
    for (size_t next = 0, giver = 0; next < count; ++next)
        for (size_t i = next; i <= next && weights_[i] < full; i = giver) {
            while (weights_[giver] <= full) ++giver;
            slots_[i].threshold = uint32_t(weights_[i] << slot_bits_);
            slots_[i].channels[1] = slots_[giver].channels[0];
            weights_[giver] -= full - std::exchange(weights_[i], full);
        }
}

void Window::draw_leads(std::span<const uint32_t> draws, uint16_t* channels) const {
    const Slot* const slots = slots_.data();
    for (uint32_t drawn : draws) {
        const uint64_t shifted = uint64_t{drawn} << slot_bits_;
        const Slot& slot = slots[shifted >> 32];
        *channels++ = slot.channels[uint32_t(shifted) >= slot.threshold];
    }
}

std::optional<uint32_t> Window::resolve(double uniform) const {
    double target = uniform * doubt_;
    uint32_t c = 0;
    for (; c + 1 < doubts_.size() && target >= doubts_[c]; ++c) target -= doubts_[c];
    double propensity = model_.channels[c].propensity(contents_.counts.data());
    if (laws_ && propensity > 0) propensity *= laws_->value(c, contents_.clock);
    if (target >= propensity - floors_[c]) return {};
    return c;
}

}  // namespace polysim
