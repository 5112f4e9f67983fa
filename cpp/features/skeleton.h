#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace polysim::features {

// Types of bond have RDKit's numbers, since those enter the fingerprints.
constexpr uint32_t kSingle = 1, kAromatic = 12;

struct Bond {
    uint32_t first, second, type;
};

// Atoms and bonds, in the order in which RDKit would hold them.
struct Skeleton {
    std::vector<std::string> atoms;  // each as a SMILES spells it
    std::vector<Bond> bonds;
    std::vector<std::vector<uint32_t>> rings;  // each in the order of its bonds
    std::vector<uint32_t> stars;
};

}  // namespace polysim::features
