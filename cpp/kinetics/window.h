#pragma once

#include "kinetics/laws.h"
#include "support/random.h"

namespace polysim {

// Floors and ceilings of the propensities, which hold while the counts stay within bands.
//
// The leads are the channels that have a floor. Only the counters that they change have a band of
// any width, so an event of any other channel closes the window.
class Window {
  public:
    // `laws` is null if the model has none. Otherwise a window also ends at `Laws::until`.
    Window(const Contents& contents, Laws* laws);

    // Each of these opens a new window around the present counts.

    // The leads are the channels that fire often enough to be worth their bands, or with
    // `is_forced` all that can. `propensities` are the present ones.
    void open(std::span<const double> propensities, double total, bool is_forced);
    // Bands of no width, and one lead.
    void open_for_one_event(uint32_t lead);
    // For as long as `lead` can fire, at any rate. Fails unless nothing else can fire meanwhile.
    bool open_without_clock(uint32_t lead);

    // How many picks can follow before a count may have left its band.
    uint64_t room() const;
    bool is_worn() const { return 4 * room() <= first_room_; }

    // The channels of sure picks, each in proportion to its floor. There must be several leads.
    void draw_leads(std::span<const uint32_t> draws, uint16_t* channels) const;

    // A pick above the floors. Returns the channel that fires, or none if it is a null event.
    std::optional<uint32_t> resolve(double uniform) const;

    const std::vector<uint32_t>& leads() const { return leads_; }
    bool is_lead(uint32_t channel) const { return floors_[channel] > 0; }
    double floor() const { return floor_; }  // of all leads together
    double doubt() const { return doubt_; }  // what the ceilings add to that
    double total() const { return floor_ + doubt_; }
    const Geometric& doubtful() const { return doubtful_; }  // the picks before the next that is

  private:
    // How far the leads may take a counter to either side, and the most that one event does.
    struct Band {
        int64_t down = 0, up = 0, largest_fall = 0, largest_rise = 0;
    };
    struct Edge {
        uint32_t counter, shift;
        int64_t sign, limit;  // sign * count stays at or below `limit`
    };
    // Walker's alias table.
    struct Slot {
        uint32_t threshold;
        uint16_t channels[2];
    };

    void close();
    void widen(uint32_t channel, bool to_the_end);
    void bound_laws();
    template <bool has_laws>
    void bound_with();
    void bound() { laws_ ? bound_with<true>() : bound_with<false>(); }
    void build_slots();

    const Model& model_;
    const Contents& contents_;
    Laws* const laws_;
    std::vector<Band> bands_;       // by counter
    std::vector<uint32_t> banded_;  // counters
    std::vector<Edge> edges_;
    std::vector<uint32_t> leads_;
    std::vector<double> flows_;            // by counter; all 0 between calls
    std::vector<double> floors_, doubts_;  // by channel
    double floor_ = 0, doubt_ = 0;
    Geometric doubtful_{1};
    uint64_t first_room_ = 0;
    std::vector<Slot> slots_;
    std::vector<uint64_t> weights_;
    uint32_t slot_bits_ = 0;
};

}  // namespace polysim
