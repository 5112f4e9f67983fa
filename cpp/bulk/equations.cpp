#include "bulk/equations.h"

#include <algorithm>

namespace polysim {

RateEquations::RateEquations(const Recipe& recipe, const std::vector<SiteType>& radicals,
                             double size, bool has_few_radicals)
    : recipe_(recipe),
      size_(size),
      has_few_radicals_(has_few_radicals),
      is_radical_(recipe.site_types) {
    for (SiteType type : radicals) is_radical_[type] = true;
    const auto counts = [&](SiteType type) { return int(type != no_site && is_radical_[type]); };
    for (const Reaction& reaction : recipe.reactions) {
        const auto& reactants = reaction.reactants;
        const SiteType second = reactants.size() == 2 ? reactants[1].site : no_site;
        Flow flow{reaction.rate,
                  size_t(reactants[0].site),
                  second,
                  {},
                  reaction.produces,
                  0,
                  0,
                  0,
                  reaction.bonds,
                  reaction.law};
        if (second != no_site) flow.rate /= second == reactants[0].site ? 2 * size : size;
        for (const Reactant& reactant : reactants) {
            const auto turn = [&](SiteType from, SiteType to, SiteType needs) {
                flow.effects.push_back({size_t(from), -1, needs, reactant.site});
                if (to != no_site) flow.effects.push_back({size_t(to), +1, needs, reactant.site});
            };
            turn(reactant.site, reactant.becomes, no_site);
            int mapped = 0;
            for (const auto& [old_type, new_type] : reactant.activation_map) {
                turn(old_type, new_type, old_type);
                mapped |= counts(new_type);
            }
            flow.used += counts(reactant.site);
            flow.made += counts(reactant.becomes) + mapped;
            flow.carried += counts(reactant.site) & (counts(reactant.becomes) | mapped);
        }
        if (reaction.bonds) flow.carried = std::min(flow.used, flow.made);
        for (const auto& [species, molecules] : reaction.produces)
            for (SiteType type : recipe.species[species].sites) {
                flow.effects.push_back({size_t(type), double(molecules)});
                flow.made += counts(type) * int(std::min<int64_t>(molecules, 1000));
            }
        flows_.push_back(std::move(flow));
    }
}

void RateEquations::add(std::span<double> state, uint32_t species, double molecules) const {
    for (SiteType type : recipe_.species[species].sites) {
        state[size_t(type)] += molecules;
        state[charged_at(type)] += molecules;
    }
}

void RateEquations::remove(std::span<double> state, uint32_t species) const {
    for (SiteType type : recipe_.species[species].sites)
        if (!is_radical_[type]) state[charged_at(type)] -= std::exchange(state[size_t(type)], 0);
}

// A law that has no usable value counts as 0 here. The run itself reports it.
std::vector<double> RateEquations::rates_at(std::span<const double> state) const {
    using Operation = Formulas::Operation;
    const Formulas& formulas = recipe_.formulas;
    std::vector<double> values, rates;
    values.reserve(formulas.terms.size()), rates.reserve(flows_.size());
    const auto value_of = [&](const Formulas::Term& term) {
        switch (term.operation) {
            case Operation::constant:
                return term.value;
            case Operation::time:
                return state[at(clock)];
            case Operation::temperature:
                return temperature_at(formulas, state[at(clock)]);
            case Operation::fed_volume:
                return state[at(fed_volume)];
            case Operation::sites:
                return term.value * state[term.a] / size_;
            case Operation::conversion: {
                double left = 0, charged = 0;
                for (SiteType type : formulas.conversions[term.a])
                    left += state[size_t(type)], charged += state[charged_at(type)];
                return charged > 0 ? 1 - left / charged : 0;
            }
            default:
                return apply(term.operation, values[term.a], values[term.b]);
        }
    };
    for (const Formulas::Term& term : formulas.terms) values.push_back(value_of(term));
    for (const Flow& flow : flows_) {
        const double factor = flow.law == Formulas::none ? 1 : values[size_t(flow.law)];
        rates.push_back(factor >= 0 && factor <= highest_rate ? flow.rate * factor : 0);
    }
    return rates;
}

void RateEquations::differentiate(std::span<const double> state, Slopes& slopes) const {
    const size_t n = types();
    const auto partners = [&](const Flow& flow) {
        return flow.second == no_site ? 1 : state[size_t(flow.second)];
    };
    const auto ends_pair = [](const Flow& flow) { return flow.used == 2 && flow.made < 2; };
    const std::vector<double> rates = rates_at(state);
    const auto rate_of = [&](const Flow& flow) { return rates[size_t(&flow - flows_.data())]; };
    double radicals = 0, by_pairs = 0, all_ends = 0;
    for (size_t type = 0; type < n; ++type) radicals += is_radical_[type] * state[type];
    for (const Flow& flow : flows_) {
        const double lost =
            std::max(flow.used - flow.made, 0) * rate_of(flow) * state[flow.first] * partners(flow);
        all_ends += lost;
        if (ends_pair(flow)) by_pairs += lost;
    }
    slopes.effective_radicals = by_pairs > 0 ? radicals * (all_ends / by_pairs) : never;
    const double haste =
        has_few_radicals_ ? 1 + 0.5 / std::max(slopes.effective_radicals, 1e-100) : 1;
    const double length = radicals > 0 ? state[at(live)] / radicals : 0;

    auto& of = slopes.of;
    of.assign(dimension(), 0);
    slopes.use.assign(n, 0);
    slopes.among_types.assign(n * n, 0);
    double ending = 0;
    for (const Flow& flow : flows_) {
        const double rate = rate_of(flow) * (ends_pair(flow) ? haste : 1);
        const double flux = rate * state[flow.first] * partners(flow);
        for (const auto& [type, by, needs, beside] : flow.effects) {
            const bool is_sure = needs == no_site || state[size_t(needs)] >= state[size_t(beside)];
            const double change = is_sure ? by : by * state[size_t(needs)] / state[size_t(beside)];
            of[type] += change * flux;
            if (by < 0) slopes.use[type] -= change * flux;
            double* const row = &slopes.among_types[type * n];
            row[flow.first] += change * rate * partners(flow);
            if (flow.second != no_site) row[flow.second] += change * rate * state[flow.first];
        }
        for (const auto& [species, molecules] : flow.produces)
            for (SiteType type : recipe_.species[species].sites)
                of[charged_at(type)] += flux * double(molecules);

        const bool grows = flow.bonds && flow.carried > 0, combines = flow.bonds && flow.used == 2;
        of[at(events)] += flux;
        of[at(growth)] += grows * flux;
        of[at(chains)] += (flow.made - flow.carried - combines) * flux;
        of[at(squares)] += (grows * (2 * length + 1) + combines * 2 * length * length) * flux;
        ending += (flow.used - flow.carried) * flux;
    }
    of[at(clock)] = 1;
    of[at(live)] = of[at(growth)] - length * ending;
    slopes.live_decay = radicals > 0 ? ending / radicals : 0;
}

}  // namespace polysim
