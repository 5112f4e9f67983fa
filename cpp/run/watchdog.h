#pragma once

#include <functional>

#include "kinetics/reactor.h"

namespace polysim {

// Bytes that one reactor may use. Asked only once a run has grown large.
using MemoryLimit = std::function<double()>;

// The peak memory of a run that ends now, graphs included, before any is spelled out.
double bytes_needed(const Reactor& reactor);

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
    void check(const Reactor& reactor, const Outlook& outlook);

  private:
    struct Moment {
        double time, events, bytes, records, grown, longest;
        std::vector<int64_t> counts, sites;
    };

    double repeats_left(const Moment& now, const Outlook& outlook) const;
    void check_size(const Moment& now, const Outlook& outlook);
    void check_headway(const Moment& now, const Outlook& outlook);

    MemoryLimit memory_limit_;
    double longest_ = 0, grown_when_measured_ = 0;  // of the growing chains
    std::optional<double> bytes_allowed_;
    std::optional<Moment> baseline_;  // the forecast of size starts here
    std::optional<Moment> headway_;   // the last bond or new low; `sites` holds the lows
};

}  // namespace polysim
