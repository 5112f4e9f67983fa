#include "graphs/measures.h"

#include <map>

#include "support/disjoint_sets.h"

namespace polysim {
namespace {

constexpr const char* wrong_edge = "an edge names a node that its graph does not have";

// Small numbers are counted in an array, and the rare large ones in a map.
template <uint32_t rows, uint32_t columns>
class Histogram {
  public:
    POLYSIM_INLINE void add(uint32_t row, uint32_t column, int64_t count) {
        if (row < rows && column < columns) [[likely]]
            small_[row * columns + column] += count;
        else if (count > 0)
            large_[{row, column}] += count;
    }

    Buffer<Cell> cells() const {
        Buffer<Cell> cells;
        for (uint32_t i = 0; i < rows * columns; ++i)
            if (small_[i] > 0) cells.push_back({i / columns, i % columns, small_[i]});
        for (const auto& [place, count] : large_)
            cells.push_back({place.first, place.second, count});
        return cells;
    }

  private:
    std::vector<int64_t> small_ = std::vector<int64_t>(rows * columns);
    std::map<std::pair<uint32_t, uint32_t>, int64_t> large_;
};

// Whether the nodes are numbered along one chain, with every bond pointing one way.
bool is_plain_chain(std::span<const Edge> edges, size_t nodes) {
    if (edges.empty() || edges.size() + 1 != nodes) return false;
    const auto [first, last] = edges[0];
    if (first + int64_t{last} != 1 || (first | last) != 1) return false;
    uint32_t differs = 0;
    for (uint32_t i = 0; i < edges.size(); ++i)
        differs |= (uint32_t(edges[i].first) - i - first) | (uint32_t(edges[i].last) - i - last);
    return differs == 0;
}

}  // namespace

void count_species(const GraphsView& graphs, size_t width, int64_t* counts) {
    for (size_t g = 0; g < graphs.size(); ++g, counts += width) {
        const auto add = [&](uint32_t species, int64_t units) {
            require(species < width, "species out of range");
            counts[species] += units;
        };
        if (!graphs.form.has_species) {
            for (const Stretch& stretch : graphs.stretches[g]) {
                if (stretch.kind == Stretch::link) continue;
                if (stretch.from < 0) add(uint32_t(~stretch.from), 1);
                add(stretch.species, stretch.units);
            }
            continue;
        }
        // Adding to one count unit by unit would wait for each addition in turn.
        const auto species = graphs.species[g];
        size_t i = 0;
        for (; i + 8 <= species.size(); i += 8) {
            uint16_t differs = 0;
            for (size_t k = 0; k < 8; ++k) differs |= species[i + k] ^ species[i];
            if (differs == 0) add(species[i], 8);
            for (size_t k = 0; k < 8 && differs; ++k) add(species[i + k], 1);
        }
        for (; i < species.size(); ++i) add(species[i], 1);
    }
}

void count_branch_points(const GraphsView& graphs, int64_t* counts) {
    // Two halves, so that along a chain no count has to wait for the bond before.
    Buffer<uint16_t> halves;
    for (size_t g = 0; g < graphs.size(); ++g) {
        const auto edges = graphs.edges[g];
        const size_t nodes = graphs.species.size_of(g);
        require(nodes <= edges.size() + 1, "a graph is not connected");
        counts[g] = 0;
        if (is_plain_chain(edges, nodes)) continue;
        halves.assign(2 * nodes, 0);
        uint16_t *const leaving = halves.data(), *const arriving = leaving + nodes;
        for (const auto [first, last] : edges) {
            require(std::max(uint32_t(first), uint32_t(last)) < nodes, wrong_edge);
            ++leaving[uint32_t(first)], ++arriving[uint32_t(last)];
        }
        uint32_t found = 0;
        for (size_t node = 0; node < nodes; ++node) found += leaving[node] + arriving[node] > 2;
        counts[g] = found;
    }
}

Arrangement count_arrangement(const GraphsView& graphs) {
    struct Unit {
        uint32_t leaving, arriving, block;  // `block` counts the units below it in its set
    };
    Histogram<64, 64> dyads;
    Histogram<32, 256> blocks;
    Histogram<16, 16> degrees;
    Buffer<Unit> units;
    DisjointSets sets;
    for (size_t g = 0; g < graphs.size(); ++g) {
        const auto species = graphs.species[g];
        units.assign(species.size(), {0, 0, 1});
        sets.clear();
        sets.grow_to(species.size());
        for (const Edge edge : graphs.edges[g]) {
            const auto first = uint32_t(edge.first), last = uint32_t(edge.last);
            const uint32_t earlier = std::min(first, last), later = std::max(first, last);
            require(later < species.size(), wrong_edge);
            ++units[first].leaving, ++units[last].arriving;
            dyads.add(species[first], species[last], 1);
            // Most bonds bring a new unit. Those need no search, and no branch on the species.
            const bool are_alike = species[first] == species[last];
            if (sets.parent(later) == later)
                sets.parent(later) = either(are_alike, earlier, later);
            else if (are_alike)
                sets.join(sets.root(first), sets.root(last));
        }
        for (auto node = uint32_t(species.size()); node-- > 0;) {
            const Unit unit = units[node];
            const bool is_root = sets.parent(node) == node;
            degrees.add(unit.leaving, unit.arriving, 1);
            blocks.add(species[node], either(is_root, unit.block, node % 8), is_root);
            units[sets.parent(node)].block += unit.block;
        }
    }
    return {dyads.cells(), blocks.cells(), degrees.cells()};
}

}  // namespace polysim
