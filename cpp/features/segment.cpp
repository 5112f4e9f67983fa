#include "features/segment.h"

#include <algorithm>
#include <numeric>

#include "support/errors.h"

namespace polysim::features {
namespace {

constexpr uint32_t kNone = UINT32_MAX;

uint64_t mixed(uint64_t seed, uint64_t value) {
    uint64_t bits = seed * 0x9e3779b97f4a7c15 + value + 1;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
}

bool has(const std::vector<uint32_t>& atoms, uint32_t atom) {
    return std::find(atoms.begin(), atoms.end(), atom) != atoms.end();
}

}  // namespace

Segment::Segment(const Skeleton& skeleton, uint32_t first, uint32_t count) {
    link(skeleton);
    for (uint32_t atom = 0, seen = 0; atom < size() && own.size() < count; ++atom) {
        if (!has(skeleton.stars, atom) && seen++ >= first) own.push_back(atom);
    }
    require(!own.empty(), "a period has no atom");
    find_path(skeleton);
    find_depths(skeleton);
    find_kinds(skeleton);
}

std::optional<Segment> Segment::of_pieces(std::span<const Skeleton* const> pieces,
                                          uint32_t padding) {
    Skeleton whole{{"C"}, {}, {}, {0}};
    std::vector<uint32_t> starts, place;
    Bond joint{};
    for (const Skeleton* piece : pieces) {
        require(piece && piece->stars.size() == 2 && !piece->stars[0], "a piece needs two stars");
        const uint32_t tail = piece->stars[1];
        starts.push_back(uint32_t(whole.atoms.size()));
        place.assign(piece->atoms.size(), joint.first);
        for (uint32_t atom = 1; atom < place.size(); ++atom) {
            if (atom == tail) continue;
            place[atom] = uint32_t(whole.atoms.size());
            whole.atoms.push_back(piece->atoms[atom]);
        }
        for (const Bond& bond : piece->bonds) {
            if (bond.type != kSingle && (bond.first == 0 || bond.second == tail)) {
                // A double bond to a ring can make it aromatic.
                const uint32_t port = bond.first ? bond.first : bond.second;
                for (const auto& ring : piece->rings) {
                    if (has(ring, port)) return {};
                }
            }
            const Bond placed{place[bond.first], place[bond.second], bond.type};
            (bond.second == tail ? joint : whole.bonds.emplace_back()) = placed;
        }
        for (const auto& ring : piece->rings) {
            for (uint32_t& atom : whole.rings.emplace_back(ring)) atom = place.at(atom);
        }
    }
    require(pieces.size() > 2 * size_t(padding), "a period has no piece");
    starts.push_back(joint.second = uint32_t(whole.atoms.size()));
    whole.atoms.emplace_back("C");
    whole.bonds.push_back(joint);
    whole.stars.push_back(joint.second);
    return Segment(whole, starts[padding] - 1, starts[pieces.size() - padding] - starts[padding]);
}

void Segment::link(const Skeleton& skeleton) {
    const size_t atoms = skeleton.atoms.size();
    offsets_.assign(atoms + 1, 0);
    for (const Bond& bond : skeleton.bonds) {
        require(bond.first < atoms && bond.second < atoms, "a bond leads nowhere");
        ++offsets_[bond.first + 1], ++offsets_[bond.second + 1];
    }
    std::partial_sum(offsets_.begin(), offsets_.end(), offsets_.begin());
    arcs_.resize(offsets_.back());
    std::vector<uint32_t> next = offsets_;
    for (uint32_t i = 0; i < skeleton.bonds.size(); ++i) {
        const auto [a, b, type] = skeleton.bonds[i];
        arcs_[next[a]++] = {b, i, type, false};
        arcs_[next[b]++] = {a, i, type, false};
    }
    for (const auto& ring : skeleton.rings) {
        for (const uint32_t atom : ring) {
            require(atom < atoms, "a ring leads nowhere");
            for (uint32_t i = offsets_[atom]; i < offsets_[atom + 1]; ++i) {
                const Arc& arc = arcs_[i];
                arcs_[i].is_in_ring |= arc.type <= kAromatic && has(ring, arc.to);
            }
        }
    }
}

void Segment::find_path(const Skeleton& skeleton) {
    on_path.assign(size(), skeleton.stars.empty());
    for (const uint32_t star : skeleton.stars) {
        require(star < size() && arcs(star).size() == 1, "each star needs one bond");
        on_path[arcs(star)[0].to] = true;
    }
    if (skeleton.stars.size() < 2) return;
    const uint32_t head = skeleton.stars[0];
    std::vector<uint32_t> previous(size(), kNone), queue{head};
    previous[head] = head;
    for (size_t i = 0; i < queue.size(); ++i) {
        for (const Arc& arc : arcs(queue[i])) {
            if (previous[arc.to] == kNone) previous[arc.to] = queue[i], queue.push_back(arc.to);
        }
    }
    for (uint32_t atom : skeleton.stars) {
        for (; atom != head && previous[atom] != kNone; atom = previous[atom]) {
            on_path[atom] = on_path[head] = true;
        }
    }
}

void Segment::find_depths(const Skeleton& skeleton) {
    depth.assign(size(), kMaxDepth);
    std::vector<uint32_t> queue;
    const auto reach = [&](uint32_t atom, uint32_t distance) {
        if (depth[atom] > distance) depth[atom] = distance, queue.push_back(atom);
    };
    for (uint32_t atom = 0; atom < size(); ++atom) {
        if (on_path[atom]) reach(atom, 0);
    }
    for (size_t known = 0; known < queue.size();) {
        known = queue.size();
        for (const auto& ring : skeleton.rings) {
            const auto is_backbone = [&](uint32_t atom) { return depth[atom] == 0; };
            if (std::count_if(ring.begin(), ring.end(), is_backbone) < 2) continue;
            for (const uint32_t atom : ring) reach(atom, 0);
        }
    }
    for (size_t i = 0; i < queue.size(); ++i) {
        for (const Arc& arc : arcs(queue[i])) reach(arc.to, depth[queue[i]] + 1);
    }
}

// A plain carbon atom is typed by its rings and its neighbours. Any other may be conjugated, or be
// an oxygen of some kind of carbonyl group, which its neighbours' neighbours decide.
void Segment::find_kinds(const Skeleton& skeleton) {
    std::vector<uint64_t> symbol(size()), bonded(size());
    std::vector<bool> is_carbon(size());
    for (uint32_t atom = 0; atom < size(); ++atom) {
        std::string_view text = skeleton.atoms[atom];
        if (text == "[C@]" || text == "[C@@]" || text == "[C@H]" || text == "[C@@H]") text = "C";
        is_carbon[atom] = text == "C" || text == "c";
        for (const char letter : text) symbol[atom] = mixed(symbol[atom], uint8_t(letter));
        bonded[atom] = symbol[atom];
        for (const Arc& arc : arcs(atom)) {
            const bool is_donor = arc.type > kAromatic && skeleton.bonds[arc.bond].first == atom;
            bonded[atom] += mixed(arc.type, is_donor);
        }
    }
    std::vector<uint32_t> rings(size()), smallest(size(), kNone);
    for (const auto& ring : skeleton.rings) {
        for (const uint32_t atom : ring) {
            ++rings[atom], smallest[atom] = std::min(smallest[atom], uint32_t(ring.size()));
        }
    }
    kinds.resize(size());
    for (uint32_t atom = 0; atom < size(); ++atom) {
        kinds[atom] = mixed(mixed(bonded[atom], rings[atom]), smallest[atom]);
        for (const Arc& arc : arcs(atom)) {
            // Whether the bond can rotate rests on these.
            bool is_rigid = arcs(arc.to).size() == 1;
            for (const Arc& next : arcs(arc.to)) is_rigid |= next.type == 3;
            uint64_t around =
                is_carbon[atom] ? mixed(symbol[arc.to], is_rigid) : mixed(bonded[arc.to], 0);
            for (const Arc& next : arcs(arc.to)) {
                if (is_carbon[atom] || next.to == atom) continue;
                if (next.type != kSingle) {
                    around += mixed(bonded[next.to], next.type);
                } else if (arc.type != kSingle) {
                    around += mixed(symbol[next.to], next.type);
                }
            }
            kinds[atom] += mixed(around, 2 * arc.type + arc.is_in_ring);
        }
    }
}

}  // namespace polysim::features
