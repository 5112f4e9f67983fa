// The topology that knows at every moment which units are bonded.

#include "live/lists.h"
#include "live/nearby.h"
#include "live/sizes.h"
#include "live/survey.h"

namespace polysim {
namespace {

using Action = Mechanism::Action;

// A molecule leaves when its unit of the lowest rank is picked, so each leaves equally often.
// Finding a lower one takes a few steps on average, even in a gel.
uint64_t rank_of(UnitId unit) {
    const uint64_t mixed = (unit + uint64_t{1}) * 0x9e3779b97f4a7c15;
    return (mixed ^ mixed >> 32) * 0xd6e8feb86659fd93;
}

class Live final : public Topology {
  public:
    explicit Live(const Model& model)
        : Topology(model),
          pools_(model.pools.data()),
          lists_(model, units_, random_),
          ball_(units_),
          survey_(model, units_),
          steps_(step_count()),
          nearby_of_(model.channels.size()) {
        define_fixed_steps();
        nearby_.reserve(model.channels.size());
        for (uint32_t c = 0; c < model.routes.size(); ++c) {
            const Reaction& reaction = model.recipe.reactions[model.routes[c].reaction];
            if (reaction.distance)
                nearby_of_[c] = &nearby_.emplace_back(model, c, units_, outcome_);
            if (reaction.how.reads_sizes && !sizes_) sizes_.emplace(units_);
        }
        keeps_track_ = sizes_ || !nearby_.empty();
    }

    void reset(const Key& key) override {
        key_ = key;
        random_.start(key, Use::units);
        units_.clear(), lists_.clear();
        for (Nearby& nearby : nearby_) nearby.clear();
        if (sizes_) sizes_->clear();
        most_bonds_ = largest_ = 0;
    }

    const Outcome& attempt(uint32_t channel, std::array<uint32_t, 2> moves) override {
        flush();
        outcome_.clear();
        const Step step = step_for(model_.routes[channel].reaction, moves);
        outcome_.is_accepted =
            nearby_of_[channel] ? try_nearby(channel, step) : try_step(channel, step);
        if (model_.largest != Model::always_zero && sizes_->largest() != largest_) {
            outcome_.add(model_.largest, int64_t{sizes_->largest()} - largest_);
            largest_ = sizes_->largest();
        }
        return outcome_;
    }

    bool can_fire(uint32_t channel) override {
        flush();
        if (nearby_of_[channel]) return nearby_of_[channel]->has_any_pair();
        const uint32_t number = model_.routes[channel].reaction;
        const Reaction& reaction = model_.recipe.reactions[number];
        if (reaction.how.action != Action::cut && reaction.how.action != Action::exchange)
            return true;
        // A site's unit is ruled out only by being in the bond, so three of them are enough.
        const auto side = uint32_t(reaction.reactants.size() - 1);
        std::vector<UnitId> attackers;
        for (uint32_t p = 0; side > 0 && p < model_.pools.size(); ++p) {
            if (model_.next(p, {number, 0}) == Model::no_pool) continue;
            if (!pools_[p].is_stored && referee->count(p) > 0) attackers.push_back(no_unit);
            for (UnitId unit : lists_.of(p))
                if (attackers.size() < 3) attackers.push_back(unit);
        }
        if (side == 0) attackers = {no_unit};
        for (UnitId unit = 0; unit < units_.slots(); ++unit)
            for (const Link& link : units_.links(unit))
                if (model_.recipe.halves[link.tag()] == reaction.reactants[side].site &&
                    can_break(number, side, unit, link))
                    for (UnitId attacker : attackers)
                        if (attacker != unit && attacker != link.other()) return true;
        return false;
    }

    Moments take_census(const Poll& poll) override {
        std::vector<std::pair<UnitId, double>> groups;
        for (const auto [from, to, place] : supposed)
            groups.emplace_back(lists_.of(from)[place],
                                pools_[to].group_mass - pools_[from].group_mass);
        return survey_.census(groups, poll);
    }

    // The bytes cover the units, the workspace of the survey and the finished graphs.
    Extent extent() const override {
        const auto slots = double(units_.slots());
        const double tracked = 12 * double(nearby_.size()) + 8 * sizes_.has_value();
        most_bonds_ = std::max(most_bonds_, units_.bonds());
        return {(68 + tracked) * slots, slots, double(most_bonds_)};
    }

    double longest_chain() override { return 0; }
    size_t units_in(uint32_t pool) const override { return lists_.of(pool).size(); }

    Harvest finish(Selection selection, bool, Graphs& graphs, std::span<int64_t>,
                   const Poll& poll) override {
        return survey_.write(key_, selection, graphs, poll);
    }

