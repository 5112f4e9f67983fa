#include "topology/topology.h"

namespace polysim {

std::unique_ptr<Topology> Topology::make(const Model& model) {
    if (model.recipe.is_live) return make_live(model);
    return model.letters.empty() ? make_clusters(model) : make_chains(model);
}

// Each place in the queue has a spare step, for an event of a searched channel.
size_t Topology::step_count() const {
    const bool is_any_searched = std::ranges::any_of(model_.routes, &Route::is_searched);
    return model_.routes.size() + (is_any_searched ? queue_size : 0);
}

void Topology::define_fixed_steps() {
    for (size_t c = 0; c < model_.routes.size(); ++c)
        if (const Route& route = model_.routes[c]; !route.is_searched)
            define(c, route.reaction, {route.sides[0].first_move, route.sides[1].first_move});
}

void Topology::queue(uint32_t channel, std::array<uint32_t, 2> moves) {
    uint16_t& step = queue(1)[0];
    const Route& route = model_.routes[channel];
    step = uint16_t(route.is_searched ? model_.routes.size() + queued_ - 1 : channel);
    if (route.is_searched) define(step, route.reaction, moves);
}

void Topology::repeat(uint32_t step, uint64_t times) {
    for (size_t count; times > 0; times -= count)
        std::ranges::fill(queue(count = std::min<uint64_t>(times, max_at_once)), uint16_t(step));
}

void Topology::charge(Amounts& news) {
    for (const auto& [species, molecules] : news)
        if (model_.pools[model_.untouched[species]].is_stored) {
            flush();
            add_listed(species, molecules);
        }
    news.clear();
}

const Outcome& Topology::attempt(uint32_t, std::array<uint32_t, 2>) {
    throw std::logic_error("this topology cannot try a channel");
}

}  // namespace polysim
