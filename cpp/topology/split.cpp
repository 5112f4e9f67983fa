#include "topology/split.h"

#include <cstring>

namespace polysim {

Splitter::Splitter(const Model& model)
    : model_(model), spelling_(model), masses_(model.unit_masses) {
    for (const Species& species : model.recipe.species) labels_.push_back(species.label);
    for (const Reaction& reaction : model.recipe.reactions) losses_.push_back(reaction.mass_loss);
    for (const Letter& letter : model.letters) notes_letters_ |= letter.noted_kind >= 0;
    if (!spelling_.is_needed() || spelling_.width() > 4) return;
    syllables_.resize(256);
    for (uint32_t byte = 0; byte < 256; ++byte)
        for (uint32_t i = 0; i * spelling_.width() < 8; ++i) {
            const size_t letter = byte >> i * spelling_.width() & spelling_.mask();
            if (letter >= model.letters.size()) break;
            syllables_[byte].labels[i] = labels_[model.letters[letter].species];
            syllables_[byte].extra_mass += model.letters[letter].mass - model.letters[0].mass;
        }
}

// Whichever takes the least memory.
Form Splitter::form_for(const BondLog& log) const {
    double units = 0, changes = 0;
    for (size_t r = 0; r < log.words.size(); ++r) {
        units += log.records[r].grown();
        changes += std::popcount(spelling_.changes(log.words[r], log.records[r].grown()));
    }
    return {changes * sizeof(Stretch) > units * sizeof(uint16_t), false, true};
}

void Splitter::count_degrees(const BondLog& log, const Poll& poll) {
    degrees_.resize(log.size());
    polled_loop(log.size(), poll, [&](size_t r) {
        const Record& record = log.records[r];
        degrees_[r] = record.grown() > 0 || record.is_capped();
        degrees_[either(record.is_fresh(), 0, record.anchor)] += !record.is_fresh();
        if (record.is_link()) ++degrees_[record.length];
    });
}

bool Splitter::has_degree(const BondLog& log, std::span<const uint32_t> records,
                          uint32_t degree) const {
    return std::ranges::any_of(records, [&](uint32_t r) {
        const bool has_inner_unit = log.records[r].grown() + log.records[r].is_capped() > 1;
        return degrees_[r] >= degree || (has_inner_unit && degree == 2);
    });
}

// Returns their mass.
POLYSIM_INLINE double Splitter::write_letters(uint64_t word, uint32_t length,
                                              Buffer<uint16_t>& species) const {
    species.reserve(species.size() + length + 64);
    uint16_t* const out = species.extend(length);
    double mass = 0;
    if (!syllables_.empty() && length <= spelling_.room()) {
        // The whole word is written, with no branch. Past its length it holds letter 0.
        const size_t step = spelling_.room() / 8;
        for (size_t byte = 0; byte < 8; ++byte, word >>= 8) {
            const Syllable& syllable = syllables_[word & 255];
            std::memcpy(out + byte * step, syllable.labels, sizeof syllable.labels);
            mass += syllable.extra_mass;
        }
        return mass + length * model_.letters[0].mass;
    }
    for (uint32_t i = 0; i < length; ++i, word = std::rotr(word, int(spelling_.width()))) {
        const Letter& letter = model_.letters[word & spelling_.mask()];
        out[i] = labels_[letter.species];
        mass += letter.mass;
    }
    return mass;
}

// Once a record is written, its anchor is replaced by the node number of its last unit.
POLYSIM_INLINE void Splitter::write_stretches(BondLog& log, uint32_t number, Cursor& cursor,
                                              Graphs& graphs) const {
    const Record record = log.records[number];
    const bool has_species = graphs.form.has_species;
    const auto node_of = [&](uint32_t anchor) { return log.records[anchor].anchor; };
    if (record.is_link()) {
        graphs.stretches.push_back(
            {int32_t(node_of(record.anchor)), node_of(record.length), 0, Stretch::link});
        ++cursor.edges;
        cursor.mass -= losses_[record.reaction()];
        return;
    }

    int32_t from;
    if (record.is_fresh()) {
        from = ~int32_t(labels_[record.anchor - fresh]);
        if (has_species) graphs.node_species.push_back(uint16_t(~from));
        cursor.mass += masses_[record.anchor - fresh];
        ++cursor.nodes;
    } else {
        from = int32_t(node_of(record.anchor));
    }
    const auto add = [&](uint32_t units, uint16_t label, bool is_backward) {
        graphs.stretches.push_back({from, units, label, Stretch::Kind(is_backward)});
        cursor.edges += units;
        from = int32_t((cursor.nodes += units) - 1);
    };
    if (has_species && record.length > 0) {
        cursor.mass += write_letters(log.words[number], record.length, graphs.node_species);
        add(record.length, 0, model_.letters_come_first);
    } else {
        spelling_.for_each_run(
            log.word(number), record.length, [&](uint32_t letter, uint32_t units) {
                add(units, labels_[model_.letters[letter].species], model_.letters_come_first);
                cursor.mass += units * model_.letters[letter].mass;
            });
    }
    if (record.is_capped()) {
        if (has_species) graphs.node_species.push_back(labels_[record.cap()]);
        add(1, labels_[record.cap()], record.kind() == Record::capped_reversed);
        cursor.mass += masses_[record.cap()] - losses_[record.reaction()];
    } else if (record.length == 0) {
        add(0, 0, false);
    }
    log.records[number].anchor = uint32_t(cursor.nodes - 1);
}

// `edge` is the record's first within its graph.
void Splitter::note_kinds(const BondLog& log, uint32_t number, int64_t edge, Graphs& graphs) const {
    const Record& record = log.records[number];
    if (notes_letters_)
        spelling_.for_each_run(
            log.word(number), record.grown(), [&](uint32_t letter, uint32_t units) {
                if (const int32_t kind = model_.letters[letter].noted_kind; kind >= 0)
                    graphs.note_kind(edge, units, kind);
                edge += units;
            });
    else
        edge += record.grown();
    if (record.kind() != Record::bare && model_.noted_kinds[record.reaction()] >= 0)
        graphs.note_kind(edge, 1, model_.noted_kinds[record.reaction()]);
}

void Splitter::count_fixed_sites(const BondLog& log, uint32_t number, SiteRows& sites) const {
    const Record& record = log.records[number];
    if (record.is_fresh()) sites.add_units(record.anchor - fresh, 1);
    spelling_.for_each_run(log.word(number), record.grown(), [&](uint32_t letter, uint32_t units) {
        sites.add_units(model_.letters[letter].species, units);
    });
    if (record.is_capped()) sites.add_units(record.cap(), 1);
}

// Returns how many molecules it has examined.
size_t Splitter::write_all(BondLog& log, Selection selection, Graphs& graphs, const Poll& poll) {
    const uint32_t* const order = sorter_.order.data();
    const size_t last = log.size() - 1,
                 most = graphs.size() + std::min<uint64_t>(selection.most, log.size());
    const bool is_large = log.size() > 50'000;
    const bool has_fixed_sites = model_.has_fixed_sites, notes_kinds = model_.notes_kinds;
    SiteRows sites(model_, graphs, std::min(most - graphs.size(), sorter_.ends.size()));
    size_t next_poll = 1 << 16, m = 0;
    for (size_t begin = 0; m < sorter_.ends.size() && graphs.size() < most; ++m) {
        const size_t first = std::exchange(begin, sorter_.ends[m]);
        if (selection.min_degree > 1 &&
            !has_degree(log, {order + first, order + begin}, selection.min_degree))
            continue;
        Cursor cursor;
        for (size_t i = first; i < begin; ++i) {
            if (is_large) {
                const uint32_t far = order[std::min(i + 2 * lookahead, last)];
                prefetch(&log.records[far]);
                prefetch(&log.records[far].about);
                if (log.words.size()) prefetch(&log.words[far]);
                // In a gel, the records that one names are long out of the cache.
                if (begin - first > 10'000) {
                    const Record& near = log.records[order[std::min(i + lookahead, last)]];
                    prefetch(&log.records[either(near.is_fresh(), 0, near.anchor)]);
                    prefetch(&log.records[either(near.is_link(), near.length, 0)]);
                }
                if (i >= next_poll) poll(1.0), next_poll = i + (1 << 16);
            }
            if (const uint32_t mark = log.mark(order[i])) {
                const Record& own = log.records[order[i]];
                const int64_t added = int64_t{own.grown()} + own.is_fresh() + own.is_capped();
                cursor.mass += sites.add_pool(
                    mark - 1, added ? cursor.nodes + added - 1 : log.records[own.anchor].anchor);
            }
            if (has_fixed_sites) count_fixed_sites(log, order[i], sites);
            if (notes_kinds) note_kinds(log, order[i], cursor.edges, graphs);
            write_stretches(log, order[i], cursor, graphs);
        }
        check_molecule(cursor.nodes, cursor.mass);
        sites.end_graph();
        graphs.mass.push_back(cursor.mass);
        graphs.node_offsets.push_back(graphs.node_offsets.back() + cursor.nodes);
        graphs.edge_offsets.push_back(graphs.edge_offsets.back() + cursor.edges);
        graphs.stretch_offsets.push_back(int64_t(graphs.stretches.size()));
    }
    graphs.free_sites.resize(graphs.size() * graphs.site_columns);
    return m;
}

Harvest Splitter::split(BondLog& log, const Key& key, Selection selection, bool is_last,
                        Graphs& graphs, const Poll& poll) {
    if (graphs.size() == 0) graphs.form = form_for(log);
    if (log.size() == 0) return {};
    random_.start(key, Use::order);
    sorter_.sort(log, random_, poll);
    if (is_last) sorter_.release();
    if (selection.min_degree > 1) count_degrees(log, poll);
    Harvest harvest{sorter_.ends.size()};
    if (sorter_.cycles >= gel_cycle_rank) {
        const Moments whole = LogReader(model_).take(log, {}, poll);
        harvest.mass = whole.mass + whole.gel_mass, harvest.gel_mass = whole.gel_mass;
    }
    harvest.examined = write_all(log, selection, graphs, poll);
    return harvest;
}

}  // namespace polysim
