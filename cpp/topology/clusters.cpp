// The topology of step growth, and of any chemistry in which every unit may react again.

#include "graphs/select.h"
#include "topology/cluster_log.h"
#include "topology/pools.h"

namespace polysim {
namespace {

class Clusters final : public Topology {
  public:
    explicit Clusters(const Model& model)
        : Topology(model), pools_(model), steps_(step_count()), splitter_(model) {
        for (Pool& pool : nowhere_) pool.reserve(2), pool.push_back(0);
        define_fixed_steps();
    }

    void reset(const Key& key) override {
        key_ = key;
        pools_.reset(key);
        log_.dimers.clear(), log_.sizes.clear(), log_.attachments.clear(), log_.links.clear();
        census_.reset();
        counted_ = {};
    }

    Moments take_census(const Poll& poll) override {
        Census& census = census_ ? *census_ : census_.emplace(model_.recipe.species.size());
        const auto add_unit = [&](uint32_t species) {
            ++census.units[species];
            return model_.unit_masses[species];
        };
        const auto loss = [&](uint32_t r) { return model_.recipe.reactions[r].mass_loss; };
        const auto read = [&](const auto& rows, size_t& counted, auto count) {
            polled_loop(rows.size() - counted, poll, [&](size_t) { count(rows[counted++]); });
        };
        read(log_.dimers, counted_[0], [&](const Dimer& dimer) {
            census.add_part(add_unit(dimer.species[0]) + add_unit(dimer.species[1]) -
                            loss(dimer.reaction));
        });
        read(log_.attachments, counted_[1], [&](const Attachment& one) {
            census.add_mass(one.holder.cluster,
                            add_unit(one.addition.species) - loss(one.addition.reaction));
        });
        read(log_.links, counted_[2], [&](const Link& link) {
            census.join(link.first.cluster, link.last.cluster, loss(link.reaction));
        });
        if (!model_.has_groups) return census.moments();
        census.mark();
        pools_.for_each(supposed, poll, [&](uint32_t pool, Bits unit) {
            census.add_loose(std::bit_cast<Member>(unit).cluster, model_.pools[pool].group_mass);
        });
        Moments moments = census.moments();
        census.undo();
        return moments;
    }

    // The bytes cover the log, the workspace of the split and the finished graphs.
    Extent extent() const override {
        const auto dimers = double(log_.dimers.size()), attached = double(log_.attachments.size());
        const auto links = double(log_.links.size());
        return {(50 + 8 * double(model_.bonded_types.size())) * dimers + 26 * attached +
                    32 * links + 8 * double(pools_.size()),
                std::max(2 * dimers + attached, links), dimers + attached + links};
    }

    double longest_chain() override { return 0; }
    size_t units_in(uint32_t pool) const override { return pools_.size_of(pool); }

    Harvest finish(Selection selection, bool is_last, Graphs& graphs, std::span<int64_t>,
                   const Poll& poll) override {
        census_.reset();
        log_.marks.clear();
        if (!splitter_.can_deduce_sites(log_))
            pools_.for_each(supposed, poll, [&](uint32_t pool, Bits unit) {
                log_.marks.push_back({std::bit_cast<Member>(unit), pool});
            });
        if (is_last) pools_.release();
        const size_t before = graphs.size();
        splitter_.split(log_, key_, graphs, poll);
        Harvest harvest{graphs.size() - before};
        for (size_t g = before; g < graphs.size(); ++g) {
            const int64_t cycles = 1 + graphs.edge_offsets[g + 1] - graphs.edge_offsets[g] -
                                   (graphs.node_offsets[g + 1] - graphs.node_offsets[g]);
            harvest.mass += graphs.mass[g];
            if (cycles >= gel_cycle_rank) harvest.gel_mass += graphs.mass[g];
        }
        harvest.examined = keep(graphs, before, selection.min_degree, selection.most, poll);
        return harvest;
    }

  private:
    using Bits = uint64_t;  // a Member, which compilers would otherwise take apart
    using Pool = Buffer<Bits>;

    enum class Kind : uint8_t { dimer, attachment, link, no_bond };

    // An untouched molecule comes from nowhere, and a unit that cannot react again goes there, by
    // the same instructions as any other.
    struct Reactant {
        Pool *from = nullptr, *to = nullptr;
        uint32_t takes = 0, stays = 0;  // 0 or 1
    };

    // In an attachment the holder is side 0, whichever site it has.
    struct alignas(64) Step {
        std::array<Reactant, 2> sides;
        Kind kind;
        Dimer about;
        Addition addition;
    };

    void define(size_t number, uint32_t reaction, std::array<uint32_t, 2> moves) override {
        Step& step = steps_[number];
        step.about = {{}, uint16_t(reaction)};
        for (size_t side = 0; side < 2; ++side) {
            const Move& move = model_.moves[moves[side]];
            Pool* from = moves[side] ? pools_.find(move.from) : nullptr;
            Pool* to = moves[side] ? pools_.find(move.to) : nullptr;
            step.sides[side] = {from ? from : &nowhere_[side], to ? to : &nowhere_[2 + side],
                                from != nullptr, to != nullptr};
            step.about.species[side] = uint16_t(model_.pools[move.from].species);
        }
        auto& [a, b] = step.sides;
        step.kind =
            model_.recipe.reactions[reaction].bonds ? Kind(a.takes + b.takes) : Kind::no_bond;
        const bool comes_first = step.kind == Kind::attachment && b.takes;
        if (comes_first) std::swap(a, b);
        step.addition = {step.about.species[!comes_first], uint16_t(reaction & 0x7fff),
                         comes_first};
    }

