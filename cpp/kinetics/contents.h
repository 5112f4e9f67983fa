#pragma once

#include "model/model.h"

namespace polysim {

// One species of a feed that has a duration.
//
// Its molecules do not get a step each. They arrive in windows: the kinetics allow for all that a
// window can bring, and count those that have come only when they look at the reactor.
struct Inflow {
    uint32_t feed, species;
    int64_t molecules;
    double start, duration;
    int64_t arrived = 0;
    int64_t last = 0;  // the molecule that ends this window

    double time_of(int64_t molecule) const {
        return start + duration * (double(molecule) / double(molecules));
    }
};

// What a well-stirred reactor holds, in counts, and how far it has got.
class Contents {
  public:
    explicit Contents(const Model& model) : model_(&model) {}

    // Back to the recipe's first moment.
    void reset();

    // Adds untouched molecules. Throws RunError before any count can overflow.
    void charge(uint32_t species, int64_t molecules);
    void feed(uint32_t species, int64_t molecules);

    // Takes out all its molecules that have no bond. They no longer count as charged.
    void remove(uint32_t species);

    // One unit has left a tank. Its pool's count is the caller's to change.
    void depart(uint32_t species) { --charged_[species]; }

    // From the last change on, evenly over the duration.
    void add_volume(double volume, double duration);
    double fed_volume(double time) const;
    bool is_swelling() const;

    // The first window opens at once.
    void start_inflow(uint32_t feed, uint32_t species, int64_t molecules, double duration);
    // When the first of the open windows ends; `never` if there is none.
    double window_end() const;
    // When the first inflow will have brought all its molecules; `never` if there is none.
    double inflow_end() const;
    // Adds the molecules that have arrived by then, apart from those that end a window.
    POLYSIM_INLINE void catch_up(double time) {
        if (time >= next_arrival_) [[unlikely]]
            add_arrivals(time);
    }
    // Moves the clock to that time, ends the windows that are due, and opens the next.
    void turn_windows(double time);

    const Model& model() const { return *model_; }
    bool is_flowing(uint32_t feed) const;
    bool can_react() const;
    bool may_react() const;  // now, or once the open windows have brought more
    int64_t free_sites(SiteType type) const;
    std::vector<int64_t> free_sites() const;
    ConversionGauge::Reading reading_for(const ConversionGauge& gauge) const;
    const std::vector<int64_t>& charged() const { return charged_; }  // by species

    // By counter: its value, and how much more the open windows can bring unannounced.
    std::vector<int64_t> counts, expected;
    // What `charge` and `feed` have added, and whose windows have turned. The reader clears it.
    Amounts news;
    bool has_other_news = false;  // molecules were taken out, or a volume was added
    double clock = 0;             // of the last pick or feed
    double changed_at = 0;        // of the last reaction or feed
    uint64_t events = 0;
    uint64_t non_events = 0;  // arrivals, departures, and tries that failed
    uint64_t failures = 0;    // of those tries, the last in a row
    bool is_stuck = false;    // no try can succeed, and nothing else can fire

  private:
    struct Dilution {
        double volume, start, duration;
    };

    void add(uint32_t species, int64_t molecules);
    void add_arrivals(double time);
    void open_window(Inflow& inflow);

    const Model* model_;
    std::vector<int64_t> charged_, fed_;  // by species
    std::vector<Inflow> inflows_;
    std::vector<Dilution> dilutions_;  // that were under way at the last feed
    double volume_ = 0;                // of the others
    double next_arrival_ = never;
    double load_ = 0;  // an upper bound on every counter
};

}  // namespace polysim
