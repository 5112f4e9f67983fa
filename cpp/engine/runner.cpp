#include "engine/runner.h"

#include "support/errors.h"

namespace polysim {
namespace {

constexpr uint64_t unlimited = std::numeric_limits<uint64_t>::max();

Schedule checked(Schedule schedule, const Recipe& recipe) {
    check_site_types(recipe, schedule.of);
    const auto ascends = [](const std::vector<double>& points) {
        return std::ranges::all_of(points, [](double x) { return x >= 0 && x < never; }) &&
               std::ranges::is_sorted(points);
    };
    require(ascends(schedule.times) && ascends(schedule.conversions), "schedule must ascend");
    return schedule;
}

// An event that updates thousands of channels is slow, and polls must still come in time.
uint64_t slice_for(const Model& model) {
    size_t widest = 256;
    for (const auto& channels : model.dependents) widest = std::max(widest, channels.size());
    return (uint64_t{1} << 22) / widest;
}

}  // namespace

Runner::Runner(const Model& model, Schedule schedule, MemoryLimit memory_limit, Poll poll)
    : stop_(model.recipe.stop),
      schedule_(checked(std::move(schedule), model.recipe)),
      reactor_(model),
      feeder_(model.recipe),
      watchdog_(std::move(memory_limit)),
      poll_(std::move(poll)),
      gauge_(model.recipe, schedule_.of, true),
      slice_(slice_for(model)) {
    if (stop_.conversion) stop_gauge_.emplace(model.recipe, stop_.conversion->of, true);
}

Ending Runner::run(uint64_t seed, uint64_t copy) {
    reactor_.reset(seed, copy);
    feeder_.reset();
    watchdog_.reset();
    snapshots_.clear();
    deliveries_ = next_time_ = next_conversion_ = 0;

    uint64_t next_poll = slice_, next_check = Watchdog::picks_between_checks;
    for (;;) {
        const uint64_t until_snapshot = take_due_conversions();
        const uint64_t until_stop = events_until_stop();
        if (until_stop == 0) {
            const bool by_events = stop_.events == reactor_.events();
            return {by_events ? StopReason::events : StopReason::conversion, reactor_.time()};
        }
        const uint64_t until_change = std::min(until_stop, feeder_.fire_by_conversion(reactor_));
        const double change_time = std::min(stop_.time, feeder_.next_time());

        if (steps() >= next_poll) {
            poll_(share_done());
            next_poll = steps() + slice_;
        }
        if (reactor_.picks() >= next_check) {
            watchdog_.check(reactor_,
                            {change_time, double(until_change), stop_.events.has_value()});
            next_check = reactor_.picks() + Watchdog::picks_between_checks;
        }

        const double snapshot_time =
            next_time_ < schedule_.times.size() ? schedule_.times[next_time_] : never;
        const double horizon = std::min(change_time, snapshot_time);
        if (reactor_.react(std::min({slice_, until_change, until_snapshot}), horizon)) continue;

        if (horizon == never) return {StopReason::exhausted, reactor_.time()};
        if (horizon == feeder_.next_time()) {
            feeder_.deliver(reactor_);
            ++deliveries_;
        } else if (horizon == snapshot_time) {
            snapshots_.push_back(snapshot(schedule_.times[next_time_++]));
        } else {
            const bool is_spent = !reactor_.can_react() && feeder_.next_time() == never;
            return {is_spent ? StopReason::exhausted : StopReason::time, stop_.time};
        }
    }
}

Snapshot Runner::snapshot(double time) const {
    return {time,
            gauge_.read(reactor_, feeder_.fed()),
            reactor_.events(),
            reactor_.free_sites(),
            reactor_.unbonded(),
            reactor_.log().mark()};
}

uint64_t Runner::events_until_stop() const {
    const uint64_t events = stop_.events ? *stop_.events - reactor_.events() : unlimited;
    if (!stop_gauge_) return events;
    return std::min(events,
                    stop_gauge_->events_until(stop_.conversion->fraction, reactor_, feeder_.fed()));
}

// Returns a number of events in which no further snapshot can fall due.
uint64_t Runner::take_due_conversions() {
    for (; next_conversion_ < schedule_.conversions.size(); ++next_conversion_) {
        const double fraction = schedule_.conversions[next_conversion_];
        if (const uint64_t events = gauge_.events_until(fraction, reactor_, feeder_.fed()))
            return events;
        snapshots_.push_back(snapshot(reactor_.time()));
    }
    return unlimited;
}

double Runner::share_done() const {
    double share = stop_gauge_
                       ? stop_gauge_->read(reactor_, feeder_.fed()) / stop_.conversion->fraction
                       : gauge_.read(reactor_, feeder_.fed());
    if (stop_.time > 0) share = std::max(share, reactor_.time() / stop_.time);
    if (stop_.events) share = std::max(share, double(reactor_.events()) / double(*stop_.events));
    return std::clamp(share, 0.0, 1.0);
}

}  // namespace polysim
