#pragma once

#include <optional>
#include <span>

#include "features/skeleton.h"

namespace polysim::features {

// One period of a chain, with enough of the chain on each side that no end distorts it.
class Segment {
  public:
    struct Arc {
        uint32_t to, bond, type;
        bool is_in_ring;
    };
    static constexpr uint32_t kMaxDepth = 50;

    // The period is `count` atoms from `first` on, where stars are not counted. Stars are carbon.
    Segment(const Skeleton& skeleton, uint32_t first, uint32_t count);

    // The pieces in a row, of which `padding` at each end only surround the period. Nothing if
    // joining them could change how their atoms are read.
    static std::optional<Segment> of_pieces(std::span<const Skeleton* const> pieces,
                                            uint32_t padding);

    uint32_t size() const { return uint32_t(offsets_.size() - 1); }
    std::span<const Arc> arcs(uint32_t atom) const {
        return {arcs_.data() + offsets_[atom], arcs_.data() + offsets_[atom + 1]};
    }

    std::vector<uint32_t> own;    // the atoms of the period
    std::vector<bool> on_path;    // on the shortest way along the chain
    std::vector<uint32_t> depth;  // bonds from that way and the rings that it runs through
    // Atoms of one kind are alike as far around as RDKit looks to type them.
    std::vector<uint64_t> kinds;

  private:
    void link(const Skeleton& skeleton);
    void find_path(const Skeleton& skeleton);
    void find_depths(const Skeleton& skeleton);
    void find_kinds(const Skeleton& skeleton);

    std::vector<Arc> arcs_;
    std::vector<uint32_t> offsets_;
};

}  // namespace polysim::features
