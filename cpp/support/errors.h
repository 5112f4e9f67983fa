#pragma once

#include <cstdio>
#include <stdexcept>
#include <string>

namespace polysim {

// The recipe cannot be run to its end. The message tells the user what to change.
struct RunError : std::runtime_error {
    using std::runtime_error::runtime_error;
};

// For messages.
inline std::string in_digits(double value, int digits = 5) {
    char text[32];
    std::snprintf(text, sizeof text, "%.*g", digits, value);
    return text;
}

// A caller broke a function's contract.
inline void require(bool holds, const char* contract) {
    if (!holds) throw std::invalid_argument(contract);
}

}  // namespace polysim
