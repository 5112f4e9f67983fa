#pragma once

#include "kinetics/contents.h"

namespace polysim {

enum class StopReason { exhausted, time, events, conversion };

struct Ending {
    StopReason reason;
    double time;
};

// How far the kinetics may go before the course has to look again.
struct Leg {
    uint64_t events;  // of the watched channels
    double horizon;
};

// The feeds and the stop of one run. A timed feed fires at its times. A feed by conversion fires
// once, and is armed when all the feeds listed before it have been delivered.
class Course {
  public:
    explicit Course(const Model& model) : model_(&model) {}
    void reset();

    // Ends the run if its stop is reached, and otherwise fires the feeds by conversion that are
    // due.
    Leg next_leg(Contents& contents);

    // Of the next timed feed; `never` if there is none.
    double next_start_time() const;

    // Call when nothing more reacts before a leg's horizon. Delivers what is due, or ends the run.
    void reach_horizon(Contents& contents);

    const std::optional<Ending>& ending() const { return ending_; }
    std::vector<uint32_t> unfired() const;

  private:
    uint64_t fire_by_conversion(Contents& contents);
    void fire(uint32_t feed, Contents& contents);

    const Model* model_;
    size_t first_undelivered_ = 0;
    std::vector<uint32_t> firings_;                   // by feed
    std::vector<std::pair<double, uint32_t>> timed_;  // a heap of each timed feed's next firing
    std::optional<Ending> ending_;
};

}  // namespace polysim
