#include "kinetics/laws.h"

#include <algorithm>
#include <cmath>

#include "support/errors.h"

namespace polysim {
namespace {

using Operation = Formulas::Operation;

constexpr double first_span = 1e-6, least_span = 1e-200;
// A run that has got this far with nothing to stop it has ended.
constexpr double end_of_time = 1e150;
// Of the time so far: how soon a law is noticed to be negative, and how near a pole is followed.
constexpr double negative_within = 0x1p-12, pole_within = 0x1p-40;
constexpr uint32_t nulls_to_tighten = 16, bounds_to_loosen = 256;

}  // namespace

Laws::Laws(const Contents& contents)
    : bands(contents.model().counters()),
      contents_(contents),
      model_(contents.model()),
      formulas_(model_.recipe.formulas),
      values_(formulas_.terms.size()),
      stamps_(formulas_.terms.size()),
      ranges_(model_.laws.size()) {
    for (const Formulas::Term& term : formulas_.terms)
        enclosures_.push_back({term.value, term.value});
}

void Laws::reset() {
    std::ranges::fill(ranges_, Interval{1, 1});
    span_ = first_span, until_ = never;
    is_any_suspended_ = false;
    nulls_ = bounds_ = narrowing_ = 0;
    events_before_ = 0;
}

double Laws::evaluate(uint32_t number) {
    const auto [operation, a, b, constant] = formulas_.terms[number];
    if (operation == Operation::constant) return constant;
    if (std::exchange(stamps_[number], stamp_) == stamp_) return values_[number];
    double& value = values_[number];
    switch (operation) {
        case Operation::time:
            return value = time_;
        case Operation::temperature:
            return value = temperature_at(formulas_, time_);
        case Operation::fed_volume:
            return value = contents_.fed_volume(time_);
        case Operation::sites:
            return value = constant * double(contents_.free_sites(SiteType(a)));
        case Operation::conversion:
            return value = model_.law_gauges[a].read(contents_.reading_for(model_.law_gauges[a]));
        case Operation::first_size:
            return value = encounter_.first_size;
        case Operation::second_size:
            return value = encounter_.second_size;
        case Operation::distance:
            return value = encounter_.distance;
        default:
            return value = apply(operation, evaluate(a), evaluate(b));
    }
}

double Laws::evaluate_now(uint32_t term, double time) {
    ++stamp_;
    time_ = std::min(time, end_of_time);
    return evaluate(term);
}

double Laws::value(uint32_t channel, double time) {
    const uint32_t law = model_.routes[channel].law;
    if (law == Model::no_law) return 1;
    if (model_.laws[law].is_local) return ranges_[law].high;
    const double factor = evaluate_now(model_.laws[law].term, time);
    if (!(factor >= 0 && factor <= model_.laws[law].most)) refuse(law, time, false);
    return factor;
}

double Laws::chance(uint32_t channel, Encounter encounter) {
    encounter_ = encounter;
    const Route& route = model_.routes[channel];
    const Mechanism& how = model_.recipe.reactions[route.reaction].how;
    const auto share = [&](uint32_t term, double most) {
        const double factor = evaluate_now(term, contents_.clock);
        if (!(factor >= 0)) refuse(route.reaction, term, contents_.clock, false);
        return factor / most;
    };
    double chance = 1;
    if (how.size_factor != Formulas::none)
        chance = share(uint32_t(how.size_factor), how.most_size_factor);
    if (how.is_law_local) chance *= share(model_.laws[route.law].term, ranges_[route.law].high);
    return chance;
}

double Laws::volume(double time) {
    return formulas_.volume == Formulas::none ? 1 : evaluate_now(uint32_t(formulas_.volume), time);
}

Interval Laws::sites_within(SiteType type) const {
    Interval sites{0, 0};
    for (const auto [counter, by] : model_.site_sums[type])
        sites.low += by * bands[counter].low, sites.high += by * bands[counter].high;
    return sites;
}

Interval Laws::enclose_leaf(const Formulas::Term& term, Interval time) const {
    switch (term.operation) {
        case Operation::time:
            return time;
        case Operation::temperature:
            return temperature_within(formulas_, time);
        case Operation::fed_volume:
            return {contents_.fed_volume(time.low), contents_.fed_volume(time.high)};
        case Operation::first_size:
        case Operation::second_size:
            return {1, model_.largest == Model::always_zero
                           ? max_units_in_molecule
                           : std::max(bands[model_.largest].high, 1.0)};
        case Operation::distance:
            return model_.distances;
        case Operation::sites: {
            const Interval sites = sites_within(SiteType(term.a));
            return {term.value * sites.low, term.value * sites.high};
        }
        default: {
            const ConversionGauge& gauge = model_.law_gauges[term.a];
            const auto charged = double(gauge.sites_on(contents_.charged()));
            Interval free{0, 0};
            double most = charged;
            for (SiteType type : gauge.of()) {
                const Interval sites = sites_within(type);
                free.low += sites.low, free.high += sites.high;
                for (const auto [counter, by] : model_.site_sums[type])
                    most += double(by * contents_.expected[counter]);
            }
            if (charged == 0) return {0, 0};
            return {(charged - free.high) / charged, (most - free.low) / most};
        }
    }
}

// A reactant that is absent has a band of no width, so the laws are bounded anew when it appears.
bool Laws::may_fire(uint32_t law) const {
    const auto top = [&](uint32_t c) { return contents_.counts[c] + contents_.expected[c]; };
    return std::ranges::any_of(model_.laws[law].channels, [&](uint32_t c) {
        const Channel& channel = model_.channels[c];
        return channel.propensity(top(channel.first), top(channel.second), 0) > 0;
    });
}

Laws::Fit Laws::enclose(Interval time, uint32_t& worst) {
    for (uint32_t number : model_.law_terms) {
        const Formulas::Term& term = formulas_.terms[number];
        enclosures_[number] = term.is_leaf()
                                  ? enclose_leaf(term, time)
                                  : apply(term.operation, enclosures_[term.a], enclosures_[term.b]);
    }
    Fit fit = Fit::good;
    is_any_suspended_ = false;
    for (uint32_t law = 1; law < ranges_.size(); ++law) {
        Interval& range = ranges_[law] = enclosures_[model_.laws[law].term];
        const bool is_bounded = range.high <= model_.laws[law].most && range.low <= range.high;
        if (is_bounded && model_.laws[law].is_local) range = {0, std::max(range.high, 1e-300)};
        if (is_bounded && range.low >= 0) continue;
        if (!may_fire(law)) {
            range = {0, 0};
            is_any_suspended_ = true;
            continue;
        }
        value(model_.laws[law].channels[0], time.low);
        range = {0, std::max(range.high, 0.0)};
        if (!is_bounded) worst = law;
        fit = std::max(fit, is_bounded ? Fit::may_be_negative : Fit::unbounded);
    }
    return fit;
}

bool Laws::bound(bool may_narrow) {
    if (++bounds_ % bounds_to_loosen == 0 && narrowing_ > 0) --narrowing_;
    const double now = std::min(contents_.clock, end_of_time);
    const bool follows_time =
        now < end_of_time && (model_.laws_read_time || contents_.is_swelling());
    span_ = std::clamp(span_, std::max(pole_within * now, least_span), end_of_time);
    for (uint32_t worst = 0;; span_ /= 2) {
        until_ = follows_time ? now + span_ : never;
        const Fit fit = enclose({now, follows_time ? until_ : now}, worst);
        if (fit == Fit::good && !(may_narrow && is_any_suspended_)) return true;
        if (may_narrow) return false;
        const double share = fit == Fit::unbounded ? pole_within : negative_within;
        if (follows_time &&
            span_ > std::max(share * now, fit == Fit::unbounded ? least_span : 1e-30))
            continue;
        if (fit == Fit::unbounded) refuse(worst, now, true);
        return true;
    }
}

bool Laws::note_null() {
    if (++nulls_ % nulls_to_tighten) return false;
    const uint64_t events = contents_.events - std::exchange(events_before_, contents_.events);
    if (events < nulls_to_tighten) narrowing_ = std::min(narrowing_ + 1, 62u);
    if (until_ != never) span_ /= 2;
    return events < nulls_to_tighten || until_ != never;
}

void Laws::refuse(uint32_t law, double time, bool is_unbounded) {
    uint32_t reaction = model_.routes[model_.laws[law].channels[0]].reaction;
    for (uint32_t c : model_.laws[law].channels)
        if (model_.channels[c].propensity(contents_.counts.data()) > 0)
            reaction = model_.routes[c].reaction;
    refuse(reaction, model_.laws[law].term, time, is_unbounded);
}

void Laws::refuse(uint32_t culprit, uint32_t term, double time, bool is_unbounded) {
    const Reaction& reaction = model_.recipe.reactions[culprit];
    std::string place =
        "reactions." + reaction.name + (reaction.how.is_reverse ? ".reverse" : ".rate");
    double value = evaluate_now(term, time);
    if (std::isnan(volume(time)) && formulas_.needed_by({&term, 1})[size_t(formulas_.volume)]) {
        place = "reactor.volume";
        value = evaluate(term = formulas_.terms[size_t(formulas_.volume)].a);
    }
    std::string message =
        place + ": " +
        (is_unbounded        ? "cannot be bounded, so it may turn infinite or not a number,"
         : std::isnan(value) ? "is not a number"
         : value < 0         ? "is negative (" + in_digits(value) + ")"
         : value == 0        ? "is 0"
         : std::isinf(value) ? "is infinite"
                             : "is too large (" + in_digits(value) + ")") +
        " at time " + in_digits(time);
    const std::vector<bool> is_needed = formulas_.needed_by({&term, 1});
    size_t shown = 0;
    for (const auto& [number, label] : formulas_.names)
        if (is_needed[number] && shown < 12)
            message += (shown++ ? ", " : ", with ") + label + " = " + in_digits(evaluate(number));
    throw RunError(message);
}

}  // namespace polysim
