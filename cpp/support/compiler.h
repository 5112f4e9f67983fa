#pragma once

#include <cstdint>

#ifdef _MSC_VER
#include <intrin.h>
#define POLYSIM_INLINE __forceinline
#define POLYSIM_NOINLINE __declspec(noinline)
#else
#define POLYSIM_INLINE inline __attribute__((always_inline))
#define POLYSIM_NOINLINE __attribute__((noinline))
#endif

namespace polysim {

struct Product {
    uint64_t high, low;
};

POLYSIM_INLINE Product multiply_wide(uint64_t a, uint64_t b) {
#ifdef _MSC_VER
    return {__umulh(a, b), a * b};
#else
    const __uint128_t product = static_cast<__uint128_t>(a) * b;
    return {static_cast<uint64_t>(product >> 64), static_cast<uint64_t>(product)};
#endif
}

// For a condition that no branch predictor could learn. Compilers turn ?: into a branch.
POLYSIM_INLINE uint32_t either(bool condition, uint32_t if_true, uint32_t if_false) {
    return if_false ^ ((if_true ^ if_false) & (0 - uint32_t(condition)));
}

POLYSIM_INLINE void prefetch([[maybe_unused]] const void* address) {
#ifndef _MSC_VER
    __builtin_prefetch(address);
    asm volatile("");  // or GCC drops a lambda that does nothing else, as having no effect
#endif
}

}  // namespace polysim
