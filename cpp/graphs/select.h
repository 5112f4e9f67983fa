#pragma once

#include "graphs/graphs.h"
#include "support/poll.h"

namespace polysim {

// From graph `first` on, keeps only the graphs in which some unit has `degree` bonds or more, and
// of those at most `most`. They must be spelled out, with no stretches. Returns how many
// graphs it takes to find those.
size_t keep(Graphs& graphs, size_t first, uint32_t degree, uint64_t most, const Poll& poll);

// Copies the chosen graphs, numbered through all the parts in turn. The parts must have one form.
// Throws std::invalid_argument if a number or an offset is out of range.
Graphs gather(std::span<const GraphsView> parts, std::span<const int64_t> chosen);

}  // namespace polysim
