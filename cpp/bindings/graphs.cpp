#include <memory>

#include "bindings/arrays.h"
#include "ensemble/match.h"
#include "graphs/clustering.h"
#include "graphs/colours.h"
#include "graphs/elastic.h"
#include "graphs/gyration.h"
#include "graphs/join.h"
#include "graphs/measures.h"
#include "graphs/select.h"
#include "graphs/spell.h"
#include "topology/census.h"

namespace polysim::bindings {
namespace {

using namespace py::literals;

template <class Scalar, class T>
Array<Scalar> writable(Buffer<T>&& buffer, const std::vector<py::ssize_t>& shape) {
    if (!buffer.data()) buffer.reserve(1);  // NumPy would allocate its own for a null pointer
    auto owned = std::make_unique<Buffer<T>>(std::move(buffer));
    const py::capsule owner(owned.get(), [](void* p) { delete static_cast<Buffer<T>*>(p); });
    return Array<Scalar>(shape, reinterpret_cast<const Scalar*>(owned.release()->data()), owner);
}

// Read-only, with a row for each struct.
template <class Scalar, class T>
Array<Scalar> adopt(Buffer<T>&& buffer) {
    std::vector<py::ssize_t> shape{py::ssize_t(buffer.size())};
    if (sizeof(T) > sizeof(Scalar)) shape.push_back(sizeof(T) / sizeof(Scalar));
    Array<Scalar> array = writable<Scalar>(std::move(buffer), shape);
    py::detail::array_proxy(array.ptr())->flags &= ~py::detail::npy_api::NPY_ARRAY_WRITEABLE_;
    return array;
}

// Keeps its parts alive.
class Shelf {
  public:
    explicit Shelf(std::vector<Storage> parts) : parts_(std::move(parts)) {
        for (const Storage& part : parts_) views_.push_back(view_of(part));
    }

    Storage take(const Array<int64_t>& chosen) const {
        const auto numbers = span_of(chosen);
        return to_numpy(without_gil([&] { return gather(views_, numbers); }));
    }

