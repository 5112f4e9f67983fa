#pragma once

#include <vector>

#include "support/disjoint_sets.h"
#include "support/poll.h"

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

// Keeps the moments up to date as it is told of parts of molecules, and of bonds between them.
class Census {
  public:
    explicit Census(size_t species) : units(species) {}

    // Parts are numbered in turn.
    uint32_t add_part(double mass);
    void add_mass(uint32_t part, double mass);
    void join(uint32_t part, uint32_t other, double mass_loss);

    // Between `mark` and `undo`, these count for the time being.
    void mark();
    void add_loose(double mass) { totals_.count({mass, 0}, +1); }
    void add_loose(uint32_t part, double mass);
    void undo();

    Moments moments() const;

    std::vector<int64_t> units;  // by species; the caller counts them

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
    struct Totals {
        double molecules = 0;
        Sum mass, mass_squared, gel_mass;

        void count(const Molecule& molecule, double sign);
    };
    struct Before {
        uint32_t root;
        double mass;
    };

    DisjointSets parts_;
    Buffer<Molecule> molecules_;  // by root part
    Totals totals_, marked_totals_;
    std::vector<int64_t> marked_units_;
    Buffer<Before> marked_masses_;
};

}  // namespace polysim
