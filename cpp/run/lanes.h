#pragma once

#include "kinetics/method.h"
#include "run/course.h"

namespace polysim {

// The kinetics of several small reactors at once, one in each lane of the vector registers.
//
// A lane writes its channels on a tape, to be assembled afterwards. It leaves when its run has
// ended, or when a reactor alone would be faster, and a Runner takes over from there. What a lane
// does depends on its own key alone, never on the other lanes.
class Lanes {
  public:
    struct Lane {
        explicit Lane(const Model& model) : contents(model), course(model) {}

        // What feeds brought, after that many events.
        struct Delivery {
            size_t events;
            Amounts news;
        };

        Contents contents;
        Course course;
        Buffer<uint8_t> tape;
        std::vector<Delivery> deliveries;
        std::vector<uint8_t> is_live;  // by channel: whether it can fire before the next feed
        bool has_left = true;
    };

    static bool suit(const Model& model, Method method);

    Lanes(const Model& model, Method method);

    // Runs the copies from `first.copy` on, as many as there are lanes but at most `copies`.
    void run(Key first, uint64_t copies, const Poll& poll);

    // The lane that has run this copy, if any has.
    Lane* find(uint64_t copy);

  private:
    void steer(size_t lane);
    void find_live(size_t lane);
    void leave(size_t lane);
    void list_channels();
    void read_tape(size_t lane, bool is_time_to_look);
    void read_counts(size_t lane);

    const Model& model_;
    const bool is_forced_;
    const uint32_t budget_;  // its row
    std::vector<Lane> lanes_;
    uint64_t first_copy_ = 0, copies_ = 0;
    size_t staying_ = 0;
    bool is_list_stale_ = true;

    LaneSteps steps_{};
    std::vector<LaneRow> rows_, sums_;
    std::vector<LaneChannel> channels_;
    std::vector<LaneUpdate> updates_;
    std::vector<LaneChange> changes_;
    std::vector<std::vector<LaneChange>> changes_by_row_;
    std::vector<uint8_t> is_present_;  // by counter
};

}  // namespace polysim
