#include "topology/split.h"

#include <cstring>

namespace polysim {

Splitter::Splitter(const Model& model) : model_(model), spelling_(model) {
    for (const Species& species : model.recipe.species) {
        labels_.push_back(species.label);
        masses_.push_back(species.mass);
    }
    for (const Reaction& reaction : model.recipe.reactions) losses_.push_back(reaction.mass_loss);
    if (!spelling_.is_needed() || spelling_.width() > 4) return;
    syllables_.resize(256);
    for (uint32_t byte = 0; byte < 256; ++byte)
        for (uint32_t i = 0; i * spelling_.width() < 8; ++i) {
            const size_t letter = byte >> i * spelling_.width() & spelling_.mask();
            if (letter >= model.letters.size()) break;
            syllables_[byte].labels[i] = labels_[model.letters[letter].species];
            syllables_[byte].mass += model.letters[letter].mass;
        }
}

// Whichever takes the least memory.
Form Splitter::form_for(const BondLog& log) const {
    if (model_.letters.empty()) return {};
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
        if (!record.is_fresh()) ++degrees_[record.anchor];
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

// Once a record is written, its anchor is replaced by the node number of its last unit.
//
// Without chain growth a record is one unit, two, or a link, in random order. So all three are
// written, and the cursor moves past those that count.
POLYSIM_INLINE void Splitter::write_units(Record* records, uint32_t number, Cursor& cursor,
                                          uint16_t* species, Edge* edges) const {
    const Record record = records[number];
    const bool is_fresh = record.is_fresh(), is_link = record.is_link();
    const bool is_capped = record.is_capped(), is_bond = is_capped | is_link;
    const uint32_t head = either(is_fresh, record.anchor - fresh, 0);
    const uint32_t from = either(is_fresh, uint32_t(cursor.nodes),
                                 records[either(is_fresh, number, record.anchor)].anchor);
    species[cursor.nodes] = labels_[head];
    cursor.nodes += is_fresh;
    const uint32_t to = either(is_link, records[either(is_link, record.length, number)].anchor,
                               uint32_t(cursor.nodes));
    species[cursor.nodes] = labels_[record.cap()];
    cursor.nodes += is_capped;
    const bool is_reversed = record.kind() == Record::capped_reversed;
    edges[cursor.edges] = {int32_t(either(is_reversed, to, from)), int32_t(either(is_reversed, from, to))};
    cursor.edges += is_bond;
    constexpr double weights[2] = {0, 1};
    cursor.mass += weights[is_fresh] * masses_[head] + weights[is_capped] * masses_[record.cap()] -
                   weights[is_bond] * losses_[record.reaction()];
    records[number].anchor = uint32_t(cursor.nodes - 1);
}

// Returns their mass.
POLYSIM_INLINE double Splitter::write_letters(uint64_t word, uint32_t length,
                                              Buffer<uint16_t>& species) const {
    species.reserve(species.size() + length + 8);
    uint16_t* out = species.extend(length);
    double mass = 0;
    if (!syllables_.empty() && length <= spelling_.room())
        for (const uint32_t step = spelling_.room() / 8; length >= step; word >>= 8) {
            const Syllable& syllable = syllables_[word & 255];
            std::memcpy(out, syllable.labels, sizeof syllable.labels);
            mass += syllable.mass;
            out += step, length -= step;
        }
    for (uint32_t i = 0; i < length; ++i, word = std::rotr(word, int(spelling_.width()))) {
        const Letter& letter = model_.letters[word & spelling_.mask()];
        out[i] = labels_[letter.species];
        mass += letter.mass;
    }
    return mass;
}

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
        spelling_.for_each_run(log.word(number), record.length, [&](uint32_t letter, uint32_t units) {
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

template <class Write>
void Splitter::write_all(BondLog& log, Selection selection, Graphs& graphs, const Poll& poll,
                         Write write) {
    const uint32_t* const order = sorter_.order.data();
    const size_t last = log.size() - 1, most = graphs.size() + std::min<uint64_t>(selection.most, log.size());
    const bool is_large = log.size() > 50'000;
    size_t next_poll = 1 << 16;
    for (size_t m = 0, begin = 0; m < sorter_.ends.size() && graphs.size() < most; ++m) {
        const size_t first = std::exchange(begin, sorter_.ends[m]);
        if (selection.min_degree > 1 &&
            !has_degree(log, {order + first, order + begin}, selection.min_degree))
            continue;
        Cursor cursor;
        for (size_t i = first; i < begin; ++i) {
            if (is_large) {
                const uint32_t far = order[std::min(i + 48, last)];
                prefetch(&log.records[far]);
                prefetch(&log.records[far].about);
                if (log.words.size()) prefetch(&log.words[far]);
                // In a gel, the records that one names are long out of the cache.
                if (begin - first > 10'000) {
                    const Record& near = log.records[order[std::min(i + 24, last)]];
                    prefetch(&log.records[either(near.is_fresh(), 0, near.anchor)]);
                    prefetch(&log.records[either(near.is_link(), near.length, 0)]);
                }
                if (i >= next_poll) poll(1.0), next_poll = i + (1 << 16);
            }
            write(order[i], cursor);
        }
        if (double(cursor.nodes) > max_units_in_molecule)
            throw RunError("one molecule has more than 2 billion units, which is the limit; lower "
                           "the counts (or reactor.molecules), or stop earlier with [stop]");
        if (!(cursor.mass > 0))
            throw RunError("mass_loss takes all of a molecule's mass; lower it, in g/mol per bond");
        graphs.mass.push_back(cursor.mass);
        graphs.node_offsets.push_back(graphs.node_offsets.back() + cursor.nodes);
        graphs.edge_offsets.push_back(graphs.edge_offsets.back() + cursor.edges);
        if (graphs.form.has_stretches) graphs.stretch_offsets.push_back(int64_t(graphs.stretches.size()));
    }
}

size_t Splitter::split(BondLog& log, const Key& key, Selection selection, bool is_last,
                       Graphs& graphs, const Poll& poll) {
    if (graphs.size() == 0) graphs.form = form_for(log);
    if (log.size() == 0) return 0;
    random_.start(key, Use::order);
    sorter_.sort(log, random_, poll);
    if (is_last) sorter_.release();
    if (selection.min_degree > 1) count_degrees(log, poll);

    if (graphs.form.has_stretches) {
        write_all(log, selection, graphs, poll, [&](uint32_t record, Cursor& cursor) {
            write_stretches(log, record, cursor, graphs);
        });
    } else {
        // Pages that are never written cost nothing.
        graphs.node_species.reserve(graphs.node_species.size() + 2 * log.size() + 1);
        graphs.edges.reserve(graphs.edges.size() + log.size() + 1);
        write_all(log, selection, graphs, poll, [&](uint32_t record, Cursor& cursor) {
            write_units(log.records.data(), record, cursor,
                        graphs.node_species.data() + graphs.node_offsets.back(),
                        graphs.edges.data() + graphs.edge_offsets.back());
        });
        graphs.node_species.resize(size_t(graphs.node_offsets.back()));
        graphs.edges.resize(size_t(graphs.edge_offsets.back()));
    }
    return sorter_.ends.size();
}

}  // namespace polysim
