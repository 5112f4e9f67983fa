#include <doctest/doctest.h>

#include <cmath>
#include <numeric>

#include "kinetics/sum_tree.h"
#include "support/random.h"

using namespace polysim;

namespace {

// Within five standard deviations of the chi-square distribution's mean.
bool fits_equal_bins(const std::vector<double>& counts) {
    const auto bins = double(counts.size());
    const double expected = std::accumulate(counts.begin(), counts.end(), 0.0) / bins;
    REQUIRE(expected >= 100);
    double statistic = 0;
    for (double count : counts) statistic += (count - expected) * (count - expected) / expected;
    return std::abs(statistic - (bins - 1)) < 5 * std::sqrt(2 * (bins - 1));
}

}  // namespace

TEST_CASE("the logarithm is the c library's to the last digits") {
    for (double x = 1e-300; x < 1e300; x *= 1.37)
        REQUIRE(std::abs(logarithm(x) / std::log(x) - 1) < 1e-15);
    for (double gap = 0x1p-53; gap < 1; gap *= 1.5)
        REQUIRE(std::abs(logarithm(1 - gap) / std::log(1 - gap) - 1) < 1e-15);
}

TEST_CASE("waits are exponential into the tail") {
    Random random;
    random.start({1}, Use::picks);
    constexpr int draws = 4'000'000;
    std::vector<double> right(1000), stretched(1000);
    double far = 0;
    for (int i = 0; i < draws; ++i) {
        const double wait = random.exponential();
        ++right[size_t(-1000 * std::expm1(-wait))];
        ++stretched[size_t(-1000 * std::expm1(-1.015 * wait))];
        far += wait > 10;
    }
    REQUIRE(fits_equal_bins(right));
    REQUIRE(!fits_equal_bins(stretched));
    REQUIRE(std::abs(far - draws * std::exp(-10)) < 5 * std::sqrt(draws * std::exp(-10)));
}

TEST_CASE("a gamma variate is a sum of waits") {
    Random random;
    random.start({3}, Use::picks);
    for (uint64_t terms : {1, 7, 8, 9, 40}) {
        // The chance that a Poisson count of mean x stays below `terms` is uniform.
        const auto bin_of = [&](double x) {
            double sum = 0, term = std::exp(-x);
            for (uint64_t k = 1; k <= terms; term *= x / double(k++)) sum += term;
            return std::min<size_t>(size_t(100 * sum), 99);
        };
        std::vector<double> right(100), stretched(100);
        for (int i = 0; i < 200'000; ++i) {
            const double x = random.gamma(terms);
            ++right[bin_of(x)], ++stretched[bin_of(1.04 * x)];
        }
        REQUIRE(fits_equal_bins(right));
        REQUIRE(!fits_equal_bins(stretched));
    }
}

TEST_CASE("geometric variates have their mean however rare the failure") {
    Random random;
    random.start({4}, Use::picks);
    for (double failure : {0.9, 0.5, 1e-3, 3e-16, 1e-17}) {
        const Geometric trials(failure);
        double sum = 0;
        for (int i = 0; i < 100'000; ++i) sum += double(trials.draw(random, uint64_t{1} << 62));
        REQUIRE(std::abs(sum / 1e5 * failure - (1 - failure)) < 5 * std::sqrt((1 - failure) / 1e5));
    }
    REQUIRE((Geometric(0).draw(random, 99) == 99 && Geometric(1).draw(random, 99) == 0));
}

TEST_CASE("large bounds have no bias") {
    Random random;
    random.start({2}, Use::picks);
    std::vector<double> remainders(3);
    for (int i = 0; i < 30'000; ++i) ++remainders[random.below(uint64_t{3} << 62) % 3];
    REQUIRE(fits_equal_bins(remainders));
    std::ranges::fill(remainders, 0);
    for (int i = 0; i < 30'000; ++i)
        ++remainders[random.below(3u << 30, uint32_t(random.bits())) % 3];
    REQUIRE(fits_equal_bins(remainders));
}

TEST_CASE("neighbouring streams are unrelated") {
    const auto are_unrelated = [](auto start) {
        std::vector<double> cells(64);
        Random a, b;
        for (uint64_t i = 0; i < 8000; ++i) {
            start(a, b, i);
            ++cells[8 * a.below(8) + b.below(8)];
        }
        return fits_equal_bins(cells);
    };
    REQUIRE(are_unrelated([](Random& a, Random& b, uint64_t i) {
        a.start({7, 0, i}, Use::picks), b.start({7, 0, i + 1}, Use::picks);
    }));
    REQUIRE(are_unrelated([](Random& a, Random& b, uint64_t i) {
        a.start({i, 1, 0}, Use::picks), b.start({i + 1, 0, 0}, Use::picks);
    }));
    REQUIRE(are_unrelated([](Random& a, Random& b, uint64_t i) {
        a.start({7, i, 1}, Use::picks), b.start({7, i, 0}, Use::lanes);
    }));
}

TEST_CASE("sum tree gives each leaf exactly its weight") {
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
            uint32_t leaf;
            tree.find(1, &target, &leaf);
            hits.at(leaf) += target < tree.leaf(leaf);
        }
        for (uint32_t leaf = 0; leaf < leaves; ++leaf) REQUIRE(hits[leaf] == weight(leaf));
    }
}
