#include "topology/census.h"

#include <cmath>

namespace polysim {

void Census::Sum::add(double term) {
    const double next = sum + term;
    lost += std::abs(sum) >= std::abs(term) ? (sum - next) + term : (term - next) + sum;
    sum = next;
}

void Census::Totals::count(const Molecule& molecule, double sign) {
    if (molecule.cycles >= gel_cycle_rank) return gel_mass.add(sign * molecule.mass);
    molecules += sign;
    mass.add(sign * molecule.mass);
    mass_squared.add(sign * molecule.mass * molecule.mass);
}

uint32_t Census::add_part(double mass) {
    molecules_.push_back({mass, 0});
    parts_.grow_to(molecules_.size());
    totals_.count(molecules_.back(), +1);
    return uint32_t(molecules_.size() - 1);
}

void Census::add_mass(uint32_t part, double mass) {
    Molecule& molecule = molecules_[parts_.root(part)];
    totals_.count(molecule, -1);
    molecule.mass += mass;
    totals_.count(molecule, +1);
}

void Census::join(uint32_t part, uint32_t other, double mass_loss) {
    const uint32_t a = parts_.root(part), b = parts_.root(other);
    Molecule joined = molecules_[a];
    totals_.count(joined, -1);
    if (a != b) totals_.count(molecules_[b], -1);
    joined.mass += (a == b ? 0 : molecules_[b].mass) - mass_loss;
    joined.cycles += a == b ? 1 : molecules_[b].cycles;
    totals_.count(molecules_[parts_.join(a, b)] = joined, +1);
}

void Census::mark() {
    marked_totals_ = totals_;
    marked_units_ = units;
}

void Census::add_loose(uint32_t part, double mass) {
    const uint32_t root = parts_.root(part);
    marked_masses_.push_back({root, molecules_[root].mass});
    add_mass(root, mass);
}

void Census::undo() {
    totals_ = marked_totals_;
    units = marked_units_;
    while (marked_masses_.size() > 0) {
        const auto [root, mass] = marked_masses_.pop_back();
        molecules_[root].mass = mass;
    }
}

Moments Census::moments() const {
    return {totals_.molecules, totals_.mass.value(), totals_.mass_squared.value(),
            totals_.gel_mass.value(), units};
}

}  // namespace polysim
