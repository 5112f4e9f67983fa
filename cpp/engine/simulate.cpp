#include "engine/simulate.h"

#include "graphs/select.h"
#include "graphs/split.h"

namespace polysim {
namespace {

constexpr uint64_t max_reserved_work = 1 << 20;

}  // namespace

Simulation simulate(const Model& model, uint64_t seed, Schedule schedule, MemoryLimit memory_limit,
                    const Poll& poll) {
    Runner runner(model, std::move(schedule), std::move(memory_limit), poll);
    const Ending ending = runner.run(seed, 0);
    const BondLog& log = runner.reactor().log();

    Simulation result{{},
                      ending.reason,
                      std::move(runner.snapshots()),
                      {},
                      runner.feeder().unfired(),
                      bytes_needed(log)};
    std::vector<LogMark> marks;
    for (const Snapshot& snapshot : result.snapshots) marks.push_back(snapshot.mark);
    result.moments = moments_at(marks, log, model, poll);
    result.snapshots.push_back(runner.snapshot(ending.time));
    Splitter(model).split(log, runner.reactor().random(), result.graphs, poll);
    return result;
}

Batch simulate_copies(const Model& model, const BatchRequest& request, MemoryLimit memory_limit,
                      const Poll& poll) {
    Runner runner(model, {}, std::move(memory_limit), poll);
    Splitter splitter(model);
    Reactor& reactor = runner.reactor();
    const uint64_t work_of_reset = 16 + model.pool_species.size() + model.channels.size();

    Batch batch;
    Graphs& graphs = batch.graphs;
    batch.unbonded.resize(model.recipe.species.size());
    while (batch.copies < request.max_copies && graphs.size() < request.max_graphs &&
           batch.work < request.max_work) {
        runner.run(request.seed, request.first_copy + batch.copies++);
        batch.events += reactor.events();
        batch.work += runner.steps() + work_of_reset;
        batch.bytes = std::max(batch.bytes, bytes_needed(reactor.log()));
        for (uint32_t feed : runner.feeder().unfired()) batch.unfired_feeds.insert(feed);

        const size_t before = graphs.size();
        splitter.split(reactor.log(), reactor.random(), graphs, poll);
        const size_t made = graphs.size() - before;
        if (request.min_degree > 1) keep_with_degree(graphs, before, request.min_degree, poll);
        // The split shuffles, so the first graphs are a uniform subset.
        if (graphs.size() > request.max_graphs) graphs.truncate(request.max_graphs);

        // Making room once is cheaper than growing step by step.
        if (batch.copies == 1)
            graphs.reserve_times(std::min({request.max_copies, request.max_work / batch.work + 1,
                                           request.max_graphs / (graphs.size() + 1) + 1,
                                           max_reserved_work / batch.work}));

        const double share = made > 0 ? double(graphs.size() - before) / double(made) : 1.0;
        const auto unbonded = reactor.unbonded();
        for (size_t s = 0; s < unbonded.size(); ++s)
            batch.unbonded[s] += share * double(unbonded[s]);
    }
    return batch;
}

}  // namespace polysim
