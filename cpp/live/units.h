#pragma once

#include <cstring>
#include <vector>

#include "support/buffer.h"

namespace polysim {

using UnitId = uint32_t;
inline constexpr UnitId no_unit = ~UnitId{0};

// A bond, as one of its units sees it. Four fit beside a unit's pool and place in half a cache
// line.
class Link {
  public:
    Link() = default;
    Link(UnitId other, uint32_t tag) : tag_(uint16_t(tag)) { std::memcpy(other_, &other, 4); }

    UnitId other() const {
        UnitId unit;
        std::memcpy(&unit, other_, 4);
        return unit;
    }
    // Twice the reaction that made the bond, plus 1 if this unit is its second.
    uint32_t tag() const { return tag_; }
    uint32_t maker() const { return tag_ >> 1; }
    bool is_first() const { return !(tag_ & 1); }

    bool operator==(const Link&) const = default;

  private:
    uint16_t other_[2], tag_;
};

// The units that have a bond, and those bonds. A unit's number is used again after it has gone, so
// memory follows what the reactor holds.
class Units {
  public:
    static constexpr uint32_t vacant = (1 << 28) - 1;  // in place of a pool

    struct Unit {
        uint32_t pool : 28;
        uint32_t degree : 4;  // or `spilled`, and then the first link names a row of `spills_`
        uint32_t place;       // in its pool's list; for a vacant one, the next that is
        Link links[4];
    };

    void clear() {
        units_.clear(), species_.clear(), spills_.clear(), free_spills_.clear();
        first_vacant_ = no_unit, bonds_ = 0;
    }

    size_t slots() const { return units_.size(); }
    size_t bonds() const { return bonds_; }
    Unit& operator[](UnitId unit) { return units_[unit]; }
    const Unit& operator[](UnitId unit) const { return units_[unit]; }
    const uint16_t& species(UnitId unit) const { return species_[unit]; }

    POLYSIM_INLINE std::span<const Link> links(UnitId number) const {
        const Unit& unit = units_[number];
        if (unit.degree == spilled) [[unlikely]]
            return spills_[unit.links[0].other()];
        return {unit.links, unit.degree};
    }

    POLYSIM_INLINE UnitId create(uint32_t species) {
        UnitId unit = first_vacant_;
        if (unit == no_unit) {
            unit = UnitId(units_.size());
            units_.extend(1), species_.extend(1);
        } else {
            first_vacant_ = units_[unit].place;
        }
        units_[unit] = {vacant, 0, 0, {}};
        species_[unit] = uint16_t(species);
        return unit;
    }

    // Any bonds that it has go with it, so the units at their other ends must go too.
    POLYSIM_INLINE void release(UnitId number) {
        Unit& unit = units_[number];
        for (const Link& link : links(number)) bonds_ -= link.is_first();
        if (unit.degree == spilled) free_spills_.push_back(unit.links[0].other());
        unit.pool = vacant, unit.degree = 0;
        unit.place = std::exchange(first_vacant_, number);
    }

    // The `link` is as `unit` sees it.
    POLYSIM_INLINE void join(UnitId unit, Link link) {
        add(unit, link), add(link.other(), {unit, link.tag() ^ 1});
        ++bonds_;
    }
    POLYSIM_INLINE void cut(UnitId unit, Link link) {
        remove(unit, link), remove(link.other(), {unit, link.tag() ^ 1});
        --bonds_;
    }

  private:
    static constexpr uint32_t room = 4, spilled = room + 1;

    POLYSIM_INLINE void add(UnitId number, Link link) {
        Unit& unit = units_[number];
        if (unit.degree < room) [[likely]]
            unit.links[unit.degree++] = link;
        else
            spill(unit).push_back(link);
    }

    POLYSIM_INLINE void remove(UnitId number, Link link) {
        Unit& unit = units_[number];
        if (unit.degree == spilled) [[unlikely]] {
            std::vector<Link>& all = spill(unit);
            *std::ranges::find(all, link) = all.back();
            return all.pop_back();
        }
        Link* place = unit.links;
        while (!(*place == link)) ++place;
        *place = unit.links[--unit.degree];
    }

    POLYSIM_NOINLINE std::vector<Link>& spill(Unit& unit) {
        if (unit.degree == spilled) return spills_[unit.links[0].other()];
        if (free_spills_.size() == 0) {
            free_spills_.push_back(uint32_t(spills_.size()));
            spills_.emplace_back();
        }
        const uint32_t row = free_spills_.pop_back();
        spills_[row].assign(unit.links, unit.links + room);
        unit.degree = spilled, unit.links[0] = {row, 0};
        return spills_[row];
    }

    Buffer<Unit> units_;
    Buffer<uint16_t> species_;
    std::vector<std::vector<Link>> spills_;
    Buffer<uint32_t> free_spills_;
    UnitId first_vacant_ = no_unit;
    size_t bonds_ = 0;
};

}  // namespace polysim
