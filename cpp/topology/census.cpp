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

Census::Census(const Model& model) : model_(model), spelling_(model) {
    totals_.units.resize(model.recipe.species.size());
}

// Counts the record's units, and returns the mass that it adds.
double Census::weigh(const BondLog& log, size_t number, Totals& totals) const {
    const Record& record = log.records[number];
    const auto add_unit = [&](uint32_t species) {
        ++totals.units[species];
        return model_.recipe.species[species].mass;
    };
    double mass = record.is_fresh() ? add_unit(record.anchor - fresh) : 0;
    spelling_.for_each_run(log.word(number), record.grown(), [&](uint32_t letter, uint32_t units) {
        totals.units[model_.letters[letter].species] += units;
        mass += units * model_.letters[letter].mass;
    });
    if (record.is_capped()) mass += add_unit(record.cap());
    if (record.kind() != Record::bare) mass -= model_.recipe.reactions[record.reaction()].mass_loss;
    return mass;
}

void Census::read(const BondLog& log, size_t number) {
    const Record& record = log.records[number];
    Molecule joined{weigh(log, number, totals_), 0};
    const auto take_in = [&](uint32_t cluster) {
        totals_.count(molecules_[cluster], -1);
        joined.mass += molecules_[cluster].mass;
        joined.cycles += molecules_[cluster].cycles;
    };
    auto root = uint32_t(sets_.size());
    if (record.is_fresh()) {
        sets_.grow_to(root + 1);
        molecules_.extend(1);
    } else {
        take_in(root = sets_.root(clusters_[record.anchor]));
    }
    if (record.is_link()) {
        const uint32_t other = sets_.root(clusters_[record.length]);
        other == root ? void(++joined.cycles) : take_in(other);
        root = sets_.join(root, other);
    }
    clusters_.push_back(root);
    totals_.count(molecules_[root] = joined, +1);
}

Moments Census::take(const Assembler& assembler, const Poll& poll) {
    const BondLog& log = assembler.log();
    const size_t done = clusters_.size();
    polled_loop(log.size() - done, poll, [&](size_t i) { read(log, done + i); });

    growing_.records.clear();
    growing_.words.clear();
    assembler.list_growing(growing_, poll);
    Totals totals = totals_;
    polled_loop(growing_.size(), poll, [&](size_t r) {
        const double mass = weigh(growing_, r, totals);
        if (growing_.records[r].is_fresh()) return totals.count({mass, 0}, +1);
        const uint32_t root = sets_.root(clusters_[growing_.records[r].anchor]);
        undo_.push_back({root, molecules_[root].mass});
        totals.count(molecules_[root], -1);
        molecules_[root].mass += mass;
        totals.count(molecules_[root], +1);
    });
    while (undo_.size() > 0) {
        const auto [root, mass] = undo_.pop_back();
        molecules_[root].mass = mass;
    }
    return {totals.molecules, totals.mass.value(), totals.mass_squared.value(),
            totals.gel_mass.value(), std::move(totals.units)};
}

}  // namespace polysim
