#pragma once

#include "graphs/graphs.h"

namespace polysim {

// What bears load in a gel: its largest part that no single unit cuts in two. All else hangs from
// that at one unit, and relaxes.
struct Elastic {
    double strands;    // between units with three or more bonds in that part
    double junctions;  // those units
    double doubled;    // strands between two junctions that an earlier one joins too
    double dangling;   // the share of the units' mass outside that part
};

// `masses` is by species. Throws std::invalid_argument if an edge or a species is out of range.
Elastic find_elastic(std::span<const uint16_t> species, std::span<const Edge> edges,
                     std::span<const double> masses);

}  // namespace polysim
