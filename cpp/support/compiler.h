#pragma once

#include <cstdint>

#ifdef _MSC_VER
#include <intrin.h>
#define POLYSIM_INLINE __forceinline
#else
#define POLYSIM_INLINE inline __attribute__((always_inline))
#endif

// Also compiles a function for AVX2, chosen when the module loads. The results are the same.
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(POLYSIM_SANITIZED)
#define POLYSIM_WIDEST_VECTORS __attribute__((target_clones("avx2", "default")))
#else
#define POLYSIM_WIDEST_VECTORS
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

POLYSIM_INLINE void prefetch([[maybe_unused]] const void* address) {
#ifndef _MSC_VER
    __builtin_prefetch(address);
#endif
}

}  // namespace polysim
