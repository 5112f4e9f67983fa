#include "model/model.h"

#include <algorithm>
#include <map>

#include "model/states.h"
#include "support/errors.h"

namespace polysim {
namespace {

// Counter to a non-zero amount.
using Weights = std::map<uint32_t, int32_t>;

void add(Weights& weights, uint32_t counter, int32_t by) {
    if ((weights[counter] += by) == 0) weights.erase(counter);
}

Weights plus(Weights weights, const Weights& other, int32_t sign) {
    for (const auto& [counter, by] : other) add(weights, counter, sign * by);
    return weights;
}

class Compiler {
  public:
    explicit Compiler(Model& model)
        : model_(model),
          machine_(model.recipe),
          weights_(machine_.states.size()),
          sides_(model.recipe.site_types) {}

    void compile() {
        new_counters(2);
        model_.moves.emplace_back();
        for (const State& state : machine_.states) model_.pool_species.push_back(state.species);
        for (SiteType type = 0; type < model_.recipe.site_types; ++type) count_sites(type);
        for (const Reaction& reaction : model_.recipe.reactions) add_channel(reaction);
        for (uint32_t r = 0; r < model_.channels.size(); ++r) add_moves(r);
        for (size_t s = 0; s < model_.recipe.species.size(); ++s) {
            auto& charge = model_.charges.emplace_back();
            for (const auto& [counter, by] : weights_[s]) charge.push_back({counter, by});
        }
        for (const Reaction& reaction : model_.recipe.reactions) mark_rising(reaction.produces);
        for (const Feed& feed : model_.recipe.feeds) mark_rising(feed.add);
    }

  private:
    uint32_t new_counters(size_t count) {
        const size_t first = model_.dependents.size();
        model_.dependents.resize(first + count);
        model_.first_subgroup.resize(first + count);
        model_.can_rise.resize(first + count);
        return uint32_t(first);
    }

    void count_sites(SiteType type) {
        auto& carriers = model_.carriers.emplace_back();
        for (uint32_t pool : machine_.carriers[type])
            carriers.push_back({pool, machine_.states[pool].count(type)});
        Side& side = sides_[type];
        if (!machine_.roles[type].empty()) {
            side.counter = new_counters(1);
            side.is_fixed = carriers.size() == 1 && !is_bonded(carriers[0].pool);
            for (Carrier carrier : carriers)
                add(weights_[carrier.pool], side.counter, carrier.sites);
            group_carriers(carriers, side);
            // As in step growth. A search that stops early would mispredict at most events.
            const bool has_many_sites = !carriers.empty() && carriers.back().sites > 1;
            if (has_many_sites && carriers.size() <= 4) side.rivals = uint8_t(carriers.size());
        }
        model_.site_counters.push_back(side.counter);
    }

    // Groups of 16 pools, and groups of 16 groups, keep the search for a site's pool short.
    void group_carriers(const std::vector<Carrier>& carriers, Side& side) {
        for (size_t span = Model::group_size; span < carriers.size(); span *= Model::group_size) {
            const uint32_t groups = uint32_t((carriers.size() + span - 1) / span);
            const uint32_t first = new_counters(groups);
            for (size_t i = 0; i < carriers.size(); ++i)
                add(weights_[carriers[i].pool], first + uint32_t(i / span), carriers[i].sites);
            for (uint32_t g = 0; g < groups; ++g)
                model_.first_subgroup[first + g] = side.first_group + g * Model::group_size;
            side.first_group = first;
            ++side.levels;
        }
    }

    // Ordered pairs of two different sites, of types a and b, on one unit.
    uint32_t within_unit_counter(SiteType a, SiteType b) {
        const auto [entry, is_new] = within_unit_.try_emplace(std::minmax(a, b), 0);
        if (!is_new) return entry->second;
        for (Carrier carrier : model_.carriers[a]) {
            const int32_t pairs =
                carrier.sites * (machine_.states[carrier.pool].count(b) - (a == b));
            if (pairs == 0) continue;
            if (entry->second == Model::always_zero) entry->second = new_counters(1);
            add(weights_[carrier.pool], entry->second, pairs);
        }
        return entry->second;
    }

