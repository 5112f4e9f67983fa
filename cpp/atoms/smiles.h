#pragma once

#include <functional>
#include <optional>

#include "atoms/fragment.h"
#include "graphs/graphs.h"
#include "support/poll.h"

namespace polysim {

// What a site can come to hold is a role: twice a kind of bond, plus 1 as its second unit; or the
// group of a site type, as ~type.
struct Port {
    std::vector<int32_t> roles;
    bool is_shuffled;             // whether it takes its turn at random among such ports
    std::optional<Fragment> cap;  // for when it holds nothing; none for an implicit hydrogen
};

// The k-th port has the fragment's k-th star, if there are that many. Every star has a port.
struct UnitPlan {
    std::string name;
    Fragment fragment;
    std::vector<Port> ports;
};

// Each is asked once for each rule and each species or role that occurs, and may throw.
struct Chemistry {
    std::function<UnitPlan(int32_t rule, uint16_t species)> unit;
    std::function<Fragment(int32_t rule, int32_t role)> group;
};

// Calls `take` with each graph's SMILES. `kinds` is by edge and `rules` by graph. Of the `runs`,
// it reads those of groups. The graphs' numbers, from `first` on, seed the shuffling of ports.
// Throws RunError if a bond has no star, or cannot be written.
void write_smiles(const GraphsView& graphs, std::span<const uint16_t> kinds,
                  std::span<const int32_t> rules, std::span<const KindRun> runs, uint64_t first,
                  const Chemistry& chemistry, const std::function<void(const std::string&)>& take,
                  const Poll& poll);

}  // namespace polysim
