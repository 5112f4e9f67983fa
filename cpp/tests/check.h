#pragma once

#include <stdexcept>
#include <string>
#include <vector>

namespace polysim::tests {

struct Test {
    const char* name;
    void (*run)();
};

inline std::vector<Test> all;

template <class Error, class Work>
bool throws(Work work) {
    try {
        work();
    } catch (const Error&) {
        return true;
    }
    return false;
}

}  // namespace polysim::tests

#define TEST(name)                                                                          \
    static void name();                                                                     \
    static const bool name##_listed = (polysim::tests::all.push_back({#name, name}), true); \
    static void name()

#define CHECK(...)      \
    if (!(__VA_ARGS__)) \
    throw std::runtime_error(__FILE__ ":" + std::to_string(__LINE__) + ": " #__VA_ARGS__)
