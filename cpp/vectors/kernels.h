#pragma once

#include <cstddef>
#include <cstdint>

namespace polysim {

// The loops that vector instructions speed up. kernels.cpp is compiled once for each instruction
// set, and every build does the same arithmetic in the same order, so the results are identical.

// Blackman and Vigna's xoshiro256++, several side by side.
template <size_t count>
struct alignas(64) Generators {
    uint64_t a[count], b[count], c[count], d[count];
};

inline constexpr size_t draws_at_once = 256;
inline constexpr size_t lane_count = 16, steps_at_once = 128;

// One number for each of the reactors that step together.
struct alignas(64) LaneRow {
    double of[lane_count];
};

// Channel numbers are held as 2^52 + number, whose lowest byte is the number itself.
inline constexpr double lane_number_base = 0x1p52;

// Its propensity is rate * rows[first] * (rows[second] - is_like).
struct LaneChannel {
    double rate, is_like;
    double number_after;  // of the next channel in the list, or of no event
    uint32_t first, second;
};

struct LaneChange {
    double channel, by;
};

struct LaneUpdate {
    uint32_t row, changes;  // the row takes that many of the next changes
};

// Gillespie's direct method in every lane. A lane stands still once its row `budget` is 0. If its
// next event would come after its horizon, or never, it stands still with an infinite clock.
struct LaneSteps {
    Generators<lane_count> generators;
    LaneRow clock, horizon;
    // Each word has the channels of eight steps, the first in its lowest byte.
    alignas(64) uint64_t tape[steps_at_once / 8][lane_count];

    LaneRow *rows, *sums;  // `sums` is room for a row for each channel
    const LaneChannel* channels;
    const LaneUpdate* updates;
    const LaneChange* changes;
    size_t channel_count, update_count;
    double first_number, no_event;
    uint32_t budget;
    bool is_timed;  // otherwise the clocks are left alone
};

struct Kernels {
    const char* name;
    // Each writes `draws_at_once` values of eight bytes, to memory that is aligned to 64.
    void (*draw_words)(Generators<8>& generators, void* words);
    void (*draw_exponentials)(Generators<8>& generators, void* doubles);
    void (*step_lanes)(LaneSteps& steps);
};

}  // namespace polysim