  private:
    std::vector<Storage> parts_;
    std::vector<GraphsView> views_;
};

template <class Scalar, auto spell>
Array<Scalar> spelled(const Storage& storage) {
    const GraphsView graphs = view_of(storage);
    const py::object no_callback = py::none();
    const Poll poll = python_poll(no_callback);
    return adopt<Scalar>(without_gil([&] { return spell(graphs, poll); }));
}

Array<int64_t> composition(const Storage& storage, size_t width) {
    const GraphsView graphs = view_of(storage);
    Array<int64_t> counts({graphs.size(), width});
    int64_t* const out = counts.mutable_data();
    without_gil([&] {
        std::fill_n(out, graphs.size() * width, 0);
        count_species(graphs, width, out);
    });
    return counts;
}

Array<int64_t> branch_points(const Storage& storage) {
    const GraphsView graphs = view_of(storage);
    Array<int64_t> counts(py::ssize_t(graphs.size()));
    int64_t* const out = counts.mutable_data();
    without_gil([&] { count_branch_points(graphs, out); });
    return counts;
}

Array<double> gyration(const Storage& storage) {
    const GraphsView graphs = view_of(storage);
    const py::object no_callback = py::none();
    const Poll poll = python_poll(no_callback);
    Buffer<double> sizes;
    sizes.resize(graphs.size());
    without_gil([&] { measure_gyration(graphs, sizes.data(), poll); });
    return adopt<double>(std::move(sizes));
}

Array<double> elastic(const Storage& storage, const Array<double>& masses) {
    const GraphsView graphs = view_of(storage);
    const auto by_species = span_of(masses);
    Buffer<Elastic> found;
    without_gil([&] {
        for (size_t g = 0; g < graphs.size(); ++g)
            found.push_back(find_elastic(graphs.species[g], graphs.edges[g], by_species));
    });
    return adopt<double>(std::move(found));
}

py::tuple arrangement(const Storage& storage) {
    const GraphsView graphs = view_of(storage);
    auto [dyads, blocks, degrees] = without_gil([&] { return count_arrangement(graphs); });
    return py::make_tuple(adopt<int64_t>(std::move(dyads)), adopt<int64_t>(std::move(blocks)),
                          adopt<int64_t>(std::move(degrees)));
}

py::tuple join_columns(const Storage& storage, const Array<uint8_t>& features) {
    const GraphsView graphs = view_of(storage);
    require(features.ndim() == 2, "features must have a row of bytes for each species");
    const auto width = size_t(features.shape(1));
    const std::span table(features.data(), size_t(features.size()));
    Joined joined = without_gil([&] { return join_for_batch(graphs, table, width); });
    const auto nodes = py::ssize_t(joined.membership.size()),
               arcs = py::ssize_t(joined.arcs.size() / 2);
    return py::make_tuple(
        writable<uint8_t>(std::move(joined.features), {nodes, py::ssize_t(width)}),
        writable<int64_t>(std::move(joined.arcs), {2, arcs}),
        writable<int64_t>(std::move(joined.membership), {nodes}));
}

py::tuple colour_columns(const Storage& storage, uint32_t rounds, bool merge) {
    const GraphsView graphs = view_of(storage);
    Colouring made = without_gil([&] { return refine_colours(graphs, rounds, merge); });
    return py::make_tuple(
        adopt<int32_t>(std::move(made.colours)), adopt<int64_t>(std::move(made.colour_offsets)),
        adopt<int32_t>(std::move(made.arcs)), adopt<int64_t>(std::move(made.arc_offsets)));
}

Array<float> clustering(const Storage& storage) {
    const GraphsView graphs = view_of(storage);
    return adopt<float>(without_gil([&] { return measure_clustering(graphs); }));
}

Array<int64_t> match_masses(const Array<double>& targets, const Array<double>& tolerances,
                            const Array<double>& masses) {
    const auto matches = match_nearest(span_of(targets), span_of(tolerances), span_of(masses));
    return Array<int64_t>(py::ssize_t(matches.size()), matches.data());
}

template <class Scalar, class T>
std::optional<Array<Scalar>> adopt_if(bool is_there, Buffer<T>& buffer) {
    return is_there ? std::optional(adopt<Scalar>(std::move(buffer))) : std::nullopt;
}

}  // namespace

GraphsView view_of(const Storage& storage) {
    const auto& [species, node_offsets, edges, edge_offsets, mass, stretches, stretch_offsets] =
        storage;
    GraphsView view{{bool(species), bool(edges), stretches && stretch_offsets},
                    {{}, span_of(node_offsets)},
                    {{}, span_of(edge_offsets)},
                    {},
                    span_of(mass)};
    if (species) view.species.values = span_of(*species);
    if (edges) view.edges.values = rows_of<Edge>(*edges);
    if (view.form.has_stretches)
        view.stretches = {rows_of<Stretch>(*stretches), span_of(*stretch_offsets)};
    return view;
}

Array<int32_t> take_free_sites(Graphs& graphs) {
    return writable<int32_t>(std::move(graphs.free_sites),
                             {py::ssize_t(graphs.size()), py::ssize_t(graphs.site_columns)});
}

std::pair<std::optional<Array<int32_t>>, std::optional<Array<uint8_t>>> take_bonds(Graphs& graphs) {
    std::pair<std::optional<Array<int32_t>>, std::optional<Array<uint8_t>>> both;
    if (const auto runs = py::ssize_t(graphs.kind_runs.size()))
        both.first = writable<int32_t>(std::move(graphs.kind_runs), {runs, 4});
    if (const auto count = py::ssize_t(graphs.gels.size()))
        both.second = writable<uint8_t>(std::move(graphs.gels), {count});
    return both;
}

Storage to_numpy(Graphs graphs) {
    const Form form = graphs.form;
    return {adopt_if<uint16_t>(form.has_species, graphs.node_species),
            adopt<int64_t>(std::move(graphs.node_offsets)),
            adopt_if<int32_t>(form.has_edges, graphs.edges),
            adopt<int64_t>(std::move(graphs.edge_offsets)),
            adopt<double>(std::move(graphs.mass)),
            adopt_if<int32_t>(form.has_stretches, graphs.stretches),
            adopt_if<int64_t>(form.has_stretches, graphs.stretch_offsets)};
}

void bind_graphs(py::module_& module) {
    module.attr("GEL_CYCLE_RANK") = gel_cycle_rank;
    py::class_<Shelf>(module, "Shelf")
        .def(py::init<std::vector<Storage>>(), "parts"_a)
        .def("take", &Shelf::take, "chosen"_a);
    module.def("spell_species", &spelled<uint16_t, spell_species>, "storage"_a);
    module.def("spell_edges", &spelled<int32_t, spell_edges>, "storage"_a);
    module.def("composition", &composition, "storage"_a, "species"_a);
    module.def("branch_points", &branch_points, "storage"_a);
    module.def("gyration", &gyration, "storage"_a);
    module.def("elastic", &elastic, "storage"_a, "masses"_a);
    module.def("arrangement", &arrangement, "storage"_a);
    module.def("match_nearest", &match_masses, "targets"_a, "tolerances"_a, "masses"_a);
    module.def("refine_colours", &colour_columns, "storage"_a, "rounds"_a, "merge"_a);
    module.def("clustering", &clustering, "storage"_a);
    module.def("join_for_batch", &join_columns, "storage"_a, "features"_a);
}

}  // namespace polysim::bindings
