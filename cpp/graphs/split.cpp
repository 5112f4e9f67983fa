#include "graphs/split.h"

#include "support/errors.h"

namespace polysim {
namespace {

// How many entries ahead a pass asks for the memory that it will need.
constexpr size_t lookahead = 32;

// For a pass that reaches its data in two hops. `far` and `near` prefetch the first and second.
template <class Far, class Near, class Step>
void prefetching_loop(size_t count, const Poll& poll, Far far, Near near, Step step) {
    if (count < 50'000) return polled_loop(count, poll, step);
    polled_loop(count, poll, [&](size_t i) {
        if (i + 2 * lookahead < count) {
            far(i + 2 * lookahead);
            near(i + lookahead);
        }
        step(i);
    });
}

constexpr auto nothing = [](size_t) {};

// A homopolymer grows in one way only, so its additions need no sorting.
const Addition* only_addition(const BondLog& log, const Model& model) {
    const auto all = log.additions.span();
    const bool are_alike = !all.empty() && std::equal(all.begin() + 1, all.end(), all.begin());
    return are_alike ? &model.additions[all[0]] : nullptr;
}

// Writes the units from `root` + 1 on, and returns `mass` with theirs added.
double grow_alike(const Addition addition, int32_t root, uint32_t growths, uint16_t* species,
                  Edge* edges, double mass) {
    std::fill_n(species + root + 1, growths, addition.label);
    const Edge first{root + !addition.comes_last, root + addition.comes_last};
    for (int32_t i = 0; i < int32_t(growths); ++i) edges[i] = {first.first + i, first.last + i};
    // One by one, so that it rounds as in any other chain.
    for (uint32_t i = 0; i < growths; ++i) mass += addition.mass - addition.mass_loss;
    return mass;
}

}  // namespace

void Splitter::split(const BondLog& log, Random& random, Graphs& graphs, const Poll& poll) {
    if (log.bonds() > std::numeric_limits<uint32_t>::max())
        throw RunError("one reactor can hold 4 billion bonds; lower the counts");
    find_molecules(log, poll);
    measure(log, poll);
    const Target target = lay_out(random, graphs, poll);
    const Addition* only = only_addition(log, model_);
    place_fragments(!only, poll);
    if (!only) sort_additions(log, target, poll);
    write_fragments(log, only, target, poll);
    write_links(log, target, poll);
    write_masses(graphs, poll);
}

void Splitter::find_molecules(const BondLog& log, const Poll& poll) {
    const size_t count = log.roots.size();
    sets_.reset(count);
    prefetching_loop(
        log.links.size(), poll,
        [&](size_t i) {
            sets_.prefetch_item(log.links[i].first.fragment);
            sets_.prefetch_item(log.links[i].last.fragment);
        },
        [&](size_t i) {
            sets_.prefetch_parent(log.links[i].first.fragment);
            sets_.prefetch_parent(log.links[i].last.fragment);
        },
        [&](size_t i) {
            const uint32_t a = sets_.root(log.links[i].first.fragment);
            const uint32_t b = sets_.root(log.links[i].last.fragment);
            if (a != b) sets_.join(a, b);
        });

    uint32_t molecules = 0;
    fragments_.resize(count);
    polled_loop(count, poll, [&](size_t f) {
        fragments_[f].molecule = molecules;
        molecules += sets_.is_root(uint32_t(f));
    });
    prefetching_loop(
        count, poll, [&](size_t f) { sets_.prefetch_parent(uint32_t(f)); },
        [&](size_t f) { prefetch(&fragments_[sets_.parent(uint32_t(f))]); },
        [&](size_t f) { fragments_[f].molecule = fragments_[sets_.root(uint32_t(f))].molecule; });
    molecules_.assign(molecules, {});
}

void Splitter::measure(const BondLog& log, const Poll& poll) {
    cursors_.assign(fragments_.size(), 0);
    polled_loop(log.grown.size(), poll, [&](size_t i) { ++cursors_[log.grown[i]]; });
    prefetching_loop(
        fragments_.size(), poll, [&](size_t f) { prefetch(&molecules_[fragments_[f].molecule]); },
        nothing,
        [&](size_t f) {
            Molecule& molecule = molecules_[fragments_[f].molecule];
            molecule.nodes += cursors_[f] + 1;
            molecule.edges += cursors_[f];
        });
    const auto fragment = [&](size_t i) { return &fragments_[log.links[i].first.fragment]; };
    prefetching_loop(
        log.links.size(), poll, [&](size_t i) { prefetch(fragment(i)); },
        [&](size_t i) { prefetch(&molecules_[fragment(i)->molecule]); },
        [&](size_t i) { ++molecules_[fragment(i)->molecule].edges; });
}

Splitter::Target Splitter::lay_out(Random& random, Graphs& graphs, const Poll& poll) {
    order_.resize(molecules_.size());
    polled_loop(order_.size(), poll, [&](size_t m) {
        order_[m] = uint32_t(m);
        std::swap(order_[m], order_[random.below(m + 1)]);
    });

    const int64_t node_base = graphs.node_offsets.back(), edge_base = graphs.edge_offsets.back();
    uint32_t nodes = 0, edges = 0;
    prefetching_loop(
        order_.size(), poll, [&](size_t g) { prefetch(&molecules_[order_[g]]); }, nothing,
        [&](size_t g) {
            Molecule& molecule = molecules_[order_[g]];
            molecule.first_node = nodes;
            molecule.first_edge = edges;
            nodes += std::exchange(molecule.nodes, 0);
            edges += std::exchange(molecule.edges, 0);
            graphs.node_offsets.push_back(node_base + nodes);
            graphs.edge_offsets.push_back(edge_base + edges);
        });
    graphs.fit_to_offsets();
    return {graphs.node_species.data() + node_base, graphs.edges.data() + edge_base};
}

void Splitter::place_fragments(bool sorts, const Poll& poll) {
    prefetching_loop(
        fragments_.size(), poll, [&](size_t f) { prefetch(&molecules_[fragments_[f].molecule]); },
        nothing,
        [&](size_t f) {
            Molecule& molecule = molecules_[fragments_[f].molecule];
            fragments_[f].first_node = molecule.nodes;
            const uint32_t root = molecule.first_node + molecule.nodes;
            molecule.nodes += 1 + (sorts ? std::exchange(cursors_[f], root + 1) : cursors_[f]);
        });
}

// Only two bytes for each unit go to scattered places: its Addition, where its species will be.
void Splitter::sort_additions(const BondLog& log, Target target, const Poll& poll) {
    const uint32_t* grown = log.grown.data();
    uint32_t* cursors = cursors_.data();
    prefetching_loop(
        log.grown.size(), poll, [&](size_t i) { prefetch(&cursors[grown[i]]); },
        [&](size_t i) { prefetch(&target.species[cursors[grown[i]]]); },
        [&](size_t i) { target.species[cursors[grown[i]]++] = log.additions[i]; });
}

void Splitter::write_fragments(const BondLog& log, const Addition* only, Target target,
                               const Poll& poll) {
    const Addition* additions = model_.additions.data();
    size_t unpolled = 0;
    prefetching_loop(
        fragments_.size(), poll, [&](size_t f) { prefetch(&molecules_[fragments_[f].molecule]); },
        [&](size_t f) {
            const Molecule& molecule = molecules_[fragments_[f].molecule];
            prefetch(target.species + molecule.first_node + fragments_[f].first_node);
            prefetch(target.edges + molecule.first_edge + molecule.edges);
        },
        [&](size_t f) {
            Molecule& molecule = molecules_[fragments_[f].molecule];
            uint16_t* species = target.species + molecule.first_node;
            Edge* edge = target.edges + molecule.first_edge + molecule.edges;
            const auto root = int32_t(fragments_[f].first_node);
            const auto growths =
                cursors_[f] - (only ? 0 : molecule.first_node + uint32_t(root) + 1);
            double mass = additions[log.roots[f]].mass;
            species[root] = additions[log.roots[f]].label;
            if (only)
                mass = grow_alike(*only, root, growths, species, edge, mass);
            else
                polled_loop(growths, poll, [&](size_t i) {
                    const int32_t node = root + 1 + int32_t(i);
                    const Addition& addition = additions[species[node]];
                    species[node] = addition.label;
                    edge[i] = {node - addition.comes_last, node - !addition.comes_last};
                    mass += addition.mass - addition.mass_loss;
                });
            molecule.edges += growths;
            molecule.mass += mass;
            if ((unpolled += growths) > 1'000'000) {
                poll(1.0);
                unpolled = 0;
            }
        });
}

void Splitter::write_links(const BondLog& log, Target target, const Poll& poll) {
    const auto node = [&](Unit unit) {
        return int32_t(fragments_[unit.fragment].first_node + unit.position);
    };
    const auto molecule_of = [&](size_t i) {
        return &molecules_[fragments_[log.links[i].first.fragment].molecule];
    };
    prefetching_loop(
        log.links.size(), poll,
        [&](size_t i) {
            prefetch(&fragments_[log.links[i].first.fragment]);
            prefetch(&fragments_[log.links[i].last.fragment]);
        },
        [&](size_t i) { prefetch(molecule_of(i)); },
        [&](size_t i) {
            const Link& link = log.links[i];
            Molecule& molecule = *molecule_of(i);
            target.edges[molecule.first_edge + molecule.edges++] = {node(link.first),
                                                                    node(link.last)};
            molecule.mass -= model_.recipe.reactions[link.reaction].mass_loss;
        });
}

void Splitter::write_masses(Graphs& graphs, const Poll& poll) {
    polled_loop(order_.size(), poll, [&](size_t g) {
        const double mass = molecules_[order_[g]].mass;
        if (!(mass > 0))
            throw RunError("mass_loss takes all of a molecule's mass; lower it, in g/mol per bond");
        graphs.mass.push_back(mass);
    });
}

}  // namespace polysim
