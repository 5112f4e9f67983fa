// The topology of chain growth, whose cost in memory follows the chains and not their units.

#include "topology/ends.h"
#include "topology/pools.h"
#include "topology/split.h"

namespace polysim {
namespace {

template <class End>
class Chains final : public Topology {
  public:
    explicit Chains(const Model& model)
        : Topology(model), spelling_(model), pools_(model), steps_(step_count()), splitter_(model) {
        define_fixed_steps();
        // A branch between the two kinds would be mispredicted where both take from one pool.
        std::vector<const Pool*> exits;
        for (const Step& step : steps_)
            if (step.kind == Kind::shift) exits.push_back(step.sides[0].from);
        std::ranges::sort(exits);
        for (Step& step : steps_)
            if (step.kind == Kind::in_place &&
                std::ranges::binary_search(exits, step.sides[0].from))
                step.kind = Kind::shift;
    }

    void reset(const Key& key) override {
        key_ = key;
        pools_.reset(key);
        log_.clear();
        sizes_.clear();
        named_.assign(model_.recipe.species.size(), 0);
        grown_ = grown_when_measured_ = longest_ = 0;
        census_.reset();
    }

    void repeat(uint32_t number, uint64_t times) override {
        const Step& step = steps_[number];
        if (step.kind == Kind::none) return;
        if (step.kind > Kind::shift || step.sides[0].from != step.sides[0].to)
            return Topology::repeat(number, times);
        flush();
        const Growth growth = step.growth;
        End* const ends = step.sides[0].from->data();
        const size_t size = step.sides[0].from->size();
        grown_ += times * growth.units;
        while (times > 0) {
            const auto draws = pools_.halves(times);
            for (uint32_t drawn : draws) grow(ends[pools_.index(size, drawn)], growth);
            times -= draws.size();
        }
    }

    // Each molecule has at most one stored unit, so that unit knows its size.
    const Outcome& attempt(uint32_t channel, std::array<uint32_t, 2> moves) override {
        flush();
        outcome_.clear();
        const Step& step = steps_[channel];
        const uint64_t word = pools_.words(1)[0];
        if (channel == model_.unzipping) {
            if ((outcome_.is_accepted = zip(step, uint32_t(word), true)))
                for (Change change : model_.changes_in(model_.channels[channel].all_changes))
                    outcome_.add(change.counter, change.by);
            return outcome_;
        }
        const End a = take(step.sides[0], word), b = take(step.sides[1], word >> 32);
        Encounter encounter{double(size_of(a)), double(size_of(b))};
        if (step.is_swapped) std::swap(encounter.first_size, encounter.second_size);
        if (!(outcome_.is_accepted = referee->accepts(channel, encounter))) {
            if (step.sides[0].from) step.sides[0].from->push_back(a);
            if (step.sides[1].from) step.sides[1].from->push_back(b);
            return outcome_;
        }
        react(step, a, b);
        for (uint32_t move : moves)
            if (move) report(model_.moves[move].from, -1), report(model_.moves[move].to, +1);
        return outcome_;
    }

    bool can_fire(uint32_t channel) override {
        flush();
        return channel != model_.unzipping ||
               std::ranges::any_of(steps_[channel].sides[0].from->span(), &End::length);
    }

    Moments take_census(const Poll& poll) override {
        if (!census_) census_.emplace(model_);
        BondLog growing;
        pools_.for_each(supposed, poll, [&](uint32_t pool, const End& end) {
            if (end.length > 0 || (!is_untouched(end) && model_.pools[pool].group_mass > 0))
                append(growing, end, pool + 1);
        });
        return census_->take(log_, growing, poll);
    }

    void add_loose_groups(std::span<double> masses) const override {
        pools_.for_each(
            supposed, [](double) {},
            [&](uint32_t pool, const End& end) {
                if (is_untouched(end)) masses[end.anchor - fresh] += model_.pools[pool].group_mass;
            });
    }

