#pragma once

#include <memory>

#include "support/poll.h"
#include "support/random.h"
#include "topology/bond_log.h"

namespace polysim {

// Deals events to units, and logs the bonds.
//
// Rates depend on the pools' sizes alone, so the kinetics decide many events before they hand
// them over, as steps. A channel that is not searched is a step by its own number. How a list of
// steps is cut into calls has no effect.
class Assembler {
  public:
    static constexpr size_t max_staged = 1024;

    static std::unique_ptr<Assembler> make(const Model& model);
    virtual ~Assembler() = default;

    // Back to an empty reactor, keeping the memory.
    virtual void reset(const Key& key) = 0;

    // Takes in those that are listed, and clears the news.
    virtual void charge(Amounts& news) = 0;

    // The step for these moves of a channel. It must be played before `max_staged` more are made.
    virtual uint16_t stage(uint32_t channel, std::array<uint32_t, 2> moves) = 0;

    virtual void play(std::span<const uint16_t> steps) = 0;
    virtual void repeat(uint32_t step, uint64_t times) = 0;

    // Adds a record for each chain that is still growing to `open`, which may be `log()` itself.
    virtual void list_growing(BondLog& open, const Poll& poll) const = 0;

    // Gives back the pools' memory. Only `reset` may follow.
    virtual void release() = 0;

    virtual size_t units_in(uint32_t pool) const = 0;  // that is stored
    virtual size_t stored_units() const = 0;
    virtual uint32_t longest_growing() const = 0;

    BondLog& log() { return log_; }
    const BondLog& log() const { return log_; }
    uint64_t grown() const { return grown_; }  // units of chain growth

  protected:
    BondLog log_;
    uint64_t grown_ = 0;
};

}  // namespace polysim
