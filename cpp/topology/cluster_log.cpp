#include "topology/cluster_log.h"

#include <cstring>
#include <set>

namespace polysim {

ClusterSplitter::ClusterSplitter(const Model& model) : model_(model) {
    for (const Species& species : model.recipe.species) {
        labels_.push_back(species.label);
    }
    masses_ = model.unit_masses;
    prepare_deduction();
    std::set<double> losses;
    for (const Reaction& reaction : model.recipe.reactions)
        if (reaction.bonds) losses.insert(reaction.mass_loss);
    if (losses.size() == 1 && !model.notes_kinds) only_loss_ = *losses.begin();
}

void ClusterSplitter::prepare_deduction() {
    const std::vector<SiteType>& columns = model_.bonded_types;
    packed_sites_.assign(model_.recipe.species.size(), 0);
    if (columns.size() > 2 || model_.has_groups) return;
    const auto packed = [&](SiteType type) -> uint64_t {
        const auto found = std::ranges::find(columns, type);
        return found == columns.end() ? 0 : uint64_t{1} << 32 * (found - columns.begin());
    };
    std::set<uint64_t> bonds;
    for (const Reaction& reaction : model_.recipe.reactions) {
        const auto is_plain = [](const Reactant& one) { return one.activation_map.empty(); };
        if (!reaction.bonds || !std::ranges::all_of(reaction.reactants, is_plain)) return;
        bonds.insert(packed(reaction.reactants[0].site) + packed(reaction.reactants[1].site));
    }
    if (bonds.size() != 1) return;
    packed_bond_ = *bonds.begin();
    for (size_t s = 0; s < packed_sites_.size(); ++s) {
        const std::vector<SiteType>& sites = model_.recipe.species[s].sites;
        for (SiteType type : sites) packed_sites_[s] += packed(type);
        most_sites_ = std::max<uint64_t>(most_sites_, sites.size());
    }
}

bool ClusterSplitter::can_deduce_sites(const ClusterLog& log) const {
    return most_sites_ > 0 &&
           most_sites_ * (2 * log.dimers.size() + log.attachments.size()) < uint64_t{1} << 31;
}

void ClusterSplitter::split(ClusterLog& log, const Key& key, Graphs& graphs, const Poll& poll) {
    random_.start(key, Use::order);
    join(log, poll);
    measure(log, poll);
    const size_t slots = lay_out(log, poll);
    graphs.node_species.reserve(graphs.node_species.size() + slots);
    graphs.edges.reserve(graphs.edges.size() + slots);
    if (!only_loss_) reactions_.resize(slots);
    uint16_t* const species = graphs.node_species.data() + graphs.node_species.size();
    Edge* const edges = graphs.edges.data() + graphs.edges.size();
    touch_pages(species, slots, poll), touch_pages(edges, slots, poll);
    touch_pages(reactions_.data(), reactions_.size(), poll);
    write(log, species, edges, poll);
    const bool deduces_sites = can_deduce_sites(log);
    if (!deduces_sites) marks_.assign(slots, 0);
    const auto slot_of = [&](size_t i) {
        return log.sizes[log.marks[i].unit.cluster] + log.marks[i].unit.number;
    };
    fetching_loop(
        log.marks.size(), poll, [&](size_t i) { prefetch(&log.sizes[log.marks[i].unit.cluster]); },
        [&](size_t i) { prefetch(&marks_[slot_of(i)]); },
        [&](size_t i) { marks_[slot_of(i)] = log.marks[i].pool + 1; });
    close_up(graphs, deduces_sites, poll);
}

void ClusterSplitter::join(const ClusterLog& log, const Poll& poll) {
    constexpr size_t chunk = 1024;
    sets_.clear();
    sets_.grow_to(log.dimers.size());
    joined_.resize(log.links.size());
    cycles_.clear();
    for (size_t begin = 0; begin < log.links.size(); begin += chunk) {
        if (begin % (128 * chunk) == chunk) poll(1.0);
        std::array<uint32_t, 2> pairs[chunk];
        const size_t count = std::min(chunk, log.links.size() - begin);
        for (size_t i = 0; i < count; ++i)
            pairs[i] = {log.links[begin + i].first.cluster, log.links[begin + i].last.cluster};
        sets_.join_all({pairs, count}, [&](size_t i, uint32_t a, uint32_t b) {
            joined_[begin + i] = a == b ? closes_cycle : std::max(a, b);
            if (a == b) cycles_.push_back(uint32_t(begin + i));
        });
    }
}

// Lists the molecules in random order. Any size but a root's becomes the offset from its parent.
void ClusterSplitter::measure(ClusterLog& log, const Poll& poll) {
    const size_t count = log.sizes.size();
    uint32_t* const sizes = log.sizes.data();
    molecules_.resize(count + 1);
    size_t found = 0;
    const auto from_the_end = [&](size_t i) { return uint32_t(count - 1 - i); };
    fetching_loop(
        count, poll, [&](size_t i) { prefetch(sizes + sets_.parent(from_the_end(i))); },
        [&](size_t i) {
            const uint32_t cluster = from_the_end(i), parent = sets_.parent(cluster);
            const uint32_t offset = sizes[parent];
            sizes[parent] = offset + sizes[cluster];
            sizes[cluster] = offset;
            molecules_[found] = {cluster, offset, 0};
            found += parent == cluster;
        });
    molecules_.resize(found);
    polled_loop(found, poll,
                [&](size_t m) { std::swap(molecules_[m], molecules_[random_.below(m + 1)]); });
}

// Each cluster's size becomes its first slot. Returns the number of slots.
size_t ClusterSplitter::lay_out(ClusterLog& log, const Poll& poll) {
    uint32_t* const places = log.sizes.data();
    const auto cluster_of = [&](size_t i) { return log.links[cycles_[i]].first.cluster; };
    fetching_loop(
        cycles_.size(), poll, [&](size_t i) { prefetch(&sets_.parent(cluster_of(i))); },
        [&](size_t i) {
            uint32_t root = cluster_of(i);
            // The offsets are from the parents that the clusters have now, so those must stay.
            while (sets_.parent(root) != root) root = sets_.parent(root);
            ++places[cycles_[i] = root];
        });

    // The cycles take their slots from the end of the row, which leaves a root at its units' end.
    uint32_t slots = 0;
    const auto fetch_root = [&](size_t m) { prefetch(places + molecules_[m].root); };
    fetching_loop(molecules_.size(), poll, fetch_root, [&](size_t m) {
        Molecule& molecule = molecules_[m];
        molecule.cycles = places[molecule.root] - molecule.units;
        places[molecule.root] = slots += molecule.units + molecule.cycles;
    });
    polled_loop(cycles_.size(), poll, [&](size_t i) { cycles_[i] = --places[cycles_[i]]; });
    fetching_loop(molecules_.size(), poll, fetch_root,
                  [&](size_t m) { places[molecules_[m].root] -= molecules_[m].units; });

    fetching_loop(
        log.sizes.size(), poll, [&](size_t c) { prefetch(places + sets_.parent(uint32_t(c))); },
        [&](size_t c) {
            const uint32_t parent = sets_.parent(uint32_t(c));
            places[c] += either(parent == c, 0, places[parent]);
        });
    return slots;
}

// The edges name their units by slot.
void ClusterSplitter::write(const ClusterLog& log, uint16_t* species, Edge* edges,
                            const Poll& poll) {
    const uint32_t* const places = log.sizes.data();
    uint16_t* const reactions = only_loss_ ? nullptr : reactions_.data();
    const auto slot_of = [=](Member member) { return places[member.cluster] + member.number; };
    const auto add_edge = [=](uint32_t slot, uint32_t first, uint32_t last, uint32_t reaction) {
        edges[slot] = std::bit_cast<Edge>(first | uint64_t{last} << 32);
        if (reactions) reactions[slot] = uint16_t(reaction);
    };
    const auto fetch_slot = [=](uint32_t slot) {
        prefetch(species + slot), prefetch(edges + slot);
    };

    const Dimer* const dimers = log.dimers.data();
    fetching_loop(
        log.dimers.size(), poll, [=](size_t c) { fetch_slot(places[c] + 1); },
        [=](size_t c) {
            const uint32_t slot = places[c];
            std::memcpy(species + slot, dimers[c].species, sizeof dimers[c].species);
            add_edge(slot + 1, slot, slot + 1, dimers[c].reaction);
        });

    const Attachment* const attachments = log.attachments.data();
    fetching_loop(
        log.attachments.size(), poll,
        [=](size_t i) { prefetch(places + attachments[i].holder.cluster); },
        [=](size_t i) {
            fetch_slot(slot_of({attachments[i].holder.cluster, attachments[i].number}));
        },
        [=](size_t i) {
            const auto [member, number, addition] = attachments[i];
            const uint32_t holder = slot_of(member), added = slot_of({member.cluster, number});
            const uint32_t first = either(addition.comes_first, added, holder);
            species[added] = addition.species;
            add_edge(added, first, first ^ holder ^ added, addition.reaction);
        });

    const Link* const links = log.links.data();
    const uint32_t *const joined = joined_.data(), *next_cycle = cycles_.data();
    const auto place_of = [=](size_t i) {
        return places + either(joined[i] == closes_cycle, 0, joined[i]);
    };
    fetching_loop(
        log.links.size(), poll,
        [=](size_t i) {
            prefetch(places + links[i].first.cluster), prefetch(places + links[i].last.cluster);
            prefetch(place_of(i));
        },
        [=](size_t i) { prefetch(edges + *place_of(i)); },
        [&](size_t i) {
            add_edge(joined[i] == closes_cycle ? *next_cycle++ : places[joined[i]],
                     slot_of(links[i].first), slot_of(links[i].last), links[i].reaction);
        });
}

// Nothing moves forward, since no molecule has more nodes or edges than slots.
void ClusterSplitter::close_up(Graphs& graphs, bool deduces_sites, const Poll& poll) const {
    const uint16_t* const species_by_slot = graphs.node_species.data() + graphs.node_species.size();
    const Edge* const edges_by_slot = graphs.edges.data() + graphs.edges.size();
    const double* const masses = masses_.data();
    const uint16_t* const labels = labels_.data();
    const uint64_t* const packed_sites = packed_sites_.data();
    const size_t columns = model_.bonded_types.size();
    graphs.free_sites.reserve(graphs.free_sites.size() + columns * molecules_.size() + 2);
    int32_t* deduced = graphs.free_sites.extend(deduces_sites ? columns * molecules_.size() : 0);
    SiteRows sites(model_, graphs, deduces_sites ? 0 : molecules_.size());
    size_t row = 0, next_poll = 1 << 20;
    for (const Molecule molecule : molecules_.span()) {
        const uint32_t units = molecule.units, cycles = molecule.cycles;
        uint16_t* const species = graphs.node_species.extend(units);
        Edge* const edges = graphs.edges.extend(units - 1 + cycles);
        const auto move_edge = [=](size_t slot) {
            edges[slot - 1] = std::bit_cast<Edge>(
                std::bit_cast<uint64_t>(edges_by_slot[row + slot]) - row * 0x100000001);
        };
        double mass = 0;
        if (!deduces_sites) {
            polled_loop(units, poll, [&](size_t slot) {
                if (const uint32_t mark = marks_[row + slot])
                    mass += sites.add_pool(mark - 1, int64_t(slot));
                sites.add_units(species_by_slot[row + slot], 1);
            });
            sites.end_graph();
        }
        uint64_t packed = 0 - packed_bond_ * (units - 1 + cycles);
        const auto move_node = [&](size_t slot) {
            const uint16_t number = species_by_slot[row + slot];
            species[slot] = labels[number];
            mass += masses[number];
            packed += packed_sites[number];
        };
        move_node(0);
        polled_loop(units - 1, poll, [&](size_t i) { move_node(i + 1), move_edge(i + 1); });
        polled_loop(cycles, poll, [&](size_t i) { move_edge(units + i); });

        if (deduces_sites) {
            std::memcpy(deduced, &packed, sizeof packed);
            deduced += columns;
        }
        if (only_loss_) mass -= *only_loss_ * (units - 1 + cycles);
        for (size_t slot = 1; !only_loss_ && slot < units + cycles; ++slot) {
            const uint16_t reaction = reactions_[row + slot];
            mass -= model_.recipe.reactions[reaction].mass_loss;
            if (const int32_t kind = model_.noted_kinds[reaction]; kind >= 0)
                graphs.note_kind(int64_t(slot) - 1, 1, kind);
        }
        check_molecule(units, mass);
        graphs.mass.push_back(mass);
        graphs.node_offsets.push_back(int64_t(graphs.node_species.size()));
        graphs.edge_offsets.push_back(int64_t(graphs.edges.size()));
        if ((row += units + cycles) >= next_poll) poll(1.0), next_poll = row + (1 << 20);
    }
}

}  // namespace polysim
