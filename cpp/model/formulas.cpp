#include "model/formulas.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "support/errors.h"
#include "vectors/logarithm.h"

namespace polysim {
namespace {

using Operation = Formulas::Operation;

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double no_number = std::numeric_limits<double>::quiet_NaN();
constexpr Interval unknown{no_number, no_number};

// The C library's rounds differently from one processor to the next.
double exponential(double x) {
    if (!(std::abs(x) < 708)) return x > 0 ? infinity : x < 0 ? 0 : x;
    const auto whole = int64_t(x * 1.4426950408889634 + (x < 0 ? -0.5 : 0.5));
    const double r =
        x - double(whole) * 0.693147180369123816490 - double(whole) * 1.9082149292705877e-10;
    const double r2 = r * r;
    const double even =
        1 + r2 * (1. / 2 +
                  r2 * (1. / 24 + r2 * (1. / 720 +
                                        r2 * (1. / 40320 + r2 * (1. / 3628800 + r2 / 479001600)))));
    const double odd =
        1 + r2 * (1. / 6 + r2 * (1. / 120 + r2 * (1. / 5040 + r2 * (1. / 362880 + r2 / 39916800))));
    return (even + r * odd) * std::bit_cast<double>(uint64_t(whole + 1023) << 52);
}

double natural_log(double x) {
    if (!(x > 0 && x < infinity)) return x == 0 ? -infinity : x > 0 ? x : no_number;
    constexpr double lift = 0x1p60, log_of_lift = 60 * 0.6931471805599453;
    return x < 1e-300 ? logarithm_of<uint64_t>(x * lift) - log_of_lift : logarithm_of<uint64_t>(x);
}

bool is_whole(double x) {
    return std::abs(x) < 1e15 && x == double(int64_t(x));
}

double power(double base, double exponent) {
    if (std::isnan(base)) return base;
    if (!is_whole(exponent)) return exponential(exponent * natural_log(base));
    double product = 1;
    for (auto left = uint64_t(std::abs(exponent)); left; left >>= 1, base *= base)
        if (left & 1) product *= base;
    return exponent < 0 ? 1 / product : product;
}

Interval hull(double a, double b, double c, double d) {
    if (std::isnan(a) || std::isnan(b) || std::isnan(c) || std::isnan(d)) return unknown;
    return {std::min({a, b, c, d}), std::max({a, b, c, d})};
}

Interval product(Interval a, Interval b) {
    return hull(a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high);
}

Interval quotient(Interval a, Interval b) {
    if (b.low < 0 && b.high >= 0) return unknown;
    const double low = b.low + 0.0, high = b.high + 0.0;  // never -0
    return hull(a.low / low, a.low / high, a.high / low, a.high / high);
}

Interval power(Interval base, Interval exponent) {
    const Interval corners = hull(power(base.low, exponent.low), power(base.low, exponent.high),
                                  power(base.high, exponent.low), power(base.high, exponent.high));
    if (base.low >= 0) return corners;
    if (exponent.low != exponent.high || !is_whole(exponent.low)) return unknown;
    if (base.high < 0) return corners;
    return exponent.low < 0 ? unknown : Interval{std::min(corners.low, 0.0), corners.high};
}

}  // namespace

double apply(Operation operation, double a, double b) {
    switch (operation) {
        case Operation::add:
            return a + b;
        case Operation::subtract:
            return a - b;
        case Operation::multiply:
            return a * b;
        case Operation::divide:
            return a / (b + 0.0);
        case Operation::power:
            return power(a, b);
        case Operation::least:
            return a < b || std::isnan(a) ? a : b;
        case Operation::most:
            return a > b || std::isnan(a) ? a : b;
        case Operation::exp:
            return exponential(a);
        case Operation::log:
            return natural_log(a);
        case Operation::sqrt:
            return std::sqrt(a);
        case Operation::positive:
            return a > 0 ? a : no_number;
        default:
            throw std::invalid_argument("the operation has no operand");
    }
}

Interval apply(Operation operation, Interval a, Interval b) {
    if (std::isnan(a.low) || std::isnan(a.high) || std::isnan(b.low) || std::isnan(b.high))
        return unknown;
    switch (operation) {
        case Operation::add:
            return {a.low + b.low, a.high + b.high};
        case Operation::subtract:
            return {a.low - b.high, a.high - b.low};
        case Operation::multiply:
            return product(a, b);
        case Operation::divide:
            return quotient(a, b);
        case Operation::power:
            return power(a, b);
        // The rest never fall as an operand grows.
        default:
            return {apply(operation, a.low, b.low), apply(operation, a.high, b.high)};
    }
}

double temperature_at(const Formulas& formulas, double time) {
    const auto& points = formulas.programme;
    const auto next = std::ranges::upper_bound(points, time, {}, &std::pair<double, double>::first);
    if (next == points.begin()) return next->second;
    const auto [start, kelvin] = next[-1];
    if (next == points.end()) return kelvin;
    return kelvin + (next->second - kelvin) * ((time - start) / (next->first - start));
}

Interval temperature_within(const Formulas& formulas, Interval time) {
    const double first = temperature_at(formulas, time.low),
                 last = temperature_at(formulas, time.high);
    Interval range{std::min(first, last), std::max(first, last)};
    const auto& points = formulas.programme;
    for (auto point =
             std::ranges::upper_bound(points, time.low, {}, &std::pair<double, double>::first);
         point != points.end() && point->first <= time.high; ++point)
        range = {std::min(range.low, point->second), std::max(range.high, point->second)};
    return range;
}

void Formulas::check(int32_t site_types) const {
    std::vector<size_t> depths;
    for (const Term& term : terms) {
        const size_t earlier = depths.size();
        require(term.operation <= Operation::positive, "unknown operation");
        require(term.is_leaf() || (term.a < earlier && term.b < earlier),
                "a term reads a later one");
        require(term.operation != Operation::sites || term.a < uint32_t(site_types),
                "site type out of range");
        require(term.operation != Operation::conversion || term.a < conversions.size(),
                "conversion out of range");
        require(term.operation != Operation::temperature || !programme.empty(),
                "there is no temperature programme");
        depths.push_back(term.is_leaf() ? 1 : 1 + std::max(depths[term.a], depths[term.b]));
        require(depths.back() <= max_depth, "a formula is too deep");
    }
    require(std::ranges::is_sorted(programme, {}, &std::pair<double, double>::first),
            "the programme must ascend");
    for (const auto& [term, name] : names) require(term < terms.size(), "name out of range");
    require(volume >= none && volume < int64_t(terms.size()), "volume out of range");
}

std::vector<bool> Formulas::needed_by(std::span<const uint32_t> roots) const {
    std::vector<bool> is_needed(terms.size());
    for (uint32_t root : roots) is_needed[root] = true;
    for (size_t t = terms.size(); t-- > 0;)
        if (is_needed[t] && !terms[t].is_leaf())
            is_needed[terms[t].a] = is_needed[terms[t].b] = true;
    return is_needed;
}

}  // namespace polysim
