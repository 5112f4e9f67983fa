#include "model/model.h"

#include <algorithm>
#include <map>

#include "model/lowering.h"
#include "support/errors.h"

namespace polysim {
namespace {

// Channels beyond one for each reaction. All must have 16-bit numbers, with room to spare.
constexpr size_t max_extra_channels = 4096;
// A site type on more pools than this gets a counter, so that reading it stays quick.
constexpr size_t max_summed_pools = 64;

// Counter to a non-zero amount.
using Weights = std::map<uint32_t, int32_t>;

void add(Weights& weights, uint32_t counter, int32_t by) {
    if ((weights[counter] += by) == 0) weights.erase(counter);
}

Weights plus(Weights weights, const Weights& other, int32_t sign) {
    for (const auto& [counter, by] : other) add(weights, counter, sign * by);
    return weights;
}

Weights shared_part(const std::vector<Weights>& effects) {
    Weights shared = effects.empty() ? Weights{} : effects[0];
    for (const Weights& effect : effects)
        std::erase_if(shared, [&](const auto& change) {
            const auto found = effect.find(change.first);
            return found == effect.end() || found->second != change.second;
        });
    return shared;
}

class Compiler {
  public:
    Compiler(Model& model, Limits limits)
        : model_(model),
          recipe_(model.recipe),
          limits_(limits),
          machine_(model.recipe, limits.max_listed),
          weights_(machine_.states.size()),
          site_counters_(model.recipe.site_types) {}

    void compile() {
        note_needs();
        add_pools();
        add_free_sites();
        choose_direction();
        // All counters must exist before any move works out how it changes them.
        const std::vector<bool> is_searched = count_sites();
        model_.moves.emplace_back();
        for (uint32_t r = 0; r < recipe_.reactions.size(); ++r) {
            const Reaction& reaction = recipe_.reactions[r];
            if (!(reaction.rate > 0)) continue;
            if (reaction.distance || reaction.reactants.empty())
                add_without_pools(r);
            else
                is_searched[r] ? add_searched(r) : add_pairs(r);
        }
        const auto is_local = [](const Reaction& reaction) { return reaction.how.is_law_local; };
        if (!model_.tries_all && std::ranges::none_of(recipe_.reactions, is_local)) find_reverses();

        for (uint32_t pool : model_.untouched) {
            auto& charge = model_.charges.emplace_back();
            for (const auto& [counter, by] : weights_[pool]) charge.push_back({counter, by});
        }
        for (const Reaction& reaction : recipe_.reactions) mark_rising(reaction.produces);
        add_weights();
        recipe_.is_live ? prepare_live() : find_unzipping();
    }

  private:
    struct SiteCounter {
        uint32_t counter = Model::always_zero;
        Side side;
    };

    uint32_t new_counters(size_t count) {
        const size_t first = model_.dependents.size();
        model_.dependents.resize(first + count);
        model_.first_subgroup.resize(first + count);
        model_.can_rise.resize(first + count);
        return uint32_t(first);
    }

    int32_t sites_on(uint32_t pool, SiteType type) const {
        return machine_.states[pool].count(type);
    }

    void note_needs() {
        for (const Reaction& reaction : recipe_.reactions) {
            model_.noted_kinds.push_back(reaction.is_noted ? reaction.kind : -1);
            model_.notes_kinds |= reaction.is_noted;
            model_.tries_all |=
                reaction.rate > 0 && (reaction.distance || reaction.how.needs_largest);
        }
    }

    // Only the pools that some channel picks from list their units.
    void prepare_live() {
        for (Pool& pool : model_.pools) pool.is_stored = false;
        for (size_t m = 1; m < model_.moves.size(); ++m) {
            const Move& move = model_.moves[m];
            if (Pool& pool = model_.pools[move.from]; move.to != Model::no_pool)
                pool.is_stored = pool.species == State::listed;
        }
        model_.states = machine_.states;
        for (const auto& next : machine_.next)
            model_.transitions.emplace_back(next.begin(), next.end());
        const auto needs_largest = [&](const Route& route) {
            return recipe_.reactions[route.reaction].how.needs_largest;
        };
        if (std::ranges::any_of(model_.routes, needs_largest)) model_.largest = new_counters(1);
        if (model_.tries_channels) model_.can_rise.assign(model_.counters(), true);
    }

