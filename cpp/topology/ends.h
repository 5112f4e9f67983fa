#pragma once

#include "topology/bond_log.h"

namespace polysim {

// What a pool keeps of a unit: an anchor, and how the chain has grown from there to this unit.
// The model's letters decide which of the two kinds it needs.

// How one step grows a chain, worked out so that growing by nothing takes the same instructions.
struct Growth {
    uint32_t units = 0, shift = 0;
    uint32_t room = ~0u;  // an end of this length must be logged, unless it is `filled`
    uint64_t top = 0, filled = 0;

    Growth() = default;
    Growth(const Spelling& spelling, uint32_t letter) : units(1), shift(spelling.width()) {
        if (!spelling.is_needed()) return;
        room = spelling.room();
        top = uint64_t{letter} << (64 - shift);
        filled = spelling.filled_with(letter);
    }
};

// One letter, as in a homopolymer.
struct CountedEnd {
    static constexpr bool has_word = false;
    uint32_t anchor, length = 0;

    POLYSIM_INLINE bool is_full(const Growth&) const { return false; }
    POLYSIM_INLINE void grow(const Growth& growth) { length += growth.units; }
};

// Several letters. The newest stands in the word's highest bits.
struct SpelledEnd {
    static constexpr bool has_word = true;
    uint32_t anchor, length = 0;
    uint64_t word = 0;

    POLYSIM_INLINE bool is_full(const Growth& growth) const {
        return (length >= growth.room) & (word != growth.filled);
    }
    POLYSIM_INLINE void grow(const Growth& growth) {
        length += growth.units;
        word = word >> growth.shift | growth.top;
    }
    // As a record has it.
    uint64_t aligned_word(const Spelling& spelling) const {
        const uint64_t bits = length * uint64_t{spelling.width()};
        return bits > 0 && bits < 64 ? word >> (64 - bits) : word;
    }
};

}  // namespace polysim
