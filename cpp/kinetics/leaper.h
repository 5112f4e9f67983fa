#pragma once

#include "kinetics/method.h"

namespace polysim {

// Many events in one exact step, where one channel leads, or two take turns undoing each other.
//
// Over its next events, the leading channel's propensity stays above a floor, and every channel's
// below a ceiling. A pick below the floor is sure: it fires whatever the state. So the number of
// sure picks before the first doubtful one is geometric, and their time is a gamma variate. Only
// the doubtful pick is compared with a true propensity.
class Leaper {
  public:
    static constexpr uint64_t steps_in_turn = 32;
    // Each step looks at every channel.
    static constexpr size_t max_channels = 256;

    Leaper(Contents& contents, Assembler& assembler, Random& random, bool is_forced);

    // If `needs_time` is false, the clock may be left behind.
    void start(const Key& key, bool needs_time);
    // Drops what is left of the step. Call after a feed, before the news are cleared.
    void restart();

    // Returns false if it stopped at the horizon. It also stops when its turn is over.
    bool advance(Reach reach, Effort& effort, Paths& paths);

  private:
    // The picks in one of the states between which a step alternates.
    struct Phase {
        uint32_t lead;
        double floor, doubt;         // `doubt` is the sum of `doubts`
        std::vector<double> doubts;  // by channel: its ceiling, less its floor
        double duration;             // of its sure picks

        double total() const { return floor + doubt; }
    };

    void plan();
    bool plan_cycles(uint32_t lead);
    void plan_run(uint32_t lead, double share);
    uint64_t most_events(uint32_t channel) const;
    void bound(Phase& phase, uint32_t lead, uint64_t events);
    void schedule();
    void apply(uint32_t channel, int64_t times);
    void spell_times();
    void take_sure(uint64_t events, double time, Paths& paths);
    void close_cycles();
    std::optional<uint32_t> take_doubtful();

    const Model& model_;
    Contents& contents_;
    Assembler& assembler_;
    Random& random_;
    const bool is_forced_;
    Key key_;
    bool needs_time_ = true;
    uint64_t number_ = 0;  // of this step

    bool is_planned_ = false, is_cycle_ = false;
    std::array<Phase, 2> phases_{};
    uint64_t sure_ = 0, taken_ = 0;
    double start_ = 0, end_ = 0;  // of the sure picks
    bool has_doubtful_ = false;
    double doubtful_at_ = 0;
    std::vector<double> times_;    // of the sure picks, once anything has to look between them
    std::vector<int64_t> shifts_;  // by counter; all 0 between calls
};

}  // namespace polysim