    void add_channel(const Reaction& reaction) {
        const SiteType first = reaction.reactants.front().site;
        const SiteType last = reaction.reactants.back().site;
        Channel channel;
        channel.is_pair = reaction.reactants.size() == 2;
        channel.is_like = channel.is_pair && first == last;
        channel.rate = channel.is_like ? reaction.rate / 2 : reaction.rate;
        channel.bonds = reaction.bonds;
        channel.produces = !reaction.produces.empty();
        channel.sides = {sides_[first], sides_[last]};
        if (channel.is_pair)
            channel.within_unit = within_unit_counter(first, last);
        else
            channel.sides[1].counter = Model::always_one;
        // Telling whether two sites share a unit needs to know which molecules they are on.
        if (channel.is_like || channel.within_unit != Model::always_zero)
            channel.sides[0].is_fixed = channel.sides[1].is_fixed = false;

        const auto number = uint32_t(model_.channels.size());
        for (uint32_t counter :
             {channel.sides[0].counter, channel.sides[1].counter, channel.within_unit}) {
            auto& dependents = model_.dependents[counter];
            if (counter > Model::always_one && (dependents.empty() || dependents.back() != number))
                dependents.push_back(number);
        }
        model_.channels.push_back(channel);
    }

    // What all moves of a side change alike goes to the channel. There the two sides often
    // cancel, as when one chain end is used and another is made.
    void add_moves(uint32_t r) {
        Weights certain;
        const Reaction& reaction = model_.recipe.reactions[r];
        const auto& reactants = reaction.reactants;
        for (uint32_t side = 0; side < reactants.size(); ++side) {
            const auto& carriers = model_.carriers[reactants[side].site];
            const auto target = [&](uint32_t pool) { return machine_.next[pool].at({r, side}); };
            std::vector<Weights> effects;
            for (Carrier carrier : carriers)
                effects.push_back(plus(weights_[target(carrier.pool)], weights_[carrier.pool], -1));
            const Weights shared = shared_part(effects);
            certain = plus(certain, shared, +1);

            model_.channels[r].sides[side].first_move = uint32_t(model_.moves.size());
            for (size_t i = 0; i < carriers.size(); ++i) {
                const uint32_t from = carriers[i].pool, to = target(from);
                const bool is_first_bond = reaction.bonds && !is_bonded(from);
                model_.moves.push_back(
                    {from, to, uint32_t(carriers[i].sites), store(plus(effects[i], shared, -1)), r,
                     is_first_bond ? addition(from, side, reaction.mass_loss) : uint16_t{0},
                     reaction.bonds, is_bonded(from), is_bonded(to) && !machine_.next[to].empty()});
            }
        }
        model_.channels[r].changes = store(certain);
    }

    uint16_t addition(uint32_t pool, uint32_t side, double mass_loss) {
        const auto number = uint16_t(model_.pool_species[pool]);
        const auto [entry, is_new] =
            additions_.try_emplace({number, side, mass_loss}, uint16_t(additions_.size()));
        if (additions_.size() > 65'536)
            throw RunError("reactions: too many combinations of species and mass_loss");
        const Species& species = model_.recipe.species[number];
        if (is_new)
            model_.additions.push_back({number, species.label, side == 1, species.mass, mass_loss});
        return entry->second;
    }

    static Weights shared_part(const std::vector<Weights>& effects) {
        Weights shared = effects.empty() ? Weights{} : effects[0];
        for (const Weights& effect : effects)
            std::erase_if(shared, [&](const auto& change) {
                const auto found = effect.find(change.first);
                return found == effect.end() || found->second != change.second;
            });
        return shared;
    }

    Range store(const Weights& changes) {
        const auto begin = uint32_t(model_.changes.size());
        for (const auto& [counter, by] : changes) {
            model_.changes.push_back({counter, by});
            if (by > 0) model_.can_rise[counter] = true;
        }
        return {begin, uint32_t(model_.changes.size())};
    }

    void mark_rising(const Amounts& amounts) {
        for (const auto& [species, molecules] : amounts)
            for (Change change : model_.charges[species]) model_.can_rise[change.counter] = true;
    }

    bool is_bonded(uint32_t pool) const { return model_.pool_species[pool] == State::bonded; }

    Model& model_;
    const StateMachine machine_;
    std::vector<Weights> weights_;  // by pool
    std::vector<Side> sides_;       // by site type
    std::map<std::pair<SiteType, SiteType>, uint32_t> within_unit_;
    std::map<std::tuple<uint16_t, uint32_t, double>, uint16_t> additions_;
};

}  // namespace

Model::Model(Recipe tables) : recipe(std::move(tables)) {
    check_tables(recipe);
    Compiler(*this).compile();
}

}  // namespace polysim
