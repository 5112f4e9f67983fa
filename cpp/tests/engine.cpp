#include <doctest/doctest.h>

#include <cmath>
#include <numeric>
#include <thread>

#include "bulk/forecast.h"
#include "ensemble/match.h"
#include "graphs/colours.h"
#include "graphs/measures.h"
#include "graphs/select.h"
#include "graphs/spell.h"
#include "run/simulate.h"
#include "support/disjoint_sets.h"
#include "support/errors.h"

using namespace polysim;

namespace {

const Poll no_poll = [](double) {};
const MemoryLimit plenty = [] { return 1e12; };
constexpr std::array alone{Method::automatic, Method::steps, Method::picks, Method::leaps};

Recipe random_recipe(uint64_t seed) {
    Random random;
    random.start({seed}, Use::picks);
    Recipe recipe;
    recipe.site_types = 1 + int32_t(random.below(4));
    const auto site = [&] { return SiteType(random.below(uint64_t(recipe.site_types))); };
    const auto site_or_none = [&] { return random.below(3) ? site() : no_site; };
    const auto amount = [&](uint64_t below) {
        return Amounts{
            {uint32_t(random.below(recipe.species.size())), int64_t(random.below(below))}};
    };

    for (uint16_t s = 0, count = uint16_t(1 + random.below(4)); s < count; ++s) {
        Species species{"s", int64_t(random.below(seed % 2 ? 8 : 200)), 50.0 + s, {}, s};
        for (auto n = random.below(6); n > 0; --n) species.sites.push_back(site());
        recipe.species.push_back(species);
    }
    for (auto count = 1 + random.below(12); count > 0; --count) {
        Reaction reaction;
        reaction.rate = random.uniform();
        reaction.reactants.resize(random.below(4) ? 2 : 1);
        reaction.bonds = reaction.reactants.size() == 2 && random.below(3);
        reaction.mass_loss = reaction.bonds ? double(random.below(3)) : 0;
        for (Reactant& reactant : reaction.reactants) {
            reactant = {site(), reaction.bonds ? no_site : site_or_none(), {}};
            if (random.below(2)) reactant.activation_map = {{site(), site_or_none()}};
        }
        if (random.below(6) == 0) reaction.produces = amount(3);
        recipe.reactions.push_back(reaction);
    }
    for (auto count = random.below(3); count > 0; --count) {
        Feed feed{amount(30), never, std::nullopt, double(random.below(2))};
        if (random.below(2))
            feed.time = random.uniform();
        else
            feed.conversion = Conversion{random.uniform(), {site()}};
        recipe.feeds.push_back(feed);
    }
    recipe.stop.events = 600;
    return recipe;
}

// The same with two monomers whose chains grow, so that they are kept as stretches.
Recipe with_chains(Recipe recipe) {
    const SiteType head = recipe.site_types, tail = head + 2, last = head - 1;
    recipe.site_types += 3;
    for (SiteType kind : {0, 1}) {
        const auto label = uint16_t(recipe.species.size());
        recipe.species.push_back({"m", 300, 70.0 + kind, {head + kind, tail}, label});
        const ActivationMap map{{tail, kind ? last : 0}};
        recipe.reactions.push_back(
            {{{0, no_site, {}}, {head + kind, no_site, map}}, 1, true, 0, {}});
    }
    return recipe;
}

// Adds a rate law that reads the time, a count and a conversion, and the feeds of a real reactor.
Recipe with_laws(Recipe recipe) {
    using enum Formulas::Operation;
    recipe.formulas.terms = {
        {time},      {sites, 0, 0, 0.1}, {conversion},        {fed_volume},  {add, 0, 1},
        {add, 2, 3}, {subtract, 5, 4},   {constant, 0, 0, 3}, {least, 6, 7}, {exp, 8, 8}};
    recipe.formulas.conversions = {{recipe.site_types - 1}};
    recipe.reactions[0].law = 9;
    recipe.stop.time = 3;
    for (Feed& feed : recipe.feeds) {
        feed.volume = 0.5;
        if (!feed.conversion) feed.every = 0.3, feed.repeat = 3;
        if (feed.duration == 0) feed.remove = {0};
    }
    return recipe;
}

// Adds reverses, reactions on bonds, distances, a law of the sizes and a tank, each now and then.
Recipe with_live_bonds(Recipe recipe, uint64_t seed) {
    using enum Formulas::Operation;
    Random random;
    random.start({seed}, Use::units);
    const auto site = [&] { return SiteType(random.below(uint64_t(recipe.site_types))); };
    const auto terms = uint32_t(recipe.formulas.terms.size());
    recipe.formulas.terms.insert(
        recipe.formulas.terms.end(),
        {{first_size}, {constant, 0, 0, seed % 2 ? 0.5 : -0.5}, {power, terms, terms + 1}});
    for (auto count = random.below(4); count > 0; --count) {
        Reaction& reaction =
            recipe.reactions.emplace_back(Reaction{{}, random.uniform(), false, 0, {}});
        reaction.breaking = {int32_t(random.below(2)),
                             {site(), random.below(2) ? site() : no_site}};
        if (random.below(3) == 0) continue;
        reaction.bonds = reaction.breaking->ends[1] == no_site;
        reaction.reactants = {{site(), reaction.bonds ? no_site : site(), {}}};
        if (random.below(2)) std::ranges::reverse(reaction.breaking->ends);
    }
    for (Reaction& reaction : recipe.reactions) {
        const auto removes = [](const Reactant& one) {
            return std::ranges::count(one.activation_map, no_site,
                                      &std::pair<SiteType, SiteType>::second) > 0;
        };
        reaction.kind = int32_t(random.below(2)), reaction.is_noted = reaction.kind > 0;
        if (reaction.bonds && !reaction.breaking &&
            std::ranges::none_of(reaction.reactants, removes))
            reaction.reverse.rate = double(random.below(2)) * 5;
        if (reaction.reactants.size() + reaction.breaking.has_value() == 2 && random.below(5) == 0)
            reaction.distance = {uint32_t(reaction.bonds || !reaction.breaking),
                                 uint32_t(1 + random.below(4)),
                                 reaction.breaking ? int32_t(random.below(3)) - 1 : -1};
        if (reaction.law == Formulas::none && random.below(12) == 0)
            reaction.law = int32_t(terms + 2);
    }
    if (random.below(4) == 0) recipe.tank = {0.5, {{0, 20}}};
    recipe.stop.time = 3;
    return recipe;
}

// Every combination of the three topologies and the thresholds of compiling comes up.
Model random_model(uint64_t seed) {
    Recipe recipe = seed % 3 ? random_recipe(seed) : with_chains(random_recipe(seed));
    if (seed % 11 < 4) recipe = with_laws(recipe);
    if (seed % 17 < 7) recipe = with_live_bonds(recipe, seed);
    if (seed % 13 < 6)
        for (SiteType type = 0; type < recipe.site_types; ++type)
            recipe.group_masses.push_back(type % 3);
    Limits limits;
    limits.is_live = seed % 17 == 7;
    if (seed % 5 == 0) limits.max_pools = 0;
    if (seed % 7 == 0) limits.max_listed = 0;
    return Model(recipe, limits);
}

Graphs spelled(Graphs graphs) {
    if (!graphs.form.has_species) graphs.node_species = spell_species(graphs.view(), no_poll);
    if (!graphs.form.has_edges) graphs.edges = spell_edges(graphs.view(), no_poll);
    graphs.form = {};
    return graphs;
}

Batch run(const Model& model, uint64_t seed, Method method = {}, Schedule schedule = {}) {
    Request request;
    request.seed = seed, request.method = method, request.schedule = std::move(schedule);
    Batch batch = simulate(model, request, plenty, no_poll);
    batch.graphs = spelled(std::move(batch.graphs));
    return batch;
}

Graphs copies(const Model& model, uint64_t first, uint64_t count, Method method = {}) {
    Request request;
    request.first_copy = first, request.max_copies = count, request.method = method;
    return spelled(simulate(model, request, plenty, no_poll).graphs);
}

Recipe network(int64_t thousands) {
    Recipe recipe;
    recipe.site_types = 2;
    recipe.species = {{"a", 400 * thousands, 100, {0, 0, 0}, 0},
                      {"b", 600 * thousands, 100, {1, 1}, 1}};
    recipe.reactions = {{{{0, no_site, {}}, {1, no_site, {}}}, 1, true, 0, {}}};
    recipe.stop.conversion = Conversion{0.8, {0}};
    return recipe;
}

void check_connected(const Graphs& graphs) {
    DisjointSets sets;
    for (size_t g = 0; g < graphs.size(); ++g) {
        const int64_t nodes = graphs.node_offsets[g + 1] - graphs.node_offsets[g];
        int64_t parts = nodes;
        sets.clear();
        sets.grow_to(size_t(nodes));
        for (int64_t e = graphs.edge_offsets[g]; e < graphs.edge_offsets[g + 1]; ++e) {
            const auto [first, last] = graphs.edges[size_t(e)];
            REQUIRE((first >= 0 && first < nodes && last >= 0 && last < nodes && first != last));
            const uint32_t a = sets.root(uint32_t(first)), b = sets.root(uint32_t(last));
            if (a != b) sets.join(a, b), --parts;
        }
        REQUIRE((nodes >= 2 && parts == 1));
    }
}

bool same(const Graphs& a, const Graphs& b) {
    return std::ranges::equal(a.node_species.span(), b.node_species.span()) &&
           std::ranges::equal(a.node_offsets.span(), b.node_offsets.span()) &&
           std::ranges::equal(std::as_bytes(a.edges.span()), std::as_bytes(b.edges.span())) &&
           std::ranges::equal(a.mass.span(), b.mass.span());
}

}  // namespace

