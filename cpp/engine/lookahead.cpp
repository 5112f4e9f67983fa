#include "engine/lookahead.h"

#include <algorithm>

namespace polysim {

void Lookahead::find(const Model& model, const Propensities& propensities, Random& random) {
    const SumTree& tree = propensities.ceilings();
    // Where the tree changes often, looking far ahead is wasted.
    depth_ = version_ == tree.version() ? std::min(2 * depth_, deepest)
                                        : std::max<size_t>(depth_ * 3 / 4, 1);
    version_ = tree.version();
    if (next_ == drawn) {
        for (double& uniform : uniforms_) uniform = random.uniform();
        next_ = 0;
    }
    found_ = std::min(next_ + depth_, drawn);

    for (size_t i = next_; i < found_; ++i) targets_[i] = uniforms_[i] * tree.total();
    tree.find(found_ - next_, targets_ + next_, channels_ + next_);
    for (size_t i = next_; i < found_; ++i)
        for (const Side& side : model.channels[channels_[i]].sides) {
            propensities.fetch(side.counter);
            prefetch(&model.moves[side.first_move]);
        }
}

}  // namespace polysim
