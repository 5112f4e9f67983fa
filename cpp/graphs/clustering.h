#pragma once

#include <array>

#include "graphs/graphs.h"

namespace polysim {

// How alike the units of one graph are, over about 3, 15 and 70 bonds. Each pair of units with two
// bonds counts with a weight that falls geometrically with its distance. A graph with cycles is
// measured along a breadth-first tree, and only the four commonest species are told apart.
struct Clustering {
    // 0 for a random copolymer and for a homopolymer; near 1 for long blocks.
    std::array<float, 3> correlation;
    // The same, in units of about its scatter among random copolymers of this size.
    std::array<float, 3> significance;
};

// Throws std::invalid_argument if an offset or an edge is out of range.
Buffer<Clustering> measure_clustering(const GraphsView& graphs);

}  // namespace polysim