    // A record's bytes cover the log, the workspace of the split and the finished graphs. Each unit
    // in a pool may yet become a record, and a graph.
    Extent extent() const override {
        const auto records = double(log_.size()), stored = double(pools_.size());
        double bytes = (44 + 8 * keeps_sizes_) * records + (64 + sizeof(End)) * stored;
        bytes += 4 * double(model_.bonded_types.size()) * (records + stored);
        // Mixed sequences are spelled out. Long blocks are not, and make few records.
        if constexpr (End::has_word)
            bytes += 2 * std::min(double(grown_), spelling_.room() * (records + stored));
        return {bytes, records + stored, records + double(grown_)};
    }

    // Seldom enough to cost nothing, and often enough that no length can overflow unseen.
    double longest_chain() override {
        if (grown_ - grown_when_measured_ > std::min<uint64_t>(256 * pools_.size(), 1 << 29)) {
            grown_when_measured_ = grown_;
            longest_ = 0;
            for (const Pool* pool : pools_.stored())
                for (const End& end : pool->span())
                    longest_ = std::max<uint64_t>(longest_, end.length);
        }
        return double(longest_);
    }

    size_t units_in(uint32_t pool) const override { return pools_.size_of(pool); }

    Harvest finish(Selection selection, bool is_last, Graphs& graphs, std::span<int64_t> unbonded,
                   const Poll& poll) override {
        mark_pools(poll);
        census_.reset();
        if (is_last) pools_.release();
        for (uint32_t s = 0; s < unbonded.size(); ++s)
            if (model_.is_listed(s)) unbonded[s] -= named_[s];
        return splitter_.split(log_, key_, selection, is_last, graphs, poll);
    }

  private:
    using Pool = typename Pools<End>::Pool;

    enum class Kind : uint8_t {
        in_place,  // a chain grows, and its end stays in its pool
        shift,     // a unit goes to another pool, or a chain grows and its new end does
        swap,      // two units change places
        exchange,  // two units go to other pools
        other,
        none,  // no listed unit takes part
    };

    // The pools are null where they are not stored. A molecule of a counted pool is `anchor`.
    struct Reactant {
        Pool *from = nullptr, *to = nullptr;
        uint32_t anchor = fresh;
    };

    // In growth the chain's end is side 0, whichever site it has.
    struct alignas(128) Step {
        Kind kind = Kind::none;
        bool bonds = false, is_swapped = false;
        uint32_t reaction = 0;
        Growth growth;
        std::array<Reactant, 2> sides;
    };

    void define(size_t number, uint32_t reaction, std::array<uint32_t, 2> moves) override {
        Step& step = steps_[number] = {
            Kind::other, model_.recipe.reactions[reaction].bonds, false, reaction, {}, {}};
        auto& [a, b] = step.sides;
        for (size_t side = 0; side < 2 && moves[side]; ++side) {
            const Move& move = model_.moves[moves[side]];
            step.sides[side] = {pools_.find(move.from), pools_.find(move.to),
                                fresh | uint32_t(std::max(model_.pools[move.from].species, 0))};
            if (move.letter >= 0) step.growth = {spelling_, uint32_t(move.letter)};
        }
        const bool grows = step.growth.units > 0;
        step.is_swapped = grows ? model_.letters_come_first : !step.bonds && !a.from;
        if (step.is_swapped) std::swap(a, b);
        if (number < model_.routes.size() && model_.routes[number].is_tried) return;
        if (grows && a.from && !a.to) {
            step.kind = a.from == b.to ? Kind::in_place : Kind::shift;
            std::swap(a.to, b.to);
        } else if (!step.bonds && !a.from) {
            step.kind = Kind::none;
        } else if (!step.bonds && a.to && (!b.from || b.to)) {
            const bool is_swap = a.to == b.from && b.to == a.from && a.from != b.from;
            step.kind = !b.from ? Kind::shift : is_swap ? Kind::swap : Kind::exchange;
        }
    }

    void add_listed(uint32_t species, int64_t molecules) override {
        Pool& pool = *pools_.find(model_.untouched[species]);
        std::fill_n(pool.extend(size_t(molecules)), molecules, End{fresh | species});
    }

