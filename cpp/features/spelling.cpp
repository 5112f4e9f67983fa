#include "features/spelling.h"

#include <algorithm>
#include <array>
#include <utility>

namespace polysim::features {
namespace {

constexpr uint32_t kNone = UINT32_MAX, kLabels = 100;

struct Token {
    enum Kind { kAtom, kClosure, kBracket } kind;
    std::string_view bond, text;
    uint32_t atom;  // itself, or the one that it follows
    uint32_t label;
};

struct Spelling {
    Skeleton skeleton;
    std::vector<Token> tokens;
    std::vector<uint32_t> parent;  // always an earlier atom; the bond to it is number `atom - 1`
};

bool is_digit(char letter) {
    return letter >= '0' && letter <= '9';
}

bool is_aromatic(std::string_view atom) {
    const size_t symbol = atom.find_first_not_of("[0123456789");
    return atom[symbol] >= 'a' && atom[symbol] <= 'z';
}

// Zero if the text does not begin with an atom.
size_t atom_length(std::string_view text) {
    if (text.starts_with('[')) return text.find(']') == text.npos ? 0 : text.find(']') + 1;
    if (text.starts_with("Cl") || text.starts_with("Br")) return 2;
    return std::string_view("*BCNOPSFIbcnops").find(text[0]) != text.npos;
}

std::optional<Spelling> read(std::string_view rest) {
    Spelling found;
    auto& [atoms, bonds, rings, stars] = found.skeleton;
    const auto bond_of = [](const Skeleton& skeleton, uint32_t a, uint32_t b, std::string_view s) {
        if (!s.empty()) return Bond{a, b, s == "-" ? kSingle : s == "=" ? 2u : 3u};
        const bool both = is_aromatic(skeleton.atoms[a]) && is_aromatic(skeleton.atoms[b]);
        return Bond{a, b, both ? kAromatic : kSingle};
    };
    std::array<uint32_t, kLabels> open;
    open.fill(kNone);
    std::vector<std::pair<uint32_t, Bond>> closures;
    std::vector<uint32_t> branches;
    for (uint32_t last = kNone; !rest.empty();
         rest.remove_prefix(found.tokens.back().text.size())) {
        const auto bond = rest.substr(0, rest[0] == '-' || rest[0] == '=' || rest[0] == '#');
        rest.remove_prefix(bond.size());
        if (rest.empty()) return {};
        const size_t length = atom_length(rest);
        if (last == kNone && (!length || !bond.empty())) return {};
        const bool is_long = rest.size() > 2 && rest[0] == '%' && rest[1] != '0' &&
                             is_digit(rest[1]) && is_digit(rest[2]);
        if (length) {
            const auto atom = uint32_t(atoms.size());
            if (atoms.emplace_back(rest.substr(0, length)).find('*') != rest.npos) {
                stars.push_back(atom);
            }
            if (last != kNone) bonds.push_back(bond_of(found.skeleton, last, atom, bond));
            found.parent.push_back(last);
            found.tokens.push_back({Token::kAtom, bond, rest.substr(0, length), last = atom, 0});
        } else if (is_long || is_digit(rest[0])) {
            const auto label =
                uint32_t(is_long ? 10 * (rest[1] - '0') + rest[2] - '0' : rest[0] - '0');
            if (open[label] == kNone) {
                open[label] = uint32_t(found.tokens.size());
            } else {
                const Token& start = found.tokens[std::exchange(open[label], kNone)];
                const auto symbol = bond.empty() ? start.bond : bond;
                closures.emplace_back(label, bond_of(found.skeleton, start.atom, last, symbol));
            }
            found.tokens.push_back(
                {Token::kClosure, bond, rest.substr(0, is_long ? 3 : 1), last, label});
        } else if (bond.empty() && (rest[0] == '(' || (rest[0] == ')' && !branches.empty()))) {
            if (found.tokens.back().text == "(") return {};
            if (rest[0] == '(') {
                branches.push_back(last);
            } else {
                last = branches.back(), branches.pop_back();
            }
            found.tokens.push_back({Token::kBracket, bond, rest.substr(0, 1), last, 0});
        } else {
            return {};
        }
    }
    if (!branches.empty() || std::count(open.begin(), open.end(), kNone) < kLabels) return {};
    // RDKit closes rings last, label by label. That decides between equally short ways round one.
    std::stable_sort(closures.begin(), closures.end(),
                     [](const auto& a, const auto& b) { return a.first < b.first; });
    for (const auto& closure : closures) bonds.push_back(closure.second);
    return found;
}

std::string closure_text(uint32_t label) {
    return label < 10 ? std::to_string(label) : "%(" + std::to_string(label) + ")";
}

// Calls `visit(atom, is_from_a)` for each atom whose bond to its parent lies between a and b.
template <class Visit>
uint32_t climb(const Spelling& spelling, uint32_t a, uint32_t b, Visit visit) {
    while (a != b) {
        const bool is_from_a = a > b;
        uint32_t& lower = is_from_a ? a : b;
        visit(lower, is_from_a);
        lower = spelling.parent[lower];
    }
    return a;
}

}  // namespace

std::optional<Skeleton> read_skeleton(std::string_view smiles) {
    auto spelling = read(smiles);
    if (!spelling) return {};
    return std::move(spelling->skeleton);
}

std::optional<std::vector<std::string>> cut_backbone(std::string_view smiles) {
    const auto spelling = read(smiles);
    if (!spelling || spelling->skeleton.stars.size() != 2) return {};
    const auto& atoms = spelling->skeleton.atoms;
    const auto& bonds = spelling->skeleton.bonds;
    const auto& parent = spelling->parent;
    const uint32_t head = spelling->skeleton.stars[0], tail = spelling->skeleton.stars[1];
    const auto is_star = [&](uint32_t atom) { return atom == head || atom == tail; };

    int held = 0;
    for (const Bond& bond : bonds) {
        const int ends = is_star(bond.first) + is_star(bond.second);
        if (ends == 2 || (ends && bond.type != kSingle)) return {};
        held += ends;
    }
    if (held != 2) return {};

    std::vector<bool> has_ring_bond(atoms.size()), is_in_ring(atoms.size());
    for (size_t i = atoms.size() - 1; i < bonds.size(); ++i) {
        climb(*spelling, bonds[i].first, bonds[i].second, [&](uint32_t atom, bool) {
            has_ring_bond[atom] = is_in_ring[atom] = is_in_ring[parent[atom]] = true;
        });
    }
    // A double bond to a ring can make it aromatic, and RDKit redraws some to other elements.
    const auto is_inert = [&](uint32_t a) {
        return !is_in_ring[a] && (atoms[a] == "C" || atoms[a] == "N");
    };
    bool is_safe = true;
    std::vector<uint32_t> behind, ahead;  // the atoms that are cut from their parents
    const uint32_t top = climb(*spelling, head, tail, [&](uint32_t atom, bool is_behind) {
        if (has_ring_bond[atom] || is_star(atom) || is_star(parent[atom])) return;
        const uint32_t type = bonds[atom - 1].type;
        is_safe &=
            type == kSingle || type == kAromatic || (is_inert(atom) && is_inert(parent[atom]));
        (is_behind ? behind : ahead).push_back(atom);
    });
    if (!is_safe) return {};

    std::vector<uint32_t> piece(atoms.size(), kNone);
    uint32_t count = 0;
    for (const uint32_t atom : behind) piece[atom] = count++;
    piece[0] = piece[top] = count++;
    for (auto atom = ahead.rbegin(); atom != ahead.rend(); ++atom) piece[*atom] = count++;
    for (uint32_t atom = 1; atom < atoms.size(); ++atom) {
        if (piece[atom] == kNone) piece[atom] = piece[parent[atom]];
    }

    // Labels start afresh in each piece, so that one that recurs is spelt the same.
    std::vector<std::string> texts(count);
    std::vector<uint32_t> closures(count);
    std::array<uint32_t, kLabels> renamed{};
    for (const Token& token : spelling->tokens) {
        const uint32_t own = piece[token.atom];
        std::string& text = texts[own];
        if (token.kind == Token::kClosure) {
            uint32_t& label = renamed[token.label];
            text.append(token.bond).append(closure_text(label ? label : closures[own] + 1));
            label = label ? 0 : ++closures[own];
            continue;
        }
        const bool is_atom = token.kind == Token::kAtom;
        if (const uint32_t other = is_atom && token.atom ? piece[parent[token.atom]] : own;
            other != own) {
            texts[other].append(token.bond).append(other < own ? "[2*]" : "[1*]");
            text.append(other < own ? "[1*]" : "[2*]");
        }
        const std::string_view star = token.atom == head ? "[1*]" : "[2*]";
        text.append(token.bond).append(is_atom && is_star(token.atom) ? star : token.text);
    }
    return texts;
}

std::optional<std::string> join_pieces(std::span<const std::string> pieces) {
    // Each piece takes the place of the `[2*]` of the one before, with ring labels of its own.
    std::string front = "*", back;
    uint32_t taken = 1;
    for (const std::string& piece : pieces) {
        const auto spelling = read(piece);
        if (!spelling || !piece.starts_with("[1*]")) return {};
        std::string after;
        std::string* text = &front;
        const uint32_t offset = taken;
        for (const Token& token : std::span(spelling->tokens).subspan(1)) {
            if (token.text == "[2*]") {
                text = &after;
                if (&piece == &pieces.back()) front.append(token.bond).append("*");
            } else if (token.kind == Token::kClosure) {
                text->append(token.bond).append(closure_text(offset + token.label));
                taken = std::max(taken, offset + token.label + 1);
            } else {
                const bool is_joint = &token == &spelling->tokens[1] && token.bond.empty();
                text->append(is_joint ? "-" : token.bond).append(token.text);
            }
        }
        back.insert(0, after);
    }
    return front + back;
}

}  // namespace polysim::features
