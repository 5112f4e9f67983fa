#pragma once

#include "graphs/graphs.h"

namespace polysim {

// Some graphs laid out as one, for message passing.
struct Joined {
    Buffer<uint8_t> features;  // a row for each node
    Buffer<int64_t> arcs;      // the sources of both directions of each bond, and then the targets
    Buffer<int64_t> membership;  // each node's graph
};

// `features` has a row of `width` bytes for each species.
// Throws std::invalid_argument if an offset, an edge or a species is out of range.
Joined join_for_batch(const GraphsView& graphs, std::span<const uint8_t> features, size_t width);

}  // namespace polysim
