#pragma once

#include <pybind11/numpy.h>

#include "graphs/graphs.h"

namespace polysim::bindings {

namespace py = pybind11;

template <class T>
using Array = py::array_t<T, py::array::c_style>;

// node_species, node_offsets, edges, edge_offsets, mass
using Columns =
    std::tuple<Array<uint16_t>, Array<int64_t>, Array<int32_t>, Array<int64_t>, Array<double>>;

// Read-only views. Each column's memory lives as long as any view of it.
Columns to_numpy(Graphs graphs);

GraphsView view_of(const Columns& columns);

void bind_graphs(py::module_& module);
void bind_engine(py::module_& module);

}  // namespace polysim::bindings
