#pragma once

#include "topology/sites.h"
#include "topology/topology.h"

namespace polysim {

// A cluster is a dimer and the untouched molecules that have since bonded to it, one by one. Only
// the bonds between clusters need a search to find the molecules.

// The unit with this number in its cluster.
struct Member {
    uint32_t cluster, number;
};

// Member 0 had the reaction's first site.
struct Dimer {
    uint16_t species[2], reaction;
};

struct Addition {
    uint16_t species;
    uint16_t reaction : 15, comes_first : 1;  // the new unit had the reaction's first site
};

struct Attachment {
    Member holder;
    uint32_t number;
    Addition addition;
};

struct Link {
    Member first, last;
    uint32_t reaction;
};

// A unit that is in a stored pool at the end.
struct Mark {
    Member unit;
    uint32_t pool;
};

struct ClusterLog {
    Buffer<Dimer> dimers;    // by cluster
    Buffer<uint32_t> sizes;  // by cluster
    Buffer<Attachment> attachments;
    Buffer<Link> links;
    Buffer<Mark> marks;  // unless the free sites can be deduced
};

// Turns a cluster log into graphs, in linear time. Keeps its workspace between calls.
//
// Each molecule gets a row of slots, one for each unit and then one for each link that closes a
// cycle. Its clusters follow one another. A unit's slot takes its bond to an earlier member, or for
// a cluster's first unit the link that joined it to the others. So every write needs just one
// number for the cluster, and a last pass in order closes up the slots to nodes and edges.
class ClusterSplitter {
  public:
    explicit ClusterSplitter(const Model& model);

    // Whether each molecule's free sites follow from its units and its number of bonds. That spares
    // a cache miss for each unit that has any.
    bool can_deduce_sites(const ClusterLog& log) const;

    // Appends all the molecules, in random order. The log is spent.
    void split(ClusterLog& log, const Key& key, Graphs& graphs, const Poll& poll);

  private:
    struct Molecule {
        uint32_t root, units, cycles;
    };
    static constexpr uint32_t closes_cycle = ~0u;

    void join(const ClusterLog& log, const Poll& poll);
    void measure(ClusterLog& log, const Poll& poll);
    size_t lay_out(ClusterLog& log, const Poll& poll);
    void write(const ClusterLog& log, uint16_t* species, Edge* edges, const Poll& poll);
    void close_up(Graphs& graphs, bool deduces_sites, const Poll& poll) const;
    void prepare_deduction();

    const Model& model_;
    std::vector<double> masses_;  // by species
    std::vector<uint16_t> labels_;
    std::optional<double> only_loss_;  // if every bond loses the same mass
    // If every event uses the same two sites and does nothing else: those of each species, and of a
    // bond. The two types share a word.
    std::vector<uint64_t> packed_sites_;
    uint64_t packed_bond_ = 0, most_sites_ = 0;

    Random random_;
    DisjointSets sets_;
    Buffer<uint32_t> joined_;  // by link: the cluster that it joined to the others
    Buffer<uint32_t> cycles_;  // by link that closes one: its number, then its root, then its slot
    Buffer<Molecule> molecules_;
    Buffer<uint16_t> reactions_;  // by slot, unless there is only one loss
    Buffer<uint32_t> marks_;      // by slot: 1 + the pool of its unit, or 0
};

}  // namespace polysim