    void check() override {
        const auto expect = [](bool holds, const char* fault) {
            if (!holds) throw std::logic_error(fault);
        };
        for (UnitId unit = 0; unit < units_.slots(); ++unit) {
            if (units_[unit].pool == Units::vacant) continue;
            const auto links = units_.links(unit);
            expect(!links.empty(), "a unit has no bond");
            for (const Link& link : links) {
                const SiteType half = model_.recipe.halves[link.tag()];
                const auto is_alike = [&](Link l) { return model_.recipe.halves[l.tag()] == half; };
                expect(half == no_site || std::ranges::count_if(links, is_alike) ==
                                              model_.states[units_[unit].pool].count(half),
                       "a unit's state disagrees with its bonds");
                expect(link.other() != unit && std::ranges::count(links, link) ==
                                                   std::ranges::count(units_.links(link.other()),
                                                                      Link(unit, link.tag() ^ 1)),
                       "a bond has only one end");
            }
            expect(!sizes_ || (sizes_->of(unit) == ball_.fill(unit, Ball::far).size() &&
                               sizes_->of(unit) <= sizes_->largest()),
                   "a molecule's size is wrong");
        }
        for (Nearby& nearby : nearby_) nearby.check();
    }

  private:
    // A reactant. One with no bond is not a unit, but only a count in its pool.
    struct Held {
        uint32_t from = Model::no_pool, to = Model::no_pool;
        UnitId unit = no_unit;
    };
    struct Step {
        uint32_t reaction = 0;
        std::array<Held, 2> sides;
    };

    Step step_for(uint32_t reaction, std::array<uint32_t, 2> moves) const {
        Step step{reaction, {}};
        for (size_t side = 0; side < 2 && moves[side]; ++side)
            step.sides[side] = {model_.moves[moves[side]].from, model_.moves[moves[side]].to};
        return step;
    }

    void define(size_t number, uint32_t reaction, std::array<uint32_t, 2> moves) override {
        steps_[number] = step_for(reaction, moves);
    }

    void play(std::span<const uint16_t> numbers) override {
        for (uint16_t number : numbers) {
            Step step = steps_[number];
            pick(step);
            react<false>(step);
        }
    }

    POLYSIM_INLINE void pick(Step& step) {
        auto& [a, b] = step.sides;
        if (a.from != Model::no_pool && pools_[a.from].is_stored) a.unit = lists_.pick(a.from);
        if (b.from != Model::no_pool && pools_[b.from].is_stored)
            b.unit = lists_.pick(b.from, a.unit);
    }

    // Takes a reactant to its next pool. It becomes a unit with its first bond, and must have lost
    // its last before it ceases to be one.
    template <bool reports>
    POLYSIM_INLINE void move(Held& held) {
        if constexpr (reports) report(held.from, -1), report(held.to, +1);
        const bool is_new = held.unit == no_unit, stays = pools_[held.to].species < 0;
        if (is_new && !stays) return;
        if (is_new)
            held.unit = units_.create(uint32_t(pools_[held.from].species));
        else
            lists_.remove(held.unit);
        if (!stays) return release(held.unit);
        lists_.add(held.unit, held.to);
        if (!keeps_track_) return;
        if (sizes_ && is_new) sizes_->add(held.unit);
        for (Nearby& nearby : nearby_)
            nearby.after_move(held.unit, is_new ? Units::vacant : held.from);
    }

    POLYSIM_INLINE void release(UnitId unit) {
        if (sizes_) sizes_->remove(unit);
        for (Nearby& nearby : nearby_) nearby.remove(unit);
        units_.release(unit);
    }

    POLYSIM_INLINE void join(UnitId unit, Link link) {
        if (keeps_track_) {
            if (sizes_) sizes_->before_join(unit, link.other());
            for (Nearby& nearby : nearby_) nearby.before_join(unit, link.other());
        }
        units_.join(unit, link);
    }

    POLYSIM_INLINE void cut(UnitId unit, Link link) {
        units_.cut(unit, link);
        if (sizes_) sizes_->after_cut(unit, link.other());
    }

    // A reaction between sites.
    template <bool reports>
    POLYSIM_INLINE void react(Step& step) {
        auto& [a, b] = step.sides;
        move<reports>(a);
        if (b.from != Model::no_pool) move<reports>(b);
        if (model_.recipe.reactions[step.reaction].bonds) join(a.unit, {b.unit, 2 * step.reaction});
    }

    POLYSIM_INLINE bool is_allowed(uint32_t channel, const Step& step, uint32_t distance) {
        const Mechanism& how = model_.recipe.reactions[step.reaction].how;
        if (!how.reads_sizes && !how.is_law_local) return true;
        const auto size = [&](const Held& held) { return sizes_ ? sizes_->of(held.unit) : 1; };
        return referee->accepts(
            channel, {double(size(step.sides[0])), double(size(step.sides[1])), double(distance)});
    }

