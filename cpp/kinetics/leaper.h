#pragma once

#include "kinetics/method.h"
#include "kinetics/window.h"

namespace polysim {

// Many events in one exact step, where counts are large, or two channels keep undoing each other.
//
// Within a window, a pick below the floors is sure: it fires whatever the state. So the number of
// sure picks before the first doubtful one is geometric, and their time is a gamma variate. Only
// the doubtful pick is compared with a true propensity.
class Leaper final : public Kinetics {
  public:
    // A window looks at every channel.
    static constexpr size_t max_channels = 512;

    Leaper(Contents& contents, Topology& topology, Random& random, Laws* laws, bool is_forced);

    // If `needs_time` is false, the clock may be left behind.
    void start(const Key& key, bool needs_time);

    void take_over() override { restart(); }
    void restart() override;
    bool advance(Reach reach, Effort& effort, Paths& paths) override;
    std::optional<uint32_t> untold() const override;

  private:
    void open_window(Effort& effort);
    bool is_idle_cycle(uint32_t lead) const;
    void plan(Effort& effort);
    void spell_times();
    void apply(uint32_t channel, int64_t times);
    void take_sure(uint64_t events, Paths& paths);
    void take_mixed(uint64_t events);
    void end_step();
    bool outlives_laws(double horizon, Effort& effort);
    std::optional<uint32_t> take_doubtful();
    const Window& last_window() const { return windows_[is_cycle_ ? sure_ % 2 : 0]; }

    Laws* const laws_;  // null if the model has none
    const bool is_forced_;
    Key key_;
    Draws<uint32_t> leads_;
    bool needs_time_ = true;
    std::vector<double> propensities_;
    std::vector<uint32_t> fired_;  // by channel; all 0 between calls

    // A cycle alternates between the two, and anything else has the first alone.
    std::array<Window, 2> windows_;
    bool is_open_ = false, is_cycle_ = false;
    std::optional<bool> is_watched_;  // whether any lead is

    // The step under way.
    bool is_planned_ = false, has_doubtful_ = false, has_succeeded_ = false;
    uint64_t number_ = 0, sure_ = 0, taken_ = 0;
    std::array<double, 2> durations_{};  // of the sure picks in each window
    double start_ = 0, end_ = 0, doubtful_at_ = 0;
    std::vector<double> times_;  // of the sure picks, once anything has to look between them
};

}  // namespace polysim
