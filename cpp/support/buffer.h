#pragma once

#include <algorithm>
#include <span>
#include <type_traits>
#include <utility>

#include "support/block.h"
#include "support/compiler.h"

namespace polysim {

// A vector of plain values that leaves new elements unset, so that no page is touched twice.
template <class T>
class Buffer {
    static_assert(std::is_trivially_copyable_v<T>);

  public:
    Buffer() = default;
    Buffer(Buffer&& other) noexcept
        : block_(std::exchange(other.block_, {})), size_(std::exchange(other.size_, 0)) {}
    Buffer& operator=(Buffer&& other) noexcept {
        std::swap(block_, other.block_);
        std::swap(size_, other.size_);
        return *this;
    }
    ~Buffer() { free_block(block_); }

    size_t size() const { return size_; }
    size_t capacity() const { return block_.bytes / sizeof(T); }
    T* data() { return static_cast<T*>(block_.data); }
    const T* data() const { return static_cast<const T*>(block_.data); }
    T& operator[](size_t i) { return data()[i]; }
    const T& operator[](size_t i) const { return data()[i]; }
    const T& back() const { return data()[size_ - 1]; }
    std::span<const T> span() const { return {data(), size_}; }

    POLYSIM_INLINE void reserve(size_t count) {
        if (count * sizeof(T) > block_.bytes) [[unlikely]]
            grow_block(block_, std::max({count * sizeof(T), 2 * block_.bytes, size_t{64}}));
    }
    POLYSIM_INLINE void resize(size_t count) {
        reserve(count);
        size_ = count;
    }
    // Within the room that has been reserved.
    void set_size(size_t count) { size_ = count; }
    void assign(size_t count, T value) {
        resize(count);
        std::fill_n(data(), count, value);
    }
    POLYSIM_INLINE void push_back(T value) {
        reserve(size_ + 1);
        data()[size_++] = value;
    }
    T pop_back() { return data()[--size_]; }
    void clear() { size_ = 0; }

    // Makes room for `count` more, and returns the first of them.
    POLYSIM_INLINE T* extend(size_t count) {
        resize(size_ + count);
        return data() + size_ - count;
    }

  private:
    Block block_;
    size_t size_ = 0;
};

}  // namespace polysim
