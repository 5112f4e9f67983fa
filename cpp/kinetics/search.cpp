#include "kinetics/search.h"

namespace polysim {
namespace {

struct Pick {
    uint32_t move;
    uint64_t site;  // counted through the units of the move's pool
};

Pick pick(const Model& model, const Side& side, uint64_t site, const int64_t* counts) {
    uint32_t skipped = 0, group = side.first_group;
    for (uint32_t level = 0; level < side.levels; ++level) {
        for (; site >= uint64_t(counts[group]); ++group, ++skipped) site -= uint64_t(counts[group]);
        group = model.first_subgroup[group];
        skipped *= Model::group_size;
    }
    for (uint32_t m = side.first_move + skipped;; ++m) {
        const Move& move = model.moves[m];
        const uint64_t sites = uint64_t(counts[Model::first_pool + move.from]) * move.sites;
        if (site < sites) return {m, site};
        site -= sites;
    }
}

}  // namespace

std::array<uint32_t, 2> choose_moves(const Model& model, uint32_t number, const int64_t* counts,
                                     Random& random) {
    const Channel& channel = model.channels[number];
    const auto& [first, second] = model.routes[number].sides;
    if (!model.routes[number].is_searched) return {first.first_move, second.first_move};
    // The propensity leaves out pairs within one unit, so drawing again takes no time.
    for (;;) {
        const Pick a = pick(model, first, random.below(uint64_t(counts[channel.first])), counts);
        if (channel.second == Model::always_one) return {a.move, 0};
        const Pick b = pick(model, second, random.below(uint64_t(counts[channel.second])), counts);
        const Move &one = model.moves[a.move], &other = model.moves[b.move];
        if (one.from != other.from || a.site / one.sites != b.site / other.sites)
            return {a.move, b.move};
    }
}

}  // namespace polysim
