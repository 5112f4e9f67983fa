#pragma once

#include <array>

#include "live/ball.h"

namespace polysim {

// The size of each unit's molecule. A change costs as much as the smaller of its two parts.
class Sizes {
  public:
    explicit Sizes(const Units& units) : balls_{Ball(units), Ball(units)} {}
    void clear();

    // `no_unit` stands for a molecule with no bond.
    uint32_t of(UnitId unit) const { return unit == no_unit ? 1 : sizes_[labels_[unit]]; }
    // No molecule is larger.
    uint32_t largest() const { return largest_; }

    void add(UnitId unit);
    void remove(UnitId unit);
    void before_join(UnitId unit, UnitId other);
    void after_cut(UnitId unit, UnitId other);

  private:
    uint32_t new_label(uint32_t size);
    void shrink(uint32_t label, uint32_t by);

    std::array<Ball, 2> balls_;
    Buffer<uint32_t> labels_;          // by unit
    Buffer<uint32_t> sizes_, unused_;  // by label; labels
    uint32_t largest_ = 1;
    size_t shrinks_ = 0;  // since `largest_` was last exact
};

}  // namespace polysim
