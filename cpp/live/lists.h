#pragma once

#include "live/units.h"
#include "model/model.h"
#include "support/poll.h"
#include "support/random.h"

namespace polysim {

// The units of each pool that reactions pick from.
class Lists {
  public:
    Lists(const Model& model, Units& units, Random& random)
        : units_(units), random_(random), lists_(model.pools.size()) {
        for (size_t p = 0; p < lists_.size(); ++p) lists_[p].is_kept = model.pools[p].is_stored;
    }

    void clear() {
        for (List& list : lists_) list.units.clear(), list.ahead.clear(), list.turn = 0;
    }

    std::span<const UnitId> of(uint32_t pool) const { return lists_[pool].units.span(); }

    POLYSIM_INLINE void add(UnitId unit, uint32_t pool) {
        units_[unit].pool = pool & Units::vacant;
        if (List& list = lists_[pool]; list.is_kept) {
            units_[unit].place = uint32_t(list.units.size());
            list.units.push_back(unit);
        }
    }

    POLYSIM_INLINE void remove(UnitId unit) {
        List& list = lists_[units_[unit].pool];
        if (!list.is_kept) return;
        const uint32_t place = units_[unit].place;
        const UnitId last = list.units.back();
        units_[list.units[place] = last].place = place;
        list.units.pop_back();
        if (list.units.size() > large) prefetch(&units_[list.units[list.units.size() - 4]]);
    }

    // At random. The pool must have one other than `taken`.
    POLYSIM_INLINE UnitId pick(uint32_t pool, UnitId taken = no_unit) {
        List& list = lists_[pool];
        for (;;) {
            const size_t size = list.units.size();
            const size_t place = size > large ? next_place(list) : random_.below(size);
            if (place < size && list.units[place] != taken) return list.units[place];
        }
    }

  private:
    static constexpr size_t large = 16'384, depth = 16;

    struct List {
        Buffer<UnitId> units;
        std::vector<uint64_t> ahead;  // the random numbers of its next picks
        uint32_t turn = 0;
        bool is_kept = false;
    };

    // Picks are drawn ahead, so that what each will touch can be fetched in stages. They range over
    // a rounded size, which a few events seldom change, and one past the end is drawn again.
    size_t next_place(List& list) {
        while (list.ahead.size() < depth) list.ahead.push_back(random_.bits());
        const size_t size = list.units.size(), shift = size_t(std::bit_width(size)) - 6;
        const uint64_t range = ((size >> shift) + 1) << shift;
        const auto place = [&](size_t later) {
            return multiply_wide(list.ahead[(list.turn + later) % depth], range).high;
        };
        const auto entry = [&](size_t later) {
            return &list.units[std::min(place(later), size - 1)];
        };
        prefetch(entry(depth - 1));
        prefetch(&units_[*entry(10)]);
        for (const Link& link : units_.links(*entry(6)).first(first_few(*entry(6))))
            prefetch(&units_[link.other()]);
        for (const Link& link : units_.links(*entry(2)).first(first_few(*entry(2)))) {
            const Units::Unit& other = units_[link.other()];
            if (const List& own = lists_[other.pool]; own.is_kept)
                prefetch(own.units.data() + other.place);
        }
        const size_t chosen = place(0);
        list.ahead[list.turn++ % depth] = random_.bits();
        return chosen;
    }

    size_t first_few(UnitId unit) const { return std::min<size_t>(units_.links(unit).size(), 4); }

    Units& units_;
    Random& random_;
    std::vector<List> lists_;
};

}  // namespace polysim
