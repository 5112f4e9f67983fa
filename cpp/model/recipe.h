#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "model/formulas.h"

namespace polysim {

// A recipe as integer tables: amounts are molecules, and rates are per site or per pair of sites.

inline constexpr SiteType no_site = -1;
inline constexpr double never = std::numeric_limits<double>::max();

using Amounts = std::vector<std::pair<uint32_t, int64_t>>;  // (species, molecules)
using ActivationMap = std::vector<std::pair<SiteType, SiteType>>;

struct Species {
    std::string name;
    int64_t count = 0;
    double mass = 0;
    std::vector<SiteType> sites;
    uint16_t label = 0;  // what its units read in `node_species`
};

struct Reactant {
    SiteType site = no_site;
    SiteType becomes = no_site;
    ActivationMap activation_map;
};

struct Reaction {
    std::vector<Reactant> reactants;  // one or two
    double rate = 0;
    bool bonds = true;
    double mass_loss = 0;
    Amounts produces;
    int32_t law = Formulas::none;  // a term by which the rate is multiplied
    std::string name{};
};

struct Conversion {
    double fraction = 1;
    std::vector<SiteType> of;
};

struct Feed {
    Amounts add;
    double time = never;
    std::optional<Conversion> conversion;
    double duration = 0;
    double every = 0;  // a timed feed fires `repeat` times, this far apart
    uint32_t repeat = 1;
    double volume = 0;
    std::vector<uint32_t> remove{};  // species

    double time_of(uint32_t firing) const { return time + every * firing; }
};

struct Stop {
    double time = never;
    std::optional<uint64_t> events;
    std::optional<Conversion> conversion;
};

struct Recipe {
    int32_t site_types = 0;
    std::vector<Species> species;
    std::vector<Reaction> reactions;
    std::vector<Feed> feeds;
    Stop stop;
    Formulas formulas{};
    std::vector<double> group_masses{};  // by site type, or empty if none has a group
};

inline constexpr double least_rate = 1e-200, highest_rate = 1e200;  // or 0
inline constexpr size_t max_species = 32'768;
inline constexpr size_t max_reactions = 32'768;
inline constexpr size_t max_sites = 10'000;  // on one species

// The numbers in which recipes of one shape may differ, each in the order of its table.
struct Numbers {
    std::vector<int64_t> counts;
    std::vector<double> masses;
    std::vector<uint16_t> labels;
    std::vector<double> rates;
    std::vector<int64_t> fed;  // the amounts of all feeds in turn
    std::optional<double> stop_time, stop_conversion;
};

// A list that is empty, or a number that is absent, changes nothing. Throws std::invalid_argument
// if any other does not fit.
Recipe with_numbers(Recipe recipe, const Numbers& numbers);

// Throw std::invalid_argument unless every index and number is in range.
void check_tables(const Recipe& recipe);
void check_site_types(const Recipe& recipe, const std::vector<SiteType>& types);

}  // namespace polysim
