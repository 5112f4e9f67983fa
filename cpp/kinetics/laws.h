#pragma once

#include "kinetics/contents.h"

namespace polysim {

// The rate laws of one reactor: their values now, and bounds that hold for a while.
//
// A channel's propensity is its own times the value of its law. A bound holds while the counts stay
// within their bands, and up to a time. A method thins by it, so a loose bound costs null events
// and nothing else. Those then make the next bounds tighter.
class Laws {
  public:
    explicit Laws(const Contents& contents);
    void reset();

    // Of the channel's law, or 1. Throws RunError unless it is finite and not negative.
    double value(uint32_t channel, double time);
    double volume(double time);
    // That a try of the channel succeeds, by what its law reads of the reactants. For a law that
    // reads them, `value` gives only its ceiling.
    double chance(uint32_t channel, Encounter encounter);

    // The caller sets these for `Model::law_counters`, before each call of `bound`.
    std::vector<Interval> bands;

    // Bounds all laws, from the reactor's clock on. If that fails and `may_narrow`, it returns
    // false, to be called again with bands of no width. Throws RunError if a law has no value now
    // or no bound, unless its reactions lack a reactant.
    bool bound(bool may_narrow);
    Interval range(uint32_t channel) const { return ranges_[model_.routes[channel].law]; }
    double until() const { return until_; }
    // Whether some bound holds only as long as a reactant is absent.
    bool is_any_suspended() const { return is_any_suspended_; }

    // Call when the clock has reached `until`.
    void expire() { span_ *= 2; }
    // Call after a null event. Returns true if the laws should be bounded anew.
    bool note_null();
    // What is left of a band's usual width, for a counter that a law reads.
    int64_t narrowed(int64_t width) const { return width >> narrowing_; }

  private:
    enum class Fit { good, may_be_negative, unbounded };

    double evaluate(uint32_t term);
    double evaluate_now(uint32_t term, double time);
    Interval enclose_leaf(const Formulas::Term& term, Interval time) const;
    Interval sites_within(SiteType type) const;
    Fit enclose(Interval time, uint32_t& worst);
    bool may_fire(uint32_t law) const;
    [[noreturn]] void refuse(uint32_t law, double time, bool is_unbounded);
    [[noreturn]] void refuse(uint32_t reaction, uint32_t term, double time, bool is_unbounded);

    const Contents& contents_;
    const Model& model_;
    const Formulas& formulas_;

    // By term. A value is valid if its stamp is the present one.
    std::vector<double> values_;
    std::vector<uint64_t> stamps_;
    std::vector<Interval> enclosures_;
    uint64_t stamp_ = 0;
    double time_ = 0;
    Encounter encounter_;

    std::vector<Interval> ranges_;  // by law
    double span_ = 0, until_ = never;
    bool is_any_suspended_ = false;
    uint32_t nulls_ = 0, bounds_ = 0, narrowing_ = 0;
    uint64_t events_before_ = 0;
};

}  // namespace polysim
