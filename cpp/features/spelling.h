// Cutting and joining units as text, which is far quicker than as RDKit molecules. Nothing here
// judges chemistry. Each function gives nothing for a SMILES with a dot, a slash, a rare kind of
// bond or broken syntax, and leaves that to RDKit.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "features/skeleton.h"

namespace polysim::features {

// Without its rings.
std::optional<Skeleton> read_skeleton(std::string_view smiles);

// The unit cut at each bond outside a ring between its two `*`. Each piece runs from `[1*]` to
// `[2*]`. Also nothing if a cut could change how the atoms beside it are read.
std::optional<std::vector<std::string>> cut_backbone(std::string_view smiles);

// The pieces in a row, with a bare `*` at each end. Each must begin with its `[1*]`.
std::optional<std::string> join_pieces(std::span<const std::string> pieces);

}  // namespace polysim::features
