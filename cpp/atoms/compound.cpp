#include "atoms/compound.h"

#include <algorithm>

#include "support/errors.h"

namespace polysim {

Compound::Part Compound::add(const Fragment& fragment) {
    const auto first = uint32_t(atoms_.size());
    if (arcs_.size() > 2'000'000'000) throw RunError("a molecule has too many atoms for a SMILES");
    for (const Fragment::Atom& atom : fragment.atoms) {
        atoms_.push_back({&atom, uint32_t(arcs_.size()), first});
        for (Fragment::Arc arc : atom.arcs) {
            if (arc.to >= 0) arc.to += int32_t(first);
            arcs_.push_back({arc});
        }
    }
    return {&fragment, first};
}

Compound::Arc& Compound::arc_at(Part part, uint32_t star) {
    const Fragment::Star& place = part.fragment->stars[star];
    return arcs_of(part.first_atom + place.atom)[place.arc];
}

Compound::Arc& Compound::reverse_of(uint32_t atom, const Arc& arc) {
    return *std::ranges::find(arcs_of(uint32_t(arc.to)), int32_t(atom), &Arc::to);
}

void Compound::join(Part a, uint32_t star_of_a, Part b, uint32_t star_of_b) {
    const uint32_t from = a.first_atom + a.fragment->stars[star_of_a].atom;
    const uint32_t to = b.first_atom + b.fragment->stars[star_of_b].atom;
    Arc &there = arc_at(a, star_of_a), &back = arc_at(b, star_of_b);
    if (there.order != back.order) throw RunError("a bond joins a single * to a multiple one");
    if (std::ranges::count(arcs_of(from), int32_t(to), &Arc::to))
        throw RunError("two bonds join the same two atoms");
    there.to = int32_t(to), back.to = int32_t(from);
}

void Compound::make_double_bond(Part part, uint32_t star) {
    const auto& stars = part.fragment->stars;
    const uint32_t atom = part.first_atom + stars[star].atom;
    const uint32_t other = part.first_atom + stars[size_t(stars[star].twin)].atom;
    for (Arc& arc : arcs_of(atom))
        if (arc.to == int32_t(other)) arc.order = 2;
}

int Compound::mark_of(uint32_t atom, const Arc& arc) const {
    return arc.mark * atoms_[atoms_[atom].part].flip;
}

void Compound::grow_tree(uint32_t root) {
    const auto enter = [&](uint32_t atom, int flip) {
        atoms_[atom].size = 1;
        if (int8_t& own = atoms_[atoms_[atom].part].flip; own == 0) own = int8_t(flip);
    };
    enter(root, 1);
    for (uint32_t number = root; number != none;) {
        Atom& atom = atoms_[number];
        if (atom.next == atom.kind->arcs.size()) {
            if ((number = atom.parent) != none) atoms_[number].size += atom.size;
            continue;
        }
        const Arc& arc = arcs_[atom.first_arc + atom.next++];
        if (arc.to < 0 || atoms_[size_t(arc.to)].size > 0) continue;
        const int mark = mark_of(number, arc);
        enter(uint32_t(arc.to), mark && mark == reverse_of(number, arc).mark ? -1 : 1);
        atoms_[size_t(arc.to)].parent = number;
        number = uint32_t(arc.to);
    }
}

void Compound::write_bond(uint32_t atom, const Arc& arc, std::string& text) {
    const auto other = uint32_t(arc.to);
    const int mark = mark_of(atom, arc), back = mark_of(other, reverse_of(atom, arc));
    if (mark && mark == back)
        throw RunError("a ring of conjugated units has no SMILES with their stereochemistry");
    if (arc.order > 1)
        text += arc.order == 2 ? '=' : '#';
    else if (mark || back)
        text += mark - back > 0 ? '/' : '\\';
    else if (!arc.is_aromatic && atoms_[atom].kind->is_aromatic && atoms_[other].kind->is_aromatic)
        text += '-';
}

// The largest branch comes last, so that a backbone needs no brackets.
void Compound::write_atom(uint32_t number, std::string& text) {
    const Atom& atom = atoms_[number];
    const auto rank = [&](const Arc* arc) -> uint32_t {
        const Atom& other = atoms_[size_t(arc->to)];
        return uint32_t(arc->to) == atom.parent ? 0 : other.parent != number ? 1 : 1 + other.size;
    };
    written_.clear(), first_child_ = 0;
    bool is_odd = false;
    for (Arc& arc : arcs_of(number)) {
        if (arc.to < 0) continue;
        written_.push_back(&arc);
        const uint32_t own = rank(&arc);
        first_child_ += own < 2;
        for (size_t i = written_.size() - 1; i > 0 && rank(written_[i - 1]) > own; --i)
            std::swap(written_[i - 1], written_[i]), is_odd = !is_odd;
    }
    text += atom.kind->before;
    if (atom.kind->turn)
        text += (atom.kind->turn > 0) != is_odd ? "@" : "@@", text += atom.kind->after;

    const auto rings = std::span(written_).first(first_child_).subspan(atom.parent != none);
    for (Arc* arc : rings) {
        uint32_t ring = arc->ring;
        if (ring == 0) {
            if (free_rings_.empty()) free_rings_.push(++rings_);
            ring = reverse_of(number, *arc).ring = free_rings_.top();
            free_rings_.pop();
            write_bond(number, *arc, text);
        }
        if (ring > 99'999) throw RunError("a gel has more open rings than a SMILES can number");
        if (ring < 10)
            text += char('0' + ring);
        else if (ring < 100)
            text.append("%").append(std::to_string(ring));
        else
            text.append("%(").append(std::to_string(ring)).append(")");
    }
    for (const Arc* arc : rings)
        if (arc->ring) free_rings_.push(arc->ring);
}

void Compound::write_tree(uint32_t root, std::string& text) {
    constexpr uint32_t opening = none - 1, closing = none;
    for (stack_.assign(1, root); !stack_.empty();) {
        const uint32_t atom = stack_.back();
        stack_.pop_back();
        if (atom >= opening) {
            text += atom == opening ? '(' : ')';
            continue;
        }
        if (const uint32_t parent = atoms_[atom].parent; parent != none)
            write_bond(parent, *std::ranges::find(arcs_of(parent), int32_t(atom), &Arc::to), text);
        write_atom(atom, text);
        for (size_t i = written_.size(); i-- > first_child_;) {
            const bool is_branch = i + 1 < written_.size();
            if (is_branch) stack_.push_back(closing);
            stack_.push_back(uint32_t(written_[i]->to));
            if (is_branch) stack_.push_back(opening);
        }
    }
}

void Compound::write(std::string& text) {
    // Best from the end of a chain. At a stereocentre, the hydrogen's place would change.
    for (const bool wants_end : {true, false}) {
        for (uint32_t atom = 0; atom < atoms_.size(); ++atom) {
            if (atoms_[atom].size > 0 || atoms_[atom].kind->turn) continue;
            const auto is_bond = [](const Arc& arc) { return arc.to >= 0; };
            if (wants_end && std::ranges::count_if(arcs_of(atom), is_bond) != 1) continue;
            if (!text.empty()) text += '.';
            grow_tree(atom), write_tree(atom, text);
        }
    }
    if (text.empty()) throw RunError("a molecule has no atom but stereocentres");
}

}  // namespace polysim
