#include "bulk/equations.h"

#include <algorithm>
#include <numeric>

namespace polysim {

RateEquations::RateEquations(const Recipe& recipe, const std::vector<SiteType>& radicals,
                             double size, bool has_few_radicals)
    : recipe_(recipe),
      size_(size),
      has_few_radicals_(has_few_radicals),
      is_radical_(recipe.site_types) {
    for (SiteType type : radicals) is_radical_[type] = true;
    for (const Reaction& reaction : recipe.reactions)
        if (!reaction.reactants.empty() && !reaction.how.is_flow())
            flows_.push_back(flow_of(reaction));
}

RateEquations::Flow RateEquations::flow_of(const Reaction& reaction) const {
    const auto counts = [&](SiteType type) { return int(type != no_site && is_radical_[type]); };
    std::vector<Reactant> reactants = reaction.reactants;
    Flow flow{reaction.rate, size_t(reactants[0].site)};
    flow.reaction = &reaction;
    if (reaction.distance) {
        const auto& weights = reaction.how.by_distance;
        flow.rate *= std::accumulate(weights.begin(), weights.end(), 0.0);
        flow.near = reactants[1].site;
    } else if (reactants.size() == 2) {
        flow.second = reactants[1].site;
        flow.rate /= flow.second == reactants[0].site ? 2 * size_ : size_;
    } else if (reactants[0].needs_map && !reactants[0].activation_map.empty()) {
        flow.first = size_t(reactants[0].activation_map[0].first);
        flow.near = reactants[0].site;
    }
    if (reaction.how.partner) reactants.push_back(*reaction.how.partner);
    for (const Reactant& reactant : reactants) {
        const auto turn = [&](SiteType from, SiteType to, SiteType needs) {
            flow.effects.push_back({size_t(from), -1, needs, reactant.site});
            if (to != no_site) flow.effects.push_back({size_t(to), +1, needs, reactant.site});
        };
        turn(reactant.site, reactant.becomes, no_site);
        int mapped = 0;
        for (const auto& [old_type, new_type] : reactant.activation_map) {
            turn(old_type, new_type, reactant.needs_map ? no_site : old_type);
            mapped |= counts(new_type);
            flow.used += reactant.needs_map * counts(old_type);
        }
        flow.used += counts(reactant.site);
        flow.made += counts(reactant.becomes) + mapped;
        flow.carried += counts(reactant.site) & (counts(reactant.becomes) | mapped);
    }
    // A radical that moves within its molecule keeps its chain.
    if (reaction.bonds || reaction.how.is_reverse || (reaction.distance && !reaction.breaking))
        flow.carried = std::min(flow.used, flow.made);
    for (const auto& [species, molecules] : reaction.produces)
        for (SiteType type : recipe_.species[species].sites) {
            flow.effects.push_back({size_t(type), double(molecules)});
            flow.made += counts(type) * int(std::min<int64_t>(molecules, 1000));
        }
    return flow;
}

void RateEquations::add_tank(std::span<const double> state, Slopes& slopes) const {
    const double rate = 1 / recipe_.tank->residence_time;
    for (size_t i = 0; i < dimension(); ++i)
        if (i != at(events) && i != at(clock) && i != at(fed_volume))
            slopes.of[i] -= rate * state[i];
    for (size_t type = 0; type < types(); ++type) {
        slopes.among_types[type * types() + type] -= rate;
        slopes.use[type] += rate * state[type];
    }
    for (const auto& [species, molecules] : recipe_.tank->inflow) {
        add(slopes.of, species, rate * size_ * molecules);
        for (SiteType type : recipe_.species[species].sites)
            slopes.of[at(chains)] += is_radical_[type] * rate * size_ * molecules;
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
    double radicals = 0;
    for (size_t type = 0; type < types(); ++type) radicals += is_radical_[type] * state[type];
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
            case Operation::first_size:
            case Operation::second_size:
                return 1 + (radicals > 0 ? state[at(live)] / radicals : 0);
            case Operation::distance:
                return 1.0;
            default:
                return apply(term.operation, values[term.a], values[term.b]);
        }
    };
    for (const Formulas::Term& term : formulas.terms) values.push_back(value_of(term));
    for (const Flow& flow : flows_) {
        const Mechanism& how = flow.reaction->how;
        double factor = 1 / how.most_size_factor;
        for (int32_t term : {flow.reaction->law, how.size_factor})
            if (term != Formulas::none) factor *= values[size_t(term)];
        if (flow.near != no_site) {
            const double places = how.is_reverse ? state[flow.first] : state[at(growth)];
            factor *= std::min(1.0, state[size_t(flow.near)] / std::max(places, 1e-300));
        }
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
        for (const auto& [species, molecules] : flow.reaction->produces)
            for (SiteType type : recipe_.species[species].sites)
                of[charged_at(type)] += flux * double(molecules);

        const bool bonds = flow.reaction->bonds, combines = bonds && flow.used == 2;
        const int grows = flow.carried > 0 ? bonds - flow.reaction->how.is_reverse : 0;
        of[at(events)] += flux;
        of[at(growth)] += grows * flux;
        of[at(chains)] += (flow.made - flow.carried - combines) * flux;
        of[at(squares)] += (grows * (2 * length + grows) + combines * 2 * length * length) * flux;
        ending += (flow.used - flow.carried) * flux;
    }
    of[at(clock)] = 1;
    of[at(live)] = of[at(growth)] - length * ending;
    slopes.live_decay = radicals > 0 ? ending / radicals : 0;
    if (recipe_.tank) add_tank(state, slopes);
}

}  // namespace polysim
