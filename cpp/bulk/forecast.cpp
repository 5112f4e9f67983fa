#include "bulk/forecast.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "bulk/equations.h"
#include "model/lowering.h"
#include "support/errors.h"

namespace polysim {
namespace {

using State = std::vector<double>;
using Sum = RateEquations::Sum;

constexpr double tolerance = 1e-3;
constexpr uint32_t most_pulses = 200;  // of one feed; later ones are taken to be like these
constexpr size_t max_steps = 2'000'000;

// Solves matrix * x = values in place, by elimination with pivoting. Most entries are zero.
void solve(std::vector<double>& matrix, std::span<double> values) {
    const size_t n = values.size();
    for (size_t k = 0; k < n; ++k) {
        size_t pivot = k;
        for (size_t i = k; i < n; ++i)
            if (std::abs(matrix[i * n + k]) > std::abs(matrix[pivot * n + k])) pivot = i;
        if (pivot != k) std::swap_ranges(&matrix[k * n], &matrix[k * n] + n, &matrix[pivot * n]);
        std::swap(values[k], values[pivot]);
        for (size_t i = k + 1; i < n; ++i) {
            if (matrix[i * n + k] == 0) continue;
            const double factor = matrix[i * n + k] / matrix[k * n + k];
            for (size_t j = k; j < n; ++j) matrix[i * n + j] -= factor * matrix[k * n + j];
            values[i] -= factor * values[k];
        }
    }
    for (size_t k = n; k-- > 0;) {
        for (size_t j = k + 1; j < n; ++j) values[k] -= matrix[k * n + j] * values[j];
        values[k] /= matrix[k * n + k];
    }
}

// The equations are stiff, so this takes linearly implicit Euler steps, whole and in two halves,
// and extrapolates. It uses no function whose rounding could differ between machines.
class Forecaster {
  public:
    Forecaster(const Recipe& recipe, const std::vector<SiteType>& radicals, double size,
               bool has_few_radicals)
        : recipe_(recipe),
          size_(size),
          equations_(recipe, radicals, size, has_few_radicals),
          state_(equations_.dimension()),
          inflow_(state_),
          to_come_(state_),
          firings_(recipe.feeds.size()) {
        for (uint32_t s = 0; s < recipe.species.size(); ++s)
            equations_.add(state_, s, size * double(recipe.species[s].count));
        for (const Feed& feed : recipe.feeds) bring(feed, to_come_, feed.repeat);
        for (size_t type = 0; type < equations_.types(); ++type)
            sites_ += state_[type] + to_come_[type];
        if (recipe.tank)
            for (const auto& [species, molecules] : recipe.tank->inflow) sites_ += size * molecules;
        result_.mean_sites.resize(equations_.types());
        result_.lifetimes.resize(equations_.types());
    }

    Forecast run(double until, const Poll& poll) {
        double end = std::min(until, recipe_.stop.time);
        for (const Feed& feed : recipe_.feeds)
            if (feed.repeat > most_pulses) end = std::min(end, feed.time_of(most_pulses));
        // A tank soon forgets its past.
        if (recipe_.tank) end = std::min(end, 1000 * recipe_.tank->residence_time);
        double step = 1e-12;
        for (size_t steps = 0;; ++steps) {
            if (steps == max_steps || !(step > 0))
                throw RunError("its rate equations could not be followed");
            poll(0);
            const double next_change = std::min(end, feed());
            if (recipe_.tank) step = std::min(step, recipe_.tank->residence_time / 4);
            result_.has_stopped = time_ >= end || distance_to_stop(state_) <= 0;
            equations_.differentiate(state_, slopes_);
            if (result_.has_stopped || (next_change == never && has_petered_out())) break;
            step = advance(std::min(step, next_change - time_), next_change);
        }
        return finish();
    }

  private:
    void bring(const Feed& feed, State& state, double share) const {
        for (const auto& [species, molecules] : feed.add)
            equations_.add(state, species, share * size_ * double(molecules));
        state[equations_.at(Sum::fed_volume)] += share * feed.volume;
    }