    // Every unit that a chain has grown must come from the one reversible channel, and leave the
    // unit before it as that channel's own pool has it.
    void find_unzipping() {
        if (!model_.tries_channels) return;
        std::vector<uint32_t> growing, reversible, reverses;
        for (uint32_t c = 0; c < model_.routes.size(); ++c) {
            const Route& route = model_.routes[c];
            const Reaction& reaction = recipe_.reactions[route.reaction];
            const auto grows = [&](Side side) { return model_.moves[side.first_move].letter >= 0; };
            if (std::ranges::any_of(route.sides, grows)) growing.push_back(c);
            if (reaction.reverse.rate > 0) reversible.push_back(c);
            if (reaction.how.is_reverse && !reaction.how.reads_sizes) reverses.push_back(c);
        }
        if (growing.size() != 1 || growing != reversible || reverses.size() != 1) return;
        const Channel& forth = model_.channels[growing[0]];
        const auto sides = model_.routes[growing[0]].sides;
        const Move& holder = model_.moves[sides[model_.letters_come_first].first_move];
        const Move& monomer = model_.moves[sides[!model_.letters_come_first].first_move];
        if (!forth.is_simple || holder.from != monomer.to || model_.pools[holder.to].is_stored)
            return;
        Weights undone;
        for (const auto [counter, by] : model_.changes_in(forth.all_changes))
            add(undone, counter, -by);
        Channel& back = model_.channels[reverses[0]];
        back.all_changes = store(undone);
        std::ranges::copy(model_.changes_in(back.all_changes), back.changes.begin());
        model_.zipping = growing[0], model_.unzipping = reverses[0];
    }

    void add_pools() {
        new_counters(Model::first_pool + machine_.states.size());
        for (uint32_t p = 0; p < machine_.states.size(); ++p) {
            const State& state = machine_.states[p];
            model_.pools.push_back(
                {state.species, state.species == State::listed && !machine_.next[p].empty()});
            if (state.species >= 0 || !state.sites.empty()) weights_[p][Model::first_pool + p] = 1;
        }
        model_.untouched = machine_.untouched;
        model_.can_bond = machine_.can_bond;
    }

    // Sites that no reaction touches follow from the species, so their units need no pool.
    void add_free_sites() {
        std::vector<bool> is_touched(recipe_.site_types);
        const auto touch = [&](SiteType type) {
            if (type != no_site) is_touched[type] = true;
        };
        for (const Reaction& reaction : recipe_.reactions) {
            for (const Reactant& reactant : reaction.reactants) {
                touch(reactant.site), touch(reactant.becomes);
                for (const auto& [old_type, new_type] : reactant.activation_map)
                    touch(old_type), touch(new_type);
            }
            if (reaction.how.partner) touch(reaction.how.partner->becomes);
        }
        std::vector<int32_t> columns(recipe_.site_types, -1);
        for (const State& state : machine_.states)
            for (const auto& [type, count] : state.sites)
                if (state.species == State::listed && type < recipe_.shown_types())
                    columns[type] = 0;
        for (SiteType type = 0; type < recipe_.site_types; ++type)
            if (columns[type] == 0) {
                columns[type] = int32_t(model_.bonded_types.size());
                model_.bonded_types.push_back(type);
            }

        const auto list = [&](const State& state, bool touched, double& mass) {
            const auto begin = uint32_t(model_.changes.size());
            for (const auto& [type, count] : state.sites) {
                if (is_touched[type] != touched) continue;
                if (!recipe_.group_masses.empty()) mass += count * recipe_.group_masses[type];
                if (columns[type] >= 0) model_.changes.push_back({uint32_t(columns[type]), count});
            }
            return Range{begin, uint32_t(model_.changes.size())};
        };
        for (uint32_t p = 0; p < model_.pools.size(); ++p) {
            Pool& pool = model_.pools[p];
            pool.sites = list(machine_.states[p], true, pool.group_mass);
            pool.is_stored |= pool.species == State::listed && pool.sites.end > pool.sites.begin;
        }
        for (size_t s = 0; s < recipe_.species.size(); ++s) {
            double& mass = model_.unit_masses.emplace_back(recipe_.species[s].mass);
            const Range sites = list(machine_.states[machine_.untouched[s]], false, mass);
            model_.fixed_sites.push_back(sites);
            model_.has_fixed_sites |= sites.end > sites.begin;
        }
        model_.has_groups = !recipe_.group_masses.empty();
    }

