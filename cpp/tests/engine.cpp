#include <cmath>
#include <numeric>
#include <thread>

#include "engine/simulate.h"
#include "ensemble/match.h"
#include "graphs/colours.h"
#include "graphs/disjoint_sets.h"
#include "graphs/select.h"
#include "support/errors.h"
#include "tests/check.h"

using namespace polysim;
using tests::throws;

namespace {

const Poll no_poll = [](double) {};
const MemoryLimit plenty = [] { return 1e12; };
constexpr uint64_t unlimited = ~uint64_t{0};

Recipe random_recipe(uint64_t seed) {
    Random random;
    random.start(seed, 0);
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
        sets.reset(size_t(nodes));
        for (int64_t e = graphs.edge_offsets[g]; e < graphs.edge_offsets[g + 1]; ++e) {
            const auto [first, last] = graphs.edges[size_t(e)];
            CHECK(first >= 0 && first < nodes && last >= 0 && last < nodes && first != last);
            const uint32_t a = sets.root(uint32_t(first)), b = sets.root(uint32_t(last));
            if (a != b) sets.join(a, b), --parts;
        }
        CHECK(nodes >= 2 && parts == 1);
    }
}

bool same(const Graphs& a, const Graphs& b) {
    return std::ranges::equal(a.node_species.span(), b.node_species.span()) &&
           std::ranges::equal(a.node_offsets.span(), b.node_offsets.span()) &&
           std::ranges::equal(std::as_bytes(a.edges.span()), std::as_bytes(b.edges.span())) &&
           std::ranges::equal(a.mass.span(), b.mass.span());
}

}  // namespace

TEST(counters_and_ceilings_hold_after_every_pick) {
    for (uint64_t seed = 0; seed < 150; ++seed) {
        const Model model(random_recipe(seed));
        Reactor reactor(model);
        reactor.reset(seed, 0);
        for (int pick = 0; pick < 200 && reactor.react(1, never); ++pick)
            reactor.check_invariants();
        reactor.check_invariants();
    }
}

TEST(random_recipes_give_connected_graphs_whatever_is_looked_at) {
    size_t graphs = 0;
    for (uint64_t seed = 0; seed < 400; ++seed) {
        const Model model(random_recipe(seed));
        const Simulation plain = simulate(model, seed, {}, plenty, no_poll);
        const Schedule schedule{{0, 1e-4, 0.01, 0.5, 1e200}, {0.1, 0.5, 1}, {0}};
        const Simulation watched = simulate(model, seed, schedule, plenty, no_poll);
        check_connected(plain.graphs);
        CHECK(same(plain.graphs, watched.graphs));
        CHECK(plain.snapshots.back().time == watched.snapshots.back().time);
        graphs += plain.graphs.size();
    }
    CHECK(graphs > 1000);
}

TEST(a_large_network_takes_the_prefetching_paths) {
    const Simulation run = simulate(Model(network(300)), 1, {{}, {0.8}, {0}}, plenty, no_poll);
    check_connected(run.graphs);
    CHECK(run.graphs.edges.size() == 288'000);
    const double mass = std::accumulate(run.graphs.mass.data(), &run.graphs.mass.back() + 1, 0.0);
    CHECK(run.moments.at(0).mass + run.moments[0].gel_mass == mass);
}

TEST(threads_share_a_model) {
    const Model model(network(1));
    const auto batch = [&] {
        return simulate_copies(model, {3, 0, 20, unlimited, unlimited, 3}, plenty, no_poll).graphs;
    };
    std::vector<Graphs> results(4);
    std::vector<std::thread> threads;
    for (Graphs& result : results) threads.emplace_back([&] { result = batch(); });
    for (std::thread& thread : threads) thread.join();
    check_connected(results[0]);
    CHECK(results[0].size() > 20);
    for (const Graphs& result : results) CHECK(same(result, batch()));
}

TEST(a_poll_or_a_limit_abandons_the_run_cleanly) {
    const Model model(network(700));
    CHECK(throws<int>([&] { simulate(model, 1, {}, plenty, [](double) { throw 0; }); }));
    CHECK(throws<RunError>([&] { simulate(model, 1, {}, [] { return 1e6; }, no_poll); }));
}

TEST(each_target_takes_the_nearest_free_mass) {
    const std::vector<double> targets{10, 10, 10, 10, 0, 99}, tolerances{5, 5, 5, 5, 1, 100};
    CHECK(match_nearest(targets, tolerances, std::vector<double>{7, 11, 14, 16}) ==
          std::vector<int64_t>{1, 0, 2, -1, -1, 3});
    CHECK(match_nearest(targets, tolerances, {}) == std::vector<int64_t>(6, -1));
}

TEST(colours_stand_for_every_unit_once) {
    for (uint64_t seed = 0; seed < 100; ++seed) {
        const Graphs graphs =
            simulate(Model(random_recipe(seed)), seed, {}, plenty, no_poll).graphs;
        const Colouring made = refine_colours(graphs.view(), uint32_t(seed % 4), true);
        size_t units = 0, ends = 0;
        for (const Colour& colour : made.colours.span()) {
            units += size_t(colour.count);
            ends += size_t(colour.count * colour.degree);
        }
        CHECK(units == graphs.node_species.size() && ends == 2 * graphs.edges.size());
    }
}

TEST(wrong_tables_are_refused) {
    const auto is_refused = [](auto spoil) {
        Recipe recipe = network(1);
        spoil(recipe);
        return throws<std::invalid_argument>([&] { const Model model(recipe); });
    };
    CHECK(is_refused([](Recipe& r) { r.species[0].sites = {2}; }));
    CHECK(is_refused([](Recipe& r) { r.species[0].count = -1; }));
    CHECK(is_refused([](Recipe& r) { r.reactions[0].rate = std::nan(""); }));
    CHECK(is_refused([](Recipe& r) { r.reactions[0].reactants.pop_back(); }));
    CHECK(is_refused([](Recipe& r) { r.reactions[0].produces = {{2, 1}}; }));
    CHECK(is_refused([](Recipe& r) { r.stop.conversion->of = {-1}; }));
}

TEST(wrong_columns_are_refused) {
    Graphs graphs = simulate(Model(network(1)), 1, {}, plenty, no_poll).graphs;
    const std::vector parts{graphs.view()};
    std::vector<int64_t> arcs(4 * graphs.edges.size()), membership(graphs.node_species.size());
    const auto join = [&] {
        join_for_batch(parts[0], arcs.data(), arcs.data() + arcs.size() / 2, membership.data());
    };
    join();
    CHECK(throws<std::invalid_argument>([&] { gather(parts, std::vector<int64_t>{-1}); }));
    graphs.edges[0].first = -1;
    CHECK(throws<std::invalid_argument>(join));
    graphs.node_offsets[1] = 1 << 30;
    CHECK(throws<std::invalid_argument>([&] { gather(parts, std::vector<int64_t>{0}); }));
}
