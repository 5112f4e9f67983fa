#include <chrono>

#include "bindings/arrays.h"
#include "support/errors.h"

namespace polysim::bindings {

Poll python_poll(const py::object& callback) {
    using Clock = std::chrono::steady_clock;
    return [&callback, last = Clock::now()](double done) mutable {
        if (Clock::now() - last < std::chrono::milliseconds(50)) return;
        const py::gil_scoped_acquire held;
        if (PyErr_CheckSignals() != 0) throw py::error_already_set();
        if (!callback.is_none()) callback(done);
        last = Clock::now();
    };
}

}  // namespace polysim::bindings

PYBIND11_MODULE(_core, module) {
    pybind11::register_local_exception<polysim::RunError>(module, "RunError");
    polysim::bindings::bind_recipe(module);
    polysim::bindings::bind_engine(module);
    polysim::bindings::bind_graphs(module);
    polysim::bindings::bind_atoms(module);
    polysim::bindings::bind_features(module);
}
