#include "rbm/units/one_hot.hpp"

#include "core/scan.hpp"
#include "rbm/units/softmax.hpp"

namespace boltz {

OneHotReport check_one_hot(const Context& context, const Matrix& X,
                           std::span<const int32_t> starts) {
  const Softmax units{{}, starts};
  OneHotReport report{std::vector<uint8_t>(X.n_rows)};
  std::vector<Position> invalid(kScanParts);
  scan(context, X, {}, kScanParts, [&](int part, int64_t r, const Row& row) {
    size_t n_present = 0;
    for (size_t k = 0; k < row.size();) {
      const Range group = units.site(row[k].index);
      const bool starts_with_one = row[k].value == 1;
      int n_entries = 0, n_nan = 0;
      for (; k < row.size() && row[k].index < group.end; ++k, ++n_entries)
        n_nan += std::isnan(row[k].value);
      if (n_entries == 1 && starts_with_one) {
        ++n_present;
      } else if (n_nan < group.size()) {
        keep_first(invalid[part], {r, group.begin});
      }
    }
    report.lacks_groups[r] = n_present + 1 < starts.size();
  });
  for (const Position first : invalid) keep_first(report.first_invalid, first);
  return report;
}

}  // namespace boltz
