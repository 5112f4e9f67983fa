#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>

namespace polysim {

// Long work calls this every few milliseconds with the share of the run that is done.
// It abandons the work by throwing.
using Poll = std::function<void(double done)>;

// Calls `step(i)` for each i below `count`, for passes that follow a finished run.
template <class Step>
void polled_loop(size_t count, const Poll& poll, Step step) {
    constexpr size_t stride = size_t{1} << 18;
    for (size_t begin = 0; begin < count; begin += stride) {
        if (begin > 0) poll(1.0);
        const size_t end = std::min(count, begin + stride);
        for (size_t i = begin; i < end; ++i) step(i);
    }
}

}  // namespace polysim
