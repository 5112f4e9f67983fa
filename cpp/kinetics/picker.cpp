#include "kinetics/picker.h"

namespace polysim {

Picker::Picker(Contents& contents, Topology& topology, Random& random, Laws* laws, bool is_forced)
    : Kinetics(contents, topology, random, 1024),
      laws_(laws),
      ceilings_(contents, laws, is_forced ? 2 : 0) {}

void Picker::take_over() {
    ceilings_.rebuild();
    wait_ = random_.exponential();
    next_ = found_ = ahead;
}

void Picker::restart() {
    for_each_in_news([&](uint32_t counter) { ceilings_.move_band(counter); });
    ceilings_.outdate_laws();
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

template <bool has_laws>
bool Picker::advance_with(Reach reach, Effort& effort, Paths& paths) {
    const Channel* const channels = model_.channels.data();
    const Ceilings::Band* const bands = ceilings_.bands();
    int64_t* const counts = contents_.counts.data();
    const auto check_band = [&](uint32_t counter) {
        if (!bands[counter].holds(counts[counter])) [[unlikely]]
            ceilings_.move_band(counter);
    };

    const uint64_t leaves = ceilings_.leaves_set();
    double clock = contents_.clock, changed_at = contents_.changed_at, wait = wait_;
    uint64_t steps = effort.steps, events = 0, counted = 0;
    bool is_in_time = true;
    for (; steps < steps_in_turn && reach.events > 0; ++steps) {
        if constexpr (has_laws) {
            if (ceilings_.are_laws_outdated()) {
                contents_.clock = clock;
                ceilings_.bound_laws();
                effort.cost += 30 + 6 * model_.law_terms.size();
            }
        }
        const double next = clock + wait * ceilings_.mean_wait();
        if constexpr (has_laws) {
            const double until = laws_->until();
            if (until < never && until <= reach.horizon && !(next <= until) &&
                contents_.may_react()) {
                contents_.catch_up(clock = until);
                wait = random_.exponential();
                laws_->expire();
                ceilings_.outdate_laws();
                continue;
            }
        }
        if (!(is_in_time = next <= reach.horizon)) break;
        contents_.catch_up(clock = next);
        wait = random_.exponential();

        if (next_ == found_ || leaves_set_ != ceilings_.leaves_set()) [[unlikely]]
            look_ahead();
        const uint32_t number = channels_[next_];
        const Channel& channel = channels[number];
        const double target = targets_[next_++];
        double propensity = channel.propensity(counts);
        if (has_laws && propensity > 0 && target >= propensity * laws_->range(number).low)
            propensity *= laws_->value(number, clock);
        else if (has_laws)
            propensity *= laws_->range(number).low;
        if (target >= propensity) [[unlikely]] {
            ceilings_.tighten(number);
            if constexpr (has_laws) {
                contents_.events += events - std::exchange(counted, events);
                if (laws_->note_null()) ceilings_.outdate_laws();
            }
            continue;
        }
        if (!channel.is_simple) [[unlikely]] {
            contents_.clock = clock;
            const Fired fired = fire(number, check_band);
            if (fired == Fired::nothing) continue;
            changed_at = clock;
            events += fired == Fired::event;
            reach.events -= reach.is_watched[number];
            if (has_laws && model_.laws_read_products) ceilings_.outdate_laws();
            continue;
        }
        changed_at = clock;
        ++events;
        reach.events -= reach.is_watched[number];
        for (const auto [counter, by] : channel.changes) {
            counts[counter] += by;
            check_band(counter);
        }
        topology_.queue(1)[0] = uint16_t(number);
    }
    contents_.clock = clock, contents_.changed_at = changed_at, wait_ = wait;
    contents_.events += events - counted;
    paths.picks += events;
    effort.events += events;
    effort.cost += 18 * (steps - effort.steps) + 6 * (ceilings_.leaves_set() - leaves);
    effort.steps = steps;
    return is_in_time;
}

bool Picker::advance(Reach reach, Effort& effort, Paths& paths) {
    return laws_ ? advance_with<true>(reach, effort, paths)
                 : advance_with<false>(reach, effort, paths);
}

}  // namespace polysim
