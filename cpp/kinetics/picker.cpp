#include "kinetics/picker.h"

namespace polysim {

Picker::Picker(Contents& contents, Topology& topology, Random& random, bool is_forced)
    : Kinetics(contents, topology, random, 1024), ceilings_(contents, is_forced ? 2 : 0) {}

void Picker::take_over() {
    ceilings_.rebuild();
    wait_ = random_.exponential();
    next_ = found_ = ahead;
}

void Picker::restart() {
    for_each_in_news([&](uint32_t counter) { ceilings_.move_band(counter); });
    wait_ = random_.exponential();
}

void Picker::look_ahead() {
    // Where the tree changes often, looking far ahead is wasted.
    const bool has_lasted =
        std::exchange(leaves_set_, ceilings_.leaves_set()) == ceilings_.leaves_set();
    depth_ = has_lasted ? std::min(2 * depth_, ahead) : std::max<size_t>(depth_ * 3 / 4, 1);
    if (next_ == ahead) {
        for (double& uniform : uniforms_) uniform = random_.uniform();
        next_ = 0;
    }
    found_ = std::min(next_ + depth_, ahead);
    for (size_t i = next_; i < found_; ++i) targets_[i] = uniforms_[i] * ceilings_.tree().total();
    ceilings_.tree().find(found_ - next_, targets_ + next_, channels_ + next_);
    for (size_t i = next_; i < found_; ++i) prefetch(&model_.channels[channels_[i]]);
}

bool Picker::advance(Reach reach, Effort& effort, Paths& paths) {
    const Channel* const channels = model_.channels.data();
    const Ceilings::Band* const bands = ceilings_.bands();
    int64_t* const counts = contents_.counts.data();
    const auto check_band = [&](uint32_t counter) {
        if (!bands[counter].holds(counts[counter])) [[unlikely]]
            ceilings_.move_band(counter);
    };

    const uint64_t leaves = ceilings_.leaves_set();
    double clock = contents_.clock, changed_at = contents_.changed_at, wait = wait_;
    uint64_t steps = effort.steps, events = 0;
    bool is_in_time = true;
    for (; steps < steps_in_turn && reach.events > 0; ++steps) {
        const double next = clock + wait * ceilings_.mean_wait();
        if (!(is_in_time = next <= reach.horizon)) break;
        contents_.catch_up(clock = next);
        wait = random_.exponential();

        if (next_ == found_ || leaves_set_ != ceilings_.leaves_set()) [[unlikely]]
            look_ahead();
        const uint32_t number = channels_[next_];
        const Channel& channel = channels[number];
        if (targets_[next_++] >= channel.propensity(counts)) [[unlikely]] {
            ceilings_.tighten(number);
            continue;
        }
        changed_at = clock;
        ++events;
        reach.events -= reach.is_watched[number];
        if (!channel.is_simple) [[unlikely]] {
            fire(number, check_band);
            continue;
        }
        for (const auto [counter, by] : channel.changes) {
            counts[counter] += by;
            check_band(counter);
        }
        topology_.queue(1)[0] = uint16_t(number);
    }
    contents_.clock = clock, contents_.changed_at = changed_at, wait_ = wait;
    contents_.events += events;
    paths.picks += events;
    effort.events += events;
    effort.cost += 18 * (steps - effort.steps) + 6 * (ceilings_.leaves_set() - leaves);
    effort.steps = steps;
    return is_in_time;
}

}  // namespace polysim
