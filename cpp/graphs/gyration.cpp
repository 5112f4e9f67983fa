#include "graphs/gyration.h"

#include <algorithm>

#include "graphs/springs.h"

namespace polysim {
namespace {

constexpr const char* wrong_edge = "an edge names a node that its graph does not have";

// Each bond of a tree lies between all the pairs of units that it separates. This is their number,
// for a row of `length` bonds with `behind` units at its start.
double pairs_across(double behind, double length, double units) {
    const double middle = behind + (length - 1) / 2;
    return length * (middle * (units - middle) - (length * length - 1) / 12);
}

// A graph as its junctions and ends, and the rows of bonds between them.
class Skeleton {
  public:
    void read(std::span<const Edge> edges, size_t units) {
        start(units);
        for (const Edge& edge : edges) add(uint32_t(edge.first), uint32_t(edge.last), 1);
    }

    void read(std::span<const Stretch> stretches, size_t units) {
        marks_.clear();
        uint64_t next = 0;
        for (const Stretch& stretch : stretches) {
            const bool is_link = stretch.kind == Stretch::link;
            if (!is_link && stretch.from < 0)
                marks_.push_back(uint32_t(next++));
            else if (marks_.empty() || marks_.back() != uint32_t(stretch.from))
                marks_.push_back(uint32_t(stretch.from));
            marks_.push_back(is_link ? stretch.units : uint32_t((next += stretch.units) - 1));
        }
        std::ranges::sort(marks_);
        marks_.erase(std::unique(marks_.begin(), marks_.end()), marks_.end());
        require(next == units && !marks_.empty() && marks_.back() < units, wrong_edge);
        start(marks_.size());

        const auto number_of = [&](uint32_t node) {
            size_t low = 0;  // a binary search with no branch to mispredict
            for (size_t left = marks_.size(); left > 1; left -= left / 2)
                low += (marks_[low + left / 2] <= node) * (left / 2);
            return uint32_t(low);
        };
        uint32_t node = 0, mark = 0;
        for (const Stretch& stretch : stretches) {
            if (stretch.kind == Stretch::link) {
                add(number_of(uint32_t(stretch.from)), number_of(stretch.units), 1);
                continue;
            }
            uint32_t from = stretch.from < 0 ? (++node, mark++) : number_of(uint32_t(stretch.from));
            for (const uint32_t end = node + stretch.units; node < end; from = mark++) {
                add(from, mark, marks_[mark] + 1 - node);
                node = marks_[mark] + 1;
            }
        }
    }

    // Over all pairs of units, of their resistance distance.
    double pair_sum(double units, const Poll& poll) {
        double sum = 0;
        size_t peeled = 0;
        for (size_t first = points_.size(); first-- > 0;) {
            for (size_t leaf = first; leaf >= first && points_[leaf].rows == 1; ++peeled) {
                Point& point = points_[leaf];
                const Row& row = rows_[point.row];
                Point& parent = points_[leaf ^= row.a ^ row.b];
                sum += pairs_across(point.units, row.length, units);
                parent.units += point.units + row.length - 1, parent.row ^= point.row;
                --parent.rows, point.rows = 0;
            }
        }
        if (peeled == rows_.size()) return sum;

        springs_.clear();
        for (Point& point : points_)
            if (point.rows > 0) point.row = springs_.add_bead(point.units);
        for (const Row& row : rows_) {
            if (points_[row.a].rows == 0 || points_[row.b].rows == 0) continue;
            uint32_t last = points_[row.a].row;
            for (uint32_t i = 1; i < row.length; ++i) {
                const uint32_t bead = springs_.add_bead(1);
                springs_.join(std::exchange(last, bead), bead);
            }
            springs_.join(last, points_[row.b].row);
        }
        return springs_.pair_sum(units, sum, poll);
    }

  private:
    struct Row {
        uint32_t a, b, length;
    };
    struct Point {
        uint32_t rows = 0, row = 0;  // the exclusive or of their numbers, so at a leaf its only one
        uint32_t units = 1;          // with those that hang from it
    };

    void start(size_t points) { points_.assign(points, {}), rows_.clear(); }

    POLYSIM_INLINE void add(uint32_t a, uint32_t b, uint32_t length) {
        require(a < points_.size() && b < points_.size(), wrong_edge);
        for (const uint32_t end : {a, b})
            ++points_[end].rows, points_[end].row ^= uint32_t(rows_.size());
        rows_.push_back({a, b, length});
    }

    std::vector<uint32_t> marks_;
    std::vector<Point> points_;
    std::vector<Row> rows_;
    Springs springs_;
};

}  // namespace

void measure_gyration(const GraphsView& graphs, double* sizes, const Poll& poll) {
    Skeleton skeleton;
    for (size_t g = 0; g < graphs.size(); ++g) {
        if (g % 4096 == 4095) poll(1.0);
        const size_t units = graphs.species.size_of(g);
        const double n = double(units);
        const bool is_tree = graphs.edges.size_of(g) + 1 == units;
        if (is_tree &&
            (units < 4 || (graphs.form.has_stretches && graphs.stretches[g].size() == 1))) {
            sizes[g] = (n - 1 / n) / 6;
            continue;
        }
        if (graphs.form.has_stretches) {
            skeleton.read(graphs.stretches[g], units);
        } else {
            require(units <= graphs.edges[g].size() + 1, "a graph is not connected");
            skeleton.read(graphs.edges[g], units);
        }
        sizes[g] = skeleton.pair_sum(n, poll) / (n * n);
    }
}

}  // namespace polysim
