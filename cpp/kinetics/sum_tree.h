#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "support/compiler.h"

namespace polysim {

// Picks a leaf in proportion to its weight. A node has eight children and fills one cache line.
// Parents are always recomputed from their children, so rounding errors do not build up.
class SumTree {
  public:
    explicit SumTree(size_t leaves);

    double total() const { return total_; }
    double leaf(uint32_t i) const { return weights_[first_leaf_ + i]; }

    // The nodes above some ascending leaves, children before parents.
    std::vector<uint32_t> ancestors(std::span<const uint32_t> leaves) const;

    // After setting leaves, call `add_up` on their ancestors.
    void set(uint32_t leaf, double weight) { weights_[first_leaf_ + leaf] = weight; }
    void add_up(std::span<const uint32_t> ancestors);

    // For each target, the leaf that holds it. The target is left as the distance into that leaf.
    // Rounding can leave it just past the leaf's weight, so the caller compares the two. A leaf of
    // weight zero never passes that test.
    void find(size_t count, double* targets, uint32_t* leaves) const;

  private:
    static constexpr size_t fan_out = 8;
    struct alignas(64) Node {
        double starts[fan_out];  // the weight of the children before each
    };

    POLYSIM_INLINE uint32_t descend(uint32_t node, double& target) const {
        const double* starts = nodes_[node].starts;
        // Two rounds of comparisons: first the half, then the place in it.
        uint32_t child = 4 * (target >= starts[4]);
        const double* half = starts + child;
        child += (target >= half[1]) + (target >= half[2]) + (target >= half[3]);
        target -= starts[child];
        return fan_out * node + 1 + child;
    }

    POLYSIM_INLINE uint32_t leaf_at(uint32_t node, double& target) const {
        if (node - first_leaf_ <= last_leaf_) [[likely]]
            return uint32_t(node - first_leaf_);
        target = total_;  // past the last leaf
        return 0;
    }

    size_t first_leaf_ = 1, last_leaf_;
    std::vector<Node> nodes_;
    std::vector<double> weights_;  // of the nodes, then of the leaves
    double total_ = 0;
};

}  // namespace polysim
