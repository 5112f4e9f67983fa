#include "run/watchdog.h"

namespace polysim {
namespace {

constexpr double max_records = 2e9;
constexpr double forecast_from_bytes = 2e8;
constexpr double forecast_from_length = 2e7;
constexpr double max_idle_events = 1e8;
constexpr double hopeless_events = 1e11;

std::string text(double value) {
    return in_digits(value, 3);
}

[[noreturn]] void refuse_size(const std::string& need, const std::string& limit) {
    throw RunError("this run would need about " + need + ", and the limit is " + limit +
                   "; lower the counts (or reactor.molecules), or stop earlier with [stop]");
}

}  // namespace

void Watchdog::reset() {
    baseline_.reset();
    headway_.reset();
}

void Watchdog::check(Reactor& reactor, const Outlook& outlook) {
    Topology& topology = reactor.topology();
    topology.flush();
    const Contents& contents = reactor.contents();
    const Moment now{topology.extent(),
                     contents.changed_at,
                     double(contents.events + contents.non_events),
                     topology.longest_chain(),
                     contents.counts,
                     contents.free_sites()};
    // In a tank, molecules can come and go for ever with no event.
    const bool has_event_limit =
        outlook.has_event_limit && std::exchange(events_, contents.events) != contents.events;
    // A tank fills for about one residence time, and grows no further.
    Outlook growing = outlook;
    if (const auto& tank = contents.model().recipe.tank)
        growing.time = std::min(outlook.time, now.time + tank->residence_time);
    check_size(now, growing);
    if (outlook.time == never && double(contents.failures) > 10 * max_idle_events)
        throw RunError("no rate law has let its reactants react in " +
                       text(double(contents.failures)) + " tries; give [stop] a time");
    check_headway(now, {outlook.time, outlook.events, has_event_limit});
}

// How many times the stretch since the baseline can repeat before anything runs out.
double Watchdog::repeats_left(const Moment& now, const Outlook& outlook) const {
    double repeats = outlook.events / (now.events - baseline_->events);
    if (outlook.time != never && now.time > baseline_->time)
        repeats = std::min(repeats, (outlook.time - now.time) / (now.time - baseline_->time));
    for (size_t c = 0; c < now.counts.size(); ++c)
        if (const int64_t used = baseline_->counts[c] - now.counts[c];
            used > 0 && now.counts[c] > 0)
            repeats = std::min(repeats, double(now.counts[c]) / double(used));
    return std::min(repeats, 1e18);
}

// Half of the growth that is forecast is safe to count on.
void Watchdog::check_size(const Moment& now, const Outlook& outlook) {
    if (!bytes_allowed_) bytes_allowed_ = memory_limit_();
    if (!baseline_) baseline_ = now;

    const bool is_clear = now.bytes - baseline_->bytes > forecast_from_bytes;
    const double repeats = is_clear ? repeats_left(now, outlook) : 0;
    const double records = now.records + repeats * (now.records - baseline_->records);
    const double bytes = now.bytes + repeats * (now.bytes - baseline_->bytes);
    if ((now.bytes + bytes) / 2 > *bytes_allowed_)
        refuse_size(text(bytes / 1e9) + " GB of memory or more",
                    text(*bytes_allowed_ / 1e9) + " GB");
    if ((now.records + records) / 2 > max_records)
        refuse_size(text(records) + " chains, branches or step-growth bonds",
                    text(max_records) + " in one reactor");

    // A chain's length is forecast only while none ends.
    double longest = now.longest;
    if (now.longest - baseline_->longest > forecast_from_length &&
        now.records == baseline_->records)
        longest += repeats_left(now, outlook) * (now.longest - baseline_->longest);
    if ((now.longest + longest) / 2 > max_units_in_molecule)
        refuse_size(text(longest) + " bonded units in one molecule", text(max_units_in_molecule));
}

void Watchdog::check_headway(const Moment& now, const Outlook& outlook) {
    if (!headway_) headway_ = now;
    bool advanced = now.bonds > headway_->bonds;
    for (size_t type = 0; type < now.sites.size(); ++type) {
        advanced |= now.sites[type] < headway_->sites[type];
        headway_->sites[type] = std::min(headway_->sites[type], now.sites[type]);
    }
    if (advanced) {
        std::vector<int64_t> lows = std::move(headway_->sites);
        *headway_ = now;
        headway_->sites = std::move(lows);
    }

    const double idle = now.events - headway_->events;
    if (idle < max_idle_events || outlook.has_event_limit) return;
    if (outlook.time != never &&
        (outlook.time - now.time) * idle < hopeless_events * (now.time - headway_->time))
        return;
    throw RunError(
        "the reactions cycle without forming a bond or using anything up, as in an equilibrium (" +
        text(idle) + " events in a row, up to time " + text(now.time) +
        "); give [stop] a time, a conversion or a number of events that it can reach");
}

}  // namespace polysim
