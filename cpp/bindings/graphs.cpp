#include <pybind11/stl.h>

#include <memory>

#include "bindings/arrays.h"
#include "ensemble/match.h"
#include "graphs/colours.h"
#include "graphs/moments.h"
#include "graphs/select.h"
#include "support/errors.h"

namespace polysim::bindings {
namespace {

template <class Scalar, class T>
Array<Scalar> adopt(Buffer<T>& buffer) {
    std::vector<py::ssize_t> shape{py::ssize_t(buffer.size())};
    if (sizeof(T) > sizeof(Scalar)) shape.push_back(sizeof(T) / sizeof(Scalar));
    auto owned = std::make_unique<Buffer<T>>(std::move(buffer));
    const py::capsule owner(owned.get(), [](void* p) { delete static_cast<Buffer<T>*>(p); });
    Array<Scalar> array(shape, reinterpret_cast<const Scalar*>(owned.release()->data()), owner);
    array.attr("setflags")(py::arg("write") = false);
    return array;
}

template <class T>
std::span<const T> span_of(const Array<T>& array) {
    const auto address = reinterpret_cast<uintptr_t>(array.py::array::data());
    require(address % alignof(T) == 0, "an array is not aligned");
    return {array.data(), size_t(array.size())};
}

Columns gather_columns(const std::vector<Columns>& parts, const Array<int64_t>& chosen) {
    std::vector<GraphsView> views;
    for (const Columns& part : parts) views.push_back(view_of(part));
    Graphs graphs;
    {
        const py::gil_scoped_release released;
        graphs = gather(views, span_of(chosen));
    }
    return to_numpy(std::move(graphs));
}

py::tuple join_columns(const Columns& columns) {
    const GraphsView graphs = view_of(columns);
    const auto arcs = py::ssize_t(2 * graphs.edges.size());
    Array<int64_t> edge_index({py::ssize_t{2}, arcs});
    Array<int64_t> membership(py::ssize_t(graphs.node_species.size()));
    join_for_batch(graphs, edge_index.mutable_data(), edge_index.mutable_data() + arcs,
                   membership.mutable_data());
    return py::make_tuple(edge_index, membership);
}

py::tuple colour_columns(const Columns& columns, uint32_t rounds, bool merge) {
    const GraphsView graphs = view_of(columns);
    Colouring made;
    {
        const py::gil_scoped_release released;
        made = refine_colours(graphs, rounds, merge);
    }
    return py::make_tuple(adopt<int32_t>(made.colours), adopt<int64_t>(made.colour_offsets),
                          adopt<int32_t>(made.arcs), adopt<int64_t>(made.arc_offsets));
}

Array<int64_t> match_masses(const Array<double>& targets, const Array<double>& tolerances,
                            const Array<double>& masses) {
    const auto matches = match_nearest(span_of(targets), span_of(tolerances), span_of(masses));
    return Array<int64_t>(py::ssize_t(matches.size()), matches.data());
}

}  // namespace

Columns to_numpy(Graphs graphs) {
    return {adopt<uint16_t>(graphs.node_species), adopt<int64_t>(graphs.node_offsets),
            adopt<int32_t>(graphs.edges), adopt<int64_t>(graphs.edge_offsets),
            adopt<double>(graphs.mass)};
}

GraphsView view_of(const Columns& columns) {
    const auto& [species, node_offsets, edges, edge_offsets, mass] = columns;
    require(edges.ndim() == 2 && edges.shape(1) == 2, "edges must have two columns");
    return {span_of(species),
            span_of(node_offsets),
            {reinterpret_cast<const Edge*>(span_of(edges).data()), size_t(edges.shape(0))},
            span_of(edge_offsets),
            span_of(mass)};
}

void bind_graphs(py::module_& module) {
    module.attr("GEL_CYCLE_RANK") = gel_cycle_rank;
    module.def("gather", &gather_columns, py::arg("parts"), py::arg("chosen"));
    module.def("match_nearest", &match_masses, py::arg("targets"), py::arg("tolerances"),
               py::arg("masses"));
    module.def("refine_colours", &colour_columns, py::arg("columns"), py::arg("rounds"),
               py::arg("merge"));
    module.def("join_for_batch", &join_columns, py::arg("columns"));
}

}  // namespace polysim::bindings
