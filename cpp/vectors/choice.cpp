#include "vectors/choice.h"

#include <algorithm>
#include <atomic>

#include "support/errors.h"

namespace polysim {

namespace kernel_builds {
extern const Kernels portable, avx2, avx512;
}

namespace {

std::vector<const Kernels*> usable() {
    std::vector builds{&kernel_builds::portable};
#ifdef POLYSIM_X86_KERNELS
    __builtin_cpu_init();
    if (__builtin_cpu_supports("avx2")) builds.push_back(&kernel_builds::avx2);
    if (__builtin_cpu_supports("avx512f")) builds.push_back(&kernel_builds::avx512);
#endif
    return builds;
}

std::atomic<const Kernels*> chosen = usable().back();

}  // namespace

std::vector<std::string> instruction_sets() {
    std::vector<std::string> names;
    for (const Kernels* build : usable()) names.emplace_back(build->name);
    return names;
}

const Kernels& kernels() {
    return *chosen.load(std::memory_order_relaxed);
}

void use_instruction_set(const std::string& name) {
    const auto builds = usable();
    const auto found = std::ranges::find(builds, name, &Kernels::name);
    require(found != builds.end(), "this processor has no such instruction set");
    chosen = *found;
}

}  // namespace polysim
