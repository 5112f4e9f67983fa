#include "graphs/select.h"

#include <cstring>
#include <vector>

#include "support/errors.h"

namespace polysim {
namespace {

struct Place {
    const GraphsView* part;
    size_t graph;
};

template <class T>
void gather_column(const std::vector<Place>& places, Ragged<T> GraphsView::* column,
                   bool has_values, Buffer<int64_t>& offsets, Buffer<T>& values) {
    std::vector<const T*> sources;
    sources.reserve(has_values ? places.size() : 0);
    for (const auto& [part, g] : places) {
        const size_t size = (part->*column).size_of(g);
        require(size < size_t{1} << 32, "offsets out of range");
        offsets.push_back(offsets.back() + int64_t(size));
        if (has_values) sources.push_back((part->*column)[g].data());
    }
    if (has_values) values.resize(size_t(offsets.back()));
    for (size_t g = 0; g < sources.size(); ++g) {
        // The graphs lie far apart, and are too short for the processor to see a stream in.
        if (const size_t ahead = g + 4; ahead < sources.size()) {
            const auto size =
                std::min<size_t>(size_t(offsets[ahead + 1] - offsets[ahead]), 1024 / sizeof(T));
            for (size_t i = 0; i < size; i += 64 / sizeof(T)) prefetch(sources[ahead] + i);
        }
        std::copy_n(sources[g], offsets[g + 1] - offsets[g], values.data() + offsets[g]);
    }
}

// The source may lie in the same buffer, at or after the place that it goes to.
template <class T>
void move_to(Buffer<T>& values, int64_t offset, std::span<const T> source) {
    if (!source.empty()) std::memmove(values.data() + offset, source.data(), source.size_bytes());
}

bool has_degree(size_t nodes, std::span<const Edge> edges, uint32_t degree,
                Buffer<uint32_t>& degrees) {
    degrees.assign(nodes, 0);
    return std::ranges::any_of(edges, [&](Edge edge) {
        return ++degrees[size_t(edge.first)] >= degree || ++degrees[size_t(edge.last)] >= degree;
    });
}

}  // namespace

size_t keep(Graphs& graphs, size_t first, uint32_t degree, uint64_t most, const Poll& poll) {
    const GraphsView all = graphs.view();
    Buffer<uint32_t> degrees;
    size_t kept = degree > 1 ? first : all.size();
    size_t examined = degree > 1 ? 0 : std::min<uint64_t>(all.size() - first, most);
    KindRun* run = graphs.kind_runs.data() + graphs.kind_runs.size();
    KindRun* const no_run = run;
    while (run > graphs.kind_runs.data() && size_t(run[-1].graph) >= kept) --run;
    KindRun* kept_run = run;
    // An offset is overwritten only with itself, or after its last use.
    polled_loop(all.size() - kept, poll, [&](size_t i) {
        if (kept - first >= most) return;
        ++examined;
        const auto species = all.species[first + i];
        const auto edges = all.edges[first + i];
        if (!has_degree(species.size(), edges, degree, degrees)) return;
        move_to(graphs.node_species, graphs.node_offsets[kept], species);
        move_to(graphs.edges, graphs.edge_offsets[kept], edges);
        graphs.node_offsets[kept + 1] = graphs.node_offsets[kept] + int64_t(species.size());
        graphs.edge_offsets[kept + 1] = graphs.edge_offsets[kept] + int64_t(edges.size());
        move_to(graphs.free_sites, int64_t(kept * graphs.site_columns),
                graphs.free_sites.span().subspan((first + i) * graphs.site_columns,
                                                 graphs.site_columns));
        for (; run < no_run && size_t(run->graph) <= first + i; ++run)
            if (size_t(run->graph) == first + i) (*kept_run++ = *run).graph = int32_t(kept);
        graphs.mass[kept++] = all.mass[first + i];
    });
    kept = first + std::min<uint64_t>(kept - first, most);
    graphs.mass.resize(kept);
    graphs.kind_runs.resize(size_t(kept_run - graphs.kind_runs.data()));
    while (graphs.kind_runs.size() && size_t(graphs.kind_runs.back().graph) >= kept)
        graphs.kind_runs.pop_back();
    graphs.free_sites.resize(kept * graphs.site_columns);
    graphs.node_offsets.resize(kept + 1);
    graphs.edge_offsets.resize(kept + 1);
    graphs.node_species.resize(size_t(graphs.node_offsets.back()));
    graphs.edges.resize(size_t(graphs.edge_offsets.back()));
    return examined;
}

Graphs gather(std::span<const GraphsView> parts, std::span<const int64_t> chosen) {
    Graphs graphs;
    std::vector<int64_t> starts{0};
    for (const GraphsView& part : parts) {
        require(part.form == parts[0].form, "the parts differ in form");
        graphs.form = part.form;
        starts.push_back(starts.back() + int64_t(part.size()));
    }
    std::vector<Place> places;
    places.reserve(chosen.size());
    for (int64_t number : chosen) {
        require(number >= 0 && number < starts.back(), "graph number out of range");
        const auto p = size_t(std::ranges::upper_bound(starts, number) - starts.begin() - 1);
        places.push_back({&parts[p], size_t(number - starts[p])});
        graphs.mass.push_back(parts[p].mass[places.back().graph]);
    }
    const Form form = graphs.form;
    gather_column(places, &GraphsView::species, form.has_species, graphs.node_offsets,
                  graphs.node_species);
    gather_column(places, &GraphsView::edges, form.has_edges, graphs.edge_offsets, graphs.edges);
    if (form.has_stretches)
        gather_column(places, &GraphsView::stretches, true, graphs.stretch_offsets,
                      graphs.stretches);
    return graphs;
}

}  // namespace polysim
