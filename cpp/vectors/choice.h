#pragma once

#include <string>
#include <vector>

#include "vectors/kernels.h"

namespace polysim {

// The builds that this processor can run, the widest last.
std::vector<std::string> instruction_sets();

// The widest, unless `use_instruction_set` has named another.
const Kernels& kernels();

// For tests and benchmarks. Throws std::invalid_argument unless `instruction_sets` lists it.
void use_instruction_set(const std::string& name);

}  // namespace polysim
