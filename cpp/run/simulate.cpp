#include "run/simulate.h"

#include <numeric>

namespace polysim {
namespace {

constexpr uint64_t max_reserved_work = 1 << 23;

// By species: what the counted pools hold, or for any other species all that was charged.
std::vector<int64_t> unbonded_or_listed(const Contents& contents) {
    const Model& model = contents.model();
    std::vector<int64_t> molecules = contents.charged();
    for (uint32_t s = 0; s < molecules.size(); ++s)
        if (model.pools[model.untouched[s]].species >= 0) molecules[s] = 0;
    for (uint32_t p = 0; p < model.pools.size(); ++p)
        if (model.pools[p].species >= 0)
            molecules[model.pools[p].species] += contents.counts[Model::first_pool + p];
    return molecules;
}

}  // namespace

Batch simulate(const Model& model, const Request& request, MemoryLimit memory_limit,
               const Poll& poll) {
    const Schedule& schedule = request.schedule;
    require((schedule.times.empty() && schedule.conversions.empty()) ||
                (request.series == 0 && request.first_copy == 0 && request.max_copies == 1),
            "only the first copy takes a schedule");
    Runner runner(model, request.method, schedule, std::move(memory_limit), poll);
    std::optional<Lanes> lanes;
    const bool has_lanes = Lanes::suit(model, request.method);
    Reactor& reactor = runner.reactor();
    const uint64_t work_of_reset = 64 + model.pools.size() + model.channels.size();

    Batch batch;
    Graphs& graphs = batch.graphs;
    std::vector<double> unbonded(model.recipe.species.size());
    std::vector<double> groups = unbonded, own_groups;
    graphs.site_columns = model.bonded_types.size();
    Ending ending{};
    const auto has_work_left = [&] {
        const bool is_begun =
            request.fills_lanes && lanes && lanes->find(request.first_copy + batch.copies);
        return batch.copies < request.max_copies && (batch.work < request.max_work || is_begun);
    };
    while (has_work_left() && graphs.size() < request.max_graphs) {
        if (batch.copies > 0) poll(0);
        const Key key{request.seed, request.series, request.first_copy + batch.copies};
        const bool is_first = key.series == 0 && key.copy == 0;
        Lanes::Lane* lane = nullptr;
        if (has_lanes && !is_first) {
            if (!lanes) lanes.emplace(model, request.method);
            if (!lanes->find(key.copy)) lanes->run(key, request.max_copies - batch.copies, poll);
            lane = lanes->find(key.copy);
        }
        ending = runner.run(key, is_first || model.is_timed, lane);

        ++batch.copies;
        batch.events += reactor.contents().events;
        batch.work += reactor.contents().events + work_of_reset;
        batch.bytes = std::max(batch.bytes, reactor.topology().extent().bytes);
        for (uint32_t feed : runner.course().unfired()) batch.unfired_feeds.insert(feed);

        const bool is_last = !has_work_left();
        std::vector<int64_t> left = unbonded_or_listed(reactor.contents());
        if (model.has_groups) own_groups = runner.loose_groups();
        const size_t before = graphs.size();
        // The order is random, so the first graphs are a uniform subset.
        const Harvest made = reactor.topology().finish(
            {request.max_graphs - before, request.min_degree}, is_last, graphs, left, poll);
        const double share = made.molecules ? double(made.examined) / double(made.molecules) : 1.0;
        const auto masses = graphs.mass.span().subspan(before);
        batch.examined += made.examined;
        batch.stalled += ending.reason == StopReason::exhausted && model.recipe.stop.conversion;
        batch.gel_mass += share * made.gel_mass;
        batch.polymer_mass += made.gel_mass > 0
                                  ? share * made.mass
                                  : std::accumulate(masses.begin(), masses.end(), 0.0);
        for (size_t s = 0; s < left.size(); ++s) unbonded[s] += share * double(left[s]);
        for (size_t s = 0; s < own_groups.size(); ++s)
            groups[s] += share * (own_groups[s] + double(left[s]) * (model.unit_masses[s] -
                                                                     model.recipe.species[s].mass));

        // Making room once is cheaper than growing step by step.
        if (batch.copies == 1)
            graphs.reserve_times(std::min({request.max_copies, request.max_work / batch.work + 1,
                                           request.max_graphs / (graphs.size() + 1) + 1,
                                           max_reserved_work / batch.work}));
    }
    for (size_t s = 0; s < unbonded.size(); ++s)
        if (const uint16_t label = model.recipe.species[s].label; model.can_bond[s]) {
            batch.unreacted[label] += unbonded[s];
            if (groups[s] > 0) batch.unreacted_groups[label] += groups[s];
        }
    batch.bonded_types = model.bonded_types;
    batch.paths = reactor.paths;
    batch.reason = ending.reason;
    batch.snapshots = std::move(runner.snapshots);
    batch.moments = std::move(runner.moments);
    if (batch.copies > 0) batch.snapshots.push_back(runner.snapshot(ending.time));
    return batch;
}

}  // namespace polysim
