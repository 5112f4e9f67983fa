#pragma once

#include "live/units.h"

namespace polysim {

// The units around one, in order of their distance from it. Its cost follows what it visits, and it
// keeps nothing on the units themselves.
class Ball {
  public:
    static constexpr uint32_t far = ~0u;

    struct Visit {
        UnitId unit;
        uint32_t depth;
    };

    explicit Ball(const Units& units) : units_(units) {}

    void start(UnitId centre) {
        visits_.clear();
        next_ = 0;
        clear_table(first_bits);
        add(centre, 0);
    }

    bool is_whole() const { return next_ == visits_.size(); }

    // Adds the neighbours of the next unit, except by the link `skipped`.
    POLYSIM_INLINE void grow(const Link* skipped = nullptr) {
        const auto [unit, depth] = visits_[next_++];
        for (const Link& link : units_.links(unit))
            if (&link != skipped) add(link.other(), depth + 1);
    }

    void grow_to(uint32_t radius) {
        while (!is_whole() && visits_[next_].depth < radius) grow();
    }

    std::span<const Visit> fill(UnitId centre, uint32_t radius) {
        start(centre);
        grow_to(radius);
        return visits();
    }

    std::span<const Visit> visits() const { return visits_.span(); }

    // `far` if it has not been reached.
    uint32_t depth_of(UnitId unit) const {
        const Slot& slot = table_[find(unit)];
        return slot.stamp == stamp_ ? slot.depth : far;
    }

  private:
    static constexpr uint32_t first_bits = 10;

    struct Slot {
        UnitId unit;
        uint32_t depth;
        uint64_t stamp;  // it is empty unless this is the present one
    };

    void clear_table(uint32_t bits) {
        bits_ = bits, ++stamp_;
        if (table_.size() >> bits == 0) table_.resize(size_t{1} << bits);
    }

    POLYSIM_INLINE size_t find(UnitId unit) const {
        size_t place = unit * 0x9e3779b97f4a7c15 >> (64 - bits_);
        while (table_[place].stamp == stamp_ && table_[place].unit != unit)
            place = (place + 1) & ((size_t{1} << bits_) - 1);
        return place;
    }

    POLYSIM_INLINE void add(UnitId unit, uint32_t depth) {
        Slot& slot = table_[find(unit)];
        if (slot.stamp == stamp_) return;
        slot = {unit, depth, stamp_};
        prefetch(&units_[unit]);
        visits_.push_back({unit, depth});
        if (4 * visits_.size() >> bits_) [[unlikely]]
            widen();
    }

    POLYSIM_NOINLINE void widen() {
        clear_table(bits_ + 1);
        for (const auto [unit, depth] : visits()) table_[find(unit)] = {unit, depth, stamp_};
    }

    const Units& units_;
    Buffer<Visit> visits_;
    size_t next_ = 0;  // the first whose neighbours have not been added
    std::vector<Slot> table_;
    uint32_t bits_ = first_bits;
    uint64_t stamp_ = 0;
};

}  // namespace polysim
