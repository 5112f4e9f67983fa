#pragma once

#include <memory>

#include "graphs/graphs.h"
#include "model/model.h"
#include "support/random.h"
#include "topology/census.h"

namespace polysim {

// Which of a reactor's molecules become graphs.
struct Selection {
    uint64_t most;
    uint32_t min_degree;  // only those in which some unit has this many bonds
};

// What a reactor made, of which the graphs may be only a part.
struct Harvest {
    size_t molecules = 0;
    size_t examined = 0;  // for the selection, before it was full
    // Of all the molecules. Both may be 0 if none is a gel.
    double mass = 0, gel_mass = 0;
};

// How large a run has grown.
struct Extent {
    double bytes;    // at the peak, were it to end now, with its graphs but nothing spelled out
    double records;  // things that have 31-bit numbers
    double bonds;    // rises with every bond
};

// The unit at a place in one pool, which has gone to another.
struct Shift {
    uint32_t from, to;
    size_t place;
};

// What came of trying a channel. Even a null event can change a counter.
struct Outcome {
    struct Change {
        uint32_t counter;
        int64_t by;
    };

    bool is_accepted = false;
    Buffer<Change> changes;
    Buffer<uint16_t> departed;  // the species of each unit that has left the reactor

    void clear() { changes.clear(), departed.clear(); }
    POLYSIM_INLINE void add(uint32_t counter, int64_t by) { changes.push_back({counter, by}); }
};

// What a topology asks of the kinetics.
class Referee {
  public:
    // Whether the channel's rate law lets these reactants react.
    virtual bool accepts(uint32_t channel, Encounter encounter) = 0;
    virtual int64_t count(uint32_t pool) const = 0;

  protected:
    ~Referee() = default;
};

// Deals events to units, keeps their bonds, and in the end makes graphs of them.
//
// Most rates depend on the pools' sizes alone, so events can wait in a queue, as steps. Knowing
// them ahead lets each unit be fetched before it is needed. When the queue is played has no effect.
class Topology {
  public:
    static constexpr size_t max_at_once = 256;

    // The kind that suits the model.
    static std::unique_ptr<Topology> make(const Model& model);
    virtual ~Topology() = default;

    // Back to an empty reactor, keeping the memory.
    virtual void reset(const Key& key) = 0;

    // Room for the next steps, which the caller fills at once. A channel that is not searched is a
    // step by its own number.
    POLYSIM_INLINE std::span<uint16_t> queue(size_t steps) {
        if (queued_ + steps > queue_size) flush();
        return {queue_ + (queued_ += steps) - steps, steps};
    }
    // One event of any channel.
    void queue(uint32_t channel, std::array<uint32_t, 2> moves);
    // A run of one step.
    virtual void repeat(uint32_t step, uint64_t times);
    // Takes in the molecules that are listed, and clears the news.
    void charge(Amounts& news);
    // Plays the queue. All that follows needs this first.
    POLYSIM_INLINE void flush() {
        if (queued_ > 0) play({queue_, std::exchange(queued_, 0)});
    }

    // For a channel whose propensity is only a ceiling, or whose effect depends on its units.
    // It picks them at once, and the caller applies the outcome.
    virtual const Outcome& attempt(uint32_t channel, std::array<uint32_t, 2> moves);
    // Whether a tried channel with some propensity can succeed. This may look at every unit.
    virtual bool can_fire(uint32_t /* channel */) { return true; }
    Referee* referee = nullptr;
    // Steps of `Model::unzipping` that were played and found no unit. The reader clears it.
    uint64_t failed_steps = 0;

    // What a look counts beyond the steps that have been played.
    std::vector<Shift> supposed;

    virtual Moments take_census(const Poll& poll) = 0;
    // By species: adds the mass of the movable groups on its listed molecules that have no bond.
    virtual void add_loose_groups(std::span<double>) const {}
    virtual Extent extent() const = 0;
    // The most units that a growing chain has in a row. It may be out of date by a few percent.
    virtual double longest_chain() = 0;
    virtual size_t units_in(uint32_t pool) const = 0;  // that is stored

    // Throws std::logic_error if its records disagree.
    virtual void check() {}

    // Ends the run. Appends molecules in random order. Lowers
    // `unbonded`, for each listed species, by its molecules that have a bond. With `is_last`,
    // memory is given back as soon as it has served.
    // Throws RunError if a molecule is too large, or has no mass left.
    virtual Harvest finish(Selection selection, bool is_last, Graphs& graphs,
                           std::span<int64_t> unbonded, const Poll& poll) = 0;

  protected:
    static constexpr size_t queue_size = 2 * max_at_once;

    explicit Topology(const Model& model) : model_(model) {}

    // The reaction and the moves of each step are set once, or for a searched channel each time.
    size_t step_count() const;
    void define_fixed_steps();
    virtual void define(size_t step, uint32_t reaction, std::array<uint32_t, 2> moves) = 0;
    virtual void play(std::span<const uint16_t> steps) = 0;
    virtual void add_listed(uint32_t /* species */, int64_t /* molecules */) {}

    // Adds to the outcome that a pool has gained or lost a unit.
    POLYSIM_INLINE void report(uint32_t pool, int sign) {
        for (const auto [counter, by] : model_.changes_in(model_.pools[pool].weights))
            outcome_.add(counter, sign * by);
    }

    const Model& model_;
    Outcome outcome_;

  private:
    uint16_t queue_[queue_size];
    size_t queued_ = 0;
};

std::unique_ptr<Topology> make_chains(const Model& model);
std::unique_ptr<Topology> make_clusters(const Model& model);
std::unique_ptr<Topology> make_live(const Model& model);

// Throws RunError unless a graph can have this size and mass.
POLYSIM_INLINE void check_molecule(int64_t units, double mass) {
    if (double(units) > max_units_in_molecule)
        throw RunError(
            "one molecule has more than 2 billion units, which is the limit; lower the counts (or "
            "reactor.molecules), or stop earlier with [stop]");
    if (!(mass > 0))
        throw RunError("mass_loss takes all of a molecule's mass; lower it, in g/mol per bond");
}

}  // namespace polysim
