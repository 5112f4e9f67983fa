#include "graphs/join.h"

#include <cstring>
#include <vector>

namespace polysim {
namespace {

// A copy of a fixed size is a few instructions, and one of any size a call. So each row is copied
// with some bytes too many, which the next overwrites.
template <size_t size>
void copy_rows(std::span<const uint16_t> species, const uint8_t* table, size_t width,
               uint8_t* out) {
    for (uint16_t row : species) {
        std::memcpy(out, table + row * width, size ? size : width);
        out += width;
    }
}

void look_up(std::span<const uint16_t> species, std::span<const uint8_t> features, size_t width,
             Buffer<uint8_t>& rows) {
    constexpr size_t padding = 64;
    if (species.empty() || width == 0) return;
    require(std::ranges::max(species) < features.size() / width, "species out of range");
    std::vector<uint8_t> table(features.size() + padding);
    std::ranges::copy(features, table.begin());
    rows.reserve(species.size() * width + padding);
    const auto copy = width <= 16   ? copy_rows<16>
                      : width <= 32 ? copy_rows<32>
                      : width <= 48 ? copy_rows<48>
                      : width <= 64 ? copy_rows<64>
                                    : copy_rows<0>;
    copy(species, table.data(), width, rows.extend(species.size() * width));
}

}  // namespace

Joined join_for_batch(const GraphsView& graphs, std::span<const uint8_t> features, size_t width) {
    Joined joined;
    const size_t all_nodes = graphs.species.values.size(), all_edges = graphs.edges.values.size();
    int64_t *sources = joined.arcs.extend(4 * all_edges), *targets = sources + 2 * all_edges;
    joined.membership.reserve(all_nodes);
    size_t edges_done = 0;
    for (size_t g = 0; g < graphs.size(); ++g) {
        const size_t nodes = graphs.species[g].size();
        const auto base = int64_t(joined.membership.size());
        uint32_t highest = 0;
        for (Edge edge : graphs.edges[g]) {
            const auto first = uint32_t(edge.first), last = uint32_t(edge.last);
            highest = std::max({highest, first, last});
            *sources++ = targets[1] = base + first;
            *sources++ = targets[0] = base + last;
            targets += 2;
        }
        require(graphs.edges[g].empty() || highest < nodes,
                "an edge names a node that its graph does not have");
        edges_done += graphs.edges[g].size();
        std::fill_n(joined.membership.extend(nodes), nodes, int64_t(g));
    }
    require(joined.membership.size() == all_nodes && edges_done == all_edges,
            "the offsets do not cover the columns");
    look_up(graphs.species.values, features, width, joined.features);
    return joined;
}

}  // namespace polysim