    // The kinds of step come in random order, so no pass branches on them.
    void play(std::span<const uint16_t> numbers) override {
        if (steps_.size() <= numbers.size())
            for (const Step& step : steps_) make_room(step, numbers.size());
        else
            for (uint16_t number : numbers) make_room(steps_[number], numbers.size());
        const auto [dimers, attachments, links] = locate(numbers);
        if (log_.dimers.size() > cached_items)
            for (uint16_t i : attachments)
                prefetch(log_.sizes.data() + uint32_t(*moves_[i][0].place));
        move(numbers, dimers.size());

        const Step* const steps = steps_.data();
        const auto member = [&](size_t i, size_t side) {
            return std::bit_cast<Member>(units_[i][side]);
        };
        Dimer* dimer = log_.dimers.extend(dimers.size());
        for (uint16_t i : dimers) *dimer++ = steps[numbers[i]].about;
        Attachment* attachment = log_.attachments.extend(attachments.size());
        for (uint16_t i : attachments)
            *attachment++ = {member(i, 0), member(i, 1).number, steps[numbers[i]].addition};
        Link* link = log_.links.extend(links.size());
        for (uint16_t i : links)
            *link++ = {member(i, 0), member(i, 1), steps[numbers[i]].about.reaction};
    }

    // So that no pool is moved while addresses in it are held.
    static void make_room(const Step& step, size_t steps) {
        for (const Reactant& side : step.sides)
            if (side.stays) side.to->reserve(side.to->size() + 2 * steps);
    }

    // Works out, from the pools' sizes alone, which places each step will read and write.
    // Returns the places in the queue of each kind of step that makes a bond.
    std::array<std::span<const uint16_t>, 3> locate(std::span<const uint16_t> numbers) {
        uint64_t counts = 0;  // 16 bits for each kind
        const Step* const steps = steps_.data();
        for (size_t i = 0; i < numbers.size();)
            for (uint64_t word : pools_.words(numbers.size() - i)) {
                const Step& step = steps[numbers[i]];
                const auto kind = size_t(step.kind);
                lists_[kind][uint16_t(counts >> 16 * kind)] = uint16_t(i);
                counts += uint64_t{1} << 16 * kind;
                auto& moves = moves_[i++];
                for (size_t side = 0; side < 2; ++side, word >>= 32) {
                    Pool& pool = *step.sides[side].from;
                    const size_t size = pool.size();
                    Bits *const first = pool.data(), *const place =
                                                         first + pools_.index(size, uint32_t(word));
                    pool.set_size(size - step.sides[side].takes);
                    prefetch(moves[side].place = place);
                    moves[side].last = first + size - 1;
                }
                for (size_t side = 0; side < 2; ++side) {
                    Pool& pool = *step.sides[side].to;
                    const size_t size = pool.size();
                    pool.set_size(size + step.sides[side].stays);
                    moves[side].target = pool.data() + size;
                }
            }
        const auto list = [&](size_t kind) {
            return std::span(lists_[kind], uint16_t(counts >> 16 * kind));
        };
        return {list(0), list(1), list(2)};
    }

    // A dimer is an attachment to a new cluster of one.
    void move(std::span<const uint16_t> numbers, size_t dimers) {
        const Step* const steps = steps_.data();
        uint64_t next = log_.sizes.size();
        std::fill_n(log_.sizes.extend(dimers + 1), dimers + 1, 1);
        uint32_t* const sizes = log_.sizes.data();
        for (size_t i = 0; i < numbers.size(); ++i) {
            const Kind kind = steps[numbers[i]].kind;
            const auto [first, second] = moves_[i];
            // What comes from nowhere is 0.
            const uint64_t is_dimer = kind == Kind::dimer, adds = kind <= Kind::attachment;
            const Bits a = std::exchange(*first.place, *first.last) | (next & (0 - is_dimer));
            const uint32_t cluster = either(adds, uint32_t(a), uint32_t(next));
            const Bits added = Bits{sizes[cluster]} << 32 | cluster;
            const Bits b = std::exchange(*second.place, *second.last) | (added & (0 - adds));
            sizes[cluster] += uint32_t(adds);
            next += is_dimer;
            *first.target = units_[i][0] = a;
            *second.target = units_[i][1] = b;
        }
        log_.sizes.pop_back();
    }

    // The last unit of a pool fills the place of one that is taken.
    struct Relocation {
        Bits* place;
        const Bits* last;
        Bits* target;
    };

    Pools<Bits> pools_;
    // One for each use, so that a step need not wait for the size that the last one left.
    std::array<Pool, 4> nowhere_;
    std::vector<Step> steps_;
    ClusterSplitter splitter_;
    Key key_;
    ClusterLog log_;
    // By place in the queue.
    std::array<Relocation, 2> moves_[queue_size];
    std::array<Bits, 2> units_[queue_size];
    uint16_t lists_[4][queue_size];
    std::optional<Census> census_;
    std::array<size_t, 3> counted_{};  // the dimers, attachments and links that it has seen
};

}  // namespace

std::unique_ptr<Topology> make_clusters(const Model& model) {
    return std::make_unique<Clusters>(model);
}

}  // namespace polysim
