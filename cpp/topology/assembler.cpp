#include "topology/assembler.h"

#include "topology/ends.h"

namespace polysim {
namespace {

// Pools of more bytes than this in all do not stay in the cache.
constexpr size_t cached_bytes = 3 << 20;

template <class End>
class PoolAssembler final : public Assembler {
  public:
    explicit PoolAssembler(const Model& model)
        : model_(model), spelling_(model), pools_(model.pools.size()) {
        for (uint32_t p = 0; p < pools_.size(); ++p)
            if (model.pools[p].is_stored) stored_.push_back(&pools_[p]);
        bool is_any_searched = false;
        for (const Route& route : model.routes) {
            is_any_searched |= route.is_searched;
            steps_.push_back(route.is_searched ? Step{}
                                               : step_for(route.reaction, {route.sides[0].first_move,
                                                                           route.sides[1].first_move}));
        }
        // A branch between the two kinds would be mispredicted where both take from one pool.
        std::vector<bool> has_exit(pools_.size());
        const auto number = [&](const Step& step) { return size_t(step.sides[0].from - &pools_[0]); };
        for (const Step& step : steps_)
            if (step.kind == Kind::shift) has_exit[number(step)] = true;
        for (Step& step : steps_)
            if (step.kind == Kind::in_place && has_exit[number(step)]) step.kind = Kind::shift;
        if (is_any_searched) steps_.resize(steps_.size() + max_staged);
    }

    void reset(const Key& key) override {
        for (Buffer<End>* pool : stored_) pool->clear();
        log_.records.clear();
        log_.words.clear();
        grown_ = 0;
        pairs_.start({key, 2 * uint64_t(Use::units)});
        singles_.start({key, 2 * uint64_t(Use::units) + 1});
        retries_.start(key, Use::retries);
    }

    void charge(Amounts& news) override {
        for (const auto& [species, molecules] : news)
            if (const uint32_t pool = model_.untouched[species]; model_.pools[pool].is_stored)
                std::fill_n(pools_[pool].extend(size_t(molecules)), molecules, End{fresh | species});
        news.clear();
    }

    uint16_t stage(uint32_t channel, std::array<uint32_t, 2> moves) override {
        if (!model_.routes[channel].is_searched) return uint16_t(channel);
        const size_t place = model_.channels.size() + staged_++ % max_staged;
        steps_[place] = step_for(model_.routes[channel].reaction, moves);
        return uint16_t(place);
    }

    void play(std::span<const uint16_t> steps) override {
        const bool is_large = (log_.size() + largest_pool(steps)) * sizeof(End) > cached_bytes;
        while (!steps.empty()) {
            const auto words = pairs_.some(steps.size());
            is_large ? play_ahead(steps.data(), words) : play_near(steps.data(), words);
            steps = steps.subspan(words.size());
        }
    }

    void repeat(uint32_t number, uint64_t times) override {
        const Step& step = steps_[number];
        if (step.kind == Kind::none) return;
        if constexpr (End::can_grow)
            if (step.kind <= Kind::shift && step.sides[0].from == step.sides[0].to)
                return deal(step, times);
        uint16_t same[draws_at_once];
        std::fill_n(same, std::min<uint64_t>(times, std::size(same)), uint16_t(number));
        for (; times > std::size(same); times -= std::size(same)) play(same);
        play({same, size_t(times)});
    }

    void list_growing(BondLog& open, const Poll& poll) const override {
        if constexpr (End::can_grow)
            for (const Buffer<End>* pool : stored_)
                polled_loop(pool->size(), poll, [&](size_t i) {
                    if ((*pool)[i].length > 0) write(open, (*pool)[i], 0);
                });
    }

    void release() override {
        for (Buffer<End>* pool : stored_) *pool = {};
    }

    size_t units_in(uint32_t pool) const override { return pools_[pool].size(); }

    size_t stored_units() const override {
        size_t units = 0;
        for (const Buffer<End>* pool : stored_) units += pool->size();
        return units;
    }

