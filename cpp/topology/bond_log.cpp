#include "topology/bond_log.h"

namespace polysim {

// Counts the record's units, and returns the mass that they add.
double LogReader::weigh(const BondLog& log, size_t number) {
    const Record& record = log.records[number];
    const auto add_unit = [&](uint32_t species) {
        ++census_.units[species];
        return model_.unit_masses[species];
    };
    double mass = record.is_fresh() ? add_unit(record.anchor - fresh) : 0;
    spelling_.for_each_run(log.word(number), record.grown(), [&](uint32_t letter, uint32_t units) {
        census_.units[model_.letters[letter].species] += units;
        mass += units * model_.letters[letter].mass;
    });
    if (record.is_capped())
        mass += add_unit(record.cap()) - model_.recipe.reactions[record.reaction()].mass_loss;
    if (const uint32_t mark = log.mark(number)) mass += model_.pools[mark - 1].group_mass;
    return mass;
}

Moments LogReader::take(const BondLog& log, const BondLog& growing, const Poll& poll) {
    polled_loop(log.size() - parts_.size(), poll, [&](size_t) {
        const Record& record = log.records[parts_.size()];
        const double mass = weigh(log, parts_.size());
        parts_.push_back(record.is_fresh() ? census_.add_part(mass) : parts_[record.anchor]);
        if (record.is_link())
            census_.join(parts_.back(), parts_[record.length],
                         model_.recipe.reactions[record.reaction()].mass_loss);
        else if (!record.is_fresh())
            census_.add_mass(parts_.back(), mass);
    });

    census_.mark();
    polled_loop(growing.size(), poll, [&](size_t r) {
        const Record& record = growing.records[r];
        const double mass = weigh(growing, r);
        record.is_fresh() ? census_.add_loose(mass)
                          : census_.add_loose(parts_[record.anchor], mass);
    });
    Moments moments = census_.moments();
    census_.undo();
    return moments;
}

}  // namespace polysim
