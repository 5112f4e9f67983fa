#include "support/block.h"

#include <cstdlib>
#include <cstring>
#include <new>

// The sanitizers do not follow mremap, and check bounds only for memory from malloc.
#if defined(__linux__) && !defined(POLYSIM_SANITIZED)
#define POLYSIM_HUGE_PAGES
#include <sys/mman.h>
#endif

namespace polysim {

#ifdef POLYSIM_HUGE_PAGES
namespace {

constexpr size_t huge_page = size_t{2} << 20;

void grow_mapped(Block& block, size_t at_least) {
    const size_t bytes = (at_least + huge_page - 1) / huge_page * huge_page;
    const bool mapped = block.bytes >= huge_page;
    void* data =
        mapped ? mremap(block.data, block.bytes, bytes, MREMAP_MAYMOVE)
               : mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (data == MAP_FAILED) throw std::bad_alloc();
    madvise(data, bytes, MADV_HUGEPAGE);
    if (!mapped && block.data) {
        std::memcpy(data, block.data, block.bytes);
        std::free(block.data);
    }
    block = {data, bytes};
}

}  // namespace
#endif

void grow_block(Block& block, size_t at_least) {
#ifdef POLYSIM_HUGE_PAGES
    if (at_least >= huge_page) return grow_mapped(block, at_least);
#endif
    void* data = std::realloc(block.data, at_least);
    if (!data) throw std::bad_alloc();
    block = {data, at_least};
}

void free_block(Block block) noexcept {
#ifdef POLYSIM_HUGE_PAGES
    if (block.bytes >= huge_page) {
        munmap(block.data, block.bytes);
        return;
    }
#endif
    std::free(block.data);
}

}  // namespace polysim
