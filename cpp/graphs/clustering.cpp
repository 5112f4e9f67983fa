#include "graphs/clustering.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "graphs/adjacency.h"

namespace polysim {
namespace {

constexpr std::array<float, 3> fadings{0.7f, 0.93f, 0.985f};
constexpr size_t told_apart = 4;

// For each of the commonest species, whether a unit is of it, less its share. Then 1, to count.
using Marks = std::array<float, told_apart + 1>;

class Meter {
  public:
    Clustering measure(std::span<const uint16_t> species, std::span<const Edge> edges) {
        neighbours_.read(species.size(), edges);
        const double variance = mark(species);
        Clustering result{};
        if (variance == 0) return result;
        walk(species.size());
        for (size_t scale = 0; scale < fadings.size(); ++scale) {
            const auto [alike, pairs] = sum_over_pairs(fadings[scale]);
            if (pairs < 1e-9) continue;
            result.correlation[scale] = float(alike / variance / pairs);
            result.significance[scale] = float(alike / variance / std::sqrt(pairs / 2));
        }
        return result;
    }

  private:
    struct Step {
        uint32_t unit, parent;
    };

    // Returns the variance of the marks, summed over the species.
    double mark(std::span<const uint16_t> species) {
        counts_.assign(told_apart, 0);
        double total = 0, variance = 0;
        for (size_t unit = 0; unit < species.size(); ++unit) {
            if (neighbours_[unit].size() != 2) continue;
            if (species[unit] >= counts_.size()) counts_.resize(species[unit] + 1u);
            ++counts_[species[unit]], ++total;
        }
        std::array<int, told_apart> kinds{};
        std::array<float, told_apart> shares{};
        for (size_t k = 0; k < told_apart; ++k) {
            const auto most = std::max_element(counts_.begin(), counts_.end());
            kinds[k] = *most ? int(most - counts_.begin()) : -1;
            shares[k] = float(*most / std::max(total, 1.0));
            variance += double(shares[k] * (1 - shares[k]));
            *most = 0;
        }
        if (variance == 0) return 0;
        marks_.assign(species.size(), Marks{});
        for (size_t unit = 0; unit < species.size(); ++unit) {
            if (neighbours_[unit].size() != 2) continue;
            for (size_t k = 0; k < told_apart; ++k)
                marks_[unit][k] = float(species[unit] == kinds[k]) - shares[k];
            marks_[unit].back() = 1;
        }
        return variance;
    }

    void walk(size_t units) {
        is_seen_.assign(units, 0);
        is_seen_[0] = 1;
        steps_.assign(1, Step{0, 0});
        for (size_t next = 0; next < steps_.size(); ++next) {
            const uint32_t unit = steps_[next].unit;
            for (const auto& arc : neighbours_[unit]) {
                if (is_seen_[arc.other]) continue;
                is_seen_[arc.other] = 1;
                steps_.push_back({arc.other, unit});
            }
        }
    }

    // From the leaves up, each branch meets the faded sum of what its parent has gathered so far.
    std::pair<double, double> sum_over_pairs(float fading) {
        gathered_ = marks_;
        double alike = 0, pairs = 0;
        for (size_t step = steps_.size(); step-- > 1;) {
            const Marks own = gathered_[steps_[step].unit];
            Marks& parent = gathered_[steps_[step].parent];
            float product = 0;
            for (size_t k = 0; k < told_apart; ++k) product += own[k] * parent[k];
            alike += double(fading * product);
            pairs += double(fading * own.back() * parent.back());
            for (size_t k = 0; k < own.size(); ++k) parent[k] += fading * own[k];
        }
        return {alike, pairs};
    }

    Adjacency neighbours_;
    std::vector<uint32_t> counts_;
    std::vector<uint8_t> is_seen_;
    std::vector<Step> steps_;
    std::vector<Marks> marks_, gathered_;
};

}  // namespace

Buffer<Clustering> measure_clustering(const GraphsView& graphs) {
    Buffer<Clustering> result;
    Meter meter;
    for (size_t g = 0; g < graphs.size(); ++g)
        result.push_back(meter.measure(graphs.species[g], graphs.edges[g]));
    return result;
}

}  // namespace polysim
