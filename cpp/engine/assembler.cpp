#include "engine/assembler.h"

namespace polysim {

void Assembler::clear() {
    for (auto& pool : pools_) pool.clear();
    log_.clear();
}

POLYSIM_INLINE Assembler::Entry Assembler::take(const Move& move, uint32_t index) {
    if (!move.was_bonded) return {};
    Buffer<Entry>& pool = pools_[move.from];
    const Entry entry = pool[index];
    pool[index] = pool.pop_back();
    return entry;
}

POLYSIM_INLINE Assembler::Entry Assembler::start_fragment(const Move& move) {
    log_.roots.push_back(move.addition);
    return {uint32_t(log_.roots.size() - 1), Entry::tip};
}

POLYSIM_INLINE Assembler::Entry Assembler::extend(Entry& tip, const Move& move) {
    log_.grown.push_back(tip.fragment);
    log_.additions.push_back(move.addition);
    const Entry new_tip{tip.fragment, tip.position_and_tip + 1};
    tip.position_and_tip &= ~Entry::tip;
    return new_tip;
}

POLYSIM_INLINE void Assembler::bond(const Event& event, Entry& first, Entry& last) {
    if (!event.first->was_bonded) {
        if (last.is_tip()) {
            first = extend(last, *event.first);
            return;
        }
        first = start_fragment(*event.first);
    }
    if (!event.last->was_bonded) {
        if (first.is_tip()) {
            last = extend(first, *event.last);
            return;
        }
        last = start_fragment(*event.last);
    }
    log_.links.push_back({first.unit(), last.unit(), event.first->reaction});
}

void Assembler::assemble(std::span<const Event> events) {
    // A pass of nothing but prefetches keeps the most misses in flight.
    const auto fetch = [&](const Move& move, uint32_t index) {
        if (pools_[move.from].size() > index) prefetch(&pools_[move.from][index]);
    };
    if (log_.roots.size() > 4'000)
        for (const Event& event : events) {
            fetch(*event.first, event.first_index);
            fetch(*event.last, event.last_index);
        }

    for (const Event& event : events) {
        const Move &a = *event.first, &b = *event.last;
        if (a.was_bonded && !a.is_stored && !b.was_bonded && b.to == a.from && b.bonds) {
            // The new unit takes the old one's place, and the pool needs no shuffling.
            Entry& end = pools_[a.from][event.first_index];
            if (end.is_tip()) {
                end = extend(end, b);
                continue;
            }
        }
        Entry first = take(a, event.first_index);
        const bool filled_gap = a.from == b.from && event.last_index == pools_[a.from].size();
        Entry last = take(b, filled_gap ? event.first_index : event.last_index);
        if (a.bonds) bond(event, first, last);
        if (a.is_stored) pools_[a.to].push_back(first);
        if (b.is_stored) pools_[b.to].push_back(last);
    }
}

}  // namespace polysim
