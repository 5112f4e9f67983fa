#pragma once

#include <pybind11/numpy.h>
#include <pybind11/stl.h>

#include "graphs/graphs.h"
#include "support/poll.h"

namespace polysim::bindings {

namespace py = pybind11;

template <class T>
using Array = py::array_t<T, py::array::c_style>;

// The fields of polysim.graphs.storage.Storage, in order: node_species, node_offsets, edges,
// edge_offsets, mass, stretches and stretch_offsets.
using Storage = std::tuple<std::optional<Array<uint16_t>>, Array<int64_t>,
                           std::optional<Array<int32_t>>, Array<int64_t>, Array<double>,
                           std::optional<Array<int32_t>>, std::optional<Array<int64_t>>>;

template <class T, class Scalar>
std::span<const T> rows_of(const Array<Scalar>& array) {
    constexpr size_t width = sizeof(T) / sizeof(Scalar);
    const auto address = reinterpret_cast<uintptr_t>(array.py::array::data());
    require(address % alignof(T) == 0, "an array is not aligned");
    require(width == 1 || (array.ndim() == 2 && size_t(array.shape(1)) == width),
            "an array has the wrong number of columns");
    return {reinterpret_cast<const T*>(array.data()), size_t(array.size()) / width};
}

template <class T>
std::span<const T> span_of(const Array<T>& array) {
    return rows_of<T>(array);
}

template <class Work>
auto without_gil(Work work) {
    const py::gil_scoped_release released;
    return work();
}

GraphsView view_of(const Storage& storage);

// Read-only views. Each column's memory lives as long as any view of it.
Storage to_numpy(Graphs graphs);

// With a row for each graph.
Array<int32_t> take_free_sites(Graphs& graphs);

// The runs of noted kinds, a row for each, and which graphs are gels. Either is None if empty.
std::pair<std::optional<Array<int32_t>>, std::optional<Array<uint8_t>>> take_bonds(Graphs& graphs);

// Takes the GIL twenty times a second, for Ctrl-C and for a callback that may raise. The callback
// must outlive the poll, and may be None.
Poll python_poll(const py::object& callback);

void bind_recipe(py::module_& module);
void bind_engine(py::module_& module);
void bind_graphs(py::module_& module);
void bind_atoms(py::module_& module);
void bind_features(py::module_& module);

}  // namespace polysim::bindings