    // One of the unit's bonds whose half is of that type.
    POLYSIM_INLINE Link pick_link(UnitId unit, SiteType half) {
        const SiteType* const halves = model_.recipe.halves.data();
        const auto links = units_.links(unit);
        uint64_t count = 0;
        for (const Link& link : links) count += halves[link.tag()] == half;
        const Link* link = links.data();
        for (uint64_t skipped = count > 1 ? random_.below(count) : 0;; ++link)
            if (halves[link->tag()] == half && skipped-- == 0) return *link;
    }

    bool can_break(uint32_t reaction, uint32_t side, UnitId unit, Link link) const {
        return model_.next(units_[unit].pool, {reaction, side}) != Model::no_pool &&
               (!model_.recipe.reactions[reaction].how.partner ||
                model_.next(units_[link.other()].pool, {reaction, Role::partner}) !=
                    Model::no_pool);
    }

    bool try_step(uint32_t channel, Step step) {
        const Reaction& reaction = model_.recipe.reactions[step.reaction];
        const size_t last = reaction.reactants.size() - 1;
        if (step.sides[last].to == Model::no_pool) return false;
        pick(step);
        if (reaction.how.action == Action::leave) return try_to_leave(step.sides[0]);
        if (reaction.how.action == Action::plain) {
            if (!is_allowed(channel, step, 0)) return false;
            return react<true>(step), true;
        }
        const Link link = pick_link(step.sides[last].unit, reaction.reactants[last].site);
        if (last > 0 && link.other() == step.sides[0].unit) return false;
        return is_allowed(channel, step, 0) && try_to_break(step, last, link);
    }

    bool try_nearby(uint32_t channel, Step step) {
        const std::optional<Nearby::Pair> pair = nearby_of_[channel]->pick(random_);
        if (!pair) return false;
        const Reaction& reaction = model_.recipe.reactions[step.reaction];
        UnitId unit = pair->unit;
        Link link = pair->link;
        if (reaction.breaking && model_.recipe.halves[link.tag()] != reaction.reactants[1].site)
            link = {std::exchange(unit, link.other()), link.tag() ^ 1};
        step.sides = {held(pair->anchor, {step.reaction, 0}), held(unit, {step.reaction, 1})};
        if (!is_allowed(channel, step, pair->distance)) return false;
        if (reaction.breaking) return try_to_break(step, 1, link);
        return react<true>(step), true;
    }

    POLYSIM_INLINE Held held(UnitId unit, Role role) const {
        return {units_[unit].pool, model_.next(units_[unit].pool, role), unit};
    }

    // The side `last` has the bond, which it sees as `link`, and any side before it has the site.
    POLYSIM_INLINE bool try_to_break(Step& step, size_t last, Link link) {
        Held &site = step.sides[0], &own = step.sides[last];
        if (!model_.recipe.reactions[step.reaction].how.partner) {
            cut(own.unit, link);
            move<true>(own), move<true>(site);
            return join(site.unit, link), true;
        }
        Held other = held(link.other(), {step.reaction, Role::partner});
        if (other.to == Model::no_pool) return false;
        // A site may help to break a bond of its own unit, which then moves twice.
        if (last > 0) {
            move<true>(site);
            if (site.unit == own.unit) own = held(own.unit, {step.reaction, 1});
            if (site.unit == other.unit) other = held(other.unit, {step.reaction, Role::partner});
        }
        cut(own.unit, link);
        move<true>(own), move<true>(other);
        return true;
    }

    bool try_to_leave(const Held& picked) {
        if (picked.unit == no_unit) {
            outcome_.departed.push_back(uint16_t(pools_[picked.from].species));
            return report(picked.from, -1), true;
        }
        const uint64_t rank = rank_of(picked.unit);
        for (ball_.start(picked.unit); !ball_.is_whole();) {
            const size_t known = ball_.visits().size();
            ball_.grow();
            for (const auto& visit : ball_.visits().subspan(known))
                if (rank_of(visit.unit) < rank) return false;
        }
        for (const auto& visit : ball_.visits()) {
            outcome_.departed.push_back(units_.species(visit.unit));
            report(units_[visit.unit].pool, -1);
            lists_.remove(visit.unit);
            release(visit.unit);
        }
        return true;
    }

    const Pool* const pools_;
    Key key_;
    Random random_;
    Units units_;
    Lists lists_;
    Ball ball_;
    Survey survey_;
    std::vector<Step> steps_;
    std::optional<Sizes> sizes_;
    std::vector<Nearby> nearby_;
    std::vector<Nearby*> nearby_of_;  // by channel; null without a distance
    bool keeps_track_;                // of sizes or of pairs
    mutable size_t most_bonds_ = 0;
    uint32_t largest_ = 0;  // as the counter has it
};

}  // namespace

std::unique_ptr<Topology> make_live(const Model& model) {
    return std::make_unique<Live>(model);
}

}  // namespace polysim