    // What is left of the way to a conversion, as a share of it. The equations never reach 1.
    double distance_to(const Conversion& conversion, const State& state, bool counts_future) const {
        double left = 0, charged = 0, future = 0;
        for (SiteType type : conversion.of) {
            left += state[size_t(type)];
            charged += state[equations_.charged_at(type)];
            future += counts_future * to_come_[size_t(type)];
        }
        const double reached = charged + future > 0 ? (charged - left) / (charged + future) : 0;
        const double wanted = std::min(conversion.fraction, 0.9999);
        return (wanted - reached) / std::min(wanted, 1 - wanted) - 1e-4;
    }

    double distance_to_stop(const State& state) const {
        const Stop& stop = recipe_.stop;
        double distance = stop.conversion ? distance_to(*stop.conversion, state, true) : 1;
        if (stop.events)
            distance = std::min(
                distance, 1 - 1e-4 - state[equations_.at(Sum::events)] / double(*stop.events + 1));
        return distance;
    }

    double distance_to_trigger(const State& state) const {
        const double distance = distance_to_stop(state);
        return armed_ ? std::min(distance, distance_to(*armed_, state, false)) : distance;
    }

    // Starts the feeds that are due. Returns when the next starts or ends by the clock.
    double feed() {
        double next = never;
        bool are_earlier_delivered = true;
        armed_ = nullptr;
        std::ranges::fill(inflow_, 0);
        std::erase_if(flowing_, [&](const auto& flow) { return flow.first <= time_; });
        for (size_t f = 0; f < firings_.size(); ++f) {
            const Feed& feed = recipe_.feeds[f];
            const bool is_armed = feed.conversion && are_earlier_delivered && firings_[f] == 0;
            const auto is_due = [&] {
                return is_armed ? distance_to(*feed.conversion, state_, false) <= 0
                                : feed.time_of(firings_[f]) <= time_;
            };
            for (; firings_[f] < feed.repeat && is_due(); ++firings_[f]) {
                for (uint32_t species : feed.remove) equations_.remove(state_, species);
                if (time_ + feed.duration > time_)
                    flowing_.emplace_back(time_ + feed.duration, f);
                else
                    bring(feed, state_, 1), bring(feed, to_come_, -1);
                changed_at_ = time_;
            }
            if (is_armed && firings_[f] == 0) armed_ = &*feed.conversion;
            if (firings_[f] < feed.repeat) next = std::min(next, feed.time_of(firings_[f]));
            are_earlier_delivered &=
                firings_[f] == feed.repeat &&
                !std::ranges::count(flowing_, f, &std::pair<double, size_t>::second);
        }
        for (const auto& [end, f] : flowing_) {
            bring(recipe_.feeds[f], inflow_, 1 / recipe_.feeds[f].duration);
            next = std::min(next, end);
        }
        // A step must not pass over a turn of the temperature.
        const auto& programme = recipe_.formulas.programme;
        const auto turn =
            std::ranges::upper_bound(programme, time_, {}, &std::pair<double, double>::first);
        if (turn != programme.end()) next = std::min(next, turn->first);
        return next;
    }

    bool has_petered_out() const {
        const size_t growth = equations_.at(Sum::growth);
        if (recipe_.tank) return time_ > changed_at_ + 20 * recipe_.tank->residence_time;
        return time_ > 1e30 ||
               (time_ > 2 * changed_at_ && time_ * slopes_.of[growth] < 0.01 * state_[growth]);
    }

    State euler(const State& from, const RateEquations::Slopes& slopes, double step) {
        const size_t n = equations_.types();
        State to(from.size());
        for (size_t i = 0; i < to.size(); ++i) to[i] = step * (slopes.of[i] + inflow_[i]);
        matrix_ = slopes.among_types;
        for (double& entry : matrix_) entry *= -step;
        for (size_t i = 0; i < n; ++i) matrix_[i * n + i] += 1;
        solve(matrix_, {to.data(), n});
        to[equations_.at(Sum::live)] /= 1 + step * slopes.live_decay;
        for (size_t i = 0; i < to.size(); ++i) to[i] = std::max(to[i] + from[i], 0.0);
        return to;
    }