TEST_CASE("counters and ceilings hold after every event") {
    for (uint64_t seed = 0; seed < 200; ++seed) {
        const Model model = random_model(seed);
        const std::vector<uint8_t> all(model.channels.size(), 1);
        Reactor reactor(model, alone[seed / 2 % alone.size()]);
        reactor.reset({seed}, true);
        for (int i = 0; i < 200 && reactor.react({1, all.data(), never}); ++i)
            reactor.check_invariants();
        reactor.check_invariants();
    }
}

TEST_CASE("random recipes give connected graphs whatever is looked at") {
    size_t graphs = 0;
    for (uint64_t seed = 0; seed < 600; ++seed) {
        const Model model = random_model(seed);
        const Method method = alone[seed / 2 % alone.size()];
        const Batch plain = run(model, seed, method);
        const Schedule schedule{{0, 1e-4, 0.01, 0.5, 1e200}, {0.1, 0.5, 1}, {0}};
        const Batch watched = run(model, seed, method, schedule);
        check_connected(plain.graphs);
        REQUIRE(same(plain.graphs, watched.graphs));
        REQUIRE(plain.snapshots.back().time == watched.snapshots.back().time);
        graphs += plain.graphs.size();
    }
    REQUIRE(graphs > 1000);
}

TEST_CASE("units and mass are conserved") {
    for (uint64_t seed = 0; seed < 300; ++seed) {
        const Model model = random_model(seed);
        const Batch made = run(model, seed);
        const Snapshot& end = made.snapshots.back();
        std::vector<int64_t> bonded(end.charged.size());
        for (uint16_t species : made.graphs.node_species.span()) ++bonded[species];
        double mass = 0, most_lost = 0;
        for (uint16_t s = 0; s < bonded.size(); ++s) {
            const double loose = model.can_bond[s] ? made.unreacted.at(s) : double(end.charged[s]);
            REQUIRE(double(bonded[s]) + loose == double(end.charged[s]));
            mass += double(bonded[s]) * model.recipe.species[s].mass;
        }
        for (const Reaction& reaction : model.recipe.reactions)
            most_lost = std::max(most_lost, reaction.mass_loss * double(made.graphs.edges.size()));
        for (size_t i = 0; i < made.graphs.free_sites.size() && model.has_groups; ++i)
            mass +=
                made.graphs.free_sites[i] *
                model.recipe.group_masses[size_t(made.bonded_types[i % made.bonded_types.size()])];
        const auto masses = made.graphs.mass.span();
        const double lost = mass - std::accumulate(masses.begin(), masses.end(), 0.0);
        REQUIRE((lost > -1e-6 && lost < most_lost + 1e-6));
    }
}

