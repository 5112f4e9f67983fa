// Compiled with POLYSIM_KERNELS as the table's name and POLYSIM_WIDTH as the doubles in a vector.
// It must call no inline function of another file: the linker could hand this build of it to a
// processor that lacks the instructions.

#include "vectors/kernels.h"

#include "vectors/logarithm.h"

namespace polysim {
namespace {

#ifdef __GNUC__
constexpr size_t width = POLYSIM_WIDTH;
typedef uint64_t Words __attribute__((vector_size(8 * width), may_alias));
typedef double Reals __attribute__((vector_size(8 * width), may_alias));
#else
constexpr size_t width = 1;
using Words = uint64_t;
using Reals = double;
#endif

constexpr size_t parts = lane_count / width;

POLYSIM_INLINE Words* words(void* first) {
    return static_cast<Words*>(first);
}

POLYSIM_INLINE Reals* reals(void* first) {
    return static_cast<Reals*>(first);
}

POLYSIM_INLINE Reals all(double value) {
    return value - Reals{};
}

template <size_t count>
class Source {
  public:
    POLYSIM_INLINE explicit Source(Generators<count>& home) : home_(home) {
        for (size_t p = 0; p < count / width; ++p)
            a_[p] = words(home.a)[p], b_[p] = words(home.b)[p], c_[p] = words(home.c)[p],
            d_[p] = words(home.d)[p];
    }

    POLYSIM_INLINE ~Source() {
        for (size_t p = 0; p < count / width; ++p)
            words(home_.a)[p] = a_[p], words(home_.b)[p] = b_[p], words(home_.c)[p] = c_[p],
            words(home_.d)[p] = d_[p];
    }

    POLYSIM_INLINE Words bits(size_t p) {
        const Words sum = a_[p] + d_[p], shifted = b_[p] << 17;
        const Words result = ((sum << 23) | (sum >> 41)) + a_[p];
        c_[p] ^= a_[p];
        d_[p] ^= b_[p];
        b_[p] ^= c_[p];
        a_[p] ^= d_[p];
        c_[p] ^= shifted;
        d_[p] = (d_[p] << 45) | (d_[p] >> 19);
        return result;
    }

    // In [0, 1).
    POLYSIM_INLINE Reals uniform(size_t p) {
        return __builtin_bit_cast(Reals, (bits(p) >> 12) | uint64_t{0x3ff0000000000000}) - 1;
    }

    POLYSIM_INLINE Reals exponential(size_t p) { return 0 - logarithm_of<Words>(1 - uniform(p)); }

  private:
    Generators<count>& home_;
    Words a_[count / width], b_[count / width], c_[count / width], d_[count / width];
};

void draw_words(Generators<8>& generators, void* out) {
    Source source(generators);
    for (size_t i = 0; i < draws_at_once / width; i += 8 / width)
        for (size_t p = 0; p < 8 / width; ++p) words(out)[i + p] = source.bits(p);
}

void draw_exponentials(Generators<8>& generators, void* out) {
    Source source(generators);
    for (size_t i = 0; i < draws_at_once / width; i += 8 / width)
        for (size_t p = 0; p < 8 / width; ++p) reals(out)[i + p] = source.exponential(p);
}

void step_lanes(LaneSteps& lanes) {
    LaneRow *const rows = lanes.rows, *const sums = lanes.sums;
    const LaneChannel* const channels = lanes.channels;
    const size_t channel_count = lanes.channel_count, update_count = lanes.update_count;
    const Reals no_event = all(lanes.no_event), never = all(__builtin_huge_val());
    Source source(lanes.generators);
    Words tape[parts] = {};

    for (size_t step = 0; step < steps_at_once; ++step) {
        Reals total[parts] = {}, target[parts], chosen[parts];
        for (size_t c = 0; c < channel_count; ++c) {
            const LaneChannel channel = channels[c];
            const Reals *first = reals(rows + channel.first),
                        *second = reals(rows + channel.second);
            for (size_t p = 0; p < parts; ++p)
                reals(sums + c)[p] = total[p] +=
                    channel.rate * first[p] * (second[p] - channel.is_like);
        }
        for (size_t p = 0; p < parts; ++p) {
            // A target at the total lies past every channel.
            const Reals share = source.uniform(p);
            target[p] = (reals(rows + lanes.budget)[p] > 0 ? share : all(1)) * total[p];
            chosen[p] = all(lanes.first_number);
        }
        for (size_t c = 0; c < channel_count; ++c)
            for (size_t p = 0; p < parts; ++p)
                chosen[p] =
                    target[p] >= reals(sums + c)[p] ? all(channels[c].number_after) : chosen[p];

        if (lanes.is_timed)
            for (size_t p = 0; p < parts; ++p) {
                Reals& clock = reals(&lanes.clock)[p];
                const Reals next = clock + source.exponential(p) / total[p];
                const auto is_in_time = next <= reals(&lanes.horizon)[p];
                chosen[p] = is_in_time ? chosen[p] : no_event;
                clock = reals(rows + lanes.budget)[p] > 0 ? (is_in_time ? next : never) : clock;
            }

        const LaneChange* change = lanes.changes;
        for (size_t u = 0; u < update_count; ++u) {
            const LaneUpdate update = lanes.updates[u];
            Reals by[parts] = {};
            for (const LaneChange* end = change + update.changes; change != end; ++change)
                for (size_t p = 0; p < parts; ++p)
                    by[p] = chosen[p] == change->channel ? all(change->by) : by[p];
            for (size_t p = 0; p < parts; ++p) reals(rows + update.row)[p] += by[p];
        }
        for (size_t p = 0; p < parts; ++p)
            words(lanes.tape[step / 8])[p] = tape[p] =
                (tape[p] >> 8) | (__builtin_bit_cast(Words, chosen[p]) << 56);
    }
}

}  // namespace

#define POLYSIM_QUOTE(name) #name
#define POLYSIM_NAME(name) POLYSIM_QUOTE(name)

namespace kernel_builds {
extern const Kernels POLYSIM_KERNELS{POLYSIM_NAME(POLYSIM_KERNELS), draw_words, draw_exponentials,
                                     step_lanes};
}

}  // namespace polysim
