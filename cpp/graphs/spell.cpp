#include "graphs/spell.h"

#include <bit>
#include <cstring>

namespace polysim {
namespace {

constexpr uint32_t values_between_polls = 1 << 20;

// Values are written 64 bytes at a time, past the end of their stretch, which the next overwrites.
template <class T>
constexpr uint32_t overrun = 64 / sizeof(T);

template <class T>
class Writer {
  public:
    Writer(std::span<const int64_t> offsets, size_t graphs, const Poll& poll)
        : offsets_(offsets), poll_(poll) {
        require(offsets.size() == graphs + 1 && offsets[0] == 0 && offsets.back() >= 0 &&
                    offsets.back() < int64_t{1} << 56,
                "offsets out of range");
        values_.reserve(size_t(offsets.back()) + overrun<T>);
        values_.resize(size_t(offsets.back()));
    }

    POLYSIM_INLINE void write(T value) {
        require(written_ < values_.size(), "the stretches do not match the offsets");
        values_[written_++] = value;
    }

    // Eight bytes that rise by `step` each time.
    POLYSIM_INLINE void write(uint32_t count, uint64_t word, uint64_t step) {
        require(count <= values_.size() - written_, "the stretches do not match the offsets");
        while (count > 0) {
            const uint32_t part = std::min(count, values_between_polls);
            T* out = values_.data() + written_;
            for (uint32_t i = 0; i < part; i += overrun<T>, word += 8 * step) {
                uint64_t words[8];
                for (uint64_t k = 0; k < 8; ++k) words[k] = word + k * step;
                std::memcpy(out + i, words, sizeof words);
            }
            static_assert(values_between_polls % overrun<T> == 0);
            count -= part;
            if ((written_ += part) >= next_poll_) {
                poll_(1.0);
                next_poll_ = written_ + values_between_polls;
            }
        }
    }

    void end_graph(size_t g) const {
        require(int64_t(written_) == offsets_[g + 1], "the stretches do not match the offsets");
    }
    Buffer<T> finish() { return std::move(values_); }

  private:
    std::span<const int64_t> offsets_;
    const Poll& poll_;
    Buffer<T> values_;
    size_t written_ = 0, next_poll_ = values_between_polls;
};

}  // namespace

Buffer<uint16_t> spell_species(const GraphsView& graphs, const Poll& poll) {
    Writer<uint16_t> writer(graphs.species.offsets, graphs.size(), poll);
    for (size_t g = 0; g < graphs.size(); ++g) {
        for (const Stretch& stretch : graphs.stretches[g]) {
            if (stretch.kind == Stretch::link) continue;
            if (stretch.from < 0) writer.write(uint16_t(~stretch.from));
            writer.write(stretch.units, stretch.species * uint64_t{0x0001000100010001}, 0);
        }
        writer.end_graph(g);
    }
    return writer.finish();
}

Buffer<Edge> spell_edges(const GraphsView& graphs, const Poll& poll) {
    Writer<Edge> writer(graphs.edges.offsets, graphs.size(), poll);
    const auto as_word = [](const Stretch& stretch, uint64_t old, uint64_t added) {
        return stretch.kind == Stretch::backward ? added | old << 32 : old | added << 32;
    };
    for (size_t g = 0; g < graphs.size(); ++g) {
        uint32_t node = 0;
        for (const Stretch& stretch : graphs.stretches[g]) {
            if (stretch.kind == Stretch::link) {
                writer.write({stretch.from, int32_t(stretch.units)});
                continue;
            }
            const uint32_t from = stretch.from < 0 ? node++ : uint32_t(stretch.from);
            if (stretch.units == 0) continue;
            writer.write(std::bit_cast<Edge>(as_word(stretch, from, node)));
            writer.write(stretch.units - 1, as_word(stretch, node, node + 1), 0x100000001);
            node += stretch.units;
        }
        writer.end_graph(g);
    }
    return writer.finish();
}

}  // namespace polysim
