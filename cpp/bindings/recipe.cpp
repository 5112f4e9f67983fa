#include "bindings/arrays.h"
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
             py::kw_only(), "site_types"_a, "species"_a, "reactions"_a, "feeds"_a, "stop"_a);

    const Limits usual;
    py::class_<Model>(module, "Model")
        .def(py::init([](const Recipe& recipe, size_t max_pairs, int64_t max_listed) {
                 const py::gil_scoped_release released;
                 return Model(recipe, {max_pairs, max_listed});
             }),
             "recipe"_a, py::kw_only(), "max_pairs"_a = usual.max_pairs,
             "max_listed"_a = usual.max_listed)
        .def_readonly("can_bond", &Model::can_bond);
}

}  // namespace polysim::bindings
