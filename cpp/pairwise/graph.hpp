// The terms of the energy -s'Js/2 - h's, in double precision.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

namespace boltz {

struct Edge {
  int i, j;  // i < j
  double coupling;
};

// J is symmetric with a zero diagonal, and stored by rows.
struct SpinGraph {
  struct Link {
    int neighbour;
    double coupling;
  };

  std::vector<int64_t> starts;  // of each spin's links, and their end
  std::vector<Link> links;
  std::vector<double> field;

  int size() const { return int(field.size()); }

  bool has_field() const {
    return std::ranges::any_of(field, [](double h) { return h != 0; });
  }

  std::span<const Link> links_of(int i) const {
    return {links.data() + starts[i], links.data() + starts[i + 1]};
  }

  std::vector<Edge> edges() const {
    std::vector<Edge> edges;
    edges.reserve(links.size() / 2);
    for (int j = 0; j < size(); ++j) {
      for (auto [i, coupling] : links_of(j)) {
        if (i < j) edges.push_back({i, j, coupling});
      }
    }
    return edges;
  }

  // h_i + sum_j J_ij spin(j). Flipping spin i changes the energy by twice this, times the spin.
  double input(int i, auto&& spin) const {
    double total = field[i];
    for (auto [j, coupling] : links_of(i)) total += coupling * spin(j);
    return total;
  }

  // The most that spin i's input can be.
  double bound(int i) const {
    double total = std::abs(field[i]);
    for (auto [j, coupling] : links_of(i)) total += std::abs(coupling);
    return total;
  }

  // An input below this share of its bound is rounding error, as in 0.1 + 0.2 - 0.3: a tie.
  static constexpr double kTie = 0x1p-49;
};

}  // namespace boltz
