#include "pairwise/rounded_graph.hpp"

#include <algorithm>
#include <map>

#include "pairwise/sweep_order.hpp"

namespace boltz {

RoundedGraph::RoundedGraph(const SpinGraph& graph) : exact(graph), site_of(size()) {
  constexpr uint32_t kStride = sizeof(Shorts) / 8;
  const std::vector<int> order = SweepOrder(graph).spins;
  for (int k = 0; k < size(); ++k) site_of[order[k]] = k;
  sites.reserve(size());
  links.resize(graph.links.size() + size_t(size()) * (kRun - 1), {size() * kStride, 0});

  std::map<std::pair<double, int>, int> scale_numbers;  // by unit, and the error's magnitude
  int64_t n_links = 0;
  for (int i : order) {
    // A free spin's input is 0 in any unit, and one that may overflow has no rough value.
    const double bound = graph.bound(i);
    const bool has_unit = bound > 1e-300 && std::isfinite(bound);
    const double per_unit = has_unit ? std::ldexp(1.0, std::ilogb(kMostInput / bound)) : 0;
    double error = has_unit || bound == 0 ? 0 : kMostInput;
    const auto rounded = [&](double term) {
      const double scaled = has_unit ? term * per_unit : 0, whole = std::rint(scaled);
      error += std::abs(whole - scaled);
      return twice(int(whole));
    };
    Site site{.begin = &links[n_links], .spin = i, .field = rounded(graph.field[i])};
    for (auto [j, coupling] : graph.links_of(i)) {
      links[n_links++] = {site_of[j] * kStride, rounded(coupling)};
    }
    n_links = ceil_div<int64_t>(n_links, kRun) * kRun;
    site.end = links.data() + n_links;

    if (error > kMostError) {  // as on a hub with many thousands of links: the sum might overflow
      for (Link* link = links.data() + (site.begin - links.data()); link < site.end; ++link)
        link->coupling = 0;
      site.field = 0;
      error = kMostInput;
    }
    const int units = int(std::ceil(error));
    const std::pair<double, int> kind(per_unit, std::bit_width(unsigned(units)));
    site.scale = scale_numbers.try_emplace(kind, int(scales.size())).first->second;
    if (site.scale == int(scales.size())) scales.push_back({per_unit, 0});
    scales[site.scale].error = std::max(scales[site.scale].error, units);
    sites.push_back(site);
  }
}

}  // namespace boltz
