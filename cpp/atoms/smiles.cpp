#include "atoms/smiles.h"

#include <algorithm>
#include <map>

#include "atoms/compound.h"
#include "graphs/adjacency.h"

namespace polysim {
namespace {

constexpr uint32_t none = ~0u;

// Gives each bond and group of a unit a port that can hold it, by augmenting paths. The earliest
// ports come first, so the bonds of a second vinyl group stay together.
class Matcher {
  public:
    std::vector<int32_t> roles;
    std::vector<uint32_t> holders;  // by port, an index into `roles`

    void match(const UnitPlan& plan, uint64_t seed) {
        const size_t stars = plan.fragment.stars.size();
        ports_ = std::span(plan.ports).first(stars), seed_ = seed;
        holders.assign(stars, none);
        for (uint32_t i = 0; i < roles.size(); ++i) {
            if (take_free(i)) continue;
            is_tried_.assign(stars, false);
            if (!displace(i))
                throw RunError("species." + plan.name + ": has a " +
                               (roles[i] < 0 ? "group" : "bond") +
                               " at a site with no *; give it a bonded_smiles with a * for each "
                               "site, in the order of its sites");
        }
    }

  private:
    bool fits(uint32_t port, uint32_t i) const {
        return std::ranges::find(ports_[port].roles, roles[i]) != ports_[port].roles.end();
    }

    bool take_free(uint32_t i) {
        uint32_t chosen = none, rivals = 0;
        for (uint32_t port = 0; port < ports_.size(); ++port) {
            if (holders[port] != none || !fits(port, i)) continue;
            if (rivals > 0 && !ports_[port].is_shuffled) continue;
            if (++rivals == 1 || draw() % rivals == 0) chosen = port;
            if (!ports_[port].is_shuffled) break;
        }
        if (chosen != none) holders[chosen] = i;
        return chosen != none;
    }

    bool displace(uint32_t i) {
        for (uint32_t port = 0; port < ports_.size(); ++port) {
            if (is_tried_[port] || !fits(port, i)) continue;
            is_tried_[port] = true;
            if (take_free(holders[port]) || displace(holders[port])) return holders[port] = i, true;
        }
        return false;
    }

    uint64_t draw() {
        uint64_t mixed = (seed_ += 0x9e3779b97f4a7c15);
        for (int round = 0; round < 2; ++round) mixed = (mixed ^ mixed >> 32) * 0xd6e8feb86659fd93;
        return mixed >> 32;
    }

    std::span<const Port> ports_;
    std::vector<bool> is_tried_;
    uint64_t seed_ = 0;
};

template <class Value, class Make>
const Value& kept(std::map<std::pair<int32_t, int32_t>, Value>& known, int32_t rule, int32_t key,
                  Make make) {
    const auto found = known.find({rule, key});
    return (found != known.end() ? found : known.emplace(std::pair{rule, key}, make()).first)
        ->second;
}

}  // namespace

void write_smiles(const GraphsView& graphs, std::span<const uint16_t> kinds,
                  std::span<const int32_t> rules, std::span<const KindRun> runs, uint64_t first,
                  const Chemistry& chemistry, const std::function<void(const std::string&)>& take,
                  const Poll& poll) {
    require(kinds.size() == graphs.edges.values.size() && rules.size() == graphs.size(),
            "the kinds do not match the graphs");
    struct End {
        Compound::Part part;
        uint32_t star;
    };
    std::map<std::pair<int32_t, int32_t>, UnitPlan> plans;
    std::map<std::pair<int32_t, int32_t>, Fragment> groups;
    Adjacency adjacency;
    Compound compound;
    Matcher matcher;
    std::vector<End> ends;  // by half of a bond
    std::vector<KindRun> carried;
    std::string text;
    for (size_t g = 0, run = 0; g < graphs.size(); ++g) {
        poll(1.0);
        const auto species = graphs.species[g];
        const auto edges = graphs.edges[g];
        const uint16_t* const own_kinds = kinds.data() + graphs.edges.offsets[g];
        adjacency.read(species.size(), edges);
        compound.clear(), carried.clear(), text.clear(), ends.resize(2 * edges.size());
        for (; run < runs.size() && size_t(runs[run].graph) == g; ++run)
            if (runs[run].kind < 0) carried.push_back(runs[run]);
        std::ranges::sort(carried, {}, &KindRun::first_edge);

        const int32_t rule = rules[g];
        auto group = carried.begin();
        for (uint32_t unit = 0; unit < species.size(); ++unit) {
            const UnitPlan& plan = kept(plans, rule, species[unit],
                                        [&] { return chemistry.unit(rule, species[unit]); });
            const auto arcs = adjacency[unit];
            matcher.roles.clear();
            for (const auto& arc : arcs)
                matcher.roles.push_back(int32_t(2 * own_kinds[arc.edge()] + arc.half % 2));
            for (; group != carried.end() && uint32_t(group->first_edge) == unit; ++group)
                matcher.roles.insert(matcher.roles.end(),
                                     std::min(size_t(group->edges), plan.ports.size() + 1),
                                     group->kind);
            matcher.match(plan, ((first + g) << 32) + unit);

            const Compound::Part part = compound.add(plan.fragment);
            for (uint32_t star = 0; star < matcher.holders.size(); ++star) {
                const uint32_t held = matcher.holders[star];
                const int32_t twin = plan.fragment.stars[star].twin;
                if (held < arcs.size()) {
                    ends[arcs[held].half] = {part, star};
                } else if (held != none) {
                    const int32_t role = matcher.roles[held];
                    const Fragment& fragment =
                        kept(groups, rule, role, [&] { return chemistry.group(rule, role); });
                    compound.join(part, star, compound.add(fragment), 0);
                } else if (const auto& cap = plan.ports[star].cap) {
                    compound.join(part, star, compound.add(*cap), 0);
                } else if (twin >= 0 && matcher.holders[size_t(twin)] == none) {
                    compound.make_double_bond(part, star);
                }
            }
        }
        for (size_t half = 0; half < ends.size(); half += 2)
            compound.join(ends[half].part, ends[half].star, ends[half + 1].part,
                          ends[half + 1].star);
        compound.write(text);
        take(text);
    }
}

}  // namespace polysim
