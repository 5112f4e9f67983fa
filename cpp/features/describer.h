#pragma once

#include <array>
#include <unordered_map>

#include "features/segment.h"

namespace polysim::features {

// Sums the properties of atoms over a period. RDKit types each kind of atom once, and this
// remembers the answer. What reaches further than a kind does is worked out here.
class Describer {
  public:
    struct Kind {
        std::vector<double> properties;
        uint32_t invariant;                       // where its Morgan codes start from
        std::array<double, 3> electronegativity;  // a + bq + cq², or NaN if that is not known
    };

    // The `names` of the properties must include those that describer.cpp reads and writes.
    Describer(const std::vector<std::string>& names, uint32_t bits);

    bool knows(const Segment& segment) const;
    // One of the `kinds` for each atom.
    void learn(const Segment& segment, std::vector<Kind> kinds);

    // Gasteiger's partial charges. Nothing if an atom's kind or electronegativity is not known.
    std::optional<std::vector<double>> charges(const Segment& segment) const;

    // Nine weighted sums of each property, nine measures of shape, 48 counts of near pairs and
    // `bits` Morgan counts. For each atom, `geometry` is -1 at a cis double bond and 1 at a trans
    // one; it may be empty.
    std::vector<double> describe(const Segment& segment, std::span<const double> charges,
                                 std::span<const int> geometry) const;

  private:
    std::vector<const Kind*> kinds_of(const Segment& segment) const;

    std::unordered_map<uint64_t, Kind> known_;
    size_t width_;
    uint32_t bits_;
    size_t cis_, trans_, mass_, hydrogens_, charge_, rotatable_, aromatic_;
    std::array<size_t, 3> substituted_;  // ortho, meta and para
};

}  // namespace polysim::features
