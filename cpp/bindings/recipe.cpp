#include "bindings/arrays.h"
#include "bulk/forecast.h"
#include "bulk/radicals.h"
#include "model/model.h"

namespace polysim::bindings {

using namespace py::literals;

// Each takes the fields of its struct in model/recipe.h, by name.
void bind_recipe(py::module_& module) {
    py::class_<Species>(module, "Species")
        .def(py::init<std::string, int64_t, double, std::vector<SiteType>, uint16_t>(),
             py::kw_only(), "name"_a, "count"_a, "mass"_a, "sites"_a, "label"_a);
    py::class_<Reactant>(module, "Reactant")
        .def(py::init<SiteType, SiteType, ActivationMap>(), py::kw_only(), "site"_a, "becomes"_a,
             "activation_map"_a);
    py::class_<Reaction>(module, "Reaction")
        .def(py::init<std::vector<Reactant>, double, bool, double, Amounts>(), py::kw_only(),
             "reactants"_a, "rate"_a, "bonds"_a, "mass_loss"_a, "produces"_a);
    py::class_<Conversion>(module, "Conversion")
        .def(py::init<double, std::vector<SiteType>>(), py::kw_only(), "fraction"_a, "of"_a);
    py::class_<Feed>(module, "Feed")
        .def(py::init([](Amounts add, std::optional<double> time,
                         std::optional<Conversion> conversion, double duration) {
                 return Feed{std::move(add), time.value_or(never), std::move(conversion), duration};
             }),
             py::kw_only(), "add"_a, "time"_a, "conversion"_a, "duration"_a);
    py::class_<Stop>(module, "Stop")
        .def(py::init([](std::optional<double> time, std::optional<uint64_t> events,
                         std::optional<Conversion> conversion) {
                 return Stop{time.value_or(never), events, std::move(conversion)};
             }),
             py::kw_only(), "time"_a, "events"_a, "conversion"_a);
    py::class_<Recipe>(module, "Recipe")
        .def(py::init<int32_t, std::vector<Species>, std::vector<Reaction>, std::vector<Feed>,
                      Stop>(),
             py::kw_only(), "site_types"_a, "species"_a, "reactions"_a, "feeds"_a, "stop"_a)
        .def("with_scaled_radicals", &with_scaled_radicals, "radicals"_a, "scale"_a);
    py::class_<Numbers>(module, "Numbers")
        .def(py::init<std::vector<int64_t>, std::vector<double>, std::vector<uint16_t>,
                      std::vector<double>, std::vector<int64_t>, std::optional<double>,
                      std::optional<double>>(),
             py::kw_only(), "counts"_a = py::tuple(), "masses"_a = py::tuple(),
             "labels"_a = py::tuple(), "rates"_a = py::tuple(), "fed"_a = py::tuple(),
             "stop_time"_a = py::none(), "stop_conversion"_a = py::none());

    const Limits usual;
    py::class_<Model>(module, "Model")
        .def(py::init([](const Recipe& recipe, size_t max_pools, int64_t max_listed) {
                 const py::gil_scoped_release released;
                 return Model(recipe, {max_pools, max_listed});
             }),
             "recipe"_a, py::kw_only(), "max_pools"_a = usual.max_pools,
             "max_listed"_a = usual.max_listed)
        .def_readonly("can_bond", &Model::can_bond);

    py::class_<Forecast>(module, "Forecast")
        .def_readonly("time", &Forecast::time)
        .def_readonly("has_stopped", &Forecast::has_stopped)
        .def_readonly("events", &Forecast::events)
        .def_readonly("growth", &Forecast::growth)
        .def_readonly("chains", &Forecast::chains)
        .def_readonly("squares", &Forecast::squares)
        .def_readonly("early_radicals", &Forecast::early_radicals)
        .def_readonly("mean_sites", &Forecast::mean_sites)
        .def_readonly("lifetimes", &Forecast::lifetimes);
    module.def(
        "forecast",
        [](const Recipe& recipe, const std::vector<SiteType>& radicals, double size,
           bool has_few_radicals, std::optional<double> until) {
            const py::object no_callback = py::none();
            const Poll poll = python_poll(no_callback);
            const py::gil_scoped_release released;
            return forecast(recipe, radicals, size, has_few_radicals, until.value_or(never), poll);
        },
        "recipe"_a, "radicals"_a, py::kw_only(), "size"_a, "has_few_radicals"_a, "until"_a);
}

}  // namespace polysim::bindings
