#pragma once

#include "engine/feeder.h"
#include "engine/watchdog.h"
#include "support/poll.h"

namespace polysim {

enum class StopReason { exhausted, time, events, conversion };

// The moments at which to look at a run. Looking never changes it.
struct Schedule {
    std::vector<double> times, conversions;  // ascending
    std::vector<SiteType> of;                // also measures progress where there is no stop
};

struct Snapshot {
    double time, conversion;
    uint64_t events;
    std::vector<int64_t> free_sites, unbonded;
    LogMark mark;
};

struct Ending {
    StopReason reason;
    double time;
};

// Takes a reactor from the start of a recipe to its stop, with the feeds on the way.
class Runner {
  public:
    Runner(const Model& model, Schedule schedule, MemoryLimit memory_limit, Poll poll);

    Ending run(uint64_t seed, uint64_t copy);

    Reactor& reactor() { return reactor_; }
    const Feeder& feeder() const { return feeder_; }
    std::vector<Snapshot>& snapshots() { return snapshots_; }
    Snapshot snapshot(double time) const;
    uint64_t steps() const { return reactor_.picks() + deliveries_; }

  private:
    uint64_t events_until_stop() const;
    uint64_t take_due_conversions();
    double share_done() const;

    const Stop& stop_;
    const Schedule schedule_;
    Reactor reactor_;
    Feeder feeder_;
    Watchdog watchdog_;
    Poll poll_;
    ConversionGauge gauge_;
    std::optional<ConversionGauge> stop_gauge_;
    uint64_t slice_;  // picks between polls
    uint64_t deliveries_ = 0;
    size_t next_time_ = 0, next_conversion_ = 0;
    std::vector<Snapshot> snapshots_;
};

}  // namespace polysim