    void play(std::span<const uint16_t> numbers) override {
        const Step* const steps = steps_.data();
        const Pool* const sample = steps[numbers[0]].sides[0].from;
        const bool is_large = sample && sample->size() * sizeof(End) > 200'000;
        uint64_t grown = 0;
        if (model_.unzipping != Route::none) return play_both_ways(numbers);
        while (!numbers.empty()) {
            const auto words = pools_.words(numbers.size());
            for (size_t i = 0; is_large && i < words.size(); ++i)
                for (size_t side = 0; side < 2; ++side)
                    if (const Pool* pool = steps[numbers[i]].sides[side].from)
                        prefetch(pool->data() +
                                 (uint32_t(words[i] >> 32 * side) * uint64_t{pool->size()} >> 32));
            for (size_t i = 0; i < words.size(); ++i) {
                const Step& step = steps[numbers[i]];
                play(step, words[i]);
                grown += step.growth.units;
            }
            numbers = numbers.subspan(words.size());
        }
        grown_ += grown;
    }

    // Growth and its reverse come in random order, so they share their instructions.
    POLYSIM_NOINLINE void play_both_ways(std::span<const uint16_t> numbers) {
        const uint32_t forth = model_.zipping, back = model_.unzipping;
        while (!numbers.empty()) {
            const auto words = pools_.words(numbers.size());
            for (size_t i = 0; i < words.size(); ++i)
                if (const uint32_t number = numbers[i]; (number == forth) | (number == back))
                    failed_steps += !zip(steps_[forth], uint32_t(words[i]), number == back);
                else
                    play(steps_[number], words[i]);
            numbers = numbers.subspan(words.size());
        }
    }

    // Adds a unit to a chain of the step's pool, or takes one off. Fails if that has none.
    POLYSIM_INLINE bool zip(const Step& step, uint32_t drawn, bool is_back) {
        Pool& pool = *step.sides[0].from;
        End& end = pool[pools_.index(pool.size(), drawn)];
        const bool fails = is_back & (end.length == 0);
        const int32_t change = 1 - 2 * is_back + fails;
        end.length += uint32_t(change), grown_ += uint64_t(change);
        return !fails;
    }

    POLYSIM_INLINE void play(const Step& step, uint64_t word) {
        const auto& [first, second] = step.sides;
        if (step.kind == Kind::in_place) {
            Pool& pool = *first.from;
            grow(pool[pools_.index(pool.size(), uint32_t(word))], step.growth);
        } else if (step.kind == Kind::shift) {
            End end = pools_.take(*first.from, uint32_t(word));
            grow(end, step.growth);
            first.to->push_back(end);
        } else if (step.kind == Kind::swap) {
            End& a = (*first.from)[pools_.index(first.from->size(), uint32_t(word))];
            std::swap(a, (*second.from)[pools_.index(second.from->size(), uint32_t(word >> 32))]);
        } else if (step.kind == Kind::exchange) {
            const End a = pools_.take(*first.from, uint32_t(word));
            const End b = pools_.take(*second.from, uint32_t(word >> 32));
            first.to->push_back(a), second.to->push_back(b);
        } else {
            play_other(step, word);
        }
    }

    POLYSIM_NOINLINE void play_other(const Step& step, uint64_t word) {
        const End a = take(step.sides[0], word);
        react(step, a, take(step.sides[1], word >> 32));
    }

    POLYSIM_INLINE End take(const Reactant& side, uint64_t drawn) {
        return side.from ? pools_.take(*side.from, uint32_t(drawn)) : End{side.anchor};
    }

    POLYSIM_INLINE void react(const Step& step, End a, End b) {
        const uint64_t size = keeps_sizes_ && step.bonds ? size_of(a) + size_of(b) : 0;
        const auto put = [&](const Reactant& side, const End& end) {
            if (side.to) {
                if (size && end.length == 0) sizes_[end.anchor] = size;
                side.to->push_back(end);
            } else if (end.length > 0) {
                write(end, 0);
            }
        };
        if (step.bonds) bond(step, a, b);
        put(step.sides[0], a), put(step.sides[1], b);
    }

