#include "topology/molecules.h"

namespace polysim {

void MoleculeSorter::sort(const BondLog& log, Random& random, const Poll& poll) {
    find_clusters(log, poll);
    number_molecules(random, poll);
    place_records(poll);
}

void MoleculeSorter::release() {
    clusters_ = {};
    labels_ = {};
}

// The kinds of record come in random order, so nothing here branches on them.
void MoleculeSorter::find_clusters(const BondLog& log, const Poll& poll) {
    constexpr size_t chunk = 512;
    const Record* const records = log.records.data();
    const bool is_large = log.size() >= cached_items;
    labels_.resize(log.size());
    uint32_t* const labels = labels_.data();
    clusters_.clear();
    molecules_ = 0, cycles = 0;
    uint32_t clusters = 0;
    for (size_t begin = 0; begin < log.size(); begin += chunk) {
        if (begin % (512 * chunk) == 0 && begin > 0) poll(1.0);
        std::array<uint32_t, 2> links[chunk];
        size_t count = 0;
        for (size_t r = begin; r < std::min(begin + chunk, log.size()); ++r) {
            if (is_large) {
                const Record& ahead = records[std::min(r + lookahead, log.size() - 1)];
                prefetch(labels + either(ahead.is_fresh(), 0, ahead.anchor));
                prefetch(labels + either(ahead.is_link(), ahead.length, 0));
            }
            const Record record = records[r];
            labels[r] = clusters;
            labels[r] = labels[either(record.is_fresh(), uint32_t(r), record.anchor)];
            clusters += record.is_fresh();
            links[count] = {labels[r], labels[either(record.is_link(), record.length, 0)]};
            count += record.is_link();
        }
        molecules_ += uint32_t(clusters - clusters_.size());
        clusters_.grow_to(clusters);
        clusters_.join_all({links, count}, [&](size_t, uint32_t a, uint32_t b) {
            molecules_ -= a != b, cycles += a == b;
        });
    }
}

// Each cluster's parent is replaced by its molecule.
void MoleculeSorter::number_molecules(Random& random, const Poll& poll) {
    ends.resize(molecules_ + size_t{1});
    uint32_t* const shuffled = ends.data();
    polled_loop(molecules_, poll, [&](size_t m) {
        shuffled[m] = uint32_t(m);
        std::swap(shuffled[m], shuffled[random.below(m + 1)]);
    });
    shuffled[molecules_] = 0;
    uint32_t next = 0;
    fetching_loop(
        clusters_.size(), poll,
        [&](size_t c) { prefetch(&clusters_.parent(clusters_.parent(uint32_t(c)))); },
        [&](size_t c) {
            uint32_t& parent = clusters_.parent(uint32_t(c));
            const bool is_root = parent == c;
            parent = either(is_root, shuffled[next], clusters_.parent(parent));
            next += is_root;
        });
}

void MoleculeSorter::place_records(const Poll& poll) {
    const size_t count = labels_.size();
    uint32_t* const labels = labels_.data();
    ends.assign(molecules_, 0);
    uint32_t* const cursors = ends.data();
    fetching_loop(
        count, poll, [&](size_t r) { prefetch(&clusters_.parent(labels[r])); },
        [&](size_t r) { labels[r] = clusters_.parent(labels[r]); });
    const auto fetch_cursor = [&](size_t r) { prefetch(cursors + labels[r]); };
    fetching_loop(count, poll, fetch_cursor, [&](size_t r) { ++cursors[labels[r]]; });
    std::exclusive_scan(cursors, cursors + molecules_, cursors, 0u);

    order.resize(count);
    uint32_t* const places = order.data();
    touch_pages(places, count, poll);
    fetching_loop(count, poll, fetch_cursor, [&](size_t r) { labels[r] = cursors[labels[r]]++; });
    fetching_loop(
        count, poll, [&](size_t r) { prefetch(places + labels[r]); },
        [&](size_t r) { places[labels[r]] = uint32_t(r); });
}

}  // namespace polysim