    uint32_t longest_growing() const override {
        uint32_t longest = 0;
        for (const Buffer<End>* pool : stored_)
            for (const End& end : pool->span()) longest = std::max(longest, uint32_t(end.length));
        return longest;
    }

  private:
    enum class Kind : uint8_t {
        in_place,  // a chain grows, and its end stays in its pool
        shift,     // a unit goes to another pool, or a chain grows and its new end does
        other,
        none,  // no listed unit takes part
    };

    // The pools are null where they are not stored. A molecule of a counted pool is `anchor`.
    struct Reactant {
        Buffer<End>*from = nullptr, *to = nullptr;
        uint32_t anchor = fresh;
    };

    // In growth the chain's end is side 0, whichever site it has.
    struct Step {
        Kind kind = Kind::none;
        bool bonds = false;
        uint32_t reaction = 0;
        Growth growth;
        std::array<Reactant, 2> sides;
    };

    Step step_for(uint32_t reaction, std::array<uint32_t, 2> moves) {
        Step step{Kind::other, model_.recipe.reactions[reaction].bonds, reaction, {}, {}};
        auto& [a, b] = step.sides;
        for (size_t side = 0; side < 2 && moves[side]; ++side) {
            const Move& move = model_.moves[moves[side]];
            const auto stored = [&](uint32_t p) { return model_.pools[p].is_stored ? &pools_[p] : nullptr; };
            step.sides[side] = {stored(move.from), stored(move.to),
                                fresh | uint32_t(std::max(model_.pools[move.from].species, 0))};
            if (move.letter >= 0) step.growth = {spelling_, uint32_t(move.letter)};
        }
        const bool grows = step.growth.units > 0;
        if (grows ? model_.letters_come_first : !step.bonds && !a.from) std::swap(a, b);
        if (grows && a.from && !a.to) {
            step.kind = a.from == b.to ? Kind::in_place : Kind::shift;
            std::swap(a.to, b.to);
        } else if (!step.bonds && !b.from) {
            step.kind = !a.from ? Kind::none : a.to && End::can_grow ? Kind::shift : Kind::other;
        }
        return step;
    }

    size_t largest_pool(std::span<const uint16_t> steps) const {
        const Buffer<End>* pool = steps.empty() ? nullptr : steps_[steps[0]].sides[0].from;
        return pool ? pool->size() : 0;
    }

    POLYSIM_INLINE uint32_t write(BondLog& log, const End& end, uint32_t about) const {
        log.records.push_back({end.anchor, end.length, about});
        if constexpr (End::has_word) log.words.push_back(end.aligned_word(spelling_));
        return uint32_t(log.size() - 1);
    }

    // The same unit as an anchor that is not fresh.
    POLYSIM_INLINE End named(const End& end) {
        return end.length > 0 || end.anchor >= fresh ? End{write(log_, end, 0)} : end;
    }

    POLYSIM_INLINE void grow(End& end, const Growth& growth) {
        if (end.is_full(growth)) [[unlikely]]
            end = named(end);
        end.grow(growth);
    }

    POLYSIM_INLINE End take(Buffer<End>& pool, uint32_t drawn) {
        End& place = pool[retries_.below(uint32_t(pool.size()), drawn)];
        return std::exchange(place, pool.pop_back());
    }

    POLYSIM_INLINE End take(const Reactant& side, uint32_t drawn) {
        return side.from ? take(*side.from, drawn) : End{side.anchor};
    }

    POLYSIM_INLINE void put(const Reactant& side, const End& end) {
        if (side.to)
            side.to->push_back(end);
        else if (end.length > 0)
            write(log_, end, 0);
    }

    // Bonds an untouched molecule to the unit `holder`, and returns it.
    POLYSIM_INLINE End attach(End& holder, bool holder_stays, uint32_t about) {
        if (holder_stays) holder = named(holder);
        const End molecule{write(log_, holder, about)};
        if (!holder_stays) holder = {0};
        return molecule;
    }

