#pragma once

#include <span>

#include "model/recipe.h"

namespace polysim {

// A lowered recipe's mean-field rate equations, for the free sites of each type and for a few sums
// over the chains that its radicals grow. They only judge whether a reactor is large enough, so all
// radicals count as one family, and a site's unit is taken to be an average one.
class RateEquations {
  public:
    // These follow the site types in the state.
    enum Sum : size_t {
        events,
        growth,   // units that radicals have added
        chains,   // that radicals have begun, less those that have combined
        live,     // units in the chains of the radicals
        squares,  // the sum over all chains of their length squared
        clock,
        fed_volume,
        sums,
    };

    // The reactor is `size` times the recipe's. With `has_few_radicals`, radicals end each other
    // sooner by the share that any one partner has in their fate.
    RateEquations(const Recipe& recipe, const std::vector<SiteType>& radicals, double size,
                  bool has_few_radicals);

    size_t types() const { return is_radical_.size(); }
    bool is_radical(size_t type) const { return is_radical_[type]; }

    // The state is followed by the sites of each type that have been charged or produced.
    size_t dimension() const { return 2 * types() + sums; }
    size_t at(Sum sum) const { return types() + sum; }
    size_t charged_at(SiteType type) const { return types() + sums + size_t(type); }
    void add(std::span<double> state, uint32_t species, double molecules) const;

    // Takes out the sites that the species carries, as if no other had those types.
    void remove(std::span<double> state, uint32_t species) const;

    struct Slopes {
        std::vector<double> of;
        // Only the stiff parts of the Jacobian: among the site types, by rows, and of `live`.
        std::vector<double> among_types;
        double live_decay;
        std::vector<double> use;  // by site type: how fast it is consumed
        // The radicals, times the ratio of all their ends to those by each other.
        double effective_radicals;
    };
    void differentiate(std::span<const double> state, Slopes& slopes) const;

  private:
    // A change to one type. If it comes from an activation map, it is only as likely as there are
    // sites of the type `needs` for each of the type `beside`.
    struct Effect {
        size_t type;
        double by;
        SiteType needs = no_site, beside = no_site;
    };
    struct Flow {
        double rate;
        size_t first;
        SiteType second = no_site;
        std::vector<Effect> effects{};
        int used = 0, made = 0;  // radicals
        int carried = 0;         // of those that are used, the ones whose chain goes on
        const Reaction* reaction = nullptr;
        // With a distance or a reverse, the rate is for a unit that has a site of this type near
        // it.
        SiteType near = no_site;
    };

    Flow flow_of(const Reaction& reaction) const;
    void add_tank(std::span<const double> state, Slopes& slopes) const;

    std::vector<double> rates_at(std::span<const double> state) const;  // by flow

    const Recipe& recipe_;
    const double size_;
    const bool has_few_radicals_;
    std::vector<bool> is_radical_;
    std::vector<Flow> flows_;
};

}  // namespace polysim
