#include "support/random.h"

#include <cmath>

namespace polysim {
namespace {

// One step of SplitMix64, a bijection.
uint64_t mix(uint64_t x) {
    x += 0x9e3779b97f4a7c15;
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
    x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
    return x ^ (x >> 31);
}

}  // namespace

// Every step can be undone, so no two generators start alike.
std::array<uint64_t, 4> StreamName::state(uint64_t generator) const {
    uint64_t a = mix(key.seed);
    uint64_t b = mix(a + key.series), c = mix(b + key.copy), d = mix(c + 8 * stream + generator);
    a = mix(a + d), b = mix(b + a), c = mix(c + b);
    return {a, b, c, d};
}

uint32_t Random::second_try(uint32_t bound, uint64_t product) {
    const bool is_fair = uint32_t(product) >= (0 - bound) % bound;
    return uint32_t(is_fair ? product >> 32 : below(bound));
}

// By rejection from the exponential distribution.
double Random::normal() {
    for (;;) {
        const double x = exponential();
        if (2 * exponential() > (x - 1) * (x - 1)) return x * (double(bits() & 2) - 1);
    }
}

// Marsaglia and Tsang's method.
double Random::gamma(uint64_t terms) {
    if (terms < 8) {
        double sum = 0;
        for (uint64_t i = 0; i < terms; ++i) sum += exponential();
        return sum;
    }
    const double d = double(terms) - 1. / 3, c = 1 / std::sqrt(9 * d);
    for (;;) {
        const double x = normal(), root = 1 + c * x, v = root * root * root, u = 1 - uniform();
        if (root <= 0) continue;
        if (u < 1 - 0.0331 * x * x * x * x || logarithm(u) < x * x / 2 + d * (1 - v + logarithm(v)))
            return d * v;
    }
}

// Corrected for the rounding of the difference.
void Geometric::find_scale() const {
    const double success = 1 - failure_;
    scale_ = success == 1 ? 1 / std::max(failure_, 1e-300)
                          : (success - 1) / (logarithm(success) * failure_);
}

}  // namespace polysim
