#pragma once

#include "live/ball.h"
#include "support/disjoint_sets.h"
#include "topology/sites.h"
#include "topology/topology.h"

namespace polysim {

// Finds the molecules among live units, in linear time, for a census or for graphs. Keeps its
// workspace between calls.
class Survey {
  public:
    Survey(const Model& model, const Units& units);

    // `groups` has, for some units, the mass of groups beyond those of their pools.
    Moments census(std::span<const std::pair<UnitId, double>> groups, const Poll& poll);

    // As Topology::finish.
    Harvest write(const Key& key, Selection selection, Graphs& graphs, const Poll& poll);

  private:
    void find_molecules(const Poll& poll);
    void join_all(bool closes_loops, const Poll& poll);
    bool is_on_short_cycle(UnitId unit, const Link& link);
    void weigh(const Poll& poll);
    void sort_units(const Key& key, const Poll& poll);
    void write_molecule(size_t begin, size_t end, Graphs& graphs, SiteRows& sites,
                        const Poll& poll);

    struct Molecule {
        double mass;
        uint32_t units;
        uint32_t long_cycles;  // counted only as far as the rule for a gel needs

        bool is_gel() const { return long_cycles >= gel_cycle_rank; }
    };
    struct Closure {
        UnitId unit;
        uint32_t link;  // its place among that unit's
    };

    const Model& model_;
    const Units& units_;
    std::vector<uint8_t> closes_loop_;  // by reaction
    std::vector<double> losses_;        // by reaction
    uint32_t longest_loop_ = 0;         // the highest distance at which one can close
    bool may_any_bond_be_a_loop_ = false;
    Ball ball_;

    DisjointSets sets_;  // in the end, each unit's parent is its molecule
    Buffer<Closure> closures_;
    Buffer<Molecule> molecules_;
    Buffer<uint32_t> order_, starts_;  // molecules at random; by molecule, where its units begin
    Buffer<UnitId> sorted_;
    Buffer<uint32_t> places_;  // by unit, in `sorted_`
};

}  // namespace polysim
