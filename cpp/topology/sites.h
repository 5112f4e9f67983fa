#pragma once

#include "graphs/graphs.h"
#include "model/model.h"

namespace polysim {

// Counts the free sites of the graphs that are being written, in new rows of `Graphs::free_sites`.
class SiteRows {
  public:
    // Makes room for that many graphs.
    SiteRows(const Model& model, Graphs& graphs, size_t most)
        : model_(model),
          graphs_(graphs),
          pools_(model.pools.data()),
          fixed_(model.fixed_sites.data()),
          changes_(model.changes.data()),
          columns_(graphs.site_columns),
          row_(graphs.free_sites.extend(most * columns_)) {
        std::fill_n(row_, most * columns_, 0);
    }

    // Those that a reaction can touch, on a `node` in this pool. Returns the mass of their groups.
    POLYSIM_INLINE double add_pool(uint32_t pool, int64_t node) {
        add(pools_[pool].sites, 1);
        if (pools_[pool].group_mass > 0) [[unlikely]]
            note_groups(pools_[pool].sites, node);
        return pools_[pool].group_mass;
    }
    // Those that none can, on units of this species. `Model::unit_masses` has their groups.
    POLYSIM_INLINE void add_units(uint32_t species, int64_t units) { add(fixed_[species], units); }

    POLYSIM_INLINE void end_graph() { row_ += columns_; }

  private:
    void note_groups(Range sites, int64_t node) {
        for (const Change& site : model_.changes_in(sites))
            if (const SiteType type = model_.bonded_types[site.counter];
                model_.recipe.group_masses[type] > 0)
                graphs_.kind_runs.push_back(
                    {int32_t(graphs_.size()), int32_t(node), int32_t(site.by), ~int32_t(type)});
    }

    POLYSIM_INLINE void add(Range sites, int64_t units) {
        for (uint32_t i = sites.begin; i < sites.end; ++i) {
            int32_t& count = row_[changes_[i].counter];
            const int64_t sum = count + changes_[i].by * units;
            if ((count = int32_t(sum)) != sum) [[unlikely]]
                throw RunError(
                    "one molecule has more than 2 billion free sites of one type, which is the "
                    "limit; lower the counts");
        }
    }

    const Model& model_;
    Graphs& graphs_;
    const Pool* const pools_;
    const Range* const fixed_;
    const Change* const changes_;
    const size_t columns_;
    int32_t* row_;
};

}  // namespace polysim
