#include "run/course.h"

#include <algorithm>

namespace polysim {
namespace {

constexpr uint64_t unlimited = std::numeric_limits<uint64_t>::max();

}  // namespace

void Course::reset() {
    next_timed_ = first_undelivered_ = 0;
    fired_.assign(model_->recipe.feeds.size(), false);
    ending_.reset();
}

Leg Course::next_leg(Contents& contents) {
    const Stop& stop = model_->recipe.stop;
    uint64_t events = stop.events ? *stop.events - contents.events : unlimited;
    if (const auto& gauge = model_->stop_gauge)
        events = std::min(
            events, gauge->events_until(stop.conversion->fraction, contents.reading_for(*gauge)));
    if (events == 0) {
        const bool by_events = stop.events == contents.events;
        ending_ = {by_events ? StopReason::events : StopReason::conversion, contents.changed_at};
        return {0, never};
    }
    events = std::min(events, fire_by_conversion(contents));
    return {events, std::min({stop.time, next_start_time(), contents.inflow_end()})};
}

// No other feed can fire in fewer events than the number returned.
uint64_t Course::fire_by_conversion(Contents& contents) {
    for (; first_undelivered_ < fired_.size(); ++first_undelivered_) {
        const auto f = uint32_t(first_undelivered_);
        if (!fired_[f]) {
            const auto& gauge = model_->feed_gauges[f];
            if (!gauge) break;
            const double fraction = model_->recipe.feeds[f].conversion->fraction;
            if (const uint64_t events = gauge->events_until(fraction, contents.reading_for(*gauge)))
                return events;
            fire(f, contents);
        }
        if (contents.is_flowing(f)) break;
    }
    return unlimited;
}

double Course::next_start_time() const {
    const auto& timed = model_->timed_feeds;
    return next_timed_ < timed.size() ? model_->recipe.feeds[timed[next_timed_]].time : never;
}

void Course::reach_horizon(Contents& contents) {
    const double start = next_start_time(), stop = model_->recipe.stop.time;
    if (start == never && stop == never) {
        ending_ = {StopReason::exhausted, contents.changed_at};
    } else if (stop < start) {
        contents.catch_up(stop);
        const bool is_spent =
            start == never && contents.inflow_end() == never && !contents.can_react();
        ending_ = {is_spent ? StopReason::exhausted : StopReason::time, stop};
    } else {
        contents.catch_up(contents.clock = contents.changed_at = start);
        while (next_start_time() <= start) fire(model_->timed_feeds[next_timed_++], contents);
    }
}

std::vector<uint32_t> Course::unfired() const {
    std::vector<uint32_t> feeds;
    for (uint32_t f = 0; f < fired_.size(); ++f)
        if (!fired_[f]) feeds.push_back(f);
    return feeds;
}

void Course::fire(uint32_t f, Contents& contents) {
    fired_[f] = true;
    const Feed& feed = model_->recipe.feeds[f];
    for (const auto& [species, molecules] : feed.add) {
        if (feed.duration > 0 && molecules > 0)
            contents.start_inflow(f, species, molecules, feed.duration);
        else
            contents.feed(species, molecules);
    }
}

}  // namespace polysim
