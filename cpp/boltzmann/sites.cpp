#include "boltzmann/sites.hpp"

#include <stdexcept>

namespace boltz::boltzmann {

States::States(Sites sites, const Matrix& X, std::span<const int64_t> numbers)
    : sites(sites), rows(numbers.size()) {
  Row row;
  for (size_t r = 0; r < numbers.size(); ++r) {
    if (r + 4 < numbers.size()) X.prefetch_row(numbers[r + 4]);
    X.read_row(numbers[r], row);
    Active& active = rows[r];
    if (sites.are_binary()) {
      active.resize(row.size());
      size_t n = 0;
      for (const Entry entry : row) active[n] = entry.index, n += entry.value > 0;
      active.resize(n);
      continue;
    }
    active.resize(sites.count);
    for (int site = 0; site < sites.count; ++site) active[site] = sites.first_unit(site);
    for (const Entry entry : row) {
      if (!(entry.value > 0 && entry.value < sites.n_states))
        throw std::invalid_argument("a code is out of range");
      active[entry.index] += int(entry.value);
    }
  }
}

double States::mean_active() const {
  double total = 0;
  for (const Active& active : rows) total += active.size();
  return total / std::max<double>(1, size());
}

void States::write(int16_t* codes) const {
  std::fill_n(codes, size() * sites.count, 0);
  for (const Active& active : rows) {
    for (int k = 0; k < int(active.size()); ++k) {
      if (sites.are_binary()) {
        codes[active[k]] = 1;
      } else {
        codes[k] = int16_t(active[k] - sites.first_unit(k));
      }
    }
    codes += sites.count;
  }
}

}  // namespace boltz::boltzmann
