#include "kinetics/leaper.h"

namespace polysim {
namespace {

// A stop or a snapshot within a step costs time in proportion to its length.
constexpr uint64_t max_sure = 1 << 16;

}  // namespace

Leaper::Leaper(Contents& contents, Topology& topology, Random& random, Laws* laws, bool is_forced)
    : Kinetics(contents, topology, random, 32),
      laws_(laws),
      is_forced_(is_forced),
      propensities_(model_.channels.size()),
      fired_(model_.channels.size()),
      windows_{Window(contents, laws), Window(contents, laws)} {}

void Leaper::start(const Key& key, bool needs_time) {
    key_ = key;
    leads_.start({key, 2 * uint64_t(Use::leads)});
    needs_time_ = needs_time;
    number_ = 0;
    is_planned_ = is_open_ = has_succeeded_ = false;
}

void Leaper::restart() {
    if (is_planned_) end_step();
    is_open_ = false;
}

void Leaper::open_window(Effort& effort) {
    uint32_t lead = 0;
    double highest = 0, total = 0;
    for (uint32_t c = 0; c < propensities_.size(); ++c) {
        propensities_[c] = model_.channels[c].propensity(contents_.counts.data());
        // The last bound is near enough for choosing the leads.
        if (laws_) propensities_[c] *= laws_->range(c).high;
        total += propensities_[c];
        if (propensities_[c] > highest) highest = propensities_[c], lead = c;
    }
    effort.cost += 30 + 12 * propensities_.size() + 6 * model_.law_terms.size();
    is_open_ = true;
    is_watched_.reset();
    is_cycle_ = highest > 0 && is_idle_cycle(lead);
    if (is_cycle_) {
        windows_[0].open_for_one_event(lead);
        apply(lead, 1);
        windows_[1].open_for_one_event(model_.routes[lead].undone_by);
        apply(lead, -1);
    } else if (needs_time_ || highest < total || total == 0 ||
               !windows_[0].open_without_clock(lead)) {
        windows_[0].open(propensities_, total, is_forced_);
    }
}

// The way back must take the very units that went, so their pools must be empty.
bool Leaper::is_idle_cycle(uint32_t lead) const {
    const Route& route = model_.routes[lead];
    if (route.undone_by == Route::none) return false;
    int64_t fewest = std::numeric_limits<int64_t>::max();
    for (const Side& side : route.sides) {
        if (side.first_move == 0) continue;
        const uint32_t pool = model_.moves[side.first_move].to;
        const int64_t there = contents_.counts[Model::first_pool + pool];
        if (model_.pools[pool].is_stored && there > 0) return false;
        fewest = std::min(fewest, there);
    }
    // With many units on both sides, the two channels do not take turns.
    return fewest < 4;
}

void Leaper::plan(Effort& effort) {
    if (!is_open_ || is_cycle_ || windows_[0].is_worn()) open_window(effort);
    const auto& [there, back] = windows_;
    if (is_cycle_) {
        const double fails_first = there.doubt() / there.total();
        const double fails = fails_first + (1 - fails_first) * (back.doubt() / back.total());
        sure_ = 2 * Geometric(fails).draw(random_, max_sure / 2);
        has_doubtful_ = sure_ < max_sure;
        if (has_doubtful_) sure_ += random_.uniform() * fails >= fails_first;
    } else {
        const uint64_t room = std::min(there.room(), max_sure);
        sure_ = there.doubtful().draw(random_, room);
        has_doubtful_ = sure_ < room;
        const uint64_t leads = there.leads().size();
        if (leads > 1) effort.cost += sure_ + 2 * std::min(sure_, leads) + propensities_.size() / 2;
    }
    effort.cost += 50;

    is_planned_ = true;
    ++number_;
    taken_ = 0;
    times_.clear();
    doubtful_at_ = start_ = end_ = contents_.clock;
    if (!(last_window().total() > 0)) {
        doubtful_at_ = std::numeric_limits<double>::infinity();
    } else if (needs_time_) {
        const uint64_t backs = is_cycle_ ? sure_ / 2 : 0;
        end_ += durations_[0] = random_.gamma(sure_ - backs) / there.total();
        if (is_cycle_) end_ += durations_[1] = random_.gamma(backs) / back.total();
        if (has_doubtful_) doubtful_at_ = end_ + random_.exponential() / last_window().total();
    }
}

// Given their sum, the waits are like any other exponentials scaled to it. They come from a
// stream of this step's own, so the run is the same whether or not anything looks.
void Leaper::spell_times() {
    Random waits;
    waits.start(key_, Use::first_leap, number_);
    times_.resize(sure_);
    double sums[2] = {};
    for (size_t i = 0; i < sure_; ++i) sums[i & is_cycle_] += times_[i] = waits.exponential();
    const double scales[2] = {durations_[0] / sums[0], durations_[1] / sums[1]};
    double elapsed = 0;
    for (size_t i = 0; i < sure_; ++i)
        times_[i] = std::min(start_ + (elapsed += times_[i] * scales[i & is_cycle_]), end_);
    times_.back() = end_;
}

void Leaper::apply(uint32_t channel, int64_t times) {
    for (const auto [counter, by] : model_.changes_in(model_.channels[channel].all_changes))
        contents_.counts[counter] += by * times;
}

void Leaper::take_sure(uint64_t events, Paths& paths) {
    const uint32_t lead = windows_[0].leads()[0];
    if (is_cycle_) {
        apply(lead, int64_t((taken_ + events) % 2) - int64_t(taken_ % 2));
        paths.cycles += events;
    } else if (windows_[0].leads().size() == 1) {
        apply(lead, int64_t(events));
        topology_.repeat(lead, events);
        paths.runs += events;
    } else {
        take_mixed(events);
        paths.blocks += events;
    }
    taken_ += events;
    contents_.events += events;
    if (model_.unzipping == Route::none) return;
    topology_.flush();
    const uint64_t failed = std::exchange(topology_.failed_steps, 0);
    apply(model_.unzipping, -int64_t(failed));
    contents_.events -= failed, contents_.non_events += failed;
    contents_.failures += failed;
    // Whether some pick succeeded must not depend on how a step was cut into calls.
    has_succeeded_ |= failed < events;
}

void Leaper::take_mixed(uint64_t events) {
    const auto apply_simple = [&](uint32_t channel, int64_t times) {
        for (const auto [counter, by] : model_.channels[channel].changes)
            contents_.counts[counter] += by * times;
    };
    const bool is_tallied = events > 2 * windows_[0].leads().size();
    while (events > 0) {
        const auto draws = leads_.some(std::min<uint64_t>(events, Topology::max_at_once));
        const std::span<uint16_t> channels = topology_.queue(draws.size());
        windows_[0].draw_leads(draws, channels.data());
        for (uint16_t channel : channels)
            is_tallied ? void(++fired_[channel]) : apply_simple(channel, 1);
        events -= draws.size();
    }
    if (is_tallied)
        for (uint32_t lead : windows_[0].leads())
            apply_simple(lead, std::exchange(fired_[lead], 0));
}

// Whole cycles leave every unit where it was, so the topology hears only of a last half.
std::optional<uint32_t> Leaper::untold() const {
    if (is_planned_ && is_cycle_ && taken_ % 2) return windows_[0].leads()[0];
    return {};
}

void Leaper::end_step() {
    if (const auto channel = untold()) topology_.queue(1)[0] = uint16_t(*channel);
    if (std::exchange(has_succeeded_, false)) contents_.failures = 0;
    is_planned_ = false;
}

// Returns the channel that fired, if any did.
std::optional<uint32_t> Leaper::take_doubtful() {
    contents_.catch_up(contents_.clock = doubtful_at_);
    const auto channel = last_window().resolve(random_.uniform());
    if (!channel) {
        if (laws_ && laws_->note_null()) is_open_ = false;
        return {};
    }
    const Fired fired = fire(*channel, [](uint32_t) {});
    if (fired == Fired::nothing) return {};
    contents_.changed_at = doubtful_at_;
    contents_.events += fired == Fired::event;
    is_open_ = windows_[0].is_lead(*channel);
    return channel;
}

// Call when no pick is left before the horizon, or before the laws' bounds end.
bool Leaper::outlives_laws(double horizon, Effort& effort) {
    if (!laws_ || laws_->until() == never || laws_->until() > horizon || !contents_.may_react())
        return false;
    contents_.catch_up(contents_.clock = laws_->until());
    laws_->expire();
    restart();
    ++effort.steps;
    return true;
}

bool Leaper::advance(Reach reach, Effort& effort, Paths& paths) {
    const auto is_watched = [&](const Window& window) {
        return std::ranges::any_of(window.leads(), [&](uint32_t c) { return reach.is_watched[c]; });
    };
    while (effort.steps < steps_in_turn && reach.events > 0) {
        if (!is_planned_) plan(effort);
        const double horizon = laws_ ? std::min(reach.horizon, laws_->until()) : reach.horizon;
        if (taken_ < sure_) {
            if (!is_watched_)
                is_watched_ = is_watched(windows_[0]) || (is_cycle_ && is_watched(windows_[1]));
            const bool counts = *is_watched_;
            uint64_t events = counts ? std::min(sure_ - taken_, reach.events) : sure_ - taken_;
            double time = end_;
            if (needs_time_ && (taken_ + events < sure_ || !(end_ <= horizon))) {
                if (times_.empty()) spell_times();
                const double* next = times_.data() + taken_;
                events = uint64_t(std::upper_bound(next, next + events, horizon) - next);
                if (events == 0 && outlives_laws(reach.horizon, effort)) continue;
                if (events == 0) return false;
                time = next[events - 1];
            }
            contents_.catch_up(contents_.clock = contents_.changed_at = time);
            take_sure(events, paths);
            effort.events += events;
            if (counts) reach.events -= events;
            continue;
        }
        if (has_doubtful_ && !(doubtful_at_ <= horizon)) {
            if (outlives_laws(reach.horizon, effort)) continue;
            return false;
        }
        end_step();
        if (const auto fired = has_doubtful_ ? take_doubtful() : std::nullopt) {
            reach.events -= reach.is_watched[*fired];
            ++effort.events, ++paths.steps;
        }
        ++effort.steps;
    }
    return true;
}

}  // namespace polysim
