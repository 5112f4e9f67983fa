#include <pybind11/functional.h>
#include <pybind11/stl.h>

#include <chrono>

#include "bindings/arrays.h"
#include "engine/simulate.h"

namespace polysim::bindings {
namespace {

using namespace py::literals;

// Takes the GIL twenty times a second, for Ctrl-C and for a callback that may raise.
Poll python_poll(const py::object& callback) {
    using Clock = std::chrono::steady_clock;
    return [&callback, last = Clock::now()](double done) mutable {
        if (Clock::now() - last < std::chrono::milliseconds(50)) return;
        const py::gil_scoped_acquire held;
        if (PyErr_CheckSignals() != 0) throw py::error_already_set();
        callback(done);
        last = Clock::now();
    };
}

template <class Row, class T>
Array<T> column(const std::vector<Row>& rows, T Row::* field) {
    Array<T> values(py::ssize_t(rows.size()));
    std::ranges::transform(rows, values.mutable_data(), field);
    return values;
}

template <class Row>
Array<int64_t> matrix(const std::vector<Row>& rows, std::vector<int64_t> Row::* field,
                      size_t width) {
    Array<int64_t> values({rows.size(), width});
    for (size_t i = 0; i < rows.size(); ++i)
        std::ranges::copy(rows[i].*field, values.mutable_data() + i * width);
    return values;
}

py::dict run_one(const Model& model, uint64_t seed, std::vector<double> times,
                 std::vector<double> conversions, std::vector<SiteType> of,
                 const MemoryLimit& memory_limit, const py::object& callback) {
    const Poll poll = python_poll(callback);
    Simulation run = [&] {
        const py::gil_scoped_release released;
        return simulate(model, seed, {std::move(times), std::move(conversions), std::move(of)},
                        std::cref(memory_limit), poll);
    }();
    constexpr const char* reasons[] = {"exhausted", "time", "events", "conversion"};
    const size_t species = model.recipe.species.size();
    return py::dict(
        "columns"_a = to_numpy(std::move(run.graphs)), "stop_reason"_a = reasons[int(run.reason)],
        "unfired_feeds"_a = run.unfired_feeds, "bytes"_a = run.bytes,
        "time"_a = column(run.snapshots, &Snapshot::time),
        "conversion"_a = column(run.snapshots, &Snapshot::conversion),
        "events"_a = column(run.snapshots, &Snapshot::events),
        "free_sites"_a = matrix(run.snapshots, &Snapshot::free_sites, model.carriers.size()),
        "unbonded"_a = matrix(run.snapshots, &Snapshot::unbonded, species),
        "molecules"_a = column(run.moments, &Moments::molecules),
        "mass"_a = column(run.moments, &Moments::mass),
        "mass_squared"_a = column(run.moments, &Moments::mass_squared),
        "gel_mass"_a = column(run.moments, &Moments::gel_mass),
        "units"_a = matrix(run.moments, &Moments::units, species));
}

py::dict run_copies(const Model& model, uint64_t seed, uint64_t first_copy, uint64_t max_copies,
                    uint64_t max_graphs, uint64_t max_work, uint32_t min_degree,
                    const MemoryLimit& memory_limit, const py::object& callback) {
    const Poll poll = python_poll(callback);
    Batch batch = [&] {
        const py::gil_scoped_release released;
        return simulate_copies(model,
                               {seed, first_copy, max_copies, max_graphs, max_work, min_degree},
                               std::cref(memory_limit), poll);
    }();
    return py::dict("columns"_a = to_numpy(std::move(batch.graphs)), "copies"_a = batch.copies,
                    "events"_a = batch.events, "work"_a = batch.work, "unbonded"_a = batch.unbonded,
                    "unfired_feeds"_a = batch.unfired_feeds, "bytes"_a = batch.bytes);
}

// The tables arrive as nested tuples, in the order of the fields in model/recipe.h.
using ConversionRow = std::optional<std::pair<double, std::vector<SiteType>>>;
using SpeciesRow = std::tuple<std::string, int64_t, double, std::vector<SiteType>, uint16_t>;
using ReactantRow = std::tuple<SiteType, SiteType, ActivationMap>;
using ReactionRow = std::tuple<std::vector<ReactantRow>, double, bool, double, Amounts>;
using FeedRow = std::tuple<Amounts, std::optional<double>, ConversionRow, double>;
using StopRow = std::tuple<std::optional<double>, std::optional<uint64_t>, ConversionRow>;

std::optional<Conversion> conversion_of(const ConversionRow& row) {
    return row ? std::optional(Conversion{row->first, row->second}) : std::nullopt;
}

Model compile(int32_t site_types, const std::vector<SpeciesRow>& species,
              const std::vector<ReactionRow>& reactions, const std::vector<FeedRow>& feeds,
              const StopRow& stop) {
    const py::gil_scoped_release released;
    Recipe recipe;
    recipe.site_types = site_types;
    for (const auto& [name, count, mass, sites, label] : species)
        recipe.species.push_back({name, count, mass, sites, label});
    for (const auto& [reactants, rate, bonds, mass_loss, produces] : reactions) {
        recipe.reactions.push_back({{}, rate, bonds, mass_loss, produces});
        for (const auto& [site, becomes, activation_map] : reactants)
            recipe.reactions.back().reactants.push_back({site, becomes, activation_map});
    }
    for (const auto& [add, time, conversion, duration] : feeds)
        recipe.feeds.push_back({add, time.value_or(never), conversion_of(conversion), duration});
    const auto& [time, events, conversion] = stop;
    recipe.stop = {time.value_or(never), events, conversion_of(conversion)};
    return Model(std::move(recipe));
}

}  // namespace

void bind_engine(py::module_& module) {
    module.attr("STREAM_VERSION") = stream_version;
    py::class_<Model>(module, "Model")
        .def(py::init(&compile), "site_types"_a, "species"_a, "reactions"_a, "feeds"_a, "stop"_a)
        .def("simulate", &run_one, "seed"_a, "times"_a, "conversions"_a, "of"_a, "memory_limit"_a,
             "poll"_a)
        .def("simulate_copies", &run_copies, "seed"_a, "first_copy"_a, "max_copies"_a,
             "max_graphs"_a, "max_work"_a, "min_degree"_a, "memory_limit"_a, "poll"_a);
}

}  // namespace polysim::bindings
