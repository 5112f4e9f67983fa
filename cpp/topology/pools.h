#pragma once

#include "support/buffer.h"
#include "support/poll.h"
#include "topology/topology.h"

namespace polysim {

// The units of each pool that is stored, in no order, and the random numbers that pick them.
template <class Unit>
class Pools {
  public:
    using Pool = Buffer<Unit>;

    explicit Pools(const Model& model) : model_(model), pools_(model.pools.size()) {
        for (uint32_t p = 0; p < pools_.size(); ++p)
            if (Pool* pool = find(p)) stored_.push_back(pool);
    }

    void reset(const Key& key) {
        for (Pool* pool : stored_) pool->clear();
        words_.start({key, 2 * uint64_t(Use::units)});
        halves_.start({key, 2 * uint64_t(Use::units) + 1});
        retries_.start(key, Use::retries);
    }

    void release() {
        for (Pool* pool : stored_) *pool = {};
    }

    // Null unless it is stored.
    Pool* find(uint32_t pool) { return model_.pools[pool].is_stored ? &pools_[pool] : nullptr; }
    size_t size_of(uint32_t pool) const { return pools_[pool].size(); }
    const std::vector<Pool*>& stored() const { return stored_; }

    // Calls `visit(pool, unit)` for each unit, as it is after the `shifts`.
    template <class Visit>
    void for_each(std::span<const Shift> shifts, const Poll& poll, Visit visit) const {
        for (const Pool* pool : stored_) {
            const auto number = uint32_t(pool - pools_.data());
            polled_loop(pool->size(), poll, [&](size_t i) {
                uint32_t now = number;
                for (const Shift& shift : shifts)
                    if (shift.from == number && shift.place == i) now = shift.to;
                visit(now, (*pool)[i]);
            });
        }
    }

    size_t size() const {
        size_t units = 0;
        for (const Pool* pool : stored_) units += pool->size();
        return units;
    }

    // Each step that is played takes one word, whose halves pick its two units.
    std::span<const uint64_t> words(size_t most) { return words_.some(most); }
    // A run within one pool takes only a half for each event.
    std::span<const uint32_t> halves(uint64_t most) { return halves_.some(most); }

    POLYSIM_INLINE uint32_t index(size_t size, uint32_t drawn) {
        return retries_.below(uint32_t(size), drawn);
    }

    POLYSIM_INLINE Unit take(Pool& pool, uint32_t drawn) {
        Unit& place = pool[index(pool.size(), drawn)];
        return std::exchange(place, pool.pop_back());
    }

  private:
    const Model& model_;
    std::vector<Pool> pools_;
    std::vector<Pool*> stored_;
    Draws<uint64_t> words_;
    Draws<uint32_t> halves_;
    Random retries_;
};

}  // namespace polysim
