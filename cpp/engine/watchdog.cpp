#include "engine/watchdog.h"

#include <cstdio>

#include "support/errors.h"

namespace polysim {
namespace {

// Node numbers are int32, and a check comes at least every million units.
constexpr double max_units = 2e9;
constexpr double bytes_per_growth = 17;
constexpr double forecast_from_bytes = 2e8;
constexpr double max_idle_events = 1e8;
constexpr double hopeless_events = 1e11;

std::string text(double value) {
    char digits[32];
    std::snprintf(digits, sizeof digits, "%.3g", value);
    return digits;
}

[[noreturn]] void refuse_size(const std::string& need, const std::string& limit) {
    throw RunError("this run would need about " + need + ", and the limit is " + limit +
                   "; lower the counts (or reactor.molecules), or stop earlier with [stop]");
}

}  // namespace

// Each term covers the log, the pools, the workspace of the split and the finished graphs.
double bytes_needed(const BondLog& log) {
    return bytes_per_growth * double(log.grown.size()) + 28.0 * double(log.links.size()) +
           56.0 * double(log.roots.size());
}

void Watchdog::reset() {
    baseline_.reset();
    headway_.reset();
}

void Watchdog::check(const Reactor& reactor, const Outlook& outlook) {
    const Moment now{reactor.time(),
                     double(reactor.events()),
                     bytes_needed(reactor.log()),
                     double(reactor.log().units()),
                     double(reactor.log().bonds()),
                     reactor.free_sites()};
    check_size(now, outlook);
    check_headway(now, outlook);
}

void Watchdog::check_size(const Moment& now, const Outlook& outlook) {
    if (!bytes_allowed_) bytes_allowed_ = memory_limit_();
    if (!baseline_) baseline_ = now;

    // How many times the stretch since the baseline can repeat before anything runs out.
    // Half of that growth is a safe forecast.
    double repeats = 0;
    if (now.bytes - baseline_->bytes > forecast_from_bytes) {
        repeats = outlook.events / (now.events - baseline_->events);
        if (outlook.time != never && now.time > baseline_->time)
            repeats = std::min(repeats, (outlook.time - now.time) / (now.time - baseline_->time));
        for (size_t type = 0; type < now.sites.size(); ++type)
            if (const int64_t used = baseline_->sites[type] - now.sites[type]; used > 0)
                repeats = std::min(repeats, double(now.sites[type]) / double(used));
        repeats = std::min(repeats, 1e18);
    }
    // Early bonds start fragments, which cost more than the bonds to come.
    const double bytes = now.bytes + repeats * (now.bonds - baseline_->bonds) * bytes_per_growth;
    const double units = now.units + repeats * (now.units - baseline_->units);
    if ((now.bytes + bytes) / 2 > *bytes_allowed_)
        refuse_size(text(bytes / 1e9) + " GB of memory or more",
                    text(*bytes_allowed_ / 1e9) + " GB");
    if ((now.units + units) / 2 > max_units)
        refuse_size(text(units) + " bonded units or more", text(max_units) + " in one reactor");
}

void Watchdog::check_headway(const Moment& now, const Outlook& outlook) {
    if (!headway_) headway_ = now;
    bool advanced = now.bytes > headway_->bytes;
    for (size_t type = 0; type < now.sites.size(); ++type) {
        advanced |= now.sites[type] < headway_->sites[type];
        headway_->sites[type] = std::min(headway_->sites[type], now.sites[type]);
    }
    if (advanced)
        *headway_ = {now.time, now.events, now.bytes, now.units, now.bonds, headway_->sites};

    const double idle = now.events - headway_->events;
    if (idle < max_idle_events || outlook.has_event_limit) return;
    if (outlook.time != never &&
        (outlook.time - now.time) * idle < hopeless_events * (now.time - headway_->time))
        return;
    throw RunError("the reactions cycle without forming a bond or using anything up (" +
                   text(idle) + " events in a row, up to time " + text(now.time) +
                   "); give [stop] a time, a conversion or a number of events that it can reach");
}

}  // namespace polysim
