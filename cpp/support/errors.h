#pragma once

#include <stdexcept>

namespace polysim {

// The recipe cannot be run to its end. The message tells the user what to change.
struct RunError : std::runtime_error {
    using std::runtime_error::runtime_error;
};

// A caller broke a function's contract.
inline void require(bool holds, const char* contract) {
    if (!holds) throw std::invalid_argument(contract);
}

}  // namespace polysim
