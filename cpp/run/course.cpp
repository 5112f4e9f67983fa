#include "run/course.h"

#include <algorithm>

namespace polysim {
namespace {

constexpr uint64_t unlimited = std::numeric_limits<uint64_t>::max();

}  // namespace

void Course::reset() {
    first_undelivered_ = 0;
    firings_.assign(model_->recipe.feeds.size(), 0);
    timed_.clear();
    for (uint32_t f : model_->timed_feeds) timed_.emplace_back(model_->recipe.feeds[f].time, f);
    std::ranges::make_heap(timed_, std::greater{});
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
    const uint64_t until_feed = fire_by_conversion(contents);
    if (until_feed == 0) return next_leg(contents);
    events = std::min(events, until_feed);
    return {events, std::min({stop.time, next_start_time(), contents.inflow_end()})};
}

// No other feed can fire in fewer events than the number returned. It is 0 after a feed that took
// molecules out, which may have brought the stop nearer.
uint64_t Course::fire_by_conversion(Contents& contents) {
    for (; first_undelivered_ < firings_.size(); ++first_undelivered_) {
        const auto f = uint32_t(first_undelivered_);
        if (firings_[f] < model_->recipe.feeds[f].repeat) {
            const auto& gauge = model_->feed_gauges[f];
            if (!gauge) break;
            const double fraction = model_->recipe.feeds[f].conversion->fraction;
            if (const uint64_t events = gauge->events_until(fraction, contents.reading_for(*gauge)))
                return events;
            fire(f, contents);
            if (!model_->recipe.feeds[f].remove.empty()) return 0;
        }
        if (contents.is_flowing(f)) break;
    }
    return unlimited;
}

double Course::next_start_time() const {
    return timed_.empty() ? never : timed_[0].first;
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
        while (next_start_time() <= start) {
            std::ranges::pop_heap(timed_, std::greater{});
            const uint32_t f = timed_.back().second;
            timed_.pop_back();
            fire(f, contents);
            if (const Feed& feed = model_->recipe.feeds[f]; firings_[f] < feed.repeat) {
                timed_.emplace_back(feed.time_of(firings_[f]), f);
                std::ranges::push_heap(timed_, std::greater{});
            }
        }
    }
}

std::vector<uint32_t> Course::unfired() const {
    std::vector<uint32_t> feeds;
    for (uint32_t f = 0; f < firings_.size(); ++f)
        if (firings_[f] == 0) feeds.push_back(f);
    return feeds;
}

void Course::fire(uint32_t f, Contents& contents) {
    ++firings_[f];
    const Feed& feed = model_->recipe.feeds[f];
    for (uint32_t species : feed.remove) contents.remove(species);
    if (feed.volume > 0) contents.add_volume(feed.volume, feed.duration);
    for (const auto& [species, molecules] : feed.add) {
        if (feed.duration > 0 && molecules > 0)
            contents.start_inflow(f, species, molecules, feed.duration);
        else
            contents.feed(species, molecules);
    }
}

}  // namespace polysim
