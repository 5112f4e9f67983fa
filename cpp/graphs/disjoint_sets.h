#pragma once

#include <cstdint>

#include "support/buffer.h"

namespace polysim {

// Union by size with path halving.
class DisjointSets {
  public:
    void reset(size_t items) { parents_.assign(items, -1); }
    bool is_root(uint32_t item) const { return parents_[item] < 0; }
    uint32_t parent(uint32_t item) const { return is_root(item) ? item : uint32_t(parents_[item]); }
    void prefetch_item(uint32_t item) const { prefetch(&parents_[item]); }
    void prefetch_parent(uint32_t item) const { prefetch_item(parent(item)); }

    uint32_t root(uint32_t item) {
        while (!is_root(item)) {
            const auto parent = uint32_t(parents_[item]);
            if (is_root(parent)) return parent;
            item = uint32_t(parents_[item] = parents_[parent]);
        }
        return item;
    }

    // Takes two different roots and returns the one that remains.
    uint32_t join(uint32_t a, uint32_t b) {
        if (parents_[a] > parents_[b]) std::swap(a, b);
        parents_[a] += parents_[b];
        parents_[b] = int32_t(a);
        return a;
    }

  private:
    Buffer<int32_t> parents_;  // a root holds minus the size of its set
};

}  // namespace polysim
