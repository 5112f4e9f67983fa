#include <pybind11/functional.h>

#include "atoms/smiles.h"
#include "bindings/arrays.h"

namespace polysim::bindings {
namespace {

using namespace py::literals;

// Finds the stars among the arcs. `twins` has an entry for each.
Fragment fragment_of(std::vector<Fragment::Atom> atoms, const std::vector<int32_t>& twins) {
    std::vector<Fragment::Star> stars(twins.size());
    size_t found = 0;
    for (uint32_t a = 0; a < atoms.size(); ++a) {
        for (uint32_t i = 0; i < atoms[a].arcs.size(); ++i) {
            const int32_t to = atoms[a].arcs[i].to;
            require(to < 0 ? size_t(~to) < stars.size() : size_t(to) < atoms.size(),
                    "a bond leads nowhere");
            if (to >= 0) continue;
            require(twins[size_t(~to)] < int32_t(stars.size()), "a twin is out of range");
            stars[size_t(~to)] = {a, i, twins[size_t(~to)]}, ++found;
        }
    }
    require(found == stars.size() && found > 0, "each star needs one bond");
    return {std::move(atoms), std::move(stars)};
}

py::list smiles(const Storage& storage, const Array<uint16_t>& kinds, const Array<int32_t>& rules,
                const Array<int32_t>& runs, uint64_t first, const decltype(Chemistry::unit)& unit,
                const decltype(Chemistry::group)& group) {
    const GraphsView graphs = view_of(storage);
    const auto own_runs = rows_of<KindRun>(runs);
    const auto own_kinds = span_of(kinds);
    const auto own_rules = span_of(rules);
    const Chemistry chemistry{unit, group};
    const py::object no_callback = py::none();
    const Poll poll = python_poll(no_callback);
    std::vector<std::string> texts;
    const auto take = [&](const std::string& text) { texts.push_back(text); };
    without_gil([&] {
        write_smiles(graphs, own_kinds, own_rules, own_runs, first, chemistry, take, poll);
    });
    return py::cast(texts);
}

}  // namespace

void bind_atoms(py::module_& module) {
    py::class_<Fragment::Arc>(module, "Arc")
        .def(py::init<int32_t, uint8_t, int8_t, bool>(), "to"_a, "order"_a, "mark"_a,
             "is_aromatic"_a);
    py::class_<Fragment::Atom>(module, "Atom")
        .def(py::init<std::string, std::string, int8_t, bool, std::vector<Fragment::Arc>>(),
             "before"_a, "after"_a, "turn"_a, "is_aromatic"_a, "arcs"_a);
    py::class_<Fragment>(module, "Fragment").def(py::init(&fragment_of), "atoms"_a, "twins"_a);
    py::class_<Port>(module, "Port")
        .def(py::init<std::vector<int32_t>, bool, std::optional<Fragment>>(), "roles"_a,
             "is_shuffled"_a, "cap"_a);
    py::class_<UnitPlan>(module, "UnitPlan")
        .def(py::init([](std::string name, Fragment fragment, std::vector<Port> ports) {
                 require(ports.size() >= fragment.stars.size(), "each star needs a port");
                 return UnitPlan{std::move(name), std::move(fragment), std::move(ports)};
             }),
             "name"_a, "fragment"_a, "ports"_a);
    module.def("smiles", &smiles, "storage"_a, "kinds"_a, "rules"_a, "runs"_a, "first"_a, "unit"_a,
               "group"_a);
}

}  // namespace polysim::bindings
