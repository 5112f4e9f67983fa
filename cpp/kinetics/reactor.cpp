#include "kinetics/reactor.h"

namespace polysim {
namespace {

constexpr double least_cost_of_picks = 13;  // for each event

}  // namespace

Reactor::Reactor(const Model& model, Method method)
    : method_(method),
      may_leap_(method != Method::picks && !model.channels.empty() &&
                model.channels.size() <= Leaper::max_channels),
      contents_(model),
      topology_(Topology::make(model)),
      picker_(contents_, *topology_, random_, method == Method::picks),
      leaper_(contents_, *topology_, random_, method == Method::leaps) {}

void Reactor::reset(const Key& key, bool needs_time) {
    contents_.reset();
    topology_->reset(key);
    topology_->charge(contents_.news);
    random_.start(key, Use::picks);
    leaper_.start(key, needs_time);
    is_leaping_ = may_leap_;
    has_begun_ = false;
    effort_ = {};
    other_cost_ = 0;
    cost_ = 0;
}

void Reactor::take_news() {
    if (contents_.news.empty()) return;
    if (has_begun_) is_leaping_ ? leaper_.restart() : picker_.restart();
    topology_->charge(contents_.news);
}

bool Reactor::react(Reach reach) {
    if (!std::exchange(has_begun_, true) && !is_leaping_) picker_.take_over();
    const uint64_t before = effort_.cost + effort_.events;
    const bool is_in_time = is_leaping_ ? leaper_.advance(reach, effort_, paths)
                                        : picker_.advance(reach, effort_, paths);
    cost_ += effort_.cost + effort_.events - before + 50;
    if (effort_.steps == (is_leaping_ ? Leaper::steps_in_turn : Picker::steps_in_turn))
        choose_method();
    return is_in_time;
}

// Waits have no memory, so a change of method between two picks leaves the process exact.
void Reactor::choose_method() {
    const Effort turn = std::exchange(effort_, {});
    if (!may_leap_ || method_ == Method::leaps) return;
    const double cost = double(turn.cost) / double(turn.events + 1);
    if (is_leaping_ && cost < least_cost_of_picks) return;
    // Chemistry changes as a run goes on, so a method that lost gets another try in the end.
    if (cost <= other_cost_ && (patience_ -= int64_t(turn.cost)) > 0) return;
    other_cost_ = cost;
    patience_ = 50 * int64_t(turn.cost);
    is_leaping_ = !is_leaping_;
    is_leaping_ ? leaper_.restart() : picker_.take_over();
}

void Reactor::check_invariants() {
    const Model& model = contents_.model();
    const auto check = [](bool holds, const char* fault) {
        if (!holds) throw std::logic_error(fault);
    };
    const auto size_of = [&](uint32_t pool) { return contents_.counts[Model::first_pool + pool]; };
    for (int64_t count : contents_.counts) check(count >= 0, "a count is negative");
    if (is_leaping_ || !has_begun_) return;  // the topology may not know of half a cycle

    topology_->flush();
    for (uint32_t p = 0; p < model.pools.size(); ++p)
        check(!model.pools[p].is_stored || int64_t(topology_->units_in(p)) == size_of(p),
              "the topology disagrees with a pool's count");
    for (uint32_t c = 0; c < model.channels.size(); ++c)
        check(model.channels[c].propensity(contents_.counts.data()) <=
                  picker_.ceilings().tree().leaf(c),
              "a propensity is above its ceiling");
}

}  // namespace polysim
