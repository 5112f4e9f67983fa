#include "run/runner.h"

#include "support/errors.h"

namespace polysim {
namespace {

constexpr uint64_t unlimited = std::numeric_limits<uint64_t>::max();
// In the reactor's rough nanoseconds.
constexpr uint64_t cost_between_polls = 200'000, cost_between_checks = 3'000'000;

Schedule checked(Schedule schedule, const Recipe& recipe) {
    check_site_types(recipe, schedule.of);
    const auto ascends = [](const std::vector<double>& points) {
        return std::ranges::all_of(points, [](double x) { return x >= 0 && x < never; }) &&
               std::ranges::is_sorted(points);
    };
    require(ascends(schedule.times) && ascends(schedule.conversions), "schedule must ascend");
    return schedule;
}

}  // namespace

Runner::Runner(const Model& model, Method method, Schedule schedule, MemoryLimit memory_limit,
               Poll poll)
    : model_(model),
      schedule_(checked(std::move(schedule), model.recipe)),
      reactor_(model, method),
      course_(model),
      watchdog_(std::move(memory_limit)),
      poll_(std::move(poll)),
      gauge_(model.recipe, schedule_.of, true),
      fed_gauge_(model.recipe, schedule_.of, false),
      is_watched_(model.is_watched) {
    if (!schedule_.conversions.empty()) model.watch(gauge_, is_watched_);
}

Ending Runner::run(const Key& key, bool needs_time, Lanes::Lane* lane) {
    reactor_.reset(key, needs_time);
    course_.reset();
    watchdog_.reset();
    snapshots.clear();
    moments.clear();
    next_time_ = next_conversion_ = 0;
    if (lane) take_over(*lane);

    Contents& contents = reactor_.contents();
    uint64_t next_poll = cost_between_polls, next_check = cost_between_checks;
    while (!course_.ending()) {
        const uint64_t until_snapshot = take_due_conversions();
        const Leg leg = course_.next_leg(contents);
        if (course_.ending()) break;
        reactor_.take_news();

        if (reactor_.cost() >= next_poll) {
            poll_(share_done());
            next_poll = reactor_.cost() + cost_between_polls;
        }
        if (reactor_.cost() >= next_check) {
            watchdog_.check(
                reactor_, {leg.horizon, double(leg.events), model_.recipe.stop.events.has_value()});
            next_check = reactor_.cost() + cost_between_checks;
        }

        const double look_time =
            next_time_ < schedule_.times.size() ? schedule_.times[next_time_] : never;
        if (reactor_.react({std::min(leg.events, until_snapshot), is_watched_.data(),
                            std::min(leg.horizon, look_time)}))
            continue;
        // A snapshot sees the feeds of its own moment, and comes before the stop.
        if (look_time <= leg.horizon && look_time < course_.next_start_time()) {
            contents.catch_up(look_time);
            look(look_time, next_time_++);
        } else {
            course_.reach_horizon(contents);
        }
    }
    reactor_.settle();
    return *course_.ending();
}

void Runner::take_over(Lanes::Lane& lane) {
    Topology& topology = reactor_.topology();
    size_t done = 0;
    const auto play_until = [&](size_t events) {
        for (size_t count; done < events; done += count) {
            count = std::min(events - done, Topology::max_at_once);
            std::copy_n(lane.tape.data() + done, count, topology.queue(count).data());
        }
    };
    for (auto& [events, news] : lane.deliveries) {
        play_until(events);
        topology.charge(news);
    }
    play_until(lane.tape.size());
    reactor_.paths.lanes += lane.tape.size();
    std::swap(reactor_.contents(), lane.contents);
    std::swap(course_, lane.course);
}

std::vector<double> Runner::loose_groups() {
    const Contents& contents = reactor_.contents();
    std::vector<double> masses(model_.recipe.species.size());
    if (!model_.has_groups) return masses;
    for (uint32_t p = 0; p < model_.pools.size(); ++p)
        if (const Pool& pool = model_.pools[p]; pool.species >= 0)
            masses[size_t(pool.species)] +=
                pool.group_mass * double(contents.counts[Model::first_pool + p]);
    reactor_.topology().add_loose_groups(masses);
    return masses;
}

Snapshot Runner::snapshot(double time) {
    const Contents& contents = reactor_.contents();
    const ConversionGauge::Reading reading = contents.reading_for(gauge_);
    return {time,
            gauge_.read(reading),
            fed_gauge_.read(reading),
            reactor_.volume(time),
            contents.events,
            contents.free_sites(),
            contents.charged(),
            loose_groups()};
}

void Runner::look(double time, size_t point) {
    reactor_.show();
    snapshots.emplace_back(snapshot(time)).point = int64_t(point);
    moments.push_back(reactor_.topology().take_census([&](double) { poll_(share_done()); }));
    poll_(share_done());
}

// Returns a number of watched events in which no further snapshot can fall due.
uint64_t Runner::take_due_conversions() {
    const Contents& contents = reactor_.contents();
    for (; next_conversion_ < schedule_.conversions.size(); ++next_conversion_) {
        const double fraction = schedule_.conversions[next_conversion_];
        if (const uint64_t events = gauge_.events_until(fraction, contents.reading_for(gauge_)))
            return events;
        look(contents.changed_at, schedule_.times.size() + next_conversion_);
    }
    return unlimited;
}

double Runner::share_done() const {
    const Contents& contents = reactor_.contents();
    const Stop& stop = model_.recipe.stop;
    const ConversionGauge& gauge = model_.stop_gauge ? *model_.stop_gauge : gauge_;
    double share =
        gauge.read(contents.reading_for(gauge)) / (stop.conversion ? stop.conversion->fraction : 1);
    if (stop.time > 0) share = std::max(share, contents.changed_at / stop.time);
    if (stop.events) share = std::max(share, double(contents.events) / double(*stop.events));
    return std::clamp(share, 0.0, 1.0);
}

}  // namespace polysim
