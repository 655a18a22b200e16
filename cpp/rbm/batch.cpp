#include "rbm/batch.hpp"

#include <numeric>

namespace boltz {

void States::summarize_row(const Block& block, int r) {
  // As bits, floats from 0 to 1 lie below all the others.
  constexpr uint32_t kOne = std::bit_cast<uint32_t>(1.f);
  uint32_t lowest = kOne, highest = 0;
  for (const Entry& entry : rows[r]) {
    lowest = std::min(lowest, std::bit_cast<uint32_t>(entry.value));
    highest = std::max(highest, std::bit_cast<uint32_t>(entry.value));
  }
  Summary& summary =
      summaries_[r] = {highest > kOne ? Values::kAny : Values::kBinary, float(rows[r].size())};
  if (highest <= kOne && lowest < kOne) {
    summary = {Values::kFractions, 0};
    for (const Entry& entry : rows[r]) summary.sum += entry.value;
  }
  drift_shares[r] = block.drift_share(rows[r]);
}

void States::summarize(const Context& context, const Block& block) {
  double sum = 0;
  n_entries = 0;
  values = Values::kBinary;
  for (int r = 0; r < size(); ++r) {
    n_entries += rows[r].size();
    sum += summaries_[r].sum;
    values = std::max(values, summaries_[r].values);
  }
  if (block.is_dense() || sum < n_entries / 4.) values = Values::kAny;
  // Below half full, adding rows beats a matrix product.
  is_dense = block.is_dense() || mean_length() > 0.5 * block.size;
  if (!is_dense) return;
  dense.resize(size(), block.size);
  for_each_row(context, size(), 3 * mean_length(), [&](int r, int) {
    std::fill_n(dense[r], block.size, 0.f);
    for (const auto [i, value] : rows[r]) dense[r][i] = value;
  });
}

bool Batch::lacks_groups(const Network& net, int r) const {
  for (int b = 0; b < net.n_feature_blocks(); ++b) {
    if (net.blocks[b].lacks_groups(blocks[b].rows[r])) return true;
  }
  return false;
}

float Batch::mean_weight() const {
  if (weights.empty()) return 1;
  return float(std::accumulate(weights.begin(), weights.end(), 0.0) / weights.size());
}

void Batch::read(const Context& context, const Network& net, const Matrix& X, int64_t first, int n,
                 const int64_t* order) {
  const auto is_nan = [](Entry entry) { return std::isnan(entry.value); };
  const int n_blocks = net.n_feature_blocks() + (X.n_columns > net.n_features());
  for (int b = 0; b < n_blocks; ++b) {
    const Block& block = net.blocks[b];
    const Matrix columns = block.columns_of(X);
    States& states = blocks[b];
    states.missing.resize(n);
    states.fill(context, block, n, X.is_sparse() ? 1000 : 2 * block.size, [&](int r) {
      Row &row = states.rows[r], &missing = states.missing[r];
      if (order && r + 1 < n) columns.prefetch_row(order[first + r + 1]);
      columns.read_row(order ? order[first + r] : first + r, row);
      std::visit([&](const auto& units) { units.prepare(row, block.size); }, block.units);
      missing.clear();
      std::ranges::copy_if(row, std::back_inserter(missing), is_nan);
      if (!missing.empty()) std::erase_if(row, is_nan);
    });
  }
}

void Batch::set_classes(const Context& context, const Network& net,
                        std::span<const int32_t> classes) {
  std::vector<Row>& rows = labels().rows;
  rows.resize(classes.size());
  for (size_t r = 0; r < rows.size(); ++r) {
    rows[r].clear();
    for (int k = 0; classes[r] != kNoClass && k < net.units_per_class(); ++k) {
      rows[r].push_back({classes[r] * net.units_per_class() + k, 1});
    }
  }
  labels().finish(context, net.labels());
}

std::vector<Row> Batch::joined_features(const Network& net) const {
  std::vector<Row> rows = blocks[0].rows;
  for (int b = 1; b < net.n_feature_blocks(); ++b) {
    for (int r = 0; r < size(); ++r) {
      for (const auto [i, value] : blocks[b].rows[r])
        rows[r].push_back({net.blocks[b].first_column + i, value});
    }
  }
  return rows;
}

void Batch::split_features(const Context& context, const Network& net,
                           const std::vector<Row>& rows) {
  for (int b = 0; b < net.n_feature_blocks(); ++b) {
    const int first = net.blocks[b].first_column;
    blocks[b].rows.assign(rows.size(), {});
    for (size_t r = 0; r < rows.size(); ++r) {
      for (const auto [i, value] : within(rows[r], {first, first + net.blocks[b].size})) {
        blocks[b].rows[r].push_back({i - first, value});
      }
    }
    blocks[b].finish(context, net.blocks[b]);
  }
}

void Hidden::read(const Context& context, const Matrix& H, int width, int64_t first, int n) {
  resize(n, width);
  PerWorker<Row> rows(context);
  for_each_row(context, n, 4 * width, [&](int r, int worker) {
    H.read_row(first + r, rows[worker]);
    set(r, rows[worker]);
  });
}

}  // namespace boltz
