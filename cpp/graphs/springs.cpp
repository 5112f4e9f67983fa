#include "graphs/springs.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "support/errors.h"

namespace polysim {
namespace {

constexpr uint32_t nowhere = ~0u;
constexpr size_t most_solved_exactly = 600;  // beads; the work goes as their cube
constexpr double wanted_error = 0.005;
constexpr size_t fewest_samples = 12;

double dot(const std::vector<double>& a, const std::vector<double>& b) {
    return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

}  // namespace

void Springs::clear() {
    used_ = left_ = 0;
}

uint32_t Springs::add_bead(double units) {
    if (used_ == beads_.size()) beads_.emplace_back(), places_.push_back(nowhere);
    Bead& bead = beads_[used_];
    bead.ties.clear(), bead.units = bead.square = units;
    ++left_;
    return uint32_t(used_++);
}

void Springs::join(uint32_t a, uint32_t b) {
    if (a == b) return;
    for (const auto& [from, to] : {std::pair{a, b}, std::pair{b, a}}) {
        auto& ties = beads_[from].ties;
        const auto old = std::ranges::find(ties, to, &Tie::other);
        if (old == ties.end())
            ties.push_back({to, 1, 0});
        else
            old->stiffness += 1;
    }
}

double Springs::eliminate(uint32_t number, double units) {
    Bead& bead = beads_[number];
    double total = 0;
    for (const Tie& tie : bead.ties) total += tie.stiffness;
    for (const Tie& to : bead.ties) {
        Bead& neighbour = beads_[to.other];
        auto& ties = neighbour.ties;
        *std::ranges::find(ties, number, &Tie::other) = ties.back();
        ties.pop_back();
        const double share = to.stiffness / total;
        neighbour.units += bead.units * share;
        neighbour.square += (bead.square * share + 2 * to.square) * share;

        for (uint32_t i = 0; i < ties.size(); ++i) places_[ties[i].other] = i;
        for (const Tie& next : bead.ties) {
            if (&next == &to) continue;
            const uint32_t place = places_[next.other];
            Tie& tie = place == nowhere ? ties.emplace_back(Tie{next.other, 0, 0}) : ties[place];
            const double other_share = next.stiffness / total;
            tie.stiffness += to.stiffness * other_share;
            tie.square += (bead.square * share + to.square) * other_share + next.square * share;
        }
        for (const Tie& tie : ties) places_[tie.other] = nowhere;
    }
    bead.ties.clear();
    --left_;
    return (units * bead.square - bead.units * bead.units) / total;
}

double Springs::eliminate_up_to(size_t most, double units, const Poll& poll) {
    double sum = 0;
    for (uint32_t first = 0; first < used_; ++first) {
        if (first % 65536 == 65535) poll(1.0);
        for (waiting_.push_back(first); !waiting_.empty();) {
            const uint32_t bead = waiting_.back();
            waiting_.pop_back();
            const auto& ties = beads_[bead].ties;
            if (ties.empty() || ties.size() > most) continue;
            for (const Tie& tie : ties)
                if (tie.other < first) waiting_.push_back(tie.other);
            sum += eliminate(bead, units);
        }
    }
    return sum;
}

// By bead, its number among those that are left.
std::vector<uint32_t> Springs::number_rest() const {
    std::vector<uint32_t> numbers(used_);
    uint32_t count = 0;
    for (uint32_t b = 0; b < used_; ++b) numbers[b] = count, count += !beads_[b].ties.empty();
    require(count == left_, "a graph is not connected");
    return numbers;
}

// The same eliminations on full matrices, whose lower halves are used.
double Springs::solve_rest(double units) {
    const std::vector<uint32_t> numbers = number_rest();
    const size_t n = left_;
    std::vector<double> stiffness(n * n), squares(n * n), weights(n);
    for (uint32_t b = 0; b < used_; ++b) {
        const size_t row = numbers[b];
        for (const Tie& tie : beads_[b].ties) {
            stiffness[row * n + numbers[tie.other]] = tie.stiffness;
            squares[row * n + numbers[tie.other]] = tie.square;
            squares[row * n + row] = beads_[b].square, weights[row] = beads_[b].units;
        }
    }
    double sum = 0;
    for (size_t v = n - 1; v > 0; --v) {
        const double *const ties = &stiffness[v * n], *const own = &squares[v * n];
        const double total = std::accumulate(ties, ties + v, 0.0);
        require(total > 0, "a graph is not connected");
        sum += (units * own[v] - weights[v] * weights[v]) / total;
        for (size_t j = 0; j < v; ++j) {
            if (ties[j] == 0) continue;
            const double share = ties[j] / total, factor = (own[v] * share + own[j]) / total;
            weights[j] += weights[v] * share;
            double *const row = &stiffness[j * n], *const square = &squares[j * n];
            for (size_t k = 0; k <= j; ++k)
                row[k] += share * ties[k], square[k] += factor * ties[k] + share * own[k];
        }
    }
    return sum;
}

// Pulls at each spring at random, and lets the network settle by conjugate gradients.
double Springs::sample_rest(double units, double known, const Poll& poll) {
    const std::vector<uint32_t> numbers = number_rest();
    std::vector<double> weights, squares;
    for (uint32_t b = 0; b < used_; ++b) {
        if (beads_[b].ties.empty()) continue;
        weights.push_back(beads_[b].units), squares.push_back(beads_[b].square);
    }
    struct Spring {
        uint32_t a, b;
        double stiffness, square;
    };
    std::vector<Spring> springs;
    std::vector<double> totals(left_);
    for (uint32_t b = 0; b < used_; ++b)
        for (const Tie& tie : beads_[b].ties) {
            totals[numbers[b]] += tie.stiffness;
            if (b < tie.other)
                springs.push_back({numbers[b], numbers[tie.other], tie.stiffness, tie.square});
        }

    std::mt19937_64 signs;  // whose sequence the standard fixes
    std::vector<double> place, force, way, response(left_);
    double sum = 0, sum_of_squares = 0;
    for (size_t samples = 1;; ++samples) {
        place.assign(left_, 0), force = way = place;
        for (const Spring& spring : springs) {
            const double pull = std::sqrt(spring.stiffness) * (signs() & 1 ? 1 : -1);
            force[spring.a] += pull, force[spring.b] -= pull;
        }
        for (double first = 0, last = 0;;) {
            poll(1.0);
            double now = 0;
            for (size_t i = 0; i < left_; ++i) now += force[i] * force[i] / totals[i];
            if (first == 0) first = last = now;
            if (!(now > 1e-8 * first)) break;
            for (size_t i = 0; i < left_; ++i) way[i] = force[i] / totals[i] + now / last * way[i];
            std::ranges::fill(response, 0);
            for (const Spring& spring : springs) {
                const double pull = spring.stiffness * (way[spring.a] - way[spring.b]);
                response[spring.a] += pull, response[spring.b] -= pull;
            }
            const double step = (last = now) / dot(way, response);
            for (size_t i = 0; i < left_; ++i)
                place[i] += step * way[i], force[i] -= step * response[i];
        }
        double square = 0;
        for (size_t i = 0; i < left_; ++i) square += squares[i] * place[i] * place[i];
        for (const Spring& spring : springs)
            square += 2 * spring.square * place[spring.a] * place[spring.b];
        const double centre = dot(weights, place), value = units * square - centre * centre;
        sum += value, sum_of_squares += value * value;
        const double n = double(samples), mean = sum / n;
        const double variance = (sum_of_squares / n - mean * mean) / std::max(n - 1, 1.0);
        const double allowed = wanted_error * (known + mean);
        if (samples >= fewest_samples && !(variance > allowed * allowed)) return mean;
    }
}

double Springs::pair_sum(double units, double known, const Poll& poll) {
    // Up to three ties, an elimination adds no springs.
    for (const size_t most : {2, 3})
        if (left_ > 1) known += eliminate_up_to(most, units, poll);
    if (left_ > most_solved_exactly) return known + sample_rest(units, known, poll);
    for (const size_t most : {4, 6})
        if (left_ > 32) known += eliminate_up_to(most, units, poll);
    return left_ > 1 ? known + solve_rest(units) : known;
}

}  // namespace polysim
