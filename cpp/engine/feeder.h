#pragma once

#include "engine/conversion.h"

namespace polysim {

// Fires each feed once. A timed feed fires at its time. A feed by conversion is armed when all
// the feeds listed before it have been delivered.
class Feeder {
  public:
    explicit Feeder(const Recipe& recipe);
    void reset();

    // Fires the feeds whose conversion has been reached. No other can fire in fewer events than
    // the number returned.
    uint64_t fire_by_conversion(Reactor& reactor);

    // When the next timed feed starts or the next molecule arrives; `never` if none does.
    double next_time() const { return next_time_; }

    // Delivers all that is due at `next_time()`.
    void deliver(Reactor& reactor);

    std::span<const int64_t> fed() const { return fed_; }  // by species
    std::vector<uint32_t> unfired() const;

  private:
    // One species of a feed that has a duration.
    struct Stream {
        uint32_t feed, species;
        int64_t molecules, arrived;
        double start, duration;

        double next_time() const {
            return start + duration * (double(arrived + 1) / double(molecules));
        }
    };

    void fire(uint32_t feed, Reactor& reactor);
    void add(uint32_t species, int64_t molecules, Reactor& reactor);
    void find_next_time();

    const Recipe& recipe_;
    std::vector<std::optional<ConversionGauge>> gauges_;  // by feed
    std::vector<uint32_t> timed_;                         // feeds, by time
    size_t next_timed_ = 0, first_undelivered_ = 0;
    std::vector<bool> fired_;
    std::vector<Stream> streams_;
    std::vector<int64_t> fed_;
    double next_time_ = never;
};

}  // namespace polysim
