#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace polysim {

using SiteType = int32_t;

// A recipe's rate laws, as one table of terms in which each reads only earlier ones.
struct Formulas {
    static constexpr int32_t none = -1;
    static constexpr size_t max_depth = 1000;

    enum class Operation : uint8_t {
        constant,     // `value`
        time,         //
        temperature,  // from `programme`
        fed_volume,   //
        sites,        // the free sites of the type `a`, times `value`
        conversion,   // of the types in `conversions[a]`
        first_size,   // of the reactants' molecules, in units
        second_size,  //
        distance,     //
        add,          // from here on, `a` and `b` are terms
        subtract,
        multiply,
        divide,
        power,
        least,
        most,
        exp,  // from here on, `b` is the same as `a`
        log,
        sqrt,
        positive,  // `a`, or not a number unless that is above 0
    };

    struct Term {
        Operation operation;
        uint32_t a = 0, b = 0;
        double value = 0;

        bool is_leaf() const { return operation < Operation::add; }
    };

    std::vector<Term> terms;
    std::vector<std::vector<SiteType>> conversions;
    std::vector<std::pair<double, double>> programme;     // (time, kelvin), by time
    std::vector<std::pair<uint32_t, std::string>> names;  // of terms, for messages
    int32_t volume = none;                                // its term, unless it is always 1

    // Throws std::invalid_argument unless every index is in range.
    void check(int32_t site_types) const;

    // By term: whether any of these needs it.
    std::vector<bool> needed_by(std::span<const uint32_t> roots) const;
};

// What a law may read of the reactants themselves.
struct Encounter {
    double first_size = 1, second_size = 1, distance = 1;
};

// Not a number at either end says that some value within the inputs' ranges may have none.
struct Interval {
    double low, high;
};

// These round alike on every processor.
double apply(Formulas::Operation operation, double a, double b);
Interval apply(Formulas::Operation operation, Interval a, Interval b);

// Straight lines between the points of a programme, and constant outside them.
double temperature_at(const Formulas& formulas, double time);
Interval temperature_within(const Formulas& formulas, Interval time);

}  // namespace polysim
