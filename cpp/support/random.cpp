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

// Stacks the layers on a base whose tail starts at `tail`. False if they overshoot exp(0).
bool stack_layers(Ziggurat& table, double tail) {
    const double area = (tail + 1) * std::exp(-tail);
    table.width[0] = tail + 1;
    table.height[0] = 0;
    table.width[1] = tail;
    table.height[1] = std::exp(-tail);
    for (int i = 2; i <= Ziggurat::layers; ++i) {
        table.height[i] = table.height[i - 1] + area / table.width[i - 1];
        if (table.height[i] >= 1) return false;
        table.width[i] = -std::log(table.height[i]);
    }
    return true;
}

#ifdef __GNUC__
typedef uint64_t Lanes __attribute__((vector_size(32), may_alias));
#else
using Lanes = uint64_t;
#endif

POLYSIM_WIDEST_VECTORS void fill(RandomBlock& block, uint64_t* out) {
    const auto at = [](uint64_t* words) { return reinterpret_cast<Lanes*>(words); };
    for (size_t i = 0; i < RandomBlock::lanes; i += sizeof(Lanes) / sizeof(uint64_t)) {
        Lanes a = *at(block.a + i), b = *at(block.b + i), c = *at(block.c + i),
              d = *at(block.d + i);
        for (size_t row = 0; row < RandomBlock::size; row += RandomBlock::lanes) {
            const Lanes sum = a + d, shifted = b << 17;
            *at(out + row + i) = ((sum << 23) | (sum >> 41)) + a;
            c ^= a;
            d ^= b;
            b ^= c;
            a ^= d;
            c ^= shifted;
            d = (d << 45) | (d >> 19);
        }
        *at(block.a + i) = a, *at(block.b + i) = b, *at(block.c + i) = c, *at(block.d + i) = d;
    }
}

}  // namespace

Ziggurat::Ziggurat() {
    double overshoots = 9, fits = 10;
    for (int step = 0; step < 50; ++step) {
        const double tail = (overshoots + fits) / 2;
        (stack_layers(*this, tail) ? fits : overshoots) = tail;
    }
    stack_layers(*this, fits);
    width[layers] = 0;
    height[layers] = 1;
}

const Ziggurat ziggurat;

// A lane's (a, b) determines (seed, copy), so no two streams start alike.
void Random::start(uint64_t seed, uint64_t copy) {
    auto& [a, b, c, d, words] = block_;
    uint64_t chain = mix(mix(seed) + copy);
    for (uint32_t i = 0; i < RandomBlock::lanes; ++i) {
        a[i] = chain;
        b[i] = mix(a[i] ^ seed);
        c[i] = mix(a[i] + b[i]);
        d[i] = mix(b[i] + c[i]);
        chain = mix(c[i] + d[i]);
    }
    left_ = waits_left_ = 0;
}

void Random::refill() {
    fill(block_, block_.words);
    left_ = RandomBlock::size;
}

void Random::refill_waits() {
    alignas(64) uint64_t words[RandomBlock::size];
    fill(block_, words);
    for (size_t i = 0; i < RandomBlock::size; ++i) {
        const size_t layer = words[i] % Ziggurat::layers;
        const double x = to_unit(words[i]) * ziggurat.width[layer];
        // Nearly every point lies in the part of its layer that is wholly under the curve.
        if (x < ziggurat.width[layer + 1]) [[likely]]
            waits_[i] = x;
        else
            waits_[i] = beyond_rectangle(layer, x);
    }
    waits_left_ = RandomBlock::size;
}

double Random::beyond_rectangle(size_t layer, double x) {
    while (x >= ziggurat.width[layer + 1]) {
        if (layer == 0) return ziggurat.width[1] - std::log1p(-uniform());
        const double floor = ziggurat.height[layer];
        if (floor + uniform() * (ziggurat.height[layer + 1] - floor) < std::exp(-x)) break;
        const uint64_t word = bits();
        layer = word % Ziggurat::layers;
        x = to_unit(word) * ziggurat.width[layer];
    }
    return x;
}

}  // namespace polysim
