#pragma once

#include <cstdint>

#include "support/compiler.h"

namespace polysim {

// The natural logarithm of a positive, normal number, or of a vector of them, to a few parts in
// 10^16. The C library's rounds differently from one processor to the next.
template <class Words, class Reals>
static POLYSIM_INLINE Reals logarithm_of(Reals x) {
    constexpr uint64_t one = 0x3ff0000000000000, root_half = 0x3fe6a09e667f3bcd;
    constexpr uint64_t fraction = 0x000fffffffffffff, two_to_52 = 0x4330000000000000;
    // x = m * 2^exponent, with m between sqrt(1/2) and sqrt(2).
    const Words bits = __builtin_bit_cast(Words, x) + (one - root_half);
    const Reals exponent = __builtin_bit_cast(Reals, (bits >> 52) | two_to_52) - (0x1p52 + 1023);
    const Reals m = __builtin_bit_cast(Reals, (bits & fraction) + root_half);
    // log(m) = 2 atanh(s), whose series is split in two for a shorter chain of dependencies.
    const Reals s = (m - 1) / (m + 1), s2 = s * s, s4 = s2 * s2;
    const Reals even = 2 + s4 * (2. / 5 + s4 * (2. / 9 + s4 * (2. / 13 + s4 * (2. / 17))));
    const Reals odd = 2. / 3 + s4 * (2. / 7 + s4 * (2. / 11 + s4 * (2. / 15 + s4 * (2. / 19))));
    return exponent * 0.6931471805599453 + s * (even + s2 * odd);
}

}  // namespace polysim
