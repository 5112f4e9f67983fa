#pragma once

#include "graphs/graphs.h"
#include "support/poll.h"

namespace polysim {

// For each graph, the mean squared radius of gyration of equal beads on ideal springs, in squared
// bond lengths. Reads the stretches if there are any. It is exact, except for what a large gel has
// left when all that is cheap has been eliminated, which is sampled to 0.5%.
//
// Throws std::invalid_argument if a graph is out of range or not connected.
void measure_gyration(const GraphsView& graphs, double* sizes, const Poll& poll);

}  // namespace polysim
