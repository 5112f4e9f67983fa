#include "graphs/colours.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <unordered_map>
#include <vector>

#include "graphs/adjacency.h"

namespace polysim {
namespace {

// Numbers sequences in order of appearance. They are compared whole, so no two ever collide.
class Palette {
  public:
    int32_t number(const std::vector<int32_t>& signature) {
        // Along a chain, most units repeat the one before.
        if (signature != last_) {
            last_ = signature;
            last_number_ = numbers_.try_emplace(signature, int32_t(numbers_.size())).first->second;
        }
        return last_number_;
    }

    size_t size() const { return numbers_.size(); }

  private:
    struct Hash {
        size_t operator()(const std::vector<int32_t>& signature) const {
            uint64_t hash = 0;
            for (int32_t part : signature) hash = (hash + uint32_t(part) + 1) * 0x9E3779B97F4A7C15u;
            return size_t(hash ^ (hash >> 32));
        }
    };

    std::unordered_map<std::vector<int32_t>, int32_t, Hash> numbers_;
    std::vector<int32_t> last_;
    int32_t last_number_ = 0;
};

Colour describe(size_t unit, std::span<const uint16_t> species, const Adjacency& neighbours) {
    const auto around = neighbours[unit];
    const auto unlike = std::ranges::count_if(around, [&](Adjacency::Arc arc) {
        return species[arc.other] != species[unit] && neighbours[arc.other].size() > 1;
    });
    return {species[unit], 0, int32_t(around.size()), around.size() > 1 ? int32_t(unlike) : 0};
}

// Colours are numbered in the order of their first units.
void refine(std::vector<int32_t>& colours, std::span<const uint16_t> species,
            const Adjacency& neighbours, uint32_t rounds) {
    std::vector<int32_t> signature, next(colours.size());
    Palette first;
    for (size_t unit = 0; unit < colours.size(); ++unit) {
        const Colour own = describe(unit, species, neighbours);
        signature = {own.species, own.degree, own.unlike};
        colours[unit] = first.number(signature);
    }
    size_t count = first.size();
    for (uint32_t round = 0; round < rounds; ++round) {
        Palette palette;
        for (size_t unit = 0; unit < colours.size(); ++unit) {
            signature = {colours[unit]};
            for (const auto& arc : neighbours[unit]) signature.push_back(colours[arc.other]);
            std::sort(signature.begin() + 1, signature.end());
            next[unit] = palette.number(signature);
        }
        colours.swap(next);
        if (palette.size() == count) break;
        count = palette.size();
    }
}

}  // namespace

Colouring refine_colours(const GraphsView& graphs, uint32_t rounds, bool merge) {
    Colouring result;
    result.colour_offsets.push_back(0);
    result.arc_offsets.push_back(0);
    for (size_t g = 0; g < graphs.size(); ++g) {
        const auto species = graphs.species[g];
        const auto edges = graphs.edges[g];
        require(species.size() + 2 * edges.size() <= size_t(std::numeric_limits<int32_t>::max()),
                "a graph is too large to colour");
        const Adjacency neighbours(species.size(), edges);
        std::vector<int32_t> colours(species.size());
        std::iota(colours.begin(), colours.end(), 0);
        if (merge) refine(colours, species, neighbours, rounds);

        const size_t base = result.colours.size();
        for (size_t unit = 0; unit < colours.size(); ++unit) {
            const size_t place = base + size_t(colours[unit]);
            if (place == result.colours.size()) {
                result.colours.push_back(describe(unit, species, neighbours));
                for (const auto& arc : neighbours[unit])
                    result.arcs.push_back({colours[arc.other], colours[unit]});
            }
            ++result.colours[place].count;
        }
        result.colour_offsets.push_back(int64_t(result.colours.size()));
        result.arc_offsets.push_back(int64_t(result.arcs.size()));
    }
    return result;
}

}  // namespace polysim
