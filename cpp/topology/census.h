#pragma once

#include "support/disjoint_sets.h"
#include "topology/assembler.h"

namespace polysim {

// In a well-stirred reactor only the gel closes this many independent cycles. Two would be too
// few: with 400 chains, one reactor in a thousand has a small molecule with two.
inline constexpr uint32_t gel_cycle_rank = 3;

// Sums over the molecules that have a bond.
struct Moments {
    double molecules = 0, mass = 0, mass_squared = 0;  // of the sol
    double gel_mass = 0;
    std::vector<int64_t> units;  // by species, in sol and gel
};

// The moments of a run under way. Each record is read once, however often they are taken; the
// chains that are still growing are read each time.
class Census {
  public:
    explicit Census(const Model& model);

    Moments take(const Assembler& assembler, const Poll& poll);

  private:
    // Neumaier's compensated sum. When a huge molecule leaves the sol, the rest must stay right.
    struct Sum {
        double sum = 0, lost = 0;

        void add(double term);
        double value() const { return sum + lost; }
    };
    struct Molecule {
        double mass;
        uint32_t cycles;
    };
    struct Before {
        uint32_t root;
        double mass;
    };
    struct Totals {
        double molecules = 0;
        Sum mass, mass_squared, gel_mass;
        std::vector<int64_t> units;

        void count(const Molecule& molecule, double sign);
    };

    double weigh(const BondLog& log, size_t record, Totals& totals) const;
    void read(const BondLog& log, size_t record);

    const Model& model_;
    const Spelling spelling_;
    Buffer<uint32_t> clusters_;  // by record, as in MoleculeSorter
    DisjointSets sets_;
    Buffer<Molecule> molecules_;  // by root cluster
    Totals totals_;
    BondLog growing_;
    Buffer<Before> undo_;  // the masses that growing chains were added to
};

}  // namespace polysim
