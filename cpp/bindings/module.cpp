#include "bindings/arrays.h"
#include "support/errors.h"

PYBIND11_MODULE(_core, module) {
    pybind11::register_local_exception<polysim::RunError>(module, "RunError");
    polysim::bindings::bind_engine(module);
    polysim::bindings::bind_graphs(module);
}
