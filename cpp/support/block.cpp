#include "support/block.h"

#include <atomic>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <new>
#include <span>

// The sanitizers do not follow mremap, and check bounds only for memory from malloc.
#if defined(__linux__) && !defined(POLYSIM_SANITIZED)
#define POLYSIM_HUGE_PAGES
#include <sys/mman.h>
#endif

namespace polysim {

#ifdef POLYSIM_HUGE_PAGES
namespace {

constexpr size_t huge_page = size_t{2} << 20;

// Each batch of `generate` needs blocks of 2 to 16 MB. Keeping a few spares the kernel clearing
// them anew, and interrupting the other threads whenever one is unmapped.
std::atomic<void*> spares[4][4];

std::span<std::atomic<void*>> spares_of(size_t bytes) {
    const auto size_class = size_t(std::bit_width(bytes / huge_page)) - 1;
    if (size_class >= std::size(spares)) return {};
    return spares[size_class];
}

void* map(size_t bytes) {
    for (auto& spare : spares_of(bytes))
        if (void* data = spare.exchange(nullptr)) return data;
    return mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

void unmap(Block block) {
    for (auto& spare : spares_of(block.bytes))
        if (!(block.data = spare.exchange(block.data))) return;
    munmap(block.data, block.bytes);
}

void grow_mapped(Block& block, size_t at_least) {
    const size_t bytes = at_least <= huge_page << std::size(spares)
                             ? std::bit_ceil(at_least)
                             : (at_least + huge_page - 1) / huge_page * huge_page;
    const bool mapped = block.bytes >= huge_page;
    void* data = mapped ? mremap(block.data, block.bytes, bytes, MREMAP_MAYMOVE) : map(bytes);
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
    if (block.bytes >= huge_page) return unmap(block);
#endif
    std::free(block.data);
}

}  // namespace polysim
