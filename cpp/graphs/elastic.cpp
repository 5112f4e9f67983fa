#include "graphs/elastic.h"

#include <algorithm>

#include "graphs/adjacency.h"

namespace polysim {
namespace {

// The edges of the biconnected component with the most cycles, by Hopcroft and Tarjan's search.
std::vector<Edge> main_block(size_t nodes, std::span<const Edge> edges) {
    const Adjacency adjacency(nodes, edges);
    struct Step {
        uint32_t node, edge, next, low;
        size_t open_before, nodes_before;
    };
    std::vector<uint32_t> depths(nodes);
    std::vector<Step> path{{0, ~0u, 0, 1, 0, 0}};
    std::vector<Edge> open, best;
    size_t open_nodes = 0, most_cycles = 0;
    depths[0] = 1;
    while (!path.empty()) {
        Step& step = path.back();
        if (const auto arcs = adjacency[step.node]; step.next < arcs.size()) {
            const Adjacency::Arc arc = arcs[step.next++];
            uint32_t& depth = depths[arc.other];
            if (arc.edge() == step.edge || depth >= depths[step.node]) continue;
            open.push_back(edges[arc.edge()]);
            if (depth > 0) {
                step.low = std::min(step.low, depth);
            } else {
                depth = depths[step.node] + 1;
                path.push_back({arc.other, arc.edge(), 0, depth, open.size() - 1, open_nodes++});
            }
            continue;
        }
        const Step done = step;
        path.pop_back();
        if (path.empty()) break;
        path.back().low = std::min(path.back().low, done.low);
        if (done.low < depths[path.back().node]) continue;
        const size_t cycles = (open.size() - done.open_before) - (open_nodes - done.nodes_before);
        if (cycles > most_cycles)
            most_cycles = cycles, best.assign(open.begin() + done.open_before, open.end());
        open.resize(done.open_before), open_nodes = done.nodes_before;
    }
    return best;
}

}  // namespace

Elastic find_elastic(std::span<const uint16_t> species, std::span<const Edge> edges,
                     std::span<const double> masses) {
    require(!species.empty(), "a graph has no units");
    const Adjacency block(species.size(), main_block(species.size(), edges));
    Elastic found{};
    double mass = 0;
    std::vector<uint32_t> ends;
    for (uint32_t node = 0; node < species.size(); ++node) {
        require(species[node] < masses.size(), "a species is out of range");
        mass += masses[species[node]];
        found.dangling += block[node].empty() * masses[species[node]];
        if (block[node].size() < 3) continue;
        found.junctions += 1, found.strands += double(block[node].size()) / 2;
        ends.clear();
        for (Adjacency::Arc arc : block[node]) {
            for (auto on = block[arc.other]; on.size() == 2; on = block[arc.other])
                arc = on[on[0].edge() == arc.edge()];
            ends.push_back(arc.other);
        }
        std::ranges::sort(ends);
        found.doubled += double(ends.end() - std::unique(ends.begin(), ends.end())) / 2;
    }
    found.dangling /= mass;
    return found;
}

}  // namespace polysim
