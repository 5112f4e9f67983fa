#pragma once

#include <numeric>
#include <vector>

#include "graphs/graphs.h"

namespace polysim {

// The bonds of each unit of one graph, in the order of the edges.
class Adjacency {
  public:
    struct Arc {
        uint32_t other;
        uint32_t half;  // twice its edge, plus 1 if this is the bond's second unit

        uint32_t edge() const { return half / 2; }
    };

    Adjacency() = default;
    Adjacency(size_t nodes, std::span<const Edge> edges) { read(nodes, edges); }

    // Throws std::invalid_argument if an edge is out of range.
    void read(size_t nodes, std::span<const Edge> edges) {
        starts_.assign(nodes + 2, 0), arcs_.resize(2 * edges.size());
        for (const Edge& edge : edges) {
            require(uint32_t(edge.first) < nodes && uint32_t(edge.last) < nodes,
                    "an edge names a node that its graph does not have");
            ++starts_[size_t(edge.first) + 2], ++starts_[size_t(edge.last) + 2];
        }
        std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
        for (uint32_t e = 0; e < edges.size(); ++e) {
            const auto first = uint32_t(edges[e].first), last = uint32_t(edges[e].last);
            arcs_[starts_[first + 1]++] = {last, 2 * e};
            arcs_[starts_[last + 1]++] = {first, 2 * e + 1};
        }
    }

    std::span<const Arc> operator[](size_t node) const {
        return {arcs_.data() + starts_[node], arcs_.data() + starts_[node + 1]};
    }

  private:
    std::vector<uint32_t> starts_;
    std::vector<Arc> arcs_;
};

}  // namespace polysim
