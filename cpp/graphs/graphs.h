#pragma once

#include <cstdint>

#include "support/buffer.h"
#include "support/errors.h"

namespace polysim {

// Node numbers are local to their graph. `first` carried the reaction's first site.
struct Edge {
    int32_t first, last;
};

// A run of like units, each bonded to the one before. A graph's stretches list its nodes and its
// edges in order, so a chain of one monomer is twelve bytes, however long it is.
struct Stretch {
    enum Kind : uint16_t {
        forward,   // each new unit had its reaction's second site
        backward,  // or the first
        link,      // no unit, but a bond from the node `from` to the node `units`
    };

    // The node that the first unit is bonded to. If negative, a unit of the species ~from with no
    // bond to an earlier node comes first, and is that node.
    int32_t from;
    uint32_t units;
    uint16_t species;
    Kind kind;
};

// Some edges in a row, whose kind of bond does not follow from their species. With a negative
// `kind`, it is that many groups of the site type ~kind on the unit `first_edge`.
struct KindRun {
    int32_t graph, first_edge, edges, kind;
};

// A column with a range of values for each graph.
template <class T>
struct Ragged {
    std::span<const T> values;
    std::span<const int64_t> offsets;

    // These throw std::invalid_argument if the offsets are out of range.
    size_t size_of(size_t g) const {
        require(g + 1 < offsets.size() && offsets[g] >= 0 && offsets[g] <= offsets[g + 1],
                "offsets out of range");
        return size_t(offsets[g + 1] - offsets[g]);
    }
    std::span<const T> operator[](size_t g) const {
        const size_t size = size_of(g);
        require(size_t(offsets[g + 1]) <= values.size(), "offsets out of range");
        return values.subspan(size_t(offsets[g]), size);
    }
};

// Which columns have their values. Every form has all the offsets of nodes and edges.
struct Form {
    bool has_species = true, has_edges = true;
    // If there are species too, those of the stretches mean nothing.
    bool has_stretches = false;

    bool operator==(const Form&) const = default;
};

// Columns that someone else owns.
struct GraphsView {
    Form form;
    Ragged<uint16_t> species;
    Ragged<Edge> edges;
    Ragged<Stretch> stretches;
    std::span<const double> mass;

    size_t size() const { return mass.size(); }
};

// Graph g has the nodes from node_offsets[g] up to node_offsets[g + 1], and likewise its edges and
// its stretches.
struct Graphs {
    Form form;
    Buffer<uint16_t> node_species;
    Buffer<Edge> edges;
    Buffer<Stretch> stretches;
    Buffer<int64_t> node_offsets, edge_offsets, stretch_offsets;
    Buffer<double> mass;
    // From the engine only: a row for each graph, with a column for each of Model::bonded_types.
    Buffer<int32_t> free_sites;
    size_t site_columns = 0;
    Buffer<KindRun> kind_runs;  // likewise, in order
    Buffer<uint8_t> gels;       // likewise, by graph; empty if the cycle rank tells

    Graphs() {
        for (auto* offsets : {&node_offsets, &edge_offsets, &stretch_offsets})
            offsets->push_back(0);
    }

    size_t size() const { return mass.size(); }

    // For the graph that is being written, whose mass has not been added yet.
    void note_kind(int64_t first_edge, int64_t count, int32_t kind) {
        KindRun* const last = kind_runs.size() ? &kind_runs[kind_runs.size() - 1] : nullptr;
        if (first_edge + count > 2'000'000'000)
            throw RunError("one molecule has more than 2 billion bonds, which is the limit");
        if (last && size_t(last->graph) == size() && last->kind == kind &&
            last->first_edge + last->edges == first_edge)
            last->edges += int32_t(count);
        else
            kind_runs.push_back({int32_t(size()), int32_t(first_edge), int32_t(count), kind});
    }

    GraphsView view() const {
        return {form,
                {node_species.span(), node_offsets.span()},
                {edges.span(), edge_offsets.span()},
                {stretches.span(), stretch_offsets.span()},
                mass.span()};
    }

    void reserve_times(size_t times) {
        node_species.reserve(node_species.size() * times);
        edges.reserve(edges.size() * times);
        free_sites.reserve(free_sites.size() * times);
        stretches.reserve(stretches.size() * times);
    }
};

}  // namespace polysim
