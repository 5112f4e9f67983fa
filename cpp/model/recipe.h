#pragma once

#include <array>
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
    bool needs_map = false;  // it cannot react unless each entry of the map finds a site
};

// How a reaction is carried out, as `lowered` works it out.
struct Mechanism {
    enum class Action : uint8_t {
        plain,
        cut,       // the last reactant is half of a bond, which breaks
        exchange,  // likewise, but the first reactant's unit takes over that half
        arrive,
        leave,  // the reactant's whole molecule
    };

    Action action = Action::plain;
    std::optional<Reactant> partner{};                 // in a cut, the other half
    std::array<SiteType, 2> halves{no_site, no_site};  // of the bonds that `breaking` means
    bool is_reverse = false;

    // Factors on the rate, beside the law. The rate includes the bound of the second.
    std::vector<double> by_distance{};
    int32_t size_factor = Formulas::none;
    double most_size_factor = 1;
    bool reads_sizes = false;
    bool is_law_local = false;   // the law itself reads a size or the distance
    bool needs_largest = false;  // and has no good bound without the largest molecule's size

    bool is_flow() const { return action >= Action::arrive; }
};

// The bonds on which a reaction acts. Its reactants are then none, or one site. If it also `bonds`,
// it is an exchange, in which the unit that gains a site leaves.
struct Breaking {
    int32_t kind;
    std::array<SiteType, 2> ends;  // that the bond's first and second unit gain
};

struct Distance {
    uint32_t low, high;
    int32_t near = -1;  // the unit of a bond that must be the nearer one, if any
};

struct Reverse {
    double rate = 0;
    int32_t law = Formulas::none;
};

struct Reaction {
    std::vector<Reactant> reactants;  // one or two
    double rate = 0;
    bool bonds = true;
    double mass_loss = 0;
    Amounts produces;
    int32_t law = Formulas::none;  // a term by which the rate is multiplied
    std::string name{};
    int32_t kind = 0;       // of the bond that it makes
    bool is_noted = false;  // that kind does not follow from the two species, so graphs record it
    Reverse reverse{};
    std::optional<Breaking> breaking{};
    std::optional<Distance> distance{};
    Mechanism how{};
};

// Each molecule leaves at the rate 1 / `residence_time`.
struct Tank {
    double residence_time;
    std::vector<std::pair<uint32_t, double>> inflow;  // (species, molecules in that time)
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
    std::optional<Tank> tank{};

    // Set by `lowered`. The hidden site types come last, and the halves of bonds first among them.
    bool is_live = false;
    int32_t hidden_types = 0, half_types = 0;
    std::vector<SiteType>
        halves{};  // by twice the reaction, plus the side; none if it cannot break

    int32_t shown_types() const { return site_types - hidden_types; }
    bool is_half(SiteType type) const {
        return type >= shown_types() && type < shown_types() + half_types;
    }
};

inline constexpr double least_rate = 1e-200, highest_rate = 1e200;  // or 0
inline constexpr size_t max_species = 32'768;
inline constexpr size_t max_reactions = 32'768;
inline constexpr uint32_t max_distance = 100'000;
inline constexpr double max_units_in_molecule = 2e9;  // node numbers are int32
inline constexpr size_t max_sites = 10'000;           // on one species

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
