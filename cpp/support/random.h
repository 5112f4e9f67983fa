#pragma once

#include <bit>
#include <cmath>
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
        for (;;) {
            const uint64_t word = bits();
            const auto layer = word % Ziggurat::layers;
            const double x = to_unit(word) * ziggurat.width[layer];
            if (x < ziggurat.width[layer + 1]) [[likely]]
                return x;
            const double u = uniform();
            if (layer == 0) return ziggurat.width[1] - std::log1p(-u);
            const double floor = ziggurat.height[layer];
            if (floor + u * (ziggurat.height[layer + 1] - floor) < std::exp(-x)) return x;
        }
    }

  private:
    static POLYSIM_INLINE double to_unit(uint64_t word) {
        return static_cast<double>(static_cast<int64_t>(word >> 11)) * 0x1p-53;
    }

    void refill();

    RandomBlock block_{};
    uint32_t left_ = 0;
};

}  // namespace polysim
