#include "support/block.h"

#include <algorithm>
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
namespace {

// Each batch of `generate` needs blocks of these sizes, in powers of two. Keeping a few spares the
// kernel clearing them anew, and interrupting the other threads whenever one is unmapped.
constexpr size_t smallest_spare = size_t{1} << 16, largest_spare = size_t{1} << 24;
[[maybe_unused]] std::atomic<void*> spares[std::bit_width(largest_spare / smallest_spare)][8];

std::span<std::atomic<void*>> spares_of([[maybe_unused]] size_t bytes) {
#ifndef POLYSIM_SANITIZED
    if (bytes >= smallest_spare && bytes <= largest_spare)
        return std::span(spares[std::bit_width(bytes / smallest_spare) - 1])
            .first(std::min(2 * largest_spare / bytes, std::size(spares[0])));
#endif
    return {};
}

#ifdef POLYSIM_HUGE_PAGES
constexpr size_t huge_page = size_t{2} << 20;

void* checked(void* mapped, size_t bytes) {
    if (mapped == MAP_FAILED) throw std::bad_alloc();
    madvise(mapped, bytes, MADV_HUGEPAGE);
    return mapped;
}
#endif

void* allocate(size_t bytes) {
    for (auto& spare : spares_of(bytes))
        if (void* data = spare.exchange(nullptr)) return data;
#ifdef POLYSIM_HUGE_PAGES
    if (bytes >= huge_page)
        return checked(
            mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
            bytes);
#endif
    if (void* data = std::malloc(bytes)) return data;
    throw std::bad_alloc();
}

void give_back(Block block) noexcept {
#ifdef POLYSIM_HUGE_PAGES
    if (block.bytes >= huge_page) return void(munmap(block.data, block.bytes));
#endif
    std::free(block.data);
}

void drop_spares() {
    for (size_t bytes = smallest_spare; bytes <= largest_spare; bytes *= 2)
        for (auto& spare : spares_of(bytes))
            if (void* data = spare.exchange(nullptr)) give_back({data, bytes});
}

}  // namespace

void grow_block(Block& block, size_t at_least) {
    // They would only add to the peak of so large a run.
    if (at_least > 4 * largest_spare) drop_spares();
    const size_t bytes = spares_of(at_least).empty() ? at_least : std::bit_ceil(at_least);
#ifdef POLYSIM_HUGE_PAGES
    if (bytes > largest_spare) {
        const size_t pages = (bytes + huge_page - 1) / huge_page * huge_page;
        if (block.bytes >= huge_page) {
            block = {checked(mremap(block.data, block.bytes, pages, MREMAP_MAYMOVE), pages), pages};
            return;
        }
        if (pages != bytes) return grow_block(block, pages);
    }
#endif
    void* data = allocate(bytes);
    if (block.data) std::memcpy(data, block.data, block.bytes);
    free_block(block);
    block = {data, bytes};
}

void free_block(Block block) noexcept {
    for (auto& spare : spares_of(block.bytes))
        if (!(block.data = spare.exchange(block.data))) return;
    give_back(block);
}

}  // namespace polysim
