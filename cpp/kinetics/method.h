#pragma once

#include "kinetics/contents.h"
#include "kinetics/search.h"
#include "topology/topology.h"

namespace polysim {

// How the next events are decided. Each way is exact, and they differ only in speed.
// Tests force one, with its thresholds lowered so that the smallest reactor takes it.
enum class Method { automatic, picks, leaps, lanes };

// How many events each way has decided.
struct Paths {
    uint64_t picks = 0;   // one at a time
    uint64_t runs = 0;    // many of one channel in a step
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

// The work of a method since it last reported. The cost is reckoned in rough nanoseconds from
// counts alone, so it is the same on every machine.
struct Effort {
    uint64_t steps = 0, events = 0, cost = 0;
};

// Does to the counts what one event of any channel does, and returns its moves.
// `changed(counter)` follows each change.
template <class Changed>
std::array<uint32_t, 2> fire(uint32_t channel, Contents& contents, Random& random,
                             Changed changed) {
    const Model& model = contents.model();
    const auto moves = choose_moves(model, channel, contents.counts.data(), random);
    const std::array ranges{model.channels[channel].all_changes, model.moves[moves[0]].changes,
                            model.moves[moves[1]].changes};
    for (Range range : ranges)
        for (const auto [counter, by] : model.changes_in(range)) contents.counts[counter] += by;
    for (Range range : ranges)
        for (Change change : model.changes_in(range)) changed(change.counter);
    for (const auto& [species, molecules] :
         model.recipe.reactions[model.routes[channel].reaction].produces)
        contents.charge(species, molecules);
    return moves;
}

}  // namespace polysim
