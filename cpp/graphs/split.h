#pragma once

#include "graphs/bond_log.h"
#include "graphs/disjoint_sets.h"
#include "graphs/graphs.h"
#include "model/model.h"
#include "support/poll.h"
#include "support/random.h"

namespace polysim {

// Turns a bond log into graphs, in linear time. Keeps its workspace between calls.
// A graph lists its fragments one after another, and its links after their bonds.
class Splitter {
  public:
    explicit Splitter(const Model& model) : model_(model) {}

    // Appends the molecules in random order. Throws RunError if one has no mass left.
    void split(const BondLog& log, Random& random, Graphs& graphs, const Poll& poll);

  private:
    struct Molecule {
        uint32_t nodes, edges;            // first the totals, then how many are placed
        uint32_t first_node, first_edge;  // counted from this log's first
        double mass;
    };
    struct Fragment {
        uint32_t molecule, first_node;  // the node's number within the graph
    };
    struct Target {
        uint16_t* species;
        Edge* edges;
    };

    void find_molecules(const BondLog& log, const Poll& poll);
    void measure(const BondLog& log, const Poll& poll);
    Target lay_out(Random& random, Graphs& graphs, const Poll& poll);
    void place_fragments(bool sorts, const Poll& poll);
    void sort_additions(const BondLog& log, Target target, const Poll& poll);
    void write_fragments(const BondLog& log, const Addition* only, Target target, const Poll& poll);
    void write_links(const BondLog& log, Target target, const Poll& poll);
    void write_masses(Graphs& graphs, const Poll& poll);

    const Model& model_;
    DisjointSets sets_;
    Buffer<Fragment> fragments_;
    Buffer<uint32_t> cursors_;  // by fragment: its growths or, once sorting, where the next goes
    Buffer<Molecule> molecules_;
    Buffer<uint32_t> order_;  // of the molecules
};

}  // namespace polysim
