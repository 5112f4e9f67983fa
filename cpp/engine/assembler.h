#pragma once

#include "graphs/bond_log.h"
#include "model/model.h"

namespace polysim {

// One event: for each reactant, its move and which unit of that move's pool it is.
struct Event {
    const Move *first, *last;
    uint32_t first_index, last_index;
};

// Keeps track of which unit is in which pool, and logs the bonds.
//
// Rates depend on the pools' sizes alone, so the reactor decides a few hundred events before
// handing them over. Knowing them ahead lets the assembler fetch each unit before it is needed.
class Assembler {
  public:
    explicit Assembler(const Model& model) : pools_(model.pool_species.size()) {}

    void clear();
    void assemble(std::span<const Event> events);
    const BondLog& log() const { return log_; }

  private:
    struct Entry {
        static constexpr uint32_t tip = 1u << 31;
        uint32_t fragment, position_and_tip;

        bool is_tip() const { return position_and_tip & tip; }
        Unit unit() const { return {fragment, position_and_tip & ~tip}; }
    };

    Entry take(const Move& move, uint32_t index);
    Entry start_fragment(const Move& move);
    Entry extend(Entry& tip, const Move& move);
    void bond(const Event& event, Entry& first, Entry& last);

    std::vector<Buffer<Entry>> pools_;
    BondLog log_;
};

}  // namespace polysim