TEST_CASE("a copy is the same in any lane and with any instructions") {
    for (uint64_t seed = 0; seed < 100; ++seed) {
        const Model model = random_model(seed);
        const Graphs together = copies(model, 1, 20, Method::lanes);
        check_connected(together);
        use_instruction_set(instruction_sets()[seed % instruction_sets().size()]);
        const Graphs first = copies(model, 1, 3, Method::lanes);
        const Graphs rest = copies(model, 4, 17, Method::lanes);
        use_instruction_set(instruction_sets().back());
        std::vector<int64_t> all(first.size() + rest.size());
        std::iota(all.begin(), all.end(), 0);
        REQUIRE(same(together, gather(std::vector{first.view(), rest.view()}, all)));
    }
}

TEST_CASE("random recipes have a forecast") {
    for (uint64_t seed = 0; seed < 100; ++seed) {
        Recipe recipe = with_chains(random_recipe(seed));
        if (seed % 5 == 1 && seed % 3) recipe = with_live_bonds(recipe, seed);
        const Forecast made =
            forecast(seed % 3 ? recipe : with_laws(recipe), {0}, 1, seed % 2, 5, no_poll);
        REQUIRE((made.time <= 5 && made.events >= 0 && made.events < 610));
    }
}

TEST_CASE("a large network takes the prefetching paths") {
    const Batch made = run(Model(network(300)), 1, {}, {{}, {0.8}, {0}});
    check_connected(made.graphs);
    REQUIRE(made.graphs.edges.size() == 288'000);
    const double mass = std::accumulate(made.graphs.mass.data(), &made.graphs.mass.back() + 1, 0.0);
    REQUIRE(made.moments.at(0).mass + made.moments[0].gel_mass == mass);
}

TEST_CASE("long runs are dealt to few chains or to many") {
    for (int64_t chains : {1, 40, 70'000})
        for (int64_t second : {0, 200'000}) {
            Recipe recipe = with_chains({1, {{"i", chains, 50, {0}, 0}}, {}, {}, {}});
            recipe.species[1].count = 400'000, recipe.species[2].count = second;
            const Batch made = run(Model(recipe), 1, {}, {{}, {0.3, 0.6}, {1}});
            check_connected(made.graphs);
            REQUIRE(int64_t(made.graphs.edges.size()) == 400'000 + second);
            REQUIRE(made.paths.runs + made.paths.blocks > 380'000);
        }
}

TEST_CASE("threads share a model") {
    const Model model(network(1));
    std::vector<Graphs> results(4);
    std::vector<std::thread> threads;
    for (Graphs& result : results) threads.emplace_back([&] { result = copies(model, 0, 20); });
    for (std::thread& thread : threads) thread.join();
    check_connected(results[0]);
    REQUIRE(results[0].size() > 20);
    for (const Graphs& result : results) REQUIRE(same(result, copies(model, 0, 20)));
}

TEST_CASE("a poll or a limit abandons the run cleanly") {
    const Model model(network(3000));
    REQUIRE_THROWS_AS(simulate(model, {}, plenty, [](double) { throw 0; }), int);
    REQUIRE_THROWS_AS(simulate(model, {}, [] { return 1e6; }, no_poll), RunError);
}

TEST_CASE("each target takes the nearest free mass") {
    const std::vector<double> targets{10, 10, 10, 10, 0, 99}, tolerances{5, 5, 5, 5, 1, 100};
    REQUIRE(match_nearest(targets, tolerances, std::vector<double>{7, 11, 14, 16}) ==
            std::vector<int64_t>{1, 0, 2, -1, -1, 3});
    REQUIRE(match_nearest(targets, tolerances, {}) == std::vector<int64_t>(6, -1));
}

TEST_CASE("colours stand for every unit once") {
    for (uint64_t seed = 0; seed < 100; ++seed) {
        const Graphs graphs = run(random_model(seed), seed).graphs;
        const Colouring made = refine_colours(graphs.view(), uint32_t(seed % 4), true);
        size_t units = 0, ends = 0;
        for (const Colour& colour : made.colours.span()) {
            units += size_t(colour.count);
            ends += size_t(colour.count * colour.degree);
        }
        REQUIRE((units == graphs.node_species.size() && ends == 2 * graphs.edges.size()));
    }
}

TEST_CASE("wrong tables are refused") {
    const auto require_refusal = [](auto spoil) {
        Recipe recipe = network(1);
        spoil(recipe);
        REQUIRE_THROWS_AS(Model{recipe}, std::invalid_argument);
    };
    require_refusal([](Recipe& r) { r.species[0].sites = {2}; });
    require_refusal([](Recipe& r) { r.species[0].count = -1; });
    require_refusal([](Recipe& r) { r.reactions[0].rate = std::nan(""); });
    require_refusal([](Recipe& r) { r.reactions[0].reactants.pop_back(); });
    require_refusal([](Recipe& r) { r.reactions[0].produces = {{2, 1}}; });
    require_refusal([](Recipe& r) { r.stop.conversion->of = {-1}; });
}

TEST_CASE("wrong columns are refused") {
    Graphs graphs = run(Model(network(1)), 1).graphs;
    const std::vector parts{graphs.view()};
    const auto measure = [&] { count_arrangement(parts[0]); };
    measure();
    REQUIRE_THROWS_AS(gather(parts, std::vector<int64_t>{-1}), std::invalid_argument);
    graphs.edges[0].first = -1;
    REQUIRE_THROWS_AS(measure(), std::invalid_argument);
    graphs.node_offsets[1] = 1 << 30;
    REQUIRE_THROWS_AS(gather(parts, std::vector<int64_t>{0}), std::invalid_argument);
}

TEST_CASE("wrong stretches are refused") {
    const Model model(with_chains({1, {{"i", 5, 50, {0}, 0}}, {}, {}, {}}));
    Recipe single = model.recipe;
    single.species[2].count = 0;
    Graphs graphs = simulate(Model(single), {}, plenty, no_poll).graphs;
    REQUIRE((graphs.form.has_stretches && !graphs.form.has_edges));
    ++graphs.stretches[0].units;
    REQUIRE_THROWS_AS(spell_edges(graphs.view(), no_poll), std::invalid_argument);
    REQUIRE_THROWS_AS(spell_species(graphs.view(), no_poll), std::invalid_argument);
}
