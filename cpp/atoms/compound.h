#pragma once

#include <queue>
#include <span>

#include "atoms/fragment.h"

namespace polysim {

// Fragments that are joined at their stars, and then written as one SMILES. They must outlive it.
class Compound {
  public:
    struct Part {
        const Fragment* fragment;
        uint32_t first_atom;
    };

    void clear() { atoms_.clear(), arcs_.clear(); }
    Part add(const Fragment& fragment);
    // Throws RunError if the two bonds differ in order, or if their atoms are bonded already.
    void join(Part a, uint32_t star_of_a, Part b, uint32_t star_of_b);
    void make_double_bond(Part part, uint32_t star);

    // A star that is left open is left out, which gives its atom a hydrogen.
    void write(std::string& text);

  private:
    static constexpr uint32_t none = ~0u;
    struct Arc : Fragment::Arc {
        uint32_t ring = 0;
    };
    struct Atom {
        const Fragment::Atom* kind;
        uint32_t first_arc, part;  // the latter is that part's first atom
        uint32_t parent = none, size = 0, next = 0;
        // On a part's first atom. Turning all of a part's marks round changes nothing.
        int8_t flip = 0;
    };

    std::span<Arc> arcs_of(uint32_t atom) {
        return {arcs_.data() + atoms_[atom].first_arc, atoms_[atom].kind->arcs.size()};
    }
    Arc& arc_at(Part part, uint32_t star);
    Arc& reverse_of(uint32_t atom, const Arc& arc);
    int mark_of(uint32_t atom, const Arc& arc) const;
    void grow_tree(uint32_t root);
    void write_tree(uint32_t root, std::string& text);
    void write_atom(uint32_t atom, std::string& text);
    void write_bond(uint32_t atom, const Arc& arc, std::string& text);

    std::vector<Atom> atoms_;
    std::vector<Arc> arcs_;
    std::vector<uint32_t> stack_;
    std::vector<Arc*> written_;  // of one atom: to its parent, its rings and then its children
    size_t first_child_ = 0;
    std::priority_queue<uint32_t, std::vector<uint32_t>, std::greater<>> free_rings_;
    uint32_t rings_ = 0;
};

}  // namespace polysim