    POLYSIM_INLINE void bond(const Step& step, End& a, End& b) {
        const auto is_untouched = [](const End& end) { return end.anchor >= fresh && !end.length; };
        if constexpr (End::can_grow)
            if (step.growth.units > 0) {
                if (step.sides[0].to)
                    b = a = named(a);
                else
                    b = std::exchange(a, End{0});
                grow(b, step.growth);
                ++grown_;
                return;
            }
        if (is_untouched(b)) {
            b = attach(a, step.sides[0].to, Record::pack(Record::capped, step.reaction, b.anchor - fresh));
        } else if (is_untouched(a)) {
            a = attach(b, step.sides[1].to,
                       Record::pack(Record::capped_reversed, step.reaction, a.anchor - fresh));
        } else {
            a = named(a), b = named(b);
            log_.records.push_back({a.anchor, b.anchor, Record::pack(Record::link, step.reaction, 0)});
            if constexpr (End::has_word) log_.words.push_back(0);
        }
    }

    POLYSIM_INLINE void play(const Step& step, uint64_t word, uint64_t& grown) {
        const auto& [first, second] = step.sides;
        if constexpr (End::can_grow) {
            if (step.kind == Kind::in_place) {
                Buffer<End>& pool = *first.from;
                grow(pool[retries_.below(uint32_t(pool.size()), uint32_t(word))], step.growth);
                ++grown;
                return;
            }
            if (step.kind == Kind::shift) {
                End end = take(*first.from, uint32_t(word));
                grow(end, step.growth);
                first.to->push_back(end);
                grown += step.growth.units;
                return;
            }
        }
        End a = take(first, uint32_t(word)), b = take(second, uint32_t(word >> 32));
        if (step.bonds) bond(step, a, b);
        put(first, a), put(second, b);
    }

    void play_near(const uint16_t* numbers, std::span<const uint64_t> words) {
        const Step* const steps = steps_.data();
        uint64_t grown = 0;
        for (uint64_t word : words) play(steps[*numbers++], word, grown);
        grown_ += grown;
    }

    // The pools' sizes change little within a few steps, so the places can be guessed ahead.
    void play_ahead(const uint16_t* numbers, std::span<const uint64_t> words) {
        for (size_t i = 0; i < words.size(); ++i)
            for (size_t side = 0; side < 2; ++side)
                if (const Buffer<End>* pool = steps_[numbers[i]].sides[side].from)
                    prefetch(pool->data() + (uint64_t{uint32_t(words[i] >> 32 * side)} * pool->size() >> 32));
        play_near(numbers, words);
    }

    // A run of growth within one pool.
    void deal(const Step& step, uint64_t times) {
        const Growth growth = step.growth;
        End* const ends = step.sides[0].from->data();
        const auto size = uint32_t(step.sides[0].from->size());
        grown_ += times * growth.units;
        while (times > 0) {
            const auto draws = singles_.some(times);
            for (uint32_t drawn : draws) grow(ends[retries_.below(size, drawn)], growth);
            times -= draws.size();
        }
    }

    const Model& model_;
    const Spelling spelling_;
    std::vector<Buffer<End>> pools_;
    std::vector<Buffer<End>*> stored_;
    std::vector<Step> steps_;  // by channel, and then those that are staged
    size_t staged_ = 0;
    Draws<uint64_t> pairs_;    // one for each step that is played
    Draws<uint32_t> singles_;  // one for each unit that is dealt
    Random retries_;
};

}  // namespace

std::unique_ptr<Assembler> Assembler::make(const Model& model) {
    if (model.letters.empty()) return std::make_unique<PoolAssembler<BareEnd>>(model);
    if (model.letters.size() == 1) return std::make_unique<PoolAssembler<CountedEnd>>(model);
    return std::make_unique<PoolAssembler<SpelledEnd>>(model);
}

}  // namespace polysim
