#pragma once

#include "run/lanes.h"
#include "run/watchdog.h"

namespace polysim {

// The moments at which to look at a run. Looking never changes it.
struct Schedule {
    std::vector<double> times, conversions;  // ascending
    std::vector<SiteType> of;                // also measures progress where there is no stop
};

struct Snapshot {
    double time, conversion;
    double conversion_of_fed, volume;  // the first counts only what has been charged so far
    uint64_t events;
    std::vector<int64_t> free_sites;
    std::vector<int64_t> charged;  // by species, with what has been fed and produced
    // By species: the mass of the movable groups on unbonded molecules.
    std::vector<double> loose_groups;
    int64_t point = -1;  // its place among the schedule's times and then its conversions
};

// Takes a reactor from the start of a recipe to its stop, with the feeds on the way.
class Runner {
  public:
    Runner(const Model& model, Method method, Schedule schedule, MemoryLimit memory_limit,
           Poll poll);

    // If a lane has begun this copy, it is carried on from there.
    Ending run(const Key& key, bool needs_time, Lanes::Lane* lane);

    Reactor& reactor() { return reactor_; }
    const Course& course() const { return course_; }
    Snapshot snapshot(double time);
    std::vector<double> loose_groups();  // as in Snapshot

    // At the moments of the schedule that the last run reached.
    std::vector<Snapshot> snapshots;
    std::vector<Moments> moments;

  private:
    void take_over(Lanes::Lane& lane);
    void look(double time, size_t point);
    uint64_t take_due_conversions();
    double share_done() const;

    const Model& model_;
    const Schedule schedule_;
    Reactor reactor_;
    Course course_;
    Watchdog watchdog_;
    Poll poll_;
    ConversionGauge gauge_, fed_gauge_;
    std::vector<uint8_t> is_watched_;  // by channel
    size_t next_time_ = 0, next_conversion_ = 0;
};

}  // namespace polysim
