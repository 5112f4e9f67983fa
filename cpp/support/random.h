#pragma once

#include <cstddef>
#include <cstdint>

#include "support/compiler.h"

namespace polysim {

// Marsaglia and Tsang's ziggurat under exp(-x): layers of equal area, the widest first.
struct Ziggurat {
    static constexpr int layers = 1024;
    double width[layers + 1];
    double height[layers + 1];
    Ziggurat();
};
extern const Ziggurat ziggurat;

// Eight of Blackman and Vigna's xoshiro256++ side by side, and their latest output.
struct alignas(64) RandomBlock {
    static constexpr uint32_t lanes = 8, size = 256;
    uint64_t a[lanes], b[lanes], c[lanes], d[lanes];
    uint64_t words[size];
};

// The distributions are our own because the standard library's differ between vendors.
class Random {
  public:
    // Each (seed, copy) has a stream of its own.
    void start(uint64_t seed, uint64_t copy);

    POLYSIM_INLINE uint64_t bits() {
        if (left_ == 0) [[unlikely]]
            refill();
        return block_.words[--left_];
    }

    // In [0, 1).
    POLYSIM_INLINE double uniform() { return to_unit(bits()); }

    // In [0, bound), with no bias (Lemire's method). `bound` must be positive.
    POLYSIM_INLINE uint64_t below(uint64_t bound) {
        for (;;) {
            const Product product = multiply_wide(bits(), bound);
            if (product.low >= bound || product.low >= (0 - bound) % bound) [[likely]]
                return product.high;
        }
    }

    // With mean 1.
    POLYSIM_INLINE double exponential() {
        if (waits_left_ == 0) [[unlikely]]
            refill_waits();
        return waits_[--waits_left_];
    }

  private:
    static POLYSIM_INLINE double to_unit(uint64_t word) {
        return static_cast<double>(static_cast<int64_t>(word >> 11)) * 0x1p-53;
    }

    void refill();
    void refill_waits();
    double beyond_rectangle(size_t layer, double x);

    RandomBlock block_{};
    double waits_[RandomBlock::size]{};
    uint32_t left_ = 0, waits_left_ = 0;
};

}  // namespace polysim
