#include "kinetics/picker.h"

namespace polysim {

Picker::Picker(Contents& contents, Topology& topology, Random& random, bool is_forced)
    : model_(contents.model()),
      contents_(contents),
      topology_(topology),
      random_(random),
      ceilings_(contents, is_forced ? 2 : 0) {}

// The wait has no memory, so a fresh one is as good as what was left of an old one.
void Picker::take_over() {
    ceilings_.rebuild();
    wait_ = random_.exponential();
}

void Picker::restart() {
    follow_news();
    wait_ = random_.exponential();
}

void Picker::follow_news() {
    for (const auto& [species, molecules] : contents_.news)
        for (Change change : model_.charges[species]) ceilings_.move_band(change.counter);
}

template <bool is_shallow>
bool Picker::advance_with(Reach reach, uint64_t& picks_left) {
    const Channel* const channels = model_.channels.data();
    const Ceilings::Band* const bands = ceilings_.bands();
    const SumTree& tree = ceilings_.tree();
    int64_t* const counts = contents_.counts.data();
    const auto check_band = [&](uint32_t counter) {
        if (!bands[counter].holds(counts[counter])) [[unlikely]]
            ceilings_.move_band(counter);
    };

    uint64_t events = 0;
    double clock = contents_.clock, changed_at = contents_.changed_at, wait = wait_;
    uint64_t picks = picks_left;
    bool is_in_time = true;
    for (; picks > 0 && reach.events > 0; --picks) {
        const double next = clock + wait * ceilings_.mean_wait();
        if (!(is_in_time = next <= reach.horizon)) break;
        contents_.catch_up(clock = next);
        wait = random_.exponential();

        double target = random_.uniform() * tree.total();
        const uint32_t number = is_shallow ? tree.find_at_top(target) : tree.find(target);
        const Channel& channel = channels[number];
        if (target >= channel.propensity(counts)) [[unlikely]] {
            ceilings_.tighten(number);
            continue;
        }
        changed_at = clock;
        ++events;
        reach.events -= reach.is_watched[number];
        if (channel.is_simple) [[likely]] {
            for (const auto [counter, by] : channel.changes) {
                counts[counter] += by;
                check_band(counter);
            }
            topology_.queue(1)[0] = uint16_t(number);
            continue;
        }
        topology_.queue(number, fire(number, contents_, random_, check_band));
        if (!contents_.news.empty()) {
            follow_news();
            topology_.charge(contents_.news);
        }
    }
    contents_.events += events;
    contents_.clock = clock, contents_.changed_at = changed_at, wait_ = wait;
    picks_left = picks;
    return is_in_time;
}

bool Picker::advance(Reach reach, Effort& effort, Paths& paths) {
    const uint64_t events = contents_.events, leaves = ceilings_.leaves_set();
    uint64_t left = steps_in_turn - effort.steps;
    const bool is_in_time = ceilings_.tree().is_shallow() ? advance_with<true>(reach, left)
                                                          : advance_with<false>(reach, left);
    const uint64_t picks = steps_in_turn - effort.steps - left;
    effort.steps += picks;
    effort.events += contents_.events - events;
    effort.cost += 12 * picks + 12 * (ceilings_.leaves_set() - leaves);
    paths.picks += contents_.events - events;
    return is_in_time;
}

}  // namespace polysim
