// The hot path of Reactor.

#include "engine/reactor.h"

namespace polysim {
namespace {

struct Pick {
    const Move* move;
    uint64_t index;  // in its pool
};

// The tables' addresses, where the compiler can see that they do not change.
struct Mixture {
    const Move* moves;
    const Change* changes;
    const uint32_t* first_subgroup;
    uint64_t* pool_sizes;
    Propensities& propensities;
    Random& random;

    uint64_t count(uint32_t counter) const { return uint64_t(propensities.count(counter)); }

    // Every free site of the side's type is equally likely.
    POLYSIM_INLINE Pick pick(const Side& side) const {
        const Move* move = &moves[side.first_move];
        if (side.is_fixed) return {move, 0};
        uint64_t site = random.below(count(side.counter));
        if (side.rivals > 0) {
            uint64_t end = 0, start = 0;
            size_t skipped = 0;
            for (size_t i = 0; i + 1 < side.rivals; ++i) {
                const uint64_t sites = pool_sizes[move[i].from] * move[i].sites;
                const bool is_past = site >= (end += sites);
                skipped += is_past;
                start += sites * is_past;
            }
            return {move + skipped, (site - start) / move[skipped].sites};
        }
        if (side.levels > 0) [[unlikely]] {
            size_t skipped = 0;
            uint32_t group = side.first_group;
            for (int level = 0; level < side.levels; ++level) {
                for (; site >= count(group); ++group, ++skipped) site -= count(group);
                group = first_subgroup[group];
                skipped *= Model::group_size;
            }
            move += skipped;
        }
        for (;; ++move) {
            const uint64_t sites = pool_sizes[move->from] * move->sites;
            if (site < sites) break;
            site -= sites;
        }
        return {move, move->sites == 1 ? site : site / move->sites};
    }

    POLYSIM_INLINE void apply(Range range) const {
        for (uint32_t i = range.begin; i != range.end; ++i)
            propensities.add(changes[i].counter, changes[i].by);
    }

    POLYSIM_INLINE void apply(const Move& move) const {
        --pool_sizes[move.from];
        ++pool_sizes[move.to];
        apply(move.changes);
    }

    POLYSIM_INLINE Event fire(const Channel& channel) const {
        Pick a = pick(channel.sides[0]), b{moves, 0};
        if (channel.is_pair) {
            b = pick(channel.sides[1]);
            // The propensity leaves out pairs within one unit, so drawing again takes no time.
            while (a.move->from == b.move->from && a.index == b.index) [[unlikely]] {
                a = pick(channel.sides[0]);
                b = pick(channel.sides[1]);
            }
            apply(*b.move);
        }
        apply(*a.move);
        apply(channel.changes);
        // Only bonded units need their index, and those are fewer than 2^31.
        return {a.move, b.move, uint32_t(a.index), uint32_t(b.index)};
    }
};

}  // namespace

template <Reactor::Tree tree>
bool Reactor::react_with(uint64_t picks, double horizon) {
    const Mixture mixture{model_.moves.data(), model_.changes.data(), model_.first_subgroup.data(),
                          pool_sizes_.data(),  propensities_,         random_};
    const Channel* channels = model_.channels.data();
    double clock = clock_, wait = wait_;
    Event events[128];
    while (picks > 0) {
        const uint64_t planned = std::min<uint64_t>(picks, std::size(events));
        uint64_t made = 0;
        Event* next_event = events;
        for (; made < planned; ++made) {
            const double next = clock + wait * propensities_.mean_wait();
            if (!(next <= horizon)) break;
            clock = next;
            wait = random_.exponential();

            double target;
            uint32_t reaction = 0;
            if constexpr (tree == Tree::deep) {
                reaction = lookahead_.next(model_, propensities_, random_, target);
            } else {
                target = random_.uniform() * propensities_.ceilings().total();
                if constexpr (tree == Tree::shallow)
                    reaction = propensities_.ceilings().find(target);
            }
            const Channel& channel = channels[reaction];
            if (target >= propensities_.of(channel)) [[unlikely]] {
                propensities_.tighten(reaction);
                continue;
            }
            changed_at_ = clock;
            *next_event++ = mixture.fire(channel);
            if (channel.produces) [[unlikely]]
                for (const auto& [species, molecules] : model_.recipe.reactions[reaction].produces)
                    charge(species, molecules);
        }
        assembler_.assemble({events, next_event});
        events_ += uint64_t(next_event - events);
        picks_ += made;
        picks -= made;
        if (made < planned) break;
    }
    clock_ = clock;
    wait_ = wait;
    return picks == 0;
}

bool Reactor::react(uint64_t picks, double horizon) {
    const size_t channels = model_.channels.size();
    if (channels >= Lookahead::from_channels) return react_with<Tree::deep>(picks, horizon);
    if (channels > 1) return react_with<Tree::shallow>(picks, horizon);
    return react_with<Tree::one_leaf>(picks, horizon);
}

}  // namespace polysim