    uint64_t size_of(const End& end) const {
        return (end.anchor >= fresh ? 1 : sizes_[end.anchor]) + end.length;
    }

    POLYSIM_INLINE void bond(const Step& step, End& a, End& b) {
        const auto cap = [&](Record::Kind kind, const End& molecule) {
            ++named_[molecule.anchor - fresh];
            return Record::pack(kind, step.reaction, molecule.anchor - fresh);
        };
        if (step.growth.units > 0) {
            b = step.sides[0].to ? a = named(a) : std::exchange(a, End{0});
            grow(b, step.growth);
        } else if (is_untouched(b)) {
            b = attach(a, step.sides[0].to, cap(Record::capped, b));
        } else if (is_untouched(a)) {
            a = attach(b, step.sides[1].to, cap(Record::capped_reversed, a));
        } else {
            a = named(a), b = named(b);
            write({a.anchor, b.anchor}, Record::pack(Record::link, step.reaction, 0));
        }
    }

    // Bonds an untouched molecule to the unit `holder`, and returns it.
    POLYSIM_INLINE End attach(End& holder, bool holder_stays, uint32_t about) {
        if (holder_stays) holder = named(holder);
        const End molecule{write(holder, about)};
        if (!holder_stays) holder = {0};
        return molecule;
    }

    POLYSIM_INLINE void grow(End& end, const Growth& growth) {
        if (end.is_full(growth)) [[unlikely]]
            end = named(end);
        end.grow(growth);
    }

    // The same unit as an anchor that is not fresh.
    POLYSIM_INLINE End named(const End& end) {
        return end.length > 0 || end.anchor >= fresh ? End{write(end, 0)} : end;
    }

    // Returns the record's number.
    POLYSIM_INLINE uint32_t write(const End& end, uint32_t about) {
        named_[either(end.anchor >= fresh, end.anchor - fresh, 0)] += end.anchor >= fresh;
        if (keeps_sizes_) sizes_.push_back(size_of(end));
        append(log_, end, about);
        return uint32_t(log_.size() - 1);
    }

    POLYSIM_INLINE void append(BondLog& log, const End& end, uint32_t about) const {
        log.records.push_back({end.anchor, end.length, about});
        if constexpr (End::has_word) log.words.push_back(end.aligned_word(spelling_));
    }

    static bool is_untouched(const End& end) { return end.anchor >= fresh && !end.length; }

    // Ends every chain that still grows, and notes the pool of each unit that has a bond.
    void mark_pools(const Poll& poll) {
        const size_t earlier = log_.size();
        pools_.for_each(supposed, poll, [&](uint32_t pool, const End& end) {
            if (end.length > 0) {
                write(end, pool + 1);
            } else if (is_untouched(end)) {
            } else if (Record& record = log_.records[end.anchor]; record.kind() == Record::bare) {
                record.about = pool + 1;
            } else {
                if (log_.cap_pools.size() == 0) log_.cap_pools.assign(earlier, 0);
                log_.cap_pools[end.anchor] = pool + 1;
            }
        });
    }

    const Spelling spelling_;
    Pools<End> pools_;
    std::vector<Step> steps_;
    Splitter splitter_;
    Key key_;
    std::vector<int64_t> named_;  // by species: the molecules that the log names
    BondLog log_;
    const bool keeps_sizes_ = model_.tries_channels;
    Buffer<uint64_t> sizes_;  // by record: of the molecule, while its last unit is the stored one
    uint64_t grown_ = 0, grown_when_measured_ = 0, longest_ = 0;  // units
    std::optional<LogReader> census_;
};

}  // namespace

std::unique_ptr<Topology> make_chains(const Model& model) {
    if (model.letters.size() == 1) return std::make_unique<Chains<CountedEnd>>(model);
    return std::make_unique<Chains<SpelledEnd>>(model);
}

}  // namespace polysim
