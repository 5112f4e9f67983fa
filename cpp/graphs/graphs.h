#pragma once

#include <cstdint>

#include "support/buffer.h"
#include "support/errors.h"

namespace polysim {

// Node numbers are local to their graph. `first` carried the reaction's first site.
struct Edge {
    int32_t first, last;
};

// Columns that someone else owns.
struct GraphsView {
    std::span<const uint16_t> node_species;
    std::span<const int64_t> node_offsets;
    std::span<const Edge> edges;
    std::span<const int64_t> edge_offsets;
    std::span<const double> mass;

    size_t size() const { return mass.size(); }

    // These throw std::invalid_argument if the offsets are out of range.
    std::span<const uint16_t> species_of(size_t g) const {
        return slice(node_species, node_offsets, g);
    }
    std::span<const Edge> edges_of(size_t g) const { return slice(edges, edge_offsets, g); }

    template <class T>
    static std::span<const T> slice(std::span<const T> values, std::span<const int64_t> offsets,
                                    size_t g) {
        require(g + 1 < offsets.size() && offsets[g] >= 0 && offsets[g] <= offsets[g + 1] &&
                    size_t(offsets[g + 1]) <= values.size(),
                "offsets out of range");
        return values.subspan(size_t(offsets[g]), size_t(offsets[g + 1] - offsets[g]));
    }
};

// Graph g has the nodes from node_offsets[g] up to node_offsets[g + 1], and likewise its edges.
struct Graphs {
    Buffer<uint16_t> node_species;
    Buffer<int64_t> node_offsets;
    Buffer<Edge> edges;
    Buffer<int64_t> edge_offsets;
    Buffer<double> mass;

    Graphs() {
        node_offsets.push_back(0);
        edge_offsets.push_back(0);
        // NumPy would allocate its own memory for a null pointer.
        node_species.reserve(1);
        edges.reserve(1);
        mass.reserve(1);
    }

    size_t size() const { return mass.size(); }

    GraphsView view() const {
        return {node_species.span(), node_offsets.span(), edges.span(), edge_offsets.span(),
                mass.span()};
    }

    void truncate(size_t graphs) {
        mass.resize(graphs);
        node_offsets.resize(graphs + 1);
        edge_offsets.resize(graphs + 1);
        fit_to_offsets();
    }

    void reserve_times(size_t times) {
        node_species.reserve(node_species.size() * times);
        edges.reserve(edges.size() * times);
    }

    void fit_to_offsets() {
        node_species.resize(size_t(node_offsets.back()));
        edges.resize(size_t(edge_offsets.back()));
    }
};

}  // namespace polysim
