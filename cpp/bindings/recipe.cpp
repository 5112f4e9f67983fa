#include "bindings/arrays.h"
#include "bulk/forecast.h"
#include "bulk/radicals.h"
#include "model/model.h"

namespace polysim::bindings {

using namespace py::literals;

namespace {

using Operation = Formulas::Operation;

Operation operation_named(const std::string& name) {
    static const std::vector<std::string> names{
        "constant", "t", "T", "fed volume", "c",   "conversion", "n1",  "n2",  "d",    "+",
        "-",        "*", "/", "**",         "min", "max",        "exp", "log", "sqrt", "positive"};
    const auto found = std::ranges::find(names, name);
    require(found != names.end(), "unknown operation");
    return Operation(found - names.begin());
}

void bind_formulas(py::module_& module) {
    using Terms = std::vector<std::tuple<std::string, uint32_t, uint32_t, double>>;
    py::class_<Formulas>(module, "Formulas")
        .def(py::init([](const Terms& terms, std::vector<std::vector<SiteType>> conversions,
                         std::vector<std::pair<double, double>> programme,
                         std::vector<std::pair<uint32_t, std::string>> names, int32_t volume) {
                 Formulas formulas{
                     {}, std::move(conversions), std::move(programme), std::move(names), volume};
                 for (const auto& [name, a, b, value] : terms)
                     formulas.terms.push_back({operation_named(name), a, b, value});
                 return formulas;
             }),
             py::kw_only(), "terms"_a, "conversions"_a, "programme"_a, "names"_a, "volume"_a);
    module.attr("MAX_FORMULA_DEPTH") = Formulas::max_depth;
    module.def(
        "calculate",
        [](const std::string& name, double a, double b) {
            return apply(operation_named(name), a, b);
        },
        "operation"_a, "a"_a, "b"_a);
}

}  // namespace

// Each takes the fields of its struct in model/recipe.h, by name.
void bind_recipe(py::module_& module) {
    bind_formulas(module);
    py::class_<Species>(module, "Species")
        .def(py::init<std::string, int64_t, double, std::vector<SiteType>, uint16_t>(),
             py::kw_only(), "name"_a, "count"_a, "mass"_a, "sites"_a, "label"_a);
    py::class_<Reactant>(module, "Reactant")
        .def(py::init<SiteType, SiteType, ActivationMap>(), py::kw_only(), "site"_a, "becomes"_a,
             "activation_map"_a);
    py::class_<Reaction>(module, "Reaction")
        .def(py::init([](std::vector<Reactant> reactants, double rate, bool bonds, double mass_loss,
                         Amounts produces, int32_t law, std::string name, int32_t kind,
                         bool is_noted, std::pair<double, int32_t> reverse,
                         std::optional<std::tuple<int32_t, SiteType, SiteType>> breaking,
                         std::optional<std::tuple<uint32_t, uint32_t, int32_t>> distance) {
                 Reaction reaction{std::move(reactants),
                                   rate,
                                   bonds,
                                   mass_loss,
                                   std::move(produces),
                                   law,
                                   std::move(name),
                                   kind,
                                   is_noted,
                                   {reverse.first, reverse.second}};
                 if (breaking)
                     reaction.breaking = {std::get<0>(*breaking),
                                          {std::get<1>(*breaking), std::get<2>(*breaking)}};
                 if (distance)
                     reaction.distance = {std::get<0>(*distance), std::get<1>(*distance),
                                          std::get<2>(*distance)};
                 return reaction;
             }),
             py::kw_only(), "reactants"_a, "rate"_a, "bonds"_a, "mass_loss"_a, "produces"_a,
             "law"_a, "name"_a, "kind"_a, "is_noted"_a, "reverse"_a, "breaking"_a, "distance"_a);
    py::class_<Tank>(module, "Tank")
        .def(py::init<double, std::vector<std::pair<uint32_t, double>>>(), py::kw_only(),
             "residence_time"_a, "inflow"_a);
    py::class_<Conversion>(module, "Conversion")
        .def(py::init<double, std::vector<SiteType>>(), py::kw_only(), "fraction"_a, "of"_a);
    py::class_<Feed>(module, "Feed")
        .def(py::init([](Amounts add, std::optional<double> time,
                         std::optional<Conversion> conversion, double duration, double every,
                         uint32_t repeat, double volume, std::vector<uint32_t> remove) {
                 return Feed{std::move(add),
                             time.value_or(never),
                             std::move(conversion),
                             duration,
                             every,
                             repeat,
                             volume,
                             std::move(remove)};
             }),
             py::kw_only(), "add"_a, "time"_a, "conversion"_a, "duration"_a, "every"_a, "repeat"_a,
             "volume"_a, "remove"_a);
    py::class_<Stop>(module, "Stop")
        .def(py::init([](std::optional<double> time, std::optional<uint64_t> events,
                         std::optional<Conversion> conversion) {
                 return Stop{time.value_or(never), events, std::move(conversion)};
             }),
             py::kw_only(), "time"_a, "events"_a, "conversion"_a);
    py::class_<Recipe>(module, "Recipe")
        .def(py::init<int32_t, std::vector<Species>, std::vector<Reaction>, std::vector<Feed>, Stop,
                      Formulas, std::vector<double>, std::optional<Tank>>(),
             py::kw_only(), "site_types"_a, "species"_a, "reactions"_a, "feeds"_a, "stop"_a,
             "formulas"_a, "group_masses"_a, "tank"_a)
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
        .def(py::init([](const Recipe& recipe, size_t max_pools, int64_t max_listed, bool is_live) {
                 const py::gil_scoped_release released;
                 return Model(recipe, {max_pools, max_listed, is_live});
             }),
             "recipe"_a, py::kw_only(), "max_pools"_a = usual.max_pools,
             "max_listed"_a = usual.max_listed, "is_live"_a = false)
        .def_property_readonly("is_live", [](const Model& model) { return model.recipe.is_live; })
        .def_readonly("can_bond", &Model::can_bond)
        .def_readonly("unit_masses", &Model::unit_masses);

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