    void add_weights() {
        const auto removes = [](const Feed& feed) { return !feed.remove.empty(); };
        if (!model_.tries_channels && std::ranges::none_of(recipe_.feeds, removes)) return;
        for (uint32_t p = 0; p < model_.pools.size(); ++p)
            model_.pools[p].weights = store(weights_[p]);
    }

    // A chain's bonds are stored as one run, so its monomers must all take the same place in
    // their reactions. Any that take the other are treated like branch points.
    void choose_direction() {
        size_t uses[2] = {};
        for (uint32_t pool : machine_.untouched)
            for (const auto& [role, to] : machine_.next[pool])
                uses[role.side] += machine_.carries_on(recipe_, machine_.states[pool], role);
        model_.letters_come_first = uses[0] > uses[1];
    }

    // Returns, for each reaction, whether it is searched.
    std::vector<bool> count_sites() {
        std::vector<bool> is_searched;
        size_t extra = 0;
        for (const Reaction& reaction : recipe_.reactions) {
            size_t pairs = 1, widest = 0;
            for (const Reactant& one : reaction.reactants) {
                pairs *= machine_.carriers[one.site].size();
                widest = std::max(widest, machine_.carriers[one.site].size());
            }
            if (reaction.distance) pairs = widest = 0;
            const size_t more = std::max<size_t>(pairs, 1) - 1;
            is_searched.push_back(widest > limits_.max_pools || extra + more > max_extra_channels);
            if (!is_searched.back()) {
                extra += more;
                continue;
            }
            for (const Reactant& one : reaction.reactants) count_type(one.site);
            if (reaction.reactants.size() == 2)
                within_unit_counter(reaction.reactants[0].site, reaction.reactants[1].site);
        }
        for (SiteType type = 0; type < recipe_.site_types; ++type) {
            auto& sum = model_.site_sums.emplace_back();
            if (machine_.carriers[type].size() > max_summed_pools)
                sum.push_back({count_type(type), 1});
            else
                for (uint32_t pool : machine_.carriers[type])
                    sum.push_back({Model::first_pool + pool, sites_on(pool, type)});
        }
        return is_searched;
    }

    // Groups of 16 pools, and groups of 16 groups, keep the search for a site's pool short.
    uint32_t count_type(SiteType type) {
        auto& [counter, side] = site_counters_[type];
        if (counter != Model::always_zero) return counter;
        const std::vector<uint32_t>& pools = machine_.carriers[type];
        counter = new_counters(1);
        for (uint32_t pool : pools) add(weights_[pool], counter, sites_on(pool, type));
        if (machine_.roles[type].empty()) return counter;
        for (size_t span = Model::group_size; span < pools.size(); span *= Model::group_size) {
            const uint32_t groups = uint32_t((pools.size() + span - 1) / span);
            const uint32_t first = new_counters(groups);
            for (size_t i = 0; i < pools.size(); ++i)
                add(weights_[pools[i]], first + uint32_t(i / span), sites_on(pools[i], type));
            for (uint32_t g = 0; g < groups; ++g)
                model_.first_subgroup[first + g] = side.first_group + g * Model::group_size;
            side.first_group = first;
            ++side.levels;
        }
        return counter;
    }

    // Ordered pairs of two different sites, of types a and b, on one unit.
    uint32_t within_unit_counter(SiteType a, SiteType b) {
        const auto [entry, is_new] = within_unit_.try_emplace(std::minmax(a, b), 0);
        if (!is_new) return entry->second;
        for (uint32_t pool : machine_.carriers[a]) {
            const int32_t pairs = sites_on(pool, a) * (sites_on(pool, b) - (a == b));
            if (pairs == 0) continue;
            if (entry->second == Model::always_zero) entry->second = new_counters(1);
            add(weights_[pool], entry->second, pairs);
        }
        return entry->second;
    }

    // A like pair is ordered at random, so each order has half of the rate.
    static double rate_per_ordered_pair(const Reaction& reaction) {
        const auto& reactants = reaction.reactants;
        const bool is_like = reactants.size() == 2 && reactants[0].site == reactants[1].site;
        return is_like ? reaction.rate / 2 : reaction.rate;
    }

