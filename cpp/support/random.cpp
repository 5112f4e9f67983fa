#include "support/random.h"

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

POLYSIM_WIDEST_VECTORS void fill(RandomBlock& block) {
    auto& [a, b, c, d, words] = block;
    for (size_t row = 0; row < RandomBlock::size; row += RandomBlock::lanes)
        for (size_t i = 0; i < RandomBlock::lanes; ++i) {
            words[row + i] = std::rotl(a[i] + d[i], 23) + a[i];
            const uint64_t shifted = b[i] << 17;
            c[i] ^= a[i];
            d[i] ^= b[i];
            b[i] ^= c[i];
            a[i] ^= d[i];
            c[i] ^= shifted;
            d[i] = std::rotl(d[i], 45);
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
    left_ = 0;
}

void Random::refill() {
    fill(block_);
    left_ = RandomBlock::size;
}

}  // namespace polysim
