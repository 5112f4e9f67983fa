#pragma once

#include <cstdint>

#include "support/buffer.h"

namespace polysim {

// A fragment is a path that grew at its tip, one unbonded molecule at a time. A living chain is a
// single fragment, so its units cost six bytes each and need no search to be found again.
struct Unit {
    uint32_t fragment, position;
};

// A bond that did not extend a fragment.
struct Link {
    Unit first, last;
    uint32_t reaction;
};

// How far the log had got at some moment.
struct LogMark {
    size_t fragments, growths, links;
};

struct BondLog {
    Buffer<uint16_t> roots;      // by fragment: the Addition at position 0
    Buffer<uint32_t> grown;      // by growth: the fragment
    Buffer<uint16_t> additions;  // by growth
    Buffer<Link> links;

    size_t units() const { return roots.size() + grown.size(); }
    size_t bonds() const { return grown.size() + links.size(); }
    LogMark mark() const { return {roots.size(), grown.size(), links.size()}; }

    void clear() {
        roots.clear();
        grown.clear();
        additions.clear();
        links.clear();
    }
};

}  // namespace polysim
