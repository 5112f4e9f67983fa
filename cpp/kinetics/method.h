#pragma once

#include "kinetics/laws.h"
#include "kinetics/search.h"
#include "topology/topology.h"

namespace polysim {

// How events are decided. Each way is exact, and they differ only in speed.
enum class Method {
    automatic,
    alone,  // likewise, but never in lanes, for callers that want only a few copies
    // Tests force one of these, with its thresholds lowered so that the smallest reactor takes it.
    steps,
    picks,
    leaps,
    lanes,
};

// How many events each way has decided.
struct Paths {
    uint64_t steps = 0;   // one at a time, from the propensities
    uint64_t picks = 0;   // one at a time, from ceilings
    uint64_t runs = 0;    // many of one channel in a leap
    uint64_t blocks = 0;  // likewise, of several channels
    uint64_t cycles = 0;  // likewise, of two channels that undo each other
    uint64_t lanes = 0;   // in step with other reactors
};

// How far a call may go. Where a run is cut into calls has no effect on it.
struct Reach {
    uint64_t events;            // of the watched channels
    const uint8_t* is_watched;  // by channel
    double horizon;
};

// The work of a method in its present turn. The cost is reckoned in rough nanoseconds from counts
// alone, so it is the same on every machine.
struct Effort {
    uint64_t steps = 0, events = 0, cost = 0;
};

// One way to decide which channels fire and when, from the counts alone.
//
// Waits have no memory, so a method may drop what it has drawn about later picks at any moment
// that does not depend on them, and another may carry on from there.
class Kinetics {
  public:
    virtual ~Kinetics() = default;

    // Call before the first step, and whenever another method has changed the contents.
    virtual void take_over() = 0;
    // Call after a feed, before the news are cleared.
    virtual void restart() = 0;
    // Returns false if it stopped at the horizon. It also stops when its turn is over.
    virtual bool advance(Reach reach, Effort& effort, Paths& paths) = 0;

    // A channel that has fired, and of which the topology hears only at the next `restart`.
    virtual std::optional<uint32_t> untold() const { return {}; }

    const uint64_t steps_in_turn;

  protected:
    Kinetics(Contents& contents, Topology& topology, Random& random, uint64_t turn)
        : steps_in_turn(turn),
          model_(contents.model()),
          contents_(contents),
          topology_(topology),
          random_(random) {}

    template <class Visit>
    void for_each_in_news(Visit visit) const {
        for (const auto& [species, molecules] : contents_.news)
            for (Change change : model_.charges[species]) visit(change.counter);
    }

    enum class Fired { nothing, flow, event };

    // All that one pick of any channel does. `changed(counter)` follows each change. The clock of
    // the contents must be the pick's.
    template <class Changed>
    Fired fire(uint32_t channel, Changed changed) {
        const auto moves = choose_moves(model_, channel, contents_.counts.data(), random_);
        const Route& route = model_.routes[channel];
        const Reaction& reaction = model_.recipe.reactions[route.reaction];
        if (route.is_tried) {
            const Outcome& outcome = topology_.attempt(channel, moves);
            for (const auto [counter, by] : outcome.changes.span()) contents_.counts[counter] += by;
            for (const auto& change : outcome.changes.span()) changed(change.counter);
            for (uint16_t species : outcome.departed.span()) contents_.depart(species);
            contents_.failures = outcome.is_accepted ? 0 : contents_.failures + 1;
            if (!outcome.is_accepted) return ++contents_.non_events, Fired::nothing;
        } else if (!reaction.how.is_flow()) {
            topology_.queue(channel, moves);
            for (Range range : {model_.channels[channel].all_changes,
                                model_.moves[moves[0]].changes, model_.moves[moves[1]].changes})
                for (const auto [counter, by] : model_.changes_in(range)) {
                    contents_.counts[counter] += by;
                    changed(counter);
                }
        }
        if (!reaction.produces.empty()) {
            for (const auto& [species, molecules] : reaction.produces)
                contents_.charge(species, molecules);
            for_each_in_news(changed);
            topology_.charge(contents_.news);
        }
        contents_.non_events += reaction.how.is_flow();
        return reaction.how.is_flow() ? Fired::flow : Fired::event;
    }

    const Model& model_;
    Contents& contents_;
    Topology& topology_;
    Random& random_;
};

}  // namespace polysim