    // One for each pool that can play the role. Returns their positions.
    Range add_moves(Role role) {
        const Reaction& reaction = recipe_.reactions[role.reaction];
        if (role.side == reaction.reactants.size()) return {0, 1};
        const auto begin = uint32_t(model_.moves.size());
        const SiteType type = reaction.reactants[role.side].site;
        for (uint32_t from : machine_.carriers[type]) {
            const auto to = machine_.next[from].find(role);
            model_.moves.push_back({from,
                                    to == machine_.next[from].end() ? Model::no_pool : to->second,
                                    uint32_t(sites_on(from, type)), Range{}, letter(from, role)});
        }
        return {begin, uint32_t(model_.moves.size())};
    }

    Weights effect_of(uint32_t move) const {
        if (model_.moves[move].to == Model::no_pool) return {};
        return plus(weights_[model_.moves[move].to], weights_[model_.moves[move].from], -1);
    }

    int32_t letter(uint32_t pool, Role role) {
        const State& state = machine_.states[pool];
        if ((role.side == 0) != model_.letters_come_first ||
            !machine_.carries_on(recipe_, state, role) || machine_.untouched[state.species] != pool)
            return -1;
        const double loss = recipe_.reactions[role.reaction].mass_loss;
        const int32_t kind = model_.noted_kinds[role.reaction];
        const auto [entry, is_new] =
            letters_.try_emplace({state.species, loss, kind}, int32_t(letters_.size()));
        if (letters_.size() > 65'536)
            throw RunError("reactions: too many combinations of species and mass_loss");
        if (is_new)
            model_.letters.push_back(
                {uint16_t(state.species), model_.unit_masses[state.species] - loss, kind});
        return entry->second;
    }

    // Two units of one pool are two different units, so no pair lies within one.
    void add_pairs(uint32_t r) {
        const Range firsts = add_moves({r, 0}), seconds = add_moves({r, 1});
        for (uint32_t a = firsts.begin; a < firsts.end; ++a)
            for (uint32_t b = seconds.begin; b < seconds.end; ++b) {
                const Move &first = model_.moves[a], &second = model_.moves[b];
                if (first.to == Model::no_pool) continue;
                Channel channel;
                channel.rate = rate_per_ordered_pair(recipe_.reactions[r]) * first.sites *
                               (b ? second.sites : 1);
                channel.first = Model::first_pool + first.from;
                channel.second = b ? Model::first_pool + second.from : Model::always_one;
                add_channel(channel, {r, {Side{a}, Side{b}}}, plus(effect_of(a), effect_of(b), +1));
            }
    }

    // An arrival, or a reaction with a distance, whose pairs the topology weighs in a counter.
    void add_without_pools(uint32_t r) {
        const Reaction& reaction = recipe_.reactions[r];
        Channel channel;
        channel.rate = rate_per_ordered_pair(reaction);
        channel.first = reaction.distance ? new_counters(1) : Model::always_one;
        channel.second = Model::always_one;
        if (reaction.distance)
            channel.rate *= std::ranges::max(reaction.how.by_distance) / Model::heaviest_pair;
        if (channel.rate > 0) add_channel(channel, {r}, {});
    }

    // What all moves of a side change alike goes to the channel. There the two sides often
    // cancel, as when one chain end is used and another is made.
    void add_searched(uint32_t r) {
        const auto& reactants = recipe_.reactions[r].reactants;
        Channel channel;
        channel.rate = rate_per_ordered_pair(recipe_.reactions[r]);
        channel.first = count_type(reactants[0].site);
        channel.second = Model::always_one;
        if (reactants.size() == 2) {
            channel.second = count_type(reactants[1].site);
            channel.within_unit = within_unit_counter(reactants[0].site, reactants[1].site);
        }
        Route route{r, {}, true};
        Weights certain;
        for (uint32_t side = 0; side < reactants.size(); ++side) {
            const Range moves = add_moves({r, side});
            route.sides[side] = site_counters_[reactants[side].site].side;
            route.sides[side].first_move = moves.begin;
            std::vector<Weights> effects;
            for (uint32_t m = moves.begin; m < moves.end; ++m) effects.push_back(effect_of(m));
            const Weights shared = shared_part(effects);
            certain = plus(certain, shared, +1);
            for (uint32_t m = moves.begin; m < moves.end; ++m)
                model_.moves[m].changes = store(plus(effects[m - moves.begin], shared, -1));
        }
        add_channel(channel, route, certain);
    }

    void add_channel(Channel channel, Route route, const Weights& changes) {
        const Mechanism& how = recipe_.reactions[route.reaction].how;
        route.is_tried =
            how.action != Mechanism::Action::arrive &&
            (model_.tries_all || how.action != Mechanism::Action::plain || how.reads_sizes);
        model_.tries_channels |= route.is_tried;
        channel.is_like = channel.first == channel.second && channel.first != Model::always_one;
        channel.all_changes = store(changes);
        channel.is_simple = !route.is_searched && !route.is_tried &&
                            changes.size() <= channel.changes.size() &&
                            recipe_.reactions[route.reaction].produces.empty();
        channel.changes.fill({Model::unused, 0});
        if (channel.is_simple)
            std::ranges::copy(model_.changes_in(channel.all_changes), channel.changes.begin());

        const auto number = uint32_t(model_.channels.size());
        for (uint32_t counter : {channel.first, channel.second, channel.within_unit}) {
            auto& dependents = model_.dependents[counter];
            if (counter > Model::unused && (dependents.empty() || dependents.back() != number))
                dependents.push_back(number);
        }
        model_.channels.push_back(channel);
        model_.routes.push_back(route);
    }

    // Of several channels that undo one, the fastest.
    void find_reverses() {
        using Trip = std::pair<uint32_t, uint32_t>;
        const auto trips = [&](uint32_t c, bool back) {
            std::array<Trip, 2> both;
            for (size_t side = 0; side < 2; ++side) {
                const Move& move = model_.moves[model_.routes[c].sides[side].first_move];
                both[side] = back ? Trip{move.to, move.from} : Trip{move.from, move.to};
            }
            std::ranges::sort(both);
            return both;
        };
        std::map<std::array<Trip, 2>, uint32_t> fastest;
        std::vector<uint32_t> changers;
        for (uint32_t c = 0; c < model_.channels.size(); ++c) {
            const Route& route = model_.routes[c];
            const Reaction& reaction = recipe_.reactions[route.reaction];
            if (reaction.bonds || route.is_searched || route.is_tried || !reaction.produces.empty())
                continue;
            changers.push_back(c);
            uint32_t& best = fastest.try_emplace(trips(c, false), c).first->second;
            if (model_.channels[c].rate > model_.channels[best].rate) best = c;
        }
        for (uint32_t c : changers) {
            const auto back = trips(c, true);
            // Two units that met in one pool could go back to each other's.
            const bool do_meet = model_.routes[c].sides[1].first_move != 0 &&
                                 back[0].first == back[1].first &&
                                 model_.pools[back[0].first].is_stored;
            if (const auto found = fastest.find(back); found != fastest.end() && !do_meet)
                model_.routes[c].undone_by = found->second;
        }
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

    Model& model_;
    const Recipe& recipe_;
    const Limits limits_;
    const StateMachine machine_;
    std::vector<Weights> weights_;            // by pool
    std::vector<SiteCounter> site_counters_;  // by site type
    std::map<std::pair<SiteType, SiteType>, uint32_t> within_unit_;
    std::map<std::tuple<int32_t, double, int32_t>, int32_t> letters_;
};

void add_triggers(Model& model) {
    const Recipe& recipe = model.recipe;
    model.is_watched.assign(model.channels.size(), recipe.stop.events.has_value());
    if (recipe.stop.conversion)
        model.watch(model.stop_gauge.emplace(recipe, recipe.stop.conversion->of, true),
                    model.is_watched);
    model.is_timed = recipe.stop.time != never;
    for (uint32_t f = 0; f < recipe.feeds.size(); ++f) {
        const Feed& feed = recipe.feeds[f];
        auto& gauge = model.feed_gauges.emplace_back();
        if (feed.conversion)
            model.watch(gauge.emplace(recipe, feed.conversion->of, false), model.is_watched);
        else
            model.timed_feeds.push_back(f);
        model.is_timed |= !feed.conversion || feed.duration > 0;
    }
}

void add_laws(Model& model) {
    using Operation = Formulas::Operation;
    const Formulas& formulas = model.recipe.formulas;
    model.laws.emplace_back();
    std::map<int32_t, uint32_t> numbers;
    std::vector<uint32_t> roots;
    for (uint32_t c = 0; c < model.routes.size(); ++c) {
        const int32_t term = model.recipe.reactions[model.routes[c].reaction].law;
        if (term == Formulas::none) continue;
        const auto [entry, is_new] = numbers.try_emplace(term, uint32_t(model.laws.size()));
        if (is_new) model.laws.push_back({roots.emplace_back(term), highest_rate});
        Law& law = model.laws[model.routes[c].law = entry->second];
        law.most = std::min(law.most, 1e250 / model.channels[c].rate);
        law.channels.push_back(c);
        const Reaction& reaction = model.recipe.reactions[model.routes[c].reaction];
        law.is_local = reaction.how.is_law_local;
        if (law.is_local && reaction.distance)
            model.distances = {std::min<double>(model.distances.low, reaction.distance->low),
                               std::max<double>(model.distances.high, reaction.distance->high)};
    }

    for (const auto& types : formulas.conversions)
        model.law_gauges.emplace_back(model.recipe, types, false);
    model.is_read_by_law.assign(model.counters(), false);
    const auto read = [&](SiteType type) {
        for (Change change : model.site_sums[type]) model.is_read_by_law[change.counter] = true;
    };
    const std::vector<bool> is_needed = formulas.needed_by(roots);
    for (uint32_t t = 0; t < is_needed.size(); ++t) {
        const Formulas::Term& term = formulas.terms[t];
        if (!is_needed[t] || term.operation == Operation::constant) continue;
        model.law_terms.push_back(t);
        model.laws_read_time |=
            term.operation == Operation::time || term.operation == Operation::temperature;
        if (term.operation == Operation::sites) read(SiteType(term.a));
        if (term.operation != Operation::conversion) continue;
        const std::vector<SiteType>& types = model.law_gauges[term.a].of();
        std::ranges::for_each(types, read);
        for (const Reaction& reaction : model.recipe.reactions)
            for (const auto& [species, molecules] : reaction.produces)
                for (SiteType type : model.recipe.species[species].sites)
                    model.laws_read_products |= std::ranges::binary_search(types, type);
    }
    if (model.largest != Model::always_zero) model.is_read_by_law[model.largest] = true;
    model.laws_read_products |= model.recipe.tank && !model.law_gauges.empty();
    for (uint32_t counter = 0; counter < model.counters(); ++counter) {
        if (model.is_read_by_law[counter]) model.law_counters.push_back(counter);
        model.is_read.push_back(model.is_read_by_law[counter] ||
                                !model.dependents[counter].empty());
    }
    model.is_timed |= model.has_laws() || model.tries_channels;
}

// Chains can tell their sizes if no bond leaves two stored units in one molecule. They can unzip if
// no bond but their growth leaves any, since what has grown would then lie in the log.
bool can_try_as_chains(const Model& model) {
    const auto stays = [&](Side side) {
        return model.pools[model.moves[side.first_move].to].is_stored;
    };
    const bool unzips = has_reverse(model.recipe);
    for (uint32_t c = 0; c < model.routes.size(); ++c) {
        const Route& route = model.routes[c];
        const bool bonds = model.recipe.reactions[route.reaction].bonds;
        const int most = unzips && c != model.zipping ? 0 : 1;
        if (route.is_searched || (bonds && std::ranges::count_if(route.sides, stays) > most))
            return false;
    }
    return !model.letters.empty() && !model.tries_all && unzips == (model.unzipping != Route::none);
}

}  // namespace

Model::Model(Recipe tables, Limits limits) : recipe(std::move(tables)) {
    check_tables(recipe);
    limits.is_live |= needs_live_topology(recipe);
    if (limits.is_live || has_reverse(recipe) || !recipe.formulas.terms.empty()) {
        given = std::move(recipe);
        recipe = lowered(*given, limits.is_live);
    }
    Compiler(*this, limits).compile();
    if (tries_channels && !limits.is_live && !can_try_as_chains(*this)) {
        limits.is_live = true;
        *this = Model(std::move(*given), limits);
        return;
    }
    add_triggers(*this);
    add_laws(*this);
}

void Model::watch(const ConversionGauge& gauge, std::vector<uint8_t>& marks) const {
    for (size_t c = 0; c < channels.size(); ++c)
        marks[c] |= gauge.most_used_by(recipe.reactions[routes[c].reaction]) > 0;
}

}  // namespace polysim
