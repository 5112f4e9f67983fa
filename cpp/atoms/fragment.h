#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace polysim {

// The atoms of a unit or of an end group, as Python has read them from its SMILES.
struct Fragment {
    struct Arc {
        int32_t to;     // an atom, or ~k for the k-th `*`
        uint8_t order;  // 1 for an aromatic bond too
        int8_t mark;    // 1 for `/` and -1 for `\`, as written from this atom
        bool is_aromatic;
    };
    struct Atom {
        std::string before, after;  // its text around the @
        int8_t turn;                // 1 for @ and -1 for @@, with the neighbours as in `arcs`
        bool is_aromatic;
        std::vector<Arc> arcs;
    };
    struct Star {
        uint32_t atom, arc;
        int32_t twin;  // a `*` on the next atom, with which it forms a double bond if both are open
    };

    std::vector<Atom> atoms;
    std::vector<Star> stars;
};

}  // namespace polysim
