#include "boltzmann/sites.hpp"

#include <stdexcept>

namespace boltz::boltzmann {

States::States(Sites sites, const Matrix& X) : sites(sites), rows(X.n_rows) {
  Row row;
  for (int64_t r = 0; r < X.n_rows; ++r) {
    X.read_row(r, row);
    Active& active = rows[r];
    if (sites.are_binary()) {
      active.resize(std::ranges::count_if(row, [](Entry entry) { return entry.value > 0; }));
      for (size_t k = 0, n = 0; n < active.size(); ++k)
        active[n] = row[k].index, n += row[k].value > 0;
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

States::States(const States& all, std::span<const int64_t> numbers) : sites(all.sites) {
  for (const int64_t r : numbers) __builtin_prefetch(all.rows[r].data());
  rows.reserve(numbers.size());
  for (const int64_t r : numbers) rows.push_back(all.rows[r]);
}

double States::mean_active() const {
  double total = 0;
  for (const Active& active : rows) total += active.size();
  return total / std::max<double>(1, size());
}

std::vector<double> States::counts(const double* weights) const {
  std::vector<double> totals(sites.n_units());
  for (int64_t r = 0; r < size(); ++r) {
    for (const int unit : rows[r]) totals[unit] += weights[r];
  }
  return totals;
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

std::vector<uint32_t> tile_bits(Sites sites, std::span<const Active> states) {
  std::vector<uint32_t> bits(sites.are_binary() * sites.n_tiles() * states.size());
  for (size_t r = 0; sites.are_binary() && r < states.size(); ++r) {
    uint32_t word = 0, last_tile = 0;
    for (const uint32_t unit : states[r]) {
      const uint32_t tile = unit / Sites::kBinaryTile;
      word = (word & -uint32_t(tile == last_tile)) | 1u << unit % Sites::kBinaryTile;
      bits[(last_tile = tile) * states.size() + r] = word;
    }
  }
  return bits;
}

}  // namespace boltz::boltzmann
