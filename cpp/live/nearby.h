#pragma once

#include "live/ball.h"
#include "support/random.h"
#include "topology/topology.h"

namespace polysim {

// The pairs of one reaction with a distance.
//
// Each unit with the reaction's first site, an anchor, has a bound on the weight of all its pairs.
// A change nearby raises that bound by what it can have added, and nothing lowers it until the
// anchor is tried and its pairs are counted. Bounds are kept in buckets by powers of two, whose sum
// is the channel's counter.
class Nearby {
  public:
    // For a bond, `unit` is its nearer unit, which sees it as `link`.
    struct Pair {
        UnitId anchor, unit;
        uint32_t distance;
        Link link;
    };

    Nearby(const Model& model, uint32_t channel, const Units& units, Outcome& outcome);
    void clear();

    // Call when the unit has gone to its new pool. `from` is `Units::vacant` for a new unit.
    void after_move(UnitId unit, uint32_t from);
    void before_join(UnitId unit, UnitId other);
    void remove(UnitId unit);  // while it is still in its last pool

    // A pair in proportion to its weight, or none for a null event.
    std::optional<Pair> pick(Random& random);
    bool has_any_pair();

    // Throws std::logic_error if some anchor's pairs outweigh its bound.
    void check();

  private:
    struct Entry {
        float bound;
        uint32_t place;  // in its bucket
    };
    struct Counts {
        uint32_t anchors = 0, partners = 0;  // sites on one unit
    };
    using Visits = std::span<const Ball::Visit>;

    const Counts& counts_of(UnitId unit) const { return counts_[units_[unit].pool]; }
    void set(UnitId unit, double bound);
    void raise(UnitId unit, double by) { set(unit, entries_[unit].bound + by); }
    double bound_for(Visits around) const;
    void raise_across(Visits anchors, Visits partners);
    std::optional<Pair> pair_at(UnitId anchor, double target);

    const Units& units_;
    Outcome& outcome_;
    const Recipe& recipe_;
    const Reaction& reaction_;
    const uint32_t counter_, radius_;
    std::vector<double> weights_, ceilings_;  // by distance
    std::vector<Counts> counts_;              // by pool
    std::array<Ball, 2> balls_;
    std::vector<std::pair<uint32_t, double>> layers_;  // a depth, and the partners at it

    Buffer<Entry> entries_;  // by unit
    std::array<Buffer<UnitId>, 62> buckets_;
    int64_t total_ = 0;
    int64_t anchors_ = 0, partners_ = 0;  // sites on all units
};

}  // namespace polysim
