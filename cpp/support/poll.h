#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>

#include "support/compiler.h"

namespace polysim {

// Long work calls this every few milliseconds with the share of the run that is done.
// It abandons the work by throwing.
using Poll = std::function<void(double done)>;

// Calls `step(i)` for each i below `count`, for passes that follow a finished run.
template <class Step>
POLYSIM_INLINE void polled_loop(size_t count, const Poll& poll, Step step) {
    constexpr size_t stride = size_t{1} << 18;
    for (size_t begin = 0; begin < count; begin += stride) {
        if (begin > 0) poll(1.0);
        const size_t end = std::min(count, begin + stride);
        for (size_t i = begin; i < end; ++i) step(i);
    }
}

// Call before scattering values over new memory. Otherwise the first few would have the kernel
// clear all its pages, which can take seconds, with no poll between them.
template <class T>
void touch_pages(T* values, size_t count, const Poll& poll) {
    constexpr size_t page = 4096 / sizeof(T), stride = 2048 * page;
    for (size_t i = stride; i < count; i += page) {
        if (i % stride == 0) poll(1.0);
        values[i] = T{};
    }
}

// A pass over more items than this is bound by cache misses.
inline constexpr size_t cached_items = 50'000;
// How many items ahead it then asks for the memory that it will need.
inline constexpr size_t lookahead = 96;

// The same, where `fetch(i)` prefetches for `step(i)`, and `fetch_first(i)` for that.
template <class First, class Fetch, class Step>
POLYSIM_INLINE void fetching_loop(size_t count, const Poll& poll, First fetch_first, Fetch fetch,
                                  Step step) {
    const size_t fetching = count < cached_items ? 0 : count - 2 * lookahead;
    polled_loop(fetching, poll, [&](size_t i) {
        fetch_first(i + 2 * lookahead);
        fetch(i + lookahead);
        step(i);
    });
    for (size_t i = fetching; i < count; ++i) step(i);
}

template <class Fetch, class Step>
POLYSIM_INLINE void fetching_loop(size_t count, const Poll& poll, Fetch fetch, Step step) {
    fetching_loop(count, poll, [](size_t) {}, fetch, step);
}

}  // namespace polysim
