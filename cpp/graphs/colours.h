#pragma once

#include "graphs/graphs.h"

namespace polysim {

// The units of one graph that look alike from a number of bonds away.
struct Colour {
    int32_t species, count, degree;
    // Bonds to another species, leaving out the bonds of units that have only one.
    int32_t unlike;
};

// Each colour has one arc for each bond of one of its units: from the neighbour's colour (`first`)
// to itself (`last`). Colour numbers are local to their graph.
struct Colouring {
    Buffer<Colour> colours;
    Buffer<int64_t> colour_offsets;
    Buffer<Edge> arcs;
    Buffer<int64_t> arc_offsets;
};

// Colour refinement, from species, degree and unlike bonds. After `rounds` rounds, the units of
// one colour get the same state from that many layers of message passing. Without `merge`, each
// unit is a colour. Throws std::invalid_argument if an offset or an edge is out of range.
Colouring refine_colours(const GraphsView& graphs, uint32_t rounds, bool merge);

}  // namespace polysim
