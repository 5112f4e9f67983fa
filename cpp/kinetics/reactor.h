#pragma once

#include <memory>

#include "kinetics/judge.h"
#include "kinetics/leaper.h"

namespace polysim {

// One well-stirred reactor. Leaps take turns with single events, by which has lately been cheaper.
class Reactor {
  public:
    Reactor(const Model& model, Method method);

    // Back to the recipe's first moment, keeping the memory.
    void reset(const Key& key, bool needs_time);

    // Call after anything has been fed.
    void take_news();

    // Returns false if it stopped at the horizon. It returns within milliseconds in any case.
    // On the way it turns the windows of inflows, up to and at the horizon.
    bool react(Reach reach);

    // Brings the topology up to date for a look, which leaves the run as it is, or for good.
    void show();
    void settle();

    Contents& contents() { return contents_; }
    const Contents& contents() const { return contents_; }
    double volume(double time) { return laws_ ? laws_->volume(time) : 1; }
    Topology& topology() { return *topology_; }
    uint64_t cost() const { return cost_; }  // so far, in rough nanoseconds
    Paths paths;                             // since the reactor was made

    // Throws std::logic_error unless the counters, the ceilings and the pools agree.
    void check_invariants();

  private:
    void choose_method();
    void look_for_dead_end();

    Contents contents_;
    std::unique_ptr<Topology> topology_;
    Key key_;
    Random random_;
    std::unique_ptr<Laws> laws_;  // null if the recipe has no formula
    Judge judge_;
    uint64_t next_look_ = 0;  // after this many failures in a row
    // Either may be null.
    std::unique_ptr<Leaper> leaper_;
    std::unique_ptr<Kinetics> single_;
    Kinetics* current_ = nullptr;  // null before the first step
    Effort effort_;                // in this turn
    double other_cost_ = 0;        // for each event, when the idle method last had a turn
    int64_t patience_ = 0;         // the cost after which it gets another
    uint64_t cost_ = 0;
};

}  // namespace polysim
