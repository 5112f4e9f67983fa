#pragma once

#include <vector>

#include "graphs/graphs.h"

namespace polysim {

// All of these throw std::invalid_argument if an offset, an edge or a species is out of range.

// Adds each graph's units to its row of `counts`, which has `width` columns, one for each species.
// Reads the stretches if the species are not spelled out.
void count_species(const GraphsView& graphs, size_t width, int64_t* counts);

// For each graph, its units with more than two bonds.
void count_branch_points(const GraphsView& graphs, int64_t* counts);

// How often a pair of numbers occurs.
struct Cell {
    int64_t row, column, count;
};

// Over all the graphs. Only cells that are not empty are listed.
struct Arrangement {
    Buffer<Cell> dyads;    // bonds, by the species of their first and last unit
    Buffer<Cell> blocks;   // connected runs of one species, by that and their length
    Buffer<Cell> degrees;  // units, by their bonds as the first unit and as the last
};

Arrangement count_arrangement(const GraphsView& graphs);

}  // namespace polysim
