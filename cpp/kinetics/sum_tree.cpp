#include "kinetics/sum_tree.h"

#include <algorithm>

namespace polysim {

SumTree::SumTree(size_t leaves) : last_leaf_(std::max<size_t>(leaves, 1) - 1) {
    size_t width = fan_out;
    for (; width < leaves; width *= fan_out) first_leaf_ += width;
    nodes_.resize(first_leaf_);
    weights_.resize(first_leaf_ + width);
}

std::vector<uint32_t> SumTree::ancestors(std::span<const uint32_t> leaves) const {
    std::vector<uint32_t> nodes;
    const auto add_parent = [&](size_t node) {
        if (node > 0 && (nodes.empty() || nodes.back() != (node - 1) / fan_out))
            nodes.push_back(uint32_t((node - 1) / fan_out));
    };
    for (uint32_t leaf : leaves) add_parent(first_leaf_ + leaf);
    for (size_t i = 0; i < nodes.size(); ++i) add_parent(nodes[i]);
    return nodes;
}

void SumTree::add_up(std::span<const uint32_t> ancestors) {
    for (uint32_t node : ancestors) {
        const double* children = &weights_[fan_out * node + 1];
        double sum = children[0];
        for (size_t i = 1; i < fan_out; ++i) {
            nodes_[node].starts[i] = sum;
            sum += children[i];
        }
        weights_[node] = sum;
    }
    total_ = weights_[0];
}

void SumTree::find(size_t count, double* targets, uint32_t* leaves) const {
    std::fill_n(leaves, count, 0);
    while (leaves[0] < first_leaf_)
        for (size_t i = 0; i < count; ++i) leaves[i] = descend(leaves[i], targets[i]);
    for (size_t i = 0; i < count; ++i) leaves[i] = leaf_at(leaves[i], targets[i]);
}

}  // namespace polysim
