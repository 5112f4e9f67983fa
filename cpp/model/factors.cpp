#include "model/factors.h"

#include <algorithm>
#include <cmath>

namespace polysim {
namespace {

using Operation = Formulas::Operation;

constexpr uint8_t state = 1, sizes = 2, distance = 4;  // what a term reads
constexpr size_t max_factors = 64;
// A bound for all sizes is good enough if it is at most this far above that for small ones.
constexpr double small_size = 100, loosest = 4;

// Encloses one term for ranges of the sizes and the distance, in a reactor of no particular state.
class Enclosure {
  public:
    Enclosure(const Formulas& formulas, uint32_t root)
        : formulas_(formulas), ranges_(root + size_t{1}) {
        const std::vector<bool> is_needed = formulas.needed_by({&root, 1});
        for (uint32_t t = 0; t <= root; ++t)
            if (is_needed[t]) needed_.push_back(t);
    }

    Interval over(Interval first, Interval second, double apart) {
        for (uint32_t t : needed_) {
            const auto [operation, a, b, value] = formulas_.terms[t];
            const double usual = operation == Operation::temperature ? temperature_at(formulas_, 0)
                                 : operation == Operation::constant  ? value
                                 : operation == Operation::distance  ? apart
                                                                     : 0.5;
            ranges_[t] = operation == Operation::first_size    ? first
                         : operation == Operation::second_size ? second
                         : formulas_.terms[t].is_leaf() ? Interval{usual, usual}
                                                        : apply(operation, ranges_[a], ranges_[b]);
        }
        return ranges_.back();
    }

    // For sizes up to `top`, in boxes whose ends are that `ratio` apart. Infinite if there is none.
    double most(double top, double ratio) {
        double highest = 0;
        for (double a = 1; a < top; a *= ratio)
            for (double b = 1; b < top; b *= ratio) {
                const Interval range =
                    over({a, std::min(a * ratio, top)}, {b, std::min(b * ratio, top)}, 1);
                highest = range.high <= highest_rate ? std::max(highest, range.high) : never;
            }
        return highest;
    }

    bool is_bounded(double ratio) {
        const double highest = most(max_units_in_molecule, ratio);
        return highest > 0 && highest < never && highest <= loosest * most(small_size, ratio);
    }

  private:
    const Formulas& formulas_;
    std::vector<uint32_t> needed_;
    std::vector<Interval> ranges_;
};

class Splitter {
  public:
    explicit Splitter(Formulas& formulas) : formulas_(formulas) {
        for (const Formulas::Term& term : formulas.terms) note(term);
    }

    void split(Reaction& reaction) {
        Mechanism& how = reaction.how;
        if (reaction.distance) {
            const auto [low, high, near] = *reaction.distance;
            how.by_distance.assign(high + size_t{1}, 1);
            std::fill_n(how.by_distance.begin(), low, 0);
        }
        if (reaction.law == Formulas::none || reads_[size_t(reaction.law)] <= state) return;
        factors_.clear();
        collect(uint32_t(reaction.law), false);
        if (const int32_t term = product_of(distance); term != Formulas::none && reaction.distance)
            if (tabulate(uint32_t(term), how.by_distance)) drop(distance);
        if (const int32_t term = product_of(sizes); term != Formulas::none)
            if (Enclosure enclosure(formulas_, uint32_t(term)); enclosure.is_bounded(2)) {
                how.size_factor = term;
                how.most_size_factor = enclosure.most(max_units_in_molecule, 2);
                reaction.rate *= how.most_size_factor;
                drop(sizes);
            }
        if ((reaction.law = product_of({})) == Formulas::none) return;
        const uint8_t left = reads_[size_t(reaction.law)];
        how.is_law_local = left > state;
        how.reads_sizes = left & sizes;
        how.needs_largest =
            how.reads_sizes &&
            !Enclosure(formulas_, uint32_t(reaction.law)).is_bounded(max_units_in_molecule);
    }

  private:
    struct Factor {
        uint32_t term;
        bool divides;
    };

    void note(const Formulas::Term& term) {
        const Operation operation = term.operation;
        const bool is_size =
            operation == Operation::first_size || operation == Operation::second_size;
        reads_.push_back(!term.is_leaf()                    ? reads_[term.a] | reads_[term.b]
                         : is_size                          ? sizes
                         : operation == Operation::distance ? distance
                         : operation == Operation::constant ? 0
                                                            : state);
    }

    uint32_t add(Formulas::Term term) {
        note(formulas_.terms.emplace_back(term));
        return uint32_t(formulas_.terms.size() - 1);
    }

    void collect(uint32_t number, bool divides) {
        const Formulas::Term term = formulas_.terms[number];
        const bool is_mixed = reads_[number] & (reads_[number] - 1);
        const bool is_quotient = term.operation == Operation::divide;
        if (!is_mixed || factors_.size() > max_factors ||
            !(is_quotient || term.operation == Operation::multiply))
            return factors_.push_back({number, divides});
        collect(term.a, divides);
        collect(term.b, divides != is_quotient);
    }

    // Of the factors that read just that, or of all. `none` if there is no such factor.
    int32_t product_of(std::optional<uint8_t> reads) {
        int32_t product = Formulas::none;
        for (const auto [term, divides] : factors_) {
            if (reads && reads_[term] != *reads) continue;
            if (product == Formulas::none) product = int32_t(add({Operation::constant, 0, 0, 1}));
            const Operation operation = divides ? Operation::divide : Operation::multiply;
            product = int32_t(add({operation, uint32_t(product), term}));
        }
        return product;
    }

    void drop(uint8_t reads) {
        std::erase_if(factors_, [&](Factor factor) { return reads_[factor.term] == reads; });
    }

    // A factor with a bad value stays in its law, where the run reports it.
    bool tabulate(uint32_t term, std::vector<double>& by_distance) const {
        Enclosure enclosure(formulas_, term);
        std::vector<double> values = by_distance;
        for (size_t d = 0; d < values.size(); ++d)
            if (values[d] > 0) values[d] = enclosure.over({}, {}, double(d)).high;
        const auto is_usable = [](double value) { return value >= 0 && value <= 1e100; };
        if (!std::ranges::all_of(values, is_usable)) return false;
        by_distance = std::move(values);
        return true;
    }

    Formulas& formulas_;
    std::vector<uint8_t> reads_;  // by term
    std::vector<Factor> factors_;
};

}  // namespace

void split_laws(Recipe& recipe) {
    Splitter splitter(recipe.formulas);
    for (Reaction& reaction : recipe.reactions) {
        splitter.split(reaction);
        reaction.how.reads_sizes |= reaction.how.size_factor != Formulas::none;
    }
}

}  // namespace polysim
