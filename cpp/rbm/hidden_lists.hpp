// The hidden units that are not zero, in each row. They are listed band by band: a tile's weights
// to one band fit in the nearest cache, and there serve all the rows.
#pragma once

#include <array>

#include "rbm/batch.hpp"

namespace boltz {

class HiddenLists {
 public:
  void list(const Context& context, const Hidden& hidden) {
    const int width = int(hidden.values.stride);
    n_rows_ = hidden.size();
    n_bands_ = ceil_div(width, kWidestBand);
    band_ = padded(ceil_div(width, n_bands_));
    lists_.resize(size_t(n_bands_) * n_rows_);
    counts_.resize(n_rows_);
    for_each_row(context, n_rows_, width / 2, [&](int r, int) {
      int count = 0;
      for (int band = 0; band < n_bands_; ++band) {
        List& list = lists_[size_t(band) * n_rows_ + r];
        const float* values = hidden.values[r] + first_unit(band);
        int size = 0;
        for (int k = 0, end = std::min(band_, width - first_unit(band)); k < end; k += kPadding) {
          const Floats a = load(values + k), b = load(values + k + kLanes);
          const unsigned on = bit_mask(a != 0) | bit_mask(b != 0) << kLanes;
          for (int bit = 0; bit < kPadding; bit += 8) {
            const uint64_t units = kSetBits[on >> bit & 255] + (k + bit) * 0x0101010101010101u;
            std::memcpy(list.units + size, &units, 8);
            size += std::popcount(on >> bit & 255);
          }
        }
        list.size = uint8_t(size);
        count += size;
      }
      counts_[r] = count;
    });
  }

  int n_bands() const { return n_bands_; }
  int first_unit(int band) const { return band * band_; }
  int count(int r) const { return counts_[r]; }

  // Numbered from the start of the band.
  std::span<const uint8_t> operator()(int band, int r) const {
    const List& list = lists_[size_t(band) * n_rows_ + r];
    return {list.units, list.size};
  }

 private:
  static constexpr int kWidestBand = padded(28 * 1024 / (kSlice * sizeof(float)));

  struct List {
    uint8_t size, units[kWidestBand];
  };

  // For each byte, the numbers of its set bits, a byte each.
  static constexpr auto kSetBits = [] {
    static_assert(std::endian::native == std::endian::little);
    std::array<uint64_t, 256> table{};
    for (unsigned byte = 1; byte < 256; ++byte)
      table[byte] = table[byte & (byte - 1)] << 8 | std::countr_zero(byte);
    return table;
  }();

  int n_rows_ = 0, n_bands_ = 0, band_ = 0;
  std::vector<List> lists_;
  std::vector<int> counts_;
};

}  // namespace boltz