    // Takes a step if this one is short enough, and returns the length of the next try.
    double advance(double step, double next_change) {
        const State whole = euler(state_, slopes_, step), half = euler(state_, slopes_, step / 2);
        equations_.differentiate(half, middle_);
        State next = euler(half, middle_, step / 2);
        double error = 0;
        for (size_t type = 0; type < equations_.types(); ++type) {
            const double floor = sites_ * (equations_.is_radical(type) ? 1e-16 : 1e-10);
            error = std::max(error, std::abs(next[type] - whole[type]) /
                                        (tolerance * (std::max(next[type], state_[type]) + floor)));
        }
        if (!(error <= 1) || !std::isfinite(std::accumulate(next.begin(), next.end(), 0.0)))
            return step / 2;
        for (size_t i = 0; i < next.size(); ++i) next[i] = std::max(2 * next[i] - whole[i], 0.0);
        if (const double after = distance_to_trigger(next); after < -2e-4) {
            const double before = distance_to_trigger(state_);
            if (time_ + step / 2 > time_)
                return step * std::max((before + 1e-4) / (before - after), 0.1);
        }

        for (size_t type = 0; type < equations_.types(); ++type) {
            result_.mean_sites[type] += step * half[type];
            result_.lifetimes[type] += step * middle_.use[type];
            to_come_[type] -= step * inflow_[type];
        }
        state_ = std::move(next);
        history_.emplace_back(state_[equations_.at(Sum::growth)], middle_.effective_radicals);
        time_ = step == next_change - time_ ? next_change : time_ + step;
        // The sums have no check of their own, so a step stays short beside the run.
        const double longer = step * std::min(0.9 / std::sqrt(error), 4.0);
        return std::max(std::min(longer, 0.25 * time_), std::min(longer, step));
    }

    Forecast finish() {
        const auto sum = [&](Sum which) { return state_[equations_.at(which)]; };
        result_.time = time_;
        result_.events = sum(Sum::events), result_.growth = sum(Sum::growth);
        result_.chains = sum(Sum::chains), result_.squares = sum(Sum::squares);
        for (size_t type = 0; type < equations_.types(); ++type) {
            const double used = result_.lifetimes[type];
            result_.lifetimes[type] = used > 0 ? result_.mean_sites[type] / used : never;
            result_.mean_sites[type] /= std::max(time_, 1e-300);
        }
        double done = 0, weighted = 0;
        for (const auto& [growth, radicals] : history_) {
            weighted += std::min(radicals, 1e100) * (growth - done);
            done = growth;
            if (done > 0.1 * result_.growth) break;
        }
        result_.early_radicals = done > 0 ? weighted / done : 0;
        return result_;
    }

    const Recipe& recipe_;
    const double size_;
    const RateEquations equations_;
    State state_, inflow_, to_come_;
    std::vector<uint32_t> firings_;                   // by feed
    std::vector<std::pair<double, size_t>> flowing_;  // when each ends, and its feed
    const Conversion* armed_ = nullptr;
    double time_ = 0, changed_at_ = 0, sites_ = 0;
    RateEquations::Slopes slopes_{}, middle_{};
    std::vector<double> matrix_;
    std::vector<std::pair<double, double>> history_;  // growth, and the effective radicals
    Forecast result_;
};

}  // namespace

Forecast forecast(const Recipe& recipe, const std::vector<SiteType>& radicals, double size,
                  bool has_few_radicals, double until, const Poll& poll) {
    check_tables(recipe);
    check_site_types(recipe, radicals);
    require(size > 0 && size < 1e100 && until >= 0, "size or time out of range");
    const Recipe plain = lowered(recipe, needs_live_topology(recipe) || has_reverse(recipe));
    if (plain.site_types > max_forecast_types)
        throw RunError("it has more than " + std::to_string(max_forecast_types) + " site types");
    Forecast made = Forecaster(plain, radicals, size, has_few_radicals).run(until, poll);
    made.mean_sites.resize(size_t(recipe.site_types)),
        made.lifetimes.resize(size_t(recipe.site_types));
    return made;
}

}  // namespace polysim
