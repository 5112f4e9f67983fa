#pragma once

#include <functional>

#include "kinetics/reactor.h"

namespace polysim {

// Bytes that one reactor may use. Asked only once a run has grown large.
using MemoryLimit = std::function<double()>;

// What is known to end the run or to change its course.
struct Outlook {
    double time = never;    // of the stop or the next feed
    double events = never;  // no conversion or event limit is reached in fewer
    bool has_event_limit = false;
};

// Ends, with a RunError, a run that cannot fit in memory or that goes round in circles.
class Watchdog {
  public:
    explicit Watchdog(MemoryLimit memory_limit) : memory_limit_(std::move(memory_limit)) {}

    void reset();
    void check(Reactor& reactor, const Outlook& outlook);

  private:
    struct Moment : Extent {
        double time, events, longest;
        std::vector<int64_t> counts, sites;
    };

    double repeats_left(const Moment& now, const Outlook& outlook) const;
    void check_size(const Moment& now, const Outlook& outlook);
    void check_headway(const Moment& now, const Outlook& outlook);

    MemoryLimit memory_limit_;
    std::optional<double> bytes_allowed_;
    uint64_t events_ = 0;             // at the last check
    std::optional<Moment> baseline_;  // the forecast of size starts here
    std::optional<Moment> headway_;   // the last bond or new low; `sites` holds the lows
};

}  // namespace polysim
