#include "graphs/moments.h"

#include <cmath>

#include "graphs/disjoint_sets.h"

namespace polysim {
namespace {

// Neumaier's compensated sum. When a huge molecule leaves the sol, what remains must stay right.
class Sum {
  public:
    void add(double term) {
        const double next = sum_ + term;
        lost_ += std::abs(sum_) >= std::abs(term) ? (sum_ - next) + term : (term - next) + sum_;
        sum_ = next;
    }
    double value() const { return sum_ + lost_; }

  private:
    double sum_ = 0, lost_ = 0;
};

struct Molecule {
    double mass;
    uint32_t cycles;
};

struct Totals {
    double molecules = 0;
    Sum mass, mass_squared, gel_mass;

    void count(const Molecule& molecule, double sign) {
        if (molecule.cycles >= gel_cycle_rank) return gel_mass.add(sign * molecule.mass);
        molecules += sign;
        mass.add(sign * molecule.mass);
        mass_squared.add(sign * molecule.mass * molecule.mass);
    }
};

}  // namespace

std::vector<Moments> moments_at(const std::vector<LogMark>& marks, const BondLog& log,
                                const Model& model, const Poll& poll) {
    std::vector<Moments> series;
    if (marks.empty()) return series;

    DisjointSets sets;
    sets.reset(marks.back().fragments);
    Buffer<Molecule> molecules;  // by root fragment
    Totals totals;
    std::vector<int64_t> units(model.recipe.species.size());
    LogMark done{};
    for (const LogMark& mark : marks) {
        poll(1.0);
        polled_loop(mark.fragments - done.fragments, poll, [&](size_t i) {
            const Addition& root = model.additions[log.roots[done.fragments + i]];
            ++units[root.species];
            molecules.push_back({root.mass, 0});
            totals.count(molecules.back(), +1);
        });
        polled_loop(mark.growths - done.growths, poll, [&](size_t i) {
            const Addition& addition = model.additions[log.additions[done.growths + i]];
            ++units[addition.species];
            Molecule& molecule = molecules[sets.root(log.grown[done.growths + i])];
            totals.count(molecule, -1);
            molecule.mass += addition.mass - addition.mass_loss;
            totals.count(molecule, +1);
        });
        polled_loop(mark.links - done.links, poll, [&](size_t i) {
            const Link& link = log.links[done.links + i];
            uint32_t root = sets.root(link.first.fragment);
            const uint32_t other = sets.root(link.last.fragment);
            Molecule joined = molecules[root];
            totals.count(joined, -1);
            if (other == root) {
                ++joined.cycles;
            } else {
                totals.count(molecules[other], -1);
                joined.mass += molecules[other].mass;
                joined.cycles += molecules[other].cycles;
                root = sets.join(root, other);
            }
            joined.mass -= model.recipe.reactions[link.reaction].mass_loss;
            totals.count(molecules[root] = joined, +1);
        });
        done = mark;
        series.push_back({totals.molecules, totals.mass.value(), totals.mass_squared.value(),
                          totals.gel_mass.value(), units});
    }
    return series;
}

}  // namespace polysim
