#include "live/sizes.h"

namespace polysim {

void Sizes::clear() {
    labels_.clear(), sizes_.clear(), unused_.clear();
    largest_ = 1, shrinks_ = 0;
}

uint32_t Sizes::new_label(uint32_t size) {
    if (unused_.size() == 0) {
        unused_.push_back(uint32_t(sizes_.size()));
        sizes_.push_back(0);
    }
    sizes_[unused_.back()] = size;
    return unused_.pop_back();
}

void Sizes::shrink(uint32_t label, uint32_t by) {
    if ((sizes_[label] -= by) == 0) unused_.push_back(label);
}

void Sizes::add(UnitId unit) {
    if (unit >= labels_.size()) labels_.resize(unit + size_t{1});
    labels_[unit] = new_label(1);
}

void Sizes::remove(UnitId unit) {
    shrink(labels_[unit], 1);
}

void Sizes::before_join(UnitId unit, UnitId other) {
    if (labels_[unit] == labels_[other]) return;
    if (of(unit) > of(other)) std::swap(unit, other);
    const uint32_t size = of(unit), label = labels_[other];
    shrink(labels_[unit], size);
    labels_[unit] = label;
    if (size > 1)
        for (const auto& visit : balls_[0].fill(unit, Ball::far)) labels_[visit.unit] = label;
    largest_ = std::max(largest_, sizes_[label] += size);
}

// The two sides are searched in turn, until they meet or one is whole.
void Sizes::after_cut(UnitId unit, UnitId other) {
    balls_[0].start(unit), balls_[1].start(other);
    size_t side = 0;
    for (; !balls_[side].is_whole(); side ^= 1) {
        const size_t known = balls_[side].visits().size();
        balls_[side].grow();
        for (const auto& visit : balls_[side].visits().subspan(known))
            if (balls_[!side].depth_of(visit.unit) != Ball::far) return;
    }
    const auto part = balls_[side].visits();
    shrink(labels_[unit], uint32_t(part.size()));
    const uint32_t label = new_label(uint32_t(part.size()));
    for (const auto& visit : part) labels_[visit.unit] = label;
    if (8 * ++shrinks_ > sizes_.size()) largest_ = std::ranges::max(sizes_.span()), shrinks_ = 0;
}

}  // namespace polysim
