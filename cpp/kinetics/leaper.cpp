#include "kinetics/leaper.h"

#include <cmath>

namespace polysim {
namespace {

// A stop or a snapshot within a step costs time in proportion to its length.
constexpr uint64_t max_sure = 1 << 16;

}  // namespace

Leaper::Leaper(Contents& contents, Assembler& assembler, Random& random, bool is_forced)
    : model_(contents.model()),
      contents_(contents),
      assembler_(assembler),
      random_(random),
      is_forced_(is_forced),
      shifts_(model_.counters()) {
    for (Phase& phase : phases_) phase.doubts.resize(model_.channels.size());
}

void Leaper::start(const Key& key, bool needs_time) {
    key_ = key;
    needs_time_ = needs_time;
    number_ = 0;
    is_planned_ = false;
}

// What had been drawn about later picks has no bearing on the past, and waits have no memory.
void Leaper::restart() {
    if (is_planned_) close_cycles();
    is_planned_ = false;
}

void Leaper::plan() {
    uint32_t lead = 0;
    double highest = 0, total = 0;
    for (uint32_t c = 0; c < model_.channels.size(); ++c) {
        const double propensity = model_.channels[c].propensity(contents_.counts.data());
        total += propensity;
        if (propensity > highest) highest = propensity, lead = c;
    }
    is_cycle_ = highest > 0 && plan_cycles(lead);
    if (!is_cycle_) plan_run(lead, highest > 0 ? highest / total : 0);
    schedule();
}

// The way back must take the very units that went, so their pools must be empty.
bool Leaper::plan_cycles(uint32_t lead) {
    const Route& route = model_.routes[lead];
    if (route.undone_by == Route::none) return false;
    for (const Side& side : route.sides) {
        const uint32_t pool = model_.moves[side.first_move].to;
        if (side.first_move && model_.pools[pool].is_stored &&
            contents_.counts[Model::first_pool + pool] > 0)
            return false;
    }
    auto& [there, back] = phases_;
    bound(there, lead, 1);
    apply(lead, 1);
    bound(back, route.undone_by, 1);
    apply(lead, -1);

    const double fails_first = there.doubt / there.total();
    const double fails = fails_first + there.floor / there.total() * (back.doubt / back.total());
    sure_ = 2 * random_.geometric(fails, max_sure / 2);
    has_doubtful_ = sure_ < max_sure;
    if (has_doubtful_) sure_ += random_.uniform() * fails >= fails_first;
    return true;
}

// How often the channel can fire before it runs out of a reactant.
uint64_t Leaper::most_events(uint32_t number) const {
    const Channel& channel = model_.channels[number];
    int64_t most = max_sure * max_sure;
    for (const auto [counter, by] : model_.changes_in(channel.all_changes))
        if (counter == channel.first || counter == channel.second)
            most = std::min(most, (contents_.counts[counter] - 1 - channel.is_like) / std::abs(by) + 1);
    return uint64_t(most);
}

// `share` is the lead's share of all propensities.
void Leaper::plan_run(uint32_t lead, double share) {
    Phase& phase = phases_[0];
    if (share > (is_forced_ ? 0 : 0.75) && model_.channels[lead].is_simple) {
        const uint64_t most = most_events(lead);
        if (share == 1 && !needs_time_) {
            // If nothing else can fire meanwhile, the rate decides only the time.
            bound(phase, lead, sure_ = std::min(most, max_sure));
            phase.doubts[lead] = 0;
            has_doubtful_ = false;
            if (std::ranges::max(phase.doubts) == 0) return;
        }
        // Longer windows would have more doubtful picks, and shorter ones more steps.
        const auto window = std::min(most, 1 + is_forced_ + uint64_t(std::sqrt(double(most - 1))));
        bound(phase, lead, std::min(window, max_sure));
        // A ceiling can be far too high if the lead makes a site that reacts at once.
        if (phase.floor > (is_forced_ ? 0.01 : 1) * phase.doubt) {
            sure_ = random_.geometric(phase.doubt / phase.total(), std::min(window, max_sure));
            has_doubtful_ = sure_ < std::min(window, max_sure);
            return;
        }
    }
    bound(phase, lead, 0);
    sure_ = 0;
    has_doubtful_ = true;
}

// For the states in which the lead has fired fewer than `events` times. With 0, nothing is sure.
void Leaper::bound(Phase& phase, uint32_t lead, uint64_t events) {
    const auto changes = events > 1 ? model_.changes_in(model_.channels[lead].all_changes)
                                    : std::span<const Change>{};
    for (const auto [counter, by] : changes) shifts_[counter] = by * int64_t(events - 1);
    const int64_t *counts = contents_.counts.data(), *expected = contents_.expected.data();
    const auto low = [&](uint32_t c) { return counts[c] + std::min<int64_t>(shifts_[c], 0); };
    const auto high = [&](uint32_t c) {
        return counts[c] + std::max<int64_t>(shifts_[c], 0) + expected[c];
    };

    phase.lead = lead;
    phase.floor = phase.doubt = 0;
    if (events > 0) {
        const Channel& channel = model_.channels[lead];
        phase.floor = channel.propensity(low(channel.first), low(channel.second), 0);
    }
    for (uint32_t c = 0; c < model_.channels.size(); ++c) {
        const Channel& channel = model_.channels[c];
        const double ceiling =
            channel.propensity(high(channel.first), high(channel.second), low(channel.within_unit));
        phase.doubt += phase.doubts[c] = std::max(0.0, ceiling - (c == lead ? phase.floor : 0));
    }
    for (Change change : changes) shifts_[change.counter] = 0;
}

void Leaper::schedule() {
    is_planned_ = true;
    ++number_;
    taken_ = 0;
    times_.clear();
    doubtful_at_ = start_ = end_ = contents_.clock;
    const double last_total = phases_[is_cycle_ ? sure_ % 2 : 0].total();
    if (!(last_total > 0)) doubtful_at_ = std::numeric_limits<double>::infinity();
    if (!needs_time_ || !(last_total > 0)) return;

    const uint64_t backs = is_cycle_ ? sure_ / 2 : 0;
    end_ += phases_[0].duration = random_.gamma(sure_ - backs) / phases_[0].total();
    if (is_cycle_) end_ += phases_[1].duration = random_.gamma(backs) / phases_[1].total();
    if (has_doubtful_) doubtful_at_ = end_ + random_.exponential() / last_total;
}

// Given their sum, the waits are like any other exponentials scaled to it. They come from a
// stream of this step's own, so the run is the same whether or not anything looks.
void Leaper::spell_times() {
    Random waits;
    waits.start(key_, Use::first_leap, number_);
    times_.resize(sure_);
    double sums[2] = {};
    for (size_t i = 0; i < sure_; ++i) sums[i & is_cycle_] += times_[i] = waits.exponential();
    const double scales[2] = {phases_[0].duration / sums[0], phases_[1].duration / sums[1]};
    double elapsed = 0;
    for (size_t i = 0; i < sure_; ++i)
        times_[i] = std::min(start_ + (elapsed += times_[i] * scales[i & is_cycle_]), end_);
    times_.back() = end_;
}

void Leaper::apply(uint32_t channel, int64_t times) {
    for (const auto [counter, by] : model_.changes_in(model_.channels[channel].all_changes))
        contents_.counts[counter] += by * times;
}

void Leaper::take_sure(uint64_t events, double time, Paths& paths) {
    contents_.catch_up(contents_.clock = contents_.changed_at = time);
    if (is_cycle_) {
        apply(phases_[0].lead, int64_t((taken_ + events) % 2) - int64_t(taken_ % 2));
        paths.cycles += events;
    } else {
        apply(phases_[0].lead, int64_t(events));
        assembler_.repeat(phases_[0].lead, events);
        paths.runs += events;
    }
    taken_ += events;
    contents_.events += events;
}

// Whole cycles leave every unit where it was, so the assembler hears only of a last half.
void Leaper::close_cycles() {
    if (is_cycle_ && taken_ % 2) assembler_.repeat(phases_[0].lead, 1);
}

// Returns the channel that fired, if any did.
std::optional<uint32_t> Leaper::take_doubtful() {
    const Phase& phase = phases_[is_cycle_ ? sure_ % 2 : 0];
    contents_.catch_up(contents_.clock = doubtful_at_);
    double target = random_.uniform() * phase.doubt;
    uint32_t c = 0;
    for (; c + 1 < phase.doubts.size() && target >= phase.doubts[c]; ++c) target -= phase.doubts[c];
    const double truth = model_.channels[c].propensity(contents_.counts.data());
    if (target >= truth - (c == phase.lead ? phase.floor : 0)) return {};

    assembler_.repeat(assembler_.stage(c, fire(c, contents_, random_, [](uint32_t) {})), 1);
    if (!contents_.news.empty()) assembler_.charge(contents_.news);
    contents_.changed_at = doubtful_at_;
    ++contents_.events;
    return c;
}

bool Leaper::advance(Reach reach, Effort& effort, Paths& paths) {
    while (effort.steps < steps_in_turn && reach.events > 0) {
        if (!is_planned_) plan();
        if (taken_ < sure_) {
            const bool is_watched = reach.is_watched[phases_[0].lead] ||
                                    (is_cycle_ && reach.is_watched[phases_[1].lead]);
            const uint64_t wanted = is_watched ? std::min(sure_ - taken_, reach.events) : sure_ - taken_;
            uint64_t events = wanted;
            double time = end_;
            if (needs_time_ && (taken_ + events < sure_ || !(end_ <= reach.horizon))) {
                if (times_.empty()) spell_times();
                const double* next = times_.data() + taken_;
                events = uint64_t(std::upper_bound(next, next + wanted, reach.horizon) - next);
                if (events == 0) return false;
                time = next[events - 1];
            }
            take_sure(events, time, paths);
            effort.events += events;
            if (is_watched) reach.events -= events;
            continue;
        }
        if (has_doubtful_ && !(doubtful_at_ <= reach.horizon)) return false;
        restart();
        if (const auto fired = has_doubtful_ ? take_doubtful() : std::nullopt) {
            reach.events -= reach.is_watched[*fired];
            ++effort.events, ++paths.picks;
        }
        ++effort.steps;
        effort.cost += 50 + 3 * model_.channels.size();
    }
    return true;
}

}  // namespace polysim
