#include "rbm/batch.hpp"

namespace boltz {

void Batch::finish(const Context& context, const Layer& layer) {
  n_entries = 0;
  for (const Row& row : rows) n_entries += row.size();
  is_dense = mean_length() > 0.5 * layer.size;  // below this, adding rows beats a matrix product
  drift_share.assign(size(), 0);
  if (is_dense) dense.resize(size(), layer.size);
  if (!is_dense && !layer.drift) return;
  for_each_row(context, size(), 3 * mean_length(), [&](int r, int) {
    drift_share[r] = layer.drift_share(rows[r]);
    if (!is_dense) return;
    std::fill_n(dense[r], layer.size, 0.f);
    for (const auto [i, value] : rows[r]) dense[r][i] = value;
  });
}

void Batch::read(const Context& context, const Layer& layer, const Matrix& X, int64_t first, int n,
                 const int64_t* order) {
  rows.resize(n);
  for_each_row(context, n, X.is_sparse() ? 1000 : 2 * layer.size, [&](int r, int) {
    X.read_row(order ? order[first + r] : first + r, rows[r]);
    std::visit([&](const auto& type) { type.prepare(rows[r], layer.size); }, layer.units);
  });
  finish(context, layer);
}

void Batch::set_classes(const Context& context, const Network& net,
                        std::span<const int32_t> classes) {
  rows.resize(classes.size());
  for (int r = 0; r < size(); ++r) {
    rows[r].clear();
    for (int k = 0; k < net.units_per_class; ++k) {
      rows[r].push_back({classes[r] * net.units_per_class + k, 1});
    }
  }
  finish(context, net.labels);
}

void Hidden::read(const Context& context, const Matrix& H, int width, int64_t first, int n) {
  resize(n, width);
  for_each_row(context, n, 4 * width, [&](int r, int) {
    H.read_row(first + r, rows[r]);
    fill(r);
  });
}

}  // namespace boltz
