#include "engine/feeder.h"

namespace polysim {

Feeder::Feeder(const Recipe& recipe) : recipe_(recipe), gauges_(recipe.feeds.size()) {
    for (uint32_t f = 0; f < recipe.feeds.size(); ++f) {
        if (const auto& conversion = recipe.feeds[f].conversion)
            gauges_[f].emplace(recipe, conversion->of, false);
        else
            timed_.push_back(f);
    }
    std::ranges::stable_sort(timed_, {}, [&](uint32_t f) { return recipe.feeds[f].time; });
}

void Feeder::reset() {
    next_timed_ = first_undelivered_ = 0;
    fired_.assign(recipe_.feeds.size(), false);
    streams_.clear();
    fed_.assign(recipe_.species.size(), 0);
    find_next_time();
}

uint64_t Feeder::fire_by_conversion(Reactor& reactor) {
    for (; first_undelivered_ < fired_.size(); ++first_undelivered_) {
        const auto f = uint32_t(first_undelivered_);
        if (!fired_[f]) {
            if (!gauges_[f]) break;
            const double fraction = recipe_.feeds[f].conversion->fraction;
            if (const uint64_t events = gauges_[f]->events_until(fraction, reactor, fed_))
                return events;
            fire(f, reactor);
            find_next_time();
        }
        if (std::ranges::find(streams_, f, &Stream::feed) != streams_.end()) break;
    }
    return std::numeric_limits<uint64_t>::max();
}

void Feeder::deliver(Reactor& reactor) {
    const double now = next_time_;
    reactor.wait_until(now);
    while (next_timed_ < timed_.size() && recipe_.feeds[timed_[next_timed_]].time <= now)
        fire(timed_[next_timed_++], reactor);
    for (Stream& stream : streams_) {
        if (stream.next_time() > now) continue;
        add(stream.species, 1, reactor);
        ++stream.arrived;
    }
    std::erase_if(streams_, [](const Stream& s) { return s.arrived == s.molecules; });
    find_next_time();
}

std::vector<uint32_t> Feeder::unfired() const {
    std::vector<uint32_t> feeds;
    for (uint32_t f = 0; f < fired_.size(); ++f)
        if (!fired_[f]) feeds.push_back(f);
    return feeds;
}

void Feeder::fire(uint32_t f, Reactor& reactor) {
    fired_[f] = true;
    const Feed& feed = recipe_.feeds[f];
    for (const auto& [species, molecules] : feed.add) {
        if (feed.duration > 0 && molecules > 0)
            streams_.push_back({f, species, molecules, 0, reactor.time(), feed.duration});
        else
            add(species, molecules, reactor);
    }
}

void Feeder::add(uint32_t species, int64_t molecules, Reactor& reactor) {
    reactor.charge(species, molecules);
    fed_[species] += molecules;
}

void Feeder::find_next_time() {
    next_time_ = next_timed_ < timed_.size() ? recipe_.feeds[timed_[next_timed_]].time : never;
    for (const Stream& stream : streams_) next_time_ = std::min(next_time_, stream.next_time());
}

}  // namespace polysim
