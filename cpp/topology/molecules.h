#pragma once

#include "support/disjoint_sets.h"
#include "support/poll.h"
#include "support/random.h"
#include "topology/bond_log.h"

namespace polysim {

// Sorts a log's records by molecule, with the molecules in random order, in linear time.
// Keeps its workspace between calls.
class MoleculeSorter {
  public:
    void sort(const BondLog& log, Random& random, const Poll& poll);

    // Gives back the memory of all but the results.
    void release();

    size_t cycles = 0;       // independent ones, in all molecules together
    Buffer<uint32_t> order;  // of the records; within a molecule they ascend
    Buffer<uint32_t> ends;   // by molecule: where its records end in `order`

  private:
    void find_clusters(const BondLog& log, const Poll& poll);
    void number_molecules(Random& random, const Poll& poll);
    void place_records(const Poll& poll);

    // A cluster is a fresh record and all that hangs from it. Links join clusters to molecules.
    DisjointSets clusters_;
    Buffer<uint32_t> labels_;  // by record: first its cluster, then its molecule
    uint32_t molecules_ = 0;
};

}  // namespace polysim
