#include "graphs/select.h"

#include <vector>

#include "support/errors.h"

namespace polysim {
namespace {

struct Place {
    const GraphsView* part;
    size_t graph;
};

template <class T>
void gather_column(const std::vector<Place>& places, Ragged<T> GraphsView::* column, bool has_values,
                   Buffer<int64_t>& offsets, Buffer<T>& values) {
    std::vector<const T*> sources;
    sources.reserve(has_values ? places.size() : 0);
    for (const auto& [part, g] : places) {
        const size_t size = (part->*column).size_of(g);
        require(size < size_t{1} << 32, "offsets out of range");
        offsets.push_back(offsets.back() + int64_t(size));
        if (has_values) sources.push_back((part->*column)[g].data());
    }
    if (has_values) values.resize(size_t(offsets.back()));
    for (size_t g = 0; g < sources.size(); ++g) {
        if (g + 4 < sources.size()) prefetch(sources[g + 4]);
        std::copy_n(sources[g], offsets[g + 1] - offsets[g], values.data() + offsets[g]);
    }
}

}  // namespace

Graphs gather(std::span<const GraphsView> parts, std::span<const int64_t> chosen) {
    Graphs graphs;
    std::vector<int64_t> starts{0};
    for (const GraphsView& part : parts) {
        require(part.form == parts[0].form, "the parts differ in form");
        graphs.form = part.form;
        starts.push_back(starts.back() + int64_t(part.size()));
    }
    std::vector<Place> places;
    places.reserve(chosen.size());
    for (int64_t number : chosen) {
        require(number >= 0 && number < starts.back(), "graph number out of range");
        const auto p = size_t(std::ranges::upper_bound(starts, number) - starts.begin() - 1);
        places.push_back({&parts[p], size_t(number - starts[p])});
        graphs.mass.push_back(parts[p].mass[places.back().graph]);
    }
    const Form form = graphs.form;
    gather_column(places, &GraphsView::species, form.has_species, graphs.node_offsets,
                  graphs.node_species);
    gather_column(places, &GraphsView::edges, form.has_edges, graphs.edge_offsets, graphs.edges);
    if (form.has_stretches)
        gather_column(places, &GraphsView::stretches, true, graphs.stretch_offsets, graphs.stretches);
    return graphs;
}

void join_for_batch(const GraphsView& graphs, int64_t* sources, int64_t* targets,
                    int64_t* membership) {
    size_t nodes_done = 0, edges_done = 0;
    for (size_t g = 0; g < graphs.size(); ++g) {
        const size_t nodes = graphs.species[g].size();
        bool in_range = true;
        for (Edge edge : graphs.edges[g]) {
            in_range &= (size_t(edge.first) < nodes) & (size_t(edge.last) < nodes);
            const size_t at = 2 * edges_done++;
            sources[at] = targets[at + 1] = int64_t(nodes_done) + edge.first;
            targets[at] = sources[at + 1] = int64_t(nodes_done) + edge.last;
        }
        require(in_range, "an edge names a node that its graph does not have");
        std::fill_n(membership + nodes_done, nodes, int64_t(g));
        nodes_done += nodes;
    }
    require(nodes_done == graphs.species.values.size() && edges_done == graphs.edges.values.size(),
            "the offsets do not cover the columns");
}

}  // namespace polysim
