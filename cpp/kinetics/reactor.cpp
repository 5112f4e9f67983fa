#include "kinetics/reactor.h"

#include "kinetics/picker.h"
#include "kinetics/stepper.h"

namespace polysim {
namespace {

constexpr double least_cost_of_single = 10;  // for each event

}  // namespace

Reactor::Reactor(const Model& model, Method method)
    : contents_(model),
      topology_(Topology::make(model)),
      laws_(model.recipe.formulas.terms.empty() ? nullptr : std::make_unique<Laws>(contents_)),
      judge_(contents_, laws_.get(), random_) {
    const size_t channels = model.channels.size();
    topology_->referee = &judge_;
    Laws* const laws = model.has_laws() ? laws_.get() : nullptr;
    if (method != Method::steps && method != Method::picks && channels > 0 && !model.tries_all &&
        channels <= Leaper::max_channels)
        leaper_ =
            std::make_unique<Leaper>(contents_, *topology_, random_, laws, method == Method::leaps);
    if (leaper_ && method == Method::leaps) return;
    if (method != Method::picks && !laws && channels <= Stepper::max_channels &&
        std::ranges::none_of(model.routes, &Route::is_searched))
        single_ = std::make_unique<Stepper>(contents_, *topology_, random_);
    else
        single_ =
            std::make_unique<Picker>(contents_, *topology_, random_, laws, method == Method::picks);
}

void Reactor::reset(const Key& key, bool needs_time) {
    key_ = key;
    contents_.reset();
    topology_->reset(key);
    topology_->charge(contents_.news);
    random_.start(key, Use::picks);
    if (laws_) laws_->reset();
    if (leaper_) leaper_->start(key, needs_time);
    current_ = nullptr;
    effort_ = {};
    other_cost_ = 0;
    cost_ = next_look_ = 0;
}

void Reactor::take_news() {
    if (contents_.news.empty() && !contents_.has_other_news) return;
    contents_.is_stuck = false;
    const bool is_all_new = std::exchange(contents_.has_other_news, false);
    if (current_) is_all_new ? current_->take_over() : current_->restart();
    topology_->charge(contents_.news);
}

bool Reactor::react(Reach reach) {
    if (contents_.is_stuck) return false;
    if (!current_) (current_ = leaper_ ? leaper_.get() : single_.get())->take_over();
    const double horizon = reach.horizon;
    const uint64_t before = effort_.cost + effort_.events,
                   events = contents_.events + contents_.non_events;
    bool is_in_time = true;
    for (size_t windows = 0; windows < 256; ++windows) {
        const double window_end = contents_.window_end();
        reach.horizon = std::min(horizon, window_end);
        // Counting all events, watched or not, errs towards an early return.
        const uint64_t used = contents_.events + contents_.non_events - events;
        if (used >= reach.events) break;
        is_in_time = current_->advance({reach.events - used, reach.is_watched, reach.horizon},
                                       effort_, paths);
        if (is_in_time || window_end > horizon || window_end == never) break;
        contents_.turn_windows(window_end);
        take_news();
        is_in_time = true;
        cost_ += 30;
        if (window_end == horizon) break;
    }
    cost_ += effort_.cost + effort_.events - before + 50;
    // What the topology does for an event can cost far more than choosing it.
    if (contents_.model().tries_all)
        cost_ += 300 * (contents_.events + contents_.non_events - events);
    if (effort_.steps == current_->steps_in_turn) look_for_dead_end(), choose_method();
    return is_in_time;
}

// A tried channel keeps its ceiling even when no try can succeed any more. Finding that out takes a
// look at every unit, so it waits until the failures have cost as much.
void Reactor::look_for_dead_end() {
    if (contents_.failures < 64) next_look_ = 0;
    if (contents_.failures < 64 || contents_.failures < next_look_ ||
        contents_.window_end() != never)
        return;
    topology_->flush();
    if (double(contents_.failures) < topology_->extent().records) return;
    next_look_ = 2 * contents_.failures;
    const Model& model = contents_.model();
    for (uint32_t c = 0; c < model.channels.size(); ++c)
        if (model.channels[c].propensity(contents_.counts.data()) > 0 &&
            (!model.routes[c].is_tried || topology_->can_fire(c)))
            return;
    contents_.is_stuck = true;
}

void Reactor::show() {
    topology_->flush();
    topology_->supposed.clear();
    const auto channel = current_ ? current_->untold() : std::nullopt;
    const Model& model = contents_.model();
    if (!channel || !model.has_groups) return;
    Random random;
    random.start(key_, Use::first_leap, (uint64_t{1} << 62) + contents_.events);
    std::vector<Shift>& shifts = topology_->supposed;
    for (const Side& side : model.routes[*channel].sides) {
        const Move& move = model.moves[side.first_move];
        if (side.first_move == 0 || !model.pools[move.from].is_stored) continue;
        const bool is_shared = !shifts.empty() && shifts[0].from == move.from;
        size_t place = random.below(topology_->units_in(move.from) - is_shared);
        place += is_shared && place >= shifts[0].place;
        shifts.push_back({move.from, move.to, place});
    }
}

void Reactor::settle() {
    if (current_ && current_->untold()) current_->restart();
    show();
}

void Reactor::choose_method() {
    const Effort turn = std::exchange(effort_, {});
    if (!leaper_ || !single_) return;
    const bool is_leaping = current_ == leaper_.get();
    const double cost = double(turn.cost) / double(turn.events + 1);
    if (is_leaping && cost < least_cost_of_single) return;
    // Chemistry changes as a run goes on, so a method that lost gets another try in the end.
    if (cost <= other_cost_ && (patience_ -= int64_t(turn.cost)) > 0) return;
    other_cost_ = cost;
    patience_ = 50 * int64_t(turn.cost);
    (current_ = is_leaping ? single_.get() : leaper_.get())->take_over();
}

void Reactor::check_invariants() {
    const Model& model = contents_.model();
    const auto check = [](bool holds, const char* fault) {
        if (!holds) throw std::logic_error(fault);
    };
    for (int64_t count : contents_.counts) check(count >= 0, "a count is negative");
    if (current_ == leaper_.get()) return;  // the topology may not know of half a cycle

    topology_->flush();
    for (uint32_t p = 0; p < model.pools.size(); ++p)
        check(!model.pools[p].is_stored ||
                  int64_t(topology_->units_in(p)) == contents_.counts[Model::first_pool + p],
              "the topology disagrees with a pool's count");
    topology_->check();
    const auto* picker = dynamic_cast<const Picker*>(current_);
    if (!picker || (model.has_laws() && picker->ceilings().are_laws_outdated())) return;
    for (uint32_t c = 0; c < model.channels.size(); ++c) {
        double propensity = model.channels[c].propensity(contents_.counts.data());
        if (laws_ && propensity > 0) propensity *= laws_->value(c, contents_.clock) * (1 - 1e-12);
        check(propensity <= picker->ceilings().tree().leaf(c), "a propensity is above its ceiling");
    }
}

}  // namespace polysim
