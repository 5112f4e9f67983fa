#include "live/nearby.h"

namespace polysim {
namespace {

// The bucket b holds the bounds up to 2^b.
uint32_t bucket_of(float bound) {
    return uint32_t(std::max(int32_t((std::bit_cast<uint32_t>(bound) - 1) >> 23) - 126, 0));
}

}  // namespace

Nearby::Nearby(const Model& model, uint32_t channel, const Units& units, Outcome& outcome)
    : units_(units),
      outcome_(outcome),
      recipe_(model.recipe),
      reaction_(recipe_.reactions[model.routes[channel].reaction]),
      counter_(model.channels[channel].first),
      radius_(reaction_.distance->high),
      weights_(reaction_.how.by_distance),
      balls_{Ball(units), Ball(units)} {
    const double scale = Model::heaviest_pair / std::ranges::max(weights_);
    for (double& weight : weights_) weight *= scale;
    // Where a cycle can open, a pair can move apart, to a distance that has more weight.
    ceilings_ = weights_;
    for (size_t d = radius_; recipe_.half_types > 0 && d > 1; --d)
        ceilings_[d - 1] = std::max(ceilings_[d - 1], ceilings_[d]);

    const auto [first, second] = reaction_.how.halves;
    const int32_t near = reaction_.distance->near;
    for (const State& state : model.states) {
        const int32_t halves =
            (near != 1 ? state.count(first) : 0) + (near != 0 ? state.count(second) : 0);
        counts_.push_back(
            {uint32_t(state.count(reaction_.reactants[0].site)),
             uint32_t(reaction_.breaking ? halves : state.count(reaction_.reactants[1].site))});
    }
}

void Nearby::clear() {
    entries_.clear();
    for (auto& bucket : buckets_) bucket.clear();
    total_ = anchors_ = partners_ = 0;
}

void Nearby::set(UnitId unit, double exact) {
    Entry& entry = entries_[unit];
    const float old = entry.bound, bound = float(exact * (1 + 0x1p-22));
    if (old > 0 && bound > 0 && bucket_of(old) == bucket_of(bound)) {
        entry.bound = bound;
        return;
    }
    if (double(total_) + exact > 1e18)
        throw RunError("reactions." + reaction_.name + ".distance: it takes in too many pairs");
    const int64_t before = total_;
    if (old > 0) {
        Buffer<UnitId>& bucket = buckets_[bucket_of(old)];
        entries_[bucket[entry.place] = bucket.back()].place = entry.place;
        bucket.pop_back();
        total_ -= int64_t{1} << bucket_of(old);
    }
    if ((entry.bound = bound) > 0) {
        entry.place = uint32_t(buckets_[bucket_of(bound)].size());
        buckets_[bucket_of(bound)].push_back(unit);
        total_ += int64_t{1} << bucket_of(bound);
    }
    if (total_ != before) outcome_.add(counter_, total_ - before);
}

double Nearby::bound_for(Visits around) const {
    double weight = 0;
    for (const auto [unit, depth] : around) weight += counts_of(unit).partners * ceilings_[depth];
    return weight * counts_of(around[0].unit).anchors;
}

void Nearby::remove(UnitId unit) {
    anchors_ -= counts_of(unit).anchors, partners_ -= counts_of(unit).partners;
    set(unit, 0);
}

void Nearby::after_move(UnitId unit, uint32_t from) {
    if (unit >= entries_.size()) entries_.push_back({0, 0});
    const Counts before = from == Units::vacant ? Counts{} : counts_[from], now = counts_of(unit);
    if (now.anchors == 0 && before.anchors > 0) set(unit, 0);
    anchors_ += int64_t{now.anchors} - before.anchors;
    partners_ += int64_t{now.partners} - before.partners;
    if (anchors_ == 0 || partners_ == 0) return;
    if (now.anchors <= before.anchors && now.partners <= before.partners) return;
    const Visits around = balls_[0].fill(unit, radius_);
    if (now.partners > before.partners)
        for (const auto [other, depth] : around)
            if (const double sites = counts_of(other).anchors; sites * ceilings_[depth] > 0)
                raise(other, sites * (now.partners - before.partners) * ceilings_[depth]);
    if (now.anchors > before.anchors) set(unit, bound_for(around));
}

void Nearby::before_join(UnitId unit, UnitId other) {
    if (radius_ == 0 || anchors_ == 0 || partners_ == 0) return;
    balls_[0].start(unit), balls_[1].start(other);
    // Level by level, so that each side's units are fetched while the other's are read.
    for (uint32_t depth = 1; depth < radius_ && !(balls_[0].is_whole() && balls_[1].is_whole());
         ++depth)
        balls_[0].grow_to(depth), balls_[1].grow_to(depth);
    if (entries_.size() > cached_items)
        for (const Ball& ball : balls_)
            for (const auto& visit : ball.visits())
                if (counts_of(visit.unit).anchors) prefetch(&entries_[visit.unit]);
    raise_across(balls_[0].visits(), balls_[1].visits());
    raise_across(balls_[1].visits(), balls_[0].visits());
}

void Nearby::raise_across(Visits anchors, Visits partners) {
    layers_.clear();
    for (const auto [unit, depth] : partners) {
        const uint32_t sites = counts_of(unit).partners;
        if (sites == 0) continue;
        if (layers_.empty() || layers_.back().first != depth) layers_.emplace_back(depth, 0);
        layers_.back().second += sites;
    }
    uint32_t known = Ball::far;
    double weight = 0;
    for (const auto [unit, depth] : anchors) {
        if (layers_.empty() || depth + layers_[0].first >= radius_) break;
        const uint32_t sites = counts_of(unit).anchors;
        if (sites == 0) continue;
        if (std::exchange(known, depth) != depth) {
            weight = 0;
            for (const auto& [beyond, count] : layers_)
                if (depth + beyond < radius_) weight += count * ceilings_[depth + 1 + beyond];
        }
        if (weight > 0) raise(unit, sites * weight);
    }
}

// The pairs of the anchor at the centre of the first ball are laid end to end.
std::optional<Nearby::Pair> Nearby::pair_at(UnitId anchor, double target) {
    const double sites = counts_of(anchor).anchors;
    for (const auto [unit, depth] : balls_[0].visits()) {
        const double weight = sites * weights_[depth];
        if (weight == 0 || counts_of(unit).partners == 0) continue;
        if (!reaction_.breaking) {
            if ((target -= weight * counts_of(unit).partners) < 0)
                return Pair{anchor, unit, depth, {}};
            continue;
        }
        const int32_t near = reaction_.distance->near;
        for (const Link& link : units_.links(unit)) {
            const int32_t side = !link.is_first();
            if (recipe_.halves[link.tag()] != reaction_.how.halves[size_t(side)]) continue;
            // In an odd cycle both units can be equally near. Such a bond still counts once.
            const uint32_t beyond = balls_[0].depth_of(link.other());
            const bool counts = near < 0 ? beyond > depth || (beyond == depth && side == 0)
                                         : near == side && beyond >= depth;
            if (counts && (target -= weight) < 0) return Pair{anchor, unit, depth, link};
        }
    }
    return {};
}

std::optional<Nearby::Pair> Nearby::pick(Random& random) {
    uint64_t drawn = random.below(uint64_t(total_));
    size_t b = 0;
    for (; drawn >= buckets_[b].size() << b; ++b) drawn -= buckets_[b].size() << b;
    const UnitId anchor = buckets_[b][drawn >> b];
    const double target = random.uniform() * double(uint64_t{1} << b);
    if (target >= entries_[anchor].bound) return {};
    set(anchor, bound_for(balls_[0].fill(anchor, radius_)));
    return pair_at(anchor, target);
}

bool Nearby::has_any_pair() {
    for (const auto& bucket : buckets_)
        for (UnitId anchor : bucket.span())
            if (balls_[0].fill(anchor, radius_); pair_at(anchor, 0)) return true;
    return false;
}

void Nearby::check() {
    for (UnitId unit = 0; unit < units_.slots(); ++unit) {
        if (units_[unit].pool == Units::vacant) continue;
        balls_[0].fill(unit, radius_);
        if (pair_at(unit, entries_[unit].bound))
            throw std::logic_error("an anchor's pairs outweigh its bound");
    }
}

}  // namespace polysim
