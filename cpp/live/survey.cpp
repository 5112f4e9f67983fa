#include "live/survey.h"

namespace polysim {

Survey::Survey(const Model& model, const Units& units)
    : model_(model), units_(units), ball_(units) {
    for (const Reaction& reaction : model.recipe.reactions) {
        const bool moves_bond = reaction.how.action == Mechanism::Action::exchange;
        closes_loop_.push_back(reaction.distance.has_value());
        losses_.push_back(reaction.mass_loss);
        if (!reaction.distance || !(reaction.bonds || moves_bond)) continue;
        longest_loop_ = std::max(longest_loop_, reaction.distance->high);
        may_any_bond_be_a_loop_ |= moves_bond;
    }
}

void Survey::join_all(bool closes_loops, const Poll& poll) {
    constexpr size_t chunk = 512;
    std::array<uint32_t, 2> pairs[chunk];
    Closure bonds[chunk];
    size_t count = 0;
    const auto join = [&] {
        sets_.join_all({pairs, std::exchange(count, 0)}, [&](size_t i, uint32_t a, uint32_t b) {
            if (a == b) closures_.push_back(bonds[i]);
        });
    };
    polled_loop(units_.slots(), poll, [&](size_t number) {
        const auto unit = UnitId(number);
        const auto links = units_.links(unit);
        for (uint32_t i = 0; i < links.size(); ++i) {
            pairs[count] = {unit, links[i].other()}, bonds[count] = {unit, i};
            count += int{links[i].is_first()} & (closes_loop_[links[i].maker()] == closes_loops);
            if (count == chunk) join();
        }
    });
    join();
}

bool Survey::is_on_short_cycle(UnitId unit, const Link& link) {
    ball_.start(unit);
    ball_.grow(&link);
    for (uint32_t radius = 1; radius < longest_loop_ && !ball_.is_whole();) {
        if (ball_.depth_of(link.other()) != Ball::far) break;
        ball_.grow_to(++radius);
    }
    return ball_.depth_of(link.other()) != Ball::far;
}

// Only the gel closes cycles by chance. Those that a distance can have closed do not count, so
// their bonds are joined last. Where bonds break, such a bond may since have become any other.
void Survey::find_molecules(const Poll& poll) {
    sets_.clear(), closures_.clear(), molecules_.clear();
    sets_.grow_to(units_.slots());
    join_all(false, poll);
    if (longest_loop_ > 0) join_all(true, poll);
    fetching_loop(
        units_.slots(), poll, [&](size_t u) { prefetch(&sets_.parent(sets_.parent(UnitId(u)))); },
        [&](size_t unit) {
            uint32_t& parent = sets_.parent(UnitId(unit));
            if (parent != unit) return void(parent = sets_.parent(parent));
            const bool is_vacant = units_[UnitId(unit)].pool == Units::vacant;
            parent = is_vacant ? 0 : uint32_t(molecules_.size());
            if (!is_vacant) molecules_.push_back({0, 0, 0});
        });
    polled_loop(closures_.size(), poll, [&](size_t i) {
        const UnitId unit = closures_[i].unit;
        Molecule& molecule = molecules_[sets_.parent(unit)];
        if (molecule.is_gel()) return;
        const Link& link = units_.links(unit)[closures_[i].link];
        const bool is_loop = (closes_loop_[link.maker()] || may_any_bond_be_a_loop_) &&
                             (model_.recipe.half_types == 0 || is_on_short_cycle(unit, link));
        molecule.long_cycles += !is_loop;
    });
    weigh(poll);
}

void Survey::weigh(const Poll& poll) {
    fetching_loop(
        units_.slots(), poll,
        [&](size_t unit) { prefetch(molecules_.data() + sets_.parent(UnitId(unit))); },
        [&](size_t number) {
            const auto unit = UnitId(number);
            if (units_[unit].pool == Units::vacant) return;
            double mass = model_.unit_masses[units_.species(unit)] +
                          model_.pools[units_[unit].pool].group_mass;
            for (const Link& link : units_.links(unit))
                mass -= link.is_first() * losses_[link.maker()];
            Molecule& molecule = molecules_[sets_.parent(unit)];
            molecule.mass += mass, ++molecule.units;
        });
}

Moments Survey::census(std::span<const std::pair<UnitId, double>> groups, const Poll& poll) {
    find_molecules(poll);
    for (const auto& [unit, mass] : groups) molecules_[sets_.parent(unit)].mass += mass;
    Moments moments{.units = std::vector<int64_t>(model_.recipe.species.size())};
    for (UnitId unit = 0; unit < units_.slots(); ++unit)
        moments.units[units_.species(unit)] += units_[unit].pool != Units::vacant;
    for (const Molecule& molecule : molecules_.span()) {
        const double mass = molecule.is_gel() ? 0 : molecule.mass;
        moments.gel_mass += molecule.mass - mass;
        moments.molecules += !molecule.is_gel();
        moments.mass += mass, moments.mass_squared += mass * mass;
    }
    return moments;
}

// Afterwards, each molecule's start is its end.
void Survey::sort_units(const Key& key, const Poll& poll) {
    Random random;
    random.start(key, Use::order);
    order_.resize(molecules_.size()), starts_.resize(molecules_.size());
    polled_loop(order_.size(), poll, [&](size_t m) {
        order_[m] = uint32_t(m);
        std::swap(order_[m], order_[random.below(m + 1)]);
    });
    uint32_t start = 0;
    for (uint32_t m : order_.span()) starts_[m] = std::exchange(start, start + molecules_[m].units);
    sorted_.resize(start), places_.resize(units_.slots());
    touch_pages(sorted_.data(), start, poll);
    const auto is_there = [&](size_t unit) { return units_[UnitId(unit)].pool != Units::vacant; };
    fetching_loop(
        units_.slots(), poll, [&](size_t u) { prefetch(starts_.data() + sets_.parent(UnitId(u))); },
        [&](size_t u) { places_[u] = is_there(u) ? starts_[sets_.parent(UnitId(u))]++ : no_unit; });
    fetching_loop(
        units_.slots(), poll,
        [&](size_t u) { prefetch(sorted_.data() + either(places_[u] == no_unit, 0, places_[u])); },
        [&](size_t u) {
            if (places_[u] != no_unit) sorted_[places_[u]] = UnitId(u);
        });
}

void Survey::write_molecule(size_t begin, size_t end, Graphs& graphs, SiteRows& sites,
                            const Poll& poll) {
    const size_t last = sorted_.size() - 1;
    const int64_t first_edge = graphs.edge_offsets.back();
    for (size_t i = begin; i < end; ++i) {
        if (i % (1 << 18) == 0) poll(1.0);
        if (last > cached_items) {
            const UnitId later = sorted_[std::min(i + 32, last)];
            prefetch(&units_[later]), prefetch(&units_.species(later));
            for (const Link& link : units_.links(sorted_[std::min(i + 16, last)]))
                prefetch(&places_[link.other()]);
        }
        const UnitId unit = sorted_[i];
        graphs.node_species.push_back(model_.recipe.species[units_.species(unit)].label);
        sites.add_pool(units_[unit].pool, int64_t(i - begin));
        sites.add_units(units_.species(unit), 1);
        for (const Link& link : units_.links(unit)) {
            if (!link.is_first()) continue;
            if (const int32_t kind = model_.noted_kinds[link.maker()]; kind >= 0)
                graphs.note_kind(int64_t(graphs.edges.size()) - first_edge, 1, kind);
            graphs.edges.push_back({int32_t(i - begin), int32_t(places_[link.other()] - begin)});
        }
    }
    sites.end_graph();
    graphs.node_offsets.push_back(int64_t(graphs.node_species.size()));
    graphs.edge_offsets.push_back(int64_t(graphs.edges.size()));
}

Harvest Survey::write(const Key& key, Selection selection, Graphs& graphs, const Poll& poll) {
    find_molecules(poll);
    sort_units(key, poll);
    Harvest harvest{molecules_.size()};
    for (const Molecule& molecule : molecules_.span())
        harvest.mass += molecule.mass, harvest.gel_mass += molecule.is_gel() * molecule.mass;
    const size_t most = std::min<uint64_t>(selection.most, molecules_.size()),
                 before = graphs.size();
    const auto is_junction = [&](UnitId u) {
        return units_.links(u).size() >= selection.min_degree;
    };
    SiteRows sites(model_, graphs, most);
    for (size_t begin = 0; harvest.examined < order_.size() && graphs.size() - before < most;) {
        prefetch(&molecules_[order_[std::min(harvest.examined + 16, order_.size() - 1)]]);
        const Molecule& molecule = molecules_[order_[harvest.examined++]];
        const auto own = sorted_.span().subspan(begin, molecule.units);
        begin += molecule.units;
        if (std::ranges::none_of(own, is_junction)) continue;
        check_molecule(molecule.units, molecule.mass);
        write_molecule(begin - molecule.units, begin, graphs, sites, poll);
        graphs.mass.push_back(molecule.mass);
        if (longest_loop_ > 0) graphs.gels.push_back(molecule.is_gel());
    }
    graphs.free_sites.resize(graphs.size() * graphs.site_columns);
    return harvest;
}

}  // namespace polysim
