#include <cmath>
#include <numeric>

#include "engine/sum_tree.h"
#include "support/random.h"
#include "tests/check.h"

using namespace polysim;

namespace {

// Within five standard deviations of the chi-square distribution's mean.
bool fits_equal_bins(const std::vector<double>& counts) {
    const auto bins = double(counts.size());
    const double expected = std::accumulate(counts.begin(), counts.end(), 0.0) / bins;
    CHECK(expected >= 100);
    double statistic = 0;
    for (double count : counts) statistic += (count - expected) * (count - expected) / expected;
    return std::abs(statistic - (bins - 1)) < 5 * std::sqrt(2 * (bins - 1));
}

}  // namespace

TEST(ziggurat_layers_have_equal_areas) {
    const double area = ziggurat.width[0] * ziggurat.height[1];
    for (int i = 1; i < Ziggurat::layers; ++i)
        CHECK(std::abs(ziggurat.width[i] * (ziggurat.height[i + 1] - ziggurat.height[i]) / area -
                       1) < 1e-8);
}

TEST(waits_are_exponential_into_the_tail) {
    Random random;
    random.start(1, 0);
    constexpr int draws = 8'000'000;
    std::vector<double> right(1000), stretched(1000);
    double far = 0;
    for (int i = 0; i < draws; ++i) {
        const double wait = random.exponential();
        ++right[size_t(-1000 * std::expm1(-wait))];
        ++stretched[size_t(-1000 * std::expm1(-1.01 * wait))];
        far += wait > 10;
    }
    CHECK(fits_equal_bins(right));
    CHECK(!fits_equal_bins(stretched));
    CHECK(std::abs(far - draws * std::exp(-10)) < 5 * std::sqrt(draws * std::exp(-10)));
}

TEST(large_bounds_have_no_bias) {
    Random random;
    random.start(2, 0);
    std::vector<double> remainders(3);
    for (int i = 0; i < 30'000; ++i) ++remainders[random.below(uint64_t{3} << 62) % 3];
    CHECK(fits_equal_bins(remainders));
}

TEST(neighbouring_streams_are_unrelated) {
    std::vector<double> by_copy(256), by_seed(256);
    Random a, b;
    const auto cell = [&] { return 16 * a.below(16) + b.below(16); };
    for (uint64_t i = 0; i < 30'000; ++i) {
        a.start(7, i), b.start(7, i + 1);
        ++by_copy[cell()];
        a.start(i, 1), b.start(i + 1, 0);
        ++by_seed[cell()];
    }
    CHECK(fits_equal_bins(by_copy));
    CHECK(fits_equal_bins(by_seed));
}

TEST(sum_tree_gives_each_leaf_exactly_its_weight) {
    for (uint32_t leaves : {1u, 2u, 8u, 9u, 64u, 65u, 1000u}) {
        SumTree tree(leaves);
        const auto weight = [](uint32_t leaf) { return double((leaf + 2) % 3); };
        for (uint32_t leaf = 0; leaf < leaves; ++leaf) {
            tree.set(leaf, weight(leaf));
            tree.add_up(tree.ancestors(std::vector{leaf}));
        }
        std::vector<double> hits(leaves);
        for (double point = 0; point <= tree.total(); ++point) {
            double target = point;
            const uint32_t leaf = tree.find(target);
            hits.at(leaf) += target < tree.leaf(leaf);
        }
        for (uint32_t leaf = 0; leaf < leaves; ++leaf) CHECK(hits[leaf] == weight(leaf));
    }
}
