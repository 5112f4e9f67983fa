#include <cstdio>

#include "tests/check.h"

int main() {
    size_t failed = 0;
    for (const auto& test : polysim::tests::all) {
        try {
            test.run();
        } catch (const std::exception& error) {
            std::printf("FAILED %s: %s\n", test.name, error.what());
            ++failed;
        }
    }
    std::printf("%zu passed, %zu failed\n", polysim::tests::all.size() - failed, failed);
    return failed > 0;
}
