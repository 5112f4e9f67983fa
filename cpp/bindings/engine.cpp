#include <pybind11/functional.h>

#include "bindings/arrays.h"
#include "run/simulate.h"

namespace polysim::bindings {
namespace {

using namespace py::literals;

// A property with a value for each row.
template <class Row, class T>
auto column(std::vector<Row> Batch::* rows, T Row::* field) {
    return [=](const Batch& batch) {
        Array<T> values(py::ssize_t((batch.*rows).size()));
        std::ranges::transform(batch.*rows, values.mutable_data(), field);
        return values;
    };
}

// Likewise with a list of one length for each row. The width is 0 if there is no row.
template <class Row, class T>
auto matrix(std::vector<Row> Batch::* rows, std::vector<T> Row::* field) {
    return [=](const Batch& batch) {
        const size_t width = (batch.*rows).empty() ? 0 : ((batch.*rows)[0].*field).size();
        Array<T> values({(batch.*rows).size(), width});
        T* out = values.mutable_data();
        for (const Row& row : batch.*rows) out = std::ranges::copy(row.*field, out).out;
        return values;
    };
}

Method method_named(const std::string& name) {
    const std::vector<std::string> names{"automatic", "alone", "steps", "picks", "leaps", "lanes"};
    const auto found = std::ranges::find(names, name);
    require(found != names.end(), "unknown method");
    return Method(found - names.begin());
}

void bind_request(py::module_& module) {
    const Request usual;
    py::class_<Schedule>(module, "Schedule")
        .def(py::init<std::vector<double>, std::vector<double>, std::vector<SiteType>>(),
             py::kw_only(), "times"_a, "conversions"_a, "of"_a);
    py::class_<Request>(module, "Request")
        .def(py::init([](uint64_t seed, uint64_t series, uint64_t first_copy, uint64_t max_copies,
                         uint64_t max_graphs, uint64_t max_work, bool fills_lanes,
                         uint32_t min_degree, Schedule schedule, const std::string& method) {
                 return Request{
                     seed,     series,      first_copy, max_copies,          max_graphs,
                     max_work, fills_lanes, min_degree, std::move(schedule), method_named(method)};
             }),
             py::kw_only(), "seed"_a, "series"_a = 0, "first_copy"_a = 0,
             "max_copies"_a = usual.max_copies, "max_graphs"_a = usual.max_graphs,
             "max_work"_a = usual.max_work, "fills_lanes"_a = false, "min_degree"_a = 0,
             "schedule"_a = Schedule{}, "method"_a = "automatic");
}

void bind_batch(py::module_& module) {
    py::class_<Batch>(module, "Batch")
        .def("take_graphs",
             [](Batch& batch) {
                 Array<int32_t> sites = take_free_sites(batch.graphs);
                 const auto [runs, gels] = take_bonds(batch.graphs);
                 return std::tuple(to_numpy(std::exchange(batch.graphs, {})), sites,
                                   batch.bonded_types, runs, gels);
             })
        .def_readonly("copies", &Batch::copies)
        .def_readonly("events", &Batch::events)
        .def_readonly("work", &Batch::work)
        .def_property_readonly("yields",
                               [](const Batch& b) {
                                   return std::tuple(b.examined, b.stalled, b.polymer_mass,
                                                     b.gel_mass);
                               })
        .def_readonly("unreacted", &Batch::unreacted)
        .def_readonly("unreacted_groups", &Batch::unreacted_groups)
        .def_readonly("unfired_feeds", &Batch::unfired_feeds)
        .def_readonly("bytes", &Batch::bytes)
        .def_property_readonly(
            "paths",
            [](const Batch& batch) {
                const auto [steps, picks, runs, blocks, cycles, lanes] = batch.paths;
                return py::dict("steps"_a = steps, "picks"_a = picks, "runs"_a = runs,
                                "blocks"_a = blocks, "cycles"_a = cycles, "lanes"_a = lanes);
            })
        .def_property_readonly("stop_reason",
                               [](const Batch& batch) {
                                   return std::array{"exhausted", "time", "events",
                                                     "conversion"}[size_t(batch.reason)];
                               })
        .def_property_readonly("times", column(&Batch::snapshots, &Snapshot::time))
        .def_property_readonly("conversions", column(&Batch::snapshots, &Snapshot::conversion))
        .def_property_readonly("conversions_of_fed",
                               column(&Batch::snapshots, &Snapshot::conversion_of_fed))
        .def_property_readonly("points", column(&Batch::snapshots, &Snapshot::point))
        .def_property_readonly("volumes", column(&Batch::snapshots, &Snapshot::volume))
        .def_property_readonly("loose_groups", matrix(&Batch::snapshots, &Snapshot::loose_groups))
        .def_property_readonly("events_by_then", column(&Batch::snapshots, &Snapshot::events))
        .def_property_readonly("free_sites", matrix(&Batch::snapshots, &Snapshot::free_sites))
        .def_property_readonly("charged", matrix(&Batch::snapshots, &Snapshot::charged))
        .def_property_readonly("molecules", column(&Batch::moments, &Moments::molecules))
        .def_property_readonly("mass", column(&Batch::moments, &Moments::mass))
        .def_property_readonly("mass_squared", column(&Batch::moments, &Moments::mass_squared))
        .def_property_readonly("gel_mass", column(&Batch::moments, &Moments::gel_mass))
        .def_property_readonly("units", matrix(&Batch::moments, &Moments::units));
}

}  // namespace

void bind_engine(py::module_& module) {
    module.attr("STREAM_VERSION") = stream_version;
    module.attr("LANES") = lane_count;
    module.def("instruction_sets", &instruction_sets);
    module.def("use_instruction_set", &use_instruction_set, "name"_a);
    bind_request(module);
    bind_batch(module);
    // A library's draws come several in one call, each as other numbers for a model. So they are
    // compiled without the GIL, and it changes hands seldom.
    module.def(
        "simulate",
        [](const std::vector<std::tuple<const Model*, const Numbers*, const Request*>>& jobs,
           const MemoryLimit& memory_limit, const py::object& callback) {
            const Poll poll = python_poll(callback);
            const py::gil_scoped_release released;
            std::vector<Batch> batches;
            batches.reserve(jobs.size());
            for (const auto& [model, numbers, request] : jobs) {
                require(model && request, "a job needs a model and a request");
                poll(0);
                std::optional<Model> varied;
                if (numbers)
                    varied.emplace(
                        with_numbers(model->given ? *model->given : model->recipe, *numbers));
                batches.push_back(simulate(varied ? *varied : *model, *request,
                                           std::cref(memory_limit), std::cref(poll)));
            }
            return batches;
        },
        "jobs"_a, "memory_limit"_a, "poll"_a);
}

}  // namespace polysim::bindings
