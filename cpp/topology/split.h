#pragma once

#include "topology/molecules.h"
#include "topology/sites.h"
#include "topology/topology.h"

namespace polysim {

// Turns a bond log into graphs, in linear time. Keeps its workspace between calls.
class Splitter {
  public:
    explicit Splitter(const Model& model);

    // As Topology::finish. The log is spent.
    Harvest split(BondLog& log, const Key& key, Selection selection, bool is_last, Graphs& graphs,
                  const Poll& poll);

  private:
    // How far a molecule has been written.
    struct Cursor {
        int64_t nodes = 0, edges = 0;
        double mass = 0;
    };
    // The letters that one byte of a word holds.
    struct Syllable {
        uint16_t labels[8];
        double extra_mass;  // beyond that of as many of letter 0
    };

    Form form_for(const BondLog& log) const;
    void count_degrees(const BondLog& log, const Poll& poll);
    bool has_degree(const BondLog& log, std::span<const uint32_t> records, uint32_t degree) const;
    size_t write_all(BondLog& log, Selection selection, Graphs& graphs, const Poll& poll);
    void write_stretches(BondLog& log, uint32_t number, Cursor& cursor, Graphs& graphs) const;
    void note_kinds(const BondLog& log, uint32_t number, int64_t edge, Graphs& graphs) const;
    void count_fixed_sites(const BondLog& log, uint32_t number, SiteRows& sites) const;
    double write_letters(uint64_t word, uint32_t length, Buffer<uint16_t>& species) const;

    const Model& model_;
    const Spelling spelling_;
    std::vector<uint16_t> labels_;      // by species
    const std::vector<double> masses_;  // by species
    std::vector<double> losses_;        // by reaction
    std::vector<Syllable> syllables_;
    bool notes_letters_ = false;
    Random random_;
    MoleculeSorter sorter_;
    Buffer<uint16_t> degrees_;  // by record: of its last unit
};

}  // namespace polysim
