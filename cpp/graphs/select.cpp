#include "graphs/select.h"

#include <cstring>
#include <vector>

#include "support/errors.h"

namespace polysim {
namespace {

// The source may lie in the same buffer, at or after the place that it goes to.
template <class T>
void move_to(Buffer<T>& values, int64_t offset, std::span<const T> source) {
    if (!source.empty()) std::memmove(values.data() + offset, source.data(), source.size_bytes());
}

bool has_degree(size_t nodes, std::span<const Edge> edges, uint32_t degree,
                Buffer<uint32_t>& degrees) {
    degrees.assign(nodes, 0);
    return std::ranges::any_of(edges, [&](Edge edge) {
        return ++degrees[size_t(edge.first)] >= degree || ++degrees[size_t(edge.last)] >= degree;
    });
}

}  // namespace

void keep_with_degree(Graphs& graphs, size_t first, uint32_t degree, const Poll& poll) {
    const GraphsView all = graphs.view();
    Buffer<uint32_t> degrees;
    size_t kept = first;
    // An offset is overwritten only with itself, or after its last use.
    polled_loop(all.size() - first, poll, [&](size_t i) {
        const auto species = all.species_of(first + i);
        const auto edges = all.edges_of(first + i);
        if (!has_degree(species.size(), edges, degree, degrees)) return;
        move_to(graphs.node_species, graphs.node_offsets[kept], species);
        move_to(graphs.edges, graphs.edge_offsets[kept], edges);
        graphs.node_offsets[kept + 1] = graphs.node_offsets[kept] + int64_t(species.size());
        graphs.edge_offsets[kept + 1] = graphs.edge_offsets[kept] + int64_t(edges.size());
        graphs.mass[kept++] = all.mass[first + i];
    });
    graphs.truncate(kept);
}

Graphs gather(std::span<const GraphsView> parts, std::span<const int64_t> chosen) {
    std::vector<int64_t> starts{0};
    for (const GraphsView& part : parts) starts.push_back(starts.back() + int64_t(part.size()));

    Graphs graphs;
    std::vector<std::pair<std::span<const uint16_t>, std::span<const Edge>>> sources;
    sources.reserve(chosen.size());
    for (int64_t number : chosen) {
        require(number >= 0 && number < starts.back(), "graph number out of range");
        const auto p = size_t(std::ranges::upper_bound(starts, number) - starts.begin() - 1);
        const auto g = size_t(number - starts[p]);
        const auto& [species, edges] =
            sources.emplace_back(parts[p].species_of(g), parts[p].edges_of(g));
        graphs.node_offsets.push_back(graphs.node_offsets.back() + int64_t(species.size()));
        graphs.edge_offsets.push_back(graphs.edge_offsets.back() + int64_t(edges.size()));
        graphs.mass.push_back(parts[p].mass[g]);
    }
    graphs.fit_to_offsets();
    for (size_t g = 0; g < sources.size(); ++g) {
        move_to(graphs.node_species, graphs.node_offsets[g], sources[g].first);
        move_to(graphs.edges, graphs.edge_offsets[g], sources[g].second);
    }
    return graphs;
}

void join_for_batch(const GraphsView& graphs, int64_t* sources, int64_t* targets,
                    int64_t* membership) {
    size_t nodes_done = 0, edges_done = 0;
    for (size_t g = 0; g < graphs.size(); ++g) {
        const size_t nodes = graphs.species_of(g).size();
        bool in_range = true;
        for (Edge edge : graphs.edges_of(g)) {
            in_range &= (size_t(edge.first) < nodes) & (size_t(edge.last) < nodes);
            const size_t at = 2 * edges_done++;
            sources[at] = targets[at + 1] = int64_t(nodes_done) + edge.first;
            targets[at] = sources[at + 1] = int64_t(nodes_done) + edge.last;
        }
        require(in_range, "an edge names a node that its graph does not have");
        std::fill_n(membership + nodes_done, nodes, int64_t(g));
        nodes_done += nodes;
    }
    require(nodes_done == graphs.node_species.size() && edges_done == graphs.edges.size(),
            "the offsets do not cover the columns");
}

}  // namespace polysim
