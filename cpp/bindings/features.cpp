#include "bindings/arrays.h"
#include "features/describer.h"
#include "features/spelling.h"

namespace polysim::bindings {
namespace {

using namespace py::literals;
using namespace features;
using Rings = std::vector<std::vector<uint32_t>>;

Skeleton skeleton_of(std::vector<std::string> atoms,
                     const std::vector<std::array<uint32_t, 3>>& bonds, Rings rings,
                     std::vector<uint32_t> stars) {
    Skeleton skeleton{std::move(atoms), {}, std::move(rings), std::move(stars)};
    for (const auto& [first, second, type] : bonds) skeleton.bonds.push_back({first, second, type});
    return skeleton;
}

std::optional<Skeleton> read_with_rings(std::string_view smiles, Rings rings) {
    auto skeleton = read_skeleton(smiles);
    if (skeleton) skeleton->rings = std::move(rings);
    return skeleton;
}

void learn(Describer& describer, const Segment& segment,
           const std::vector<std::vector<double>>& properties,
           const std::vector<uint32_t>& invariants,
           const std::vector<std::array<double, 3>>& electronegativities) {
    std::vector<Describer::Kind> kinds;
    for (size_t i = 0; i < properties.size(); ++i) {
        kinds.push_back({properties[i], invariants.at(i), electronegativities.at(i)});
    }
    describer.learn(segment, std::move(kinds));
}

Array<double> describe(const Describer& describer, const Segment& segment,
                       const std::vector<double>& charges, const std::vector<int>& geometry) {
    const auto values = describer.describe(segment, charges, geometry);
    return Array<double>(py::ssize_t(values.size()), values.data());
}

}  // namespace

void bind_features(py::module_& module) {
    module.def("cut_backbone", &cut_backbone, "smiles"_a);
    module.def(
        "join_pieces", [](const std::vector<std::string>& pieces) { return join_pieces(pieces); },
        "pieces"_a);
    py::class_<Skeleton>(module, "Skeleton")
        .def(py::init(&skeleton_of), "atoms"_a, "bonds"_a, "rings"_a, "stars"_a)
        .def_static("read", &read_with_rings, "smiles"_a, "rings"_a);
    py::class_<Segment>(module, "Segment")
        .def(py::init<const Skeleton&, uint32_t, uint32_t>(), "skeleton"_a, "first"_a, "count"_a)
        .def_static(
            "of_pieces",
            [](const std::vector<const Skeleton*>& pieces, uint32_t padding) {
                return Segment::of_pieces(pieces, padding);
            },
            "pieces"_a, "padding"_a)
        .def_readonly("own", &Segment::own)
        .def_readonly("depth", &Segment::depth);
    py::class_<Describer>(module, "Describer")
        .def(py::init<const std::vector<std::string>&, uint32_t>(), "names"_a, "bits"_a)
        .def("knows", &Describer::knows, "segment"_a)
        .def("learn", &learn, "segment"_a, "properties"_a, "invariants"_a, "electronegativities"_a)
        .def("charges", &Describer::charges, "segment"_a)
        .def("describe", &describe, "segment"_a, "charges"_a, "geometry"_a);
}

}  // namespace polysim::bindings
