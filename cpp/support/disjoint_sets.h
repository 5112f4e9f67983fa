#pragma once

#include <array>
#include <cstdint>
#include <numeric>

#include "support/buffer.h"
#include "support/poll.h"

namespace polysim {

// A set's root is its lowest item, so one pass in order can number the sets. Finding halves paths.
class DisjointSets {
  public:
    size_t size() const { return parents_.size(); }
    void clear() { parents_.clear(); }

    // Adds sets of one, up to this many items in all.
    void grow_to(size_t items) {
        const size_t first = size();
        parents_.resize(items);
        std::iota(parents_.data() + first, parents_.data() + items, uint32_t(first));
    }

    uint32_t& parent(uint32_t item) { return parents_[item]; }

    // Makes the item's grandparent its parent, and returns that.
    POLYSIM_INLINE uint32_t skip(uint32_t item) {
        return parents_[item] = parents_[parents_[item]];
    }

    POLYSIM_INLINE uint32_t root(uint32_t item) {
        while (parents_[item] != item) item = skip(item);
        return item;
    }

    // Takes two roots, which may be the same, and returns the one that remains.
    POLYSIM_INLINE uint32_t join(uint32_t a, uint32_t b) {
        return parents_[std::max(a, b)] = std::min(a, b);
    }

    // Joins the sets of some hundred pairs in turn, and calls `joined(i, a, b)` with the roots that
    // pair i had. The pairs are overwritten.
    template <class Joined>
    void join_all(std::span<std::array<uint32_t, 2>> pairs, Joined joined) {
        // Climbing for all pairs at once overlaps the cache misses, and needs no branch.
        if (size() > cached_items) {
            for (const auto [a, b] : pairs) prefetch(&parents_[a]), prefetch(&parents_[b]);
            for (const auto [a, b] : pairs)
                prefetch(&parents_[parents_[a]]), prefetch(&parents_[parents_[b]]);
            for (auto& pair : pairs)
                for (uint32_t& item : pair) prefetch(&parents_[item = skip(item)]);
        }
        for (size_t i = 0; i < pairs.size(); ++i) {
            const uint32_t a = root(skip(skip(pairs[i][0]))), b = root(skip(skip(pairs[i][1])));
            join(a, b);
            joined(i, a, b);
        }
    }

  private:
    Buffer<uint32_t> parents_;
};

}  // namespace polysim
