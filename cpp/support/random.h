#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <span>

#include "vectors/choice.h"
#include "vectors/logarithm.h"

namespace polysim {

static_assert(std::endian::native == std::endian::little);

// Names one reactor. Each has random numbers of its own.
struct Key {
    uint64_t seed = 0, series = 0, copy = 0;
};

// Within a reactor, each use has a stream of its own, so that none shifts another's numbers.
enum class Use : uint64_t { picks, lanes, leads, units, retries, order, first_leap };

struct StreamName {
    Key key;
    uint64_t stream;

    // The state of its generator with this number.
    std::array<uint64_t, 4> state(uint64_t generator) const;

    template <size_t count>
    void seed(Generators<count>& generators, size_t place, uint64_t generator) const {
        const auto [a, b, c, d] = state(generator);
        generators.a[place] = a, generators.b[place] = b;
        generators.c[place] = c, generators.d[place] = d;
    }
};

inline double logarithm(double x) {
    return logarithm_of<uint64_t>(x);
}

// A stream of random bits or, for double, of exponential variates with mean 1.
template <class T>
class Draws {
  public:
    void start(const StreamName& name) {
        name_ = name;
        is_seeded_ = false;
        next_ = size;
    }

    POLYSIM_INLINE T next() {
        if (next_ == size) [[unlikely]]
            refill();
        return values_[next_++];
    }

    // At least one value, and at most that many.
    POLYSIM_INLINE std::span<const T> some(uint64_t most) {
        if (next_ == size) refill();
        const auto count = uint16_t(std::min<uint64_t>(most, size - next_));
        return {values_ + (next_ += count) - count, count};
    }

  private:
    static constexpr uint16_t size = draws_at_once * 8 / sizeof(T);

    POLYSIM_NOINLINE void refill() {
        for (size_t i = 0; i < 8 && !is_seeded_; ++i) name_.seed(generators_, i, i);
        is_seeded_ = true;
        const Kernels& widest = kernels();
        (std::is_integral_v<T> ? widest.draw_words : widest.draw_exponentials)(generators_,
                                                                               values_);
        next_ = 0;
    }

    Generators<8> generators_;
    alignas(64) T values_[size];
    StreamName name_{};
    uint16_t next_ = size;
    bool is_seeded_ = false;
};

// The distributions are our own because the standard library's differ between vendors.
class Random {
  public:
    // `number` tells apart several streams for the last use.
    void start(const Key& key, Use use, uint64_t number = 0) {
        words_.start({key, 2 * (uint64_t(use) + number)});
        waits_.start({key, 2 * (uint64_t(use) + number) + 1});
    }

    POLYSIM_INLINE uint64_t bits() { return words_.next(); }

    // In [0, 1).
    POLYSIM_INLINE double uniform() { return double(int64_t(bits() >> 11)) * 0x1p-53; }

    // In [0, bound), with no bias (Lemire's method). `bound` must be positive.
    POLYSIM_INLINE uint64_t below(uint64_t bound) {
        for (;;) {
            const Product product = multiply_wide(bits(), bound);
            if (product.low >= bound || product.low >= (0 - bound) % bound) [[likely]]
                return product.high;
        }
    }

    // The same from 32 bits that the caller has drawn. This stream serves the rare second try.
    POLYSIM_INLINE uint32_t below(uint32_t bound, uint32_t drawn) {
        const uint64_t product = uint64_t(drawn) * bound;
        if (uint32_t(product) < bound) [[unlikely]]
            return second_try(bound, product);
        return uint32_t(product >> 32);
    }

    // With mean 1.
    POLYSIM_INLINE double exponential() { return waits_.next(); }

    // The sum of that many exponentials.
    double gamma(uint64_t terms);

  private:
    uint32_t second_try(uint32_t bound, uint64_t product);
    double normal();

    Draws<uint64_t> words_;
    Draws<double> waits_;
};

// How many trials succeed before one fails.
class Geometric {
  public:
    explicit Geometric(double failure) : failure_(failure) {}

    POLYSIM_INLINE uint64_t draw(Random& random, uint64_t most) const {
        if (failure_ >= 1) return 0;
        if (scale_ == 0) find_scale();
        const double trials = random.exponential() * scale_;
        return trials < double(most) ? uint64_t(int64_t(trials)) : most;
    }

  private:
    void find_scale() const;

    double failure_;
    mutable double scale_ = 0;  // -1 / log(1 - failure), once it is needed
};

}  // namespace polysim
