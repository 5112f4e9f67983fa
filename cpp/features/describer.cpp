#include "features/describer.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "support/errors.h"

namespace polysim::features {
namespace {

using Arc = Segment::Arc;
using Kinds = std::vector<const Describer::Kind*>;

constexpr size_t kMaxKinds = 50'000, kWeightings = 9, kTraits = 4, kReach = 3;
constexpr std::array<double, 3> kHydrogen{7.17, 6.24, -0.56};
constexpr double kProton = 20.02;

bool is_substituted(const Segment& segment, uint32_t atom) {
    const auto arcs = segment.arcs(atom);
    return std::any_of(arcs.begin(), arcs.end(),
                       [](const Arc& arc) { return arc.type == kSingle && !arc.is_in_ring; });
}

// Marks after how many aromatic bonds from the start of the `walk` a substituted atom lies.
void find_substituents(const Segment& segment, std::array<uint32_t, 4>& walk, size_t steps,
                       std::array<bool, 3>& found) {
    for (const Arc& arc : segment.arcs(walk[steps])) {
        const bool is_back = std::count(walk.begin(), walk.begin() + steps, arc.to);
        if (arc.type != kAromatic || is_back) continue;
        found[steps] |= is_substituted(segment, arc.to);
        walk[steps + 1] = arc.to;
        if (steps + 1 < found.size()) find_substituents(segment, walk, steps + 1, found);
    }
}

// The hash that RDKit's Morgan codes are defined by.
uint32_t combined(uint32_t seed, uint32_t value) {
    return seed ^ (value + 0x9e3779b9 + (seed << 6) + (seed >> 2));
}

// Circular fingerprints of radius 2. Surroundings that cover the same bonds count once, and an
// atom of the backbone counts as other than the same atom in a side chain.
void add_morgan_counts(const Segment& segment, const Kinds& kinds, std::span<double> counts) {
    const auto count = [&](uint32_t code) {
        counts[code % counts.size()] += 1.0 / double(segment.own.size());
    };
    std::vector<uint32_t> codes(segment.size()), next(segment.size()), covered;
    for (uint32_t atom = 0; atom < segment.size(); ++atom) {
        codes[atom] = 3 * kinds[atom]->invariant + (segment.depth[atom] > 0);
    }
    for (const uint32_t atom : segment.own) count(codes[atom]);

    std::map<std::vector<uint32_t>, std::pair<uint32_t, uint32_t>> first;  // a layer and a code
    std::vector<std::pair<uint32_t, uint32_t>> around;
    for (uint32_t layer = 0; layer < 2; ++layer) {
        for (uint32_t atom = 0; atom < segment.size(); ++atom) {
            around.clear();
            for (const Arc& arc : segment.arcs(atom)) around.emplace_back(arc.type, codes[arc.to]);
            std::sort(around.begin(), around.end());
            next[atom] = combined(layer, codes[atom]);
            for (const auto& [type, code] : around) {
                next[atom] = combined(next[atom], combined(combined(0, type), code));
            }
        }
        codes.swap(next);
        for (const uint32_t atom : segment.own) {
            covered.clear();
            for (const Arc& arc : segment.arcs(atom)) {
                covered.push_back(arc.bond);
                for (const Arc& far : segment.arcs(arc.to)) {
                    if (layer) covered.push_back(far.bond);
                }
            }
            if (covered.empty()) continue;
            std::sort(covered.begin(), covered.end());
            covered.erase(std::unique(covered.begin(), covered.end()), covered.end());
            const std::pair own{layer, codes[atom]};
            auto& least = first.try_emplace(covered, own).first->second;
            least = std::min(least, own);
        }
    }
    for (const auto& entry : first) count(entry.second.second);
}

// For atoms one, two and three bonds apart, the products of their traits.
void add_pairs(const Segment& segment, const std::vector<std::array<double, kTraits>>& traits,
               std::span<double> pairs) {
    std::vector<uint32_t> seen_by(segment.size(), UINT32_MAX), queue;
    for (const uint32_t atom : segment.own) {
        queue.assign(1, seen_by[atom] = atom);
        for (size_t distance = 0, done = 0; distance < kReach; ++distance) {
            std::array<double, kTraits> shell{};
            for (const size_t end = queue.size(); done < end; ++done) {
                for (const Arc& arc : segment.arcs(queue[done])) {
                    if (seen_by[arc.to] == atom) continue;
                    seen_by[arc.to] = atom, queue.push_back(arc.to);
                    for (size_t t = 0; t < kTraits; ++t) shell[t] += traits[arc.to][t];
                }
            }
            for (size_t i = 0; i < kTraits * kTraits; ++i) {
                pairs[distance * kTraits * kTraits + i] +=
                    traits[atom][i / kTraits] * shell[i % kTraits] / double(segment.own.size());
            }
        }
    }
}

}  // namespace

Describer::Describer(const std::vector<std::string>& names, uint32_t bits)
    : width_(names.size()), bits_(bits) {
    require(bits > 0, "a fingerprint needs a bit");
    const auto column = [&](const char* name) {
        const auto found = std::find(names.begin(), names.end(), name);
        require(found != names.end(), "a property is missing");
        return size_t(found - names.begin());
    };
    cis_ = column("cis"), trans_ = column("trans"), charge_ = column("charge");
    mass_ = column("mass"), hydrogens_ = column("hydrogens");
    rotatable_ = column("rotatable"), aromatic_ = column("aromatic");
    substituted_ = {column("ortho"), column("meta"), column("para")};
}

bool Describer::knows(const Segment& segment) const {
    return !kinds_of(segment).empty();
}

void Describer::learn(const Segment& segment, std::vector<Kind> kinds) {
    require(kinds.size() == segment.size(), "each atom needs a kind");
    if (known_.size() > kMaxKinds) known_.clear();
    for (uint32_t atom = 0; atom < segment.size(); ++atom) {
        require(kinds[atom].properties.size() == width_, "a kind has the wrong properties");
        known_.try_emplace(segment.kinds[atom], std::move(kinds[atom]));
    }
}

Kinds Describer::kinds_of(const Segment& segment) const {
    Kinds kinds;
    for (const uint64_t kind : segment.kinds) {
        const auto found = known_.find(kind);
        if (found == known_.end()) return {};
        kinds.push_back(&found->second);
    }
    return kinds;
}

// Gasteiger and Marsili (1980). In each of twelve rounds, charge moves along every bond in
// proportion to the difference in electronegativity, and half as readily as in the round before.
std::optional<std::vector<double>> Describer::charges(const Segment& segment) const {
    const Kinds kinds = kinds_of(segment);
    if (kinds.empty()) return {};
    const auto at = [](const std::array<double, 3>& terms, double charge) {
        return terms[0] + charge * (terms[1] + charge * terms[2]);
    };
    std::vector<double> charge(kinds.size()), on_hydrogen = charge, pull = charge, cation = charge;
    for (uint32_t atom = 0; atom < segment.size(); ++atom) {
        if (std::isnan(cation[atom] = at(kinds[atom]->electronegativity, 1))) return {};
    }
    for (int round = 1; round <= 12; ++round) {
        const double damping = 1.0 / (1 << round);
        for (uint32_t atom = 0; atom < segment.size(); ++atom) {
            pull[atom] = at(kinds[atom]->electronegativity, charge[atom]);
        }
        for (uint32_t atom = 0; atom < segment.size(); ++atom) {
            const auto gain = [&](double their_pull, double their_cation) {
                const double excess = their_pull - pull[atom];
                return damping * excess / (excess < 0 ? their_cation : cation[atom]);
            };
            for (const Arc& arc : segment.arcs(atom))
                charge[atom] += gain(pull[arc.to], cation[arc.to]);
            const double from_each = gain(at(kHydrogen, on_hydrogen[atom]), kProton);
            charge[atom] += from_each * kinds[atom]->properties[hydrogens_];
            on_hydrogen[atom] -= from_each;
        }
    }
    return charge;
}

std::vector<double> Describer::describe(const Segment& segment, std::span<const double> charges,
                                        std::span<const int> geometry) const {
    const Kinds kinds = kinds_of(segment);
    require(!kinds.empty() && charges.size() == kinds.size(), "an atom is not known");
    require(geometry.empty() || geometry.size() == kinds.size(), "each atom needs a geometry");
    // Whether each atom is flexible, stiff, polar and bulky.
    std::vector<std::array<double, kTraits>> traits;
    for (uint32_t atom = 0; atom < segment.size(); ++atom) {
        const auto& own = kinds[atom]->properties;
        const size_t degree = segment.arcs(atom).size();
        traits.push_back({double(own[rotatable_] >= 1 && degree == 2), own[aromatic_],
                          5 * std::min(std::abs(charges[atom]), 1.0), double(degree > 2)});
    }

    enum Group { kAll, kBackbone, kDepth1, kDepth2To3, kDeeper, kOnPath, kSide };
    std::vector<double> values(kWeightings * width_), row;
    const auto sums = [&](size_t group) { return values.data() + group * width_; };
    double length = 0, deepest = 0, depths = 0, most_polar = 0;
    for (const uint32_t atom : segment.own) {
        row = kinds[atom]->properties;
        row[cis_] = !geometry.empty() && geometry[atom] < 0;
        row[trans_] = !geometry.empty() && geometry[atom] > 0;
        most_polar = std::max(most_polar, row[charge_] = traits[atom][2]);
        std::array<uint32_t, 4> walk{atom};
        std::array<bool, 3> found{};
        if (is_substituted(segment, atom)) find_substituents(segment, walk, 0, found);
        for (size_t i = 0; i < found.size(); ++i) row[substituted_[i]] = found[i];

        const auto add_to = [&](size_t group) {
            for (size_t i = 0; i < width_; ++i) sums(group)[i] += row[i];
        };
        const uint32_t depth = segment.depth[atom];
        add_to(kAll);
        add_to(depth == 0 ? kBackbone : depth == 1 ? kDepth1 : depth <= 3 ? kDepth2To3 : kDeeper);
        if (segment.on_path[atom]) add_to(kOnPath), ++length;
        if (depth > 0) add_to(kSide);
        deepest = std::max(deepest, double(depth)), depths += depth;
    }

    length = std::max(length, 1.0);
    const double heavy = double(segment.own.size()), mass = 12 * sums(kAll)[mass_];
    const double rotors = sums(kAll)[rotatable_], backbone_rotors = sums(kBackbone)[rotatable_];
    for (size_t group = kSide + 1; group < kWeightings; ++group)
        std::copy_n(sums(kAll), width_, sums(group));
    const std::array<double, kWeightings> per{heavy,  heavy,  heavy,      heavy, heavy,
                                              length, length, rotors + 1, 10};
    for (size_t i = 0; i < values.size(); ++i) values[i] /= per[i / width_];
    for (const double size : {heavy, length, heavy / length, 1 + deepest, 1 + depths / heavy,
                              mass / (rotors + 0.5), mass / (backbone_rotors + 0.5)}) {
        values.push_back(std::log(size));
    }
    values.insert(values.end(), {1 / length, most_polar});

    const size_t pairs = values.size();
    values.resize(pairs + kReach * kTraits * kTraits + bits_);
    add_pairs(segment, traits, std::span(values).subspan(pairs));
    add_morgan_counts(segment, kinds, std::span(values).last(bits_));
    return values;
}

}  // namespace polysim::features
