#include "kinetics/stepper.h"

namespace polysim {

Stepper::Stepper(Contents& contents, Topology& topology, Random& random)
    : Kinetics(contents, topology, random, 512), tops_(model_.counters()) {
    for (const Channel& channel : model_.channels)
        terms_.push_back({channel.rate, double(channel.is_like), channel.first, channel.second});
}

void Stepper::update(uint32_t counter) {
    tops_[counter] = double(contents_.counts[counter] + contents_.expected[counter]);
}

void Stepper::take_over() {
    for (uint32_t counter = 0; counter < tops_.size(); ++counter) update(counter);
    wait_ = random_.exponential();
}

void Stepper::restart() {
    for_each_in_news([&](uint32_t counter) { update(counter); });
    wait_ = random_.exponential();
}

template <bool has_inflow>
bool Stepper::advance_with(Reach reach, Effort& effort) {
    const std::span<const Term> terms = terms_;
    const Channel* const channels = model_.channels.data();
    int64_t* const counts = contents_.counts.data();
    double* const tops = tops_.data();
    double clock = contents_.clock, changed_at = contents_.changed_at, wait = wait_;
    uint64_t steps = effort.steps, events = 0;
    bool is_in_time = true;
    for (; steps < steps_in_turn && reach.events > 0; ++steps) {
        double sums[max_channels + 1], total = sums[0] = 0;
        for (size_t c = 0; c < terms.size(); ++c) {
            const Term& term = terms[c];
            sums[c + 1] = total +=
                term.rate * tops[term.first] * (tops[term.second] - term.is_like);
        }
        const double next = clock + wait / total;
        if (!(is_in_time = next <= reach.horizon)) break;
        clock = next;
        wait = random_.exponential();

        const double target = random_.uniform() * total;
        uint32_t number = 0;
        for (size_t c = 1; c < terms.size(); ++c) number += target >= sums[c];
        const Channel& channel = channels[number];
        if constexpr (has_inflow) {
            contents_.catch_up(clock);
            if (target - sums[number] >= channel.propensity(counts)) continue;
        }
        if (!channel.is_simple) [[unlikely]] {
            // Rounding can leave the target on a last channel that has no reactant.
            if (!(channel.propensity(counts) > 0)) continue;
            contents_.clock = clock;
            const Fired fired = fire(number, [&](uint32_t counter) { update(counter); });
            if (fired == Fired::nothing) continue;
            changed_at = clock;
            events += fired == Fired::event;
            reach.events -= reach.is_watched[number];
            continue;
        }
        changed_at = clock;
        ++events;
        reach.events -= reach.is_watched[number];
        for (const auto [counter, by] : channel.changes) {
            const int64_t count = counts[counter] += by;
            tops[counter] = double(has_inflow ? count + contents_.expected[counter] : count);
        }
        topology_.queue(1)[0] = uint16_t(number);
    }
    contents_.clock = clock, contents_.changed_at = changed_at, wait_ = wait;
    contents_.events += events;
    effort.events += events;
    effort.cost += (steps - effort.steps) * (9 + terms.size());
    effort.steps = steps;
    return is_in_time;
}

bool Stepper::advance(Reach reach, Effort& effort, Paths& paths) {
    const uint64_t before = contents_.events;
    const bool is_in_time = contents_.window_end() == never ? advance_with<false>(reach, effort)
                                                            : advance_with<true>(reach, effort);
    paths.steps += contents_.events - before;
    return is_in_time;
}

}  // namespace polysim
