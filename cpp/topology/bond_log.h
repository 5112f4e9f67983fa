#pragma once

#include <bit>
#include <cstdint>

#include "model/model.h"
#include "topology/census.h"

namespace polysim {

// Only the units at which something other than growth happens have a name. An anchor is such a
// name: the last unit of a record, by that record's number, or a molecule that is in no record
// yet, by its species.
inline constexpr uint32_t fresh = 1u << 31;

// A path that starts at an anchor: some units of chain growth, and then perhaps one unit more.
// A living chain is a single record, however long it is. A record may also be one bond between
// two anchors, neither of them fresh.
struct Record {
    enum Kind : uint32_t {
        bare,
        capped,           // the last unit had the second site of its reaction
        capped_reversed,  // or the first
        link,             // from `anchor` to the anchor in `length`
    };

    uint32_t anchor, length;
    // The kind, the reaction of the cap or the link, and the cap's species. In the end a bare
    // record has here 1 + the pool of its last unit, if that is stored.
    uint32_t about;

    static constexpr uint32_t pack(Kind kind, uint32_t reaction, uint32_t species) {
        return kind << 30 | reaction << 15 | species;
    }
    Kind kind() const { return Kind(about >> 30); }
    uint32_t reaction() const { return about >> 15 & 0x7fff; }
    uint32_t cap() const { return about & 0x7fff; }
    bool is_fresh() const { return anchor >= fresh; }
    bool is_link() const { return about >= pack(link, 0, 0); }
    bool is_capped() const { return (about >> 30) - 1 < 2; }
    uint32_t grown() const { return is_link() ? 0 : length; }
};

// Where a chain can grow in several ways, a word holds the letters of a record, the first in its
// lowest bits. A record that is longer than a word's room repeats one letter.
class Spelling {
  public:
    explicit Spelling(const Model& model)
        : width_(model.letters.size() > 1
                     ? std::bit_ceil(uint32_t(std::bit_width(model.letters.size() - 1)))
                     : 0) {}

    bool is_needed() const { return width_ > 0; }
    uint32_t width() const { return width_; }
    uint32_t room() const { return 64 >> std::countr_zero(width_); }
    uint64_t mask() const { return (uint64_t{1} << width_) - 1; }
    uint64_t filled_with(uint32_t letter) const { return ones_ * letter; }

    // A bit at the start of each letter that differs from the one before it.
    uint64_t changes(uint64_t word, uint32_t length) const {
        uint64_t differs = word ^ word << width_;
        for (uint32_t shift = 1; shift < width_; shift *= 2) differs |= differs >> shift;
        differs &= ones_ & ~uint64_t{1};
        return length * uint64_t{width_} < 64 ? differs & ~(~uint64_t{0} << length * width_)
                                              : differs;
    }

    // Calls `visit(letter, units)` for each run of like letters, in order.
    template <class Visit>
    POLYSIM_INLINE void for_each_run(uint64_t word, uint32_t length, Visit visit) const {
        uint32_t start = 0;
        for (uint64_t left = is_needed() ? changes(word, length) : 0; left; left &= left - 1) {
            const uint32_t end = uint32_t(std::countr_zero(left)) >> std::countr_zero(width_);
            visit(uint32_t(word >> start * width_ & mask()), end - start);
            start = end;
        }
        if (length > 0) visit(uint32_t(word >> start * width_ & mask()), length - start);
    }

  private:
    uint32_t width_;  // bits
    uint64_t ones_ = width_ ? ~uint64_t{0} / mask() : 0;
};

struct BondLog {
    Buffer<Record> records;  // each after those that it names
    Buffer<uint64_t> words;  // by record, if a spelling is needed
    // In the end, 1 + the pool of each cap that is stored. Empty if there is none.
    Buffer<uint32_t> cap_pools;

    size_t size() const { return records.size(); }
    // 1 + the pool of its last unit, or 0.
    POLYSIM_INLINE uint32_t mark(size_t number) const {
        const Record& record = records[number];
        return record.kind() == Record::bare ? record.about
               : cap_pools.size()            ? cap_pools[number]
                                             : 0;
    }
    uint64_t word(size_t record) const { return words.size() ? words[record] : 0; }
    void clear() { records.clear(), words.clear(), cap_pools.clear(); }
};

// Takes the census of a run under way. Each record of its log is read once, however often that is.
class LogReader {
  public:
    explicit LogReader(const Model& model)
        : model_(model), spelling_(model), census_(model.recipe.species.size()) {}

    // `growing` has a record for each chain that is still growing, and for each group on another
    // unit, and counts only this time.
    Moments take(const BondLog& log, const BondLog& growing, const Poll& poll);

  private:
    double weigh(const BondLog& log, size_t record);

    const Model& model_;
    const Spelling spelling_;
    Census census_;
    Buffer<uint32_t> parts_;  // by record
};

}  // namespace polysim
