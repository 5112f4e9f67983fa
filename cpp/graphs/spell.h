#pragma once

#include "graphs/graphs.h"
#include "support/poll.h"

namespace polysim {

// These write out a column from the stretches. They throw std::invalid_argument unless those
// agree with the offsets.
Buffer<uint16_t> spell_species(const GraphsView& graphs, const Poll& poll);
Buffer<Edge> spell_edges(const GraphsView& graphs, const Poll& poll);

}  // namespace polysim
