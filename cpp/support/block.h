#pragma once

#include <cstddef>

namespace polysim {

// Raw memory. On Linux, large blocks lie on huge pages and grow without being copied.
struct Block {
    void* data = nullptr;
    size_t bytes = 0;
};

// Keeps the contents. Throws std::bad_alloc and leaves the block as it was if there is no room.
void grow_block(Block& block, size_t at_least);
void free_block(Block block) noexcept;

}  // namespace polysim
